"""Corpora that need not fit in memory. Each is read once, into a temporary file from which every pass is made."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.files.disk import OnDisk, Spill
from lsi_audit.files.labels import Axis, Labelled
from oracles import shards
from oracles.shards import Local, Shard


@dataclass(frozen=True)
class Facts:
    """All that is known of a shard without its entries."""

    name: str
    shape: tuple[int, ...]
    terms: Axis
    documents: Axis
    digest: str


def from_loaders(loaders: Sequence[Callable[[], tuple[Facts, Any]]], progress: Progress) -> Labelled:
    """Each gives a shard's facts, and its rows."""
    facts: list[Facts] = []

    def parts() -> Iterator[Any]:
        for load in loaders:
            found, rows = load()
            facts.append(found)
            check_terms(facts[0], found)
            progress("reading shards", len(loaders))
            yield rows

    return described(spilled(parts()), facts)


def check_terms(first: Facts, other: Facts) -> None:
    short = min(first, other, key=lambda facts: facts.shape[0])
    if first.shape[0] != other.shape[0] and not (short.terms.open and short.terms.labels is None):
        raise UsageError(
            f"{other.name} has {other.shape[0]:,} terms, but {first.name} has {first.shape[0]:,}. "
            "Each shard needs all the terms: is one of them no shard, or is --rows wrong?"
        )
    if first.terms.labels != other.terms.labels:
        raise UsageError(f"{other.name} and {first.name} must name the same terms, in the same order")


def described(values: Any, facts: list[Facts]) -> Labelled:
    """Documents keep their labels if each shard has some of its own."""
    named = all(x.documents.labels for x in facts) and not all(x.documents.numbered for x in facts)
    documents = Axis([label for x in facts for label in x.documents.labels or []] if named else None)
    return Labelled(values, facts[0].terms, documents, parts={x.name: x.digest for x in facts if x.digest})


def spilled(parts: Iterable[Any]) -> Local:
    """From CSR arrays with a row for each document. They are regrouped into shards of a size that suits a pass."""
    spill = Spill()
    kept = []
    starts = [0]
    terms = 0
    for group in _grouped(parts):
        terms = max(terms, *(part.shape[1] for part in group))
        wide = [sparse.csr_array((x.data, x.indices, x.indptr), shape=(x.shape[0], terms)) for x in group]
        whole = sparse.vstack(wide, format="csr")
        for rows in shards.cut(whole):
            kept.append(
                [spill.keep(x) for x in (rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32))]
            )
            starts.append(starts[-1] + rows.shape[0])
    if not kept:
        raise UsageError("the corpus has no documents. If it is a generator, it may have been used up")
    shape = terms, starts[-1]
    sources = [
        partial(_unspilled, arrays, size, terms) for arrays, size in zip(kept, np.diff(starts).tolist(), strict=True)
    ]
    return Local(shape, starts[:-1], sources)


def resized(shard: Shard, shape: tuple[int, int], documents: int) -> Any:
    """With empty terms added, and with empty documents if it is the last of a corpus that had so many."""
    rows = shard.rows.tocsc()
    more = shape[1] - documents if shard.stop == documents else 0
    pointers = np.pad(rows.indptr, (0, shape[0] - rows.shape[1]), "edge")
    return sparse.csc_array((rows.data, rows.indices, pointers), shape=(rows.shape[0] + more, shape[0]))


def shard_of(table: Labelled, name: str, digest: str = "") -> tuple[Facts, Any]:
    return Facts(name, table.shape, table.rows, table.columns, digest), table.values.T


def _grouped(parts: Iterable[Any]) -> Iterator[list[Any]]:
    group: list[Any] = []
    documents = entries = 0
    for part in parts:
        documents = documents + part.shape[0]
        entries = entries + part.nnz
        if group and (documents > shards.DOCUMENTS or entries > shards.ENTRIES):
            yield group
            group = []
            documents = part.shape[0]
            entries = part.nnz
        group.append(part)
    if group:
        yield group


def _unspilled(arrays: list[OnDisk], documents: int, terms: int) -> Any:
    rows = sparse.csc_array(tuple(array[:] for array in arrays), shape=(documents, len(arrays[2]) - 1))
    return rows if rows.shape[1] == terms else resized(Shard(0, rows), (terms, documents), documents)
