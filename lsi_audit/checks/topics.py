"""A service by its hits alone, on the disjoint topics of `oracles.topics`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from lsi_audit.cases.services import counts_of, texts_of
from lsi_audit.cases.words import spelled, word
from lsi_audit.checks.declaration import Holds, Measurements, at, check
from lsi_audit.core.case import Array, Step
from lsi_audit.core.errors import ACCIDENTS, Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.hits import Hits
from lsi_audit.model.members import method
from lsi_audit.model.subject import Subject
from lsi_audit.trial.consulting import Service, scores_of
from lsi_audit.trial.trial import Trial, called, offered
from lsi_audit.trial.vocabulary import sees_whole_words, unseen_queries
from lsi_audit.trial.weighting import in_form
from oracles import Topics

Places = list[tuple[int, int]]  # the topic and the half of each document

# The answer is 1 or 0. Two shared words that a hash has joined move it by a tenth, and a lost or split topic by half.
ALLOWED = 0.2
ITSELF = 0.002  # in a text's score with itself, which is of second order in the error of its vector
ASKED = 24  # topics
SPELLINGS = 4  # in each of which a topic must go wrong, as two words may share a hash in one
LINKS = 7  # words that join the topics of the control corpus
BOUND = f"{ALLOWED} or twice the accuracy, in each of {SPELLINGS} spellings, and only if these words are kept whole"

on_topics = partial(check, oracle=True, holds=Holds.ALWAYS, against="a closed form")


@dataclass(frozen=True)
class Spelling:
    """Topics in the form that a subject takes, with words from the `first` on."""

    subject: Subject
    topics: Topics
    first: int = 0

    def corpus(self, places: Places) -> Any:
        if self.subject.input == "texts":
            return texts_of(self.topics, places, self.first)
        return in_form(self.subject, counts_of(self.topics, places))

    def query(self, topic: int) -> Any:
        return self._query_of(self.topics.query(topic, topic % 2))

    @property
    def mixed_query(self) -> Any:
        """Its scores depend on the weights of a rarer and a commoner word."""
        return self._query_of(self.topics.query(0, 0) + self.topics.shared_words(1)[:1])

    def _query_of(self, terms: list[int]) -> Any:
        if self.subject.input == "texts":
            return spelled(terms, self.first)
        return np.isin(np.arange(self.topics.words), terms).astype(float)

    @property
    def asked(self) -> list[int]:
        """Topics of all sizes, from the first to the last."""
        return np.unique(np.linspace(0, len(self.topics.topics) - 1, ASKED).astype(int)).tolist()

    @property
    def queries(self) -> list[Any]:
        return [self.query(topic) for topic in self.asked]

    def fitted(self, places: Places) -> Service:
        return Service.fitted(self.subject, self.corpus(places), len(self.topics.topics), self.queries, depth(places))


def text_of(query: object) -> str:
    """A query as a failure shows it. A vector has no text."""
    return query if isinstance(query, str) else ""


def depth(places: Places) -> int:
    """Hits enough for the largest topic, and some more."""
    return int(np.bincount([topic for topic, _ in places]).max()) + 5


@on_topics(
    "topics.hits",
    BOUND,
    stage=Stage.SEARCH,
    families=("topics", "library"),
    symptom="a query does not find just its topic",
)
def hits(trial: Trial) -> Measurements:
    """With k disjoint topics at rank k, a query scores 1 with all of its topic and 0 with all other documents."""
    plain = spelling_of(trial)
    places = plain.topics.places

    def attempt(spelling: Spelling) -> dict[int, Measurement]:
        service = (
            Service.of_trial(trial, plain.queries, depth(places)) if spelling is plain else spelling.fitted(places)
        )
        return _measured(service, spelling, places)

    try:
        yield from _confirmed(plain, attempt)
    except Refusal as refusal:
        is_a_limit = trial.case.matrix.shape[1] > 2000 or trial.case.k > 60
        if is_a_limit and not isinstance(refusal.__cause__, ACCIDENTS):
            raise
        if _keeps_the_words(plain):
            yield at(
                refusal.stage or Stage.FIT, holds("these texts are answered", False, right="an answer", given=refusal)
            )


@on_topics(
    "topics.add",
    BOUND,
    stage=Stage.ADD,
    families=("topics",),
    standalone=True,
    symptom="hits are wrong after documents are added",
)
def add(trial: Trial) -> Measurements:
    """The same holds after `add_documents` has given each topic more documents, however it takes them in.

    And an added text on two topics scores 1 with itself, so it went through the same steps as a query.
    """
    on_the_topics = list(_after(trial, Step.ADD))
    yield from on_the_topics
    if all(measurement.margin <= 1 for measurement in on_the_topics):  # or their numbers may be what is wrong
        yield from _added_texts_find_themselves(trial)


@on_topics(
    "topics.merge",
    BOUND,
    stage=Stage.MERGE,
    families=("topics",),
    standalone=True,
    symptom="hits are wrong after a merge",
)
def merge(trial: Trial) -> Measurements:
    """The same holds after `merge` with a model of the same topics."""
    yield from _after(trial, Step.MERGE)


def spelling_of(trial: Trial) -> Spelling:
    written = trial.case.written
    if written is None or written.topics is None:
        raise Unsupported("the case is not one of disjoint topics")
    return Spelling(trial.subject, written.topics)


def _after(trial: Trial, step: Step) -> Measurements:
    plain = spelling_of(trial)
    offered(called(method, trial.model, step), f"{step}()")
    first = plain.topics.places
    if len(first) > 1000:
        return
    later = first[::-1]  # the same documents again, which keeps each word's share of them

    def attempt(spelling: Spelling) -> dict[int, Measurement]:
        service = spelling.fitted(first)
        # What is wrong before the step is no fault of it. The queries also fill any cache.
        if any(measurement.margin > 1 for measurement in _measured(service, spelling, first, 2).values()):
            return {}
        update = offered(called(method, service.model, step), f"{step}()")
        try:
            called(update, spelling.corpus(later) if step is Step.ADD else spelling.fitted(later).model)
            return _measured(Service.of(trial.subject, service.model), spelling, first + later)
        except Refusal as refusal:
            if not isinstance(refusal.__cause__, ACCIDENTS):
                raise
            return {0: holds(f"{step} and the queries after it return", False, right="no exception", given=refusal)}

    given = "texts[::-1]" if step is Step.ADD else f"fit(texts[::-1], {trial.case.k})"
    calls = (f"model = fit(texts, {trial.case.k})", "# put the queries to it", f"model.{step}({given})")
    for measurement in _confirmed(plain, attempt):
        yield at(None, measurement, calls)


def _added_texts_find_themselves(trial: Trial) -> Measurements:
    subject = trial.subject
    if subject.input != "texts" or subject.raw_query or subject.overlap is not None or trial.case.k > 12:
        return
    spelling = spelling_of(trial)
    topics = spelling.topics
    corpus = spelling.corpus(topics.places)
    # Rarer words of one topic with a commoner one of another, once and often
    mixed = [spelled(topics.query(0, 0) + topics.shared_words(1)[:1] * count) for count in (1, 20)]
    total = len(corpus) + len(mixed)

    def own_scores(service: Service) -> Array:
        return np.array([scores_of(service.hits(text, total), total)[j] for j, text in enumerate(mixed, len(corpus))])

    # What a new fit of the same texts gets wrong too is no fault of the step.
    if np.abs(1 - own_scores(Service.fitted(subject, corpus + mixed, trial.case.k, mixed, total))).max() > ITSELF / 10:
        return
    model = trial.fit()
    called(offered(called(method, model, Step.ADD), f"{Step.ADD}()"), mixed.copy())
    for text, score in zip(mixed, own_scores(Service.of(subject, model)).tolist(), strict=True):
        measurement = Measurement(
            "how far an added text's score with itself is from 1", abs(1 - score), ITSELF, right=1.0, given=score
        )
        calls = (f"model = fit(texts, {trial.case.k})", "model.add_documents([query])")
        # With no score at all, it was lost or has another number.
        yield at(None, measurement, calls, asked=text, mistake=mistakes.ADDED_OTHERWISE if score else None)


def _confirmed(plain: Spelling, attempt: Callable[[Spelling], dict[int, Measurement]]) -> Measurements:
    """The worst topic. One that is off counts only if it is so in every spelling, and its words are all seen."""
    by_topic = attempt(plain)
    wrong = {topic for topic, measurement in by_topic.items() if measurement.margin > 1}
    for number in range(1, SPELLINGS if plain.subject.input == "texts" else 1):
        if wrong:
            other = replace(plain, first=number * 100_003)
            if not _keeps_the_words(other):
                return
            wrong &= {topic for topic, measurement in attempt(other).items() if measurement.margin > 1}
    counted = [measurement for topic, measurement in by_topic.items() if topic in wrong or measurement.margin <= 1]
    if counted:
        yield max(counted, key=lambda measurement: measurement.margin)


def _keeps_the_words(spelling: Spelling) -> bool:
    """Asked on the same documents, shuffled and joined by a few more words, so that any rank shows every word."""
    if spelling.subject.input != "texts":
        return True
    topics = spelling.topics
    order = np.random.default_rng(0).permutation(len(topics.places)).tolist()
    documents = spelling.corpus([topics.places[j] for j in order])
    control = [f"{text} {word(spelling.first + topics.words + j % LINKS)}" for j, text in enumerate(documents)]
    # Pruning goes by frequency, so the rarest and the commonest words tell.
    by_size = sorted(range(len(topics.topics)), key=lambda topic: topics.topics[topic].halves)
    terms = [term for topic in by_size[:4] for term in topics.query(topic, 0)]
    terms += topics.shared_words(max(by_size, key=lambda topic: sum(topics.topics[topic].halves)))[:2]
    words = [word(spelling.first + term) for term in terms]
    try:
        return sees_whole_words(spelling.subject, control, 2, words, unseen_queries(8, 8, spelling.first), leaks=2)
    except Refusal:
        return False


def _measured(service: Service, spelling: Spelling, places: Places, times: int = 1) -> dict[int, Measurement]:
    """By topic. `times` asks for as many hits as so many copies of the corpus would need."""
    topic_of = np.array([topic for topic, _ in places])
    n = depth(places * times)
    return {
        topic: _of_one(service, query, service.hits(query, n), (topic_of == topic).astype(float))
        for topic, query in zip(spelling.asked, spelling.queries, strict=True)
    }


def _allowed(subject: Subject) -> float:
    """A loose sketch mixes topics, which moves a score by up to about twice the error of its values."""
    allowed = max(ALLOWED, 2 * (subject.accuracy or 0))
    return allowed if allowed < 1 else inf  # a score of 1 can then not be told from one of 0


def _of_one(service: Service, query: Any, found: Hits, right: Array) -> Measurement:
    subject = service.subject
    allowed = _allowed(subject)
    given = scores_of(found, len(right))
    is_own = right > 0
    if subject.raw_query and given[is_own].max() > 0:  # each score is times the query's share in the kept space
        given /= given[is_own].max()
    errors = np.abs(given - right)
    if subject.overlap is not None:  # its search may miss some hits
        is_returned = np.isin(np.arange(len(right)), found.numbers)
        if is_returned[is_own].mean() >= subject.overlap / 2:
            errors[~is_returned] = 0
    at_worst = int(errors.argmax())
    whose = "its own topic" if is_own[at_worst] else "another topic"
    found_own = f"{(given[is_own] > 1 - allowed).sum()} of the topic's {is_own.sum()} texts score 1"
    evidence = Measurement(
        f"the score of text {at_worst + 1}, which is of {whose}",
        float(errors[at_worst]),
        allowed,
        right=float(right[at_worst]),
        given=found.problem or f"{given[at_worst]:.3g}; {found_own}",
    )
    return at(service.stage, evidence, asked=text_of(query), text=at_worst)
