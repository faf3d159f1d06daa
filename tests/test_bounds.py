"""The float64 bounds behind certify, against exact rational arithmetic and closed forms."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from oracles import bidiagonal, enclose_svd
from oracles.corpus import Corpus
from oracles.remainder import cholesky_bound, lanczos_bound
from oracles.ritz import ritz, top_space
from oracles.verified import defect, verified_svd

exact = np.vectorize(Fraction, otypes=[object])


def counts(m, n, seed=0):
    return np.random.default_rng(seed).poisson(0.7, (m, n)) / 7


def scaled(matrix):
    corpus = Corpus(sparse.csr_array(matrix))
    return corpus, np.ldexp(matrix, -corpus.exponent)


def norm(array):
    return np.linalg.norm(array.astype(float), 2)


@pytest.mark.parametrize("rows", [50, 9000])
def test_the_defect_is_right_far_below_epsilon(rows):
    u = np.linalg.qr(counts(rows, 3))[0]
    true = exact(u).T @ exact(u) - np.eye(3, dtype=int)
    computed, bound = defect(u)
    assert norm(exact(computed) - true) < 1e-19
    assert norm(true) <= bound <= 2 * norm(true) + 1e-16


def test_long_columns_get_no_bound():
    assert defect(np.full((4, 1), 1.5))[1] == np.inf


def test_the_rounding_of_products_is_bounded():
    corpus, a = scaled(counts(40, 30))
    x, y = np.random.default_rng(1).random((30, 1)), np.random.default_rng(2).random((40, 1))
    assert 0 < norm(exact(corpus.times(x)) - exact(a) @ exact(x)) <= corpus.error * norm(x) < 1e-12
    assert (
        0 < norm(exact(corpus.transposed_times(y)) - exact(a).T @ exact(y)) <= corpus.transposed_error * norm(y) < 1e-12
    )
    gram, error = corpus.gram()
    assert 0 < norm(exact(gram) - exact(a).T @ exact(a)) <= error < 1e-11


def test_a_verified_svd_encloses_the_values():
    matrix = counts(90, 70)
    _, s, _, error = verified_svd(matrix)
    assert max(abs(Fraction(x) - low) for x, (low, _) in zip(s, enclose_svd(matrix, 30).values, strict=True)) <= error
    assert error < 1e-12 * s[0]


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("kept", [[0, 1, 2], [0, 2, 3], [1, 2, 3]])
def test_the_remainder_is_the_largest_value_left_out(transpose, kept):
    svd = bidiagonal(60)
    left, s, right = (factor.astype(float) for factor in svd.factors(5))
    corpus = scaled(svd.matrix.T if transpose else svd.matrix)[0]
    u, beta = (right.T if transpose else left)[:, kept], np.delete(s, kept)[0] / 2
    found = lanczos_bound(corpus, u, lambda bounds: bounds.high < bounds.low * (1 + 1e-9), seed=0)
    assert found.low * (1 - 1e-14) <= beta <= found.high * (1 + 1e-14) < beta * (1 + 2e-9)
    w, omega = corpus.transposed_times(u), defect(u)[1]
    assert beta <= cholesky_bound(corpus, u, w, omega, beta) < beta * (1 + 1e-9)
    assert cholesky_bound(corpus, u, w, omega, beta * (1 - 1e-8)) == np.inf


def test_lanczos_stopped_early_still_bounds_a_value_that_it_has_not_found():
    values = np.append([3, 1.01], np.linspace(0, 1, 5000))
    corpus, u = Corpus(sparse.diags_array(values).tocsr()), np.eye(len(values), 1)
    for seed in range(20):
        found = lanczos_bound(corpus, u, lambda _: True, seed)
        assert found.low < 1.005 / 4 < 1.01 / 4 < found.high


@pytest.mark.parametrize("shape", [(30, 20), (20, 30)])
@pytest.mark.parametrize("noise", [0, 1e-4])
def test_enclosures_from_a_claimed_index_hold(shape, noise):
    corpus, a = scaled(counts(*shape))
    u, s = top_space(corpus, 4, seed=0)
    u, s = u + noise * counts(shape[0], 4, 1), s * (1 + noise)
    remainder = 1.0001 * np.linalg.norm(a - u @ np.linalg.pinv(u) @ a, 2)
    low, high = ritz(corpus, u, s, defect(u)[1]).enclosures(remainder)
    for x, y, (lower, upper) in zip(low, high, enclose_svd(a, 30).values, strict=False):
        assert x <= lower <= upper <= y <= x + 1e-11 + 1000 * noise
