"""A corpus as the certified bounds see it: passes over its shards, and numbers that bound their rounding."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np

from oracles.exact import Array
from oracles.shards import Local, Shard, Shards, Work, blas_on_every_core, cores, joined, product
from oracles.verified import gamma, size

FULL = 25  # a row with over one entry in so many is multiplied faster as a dense one
PANEL = 256  # columns of a Gram matrix that are formed at a time
BLOCK = 1024  # rows that are dense at a time


class Products(Protocol):
    def times(self, block: Array) -> Array: ...

    def transposed_times(self, block: Array) -> Array: ...


class Corpus:
    """A terms × documents matrix, scaled by 2^-exponent so that its largest entry is near 1. It is never made dense."""

    def __init__(self, shards: Shards, on_pass: Callable[[], None] = lambda: None) -> None:
        self.shape, self.shards, self.on_pass = shards.shape, shards, on_pass
        self.exponent = int(np.frexp(max(self.total(_peak).values()))[1])
        self.shards = shards.mapped(partial(_scaled, exponent=self.exponent))
        squares, counts, documents = self.total(_survey)
        lengths, entries = joined(documents, axis=1)
        self.lengths: tuple[Array, Array] = np.sqrt(squares), lengths.copy()  # of the terms, and of the documents
        self.size = size(lengths)  # at least its Frobenius norm
        # Entry i of Ax is off by at most γ(entries in row i) · ‖row i‖ · ‖x‖, however the shards' sums are added.
        self.error = gamma(1) * size(counts * self.lengths[0])  # so ‖fl(Ax) − Ax‖ ≤ error · ‖x‖
        self.transposed_error = gamma(1) * size(entries * lengths)
        self.entries = int(counts.sum())
        self._longest = int((entries if self.tall else counts).max())

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """From a sparse array."""
        return cls(Local.of(matrix))

    @property
    def tall(self) -> bool:
        return self.shape[0] > self.shape[1]

    def total(self, work: Work, *shared: Any, beside: Sequence[Any] = ()) -> Any:
        self.on_pass()
        return self.shards.total(work, *shared, beside=beside)

    def times(self, block: Array) -> Array:
        return self.total(_times, beside=[block])

    def transposed_times(self, block: Array) -> Array:
        return joined(self.total(_transposed_times, block))

    def twice(self, block: Array) -> Array:
        """AAᵀ times the block, in one pass and in the block's precision."""
        self.on_pass()
        return (self._single if block.dtype == np.float32 else self.shards).total(_twice, np.ascontiguousarray(block))

    def documents(self, numbers: Any) -> Any:
        """A sparse row for each of those, which are in rising order."""
        from scipy import sparse

        parts = self.total(_documents, numbers)
        return sparse.vstack([parts[start] for start in sorted(parts)], format="csr")

    def gram(self) -> tuple[Array, float]:
        """AᵀA if that is the smaller Gram matrix, else AAᵀ, and a bound on the 2-norm of its error.

        Only its upper triangle counts. It is formed once, so it must not be changed.
        """
        return self._gram, gamma(self._longest) * self.size**2

    def gram_times(self, x: Array) -> Array:
        """The smaller Gram matrix times a vector, from a corpus that fits in memory."""
        self.on_pass()
        rows = self.whole if self.tall else self._by_term
        return rows @ ((self._by_term if self.tall else self.whole) @ x)

    @cached_property
    def whole(self) -> Any:
        """A sparse row for each document."""
        return self.documents(np.arange(self.shape[1]))

    @cached_property
    def _by_term(self) -> Any:
        return self.whole.T.tocsr()  # which gathers, where the transpose would scatter

    @cached_property
    def _gram(self) -> Array:
        if not self.tall:
            return self.total(_gram)
        with blas_on_every_core(self.shape[1]):
            return _gram(Shard(0, self.whole.T))

    @cached_property
    def _single(self) -> Shards:
        return self.shards.mapped(_single)


def with_entries(rows: Any, data: Array) -> Any:
    return type(rows)((data, rows.indices, rows.indptr), shape=rows.shape)


def terms_of(rows: Any) -> Any:
    """The term of each entry of a shard."""
    return np.repeat(np.arange(rows.shape[1]), np.diff(rows.indptr))


def _peak(shard: Shard) -> dict[int, float]:
    return {shard.start: max(shard.rows.data.max(initial=0), -shard.rows.data.min(initial=0))}


def _scaled(shard: Shard, exponent: int) -> Any:
    return with_entries(shard.rows, np.ldexp(shard.rows.data, -exponent)) if exponent else shard.rows


def _single(shard: Shard) -> Any:
    return with_entries(shard.rows, shard.rows.data.astype(np.float32))


def _survey(shard: Shard) -> tuple[Array, Any, dict[int, Array]]:
    """Each term's sum of squares and its entries; each document's length and its entries."""
    rows, (n, m) = shard.rows, shard.rows.shape
    squares = with_entries(rows, rows.data**2)
    documents = np.array([np.sqrt(squares @ np.ones(m)), np.bincount(rows.indices, minlength=n)])
    return squares.T @ np.ones(n), np.diff(rows.indptr).astype(np.int64), {shard.start: documents}


def _times(shard: Shard, block: Array) -> Array:
    return shard.rows.T @ block


def _transposed_times(shard: Shard, block: Array) -> dict[int, Array]:
    return {shard.start: shard.rows @ block}


def _twice(shard: Shard, block: Array) -> Array:
    return product(shard.rows.T, product(shard.rows, block))


def _documents(shard: Shard, numbers: Any) -> dict[int, Any]:
    return {shard.start: shard.rows[numbers[(shard.start <= numbers) & (numbers < shard.stop)] - shard.start].tocsr()}


def _gram(shard: Shard) -> Array:
    """Its upper triangle. A row costs the square of its entries in a sparse product, so BLAS takes the full ones."""
    from scipy.linalg.blas import dsyrk

    rows = shard.rows.tocsr()
    side = rows.shape[1]
    is_full = np.diff(rows.indptr) * FULL > side
    rare = rows[~is_full].T.tocsr()
    gram = np.zeros((side, side), order="F")

    def fill(start: int) -> None:
        stop = min(start + PANEL, side)
        gram[:stop, start:stop] = (rare[start:stop] @ rare[:stop].T).toarray().T

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(fill, range(0, side, PANEL)))
    full = rows[is_full]
    for start in range(0, full.shape[0], BLOCK):
        gram = dsyrk(1.0, full[start : start + BLOCK].toarray().T, beta=1.0, c=gram, overwrite_c=True)
    return gram
