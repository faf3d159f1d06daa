"""Shards on the workers of a Dask cluster. They stay there: only blocks of vectors travel."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import zip_longest
from operator import getitem
from typing import Any, Self

import numpy as np

from lsi_audit.core.errors import UsageError, describe, printable
from lsi_audit.core.progress import Progress
from lsi_audit.files.corpora import Facts, check_terms, described, from_loaders, resized, shard_of
from lsi_audit.files.labels import Labelled
from lsi_audit.files.matrices import as_matrix
from oracles.shards import Shape, Shard, Work, added, spans

PATIENCE = 30  # seconds, for a scheduler or a worker to appear


def connect(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, timeout=PATIENCE / 3, set_as_default=False)
    except ImportError as error:
        raise UsageError(f"--scheduler: {error}. Install lsi-audit with its extra `dask`") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach the scheduler: {printable(error)}") from None


def from_dask_array(array: Any, progress: Progress) -> Labelled:
    """Terms × documents. Without a client, its blocks are computed here, one at a time."""
    from dask import delayed
    from dask.base import get_scheduler

    if array.ndim != 2:
        raise UsageError(f"the matrix must be 2-D, not {array.ndim}-D")
    columns = [delayed(_stacked)(list(blocks), i) for i, blocks in enumerate(array.to_delayed().T)]
    client = getattr(get_scheduler(), "__self__", None)
    if client is None:
        return from_loaders([column.compute for column in columns], progress)
    return _gathered(client, client.compute(columns), progress)


def on_cluster(client: Any, loaders: Sequence[Callable[[], tuple[Facts, Any]]], progress: Progress) -> Labelled:
    _await_worker(client)
    return _gathered(client, [client.submit(load, pure=False) for load in loaders], progress)


@dataclass(frozen=True, eq=False)
class OnCluster:
    client: Any
    shape: Shape
    starts: list[int]
    futures: list[Any]  # of each shard's rows

    def mapped(self, change: Callable[[Shard], Any], shape: Shape | None = None) -> Self:
        pairs = zip(self.starts, self.futures, strict=True)
        futures = [self.client.submit(_changed, _Sealed(change), start, rows, pure=False) for start, rows in pairs]
        return replace(self, shape=shape or self.shape, futures=futures)

    def total(self, work: Work, *shared: Any, beside: Sequence[Any] = ()) -> Any:
        """Each thread of each worker adds up its own shards, so that one sum comes back from it.

        Vectors travel inside tasks, and are not scattered, so Dask can send them again when a worker dies.
        """
        from distributed import wait

        submit = partial(self.client.submit, pure=False)
        sums = dict[Any, Any]()
        before = list[Any]()
        with _explained(), self.client.as_current(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            lanes = self._lanes()
            job = submit(_as_it_is, _Sealed((work, shared)))
            for turn in zip_longest(*lanes.values()):
                for lane, (span, rows) in ((lane, shard) for lane, shard in zip(lanes, turn, strict=True) if shard):
                    arguments = (sums.get(lane), job, span.start, rows, _Sealed([x[span] for x in beside]))
                    sums[lane] = submit(_step, *arguments, workers=[lane[0]], allow_other_workers=True)
                if beside:  # so that the stored vectors are not all in flight at once
                    wait(before)
                    before = list(sums.values())
            return reduce(added, (deepcopy(found.value) for found in self.client.gather(list(sums.values()))))

    def _lanes(self) -> dict[tuple[str, int], list[tuple[slice, Any]]]:
        from distributed import wait

        _await_worker(self.client)
        wait(self.futures)
        holders = self.client.who_has(self.futures)
        threads = self.client.nthreads()
        held = defaultdict[str, int](int)
        lanes = defaultdict(list)
        for span, rows in zip(spans(self.starts, self.shape), self.futures, strict=True):
            worker = min(holders[rows.key] or threads or [""], key=held.__getitem__)
            lanes[worker, held[worker] % threads.get(worker, 1)].append((span, rows))
            held[worker] += 1
        return lanes


@dataclass(frozen=True, eq=False)
class _Sealed:
    """Dask searches tuples, lists and dicts for tasks and keys. It leaves this alone."""

    value: Any


@np.errstate(all="ignore")
def _step(so_far: _Sealed | None, job: _Sealed, start: int, rows: Any, beside: _Sealed) -> _Sealed:
    work, shared = job.value
    found = work(Shard(start, rows), *shared, *beside.value)
    return _Sealed(found if so_far is None else added(found, so_far.value))


def _as_it_is(job: _Sealed) -> _Sealed:
    return job


def _changed(change: _Sealed, start: int, rows: Any) -> Any:
    return change.value(Shard(start, rows))


def _stacked(blocks: list[Any], number: int) -> tuple[Facts, Any]:
    from scipy import sparse

    name = f"block {number + 1} of the matrix"
    parts = [block.tocsr() if hasattr(block, "tocsr") else sparse.csr_array(block) for block in blocks]
    return shard_of(as_matrix(sparse.vstack(parts), name, "csc"), name)


@contextmanager
def _explained() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except (CancelledError, KilledWorker, OSError, ImportError) as error:
        raise UsageError(f"the cluster failed, or its workers lack this lsi-audit: {describe(error)}") from None


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise UsageError(f"the cluster has had no worker for {PATIENCE} seconds") from None


def _gathered(client: Any, loaded: list[Any], progress: Progress) -> Labelled:
    about, rows = ([client.submit(getitem, pair, i) for pair in loaded] for i in (0, 1))
    facts: list[Facts] = []
    for future in about:
        with _explained():
            facts.append(future.result())
        check_terms(facts[0], facts[-1])
        progress("reading shards", len(about))
    *starts, n = np.cumsum([0] + [x.shape[1] for x in facts]).tolist()
    shape = max(x.shape[0] for x in facts), n
    return described(OnCluster(client, shape, starts, rows).mapped(partial(resized, shape=shape, documents=n)), facts)
