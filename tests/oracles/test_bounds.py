"""The float64 bounds behind certify, against exact rational arithmetic and closed forms."""

from fractions import Fraction
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import ArpackError

from oracles import Unproved, bidiagonal, enclose_svd
from oracles.corpus import Corpus
from oracles.ritz import Image, arpack_space, gram_space, ritz, triplets
from oracles.verified import defect, verified_svd

exact = np.vectorize(Fraction, otypes=[object])


def counts(m, n, seed=0):
    return np.random.default_rng(seed).poisson(0.7, (m, n)) / 7


def scaled(matrix):
    corpus = Corpus.of(sparse.csr_array(matrix))
    return corpus, np.ldexp(matrix, -corpus.exponent)


def image(corpus, u):
    return corpus.total(lambda shard: Image.of(shard, shard.rows @ u))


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
    computed, bound = defect(np.full((4, 1), 1 + 2.0**-27))
    assert (computed, bound) == (3 + 2.0**-24 + 2.0**-52, np.inf)
    assert defect(np.ones((4, 1)))[1] == np.inf > defect(np.array([[1.99]]))[1]


@pytest.mark.parametrize("documents", [7, 30])
def test_the_rounding_of_products_is_bounded(monkeypatch, documents):
    monkeypatch.setattr("oracles.shards.DOCUMENTS", documents)
    corpus, a = scaled(counts(40, 30))
    x, y = np.random.default_rng(1).random((30, 1)), np.random.default_rng(2).random((40, 1))
    assert 0 < norm(exact(corpus.times(x)) - exact(a) @ exact(x)) <= corpus.error * norm(x) < 1e-12
    assert (
        0 < norm(exact(corpus.transposed_times(y)) - exact(a).T @ exact(y)) <= corpus.transposed_error * norm(y) < 1e-12
    )
    gram, error = corpus.gram()
    gram = np.triu(gram) + np.triu(gram, 1).T
    assert 0 < norm(exact(gram) - exact(a).T @ exact(a)) <= error < 1e-11


@pytest.mark.parametrize("gives_up", [False, True])
def test_a_verified_svd_encloses_the_values(monkeypatch, gives_up):
    if gives_up:
        monkeypatch.setattr(np.linalg, "svd", Mock(side_effect=np.linalg.LinAlgError))
    matrix = counts(90, 70)
    _, s, _, error = verified_svd(matrix)
    monkeypatch.undo()
    assert max(abs(Fraction(x) - low) for x, (low, _) in zip(s, enclose_svd(matrix, 30).values, strict=True)) <= error
    assert error < 1e-12 * s[0]


@pytest.mark.parametrize("shape", [(30, 20), (20, 30)])
@pytest.mark.parametrize("noise", [0, 1e-4])
def test_enclosures_from_a_claimed_index_hold(shape, noise):
    corpus, a = scaled(counts(*shape))
    u, s = triplets(corpus, gram_space(corpus, 4))
    u, s = u + noise * counts(shape[0], 4, 1), s * (1 + noise)
    remainder = 1.0001 * np.linalg.norm(a - u @ np.linalg.pinv(u) @ a, 2)
    low, high = ritz(corpus, u, s, image(corpus, u), defect(u)[1]).enclosures(remainder)
    for x, y, (lower, upper) in zip(low, high, enclose_svd(a, 30).values, strict=False):
        assert x <= lower <= upper <= y <= x + 1e-11 + 1000 * noise


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(("solver", "k"), [("LAPACK", 3), ("ARPACK", 3), ("ARPACK", 12)])
def test_our_own_index_is_the_true_one(monkeypatch, transpose, solver, k):
    if (solver, k) == ("ARPACK", 3):
        monkeypatch.setattr(Corpus, "gram", None)
    svd = bidiagonal(12)
    left, values, right = (factor.astype(float) for factor in svd.factors(k))
    corpus = scaled(svd.matrix.T if transpose else svd.matrix)[0]
    u, s = triplets(corpus, gram_space(corpus, k) if solver == "LAPACK" else arpack_space(corpus, k, 0))
    assert s == pytest.approx(values / 2, rel=1e-12)
    assert np.abs((right if transpose else left.T) @ u) == pytest.approx(np.eye(k), abs=1e-10)


def test_a_solver_that_gives_up_proves_nothing(monkeypatch):
    monkeypatch.setattr("oracles.ritz.eigsh", Mock(side_effect=ArpackError(-9)))
    with pytest.raises(Unproved, match="ARPACK"):
        arpack_space(scaled(np.eye(9))[0], 1, seed=0)
