"""Matrix Market files.

SciPy reads the header. NumPy reads the entries, because `mmread` stops quietly at the first character that it
does not expect: it takes "1,5" for 1, and "1.5" in an integer file for 1.
"""

import io
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.files.limits import check_shape
from lsi_audit.files.text import blocks

COMMENTS = 100  # blocks in a row that may hold no entry


class Market:
    """A file whose header has been read."""

    def __init__(self, path: Path) -> None:
        from scipy.io import mminfo

        self._blocks = blocks(path)
        banner = ""
        size = ""
        while not size:
            if (block := next(self._blocks, None)) is None:
                raise ValueError("it ends before the line that gives its size")
            lines = filter(str.strip, block.split("\n"))
            banner = banner or next(lines, "").strip()
            size = next((line for line in lines if not line.lstrip().startswith("%")), "")
        self._first = "\n".join(lines)
        m, n, self.count, self.layout, self.field, self.symmetry = mminfo(
            io.BytesIO(f"{banner}\n{size.strip()}\n".encode())
        )
        check_shape(m, n, self.count)
        if self.field == "complex" or (self.symmetry != "general" and m != n):
            raise ValueError(f"it declares a {self.field} {self.symmetry} matrix of {m} × {n}, which cannot be used")
        self.shape = (m, n)
        self.skew = self.symmetry == "skew-symmetric"
        if self.layout == "array" and self.symmetry != "general":
            self.count = n * (n - 1) // 2 + (0 if self.skew else n)
        # gensim pads this line, and declares only as many terms as the last one that is used.
        self.columns = Axis(open=self.symmetry == "general" and (size.endswith("  ") or ".mm" in path.suffixes))

    def entries(self) -> Iterator[Any]:
        """Records of `value`, and of `i` and `j` from 0 if the file has them, a block at a time."""
        columns = [("i", "i4"), ("j", "i4")] * (self.layout == "coordinate")
        columns += [("value", "f8")] * (self.field != "pattern")
        count = idle = 0
        for block in chain([self._first], self._blocks):
            entries = _parsed(block, columns, count)
            count = count + len(entries)
            idle = 0 if len(entries) else idle + 1
            if count > self.count or idle > COMMENTS:
                raise ValueError(f"its header declares {self.count:,} entries, but it holds more")
            for name, side in zip("ij", self.shape, strict=True) if self.layout == "coordinate" else ():
                entries[name] -= 1
                if len(entries) and not 0 <= entries[name].min() <= entries[name].max() < side:
                    raise ValueError(f"an entry lies outside {self.shape[0]} × {self.shape[1]}; indices count from 1")
            yield entries
        if count < self.count:
            raise ValueError(f"its header declares {self.count:,} entries, but it holds {count:,}: is it cut off?")

    def values(self, entries: Any) -> Any:
        return np.ones(len(entries)) if self.field == "pattern" else entries["value"]


def read_market(path: Path) -> Labelled:
    from scipy import sparse

    file = Market(path)
    entries = np.concatenate(list(file.entries()))
    m, n = file.shape
    values = file.values(entries)
    if file.layout == "coordinate":
        i = entries["i"]
        j = entries["j"]
    elif file.symmetry == "general":
        j, i = np.divmod(np.arange(file.count), m)
    else:
        j, i = np.triu_indices(n, int(file.skew))
    matrix = sparse.coo_array((values, (i, j)), shape=(m, n))
    matrix.eliminate_zeros()
    if file.symmetry == "general":
        return Labelled(matrix, columns=file.columns)
    if (i < j).any() and (i > j).any():
        raise ValueError(f"it is declared {file.symmetry}, but holds entries on both sides of the diagonal")
    mirror = sparse.coo_array((values[i != j], (j[i != j], i[i != j])), shape=(m, n))
    return Labelled(matrix - mirror if file.skew else matrix + mirror)


def _parsed(block: str, columns: list[tuple[str, str]], before: int) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about a block with no entries
            # NumPy before 2.3 only warns when it cuts an index such as 1.7 to an integer.
            warnings.simplefilter("error", DeprecationWarning)
            return np.loadtxt(block.split("\n"), dtype=columns, comments="%", ndmin=1)
    except ValueError as error:
        cause = str(error).partition("; use `usecols`")[0]
        if before:
            cause += f" (counting from entry {before + 1:,})"
        raise ValueError(f"an entry is malformed or cut off, or has a decimal comma: {cause}") from None
