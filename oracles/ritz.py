"""What a claimed (U, s) proves about the singular values of a corpus, and a solver that supplies one."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, eigh
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from oracles.corpus import Corpus
from oracles.errors import Unproved
from oracles.exact import Array
from oracles.shards import Shard, blas_on_every_core, joined, product
from oracles.verified import gamma, size

PROVABLE_SIDE = 4096  # up to which the smaller Gram matrix is formed


class Image(NamedTuple):
    """What one pass shows of U. With W the computed AᵀU, these are WᵀW and AW, as computed. Both add over shards."""

    inside: Array
    twice: Array

    @classmethod
    def of(cls, shard: Shard, w: Array) -> "Image":
        return cls(w.T @ w, product(shard.rows.T, w))

    @property
    def size(self) -> float:
        """At least that of W."""
        return size(np.sqrt(self.inside.diagonal()))


@dataclass(frozen=True, eq=False)
class Ritz:
    """M = AAᵀ seen from the span of U."""

    s: Array
    residual: float  # proved: at least ‖MQ − QΣ²‖, where Q is the orthonormal matrix nearest to U

    def enclosures(self, remainder: float) -> tuple[Array, Array]:
        """Bounds on the k largest singular values, if ‖(I − P)A‖ ≤ remainder.

        In the basis [Q, Q⊥], M is within r of its diagonal blocks. One is within r of Σ², and the other has
        norm β². Weyl's inequality gives the upper bounds, and interlacing the lower ones.
        """
        squares, r = self.s**2, self.residual
        low, high = (squares - r).clip(min=0), np.maximum(squares + r, remainder**2) + r
        return np.sqrt(low) * (1 - gamma(4)), np.sqrt(high) * (1 + gamma(4))


def ritz(corpus: Corpus, u: Array, s: Array, image: Image, omega: float) -> Ritz:
    """`s` is largest first, and ‖UᵀU − I‖ ≤ ω < 1."""
    rounding = corpus.error * image.size + size(u) * (corpus.size * corpus.transposed_error + gamma(3) * s[0] ** 2)
    # U = QH with ‖H − I‖ ≤ ω, so MQ − QΣ² = (MU − UΣ² + Q(HΣ² − Σ²H))H⁻¹.
    residual = 1.01 * (size(image.twice - u * s**2) + rounding + 2 * omega * s[0] ** 2) / (1 - omega)
    return Ritz(s, float(residual))


def triplets(corpus: Corpus, q: Array) -> tuple[Array, Array]:
    """The best (U, s) in the span of orthonormal Q, found without squaring. It is worth what `ritz` then shows."""
    _, s, turn = np.linalg.svd(np.linalg.qr(joined(corpus.total(_triangle, q)), mode="r"))
    return q @ turn.T, s


def _triangle(shard: Shard, q: Array) -> dict[int, Any]:
    return {shard.start: np.linalg.qr(shard.rows @ q, mode="r")}


def arpack_space(corpus: Corpus, k: int, seed: int) -> Array:
    """An orthonormal guess at the kept space of a corpus that fits in memory."""
    side = min(corpus.shape)
    if 2 * k >= side:
        return gram_space(corpus, k)

    operator: Any = LinearOperator((side, side), corpus.gram_times, dtype=np.float64)
    start = np.random.default_rng(seed).standard_normal(side)
    vectors = min(side, k + max(20, k // 2))  # the usual 2k take as many products, and longer to orthogonalise
    try:
        with blas_on_every_core(side):
            basis = eigsh(operator, k, v0=start, ncv=vectors)[1]
    except ArpackError as error:
        raise Unproved(f"ARPACK did not converge: {error}") from None
    return _left(corpus, basis)


def gram_space(corpus: Corpus, k: int) -> Array:
    side = min(corpus.shape)
    gram = corpus.gram()[0]
    with blas_on_every_core(side):
        with suppress(LinAlgError):
            basis = eigh(gram, lower=False, subset_by_index=(side - k, side - 1))[1]
            if basis.shape[1] == k:  # where the range ends inside a tie, LAPACK's bisection may return fewer
                return _left(corpus, basis)
        return _left(corpus, eigh(gram, lower=False, driver="evd")[1][:, -k:])


def _left(corpus: Corpus, basis: Array) -> Array:
    """From eigenvectors of the smaller Gram matrix, the smallest first."""
    if not corpus.tall:
        return np.linalg.qr(basis)[0]
    left = corpus.times(np.ascontiguousarray(basis[:, ::-1]))
    gram = left.T @ left
    sizes = np.sqrt(gram.diagonal())
    if sizes.min() > 0 and np.linalg.norm(gram / sizes / sizes[:, None] - np.eye(len(sizes))) < 0.1:
        # So nearly orthogonal that Cholesky's QR is as good as Householder's, which takes ten times as long
        return left @ np.linalg.inv(np.linalg.cholesky(gram)).T
    return np.linalg.qr(left)[0]
