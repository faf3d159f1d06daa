"""Matrices and queries, from files or from the caller, as checked sparse arrays with their labels."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.core.errors import UsageError, printable
from lsi_audit.files.cells import Delimited, workbook_rows
from lsi_audit.files.labels import Labelled, listing, places
from lsi_audit.files.limits import check_shape
from lsi_audit.files.market import read_market
from lsi_audit.files.numpy_files import read_npy, read_npz
from lsi_audit.files.parquet import read_parquet
from lsi_audit.files.tables import read_table
from lsi_audit.files.text import COMPRESSED
from lsi_audit.files.texts import Texts, read_jsonl

MARKET = (".mtx", ".mm")
TABLES = (".csv", ".tsv", ".txt", ".tab")
JSON_LINES = ".jsonl"
FORMATS = (*MARKET, *TABLES, ".xlsx", ".parquet", ".npy", ".npz")
DAMAGE = (OSError, ValueError, EOFError, KeyError, OverflowError, SyntaxError, zipfile.BadZipFile, zlib.error)


def suffix_of(path: Path) -> str:
    """That of its format, which for a compressed text is the one before the last."""
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower()
    return inner if suffix in COMPRESSED and inner in (*MARKET, *TABLES, JSON_LINES) else suffix


def read_array(path: Path, labels: str | None = None, factor: bool = False) -> Labelled:
    """The array in a file, as it is stored. The format goes by the name.

    A `factor` of an index stays on disk if it is large, and may hold NaN, which is a fault of the index.
    """
    suffix = suffix_of(path)
    with reading(path):
        path.stat()
        if suffix in MARKET:
            return read_market(path)
        if suffix in TABLES:
            return read_table(Delimited(path), labels, finite=not factor)
        if suffix == ".xlsx":
            return read_table(workbook_rows(path), labels, finite=not factor)
        if suffix == ".parquet":
            return read_parquet(path, labels)
        if suffix == ".npy":
            return Labelled(read_npy(path, lazy=factor))
        if suffix == ".npz":
            arrays = read_npz(path)
            if len(arrays) != 1:
                raise ValueError(f"it must hold one matrix, but it holds {', '.join(arrays) or 'nothing'}")
            return Labelled(arrays.popitem()[1])
        raise ValueError(
            "its name must end in .mtx, .mm, .npy, .npz, .csv, .tsv, .txt, .xlsx, .parquet or, for texts, .jsonl; "
            "pickles are never read"
        )


def read_matrix(path: Path, rows: str = "terms", labels: str | None = None, form: str = "csr") -> Labelled:
    """Terms × documents, or terms × queries. A single vector is one column."""
    return as_read(read_array(path, labels), path, rows, labels, form)


def read_texts(path: Path) -> Texts:
    with reading(path):
        return read_jsonl(path)


def as_read(table: Labelled, path: Path, rows: str, labels: str | None, form: str) -> Labelled:
    """A file's array as a matrix with a row for each term, which knows how it was read."""
    options: tuple[str, ...] = ()
    if rows != "terms":
        options += ("--rows", rows)
    if labels:
        options += ("--labels", f"{path}={labels}")
    table = replace(table, path=path, options=options)
    if table.values.ndim == 1:
        table = replace(table, values=table.values[:, None])
    elif rows == "documents" and not table.oriented:
        table = table.transposed()
    return as_matrix(table, str(path), form)


def sha256(path: Path) -> str:
    with reading(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digests(*inputs: Any) -> dict[str, str]:
    """The SHA-256 of each file that these are or were read from, by the name that it was given."""
    paths = [x.path if isinstance(x, Labelled | Texts) else x for x in inputs]
    found = {name: digest for x in inputs if isinstance(x, Labelled) for name, digest in x.parts.items()}
    return found | {printable(path): sha256(path) for path in dict.fromkeys(x for x in paths if isinstance(x, Path))}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise UsageError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None
    except MemoryError:
        raise UsageError(f"cannot read {path}: it does not fit in memory") from None
    except ImportError as error:
        raise UsageError(f"cannot read {path}: {error}. Install lsi-audit with its extra `tables`") from None
    except DAMAGE as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', None) or printable(error)}") from None


def as_matrix(value: Any, name: str, form: str = "csr") -> Labelled:
    """CSR or CSC of float64, with duplicates summed. The caller's array is not changed."""
    from scipy import sparse

    if isinstance(value, str | Path):
        raise UsageError(f"{name} is a path or a single text. In Python, pass the array or a list of the texts")
    table = Labelled.of(value)
    try:
        array = table.values if sparse.issparse(table.values) else np.asarray(table.values)
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise ValueError(f"it must be a 2-D array of real numbers, not {array.ndim}-D of {array.dtype}")
        check_shape(*array.shape)
        matrix = getattr(sparse, f"{form}_array")(array.astype(np.float64, copy=False))
    except ValueError as error:
        raise UsageError(f"{name}: {printable(error)}") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if not np.isfinite(matrix.data).all():
        entries = matrix.tocsr().tocoo()
        at = np.isfinite(entries.data).argmin()
        term = table.rows.name(entries.row[at])
        column = table.columns.name(entries.col[at])
        raise UsageError(f"{name} holds NaN or infinity, first for term {term} in column {column}")
    return replace(table, values=matrix)


def as_queries(value: Any, corpus: Labelled, notes: list[str]) -> Labelled:
    """Sparse terms × queries, with the corpus's terms in its order. Terms that it lacks are dropped, with a note."""
    from scipy import sparse

    table = Labelled.of(value)
    terms = corpus.shape[0]
    if np.ndim(table.values) == 1:
        table = replace(table, values=np.reshape(table.values, (-1, 1)))
    table = as_matrix(table, "the queries")
    known = set(corpus.rows.labels or [])
    down, across = (0 if axis.numbered else len(known & set(axis.labels or [])) for axis in (table.rows, table.columns))
    one_row = table.shape[0] == 1 < min(terms, table.shape[1]) and not (down or table.rows.open or table.oriented)
    if across > down or one_row:
        table = table.transposed()  # its labels, or its being one query, leave one way to read it
    table = table.without_header(terms)
    count = table.shape[0]
    entries = table.values.tocoo()
    place = places(table.rows, count, corpus.rows, terms, "queries' terms")
    if place is None:
        short = count < terms and table.rows.open and table.rows.numbered
        if count != terms and not short and not (count > terms and corpus.rows.open and corpus.rows.numbered):
            hint = "; --rows applies to the matrix and the queries alike" if table.shape[1] == terms else ""
            raise UsageError(f"the queries have {count:,} terms, but the matrix has {terms:,}{hint}")
        if table.rows.open and not table.rows.numbered and corpus.rows.labels is None:
            raise UsageError("the queries are a long table, which gives its terms no order: label the matrix's terms")
        place = np.where(np.arange(count) < terms, np.arange(count), -1)
    if (place < 0).any():
        names = [table.rows.labels[i] if table.rows.labels else str(i + 1) for i in np.flatnonzero(place < 0).tolist()]
        notes.append(f"The matrix lacks these terms of the queries, which were left out: {listing(names)}.")
    kept = place[entries.row] >= 0
    where = place[entries.row[kept]], entries.col[kept]
    matrix = sparse.csr_array((entries.data[kept], where), shape=(terms, table.shape[1]))
    return Labelled(matrix, corpus.rows, table.columns)
