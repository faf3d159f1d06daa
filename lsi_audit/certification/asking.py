"""Put queries to a live service, and read its hits as the numbers of documents."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self
from unicodedata import normalize

from lsi_audit.core.errors import UsageError, describe
from lsi_audit.core.progress import Progress
from lsi_audit.files.labels import Axis
from lsi_audit.files.runs import UNKNOWN
from lsi_audit.model.hits import Hits


@dataclass(frozen=True, eq=False)
class Asker:
    search: Callable[[Any, int], Any]
    progress: Progress
    number_of: Mapping[str, int] | None = None  # by id, if its hits are ids

    def replies(self, queries: Iterable[Any], count: int, n: int) -> list[Any]:
        replies = []
        for number, query in enumerate(queries, 1):
            try:
                reply = self.search(query, n)
                replies.append(list(reply) if isinstance(reply, Iterable) else reply)
            except Exception as error:
                raise UsageError(f"search raised on query {number}: {describe(error)}") from error
            self.progress("asking the service", count)
        return replies

    def hits(self, replies: list[Any], n: int) -> list[Hits]:
        lists = [Hits.of(query, n, self._numbered(reply)) for query, reply in enumerate(replies)]
        if problems := [hits.problem for hits in lists if hits.problem]:
            raise UsageError(f"search must return pairs of a document's number or id and its score, not {problems[0]}")
        return [hits.first(n) for hits in lists]

    def ask(self, queries: list[Any], n: int) -> list[Hits]:
        return self.hits(self.replies(queries, len(queries), n), n)

    def readings(self, replies: list[Any], documents: Axis) -> list[Self]:
        """By numbers, by ids, or both, as whole numbers may be either."""
        if documents.labels is None:
            return [self]
        by_ids = replace(self, number_of={label: number for number, label in enumerate(documents.labels)})
        if any(Hits.of(0, 0, reply).problem for reply in replies):
            return [by_ids]
        knows_some = any((hits.numbers != UNKNOWN).any() for hits in by_ids.hits(replies, 1))
        return [self, by_ids] if knows_some else [self]

    def _numbered(self, reply: Any) -> Any:
        if self.number_of is None:
            return reply
        try:
            return [(self.number_of.get(normalize("NFC", str(name)), UNKNOWN), score) for name, score in reply]
        except (TypeError, ValueError):  # they are no pairs, which `Hits` will say
            return reply
