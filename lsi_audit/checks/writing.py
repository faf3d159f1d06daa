"""Texts as people write them. No tokeniser is assumed."""

from functools import partial

import numpy as np

from lsi_audit.cases.services import EMPTY
from lsi_audit.checks.declaration import Holds, Measurements, Staged, at, check
from lsi_audit.core.case import Written
from lsi_audit.core.errors import ACCIDENTS, Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds, worst
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits, some_documents
from lsi_audit.model.members import method
from lsi_audit.trial.consulting import Service, scores_of
from lsi_audit.trial.trial import Trial, called, offered
from lsi_audit.trial.vectorizing import vectorized
from lsi_audit.trial.weighting import is_read_whole

# A score of 1 may be rounded to two decimals. A sketch's own vectors may be off by more on a real corpus.
ALLOWED = 0.01
ALLOWED_ON_REAL_TEXTS = 0.05
STRAY = 0.02  # of a user's texts, which may lie outside the kept space and score noise
SAMPLED = 200  # of a user's texts
SPACES = ("\n", "\r\n", "\t")
WORDY = 5  # words: a shorter text may hold nothing but stop words

on_texts = partial(check, holds=Holds.ALWAYS, families=("prose",))


@on_texts(
    "vectorize.same",
    "10⁻⁶ of the vector's largest weight",
    stage=Stage.VECTORIZE,
    standalone=True,
    symptom="a text's vector depends on the texts beside it",
)
def one_vector(trial: Trial) -> Measurements:
    """`vectorize` gives a text one vector: alone, with the corpus, or in another batch."""
    documents = list(_written(trial).documents)
    chosen = _chosen(trial)[:40]
    texts = [documents[j] for j in chosen]
    model = Service.of_trial(trial, texts, 1).model if trial.remote else trial.model
    offered(called(method, model, "vectorize"), "vectorize()")
    right = vectorized(model, documents, len(documents))
    batches = {"in a batch of other texts": chosen[::-1]} | {f"alone, as text {j + 1}": [j] for j in chosen}
    for how, numbers in batches.items():
        given = vectorized(model, [documents[j] for j in numbers], len(numbers))
        if given.shape[0] != right.shape[0]:
            yield holds(f"the number of terms, {how}", False, right=right.shape[0], given=given.shape[0])
            return
        errors = abs(given - right[:, numbers]).max(axis=0).toarray().ravel()
        measurement = worst(f"a text's vector, {how}", errors, 1e-6 * abs(right[:, numbers]).max() + 1e-300, unit=0)
        yield at(Stage.VECTORIZE, measurement, text=numbers[int(errors.argmax())])


@on_texts(
    "text.self",
    f"{ALLOWED}; on your own texts {ALLOWED_ON_REAL_TEXTS}, for all but {STRAY:.0%}",
    stage=Stage.SEARCH,
    indirect=True,
    symptom="a document's own text does not find it",
)
def finds_itself(trial: Trial) -> Measurements:
    """A document's own text finds it, with a score as high as any, however it is written."""
    written = _written(trial)
    chosen = [j for j in _chosen(trial) if not written.labels or written.labels[j] != EMPTY]
    chosen = [j for j in chosen if is_read_whole(trial.subject, written.documents[j])]
    n = len(written.documents) if written.labels else min(50, len(written.documents))
    respaced = [written.documents[0].replace(" ", space) for space in SPACES] if written.labels else []
    service = Service.of_trial(trial, [written.documents[j] for j in chosen] + respaced, n)
    lists = {j: service.hits(written.documents[j], n) for j in chosen}
    # A service may have pruned every word of a text.
    measurements = [_own_score(service, written, j, hits) for j, hits in lists.items() if _finds_something(hits)]
    if written.labels:
        plain = [j for j in chosen if not written.labels[j]]
        if all(_finds_something(lists[j]) for j in plain):  # so it sees the plain words, which each of these has
            yield from (_own_score(service, written, j, hits) for j, hits in lists.items())
            yield from (_with_other_spaces(service, written, query) for query in respaced)
            yield from _best_comes_first(service, written, plain[0])
    elif measurements:
        measurements.sort(key=lambda measurement: -measurement.margin)
        yield measurements[int(STRAY * len(measurements))]


@on_texts(
    "text.answered",
    stage=Stage.FIT,
    topic="exceptions",
    standalone=True,
    symptom="it raises an exception on ordinary texts",
)
def is_answered(trial: Trial) -> Measurements:
    """No text, as a document or as a query, makes the subject raise by accident. It may refuse an empty one."""
    written = _written(trial)
    queries = [written.documents[j] for j in _chosen(trial)[:40]] + ["", " ", "?!", "unheard of", "The 1 of É"]
    query = ""
    try:
        service = Service.of_trial(trial, queries, 3)
        for query in queries:
            _ask_allowing_refusal(service, query)
        if refusal_of_all := _refusal_of_all(service, queries):
            answered = holds("some text is answered", False, right="an answer", given=refusal_of_all)
            yield at(service.stage, answered, asked=queries[0])
    except Refusal as refusal:
        if not isinstance(refusal.__cause__, ACCIDENTS):
            raise
        yield at(refusal.stage, holds("each text is answered", False, right="an answer", given=refusal), asked=query)
    yield holds("each text is answered", True)


@check(
    "text.scripts",
    holds=Holds.ALWAYS,
    stage=Stage.VECTORIZE,
    families=("scripts",),
    topic="other scripts",
    standalone=True,
    realistic=False,
    symptom="it cannot tell apart documents in another script",
)
def tells_scripts_apart(trial: Trial) -> Measurements:
    """Texts in another alphabet are found as those in plain letters are. A tokeniser may be meant to drop them."""
    written = _written(trial)
    is_users = trial.case.source.asked is not None
    if is_users:
        yield from _on_their_scripts(trial, written)
        return
    if len(written.labels) != len(written.queries):
        raise Unsupported("the case has no topics in other scripts")
    service = Service.of_trial(trial, written.queries, 1)
    firsts = {
        label: _first_hit(service, written, query) for label, query in zip(written.labels, written.queries, strict=True)
    }
    # The last plain topic and its query show whether the service works at all.
    if firsts.pop(""):
        lost = [label for label, is_found in firsts.items() if not is_found]
        query = written.queries[list(written.labels).index(lost[0])] if lost else ""
        given = f"it finds nothing, or other texts, in: {', '.join(lost)}"
        yield at(None, holds("a text in another script finds its own topic", not lost, given=given), asked=query)


def _first_hit(service: Service, written: Written, query: str) -> bool:
    """Whether the best hit for a document's text shares most of its words."""
    hits = _ask_allowing_refusal(service, query, 1)
    if not (_finds_something(hits) and 0 <= hits.numbers[0] < len(written.documents)):
        return False
    return 2 * len(set(written.documents[hits.numbers[0]].split()) & set(query.split())) > len(query.split())


def _on_their_scripts(trial: Trial, written: Written) -> Measurements:
    """Most of a user's texts in another script find nothing, though they have words that other texts have too."""

    def is_foreign(text: str) -> bool:
        letters = [letter for letter in text if letter.isalpha()]
        return len(text.split()) >= WORDY and 2 * sum(not letter.isascii() for letter in letters) > len(letters)

    foreign = [text for text in written.documents if is_foreign(text)]
    if len(foreign) < 20:  # the words of fewer may all be too rare to keep
        raise Unsupported("few of the texts are in another script")
    texts = [foreign[j] for j in some_documents(len(foreign), 0, SAMPLED)]
    service = Service.of_trial(trial, texts, 10)
    lost = [text for text in texts if not _finds_its_like(service, written, text)]
    yield holds(
        "texts in another script find themselves",
        2 * len(lost) <= len(texts),
        given=f"{len(lost)} of {len(texts)} do not",
    )


def _finds_its_like(service: Service, written: Written, text: str) -> bool:
    hits = _ask_allowing_refusal(service, text, 10)
    exists = (hits.numbers >= 0) & (hits.numbers < len(written.documents)) & (np.nan_to_num(hits.scores) > 0)
    words = set(text.split())
    return any(2 * len(words & set(written.documents[j].split())) > len(words) for j in hits.numbers[exists].tolist())


def _written(trial: Trial) -> Written:
    written = trial.case.source.written
    if written is None or trial.subject.input != "texts":
        raise Unsupported("the case is not one of texts")
    return written


def _chosen(trial: Trial) -> list[int]:
    """The documents to ask about: the special ones with a plain one of each topic, or a sample of a user's."""
    written = _written(trial)
    if len(written.labels) != len(written.documents):
        return some_documents(len(written.documents), 0, SAMPLED).tolist()
    special = [j for j, label in enumerate(written.labels) if label]
    by_first_word: dict[str, int] = {}
    for j, text in enumerate(written.documents):
        if j not in special:
            by_first_word.setdefault(text.partition(" ")[0], j)
    first, *others = by_first_word.values()
    return [first, *special, *others]


def _finds_something(hits: Hits) -> bool:
    return bool(np.nan_to_num(hits.scores).any())


def _ask_allowing_refusal(service: Service, query: str, n: int = 3) -> Hits:
    try:
        return service.hits(query, n)
    except Refusal as refusal:
        if isinstance(refusal.__cause__, ACCIDENTS):
            raise
        return Hits(0, n)


def _refusal_of_all(service: Service, queries: list[str]) -> Refusal | None:
    refusals = []
    for query in queries:
        try:
            service.hits(query, 3)
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            return None
    return refusals[0]


def _own_score(service: Service, written: Written, number: int, hits: Hits) -> Staged:
    scores = scores_of(hits, len(written.documents))
    best = scores.max()
    own = scores[number]
    if number not in hits.numbers and (len(hits.numbers) == hits.n or service.subject.overlap is not None):
        own = (
            best if service.subject.overlap is not None else np.nan_to_num(hits.scores).min()
        )  # others may tie with it
    right = best if service.subject.raw_query and best > 0 else 1.0
    label = written.labels[number] if written.labels else ""
    what = f"how far from 1 text {number + 1} scores with itself" + (f", which has {label}" if label else "")
    allowed = ALLOWED if written.labels else ALLOWED_ON_REAL_TEXTS
    measurement = Measurement(what, abs(1 - own / right), allowed, right=float(right), given=float(own))
    return at(service.stage, measurement, asked=written.documents[number], text=number)


def _with_other_spaces(service: Service, written: Written, query: str) -> Staged:
    """Whatever it takes for a word, a line break or a tab ends one. The first text has copies, so any hit will do."""
    hits = _ask_allowing_refusal(service, query, len(written.documents))
    found = holds(
        "text 1 finds something, with line breaks or tabs for its spaces", _finds_something(hits), given=hits.shown()
    )
    return at(service.stage, found, asked=query, text=0)


def _best_comes_first(service: Service, written: Written, number: int) -> Measurements:
    """An empty document's NaN may sort before every score."""
    if service.subject.is_program:
        return
    query = written.documents[number]
    hits = service.hits(query, 1)
    first = holds(f"the first hit for text {number + 1} has a score", _finds_something(hits), given=hits.shown())
    yield at(service.stage, first, asked=query, text=number)
