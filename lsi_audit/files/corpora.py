"""Corpora that need not fit in memory. Each is read once, into a temporary file from which every pass is made."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lsi_audit.core.errors import UsageError, printable
from lsi_audit.core.progress import Progress
from lsi_audit.files.disk import OnDisk, Spill
from lsi_audit.files.labels import Axis, Labelled, listing
from lsi_audit.files.market import Market
from lsi_audit.files.matrices import (
    FORMATS,
    MARKET,
    as_matrix,
    as_read,
    read_array,
    read_matrix,
    reading,
    sha256,
    suffix_of,
)
from oracles import shards
from oracles.shards import Local, Shard

MOVE = "Move it out of the folder if it is not part of the corpus"
STREAMED = 10_000_000  # entries, from which a Matrix Market file is not read whole


@dataclass(frozen=True)
class Facts:
    """All that is known of a shard without its entries."""

    name: str
    shape: tuple[int, ...]
    terms: Axis
    documents: Axis
    digest: str


def read_corpus(
    path: Path, rows: str, labels: Callable[[Path], str | None], scheduler: str | None, progress: Progress
) -> Labelled:
    """Terms × documents: a sparse array, or shards for a folder and for a large Matrix Market file."""
    if path.is_dir():
        files, notes = _files(path)
        loaders = [partial(_read_shard, file.absolute(), str(file), rows, labels(file)) for file in files]
        if scheduler is None:
            return replace(from_loaders(loaders, progress), notes=notes)
        from lsi_audit.files.cluster import connect, on_cluster

        return replace(on_cluster(connect(scheduler), loaders, progress), notes=notes)
    with reading(path):
        file = Market(path) if suffix_of(path) in MARKET else None
        if file and file.count >= STREAMED and (file.layout, file.symmetry) == ("coordinate", "general"):
            terms, documents = (Axis(), file.columns)[:: 1 if rows == "terms" else -1]
            return Labelled(spilled(_by_document(file, rows, str(path), progress)), terms, documents, path=path)
    return read_matrix(path, rows, labels(path), "csc")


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
    spill, kept, starts, terms = Spill(), [], [0], 0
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
    rows, more = shard.rows.tocsc(), shape[1] - documents if shard.stop == documents else 0
    pointers = np.pad(rows.indptr, (0, shape[0] - rows.shape[1]), "edge")
    return sparse.csc_array((rows.data, rows.indices, pointers), shape=(rows.shape[0] + more, shape[0]))


def shard_of(table: Labelled, name: str, digest: str = "") -> tuple[Facts, Any]:
    return Facts(name, table.shape, table.rows, table.columns, digest), table.values.T


def _read_shard(path: Path, name: str, rows: str, labels: str | None) -> tuple[Facts, Any]:
    try:
        table = read_array(path, labels)
    except UsageError as error:
        raise UsageError(f"{printable(name)} is no shard, or a damaged one: {error}. {MOVE}") from None
    if table.values.ndim != 2:
        raise UsageError(f"{printable(name)} is no shard: it holds a vector, not terms × documents. {MOVE}")
    return shard_of(as_read(table, path, rows, labels, "csc"), printable(name), sha256(path))


def _check_names(files: list[Path]) -> None:
    """Among numbered files, one without a number was put there for another reason, as idf.npy or queries.npz is."""
    unnumbered = [path for path in files if not re.search("[0-9]", path.name.partition(".")[0])]
    if unnumbered and len(files) - len(unnumbered) >= 2:
        raise UsageError(
            f"{printable(unnumbered[0])} is no shard, by its name: the others are numbered. {MOVE}, or give it a number"
        )


def _files(folder: Path) -> tuple[list[Path], tuple[str, ...]]:
    """By name, with numbers in their own order: part-2 before part-10."""

    def order(path: Path) -> list[Any]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", path.name))]

    with reading(folder):
        seen = sorted((path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$"))), key=order)
    files = [path for path in seen if suffix_of(path) in FORMATS and not path.is_dir()]
    if not files:
        raise UsageError(f"{folder} holds no shards: their names must end in one of {', '.join(FORMATS)}")
    _check_names(files)
    others = sorted(path.name for path in set(seen) - set(files))
    return files, (f"These are not matrices, and were not read as shards: {listing(others)}.",) * bool(others)


def _grouped(parts: Iterable[Any]) -> Iterator[list[Any]]:
    group: list[Any] = []
    documents = entries = 0
    for part in parts:
        documents, entries = documents + part.shape[0], entries + part.nnz
        if group and (documents > shards.DOCUMENTS or entries > shards.ENTRIES):
            yield group
            group, documents, entries = [], part.shape[0], part.nnz
        group.append(part)
    if group:
        yield group


def _unspilled(arrays: list[OnDisk], documents: int, terms: int) -> Any:
    rows = sparse.csc_array(tuple(array[:] for array in arrays), shape=(documents, len(arrays[2]) - 1))
    return rows if rows.shape[1] == terms else resized(Shard(0, rows), (terms, documents), documents)


def _by_document(file: Market, rows: str, name: str, progress: Progress) -> Iterator[Any]:
    """Entries may come in any order, so they are first dealt out by ranges of documents."""
    m, n = file.shape if rows == "terms" else file.shape[::-1]
    term, document = ("i", "j") if rows == "terms" else ("j", "i")
    step = max(1, min(shards.DOCUMENTS, n * shards.ENTRIES // file.count))
    spill, dealt, waiting, count = Spill(), defaultdict(list), [], 0
    for block in file.entries():
        waiting.append(block)
        count += len(block)
        if sum(map(len, waiting)) >= shards.ENTRIES or count == file.count:
            entries, waiting = np.concatenate(waiting), []
            entries = entries[np.argsort(entries[document] // step, kind="stable")]
            for i, part in enumerate(
                np.split(entries, np.searchsorted(entries[document] // step, np.arange(1, -(-n // step))))
            ):
                dealt[i * step].append(spill.keep(part))
            progress(f"reading {printable(name)}", -(-file.count // shards.ENTRIES))
    for start, parts in dealt.items():
        entries = np.concatenate([part[:] for part in parts])
        where = entries[term], entries[document] - start
        matrix = sparse.coo_array((file.values(entries), where), shape=(m, min(step, n - start)))
        yield as_matrix(matrix, f"{name}, from document {start + 1:,} on,", "csc").values.T
