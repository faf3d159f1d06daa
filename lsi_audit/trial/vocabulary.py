"""What a service can see of our words. It may prune them, hash them or cut them up, none of which is a fault."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lsi_audit.cases.words import spelled
from lsi_audit.core.errors import Refusal
from lsi_audit.model.subject import Subject
from lsi_audit.trial.consulting import Service

UNSEEN = 1_500_000  # the first of the words that no corpus has
HITS = 3
Answer = tuple[tuple[int, float], ...]


def unseen_queries(count: int, words: int, first: int = 0) -> list[str]:
    return [spelled(range(i * words, (i + 1) * words), UNSEEN + first % 100_000) for i in range(count)]


def sees_whole_words(
    subject: Subject, corpus: list[str], k: int, words: Sequence[str], unseen: Sequence[str], leaks: int
) -> bool:
    """Whether each of those words has an answer of its own, and the unseen queries all share one, but for so many.

    The corpus must be connected, so that each word has a part in the first component.
    """
    service = Service.fitted(subject, corpus, k, [*words, *unseen], HITS)
    usual, count = Counter(_answer(service, query) for query in unseen).most_common(1)[0]
    return len(unseen) - count <= leaks and all(_answer(service, word) not in (usual, ()) for word in words)


def _answer(service: Service, query: str) -> Answer:
    try:
        hits = service.hits(query, HITS)
    except Refusal:  # as of a query with no known word
        return ()
    pairs = zip(hits.numbers.tolist(), np.nan_to_num(hits.scores).tolist(), strict=True)
    return tuple((number, score) for number, score in pairs if score)
