"""A singular value decomposition known to many digits, and what LSI derives from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp
from numpy.typing import ArrayLike, NDArray

from oracles.errors import Unproved
from oracles.exact import Array, query_for
from oracles.spectrum import Spectrum

Precise = NDArray[np.object_]  # an array of mpf
Pair = tuple[Precise, Precise]

CLEAR = 1e-30  # vectors are good to 50 digits, so a part of this relative size is not zero


@dataclass(frozen=True, eq=False)
class Svd:
    """`values` has min(m, n) mpf, largest first. Zeros are exactly 0, and tied values compare equal.

    `pair(i)` gives (uᵢ, vᵢ) for i below the rank, at the working precision `digits`.
    """

    matrix: Array
    values: tuple[Any, ...]
    pair: Callable[[int], Pair] = field(repr=False)
    digits: int
    source: str
    exact_zeros: bool  # whether a 0 in a vector is known to be 0
    _pairs: dict[int, Pair] = field(default_factory=dict, repr=False)

    @cached_property
    def rank(self) -> int:
        return sum(value > 0 for value in self.values)

    def determined(self, k: int) -> bool:
        """Whether there is one kept space: k is within the rank and cuts no tie."""
        return 0 < k <= self.rank and self.values[k - 1] > (*self.values, 0)[k]

    def factors(self, k: int) -> tuple[Precise, Precise, Precise]:
        """(U, s, Vᵀ) for the min(k, rank) largest values. At a tie this is one right choice of many."""
        count, (m, n) = min(k, self.rank), self.matrix.shape
        u, vt = np.empty((m, count), dtype=object), np.empty((count, n), dtype=object)
        with mp.workdps(self.digits):
            for i in range(count):
                if i not in self._pairs:
                    self._pairs[i] = self.pair(i)
                u[:, i], vt[i] = self._pairs[i]
        return u, np.array(self.values[:count], dtype=object), vt

    def reconstruct(self, k: int) -> Precise:
        """UₖΣₖVₖᵀ."""
        u, s, vt = self.factors(k)
        with mp.workdps(self.digits):
            return (u * s) @ vt

    def part(self, k: int, query: ArrayLike) -> Precise:
        """Uₖᵀq."""
        q, u = query_for(self.matrix, query), self.factors(k)[0]
        with mp.workdps(self.digits):
            weights = [mp.mpf(x) for x in q[q != 0].tolist()]
            return np.array([mp.fdot(column, weights) for column in u[q != 0].T], dtype=object)

    def vanishing(self, k: int, queries: Array) -> tuple[list[bool], list[bool]]:
        """Which documents, and which rows of `queries`, have exactly no part in the kept space."""
        if not self.determined(k):
            raise ValueError(f"k = {k} cuts a tie or exceeds the rank, so there is no one right answer")
        u, _, vt = self.factors(k)
        vectors = np.vstack([self.matrix.T, queries])
        zero = np.count_nonzero(vectors, axis=1) == 0
        if self.exact_zeros:
            zero |= [*~vt.any(axis=0).astype(bool), *(not u[q != 0].any() for q in queries)]
        doubtful = np.flatnonzero(~zero & ~self._clear(k, queries))
        if len(doubtful):
            zero[doubtful] = self._spectrum.misses(self._spectrum.kept(k), vectors[doubtful].T)
        n = vt.shape[1]
        return zero[:n].tolist(), zero[n:].tolist()

    def cosines(self, k: int, query: ArrayLike, scaling: float = 0) -> list[Any]:
        """The cosine of Σᵖ⁻¹Uₖᵀq with each column of ΣᵖVₖᵀ; None where either is zero."""
        queries = query_for(self.matrix, query)[None]
        empty, (no_query,) = self.vanishing(k, queries)
        if no_query:
            return [None] * len(empty)
        if not (self._clear(k, queries) | [*empty, False]).all():
            raise Unproved("a part in the kept space is too small for this precision: use enclose_svd")
        _, s, vt = self.factors(k)
        with mp.workdps(self.digits):
            weights = s ** mp.mpf(scaling)
            x = self.part(k, query) * weights / s
            return [
                None if zero else mp.fdot(x, d) / mp.sqrt(mp.fdot(x, x) * mp.fdot(d, d))
                for d, zero in zip(vt.T * weights, empty, strict=True)
            ]

    def _clear(self, k: int, queries: Array) -> NDArray[np.bool_]:
        """Which documents, then which queries, have a part that is plainly not zero."""
        documents = [any(abs(x) > CLEAR for x in column) for column in self.factors(k)[2].T]
        parts = [max(abs(self.part(k, q))) > CLEAR * mp.mpf(np.abs(q).max()) for q in queries]
        return np.array([*documents, *parts])

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self.matrix)
