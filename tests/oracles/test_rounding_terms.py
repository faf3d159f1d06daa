"""Each rounding term of each proved bound, worked by hand on inputs whose arithmetic is exact.

Real rounding stays far below its worst case, so a bound that lost a term would still hold in every experiment.
"""

from fractions import Fraction
from math import hypot, sqrt

import numpy as np
import pytest

from oracles.remainder import cholesky_bound
from oracles.ritz import Ritz, ritz
from oracles.verified import defect, gamma, size, verified_svd
from tests.oracles.test_bounds import image, scaled

SPARE = 1.01  # each norm and each γ is taken 1% larger
U = 1e-4  # the unit roundoff, made so large that terms of second order show too


@pytest.fixture(autouse=True)
def coarse_rounding(monkeypatch):
    for module in ("corpus", "remainder", "ritz", "verified"):
        monkeypatch.setattr(f"oracles.{module}.gamma", lambda n: n * U)


def close(expected):
    return pytest.approx(expected, rel=1e-10, abs=0)


def test_gamma_and_size_err_upwards():
    assert Fraction(10**9, 2**53 - 10**9) < gamma(10**9) == close(10**9 * SPARE * 2.0**-53)
    assert size(np.array([3.0, 4])) == close(5 * SPARE)
    assert 1e-170 < size(np.array([1e-170])) < 1e-100  # its square underflows


def test_the_defect():
    column = np.array([[0.6], [0.8]])
    low = np.linalg.norm((column * 2**25 + 0.5) % 1 - 0.5) / 2**25
    computed, bound = defect(column)
    assert bound - size(computed) == close(2 * (2 + 4) * U * low * (1 + 2 * low) * SPARE**2)


@pytest.mark.parametrize(("side", "roundings"), [(2, 66), (65, 67)])
def test_a_verified_svd(side, roundings):
    assert verified_svd(np.eye(side) / 2)[3] == close(roundings * U * side / 2)


def test_a_sloppy_lapack_is_seen(monkeypatch):
    """The product is right, yet the values are off by as much as the vectors are too long."""
    left, right, values = 1.125, 1.25, np.array([0.5, 0.25])
    monkeypatch.setattr(np.linalg, "svd", lambda *_, **__: (left * np.eye(2), values / left / right, right * np.eye(2)))
    _, s, _, error = verified_svd(np.diag(values))
    x, y = (SPARE * sqrt(2) * (stretch**2 - 1) for stretch in (left, right))
    assert 0.5 - s[0] < error == close(s[0] * (x + y + x * y) + 66 * U * s.sum() * (1 + x) * (1 + y))


@pytest.mark.parametrize("transpose", [False, True])
def test_products_with_a_corpus(transpose):
    matrix = np.array([[-12, 3, 4, 0], [0, 0, 3, 0], [0, 0, 0, 0]], dtype=float)
    corpus = scaled(matrix.T if transpose else matrix)[0]
    errors = [U * SPARE * hypot(3 * 13, 3) / 16, U * SPARE * hypot(12, 3, 2 * 5) / 16]  # entries times length
    assert corpus.exponent == 4
    assert [corpus.error, corpus.transposed_error] == close(errors[::-1] if transpose else errors)
    gram, error = corpus.gram()
    assert (gram.shape, error) == ((3, 3), close(3 * U * SPARE**2 * 178 / 256))


def test_a_square_corpus_gives_the_gram_matrix_of_its_terms():
    gram, error = scaled(np.array([[0.5, 0.5], [0, 0]]))[0].gram()
    assert (gram.tolist(), error) == ([[0.5, 0], [0, 0]], close(2 * U * SPARE**2 * 0.5))


@pytest.mark.parametrize("omega", [0, 0.125])
def test_the_residual_of_an_index(omega):
    corpus, s = scaled(np.diag([0.75, 0.5, 0.25]))[0], np.array([0.75, 0.5])
    a, u, w = SPARE * sqrt(0.875), SPARE * sqrt(2), SPARE * hypot(*s)
    rounding = U * a * w + u * (a * U * a + 3 * U * 0.75**2)
    expected = SPARE * (rounding + 2 * omega * 0.75**2) / (1 - omega)
    assert ritz(corpus, np.eye(3, 2), s, image(corpus, np.eye(3, 2)), omega).residual == close(expected)


def test_enclosures_from_a_residual():
    low, high = Ritz(np.array([5.0, 3, 1]), residual=9).enclosures(remainder=4)
    assert list(low) == [4 * (1 - 4 * U), 0, 0]
    assert list(high) == [sqrt(square) * (1 + 4 * U) for square in (25 + 18, 9 + 18, 16 + 9)]


@pytest.mark.parametrize("omega", [0, 0.25])
@pytest.mark.parametrize(("m", "n"), [(4, 3), (3, 3), (3, 5)])
def test_the_shifted_cholesky_test(m, n, omega):
    """The index holds all of the corpus, so the matrix that is factored is the shift times I, of order 3."""
    k, u, w = 2, np.eye(m, 2), np.eye(n, 2) * [0.75, 0.5]
    size_u, size_w = SPARE * sqrt(2), SPARE * hypot(0.75, 0.5)
    size_z, product = size_w / 2, U * size_w  # the corpus is as large as W, and has one entry a row
    slack = U * size_w**2
    if m > n:
        slack += 2 * product * size_u * size_w + omega * (SPARE * 0.75**2 + n * U * size_w**2)
    else:
        size_z = SPARE * hypot(0.75**2, 0.5**2) / 2
        error = product * size_w + (n * U * (1 + omega) + (k + 1) * U * size_u) * size_w**2
        slack += 2 * (1 + omega) * (error + U * size_z)
    slack += (2 * k + 3) * U * (size_w**2 + 2 * size_z * (size_w if m > n else size_u))
    corpus = scaled(u @ w.T)[0]
    for guess in (0, 0.25):
        shift = guess**2 * (1 + 6 * U * 3) + 2 * slack
        expected = sqrt(shift + slack + 10 * U * 3 * shift) * (1 + 4 * U)
        assert cholesky_bound(corpus, u, image(corpus, u), omega, guess) == close(expected)
