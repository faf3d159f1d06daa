"""mpmath's SVD, what is derived from any SVD, and the Gram matrices, against derivations."""

import numpy as np
import pytest
from flint import fmpq, fmpq_poly
from mpmath import mp

import oracles
from oracles import blocks, circulant, mpmath_svd
from tests.facts import BLOCKS, COSINES, TIES

pytestmark = pytest.mark.usefixtures("many_digits")


@pytest.mark.parametrize("name", COSINES)
def test_mpmath_gives_the_known_cosines(name):
    matrix, k, query, cosines = COSINES[name]
    assert [x and float(x) for x in mpmath_svd(matrix).cosines(k, query)] == pytest.approx(cosines, abs=2e-16)


@pytest.mark.parametrize(("matrix", "k"), [*TIES, (BLOCKS, 3)])
def test_there_is_no_one_answer_at_a_tie_or_past_the_rank(matrix, k):
    with pytest.raises(ValueError, match="no one right answer"):
        mpmath_svd(matrix).cosines(k, np.ones(len(matrix)))


def test_rank_and_ties_need_no_threshold():
    wide_apart = mpmath_svd([[1e300, 1e300], [0, 1e-300]])  # σ₁σ₂ is the determinant
    assert wide_apart.rank == 2
    assert abs(wide_apart.values[0] * wide_apart.values[1] / (mp.mpf(1e300) * mp.mpf(1e-300)) - 1) < 1e-50
    assert mpmath_svd([[1, 1e-90], [0, 1]]).determined(1)
    assert mpmath_svd([[1, 2], [2, 4]]).values[1] == 0


def test_a_zero_projection_needs_no_threshold():
    svd = mpmath_svd([[2, 1], [1, 2]])
    assert svd.vanishing(1, np.array([[1.0, -1], [1, -1 + 2**-52]])) == ([False, False], [True, False])
    coupled = mpmath_svd([[2, 1e-200], [0, 1]])
    assert coupled.vanishing(1, np.array([[0.0, 1]])) == ([False, False], [False])
    with pytest.raises(oracles.Unproved):
        coupled.cosines(1, [0, 1])


def test_gram_polynomials_of_a_small_matrix():
    x = fmpq_poly([0, 1])
    assert oracles.gram_polynomials([[0.5, 1, 0]]) == (x**2 * (x - fmpq(5, 4)), x - fmpq(5, 4))
    documents, terms = oracles.gram_eigenvalues([[3, 0, 0], [0, 0, 2]])
    assert (documents, terms) == ([9, 4, 0], [9, 4])


@pytest.mark.parametrize("digits", [10, 50, 90])
@pytest.mark.parametrize("transpose", [False, True])
def test_vectors_keep_their_digits_beside_a_small_gap(digits, transpose):
    e = 2.0**-100  # σ = 2 ± e, with vectors (1, ±1)/√2
    matrix = np.array([[2, e, 0], [e, 2, 0]])
    svd = mpmath_svd(matrix.T if transpose else matrix, digits)
    u, s, vt = svd.factors(1)
    with mp.workdps(150):
        errors = [s[0] - 2 - e, *(np.outer(u[:2], vt[0, :2]).ravel() - 0.5)]
    assert max(map(abs, errors)) < 10.0 ** -max(digits, 50)


def test_tied_values_are_equal_and_in_their_place():
    assert mpmath_svd(np.diag([1, 3, 2, 3, 0, 2])).values == (3, 3, 2, 2, 1, 0)
    assert mpmath_svd(np.zeros((2, 3))).values == (0, 0)
    assert not mpmath_svd([[1]]).determined(0)


@pytest.mark.parametrize(("scaling", "first"), [(0, 1), (0.5, 2), (1, 4), (2, 16)])
def test_the_scaling_weighs_the_axes(scaling, first):
    """The query (1, 1) lies at (4ᵖ⁻¹, 1), and each document on an axis."""
    found = mpmath_svd(np.diag([4, 1])).cosines(2, [1, 1], scaling)
    assert max(abs(x - y / mp.hypot(first, 4)) for x, y in zip(found, (first, 4), strict=True)) < 1e-50


def test_at_scaling_one_and_full_rank_a_cosine_is_the_plain_one():
    assert mpmath_svd([[3, 0], [4, 1]]).cosines(2, [1, 0], scaling=1) == pytest.approx([0.6, 0])


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("svd", [mpmath_svd([[2, 1], [1, 2]]), circulant(2, 2, 1)])
def test_noise_is_told_from_a_part_at_any_scale(svd, scale):
    assert svd.vanishing(1, scale * np.array([[1.0, -1], [1, 0], [0, 0]])) == ([False] * 2, [True, False, True])
    assert svd.cosines(1, [scale, 0]) == pytest.approx([1, 1])


def test_a_zero_in_a_closed_form_is_exact():
    svd = blocks(([1, 1], [2]), ([1], [1]))
    assert svd.vanishing(1, np.array([[0.0, 0, 1], [1, 1, 0], [-1, -1, 0]])) == ([False, True], [True, False, False])
    assert svd.cosines(1, [1, 0, 1]) == [pytest.approx(1), None]


@pytest.mark.parametrize(("matrix", "query"), [([[2, 1e-200], [0, 1]], [1, 0]), ([[2, 0], [0, 1]], [1e-200, 1])])
def test_a_part_beyond_the_precision_is_not_guessed_at(matrix, query):
    with pytest.raises(oracles.Unproved):
        mpmath_svd(matrix).cosines(1, query)


def test_gram_eigenvalues_have_the_digits_asked_for():
    assert abs(oracles.gram_eigenvalues([[1, 1], [0, 1]], 60)[0][0] - (3 + mp.sqrt(5)) / 2) < 1e-60
