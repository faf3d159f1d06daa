"""What a service answered, as a TREC run: a line `query Q0 document rank score tag` for each hit."""

from itertools import chain, pairwise
from math import isnan
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from lsi_audit.core.errors import printable
from lsi_audit.files.labels import Labelled
from lsi_audit.files.limits import MAX_LINES
from lsi_audit.files.matrices import reading
from lsi_audit.files.text import blocks

UNKNOWN = -1  # the number of an id that the corpus lacks


class Hit(NamedTuple):
    document: int
    rank: int
    score: float
    line: int


def read_run(path: Path, queries: Labelled, corpus: Labelled, top: int) -> list[list[tuple[int, float]]]:
    """For each query, pairs of a document and its score: by falling score as in trec_eval, and then by rank."""
    hits: list[list[Hit]] = [[] for _ in range(queries.shape[1])]
    strays = 0
    first_stray = ""
    with reading(path):
        asked = _Ids("query", queries)
        found = _Ids("document", corpus)
        for number, line in enumerate(chain.from_iterable(block.split("\n") for block in blocks(path)), 1):
            if number > MAX_LINES:
                raise ValueError(f"it is over the limit of {MAX_LINES:,} lines")
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            fields = [field.strip() for field in line.strip().split("\t" if line.strip().count("\t") == 5 else None)]
            try:
                if len(fields) != 6:
                    raise ValueError(f"it has {len(fields)} fields, not the 6 of `query Q0 document rank score tag`")
                query, _, document, rank, score, _ = fields
                if asked.place(query) == UNKNOWN:
                    raise ValueError(asked.lacks(query))
                hit = Hit(found.place(document), _rank(rank), _score(score), number)
            except ValueError as error:
                raise ValueError(f"line {number:,}: {error}") from None
            hits[asked.place(query)].append(hit)
            if hit.document == UNKNOWN:
                strays += 1
                first_stray = first_stray or f"line {number:,}: {found.lacks(document)}"
        # A few are the service's fault, such as deleted documents. If most are unknown, it has other ids.
        if 2 * strays > sum(map(len, hits)):
            raise ValueError(first_stray)
        if not any(hits):
            raise ValueError("it holds no hits")
        if (depth := max(map(len, hits))) < min(top, corpus.shape[1] // 2):
            raise ValueError(f"it holds at most {depth} hits for a query, so pass --top {depth}")
        return [_in_order(some) for some in hits]


def _rank(cell: str) -> int:
    """pandas writes ranks as 1.0, 2.0 and so on."""
    rank = float(cell)
    if not rank.is_integer():
        raise ValueError(f"its rank {cell} is not a whole number")
    return int(rank)


def _score(cell: str) -> float:
    score = float(cell)
    if isnan(score):
        raise ValueError("its score is NaN, so it has no place in the order")
    return score


def _in_order(hits: list[Hit]) -> list[tuple[int, float]]:
    ordered = sorted(hits, key=lambda hit: (-hit.score, hit.rank))
    for better, worse in pairwise(ordered):
        if better.rank > worse.rank:
            raise ValueError(
                f"its scores and ranks contradict each other: line {better.line:,} has a higher score than "
                f"line {worse.line:,}, but a later rank. If the scores are distances, negate them"
            )
    return [(hit.document, hit.score) for hit in ordered]


class _Ids:
    """Labels, or else numbers from 0."""

    def __init__(self, kind: str, table: Labelled) -> None:
        self.kind = kind
        self.count = table.shape[1]
        self.places = {label: i for i, label in enumerate(table.columns.labels or [])}
        if 0 < len(self.places) < self.count:
            raise ValueError(f"two of the {kind} labels are the same, so ids cannot name them")

    def place(self, name: str) -> int:
        if self.places:
            return self.places.get(normalize("NFC", name), UNKNOWN)
        return int(name) if name.isdecimal() and int(name) < self.count else UNKNOWN

    def lacks(self, name: str) -> str:
        rule = "its labels" if self.places else f"numbers from 0 to {self.count - 1:,}"
        return f"there is no {self.kind} “{printable(name, 60)}”: the ids are {rule}"
