"""Matrix Market files.

SciPy reads the header, and the entries if each line is plainly two indices and a number. NumPy reads any others, since
`mmread` stops quietly at the first character that it does not expect: it takes "1,5" for 1.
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

BLOCK = 2**23  # characters, which are enough for the threads of `mmread`
COMMENTS = 12  # blocks in a row that may hold no entry
PIECE = 2**18  # bytes that stay in the cache
# Beside its digits and signs, a plain line has two spaces and then some of the others, in this order.
ORDER = {" ": 1, ".": 2, "e": 3, "E": 3, "\n": 4}
PLACES = bytes(ORDER.get(chr(code), 5) for code in range(256))

Columns = dict[str, Any]  # `value`, and `i` and `j` from 0 if the file has them


class Market:
    """A file whose header has been read."""

    def __init__(self, path: Path) -> None:
        from scipy.io import mminfo

        self._blocks = blocks(path, BLOCK)
        banner = ""
        size = ""
        while not size:
            if (block := next(self._blocks, None)) is None:
                raise ValueError("it ends before the line that gives its size")
            rest = io.StringIO(block)
            lines = filter(str.strip, rest)
            banner = banner or next(lines, "").strip()
            size = next((line for line in lines if not line.lstrip().startswith("%")), "")
        size = size.removesuffix("\n")
        self._first = rest.read()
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

    def entries(self) -> Iterator[Columns]:
        """A block at a time."""
        count = 0
        idle = 0
        for block in chain([self._first], self._blocks):
            entries = self._if_plain(block) or self._parsed(block, count)
            count += len(entries["value"])
            idle = 0 if len(entries["value"]) else idle + 1
            if count > self.count or idle > COMMENTS:
                raise ValueError(f"its header declares {self.count:,} entries, but it holds more")
            yield entries
        if count < self.count:
            raise ValueError(f"its header declares {self.count:,} entries, but it holds {count:,}: is it cut off?")

    def _if_plain(self, block: str) -> Columns | None:
        """What `_parsed` gives, several times as fast. None unless each line is plain and in range."""
        from scipy.io import mmread

        if self.layout != "coordinate" or self.field == "pattern":
            return None
        text = f"\n{block}\n".encode()
        if not (count := _plain_lines(text)):
            return None
        header = "%%MatrixMarket matrix coordinate real general\n{} {} {}".format(*self.shape, count)
        try:
            with warnings.catch_warnings(action="ignore"):  # about the kind of sparse array that it returns
                matrix = mmread(io.BytesIO(header.encode() + text))
        except (ValueError, OverflowError):
            return None
        return {"i": matrix.row, "j": matrix.col, "value": matrix.data}

    def _parsed(self, block: str, before: int) -> Columns:
        sides = dict(zip("ij", self.shape, strict=True)) if self.layout == "coordinate" else {}
        columns = [(name, "i4") for name in sides]
        if self.field != "pattern":
            columns.append(("value", "f8"))
        records = _records(block, columns, before)
        entries = {name: records[name] - 1 for name in sides}
        if any(
            len(records) and not 0 <= entries[name].min() <= entries[name].max() < side for name, side in sides.items()
        ):
            raise ValueError(f"an entry lies outside {self.shape[0]} × {self.shape[1]}; indices count from 1")
        return entries | {"value": np.ones(len(records)) if self.field == "pattern" else records["value"]}


def read_market(path: Path) -> Labelled:
    from scipy import sparse

    file = Market(path)
    parts = list(file.entries())
    entries = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    m, n = file.shape
    values = entries["value"]
    if file.layout == "coordinate":
        i = entries["i"]
        j = entries["j"]
    elif file.symmetry == "general":
        j, i = np.divmod(np.arange(file.count), m)
    else:
        j, i = np.triu_indices(n, int(file.skew))
    matrix = sparse.coo_array((values, (i, j)), shape=(m, n))
    if not values.all():
        matrix.eliminate_zeros()
    if file.symmetry == "general":
        return Labelled(matrix, columns=file.columns)
    if (i < j).any() and (i > j).any():
        raise ValueError(f"it is declared {file.symmetry}, but holds entries on both sides of the diagonal")
    mirror = sparse.coo_array((values[i != j], (j[i != j], i[i != j])), shape=(m, n))
    return Labelled(matrix - mirror if file.skew else matrix + mirror)


def _records(block: str, columns: list[tuple[str, str]], before: int) -> Any:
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


def _plain_lines(text: bytes) -> int:
    """How many lines it has, if each is like "12 3 -4.5e-6", with a digit wherever there can be one. Otherwise 0."""
    codes = np.frombuffer(text, np.uint8)
    separators = []  # all but the digits and signs
    for start in range(0, len(codes), PIECE):
        piece = codes[start : start + PIECE + 1]
        is_mark = piece - ord("0") > 9
        is_sign = (piece == ord("-")) | (piece == ord("+"))
        # A sign follows a space or an e, and no other two marks are neighbours.
        follows_a_mark = is_mark[:-1] & is_mark[1:]
        takes_no_sign = is_sign | (piece == ord("."))
        if (follows_a_mark != is_sign[1:]).any() or (takes_no_sign[:-1] & is_sign[1:]).any():
            return 0
        is_separator = is_mark ^ is_sign
        separators.append(piece.compress(is_separator[:PIECE]))

    places = np.frombuffer(b"".join(separators).translate(PLACES), np.uint8)
    is_space = places == ORDER[" "]
    lines = np.count_nonzero(places == ORDER["\n"]) - 1
    starts = np.count_nonzero((places[:-2] == ORDER["\n"]) & is_space[1:-1] & is_space[2:])
    falls = np.count_nonzero(places[1:] <= places[:-1])  # only to each of those spaces
    return int(lines) if starts == lines and falls == 2 * lines else 0
