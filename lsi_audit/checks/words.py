"""Words that a service loses by accident, in documents and queries alike, so that it still agrees with itself.

Any word may be dropped on purpose. So each check finds words that count, changes only what no such choice goes by,
and sees whether they still do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lsi_audit.cases.services import FEW_TOPICS, STYLES, texts_of
from lsi_audit.cases.words import spelled, word
from lsi_audit.checks.declaration import EXACT, Holds, Measurements, at, check
from lsi_audit.checks.topics import SPELLINGS, Spelling, spelling_of
from lsi_audit.core.case import Array
from lsi_audit.core.errors import Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.trial.consulting import Service, scores_of
from lsi_audit.trial.trial import Trial
from lsi_audit.trial.vectorizing import vectorized
from lsi_audit.trial.vocabulary import COUNTS, LOST, query_words

BOUND = f"words count if their topic scores over {COUNTS}, and are lost if it scores under {LOST}"
WRAP = 256  # a count that is 0 in eight bits
OFTEN = 3001  # times: over ten times the number of documents, so that any idf of that count is negative
SAMPLED = 40  # rare words
# Of the rare words, the shares that a cap on the vocabulary keeps. A rule on frequency keeps none, or nearly all.
CAPPED = (0.05, 0.8)

on_words = partial(check, tolerance=BOUND, stage=Stage.VECTORIZE, holds=Holds.ALWAYS, topic="lost words")


class Variants(NamedTuple):
    """Texts that have the same words."""

    difference: str
    texts: list[str]
    mistake: mistakes.Mistake = mistakes.LOST_BY_PLACE


@on_words("words.anywhere", families=("topics",), symptom="words are lost, depending on where or how often they occur")
def count_anywhere(trial: Trial) -> Measurements:
    """Words that count in a text count wherever they stand in it, and however often."""
    _spelling(trial)
    # A service may read only the start of a text. These are longer than any of those in a style.
    long = _rotations([spelled(FEW_TOPICS.shared_words(topic) * 3) for topic in range(3)])
    # These are equally long, as one ends in a word that no document has.
    unseen = word(FEW_TOPICS.words)
    repeats = [f"{spelled([0] * WRAP)} {last}" for last in (unseen, word(0))]
    styled = list(_in_each_style())
    texts = [*long, *repeats, unseen, *(text for group in styled for text in group.texts)]
    service = Service.of_trial(trial, texts, len(FEW_TOPICS.places))
    if (_topic_scores(service, [unseen]) < LOST).all():  # or it is cut up, and its parts count
        yield _none_is_lost(service, Variants("one occurrence more", repeats, mistakes.WRAPPED))
    if (_topic_scores(service, long)[:, :3] > COUNTS).all():
        yield from (_none_is_lost(service, group) for group in styled)


def _in_each_style() -> Iterator[Variants]:
    first, plain, last = ([word(term) for term in FEW_TOPICS.shared_words(topic)] for topic in range(3))
    for label, style in STYLES.items():
        yield Variants(f"another order, among {label}", _rotations([style(first), " ".join(plain), style(last)]))


def _rotations(parts: list[str]) -> list[str]:
    return [" ".join(parts[start:] + parts[:start]) for start in range(len(parts))]


def _none_is_lost(service: Service, group: Variants) -> Measurement:
    scores = _topic_scores(service, group.texts)
    is_lost = (scores < LOST) & (scores.max(axis=0) > COUNTS)
    variant, topic = np.unravel_index(is_lost.argmax(), is_lost.shape)
    number = FEW_TOPICS.places.index((int(topic), 0))
    kept = holds(
        f"the query finds text {number + 1}",
        not is_lost.any(),
        right=f"a score of {scores[:, topic].max():.2f}, as the same words get with {group.difference}",
        given=f"{scores[variant, topic]:.2f}",
    )
    return at(None, kept, asked=group.texts[variant], text=number, mistake=group.mistake)


@on_words("words.each", families=("topics",), symptom="one word of the vocabulary is ignored")
def each_counts(trial: Trial) -> Measurements:
    """No single word is lost while rarer and commoner ones count, as the first or last of a vocabulary may be."""
    plain = _spelling(trial)
    lost = []
    for number in range(SPELLINGS):
        terms = _lost_terms(replace(plain, first=number * 100_003))
        if len(terms) != 1:
            yield holds("no single word is lost", True)
            return
        lost += terms
    frequencies = np.bincount([term for place in FEW_TOPICS.places for term in FEW_TOPICS.document(*place)])
    is_by_frequency = np.isin(frequencies[lost], [frequencies.min(), frequencies.max()]).all()
    number = next(j for j, place in enumerate(FEW_TOPICS.places) if lost[0] in FEW_TOPICS.document(*place))
    kept = holds(
        f"the query finds text {number + 1}",
        is_by_frequency,
        right="its topic, as every other word does",
        given=f"nothing. One word is lost in each of {SPELLINGS} spellings",
    )
    yield at(None, kept, asked=word(lost[0]), text=number, mistake=mistakes.ONE_WORD_LOST)


def _lost_terms(spelling: Spelling) -> list[int]:
    places = FEW_TOPICS.places
    words = [word(spelling.first + term) for term in range(FEW_TOPICS.words)]
    service = Service.fitted(spelling.subject, spelling.corpus(places), len(FEW_TOPICS.topics), words, len(places))
    return np.flatnonzero(_topic_scores(service, words).max(axis=1) < LOST).tolist()


@on_words("words.common", families=("vocabulary",), symptom="in a large vocabulary, common words are lost")
def common_ones_stay(trial: Trial) -> Measurements:
    """A cap on the vocabulary does not drop the words of a whole topic while it keeps words that occur once."""
    written = trial.case.source.written
    if written is None or list(written.documents[1:]) != texts_of(FEW_TOPICS, FEW_TOPICS.places):
        raise Unsupported("the case is not a text of rare words beside the topics")
    crowd, *documents = written.documents
    words = crowd.split()
    rare = words[:: max(1, len(words) // SAMPLED)]
    queries = [spelled(FEW_TOPICS.shared_words(topic)) for topic in range(len(FEW_TOPICS.topics))]
    service = Service.of_trial(trial, queries + rare, len(written.documents))
    is_lost = _topic_scores(service, queries, before=1).diagonal() < LOST
    if not is_lost.any():
        yield holds("each topic is found", True)
        return
    share = np.mean([_scores(service, query, len(written.documents))[0] > COUNTS for query in rare])
    alone = Service.fitted(trial.subject, documents, len(queries), queries, len(documents))
    if CAPPED[0] < share < CAPPED[1] and (_topic_scores(alone, queries).diagonal() > COUNTS).all():
        found = holds(
            "the query finds its topic",
            False,
            right=f"its topic, as it does without the {len(words):,} words of text 1",
            given=f"nothing, though {share:.0%} of the words that occur only in text 1 are kept",
        )
        yield at(None, found, asked=queries[int(is_lost.argmax())], mistake=mistakes.CAPPED)


@on_words(
    "words.repeated",
    tolerance=EXACT,
    families=("topics",),
    topic="idf",
    symptom="a word that one document repeats loses its weight in all",
)
def keep_their_sign(trial: Trial) -> Measurements:
    """A word's weight does not change its sign when one document repeats it."""
    spelling = _spelling(trial)
    if not trial.shows("vectorize"):
        raise Unsupported("the subject offers no vectorize()")
    documents = spelling.corpus(FEW_TOPICS.places)

    def weights(first: str) -> Array:
        service = Service.fitted(trial.subject, [first, *documents[1:]], trial.case.k, [word(0)], 1)
        vector = vectorized(service.model, [word(0)], 1)
        return np.array(vector.data[vector.data != 0])

    before = weights(documents[0])
    after = weights(f"{documents[0]} {spelled([0] * OFTEN)}")
    if len(before) == len(after) == 1:  # so the word is one term
        same = holds(
            f"the query's weight keeps its sign, once text 1 has that word {OFTEN:,} times more",
            before[0] * after[0] > 0,
            right=float(before[0]),
            given=float(after[0]),
        )
        yield at(None, same, asked=word(0), text=0, mistake=mistakes.NEGATIVE_IDF)


@on_words(
    "words.whole_query",
    families=("topics",),
    stage=Stage.SEARCH,
    topic="long queries",
    realistic=False,
    symptom="it reads only the start of a long query",
)
def whole_query(trial: Trial) -> Measurements:
    """The end of a long query counts. A limit may be meant, and the other checks stay within it."""
    _spelling(trial)
    _ = trial.answer
    words = query_words(trial.subject)
    given = f"it reads {words} words, and not all of {4 * (words or 0)}"
    yield holds("the end of a long query counts", words is None, right="all words are read", given=given)


def _spelling(trial: Trial) -> Spelling:
    spelling = spelling_of(trial)
    if trial.subject.input != "texts" or spelling.topics != FEW_TOPICS:
        raise Unsupported("it needs a subject that takes texts, and the case with the fewest topics")
    return spelling


def _topic_scores(service: Service, queries: Sequence[str], before: int = 0) -> Array:
    """For each query, the best score in each topic. So many other documents come `before` the topics'."""
    topic_of = np.array([topic for topic, _ in FEW_TOPICS.places])
    scores = np.array([_scores(service, query, before + len(topic_of))[before:] for query in queries])
    return np.column_stack([scores[:, topic_of == topic].max(axis=1) for topic in range(len(FEW_TOPICS.topics))])


def _scores(service: Service, query: str, documents: int) -> Array:
    try:
        return scores_of(service.hits(query, documents), documents)
    except Refusal:  # as of a query with no known word
        return np.zeros(documents)
