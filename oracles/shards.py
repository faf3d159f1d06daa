"""A matrix as shards of documents, on which work is done where they lie and then summed."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import pairwise
from math import ceil
from typing import Any, Protocol, Self

import numpy as np
from threadpoolctl import ThreadpoolController

ENTRIES, DOCUMENTS = 4_000_000, 25_000  # in a shard, where we choose
PANEL = 256  # bytes of each row of a block
WORTH_A_THREAD = 200_000  # entries
WORTH_BLAS_THREADS = 1500
WORTH_A_POOL = 500_000_000  # multiplications in UᵀU, which one core does in a few hundredths of a second

Work = Callable[..., Any]
Shape = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Shard:
    start: int  # the number of its first document
    rows: Any  # a row for each document. It is CSC, so products scatter only over its own documents, which stay cached

    @property
    def stop(self) -> int:
        return self.start + self.rows.shape[0]


class Shards(Protocol):
    @property
    def shape(self) -> Shape:
        """Terms × documents."""

    def mapped(self, change: Callable[[Shard], Any], shape: Shape | None = None) -> "Shards":
        """With the rows that `change` makes of each shard."""

    def total(self, work: Work, *shared: Any, beside: Sequence[Any] = ()) -> Any:
        """One pass: the sum, as `added` forms it, of work(shard, *shared, *its documents' rows of each `beside`)."""


def added(first: Any, second: Any) -> Any:
    """Arrays add into the first, and tuples by their parts. Dicts, keyed by each shard's start, are united."""
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(map(added, first, second))
    if isinstance(first, dict):
        first |= second
    else:
        first += second
    return first


def joined(parts: dict[int, Any], axis: int = 0) -> Any:
    return np.concatenate([parts[start] for start in sorted(parts)], axis)


def spans(starts: Sequence[int], shape: Shape) -> list[slice]:
    return [slice(*ends) for ends in pairwise([*starts, shape[1]])]


@cache
def cores() -> int:
    from loky import cpu_count  # which knows of affinity and of a container's quota

    return cpu_count()


def threads_for(entries: int) -> int:
    return min(cores(), 1 + entries // WORTH_A_THREAD)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> Any:
    """While our own threads work. BLAS's would spin beside them, and take half of their time."""
    return _libraries().limit(limits=1, user_api="blas")


def blas_for(u: Any) -> Any:
    """For work on a basis. NumPy and SciPy each have BLAS threads, which spin in each other's way on a small one."""
    is_small = u.size * u.shape[1] < WORTH_A_POOL
    return _libraries().limit(limits=1 if is_small else None, user_api="blas")


def blas_on_every_core(side: int) -> Any:
    """For dense work on a matrix with that many rows, where it stands in for our own threads."""
    return _libraries().limit(limits=cores() if side >= WORTH_BLAS_THREADS else None, user_api="blas")


def product(rows: Any, block: Any) -> Any:
    """rows @ block, a few columns at a time, so that those stay in the cache."""
    if block.ndim == 1 or block[:1].nbytes <= 2 * PANEL:
        return rows @ block
    found, width = np.empty((rows.shape[0], block.shape[1]), block.dtype), PANEL // block.itemsize
    for start in range(0, block.shape[1], width):
        found[:, start : start + width] = rows @ block[:, start : start + width]
    return found


def cut(rows: Any, least: int = 1) -> list[Any]:
    """CSR rows into a multiple of that many shards, with equal numbers of documents."""

    def shard(ends: tuple[int, int]) -> Any:
        pointers = rows.indptr[ends[0] : ends[1] + 1]
        entries = slice(pointers[0], pointers[-1])
        parts = rows.data[entries], rows.indices[entries], pointers - pointers[0]
        return type(rows)(parts, shape=(len(pointers) - 1, rows.shape[1])).tocsc()

    n = rows.shape[0]
    count = min(n, least * ceil(max(rows.nnz / ENTRIES, n / DOCUMENTS) / least))
    with ThreadPoolExecutor(least) as pool:
        return list(pool.map(shard, pairwise(n * i // count for i in range(count + 1))))


@dataclass(frozen=True, eq=False)
class Local:
    """Shards on this machine, with a thread for each core. SciPy's products release the GIL."""

    shape: Shape
    starts: list[int]
    sources: list[Any]  # the rows of each, or a function that loads them

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """From a sparse array of terms × documents."""
        parts = cut(matrix.T.tocsr(), threads_for(matrix.nnz))
        return cls(matrix.shape, np.cumsum([0] + [part.shape[0] for part in parts[:-1]]).tolist(), parts)

    def mapped(self, change: Callable[[Shard], Any], shape: Shape | None = None) -> Self:
        def changed(start: int, source: Any) -> Any:
            return change(_loaded(start, source))

        pairs = zip(self.starts, self.sources, strict=True)
        sources = [partial(changed, start, x) if callable(x) else changed(start, x) for start, x in pairs]
        return replace(self, shape=shape or self.shape, sources=sources)

    def total(self, work: Work, *shared: Any, beside: Sequence[Any] = ()) -> Any:
        @np.errstate(all="ignore")
        def one(span: slice, source: Any) -> Any:
            return work(_loaded(span.start, source), *shared, *(rows[span] for rows in beside))

        def in_order() -> Iterator[Any]:
            """So the sum rounds alike each time, and few results wait to be added."""
            with one_blas_thread(), ThreadPoolExecutor(cores()) as pool:
                running: deque[Future[Any]] = deque()
                for job in jobs:
                    running.append(pool.submit(one, *job))
                    if len(running) > cores():
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()

        jobs = list(zip(spans(self.starts, self.shape), self.sources, strict=True))
        return one(*jobs[0]) if len(jobs) == 1 else reduce(added, in_order())


def _loaded(start: int, source: Any) -> Shard:
    return Shard(start, source() if callable(source) else source)
