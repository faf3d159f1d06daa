"""A block Krylov space that starts from an index's own U, and the brackets that it puts on the true values."""

from dataclasses import dataclass

import numpy as np

from oracles.corpus import Corpus
from oracles.exact import Array
from oracles.ritz import Image
from oracles.shards import blas_on_every_core

EXTRA = 4  # random vectors in each block, to find what the index lacks altogether
BLOCKS = 5  # that the space holds before it is cut back to its best two
ROUNDING = 50  # times ε·σ₁²: allowed for in each eigenvalue, but not proved


@dataclass(frozen=True, eq=False)
class Brackets:
    """The k + 1 largest singular values lie between `low` and `high`, and ‖(I − P)A‖₂ for the index in `left_out`."""

    low: Array
    high: Array
    left_out: tuple[float, float]

    def within(self, other: "Brackets") -> "Brackets":
        left_out = max(self.left_out[0], other.left_out[0]), min(self.left_out[1], other.left_out[1])
        return Brackets(np.maximum(self.low, other.low), np.minimum(self.high, other.high), left_out)


class Krylov:
    """With M = AAᵀ and Q orthonormal, MQ = QT + ZC, where Z is orthogonal to Q. Q starts with the span of U."""

    def __init__(self, corpus: Corpus, u: Array, image: Image, dtype: type, seed: int) -> None:
        self.corpus, self.rng = corpus, np.random.default_rng(seed)
        m, self.k = u.shape
        self.whole = True  # Q still starts with the span of U
        self._space = np.empty((m, BLOCKS * (self.k + EXTRA)), dtype, order="F")  # untouched pages cost nothing
        self.t = np.zeros((0, 0))
        turn = np.linalg.inv(np.linalg.cholesky(u.T @ u)).T
        self._append((u @ turn).astype(dtype, copy=False), (image.twice @ turn).astype(dtype, copy=False))
        self._own = self.values - self.slack, self._r @ self._turn  # the index's Ritz values, and their residuals

    @property
    def q(self) -> Array:
        return self._space[:, : len(self.t)]

    @property
    def slack(self) -> float:
        return ROUNDING * float(np.finfo(self.q.dtype).eps) * self.values[0]

    @property
    def residuals(self) -> Array:
        """‖Mx − θx‖ for each Ritz vector, the largest value first."""
        return np.linalg.norm(self._r @ self._turn, axis=0)

    def vectors(self, count: int) -> Array:
        return self.q @ self._turn[:, :count].astype(self.q.dtype)

    def residual_vectors(self, count: int) -> Array:
        return self.z @ self._turn[-self.z.shape[1] :, :count].astype(self.z.dtype)

    def step(self) -> None:
        """One more block, for one pass."""
        m, width = len(self.z), self.k + EXTRA
        if len(self.t) + width > self._space.shape[1]:
            self._space[:, : 2 * width] = self.vectors(2 * width)
            self.t, self.whole = np.diag(self.values[: 2 * width]), False
        fresh = self.rng.standard_normal((m, width - self.z.shape[1]), self.z.dtype)
        fresh -= self.q @ (self.q.T @ fresh)
        with blas_on_every_core(m):
            block = self._orthonormal(np.hstack([self.z, fresh]))
            self._append(block, self.corpus.twice(block))

    def brackets(self, beyond: float) -> Brackets:
        """Given that ‖(I − QQᵀ)A‖₂ ≤ beyond.

        Ritz values are lower bounds, by interlacing. In the basis [Q, Q⊥], M is at most [[T, Rᵀ], [R, beyond²·I]],
        whose eigenvalues are upper bounds. Without U's rows and columns, the same holds for what U leaves out.
        """
        k, slack, r = self.k, self.slack, self._r
        above = np.block([[self.t, r.T], [r, beyond**2 * np.eye(len(r))]])
        low = np.append(self.values, 0)[: k + 1] - slack
        high = np.linalg.eigvalsh(above)[::-1][: k + 1].clip(min=beyond**2) + slack
        least, most = low[k], np.inf
        if self.whole:
            least = np.linalg.eigvalsh(self.t[k:, k:]).max(initial=0) - slack
            most = np.linalg.eigvalsh(above[k:, k:])[-1] + slack
        return Brackets(np.sqrt(low.clip(min=0)), np.sqrt(high), (max(least, 0) ** 0.5, most**0.5))

    def excess(self, known: Brackets) -> tuple[float, float]:
        """Bounds on β − σₖ₊₁, where β is what the index leaves out.

        For a close index the difference is known far better than either. With H and R those of U alone, and
        t = σₖ₊₁² below H, M − t has only k positive eigenvalues. So the Schur complement of H − t has none, and
        β² ≤ t + ‖R(H − t)^(−1/2)‖². Weyl's inequality serves where there is no gap.
        """
        (values, r), (least, most) = self._own, known.left_out
        gaps = values - most**2
        loss = np.linalg.norm(r, 2) + max(0, -gaps[-1])
        if gaps[-1] > 0:
            loss = min(loss, np.linalg.norm(r / np.sqrt(gaps), 2) ** 2)
        direct = most - known.low[-1]
        return max(0.0, least - known.high[-1]), max(0.0, min(direct, (loss + self.slack) / least) if least else direct)

    def _append(self, block: Array, image: Array) -> None:
        old, width = len(self.t), block.shape[1]
        self._space[:, old : old + width] = block
        self.t = np.pad(self.t, (0, width))
        column = self.q.T @ image
        self.t[:, old:], self.t[old:] = column, column.T
        image -= self.q @ column
        self.z = image
        # R, with RᵀR = CᵀZᵀZC. Only the last block has a residual: the earlier ones' are in the space.
        squares, turn = np.linalg.eigh((image.T @ image).astype(np.float64))
        self._r = np.pad((turn * np.sqrt(squares.clip(min=0))).T, ((0, 0), (old, 0)))
        values, turn = np.linalg.eigh(self.t)
        self.values, self._turn = values[::-1], turn[:, ::-1]

    def _orthonormal(self, block: Array) -> Array:
        """To Q too, and with a span that holds the block's, by Stathopoulos and Wu's SVQB.

        The block has had Q taken out once already, so only a later round, which must confirm it, does that again.
        """
        eps, unit = np.finfo(block.dtype).eps, False
        while True:
            if unit:
                block -= self.q @ (self.q.T @ block)
            gram = (block.T @ block).astype(np.float64)
            lengths = np.sqrt(gram.diagonal())
            if (lost := lengths < (100 * eps if unit else np.finfo(block.dtype).tiny ** 0.5)).any():
                block[:, lost] = self.rng.standard_normal((len(block), lost.sum()))  # nothing but rounding was there
                unit = False
                continue
            squares, turn = np.linalg.eigh(gram / lengths / lengths[:, None])
            block = block @ (turn / np.sqrt(squares.clip(min=eps)) / lengths[:, None]).astype(block.dtype)
            if unit and min(squares[0], lengths.min()) > 0.5:
                return block
            unit = True
