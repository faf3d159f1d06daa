"""The bounds on the largest thing that an index leaves out."""

from math import pi, sqrt

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval, chebvander
from scipy import sparse

from oracles import bidiagonal
from oracles.corpus import Corpus
from oracles.remainder import CHAINS, CLOSE, Remainder, cholesky_bound, estimate, lanczos_bound
from oracles.verified import defect
from tests.oracles.test_bounds import image, scaled


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("kept", [[0, 1, 2], [0, 2, 3], [1, 2, 3]])
def test_the_remainder_is_the_largest_value_left_out(transpose, kept):
    svd = bidiagonal(60)
    left, s, right = (factor.astype(float) for factor in svd.factors(5))
    corpus = scaled(svd.matrix.T if transpose else svd.matrix)[0]
    u, beta = (right.T if transpose else left)[:, kept], np.delete(s, kept)[0] / 2
    found = lanczos_bound(corpus, u, lambda bounds: bounds.high < bounds.low * (1 + 1e-9), seed=0)
    assert found.low * (1 - 1e-14) <= beta <= found.high * (1 + 1e-14) < beta * (1 + 2e-9)
    w, omega = image(corpus, u), defect(u)[1]
    assert beta <= cholesky_bound(corpus, u, w, omega, beta) < beta * (1 + 1e-9)
    assert cholesky_bound(corpus, u, w, omega, beta * (1 - 1e-8)) == np.inf


def test_lanczos_stopped_early_still_bounds_a_value_that_it_has_not_found():
    values = np.append([3, 1.01], np.linspace(0, 1, 5000))
    corpus, u = Corpus.of(sparse.diags_array(values).tocsr()), np.eye(len(values), 1)
    for seed in range(20):
        found = lanczos_bound(corpus, u, lambda _: True, seed)
        assert found.low < 1.005 / 4 < 1.01 / 4 < found.high


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_is_where_the_lanczos_polynomial_makes_a_miss_a_one_in_a_billion_event(seed):
    """The polynomial is found again from a QR factorisation of the Krylov basis, in Chebyshev's polynomials."""
    values = np.sqrt(np.linspace(0.5, 0, 400))
    found = lanczos_bound(scaled(np.diag(values))[0], np.eye(400, 1), lambda _: True, seed)
    distance, sizes = (found.high**2 - found.low**2) * np.array([1 / 1.0101, 1]), []
    for start in np.random.default_rng(seed).standard_normal((400, CHAINS))[1:].T:
        krylov = chebvander(4 * values[1:] ** 2 - 1, found.steps) * (start / np.linalg.norm(start))[:, None]
        coefficients = np.linalg.inv(np.linalg.qr(krylov, mode="r"))[:, -1]
        sizes.append(np.abs(chebval(4 * (found.low**2 + distance) - 1, coefficients)))
    below, above = (sqrt(2 * 400 / pi) / np.min(sizes, axis=0)) ** CHAINS
    assert below > 1e-9 > above


def test_lanczos_stops_when_nothing_is_left():
    corpus, never = scaled(np.diag([0.75, 0.5, 0]))[0], lambda _: False
    assert lanczos_bound(corpus, np.eye(3), never, 0) == Remainder(0, 0, 0)
    assert lanczos_bound(corpus, np.eye(3, 2), never, 0) == Remainder(0, 0, 1)
    found = lanczos_bound(corpus, 3 * np.eye(3)[:, ::2], never, 0)
    assert (found.low, found.high, found.steps) == (pytest.approx(0.5), pytest.approx(0.5), 1)


def test_lanczos_gives_up_in_the_end(monkeypatch):
    monkeypatch.setattr("oracles.remainder.MAX_STEPS", 20)
    assert lanczos_bound(scaled(np.diag(np.arange(99.0)))[0], np.eye(99, 1), lambda _: False, 0).steps == 20


def test_a_remainder_far_below_the_index_is_still_resolved():
    q = np.linalg.qr(np.random.default_rng(0).standard_normal((30, 30)))[0]
    values = np.append(1, np.linspace(1e-11, 0, 29))
    corpus = scaled(q * values)[0]
    found = lanczos_bound(corpus, q[:, :1], lambda bounds: bounds.high < 1.001 * bounds.low, 0)
    assert np.ldexp([found.low, found.high], corpus.exponent) == pytest.approx([1e-11] * 2, rel=2e-3, abs=0)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("cells", [0, np.inf], ids=["sparse products", "the Gram matrix"])
@pytest.mark.parametrize("kept", [[0, 1, 2], [0, 2, 3]])
def test_the_estimate_is_just_below_the_largest_value_left_out(monkeypatch, transpose, cells, kept):
    monkeypatch.setattr("oracles.remainder.SPARSE", cells)
    svd = bidiagonal(60)
    left, s, right = (factor.astype(float) for factor in svd.factors(5))
    corpus = scaled(svd.matrix.T if transpose else svd.matrix)[0]
    beta = np.delete(s, kept)[0] / 2
    assert beta * (1 - CLOSE) < estimate(corpus, (right.T if transpose else left)[:, kept], 0) <= beta * (1 + 1e-14)


def test_the_estimate_invents_nothing_where_nothing_is_left():
    matrix = np.outer(np.arange(1.0, 41), np.ones(30))
    assert estimate(scaled(matrix)[0], matrix[:, :1] / np.linalg.norm(matrix[:, 0]), 0) < 1e-13
