"""What a service can see of our words. It may prune them, hash them or cut them up, none of which is a fault."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from lsi_audit.cases.services import FEW_TOPICS, texts_of
from lsi_audit.cases.words import spelled
from lsi_audit.core.errors import ACCIDENTS, Refusal
from lsi_audit.model.subject import Subject
from lsi_audit.trial.consulting import Service, scores_of

UNSEEN = 1_500_000  # the first of the words that no corpus has
HITS = 3
# A topic whose words are a third of a query scores about 1/√3, and one with no word in it scores 0.
COUNTS = 0.4
LOST = 0.1
LENGTHS = [25 * 2**step | 1 for step in range(11)]  # of a query, in words. They are odd, so that no count wraps to 0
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


def query_words(subject: Subject) -> int | None:
    """If the service reads only the start of a query, the greatest of some lengths that it reads whole.

    None also if it does not read even the least, which no limit excuses.
    """
    first, second = (FEW_TOPICS.shared_words(topic)[0] for topic in (0, 1))
    queries = {length: spelled([first] * length + [second] * length) for length in LENGTHS}
    places = FEW_TOPICS.places
    service = Service.fitted(
        subject, texts_of(FEW_TOPICS, places), len(FEW_TOPICS.topics), [*queries.values()], len(places)
    )

    def is_read_whole(length: int) -> bool:
        """Its second half counts. A service may refuse what is too long for it, or answer nothing."""
        try:
            return bool(scores_of(service.hits(queries[length], len(places)), len(places))[places.index((1, 0))] > LOST)
        except Refusal as refusal:
            if isinstance(refusal.__cause__, ACCIDENTS):
                raise
            return False

    if is_read_whole(LENGTHS[-1]):
        return None
    return max(takewhile(is_read_whole, LENGTHS), default=None)
