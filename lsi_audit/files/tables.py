"""Which cells of a table are labels, and which are numbers. Where it could mean two things, it is refused."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.files.cells import NUMBER, TOTAL, Delimited, Numbers, Row, is_word
from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.files.long_tables import DOCUMENT, TERM, WIDEST, Ids, is_long, read_long

ID = re.compile(r"(.*[_. ]|doc|document|term|word|article|pm)?(id|no|num)|unnamed: 0|index", re.IGNORECASE)
CORNER = re.compile(rf"{TERM}|{DOCUMENT}|{ID.pattern}|name|label|row|year|.*[/\\].*", re.IGNORECASE)
ASK = "say which it has with --labels none, rows, columns or both"
BLOCK = 100_000  # cells


def read_table(source: Iterable[Row], labels: str | None = None, finite: bool = True) -> Labelled:
    """`labels` says which labels the table has. By default they are recognised. If `finite`, a NaN is refused."""
    numbers = Numbers(source.separator if isinstance(source, Delimited) else ",", finite)
    rows: Iterator[Row] = (row for row in source if any(row[1]))
    head = list(islice(rows, 100))
    if not head:
        raise ValueError("it holds no numbers")
    quoted = isinstance(source, Delimited) and source.quoted
    if _lacks_corner(head, quoted or labels == "both"):
        head[0][1].insert(0, "")
    width = max(max(i for i, cell in enumerate(cells, 1) if cell) for _, cells in head)
    rows = _of_width(chain(head, rows), len(head[-1][1]), width)
    if width <= WIDEST:
        narrow = list(rows)
        if long := read_long(narrow, labels, numbers):
            return long
        rows = iter(narrow)

    first = next(rows)
    top = first[1]
    side = []
    blocks = [np.empty((0, width - 1))]
    while block := list(islice(rows, 1 + BLOCK // width)):
        side += [(number, cells[:1]) for number, cells in block]
        blocks.append(numbers.read([(number, cells[1:]) for number, cells in block], 1))
    array = np.vstack(blocks)
    names = [cells[0] for _, cells in side]
    stated = labels not in (None, "long")
    if not stated:
        labels = recognised_labels(top, names, array, quoted)
    header = labels in ("columns", "both")
    named = labels in ("rows", "both")
    if width == named or (header and not side):
        raise ValueError("it holds no numbers")
    line = None if header else numbers.read([(first[0], top[named:])], named)
    if not named and side:
        array = np.hstack([numbers.read(side, 0), array])
    if line is not None:
        array = np.vstack([line, array]) if side else line
        names = [top[0], *names]
    numbers.check_marks()
    table = Labelled(
        array,
        Axis(names if named else None),
        Axis(top[named:] if header else None),
        doubtful_zero=top == ["0"] and not header,
    )
    if labels == "none" and not stated:
        _check_not_triples(array)
    check_extras(table)
    return table


def check_extras(table: Labelled) -> None:
    _check_extras(table, "column")
    _check_extras(table.transposed(), "row")


def _check_not_triples(array: Array) -> None:
    """`np.savetxt(path, (rows, columns, counts))` writes a long table on its side."""
    if len(array) == 3 and array.shape[1] > WIDEST:
        terms, documents = (Ids.of(list(map(str, row))) for row in array[:2].tolist())
        try:
            is_long(terms, documents, array[2] == 0, None, three_columns=True)
        except ValueError:
            raise ValueError(
                "its three lines may be terms, documents and counts: if so write them as columns and pass "
                "--labels long, and if not pass --labels none"
            ) from None


def _lacks_corner(head: list[Row], named: bool) -> bool:
    """R's write.table leaves it out. A short line of bare numbers may instead have lost a value."""
    top = head[0][1]
    side = [cells[0] for _, cells in head[1:]]
    if not side or len(top) != len(head[-1][1]) - 1:
        return False
    return named or _wordy(top) or (len(set(top)) == len(top) and (_wordy(side) or _counts(side, 1)))


def _of_width(rows: Iterable[Row], written: int, width: int) -> Iterator[Row]:
    """Without a spreadsheet's unused columns."""
    for number, cells in rows:
        if len(cells) != written or any(cells[width:]):
            raise ValueError(
                f"line {number} has {len(cells)} cells where others have {width}: "
                "remove any title or notes, and check that the file is not cut off"
            )
        yield number, cells[:width]


def recognised_labels(top: list[str], side: list[str], rest: Array, quoted: bool) -> str:
    """`top` is the first line, `side` the first column below it, and `rest` all the other cells."""
    if not top[0] and side:
        distinct = len(top) > 2 and len(set(top)) == len(top) and len(set(side)) == len(side)
        if quoted or distinct or _wordy(top[1:]) or any(map(is_word, side)) or _rising(top[1:]) or _rising(side):
            return "both"
        raise ValueError(f"its first cell is empty, which is either a missing value or a corner: {ASK}")
    corner = bool(CORNER.fullmatch(top[0]))
    rows = _wordy(side or top[:1])
    columns = quoted or _wordy(top[rows:]) or (rows and corner and _counts(top[1:], 0))
    if not columns and side:
        usual = (rows or top[0] == "0") and _rising(top[rows:])
        if usual or corner or _stands_out(top[1:], rest):
            raise ValueError(f"its first line may be a header of numbers: {ASK}")
    if not rows and len(top) > 1:
        usual = (columns or len(side) > 4) and _rising(side)
        if usual or ID.fullmatch(top[0]) or (corner and len(set(side)) == len(side)) or _stands_out(side, rest.T):
            raise ValueError(f"its first column may hold labels, such as ids: {ASK}")
    if rest.shape[1] > 1 and len(rest) > 3 and _far_larger(rest[:, -1], rest[:, :-1]):
        raise ValueError(f"its last column may hold ids: remove it, or {ASK}")
    return [["none", "columns"], ["rows", "both"]][rows][columns]


def _wordy(cells: list[str]) -> bool:
    """Mostly words. One stray word in a line of numbers is an error, not a header."""
    return 2 * sum(map(is_word, cells)) > len(cells)


def _rising(cells: list[str]) -> bool:
    whole = len(cells) > 1 and all(cell.isascii() and cell.isdigit() for cell in cells)
    return whole and all(int(a) < int(b) for a, b in pairwise(cells))


def _counts(cells: list[str], start: int) -> bool:
    return all(cell == str(i) for i, cell in enumerate(cells, start))


def _stands_out(cells: list[str], others: Array) -> bool:
    """Whether they are whole numbers unlike the rows of `others`: all different, or all far larger."""
    if len(cells) < 2 or not others.size or not all(map(NUMBER.fullmatch, cells)):
        return False
    line = np.array([float(cell.replace(",", ".")) for cell in cells])
    if (line % 1).any() or line.min() < 0:
        return False
    alike = [not (row % 1).any() and len(set(row)) == len(row) for row in others[:100]]
    distinct = len(line) > 3 and len(set(line)) == len(line) and 2 * sum(alike) < len(alike)
    return distinct or _far_larger(line, others)


def _far_larger(line: Array, others: Array) -> bool:
    return not (line % 1).any() and bool(line.min() > max(99, 2 * np.abs(others).max()))


def _check_extras(table: Labelled, kind: str) -> None:
    """Columns that are no part of the matrix: totals, and ids that are not first."""
    labels = table.columns.labels or [""]
    columns = table.values.T
    if TOTAL.fullmatch(labels[-1]) and len(columns) > 2 and np.allclose(columns[-1], columns[:-1].sum(axis=0), 1e-3):
        raise ValueError(f"its last {kind}, {labels[-1]!r}, holds the sums of the others: remove it")
    for label, column in zip(labels, columns, strict=False):
        whole = ID.fullmatch(label) and not (column % 1).any()
        if whole and len(set(column)) == len(column) > (2 if len(label) > 5 else 5):
            raise ValueError(f"its {kind} {label!r} holds ids: remove it, or put it first and pass --labels both")
