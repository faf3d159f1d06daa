"""Bounds on β = ‖(I − P)A‖₂, where P projects on the span of U: the largest thing that an index leaves out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import pi, sqrt
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, eigvalsh_tridiagonal
from scipy.linalg.blas import dsymv, dsyr2k, dsyrk
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from oracles.corpus import Corpus
from oracles.exact import Array
from oracles.ritz import Image
from oracles.shards import blas_on_every_core, one_blas_thread, threads_for
from oracles.verified import gamma, size

FAILURE = 1e-9  # the chance that a bound from Lanczos is wrong
CHAINS = 8  # which need under half the passes of one
MAX_STEPS = 1000
CLOSE = 1e-4
SPARSE = 8  # cells of the Gram matrix for each entry of the corpus, from which the sparse products are faster


@dataclass(frozen=True)
class Remainder:
    low: float  # a Ritz value: something this large is there
    high: float  # nothing larger is
    steps: int


def lanczos_bound(corpus: Corpus, u: Array, enough: Callable[[Remainder], bool], seed: Any) -> Remainder:
    """Run Lanczos on (I − P)AAᵀ(I − P) from several random starts, in U's precision, until the bounds are `enough`.

    Vector j of a chain is pⱼ(M)v₀ and has length 1, so |c · pⱼ(β²)| ≤ 1, where c is v₀'s part along the top
    eigenvector. For a random v₀, |c| < τ has probability at most τ√(2m/π), and the chains are independent. Unless
    all are that unlucky, one has pⱼ(β²) ≤ 1/τ for every j, so stopping when we like costs nothing. The argument
    neglects rounding: this is not a proof.
    """
    if u.shape[0] == u.shape[1]:
        return Remainder(0, 0, 0)
    inverse, count = np.linalg.inv(u.T @ u), threads_for(u.size // 10)
    parts = [slice(len(u) * i // count, len(u) * (i + 1) // count) for i in range(count)]

    def outside(x: Array) -> tuple[Array, Array]:
        """(I − P)x in place, and its lengths."""
        each = pool.map if count > 1 else map
        for _ in range(3):  # again only if nearly all of x cancelled
            inside = np.sum(list(each(lambda rows: u[rows].T @ x[rows], parts)), axis=0)
            length = np.sqrt(np.sum(list(each(partial(_less, x, u, inverse @ inside), parts)), axis=0))
            if not (lost := length <= np.linalg.norm(inside, axis=0) / 10).any():
                return x, length
        x[:, lost] = length[lost] = 0  # the rounding that is left may lie in the span of U
        return x, length

    with one_blas_thread(), ThreadPoolExecutor(count) as pool:
        start = np.random.default_rng(seed).standard_normal((len(u), CHAINS)).astype(u.dtype)
        return _chains(corpus, outside, start, enough)


def _less(x: Array, u: Array, coordinates: Array, rows: slice) -> Array:
    x[rows] -= u[rows] @ coordinates
    return _dots(x[rows], x[rows])


def _chains(
    corpus: Corpus, outside: Callable[[Array], tuple[Array, Array]], x: Array, enough: Callable[[Remainder], bool]
) -> Remainder:
    m, form = len(x), np.finfo(x.dtype)
    least = float(form.tiny) ** (1 / 3)
    ceiling = sqrt(2 * m / pi) / FAILURE ** (1 / CHAINS)
    x, length = outside(x)
    previous = np.zeros_like(x)
    diagonal: list[Array] = []
    beside: list[Array] = []
    while True:
        x /= length.clip(min=least)
        image = corpus.twice(x)
        image -= length * previous
        diagonal.append(_dots(x, image))
        image -= diagonal[-1] * x
        previous, (x, length) = x, outside(image)
        beside.append(length.clip(min=least))
        steps, exhausted = len(diagonal), (length <= max(form.eps * np.max(diagonal), least)).all()
        if exhausted or steps % (3 + steps // 20) == 0:
            alphas, betas = np.array(diagonal, float), np.array(beside, float)
            low = max(0.0, *(_largest(a, b[:-1]) for a, b in zip(alphas.T, betas.T, strict=True)))
            high = _reaches(ceiling, alphas, betas, low, corpus.size**2) if betas[-1].max() > least else low
            bounds = Remainder(sqrt(low), sqrt(high), steps)
            if exhausted or steps >= MAX_STEPS or enough(bounds):
                return bounds


def _dots(x: Array, y: Array) -> Array:
    return (x.T @ y).diagonal()


def _largest(diagonal: Array, beside: Array) -> float:
    # Bisection may not converge where a chain has run out, and its entries differ by a hundred powers of ten.
    return float(eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf")[-1])


@np.errstate(all="ignore")
def _reaches(ceiling: float, diagonal: Array, beside: Array, low: float, high: float) -> float:
    """A point beyond which some pⱼ of each chain exceeds the ceiling. Each grows steadily beyond its Ritz values."""
    near, far = max(low * 2.0**-52, 1e-200), high
    while far > 1.01 * near:  # search the logarithm of the distance
        distances = np.geomspace(near, far, 32)
        t, exceeded = low + distances[:, None], np.zeros((32, diagonal.shape[1]), bool)
        before, value, last = 0 * t, 1 + 0 * t, 0 * beside[0]
        for alpha, beta in zip(diagonal, beside, strict=True):
            before, value, last = value, ((t - alpha) * value - last * before) / beta, beta
            exceeded |= value > ceiling
        first = int(np.append(exceeded[:-1].all(axis=1), True).argmax())
        near, far = distances[max(0, first - 1)], distances[first]
    return float(low + far)


def estimate(corpus: Corpus, u: Array, seed: Any) -> float:
    """A lower bound on β that is usually within `CLOSE` of it, from ARPACK on the smaller Gram matrix of (I − P)A."""
    side = min(corpus.shape)
    inverse = np.linalg.inv(u.T @ u)
    basis = corpus.transposed_times(u) if corpus.tall else u
    is_sparse = corpus.entries * SPARSE < side**2
    times = corpus.gram_times if is_sparse else partial(dsymv, 1.0, corpus.gram()[0])

    def outside(x: Array) -> Array:
        return x - u @ (inverse @ (x @ u))

    def deflated(x: Array) -> Array:
        if corpus.tall:
            return times(x) - basis @ (inverse @ (x @ basis))
        return outside(times(outside(x)))

    operator: Any = LinearOperator((side, side), deflated, dtype=np.float64)
    start = np.random.default_rng(seed).standard_normal(side)
    try:
        x = eigsh(operator, 1, which="LA", v0=start, ncv=24, tol=CLOSE, maxiter=50)[1][:, 0]
    except ArpackError:
        return 0.0
    # Measured without squaring, on a vector outside the span of U
    left = outside(corpus.times(x) if corpus.tall else x)
    length = np.linalg.norm(left)
    if not np.linalg.norm(outside(left) - left) < CLOSE**3 * length:
        return 0.0
    return float(np.linalg.norm(corpus.transposed_times(outside(left))) / length)


def cholesky_bound(corpus: Corpus, u: Array, image: Image, omega: float, guess: float) -> float:
    """A proved bound on β just above `guess`, or infinity. W is the computed AᵀU, and ‖UᵀU − I‖ ≤ ω < 1.

    β ≤ ‖A − UWᵀ‖ whatever W is. Let G be the smaller Gram matrix of A − UWᵀ. If Cholesky's method completes on
    tI − G, then that matrix is within γₙ₊₁ · trace of a positive definite one, which bounds G's eigenvalues.
    """
    n, k = corpus.shape[1], u.shape[1]
    gram, slack = corpus.gram()
    if corpus.tall:  # G = AᵀA − WWᵀ, but for the errors of W and of UᵀU
        w = corpus.transposed_times(u)
        x, z = w, w / 2
        stretch = 1.01 * np.abs(w.T @ w).sum(axis=0).max() + gamma(n) * size(w) ** 2  # at least ‖W‖²
        slack += 2 * corpus.transposed_error * size(u) * size(w) + omega * stretch
    else:  # G = AAᵀ − ZUᵀ − UZᵀ, with Z = AW − UWᵀW/2
        x, z = u, image.twice - u @ image.inside / 2
        error = corpus.error * image.size + (gamma(n) * (1 + omega) + gamma(k + 1) * size(u)) * image.size**2
        slack += 2 * (1 + omega) * (error + gamma(1) * size(z))
    with blas_on_every_core(len(gram)):  # −G, in the upper triangle of a copy
        gram = dsyrk(1.0, x, beta=-1.0, c=gram) if corpus.tall else dsyr2k(1.0, z, x, beta=-1.0, c=gram)
    slack += gamma(2 * k + 3) * (corpus.size**2 + 2 * size(z) * size(x))

    side = len(gram)
    shift = guess**2 * (1 + gamma(2 * side) * side) + 2 * slack
    gram[np.diag_indices(side)] += shift
    # Twice the textbook constant covers the shift's rounding, and codes that multiply by reciprocals.
    slack += gamma(2 * side + 4) * float(np.abs(gram.diagonal()).sum())
    try:
        with blas_on_every_core(side):
            factor = cho_factor(gram, overwrite_a=True, check_finite=False)[0]
    except LinAlgError:
        return float("inf")
    return sqrt(shift + slack) * (1 + gamma(4)) if np.isfinite(factor.diagonal()).all() else float("inf")
