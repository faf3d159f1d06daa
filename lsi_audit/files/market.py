"""Matrix Market files.

SciPy reads the header. NumPy reads the entries, because `mmread` stops quietly at the first character that it
does not expect: it takes "1,5" for 1, and "1.5" in an integer file for 1.
"""

import io
import warnings
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.files.limits import check_shape
from lsi_audit.files.text import blocks

COMMENTS = 100_000  # lines that may stand among the entries


def read_market(path: Path) -> Labelled:
    from scipy import sparse
    from scipy.io import mminfo

    lines = filter(str.strip, chain.from_iterable(block.split("\n") for block in blocks(path)))
    banner = next(lines, "").strip()
    size = next((line for line in lines if not line.lstrip().startswith("%")), "")
    if not size:
        raise ValueError("it ends before the line that gives its size")
    m, n, count, layout, field, symmetry = mminfo(io.BytesIO(f"{banner}\n{size.strip()}\n".encode()))
    check_shape(m, n, count)
    if field == "complex" or (symmetry != "general" and m != n):
        raise ValueError(f"it declares a {field} {symmetry} matrix of {m} × {n}, which cannot be used")
    skew = symmetry == "skew-symmetric"
    if layout == "array" and symmetry != "general":
        count = n * (n - 1) // 2 + (0 if skew else n)
    columns = [("i", "i4"), ("j", "i4")] * (layout == "coordinate") + [("value", "f8")] * (field != "pattern")
    entries = _entries(islice(lines, count + COMMENTS), columns)
    if len(entries) > count or next(lines, ""):
        raise ValueError(f"its header declares {count:,} entries, but it holds more")
    if len(entries) < count:
        raise ValueError(f"its header declares {count:,} entries, but it holds {len(entries):,}: is it cut off?")
    values = np.ones(count) if field == "pattern" else entries["value"]
    if layout == "coordinate":
        i, j = entries["i"] - 1, entries["j"] - 1
        if count and not (0 <= i.min() <= i.max() < m and 0 <= j.min() <= j.max() < n):
            raise ValueError(f"an entry lies outside {m} × {n}; indices count from 1")
    else:
        j, i = np.divmod(np.arange(count), m) if symmetry == "general" else np.triu_indices(n, int(skew))
    matrix = sparse.coo_array((values, (i, j)), shape=(m, n))
    matrix.eliminate_zeros()
    if symmetry == "general":
        # gensim pads this line, and declares only as many terms as the last one that is used.
        by_gensim = size.endswith("  ") or ".mm" in path.suffixes
        return Labelled(matrix, columns=Axis(open=by_gensim))
    if (i < j).any() and (i > j).any():
        raise ValueError(f"it is declared {symmetry}, but holds entries on both sides of the diagonal")
    mirror = sparse.coo_array((values[i != j], (j[i != j], i[i != j])), shape=(m, n))
    return Labelled(matrix - mirror if skew else matrix + mirror)


def _entries(text: Any, columns: list[tuple[str, str]]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about a file with no entries
            return np.loadtxt(text, dtype=columns, comments="%", ndmin=1)
    except ValueError as error:
        if isinstance(error, UnicodeError) or "over the limit" in str(error):
            raise
        cause = str(error).partition("; use `usecols`")[0]
        raise ValueError(f"an entry is malformed or cut off, or has a decimal comma: {cause}") from None
