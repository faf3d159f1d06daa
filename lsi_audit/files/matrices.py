"""Matrices and queries, from files or from the caller, as checked sparse arrays."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.errors import UsageError, printable
from lsi_audit.files.limits import check_shape
from lsi_audit.files.market import read_market
from lsi_audit.files.numpy_files import read_npy, read_npz
from lsi_audit.files.tables import read_table

Sparse = Any  # SciPy ships no types


def read_array(path: Path, labels: str | None = None) -> Any:
    """The array in a file, as it is stored. The format goes by the name, and .gz may follow it."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with reading(path):
        if suffix in (".mtx", ".mm"):
            return read_market(path)
        if suffix in (".csv", ".tsv", ".txt", ".tab"):
            return read_table(path, labels)
        if path.suffix.lower() == ".npy":
            return read_npy(path)
        if path.suffix.lower() == ".npz":
            arrays = read_npz(path)
            if len(arrays) != 1:
                raise ValueError(f"it must hold one matrix, but it holds {', '.join(arrays) or 'nothing'}")
            return arrays.popitem()[1]
        path.stat()
        raise ValueError("its name must end in .mtx, .mm, .npy, .npz, .csv, .tsv or .txt; pickles are never read")


def read_matrix(path: Path, rows: str = "terms", labels: str | None = None) -> Sparse:
    """Terms × documents, or terms × queries. A single vector is one column."""
    array = read_array(path, labels)
    return as_matrix(array[:, None] if array.ndim == 1 else array if rows == "terms" else array.T, str(path))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise UsageError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None
    except MemoryError:
        raise UsageError(f"cannot read {path}: it does not fit in memory") from None
    except (OSError, ValueError, EOFError, KeyError, OverflowError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', None) or printable(error)}") from None


def as_matrix(value: Any, name: str) -> Sparse:
    """CSR of float64, with duplicates summed. The caller's array is not changed."""
    from scipy import sparse

    try:
        array = value if sparse.issparse(value) else np.asarray(value)
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise ValueError(f"it must be a 2-D array of real numbers, not {array.ndim}-D of {array.dtype}")
        check_shape(*array.shape)
        matrix = sparse.csr_array(array.astype(np.float64, copy=False))
    except ValueError as error:
        raise UsageError(f"{name}: {printable(error)}") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if len(bad := np.flatnonzero(~np.isfinite(matrix.data))):
        row, column = np.searchsorted(matrix.indptr, bad[0], side="right"), matrix.indices[bad[0]] + 1
        raise UsageError(f"{name} holds NaN or infinity, first for term {row} in column {column}")
    return matrix


def as_queries(value: Any, terms: int) -> Sparse:
    queries = as_matrix(np.reshape(value, (-1, 1)) if np.ndim(value) == 1 else value, "the queries")
    if queries.shape[0] == 1 and queries.shape[1] == terms:
        return queries.T.tocsr()  # one query, which can only be meant one way
    if queries.shape[0] != terms:
        hint = "; --rows applies to the matrix and the queries alike" if queries.shape[1] == terms else ""
        raise UsageError(f"the queries have {queries.shape[0]:,} terms, but the matrix has {terms:,}{hint}")
    return queries
