"""Parquet files, whose columns have types. Numbers are taken as they are stored, and never go through text."""

from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.files.limits import check_table
from lsi_audit.files.long_tables import WIDEST, Ids, is_long, long_table, named_roles
from lsi_audit.files.tables import check_extras, recognised_labels


def read_parquet(path: Path, labels: str | None) -> Labelled:
    import pandas as pd
    from pyarrow.parquet import read_metadata

    size = read_metadata(path)
    check_table(size.num_rows, size.num_rows * size.num_columns)
    frame = pd.read_parquet(path)
    if frame.empty:
        raise ValueError("it holds no numbers")
    # pandas stores ids that run evenly as a RangeIndex. Only its default, unnamed and from 0, is no label.
    counting = isinstance(frame.index, pd.RangeIndex) and frame.index.equals(pd.RangeIndex(len(frame)))
    if counting and frame.index.name is None:
        return _long(frame, labels) or _wide(frame, labels)
    flat = frame.reset_index(allow_duplicates=True)
    if frame.index.nlevels > 1:
        return _long(flat, labels or "long") or _wide(flat, labels)
    if frame.index.name is not None and named_roles(_header(flat), labels):
        return _long(flat, labels) or _wide(flat, "both")
    if frame.index.dtype.kind in "iu" and (table := _long(frame, labels)):
        return table  # with the line numbers that pandas keeps after filtering
    return _wide(flat, "both")


def _long(frame: Any, labels: str | None) -> Labelled | None:
    width = frame.shape[1]
    roles = named_roles(_header(frame), labels) if width <= WIDEST else None
    if not 3 <= width <= WIDEST:
        return None
    terms, documents, counts = (frame.iloc[:, at] for at in roles or (0, 1, 2))
    if not roles and any(column.dtype.kind == "f" and (column % 1 != 0).any() for column in (terms, documents)):
        return None
    term_ids = _ids(terms)
    document_ids = _ids(documents)
    is_zero = (counts == 0).to_numpy(bool, na_value=False)
    if not (roles or is_long(term_ids, document_ids, is_zero, labels, three_columns=width == 3)):
        return None
    values = _numbers(counts.to_frame()).ravel()
    return long_table(term_ids, document_ids, values, labels, oriented=bool(roles))


def _wide(frame: Any, labels: str | None) -> Labelled:
    first = frame.iloc[:, 0]
    header = _header(frame)
    names = [str(name).strip() for name in first]
    if labels in (None, "long"):
        labels = "both"
        if first.dtype.kind in "biuf":
            labels = recognised_labels(header, names, _numbers(frame.iloc[:, 1:]), quoted=True)
    if labels in ("rows", "both"):
        table = Labelled(_numbers(frame.iloc[:, 1:]), Axis(names), Axis(header[1:]))
    else:
        table = Labelled(_numbers(frame), Axis(), Axis(header))
    if not table.values.size:
        raise ValueError("it holds no numbers")
    check_extras(table)
    return table


def _header(frame: Any) -> list[str]:
    return [str(name).strip() for name in frame.columns]


def _ids(column: Any) -> Ids:
    codes, distinct = column.factorize()
    if (codes < 0).any():
        raise ValueError(f"row {codes.argmin() + 1:,} has no value in its column {column.name!r}")
    ids = Ids.of([str(label).strip() for label in distinct])
    return Ids(ids.labels, ids.codes[codes])


def _numbers(frame: Any) -> Any:
    """In the columns' own format if they are all float32 or all float16. A missing value is NaN."""
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf":
            raise ValueError(f"its column {name!r} holds {dtype}, not numbers")
    formats = {np.dtype(getattr(dtype, "numpy_dtype", dtype)) for dtype in frame.dtypes}
    narrow = formats and formats <= {np.dtype(np.float16), np.dtype(np.float32)}
    return frame.to_numpy(np.result_type(*formats) if narrow else np.float64, na_value=np.nan)
