"""Delimited text from R, pandas or a spreadsheet. Where a file could mean two things, it is refused."""

import csv
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from lsi_audit.case import Array
from lsi_audit.files.text import open_text

Row = tuple[int, list[str]]  # a line's number, and its cells

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 or 1.234: a thousand and more, or one and a bit?
# Not numbers, yet not labels either: a missing value, a spreadsheet's error, or a number in fancy dress.
DAMAGED = re.compile(r"|NA|N/A|NaN|nan|NULL|-?[Ii]nf(inity)?|#[A-Z/0]+[!?]?|[-+−($€'=\s]*\d[\d\s.,'’%)eE+-]*")
TOTAL = re.compile(r"(grand )?(totals?|sums?|all):?", re.IGNORECASE)
ASK = "say which it has with --labels none, rows, columns or both"


def read_table(path: Path, labels: str | None = None) -> Array:
    """`labels` says which labels the file has. By default they are recognised by not being numbers."""
    with open_text(path) as text:
        lines = [(number, line.rstrip("\n")) for number, line in enumerate(text, 1)]
    lines = [(number, line) for number, line in lines if line.strip() and not line.startswith("# ")]
    if not lines:
        raise ValueError("it is empty")
    separator, rows = _split(lines)
    width = len(rows[-1][1])
    short_header = len(rows) > 1 and len(rows[0][1]) == width - 1 and _header(rows[0][1], labelled=False)
    if short_header:  # R's write.table leaves out the corner
        rows[0][1].insert(0, "")
    if odd := next((row for row in rows if len(row[1]) != width), None):
        raise ValueError(
            f"line {odd[0]} has {len(odd[1])} cells and the last line has {width}: "
            "remove any title or notes, and check that the file is not cut off"
        )
    labels = labels or _labels([cells for _, cells in rows])
    header, first = labels in ("columns", "both"), int(labels in ("rows", "both"))
    body = [(number, cells[first:]) for number, cells in rows[header:]]
    if not body or width == first:
        raise ValueError("it holds no numbers")
    array = _numbers(body, separator, first)
    for side, label, vectors in (("row", rows[-1][1][0], array), ("column", rows[0][1][-1], array.T)):
        if TOTAL.fullmatch(label) and len(vectors) > 2 and np.allclose(vectors[-1], vectors[:-1].sum(axis=0), 1e-3):
            raise ValueError(f"its last {side}, {label!r}, holds the sums of the others: remove it")
    return array


def _split(lines: list[tuple[int, str]]) -> tuple[str, list[Row]]:
    """The separator is the first of these that the last line has outside quotes."""
    bare = re.sub(r'"[^"]*"', "x", lines[-1][1])
    separator = next((mark for mark in "\t;|," if mark in bare), " ")
    if separator == "," and re.search(r"\d,\d+ +[-+]?\d|\d +[-+]?\d+,\d", bare) and not re.search("[A-Za-z].*,", bare):
        raise ValueError("it has both spaces and commas between digits: is the comma a decimal mark?")
    texts = (line.strip() if separator == " " else line for _, line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [(lines[reader.line_num - 1][0], [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"line {lines[reader.line_num - 1][0]}: {error}") from None
    rows = [row for row in rows if any(row[1])]
    if not rows:
        raise ValueError("it holds no numbers")
    while all(len(cells) > 1 and not cells[-1] for _, cells in rows):  # a spreadsheet's unused columns
        rows = [(number, cells[:-1]) for number, cells in rows]
    return separator, rows


def _labels(table: list[list[str]]) -> str:
    top, side = table[0], [cells[0] for cells in table[1:]]
    if not top[0] and side:
        if _header(top[1:], labelled=False) or _counting(top[1:]) or any(map(_label, side)) or _counting(side):
            return "both"
        raise ValueError(f"its first cell is empty, which is either a missing value or a corner: {ASK}")
    rows = 2 * sum(map(_label, side or top[:1])) > len(side)
    columns = _header(top, labelled=rows)
    if not columns and side and _counting(top[rows:]) and (rows or top[0] == "0"):
        raise ValueError(f"its first line counts upwards, so it may be a header: {ASK}")
    if not rows and (columns or len(side) > 4) and len(top) > 1 and _counting(side):
        raise ValueError(f"its first column counts upwards, so it may hold labels: {ASK}")
    return [["none", "columns"], ["rows", "both"]][rows][columns]


def _label(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and not DAMAGED.fullmatch(cell)


def _header(cells: list[str], labelled: bool) -> bool:
    """Mostly words. One stray word in a line of numbers is an error, not a header."""
    return 2 * sum(map(_label, cells[labelled:])) > len(cells[labelled:])


def _counting(cells: list[str]) -> bool:
    """Whole numbers that rise, as row numbers, ids and years do."""
    whole = len(cells) > 1 and all(cell.isascii() and cell.isdigit() for cell in cells)
    return whole and all(int(a) < int(b) for a, b in pairwise(cells))


def _numbers(body: list[Row], separator: str, first: int) -> Array:
    distinct = {cell for _, cells in body for cell in cells}
    if bad := {cell for cell in distinct if not NUMBER.fullmatch(cell)}:
        number, cells = next(row for row in body if bad.intersection(row[1]))
        column = next(i for i, cell in enumerate(cells) if cell in bad)
        hint = ": is there a title above the table, or a header of numbers?" if set(cells) <= bad else ""
        raise ValueError(f"line {number}, column {column + first + 1} holds {cells[column]!r}, not a number{hint}")
    commas, points = (sorted(cell for cell in distinct if mark in cell) for mark in ",.")
    if commas and points:
        raise ValueError(f"it mixes {commas[0]!r} and {points[0]!r}: use one decimal mark and no digit grouping")
    # Semicolons come from places where the point groups digits.
    doubtful = commas or (points if separator == ";" else [])
    if doubtful and all(GROUPED.fullmatch(cell) for cell in doubtful):
        raise ValueError(f"{doubtful[0]!r} may have a decimal mark or grouped digits: save it as plain CSV")
    value = {cell: float(cell.replace(",", ".")) for cell in distinct}
    return np.array([[value[cell] for cell in cells] for _, cells in body])
