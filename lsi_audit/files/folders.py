"""Read a corpus from a file or from a folder of shards, here or on a cluster."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lsi_audit.core.errors import UsageError, printable
from lsi_audit.core.progress import Progress
from lsi_audit.files.cluster import connect, on_cluster
from lsi_audit.files.corpora import Facts, from_loaders, shard_of, spilled
from lsi_audit.files.disk import Spill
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

MOVE = "Move it out of the folder if it is not part of the corpus"
STREAMED = 10_000_000  # entries, from which a Matrix Market file is not read whole


def read_corpus(
    path: Path, rows: str, labels: Callable[[Path], str | None], scheduler: str | None, progress: Progress
) -> Labelled:
    """Terms × documents: a sparse array, or shards for a folder and for a large Matrix Market file."""
    if path.is_dir():
        files, notes = _files(path)
        loaders = [partial(_read_shard, file.absolute(), str(file), rows, labels(file)) for file in files]
        if scheduler is None:
            return replace(from_loaders(loaders, progress), notes=notes)
        return replace(on_cluster(connect(scheduler), loaders, progress), notes=notes)
    with reading(path):
        file = Market(path) if suffix_of(path) in MARKET else None
        if file and file.count >= STREAMED and (file.layout, file.symmetry) == ("coordinate", "general"):
            terms, documents = (Axis(), file.columns)[:: 1 if rows == "terms" else -1]
            return Labelled(spilled(_by_document(file, rows, str(path), progress)), terms, documents, path=path)
    return read_matrix(path, rows, labels(path), "csc")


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
    if not others:
        return files, ()
    return files, (f"These are not matrices, and were not read as shards: {listing(others)}.",)


def _by_document(file: Market, rows: str, name: str, progress: Progress) -> Iterator[Any]:
    """Entries may come in any order, so they are first dealt out by ranges of documents."""
    m, n = file.shape if rows == "terms" else file.shape[::-1]
    term, document = ("i", "j") if rows == "terms" else ("j", "i")
    step = max(1, min(shards.DOCUMENTS, n * shards.ENTRIES // file.count))
    spill = Spill()
    dealt = defaultdict(list)
    waiting: list[Any] = []
    count = 0
    for block in file.entries():
        waiting.append(np.rec.fromarrays(list(block.values()), names=list(block), formats=["i4", "i4", "f8"]))
        count += len(waiting[-1])
        if sum(map(len, waiting)) >= shards.ENTRIES or count == file.count:
            entries = np.concatenate(waiting)
            waiting = []
            entries = entries[np.argsort(entries[document] // step, kind="stable")]
            for i, part in enumerate(
                np.split(entries, np.searchsorted(entries[document] // step, np.arange(1, -(-n // step))))
            ):
                dealt[i * step].append(spill.keep(part))
            progress(f"reading {printable(name)}", -(-file.count // shards.ENTRIES))
    for start, parts in dealt.items():
        entries = np.concatenate([part[:] for part in parts])
        where = entries[term], entries[document] - start
        matrix = sparse.coo_array((entries["value"], where), shape=(m, min(step, n - start)))
        yield as_matrix(matrix, f"{name}, from document {start + 1:,} on,", "csc").values.T
