"""Tables with a row for each term, document and count, as SQL, tidytext and `DataFrame.melt` give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from lsi_audit.core.case import Array, Mask
from lsi_audit.files.cells import NUMBER, TOTAL, Numbers, Row, is_word
from lsi_audit.files.labels import Axis, Labelled

WIDEST = 8  # columns
TERM = r"(terms?|words?|tokens?|features?|lemmas?|stems?)([_. ]?(id|index|name))?"
DOCUMENT = r"(documents?|docs?|texts?|files?|articles?|query|queries|q)([_. ]?(id|no|num|index|name))?"
COUNT = r"counts?|cnt|n|freq|frequency|tf|idf|tf[_-]?idf|weight|value|data|score|x|v|0"
ASK = "if so keep those three columns and pass --labels long, and if not pass --labels none, rows, columns or both"
STRAY_ZEROS = 0.05  # of the counts
DISTINCT_PAIRS = 0.75  # of the lines
ZERO = re.compile(r"[-+]?0*[.,]?0*([eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Ids:
    """A column that may name terms or documents. Numbers stand in their order, and words in that of their lines."""

    labels: list[str]
    codes: NDArray[np.intp]  # for each line, the place of its label

    @classmethod
    def of(cls, cells: Sequence[str]) -> Self:
        label_of = {cell: _label(cell) for cell in dict.fromkeys(cells)}
        labels = list(dict.fromkeys(label_of.values()))
        if all(label.isascii() and label.isdigit() for label in labels):
            labels.sort(key=int)
        place = {label: i for i, label in enumerate(labels)}
        return cls(labels, np.array([place[label_of[cell]] for cell in cells], np.intp))

    @property
    def has_fractions(self) -> bool:
        return any(NUMBER.fullmatch(label) and not label.isdigit() for label in self.labels)

    @property
    def is_wordy(self) -> bool:
        return bool(np.array([is_word(label) for label in self.labels])[self.codes].mean() > 0.5)

    @property
    def is_grouped(self) -> bool:
        """Whether it has several labels, and the lines of each stand together."""
        return 1 < len(self.labels) == 1 + np.count_nonzero(np.diff(self.codes))


def _label(cell: str) -> str:
    """`np.savetxt` writes the id 7 as 7.000000000000000000e+00, and pandas may write it as 7.0."""
    if re.fullmatch(r"\d+\.0+|\d(\.\d+)?[eE]\+\d\d", cell, re.ASCII) and float(cell).is_integer():
        return str(int(float(cell)))
    return normalize("NFC", cell)


def read_long(rows: list[Row], labels: str | None, numbers: Numbers) -> Labelled | None:
    """None if it is not a long table. Where no header says which column is which, the first names the rows."""
    top = rows[0][1]
    roles = named_roles(top, labels)
    if len(top) < 3 or len(rows) < 2:
        return None
    numbered = len(top) == 4 and not top[0] and all(cells[0].isdigit() for _, cells in rows[1:])  # by R or pandas
    row, column, count = roles or (numbered + 0, numbered + 1, numbered + 2)
    body = rows[1:] if roles or numbered or not NUMBER.fullmatch(top[2]) else rows
    terms = Ids.of([cells[row] for _, cells in body])
    documents = Ids.of([cells[column] for _, cells in body])
    is_zero = np.array([bool(ZERO.fullmatch(cells[count])) for _, cells in body])
    if not (roles or is_long(terms, documents, is_zero, labels, three_columns=len(top) == 3 + numbered)):
        return None

    for number, cells in body:
        if not (cells[row] and cells[column] and cells[count]):
            raise ValueError(f"line {number} has an empty cell")
    values = numbers.read([(number, [cells[count]]) for number, cells in body], count).ravel()
    numbers.check_marks()
    return long_table(terms, documents, values, labels, oriented=bool(roles))


def long_table(rows: Ids, columns: Ids, values: Array, labels: str | None, oriented: bool) -> Labelled:
    from scipy import sparse

    is_total = any(TOTAL.fullmatch(ids.labels[ids.codes[-1]]) for ids in (rows, columns))
    if is_total and len(values) > 2 and np.isclose(values[-1], values[:-1].sum(), 1e-3):
        raise ValueError("its last line holds the sum of the others: remove it")
    if labels != "long":
        _check_spelling(rows.labels)
        _check_spelling(columns.labels)
    matrix = sparse.coo_array((values, (rows.codes, columns.codes)))
    return Labelled(matrix, Axis(rows.labels, open=True), Axis(columns.labels, open=True), oriented=oriented)


def named_roles(header: list[str], labels: str | None) -> tuple[int, int, int] | None:
    """The columns of the term, the document and the count, if the header names them."""
    if len(header) == 2 and not labels and re.fullmatch(DOCUMENT, header[0]) and re.fullmatch(COUNT, header[1]):
        raise ValueError(f"it has the columns {header[0]} and {header[1]}, but none for the term")
    if len(header) != 3 and labels not in (None, "long"):
        return None
    term, document, count = (
        [i for i, cell in enumerate(header) if re.fullmatch(role, cell, re.IGNORECASE)]
        for role in (TERM, DOCUMENT, COUNT)
    )
    if not (term and document and count):
        return None
    if len(term + document + count) > 3:
        raise ValueError(
            f"it is a long table with the columns {', '.join(header)}: keep a term, a document and a count"
        )
    return term[0], document[0], count[0]


def is_long(first: Ids, second: Ids, is_zero: Mask, labels: str | None, three_columns: bool) -> bool:
    """Words where a wide table has numbers show that it is long. Anything else can only raise the doubt."""
    if labels is not None:
        return labels == "long" and three_columns
    if first.has_fractions or second.has_fractions:
        return False
    if second.is_wordy and three_columns:
        return True
    lines = len(is_zero)
    both_repeat = lines > max(3, len(first.labels), len(second.labels))
    pairs = len(np.unique(first.codes * len(second.labels) + second.codes))
    each_once = both_repeat and pairs == lines
    # A long table leaves its zeros out, but for a stray one, unless it lists every cell.
    every_cell = len(first.labels) * len(second.labels) == lines > 4
    filled = is_zero.mean() <= STRAY_ZEROS or every_cell
    if three_columns:
        # Counts of three documents repeat their pairs, in no order. Ids do so seldom, or as they were written out.
        like_ids = pairs >= DISTINCT_PAIRS * lines or first.is_grouped or second.is_grouped
        doubtful = (first.is_wordy and len(first.labels) < lines) or (both_repeat and like_ids and filled)
    else:
        doubtful = each_once and (first.is_wordy or (filled and lines > 8))
    if doubtful:
        raise ValueError(f"it may have a line for each term, document and count: {ASK}")
    return False


def _check_spelling(labels: Sequence[str]) -> None:
    """Each spelling makes a term or a document of its own. A few odd ones are likelier to be mistakes."""
    words = [label for label in labels if not (label.isascii() and label.isdigit())]
    folded: dict[str, str] = {}
    twins = [x for x in labels if folded.setdefault(normalize("NFKC", x).casefold().rstrip("."), x) != x]
    for odd, what in ((twins, "differs from another label only in case or form"), (words, "stands among numbers")):
        if 0 < len(odd) <= 1 + len(labels) // 1000 and len(labels) > 4 * len(odd):
            raise ValueError(f"{odd[0]!r} {what}: fix it, or pass --labels long if it is meant")
