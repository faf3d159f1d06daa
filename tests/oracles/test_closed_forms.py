"""Closed forms, against the definition of an SVD."""

from fractions import Fraction

import numpy as np
import pytest

from oracles import bidiagonal, blocks, circulant, closed_form, kronecker, mpmath_svd, shuffled

pytestmark = pytest.mark.usefixtures("many_digits")

FORMS = {
    "blocks": blocks(([1, 2], [3]), ([0.5], [1, 0, -2]), ([0], [1])),
    "even circulant": circulant(6),
    "odd circulant": circulant(5, 2, -3),
    "bidiagonal": bidiagonal(5),
    "kronecker": kronecker(blocks(([1, 2], [1]), ([3], [1, 1])), circulant(3, 2, 1)),
    "shuffled": shuffled(bidiagonal(3), [2, 0, 3, 1], [1, 2, 0]),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_closed_form_is_an_svd_of_its_matrix(name):
    svd = FORMS[name]
    u, s, vt = svd.factors(svd.rank)
    for error in (svd.reconstruct(svd.rank) - svd.matrix, u.T @ u - np.eye(len(s)), vt @ vt.T - np.eye(len(s))):
        assert max(abs(error.ravel())) < 1e-65
    assert list(svd.values) == sorted(svd.values, reverse=True)
    assert len(svd.values) == min(svd.matrix.shape)


@pytest.mark.parametrize(
    ("svd", "matrix"),
    [
        (FORMS["blocks"], [[3, 0, 0, 0, 0], [6, 0, 0, 0, 0], [0, 0.5, 0, -1, 0], [0, 0, 0, 0, 0]]),
        (circulant(3), [[1, 0, 1], [1, 1, 0], [0, 1, 1]]),
        (circulant(2, 2**26, -3), [[2**26, -3], [-3, 2**26]]),
        (bidiagonal(1), [[1], [1]]),
        (closed_form(["shuffled", ["bidiagonal", 2], [2, 0, 1], [1, 0]]), [[1, 0], [0, 1], [1, 1]]),
    ],
)
def test_the_matrix_is_the_one_described(svd, matrix):
    assert svd.matrix.tolist() == matrix
    assert max(abs((svd.reconstruct(svd.rank) - svd.matrix).ravel())) < 1e-60


def test_a_matrix_that_float64_would_round_is_refused():
    with pytest.raises(ValueError, match="not exact"):
        blocks(([0.1], [3]))
    for entry in (2**53 + 1, Fraction(1, 3)):
        with pytest.raises(ValueError, match="not exactly a float64"):
            mpmath_svd([[entry]])


@pytest.mark.parametrize(
    "form",
    [
        ["sphere"],
        ["circulant", 1, 1, 1],
        ["circulant", 3, 2**26 + 1, 1],
        ["circulant", 3, 0.5, 1],
        ["bidiagonal", 0],
        ["shuffled", ["bidiagonal", 1], [0, 0], [0]],
    ],
)
def test_a_bad_form_is_refused(form):
    with pytest.raises(ValueError, match=r"closed form|needs|permutations"):
        closed_form(form)


@pytest.mark.parametrize("a", range(2, 12))
def test_kronecker_products_that_coincide_are_tied_however_they_round(a):
    svd = kronecker(blocks(([1] * a, [1]), ([1] * a, [1] * 3)), blocks(([1], [1]), ([1] * 3, [1])))
    assert [svd.determined(k) for k in range(1, 5)] == [True, False, True, True]  # √3a·√3, √a·√3 = √3a·1, √a·1


@pytest.mark.parametrize("n", range(3, 14))
def test_the_values_of_a_circulant_come_in_pairs(n):
    assert [k for k in range(1, n) if not circulant(n, 2, 1).determined(k)] == list(range(2, n, 2))


@pytest.mark.parametrize("scale", [2.0**-400, 1, 2.0**400])
def test_values_that_differ_are_not_tied(scale):
    close = blocks(([1, 2.0**-100], [scale]), ([1], [scale]))  # 2⁻²⁰¹ apart
    assert kronecker(close, bidiagonal(1)).determined(1)
    assert blocks(([1, 2.0**-500], [scale]), ([1], [scale])).determined(1)


def test_only_formulas_know_their_zeros():
    mixed = kronecker(bidiagonal(2), mpmath_svd([[1]]))
    assert (kronecker(bidiagonal(2), bidiagonal(1)).exact_zeros, mixed.exact_zeros) == (True, False)
