"""Bounds on β = ‖(I − P)A‖₂, where P projects on the span of U: the largest thing that an index leaves out."""

from collections.abc import Callable
from dataclasses import dataclass
from math import pi, sqrt

import numpy as np
from scipy.linalg import LinAlgError, cholesky, eigvalsh_tridiagonal

from oracles.corpus import Corpus
from oracles.exact import Array
from oracles.verified import gamma, size

FAILURE = 1e-9  # the chance that a bound from Lanczos is wrong
PROVABLE_SIDE = 4096
MAX_STEPS = 3000


@dataclass(frozen=True)
class Remainder:
    low: float  # a Ritz value: something this large is there
    high: float  # nothing larger is
    steps: int


def lanczos_bound(corpus: Corpus, u: Array, enough: Callable[[Remainder], bool], seed: int) -> Remainder:
    """Run Lanczos on (I − P)AAᵀ(I − P) from a random start until the bounds are `enough`.

    Lanczos vector j is pⱼ(M)v₀ and has length 1, so |c · pⱼ(β²)| ≤ 1, where c is v₀'s part along the top
    eigenvector. For a random v₀, |c| < τ has probability at most τ√(2m/π). Otherwise pⱼ(β²) ≤ 1/τ for every j,
    so stopping when we like costs nothing. The argument neglects rounding: this is not a proof.
    """
    m, k = u.shape
    if k == m:
        return Remainder(0, 0, 0)
    inverse = np.linalg.inv(u.T @ u)

    def outside(x: Array) -> tuple[Array, float]:
        length = float(np.linalg.norm(x))
        for _ in range(3):  # again only if nearly all of x cancelled
            x = x - u @ (inverse @ (x @ u))
            before, length = length, float(np.linalg.norm(x))
            if length > before / 10:
                break
        return x, length

    ceiling = sqrt(2 * m / pi) / FAILURE
    x, length = outside(np.random.default_rng(seed).standard_normal((m,)))
    previous = np.zeros(m)
    diagonal: list[float] = []
    beside: list[float] = []
    while True:
        x = x / length
        image = corpus.transposed_times(x)
        diagonal.append(float(image @ image))
        previous, (x, length) = x, outside(corpus.times(image) - diagonal[-1] * x - length * previous)
        beside.append(length)
        steps, exhausted = len(diagonal), length <= gamma(1) * max(diagonal) or length < 1e-100
        if exhausted or steps % 10 == 0:
            top = eigvalsh_tridiagonal(diagonal, beside[:-1], select="i", select_range=(steps - 1, steps - 1))[0]
            low = max(float(top), 0.0)
            high = _reaches(ceiling, diagonal, beside, low, corpus.size**2) if length else low
            bounds = Remainder(sqrt(low), sqrt(high), steps)
            if exhausted or steps >= MAX_STEPS or enough(bounds):
                return bounds


def _reaches(ceiling: float, diagonal: list[float], beside: list[float], low: float, high: float) -> float:
    """A point beyond which some pⱼ exceeds the ceiling. Each grows steadily beyond the largest Ritz value."""

    def exceeds(t: float) -> bool:
        before, value, last = 0.0, 1.0, 0.0
        for alpha, beta in zip(diagonal, beside, strict=True):
            before, value, last = value, ((t - alpha) * value - last * before) / beta, beta
            if value > ceiling:
                return True
        return False

    start, near, far = low, max(low * 2.0**-52, 1e-200), high
    while far > 1.01 * near:  # bisect the logarithm of the distance
        middle = sqrt(near) * sqrt(far)
        near, far = (near, middle) if exceeds(start + middle) else (middle, far)
    return start + far


def cholesky_bound(corpus: Corpus, u: Array, w: Array, omega: float, guess: float) -> float:
    """A proved bound on β just above `guess`, or infinity. `w` is the computed AᵀU, and ‖UᵀU − I‖ ≤ ω < 1.

    β ≤ ‖A − UWᵀ‖ whatever W is. Let G be the smaller Gram matrix of A − UWᵀ. If Cholesky's method completes on
    tI − G, then that matrix is within γₙ₊₁ · trace of a positive definite one, which bounds G's eigenvalues.
    """
    (m, n), k = corpus.shape, u.shape[1]
    gram, slack = corpus.gram()
    if m > n:  # G = AᵀA − WWᵀ, but for the errors of W and of UᵀU
        x, z = w, w / 2
        stretch = 1.01 * np.abs(w.T @ w).sum(axis=0).max() + gamma(n) * size(w) ** 2  # at least ‖W‖²
        slack += 2 * corpus.transposed_error * size(u) * size(w) + omega * stretch
    else:  # G = AAᵀ − ZUᵀ − UZᵀ, with Z = AW − UWᵀW/2
        x, z = u, corpus.times(w) - u @ (w.T @ w) / 2
        error = corpus.error * size(w) + (gamma(n) * (1 + omega) + gamma(k + 1) * size(u)) * size(w) ** 2
        slack += 2 * (1 + omega) * (error + gamma(1) * size(z))
    update = z @ x.T
    gram -= update
    gram -= update.T
    slack += gamma(k + 3) * (corpus.size**2 + 2 * size(z) * size(x))

    side = len(gram)
    shift = guess**2 * (1 + gamma(2 * side) * side) + 2 * slack
    np.negative(gram, out=gram)
    gram.flat[:: side + 1] += shift
    # Twice the textbook constant covers the shift's rounding, and codes that multiply by reciprocals.
    slack += gamma(2 * side + 4) * float(np.abs(gram.diagonal()).sum())
    try:
        factor = cholesky(gram.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        return float("inf")
    return sqrt(shift + slack) * (1 + gamma(4)) if np.isfinite(factor.diagonal()).all() else float("inf")
