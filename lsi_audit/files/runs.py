"""What a service answered, as a TREC run: a line `query Q0 document rank score tag` for each hit."""

from itertools import chain
from pathlib import Path
from unicodedata import normalize

from lsi_audit.core.errors import printable
from lsi_audit.files.labels import Labelled
from lsi_audit.files.limits import MAX_LINES
from lsi_audit.files.matrices import reading
from lsi_audit.files.text import blocks


def read_run(path: Path, queries: Labelled, corpus: Labelled, top: int) -> list[list[int]]:
    """For each query, the documents' numbers by rank. Equal ranks go by falling score."""
    hits: list[list[tuple[float, float, int]]] = [[] for _ in range(queries.shape[1])]
    with reading(path):
        asked, found = _Ids("query", queries), _Ids("document", corpus)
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
                hits[asked[query]].append((int(rank), -float(score), found[document]))
            except ValueError as error:
                raise ValueError(f"line {number:,}: {error}") from None
        if not any(hits):
            raise ValueError("it holds no hits")
        if (depth := max(map(len, hits))) < min(top, corpus.shape[1] // 2):
            raise ValueError(f"it holds at most {depth} hits for a query, so pass --top {depth}")
    return [[document for *_, document in sorted(some, key=lambda hit: hit[:2])] for some in hits]


class _Ids:
    """Labels, or else numbers from 0."""

    def __init__(self, kind: str, table: Labelled) -> None:
        self.kind, self.count = kind, table.shape[1]
        self.places = {label: i for i, label in enumerate(table.columns.labels or [])}
        if 0 < len(self.places) < self.count:
            raise ValueError(f"two of the {kind} labels are the same, so ids cannot name them")

    def __getitem__(self, name: str) -> int:
        if self.places:
            if (place := self.places.get(normalize("NFC", name))) is not None:
                return place
        elif name.isdecimal() and int(name) < self.count:
            return int(name)
        rule = "its labels" if self.places else f"numbers from 0 to {self.count - 1:,}"
        raise ValueError(f"there is no {self.kind} “{printable(name, 60)}”: the ids are {rule}")
