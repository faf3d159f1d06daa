"""Tables with a row for each term, document and count, as SQL, tidytext and `DataFrame.melt` give them."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from lsi_audit.files.cells import NUMBER, TOTAL, Numbers, Row, is_word
from lsi_audit.files.labels import Axis, Labelled

WIDEST = 4  # with the row numbers that R and pandas put first
TERM = r"(terms?|words?|tokens?|features?|lemmas?|stems?)([_. ]?(id|index|name))?"
DOCUMENT = r"(documents?|docs?|texts?|files?|articles?|query|queries|q)([_. ]?(id|no|index|name))?"
COUNT = r"counts?|n|freq|frequency|tf|tf[_-]?idf|weight|value|x|v|0"


def read_long(rows: list[Row], labels: str | None, numbers: Numbers) -> Labelled | None:
    """None if it is not a long table. Where no header says which column is which, the first names the rows."""
    if len(rows[0][1]) == WIDEST and len({cells[0] for _, cells in rows}) == len(rows):
        inner = [(number, cells[1:]) for number, cells in rows]
        if _roles(inner[0][1]) or (not rows[0][1][0] and not labels and _repeats(inner[1:])):
            rows = inner
    top = rows[0][1]
    if len(top) == 2 and not labels and re.fullmatch(DOCUMENT, top[0]) and re.fullmatch(COUNT, top[1]):
        raise ValueError(f"it has the columns {top[0]} and {top[1]}, but none for the term")
    if len(top) != 3 or len(rows) < 2:
        return None
    roles = _roles(top)
    body = rows[1:] if roles or not NUMBER.fullmatch(top[2]) else rows
    if not (labels == "long" or roles or (labels is None and _seems_long(body))):
        return None

    from scipy import sparse

    row, column, count = roles or (0, 1, 2)
    if blank := next((number for number, cells in body if not all(cells)), None):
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
    """The columns of the term, the document and the count, if the header names the first two."""
    term, document = (
        [i for i, cell in enumerate(header) if re.fullmatch(role, cell, re.IGNORECASE)] for role in (TERM, DOCUMENT)
    )
    if len(term) != 1 or len(document) != 1:
        return None
    count = 3 - term[0] - document[0]
    return (term[0], document[0], count) if re.fullmatch(COUNT, header[count], re.IGNORECASE) else None


def _repeats(body: list[Row]) -> bool:
    """Whether it has pairs of labels, each pair once, with words among them and some label more than once."""
    pairs = [cells[:2] for _, cells in body]
    first, second = ([pair[at] for pair in pairs] for at in (0, 1))
    if not pairs or not all(cell.isdigit() or not NUMBER.fullmatch(cell) for cell in first + second):
        return False
    wordy = [2 * sum(map(is_word, column)) > len(column) for column in (first, second)]
    return wordy[1] or (wordy[0] and len(set(first)) < len(first))


def _seems_long(body: list[Row]) -> bool:
    """Words where a wide table has numbers show that it is long. Numbers alone can only raise the doubt."""
    pairs = {tuple(cells[:2]) for _, cells in body}
    if _repeats(body) and any(is_word(second) for _, second in pairs):
        return True
    whole = all(cell.isdigit() for pair in pairs for cell in pair)
    repeated = all(len({pair[at] for pair in pairs}) < len(pairs) for at in (0, 1))
    filled = not any(cells[2] in ("0", "0.0") for _, cells in body)
    if _repeats(body) or (whole and repeated and filled and len(pairs) == len(body) > 3):
        raise ValueError(
            "it may have a line for each term, document and count: if so pass --labels long, "
            "and if not --labels none, rows, columns or both"
        )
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
