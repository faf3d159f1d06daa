"""Arrays that keep the names of their rows and columns, and how two of them are lined up."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from unicodedata import normalize

import numpy as np

from lsi_audit.core.errors import UsageError, printable


@dataclass(frozen=True)
class Axis:
    labels: Sequence[str] | None = None
    open: bool = False  # the file leaves out rows or columns that are empty, as long tables and gensim's files do

    def __post_init__(self) -> None:
        if self.labels is not None:  # macOS and Windows spell accents differently
            object.__setattr__(self, "labels", [normalize("NFC", label) for label in self.labels])

    def name(self, index: int) -> str:
        """Its label, or else its number from 1."""
        label = str(index + 1) if self.labels is None else printable(self.labels[index], 60)
        return label if label == str(index + 1) else f"“{label}”"

    @property
    def numbered(self) -> bool:
        """Whether it has no labels but those that R and pandas make up: 0, 1, 2 or 1, 2, 3 or V1, V2, V3."""
        numbers = [re.sub("^[VX]", "", label) for label in self.labels or []]
        return any(all(label == str(i) for i, label in enumerate(numbers, start)) for start in (0, 1))


@dataclass(frozen=True, eq=False)
class Labelled:
    values: Any  # dense, sparse, on disk or in shards
    rows: Axis = Axis()
    columns: Axis = Axis()
    oriented: bool = False  # the file itself says that the rows are terms
    doubtful_zero: bool = False  # one column that starts with 0, which may be the header of a pandas Series
    path: Path | None = None
    options: tuple[str, ...] = ()  # those that it was read with
    # For a folder, the SHA-256 of each shard
    parts: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, value: Any) -> "Labelled":
        """An array, or a pandas frame or series with its labels."""
        if isinstance(value, Labelled):
            return value
        if not (hasattr(value, "axes") and hasattr(value, "to_numpy")):
            return cls(value)
        axes = [Axis([str(label) for label in axis]) for axis in value.axes]
        return cls(_entries(value), axes[0], axes[1] if axes[1:] else Axis())

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def transposed(self) -> Self:
        return replace(self, values=self.values.T, rows=self.columns, columns=self.rows)

    def without_header(self, length: int) -> Self:
        """Only the length that is needed can tell the header of a pandas Series from a first value of 0."""
        if self.doubtful_zero and self.shape == (length + 1, 1):
            return replace(self, values=self.values[1:])
        return self


def places(given: Axis, count: int, wanted: Axis, size: int, what: str) -> np.ndarray | None:
    """For each of `count` rows, its place among `size` wanted ones, or −1. None if they go by position."""
    if given.labels is None or wanted.labels is None or list(given.labels) == list(wanted.labels):
        return None
    shuffled = set(given.labels) == set(wanted.labels)
    if count == size and not shuffled and (given.numbered or wanted.numbered):
        return None
    for labels in (given.labels, wanted.labels):
        if twice := [label for label, times in Counter(labels).items() if times > 1]:
            raise UsageError(f"cannot line up the {what} by their labels: {listing(twice)} stands twice")
    place = {label: i for i, label in enumerate(wanted.labels)}
    found = np.array([place.get(label, -1) for label in given.labels])
    if (found < 0).all():
        raise UsageError(
            f"the {what} have no label in common with the matrix: {listing(given.labels)} against "
            f"{listing(wanted.labels)}. Is --rows right?"
        )
    return found


def listing(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - 5:,} more" if len(labels) > 5 else ""
    return ", ".join(f"“{printable(label, 60)}”" for label in labels[:5]) + more


def _entries(frame: Any) -> Any:
    """Those of a pandas frame or series. Sparse columns stay sparse, and nullable numbers become floats."""
    dtypes = list(frame.dtypes) if frame.ndim == 2 else [frame.dtype]
    fills = np.array([getattr(dtype, "fill_value", 1) for dtype in dtypes], dtype=object)
    # In pandas 3.0, `DataFrame.sparse.from_spmatrix` gives NaN as the fill value of what were zeros.
    if frame.ndim == 2 and dtypes and ((fills == 0) | (fills != fills)).all():
        return _sparse_entries(frame)
    if all(isinstance(dtype, np.dtype) for dtype in dtypes) or any(dtype.kind not in "biuf" for dtype in dtypes):
        return frame.to_numpy()
    single = all(getattr(dtype, "numpy_dtype", dtype) == np.float32 for dtype in dtypes)
    return frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan)


def _sparse_entries(frame: Any) -> Any:
    from scipy import sparse

    columns = [column.array for _, column in frame.items()]
    values = np.concatenate([column.sp_values for column in columns])
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    return sparse.csc_array((values, rows, starts), shape=frame.shape)
