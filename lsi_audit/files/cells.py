"""The cells of a table, row by row: from delimited text or a workbook."""

import csv
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.files.limits import check_table
from lsi_audit.files.text import blocks

Row = tuple[int, list[str]]  # a line's number, and its cells

SEPARATORS = "\t;|,"
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
TOTAL = re.compile(r"(grand )?(totals?|sums?|all):?", re.IGNORECASE)
# 1,234 or 1.234: a thousand and more, or one and a bit?
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Not numbers, yet not labels either: a missing value, a spreadsheet's error, or a number in fancy dress.
DAMAGED = re.compile(r"|NA|N/A|NaN|nan|NULL|-?[Ii]nf(inity)?|#N/A|#[A-Z/0]+[!?]|[-+−($€'=\s]*\d[\d\s.,'’%)eE+-]*")
NOT_FINITE = {cell: float(cell) for cell in ("nan", "-nan", "inf", "-inf", "infinity", "-infinity")}
NOT_FINITE["na"] = float("nan")  # as R writes it


def is_word(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and not DAMAGED.fullmatch(cell)


class Delimited:
    """A first pass measures the file and finds its first and last lines, which show the separator and the width."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.quoted = False  # the first line is all in quotes and the last is not, as R writes names
        first, self.last = _ends(path)
        bare = re.sub(r'"[^"]*"', "x", self.last)
        marks = [mark for mark in SEPARATORS if mark in bare] or [" "]
        self.separator = next((mark for mark in marks if mark in first), marks[0])
        spaced = re.search(r"\d,\d+ +[-+]?\d|\d +[-+]?\d+,\d", bare) and not re.search("[A-Za-z].*,", bare)
        if self.separator == "," and spaced:
            raise ValueError("it has both spaces and commas between digits: is the comma a decimal mark?")

    def __iter__(self) -> Iterator[Row]:
        model = self._split(self.last, 0)
        started = False
        lines = chain.from_iterable(block.split("\n") for block in blocks(self.path))
        for number, line in enumerate(lines, 1):
            if not line.strip() or (line.startswith("# ") and not self._is_row(line, model, started)):
                continue
            if not started:
                self.quoted = line.rstrip().endswith('"') and line.startswith('"') and not self.last.endswith('"')
                started = True
            while line.count('"') % 2 and len(line) < 10**6 and self._runs_on(line):
                line += " " + next(lines, '"\0')
            yield number, self._split(line, number)

    def _split(self, line: str, number: int) -> list[str]:
        text = line.strip() if self.separator == " " else line
        try:
            cells = next(csv.reader([text], delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise ValueError(f"{f'line {number}' if number else 'its last line'}: {error}") from None
        return list(map(str.strip, cells))

    def _runs_on(self, line: str) -> bool:
        """Whether a quoted cell holds a line break, as a spreadsheet's wrapped heading does."""
        try:
            self._split(line, 0)
        except ValueError as error:
            return "unexpected end" in str(error)
        return False

    def _is_row(self, line: str, model: list[str], started: bool) -> bool:
        """A line that starts with "# " is a comment, unless it has the form of a labelled row."""
        cells = line.split(None if self.separator == " " else self.separator)
        numbers = [cell.strip(' "') for cell in cells[1:] if cell.strip()]
        fits = len(cells) == len(model) and bool(numbers) and bool(NUMBER.fullmatch(numbers[-1]))
        return fits and (started or is_word(model[0]))


def _ends(path: Path) -> tuple[str, str]:
    first = ""
    last = ""
    commented = ""
    lines = 0
    cells = 0
    for block in blocks(path):
        lines += block.count("\n") + 1
        marks = max(map(block.count, SEPARATORS))
        cells += marks + block.count("\n") if marks else len(block.split())
        check_table(lines, cells)
        filled = [line for line in block.split("\n") if line.strip(SEPARATORS + " ")]
        first = first or next((line for line in filled if not line.startswith("# ")), "")
        last = next((line for line in reversed(filled) if not line.startswith("# ")), last)
        commented = filled[-1] if filled else commented
    if not (last or commented):
        raise ValueError("it is empty")
    return first, (last or commented).rstrip(" ")


def workbook_rows(path: Path) -> Iterator[Row]:
    from openpyxl import load_workbook

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles
        book = load_workbook(stream, read_only=True, data_only=True)
        for sheet in book:
            sheet.reset_dimensions()  # the size that a sheet declares may be stale, and would cut it short
        filled = [sheet for sheet in book if any(map(any, islice(sheet.values, 100)))] or book.worksheets[:1]
        if len(filled) > 1:
            raise ValueError(f"it has {len(filled)} sheets with data: save the one that you mean by itself")
        rows = []
        width = 0
        for number, values in enumerate(filled[0].values, 1):
            width = max(width, len(values))
            check_table(number, number * width)
            rows.append(_as_text(values))
    # A row ends at its last cell.
    return ((number, cells + [""] * (width - len(cells))) for number, cells in enumerate(rows, 1))


def _as_text(values: Any) -> list[str]:
    return ["" if value is None else str(+value if isinstance(value, bool) else value).strip() for value in values]


class Numbers:
    """Turns cells into floats, a block at a time, and notes the decimal marks that it meets."""

    def __init__(self, separator: str, finite: bool = True) -> None:
        self.separator = separator
        self.finite = finite  # else NaN and infinity are read, for the caller to judge
        self.example: dict[str, str] = {}  # by mark
        # The marks that were seen where they cannot be grouping digits
        self.plain: set[str] = set()

    def read(self, rows: list[Row], offset: int) -> Array:
        """`offset` cells stand before these in each line."""
        distinct = set(chain.from_iterable(cells for _, cells in rows))
        special = (
            {} if self.finite else {cell: NOT_FINITE[cell.lower()] for cell in distinct if cell.lower() in NOT_FINITE}
        )
        distinct -= special.keys()
        if bad := {cell for cell in distinct if not NUMBER.fullmatch(cell)}:
            number, cells = next(row for row in rows if bad.intersection(row[1]))
            column = next(i for i, cell in enumerate(cells) if cell in bad)
            hint = ": is there a title above the table, or a header of numbers?" if set(cells) <= bad else ""
            raise ValueError(f"line {number}, column {column + offset + 1} holds {cells[column]!r}, not a number{hint}")
        for mark in ",.":
            if marked := [cell for cell in distinct if mark in cell]:
                self.example.setdefault(mark, min(marked))
                if not all(map(GROUPED.fullmatch, marked)):
                    self.plain.add(mark)
        value = special | {cell: float(cell.replace(",", ".")) for cell in distinct}
        return np.array([list(map(value.__getitem__, cells)) for _, cells in rows])

    def check_marks(self) -> None:
        if len(self.example) == 2:
            raise ValueError(
                f"it mixes {self.example[',']!r} and {self.example['.']!r}: use one decimal mark and no digit grouping"
            )
        for mark, cell in self.example.items():
            # Semicolons come from places where the point groups digits.
            if mark not in self.plain and (mark == "," or self.separator == ";"):
                raise ValueError(f"{cell!r} may have a decimal mark or grouped digits: save it as plain CSV")
