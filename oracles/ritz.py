"""What a claimed (U, s) proves about the singular values of a corpus, and a solver that supplies one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from oracles.corpus import Corpus
from oracles.errors import Unproved
from oracles.exact import Array
from oracles.remainder import PROVABLE_SIDE
from oracles.verified import gamma, size


@dataclass(frozen=True, eq=False)
class Ritz:
    """M = AAᵀ seen from the span of U."""

    s: Array
    w: Array  # AᵀU, as computed
    inside: Array  # UᵀMU, as computed
    outside: Array  # for each column, the length of the part of Mu that leaves the span, as computed
    residual: float  # proved: at least ‖MQ − QΣ²‖, where Q is the orthonormal matrix nearest to U

    def enclosures(self, remainder: float) -> tuple[Array, Array]:
        """Bounds on the k largest singular values, if ‖(I − P)A‖ ≤ remainder.

        In the basis [Q, Q⊥], M is within r of its diagonal blocks. One is within r of Σ², and the other has
        norm β². Weyl's inequality gives the upper bounds, and interlacing the lower ones.
        """
        squares, r = self.s**2, self.residual
        low, high = (squares - r).clip(min=0), np.maximum(squares + r, remainder**2) + r
        return np.sqrt(low) * (1 - gamma(4)), np.sqrt(high) * (1 + gamma(4))


def ritz(corpus: Corpus, u: Array, s: Array, omega: float) -> Ritz:
    """`s` is largest first, and ‖UᵀU − I‖ ≤ ω < 1."""
    w = corpus.transposed_times(u)
    e = corpus.times(w)
    e -= u * s**2
    rounding = corpus.error * size(w) + size(u) * (corpus.size * corpus.transposed_error + gamma(3) * s[0] ** 2)
    # U = QH with ‖H − I‖ ≤ ω, so MQ − QΣ² = (MU − UΣ² + Q(HΣ² − Σ²H))H⁻¹.
    residual = 1.01 * (size(e) + rounding + 2 * omega * s[0] ** 2) / (1 - omega)
    inverse = np.linalg.inv(u.T @ u)
    for _ in range(2):  # the first pass leaves rounding of its own, which would hide the smallest values
        e -= u @ (inverse @ (u.T @ e))
    return Ritz(s, w, w.T @ w, np.sqrt(np.einsum("ij,ij->j", e, e)), float(residual))


def top_space(corpus: Corpus, k: int, seed: int) -> tuple[Array, Array]:
    """A guess at the true (U, s). It is worth only what `ritz` and a bound on the remainder then show."""
    q = krylov_space(corpus, k, seed) if min(corpus.shape) > PROVABLE_SIDE else _gram_space(corpus, k)
    _, s, turn = np.linalg.svd(np.linalg.qr(corpus.transposed_times(q), mode="r"))
    return q @ turn.T, s


def krylov_space(corpus: Corpus, k: int, seed: int) -> Array:
    """An orthonormal guess at the kept space, from products alone unless k is half of a side."""
    (m, n), side = corpus.shape, min(corpus.shape)
    if 2 * k >= side:
        return _gram_space(corpus, k)

    def gram(x: Array) -> Array:
        return corpus.transposed_times(corpus.times(x)) if m > n else corpus.times(corpus.transposed_times(x))

    operator: Any = LinearOperator((side, side), gram, dtype=np.float64)
    try:
        return _left(corpus, eigsh(operator, k, v0=np.random.default_rng(seed).standard_normal(side))[1])
    except ArpackError as error:
        raise Unproved(f"ARPACK did not converge: {error}") from None


def _gram_space(corpus: Corpus, k: int) -> Array:
    side = min(corpus.shape)
    return _left(corpus, eigh(corpus.gram()[0], subset_by_index=(side - k, side - 1))[1])


def _left(corpus: Corpus, basis: Array) -> Array:
    """From eigenvectors of the smaller Gram matrix, the smallest first."""
    return np.linalg.qr(corpus.times(basis[:, ::-1]) if corpus.shape[0] > corpus.shape[1] else basis)[0]
