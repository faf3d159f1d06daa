"""Tables with a row for each term, document and count, as SQL, tidytext and `DataFrame.melt` give them."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from lsi_audit.files.cells import NUMBER, TOTAL, Numbers, Row, is_word
from lsi_audit.files.labels import Axis, Labelled

WIDEST = 8  # columns
TERM = r"(terms?|words?|tokens?|features?|lemmas?|stems?)([_. ]?(id|index|name))?"
DOCUMENT = r"(documents?|docs?|texts?|files?|articles?|query|queries|q)([_. ]?(id|no|num|index|name))?"
COUNT = r"counts?|cnt|n|freq|frequency|tf|idf|tf[_-]?idf|weight|value|data|score|x|v|0"
ASK = "if so keep those three columns and pass --labels long, and if not pass --labels none, rows, columns or both"


def read_long(rows: list[Row], labels: str | None, numbers: Numbers) -> Labelled | None:
    """None if it is not a long table. Where no header says which column is which, the first names the rows."""
    top = rows[0][1]
    if len(top) == 2 and not labels and re.fullmatch(DOCUMENT, top[0]) and re.fullmatch(COUNT, top[1]):
        raise ValueError(f"it has the columns {top[0]} and {top[1]}, but none for the term")
    if len(top) < 3 or len(rows) < 2:
        return None
    roles = _roles(top) if len(top) == 3 or labels in (None, "long") else None
    # By R or pandas
    numbered = len(top) == 4 and not top[0] and all(cells[0].isdigit() for _, cells in rows[1:])
    row, column, count = roles or (numbered + 0, numbered + 1, numbered + 2)
    body = rows[1:] if roles or numbered or not NUMBER.fullmatch(top[2]) else rows
    triples = [(cells[row], cells[column], cells[count]) for _, cells in body]
    whole = len(top) == 3 + numbered
    if not (roles or (labels == "long" and whole) or (labels is None and _seems_long(triples, whole))):
        return None

    from scipy import sparse

    if blank := next((number for (number, _), triple in zip(body, triples, strict=True) if not all(triple)), None):
        raise ValueError(f"line {blank} has an empty cell")
    values = numbers.read([(number, [cells[count]]) for number, cells in body], count).ravel()
    numbers.check_marks()
    if any(map(TOTAL.fullmatch, body[-1][1])) and len(values) > 2 and np.isclose(values[-1], values[:-1].sum(), 1e-3):
        raise ValueError("its last line holds the sum of the others: remove it")
    (i, row_axis), (j, column_axis) = (_coded([cells[at] for _, cells in body]) for at in (row, column))
    for axis in (row_axis, column_axis) if labels != "long" else ():
        _check_spelling(axis.labels or [])
    return Labelled(sparse.coo_array((values, (i, j))), row_axis, column_axis, oriented=bool(roles))


def _roles(header: list[str]) -> tuple[int, int, int] | None:
    """The columns of the term, the document and the count, if the header names them."""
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


def _seems_long(triples: list[tuple[str, str, str]], whole: bool) -> bool:
    """Words where a wide table has numbers show that it is long. Anything else can only raise the doubt."""
    first, second, counts = zip(*triples, strict=True)
    if not all(cell.isdigit() or not NUMBER.fullmatch(cell) for cell in first + second):
        return False
    wordy = [2 * sum(map(is_word, column)) > len(column) for column in (first, second)]
    if wordy[1] and whole:
        return True
    sides = len(set(first)), len(set(second))
    once = len(set(zip(first, second, strict=True))) == len(triples) > max(3, *sides)
    filled = not {"0", "0.0"} & set(counts) or (sides[0] * sides[1] == len(triples) > 4)
    if (wordy[0] and sides[0] < len(first) and (whole or once)) or (once and filled and (whole or len(triples) > 8)):
        raise ValueError(f"it may have a line for each term, document and count: {ASK}")
    return False


def _coded(cells: list[str]) -> tuple[np.ndarray, Axis]:
    """Numbers stand in their order, and words in that of their first lines."""
    cells = [normalize("NFC", cell) for cell in cells]
    labels = list(dict.fromkeys(cells))
    if all(label.isascii() and label.isdigit() for label in labels):
        labels.sort(key=int)
    place = {label: i for i, label in enumerate(labels)}
    return np.array([place[cell] for cell in cells]), Axis(labels, open=True)


def _check_spelling(labels: Sequence[str]) -> None:
    """Each spelling makes a term or a document of its own. A few odd ones are likelier to be slips."""
    words = [label for label in labels if not (label.isascii() and label.isdigit())]
    folded: dict[str, str] = {}
    twins = [x for x in labels if folded.setdefault(normalize("NFKC", x).casefold().rstrip("."), x) != x]
    for odd, what in ((twins, "differs from another label only in case or form"), (words, "stands among numbers")):
        if 0 < len(odd) <= 1 + len(labels) // 1000 and len(labels) > 4 * len(odd):
            raise ValueError(f"{odd[0]!r} {what}: mend it, or pass --labels long if it is meant")
