"""Recognise a subject's weighting and convention from its answers. A wrong guess accuses, so doubt means unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from lsi_audit.cases import texts
from lsi_audit.cases.truth import solve
from lsi_audit.cases.words import spelled, word
from lsi_audit.core.case import Case
from lsi_audit.core.errors import SubjectFault, Unsupported
from lsi_audit.diagnosis.readings import reading_of
from lsi_audit.diagnosis.stages import verdicts_on
from lsi_audit.model.convention import OF_CODE, Convention
from lsi_audit.model.inference import Inferred, infer, of_scores
from lsi_audit.model.reading import Reading
from lsi_audit.model.subject import Subject
from lsi_audit.model.weightings import WEIGHTINGS
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import Trial, prepared, trial_for
from lsi_audit.trial.vocabulary import sees_whole_words, unseen_queries

FITS = 1e-4  # a misfit that float32 passes, and that no other convention does
SINGLE = 1e-5  # 100 of float32's ε
RAW_QUERY = Convention(1, raw_query=True)
# One word is in every document, two are in one alone, and one count is large.
RARE_AND_COMMON = [
    [2, 1, 3, 1, 1, 2, 1],
    [9, 0, 0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0, 1, 0],
    [1, 4, 0, 2, 0, 0, 1],
    [0, 1, 1, 0, 30, 0, 0],
    [1, 1, 2, 5, 1, 0, 1],
    [0, 0, 3, 0, 2, 4, 1],
]
MANY_WORDS = 110_000  # more than any usual limit on a vocabulary, and than the ladder has
MANY_DOCUMENTS = 3_000


def recognised_weighting(subject: Subject, trials: list[Trial]) -> str | None:
    """The one that explains those answers, and rare and common words alike, in a small corpus and in large ones."""
    if not trials:
        return None
    name = min(WEIGHTINGS, key=lambda name: min(_weights_misfit(trial, name) for trial in trials))
    counts = np.array(RARE_AND_COMMON, float)
    case = Case(counts, 3, np.vstack([np.eye(len(counts))[:3] + np.eye(len(counts))[3], counts.T[:2]]))
    try:
        extremes = trial_for(
            replace(trials[0].subject, weighting=name), case, solve(case, compare=False, quick=True)[0]
        )
        misfit = max(_weights_misfit(extremes, name), min(_weights_misfit(trial, name) for trial in trials))
        # One that refuses ordinary queries cannot be asked about its words, so its values must do.
        is_mute = all(trial.answer.refusals for trial in trials)
        return name if misfit < FITS and (is_mute or _keeps_every_word(subject)) else None
    except (SubjectFault, Unsupported):
        return None


def _keeps_every_word(subject: Subject) -> bool:
    """A limit on the vocabulary, a least share of the documents, or a hash shows only in a large corpus."""
    if subject.input != "texts":
        return True
    links = [spelled([j % 3, (j + 1) % 3, 3 + j % 4]) for j in range(MANY_DOCUMENTS)]
    long_texts = [f"{links[j]} {spelled(range(10 + j, MANY_WORDS, 8))}" for j in range(8)]
    some_words = [word(term) for term in np.linspace(10, MANY_WORDS - 1, 24).astype(int).tolist()]
    try:
        is_wide = sees_whole_words(subject, long_texts, 4, some_words, unseen_queries(5, 40), leaks=0)
        return is_wide and sees_whole_words(
            subject, [*links, spelled([0, 9])], 2, [word(9)], unseen_queries(1, 1), leaks=0
        )
    except Unsupported:  # it takes no queries
        return True


def with_common_words(seed: int) -> Case:
    """Each word is in about a third of 60 documents, which any usual pruning keeps."""
    random = texts.stream(seed)
    counts = (
        (random.random_sample((10, 60)) < 0.3)
        * random.randint(1, 5, size=(10, 60))
        * (1.0 + (np.arange(10) < 2)[:, None])
    )
    return Case(counts, 3, counts.T[counts.any(axis=0)][:3])


def best_convention(readings: list[Reading], scalings: Sequence[float]) -> Inferred | None:
    """On the call that fits best, as some faults show only in some. A mistake in the queries must not hide it."""
    found = [inferred for reading in readings for other in _recoded(reading) if (inferred := infer(other, scalings))]
    if readings[0].documents is None and readings[0].projections is None and 1 in scalings:
        found += [
            inferred for reading in readings if (inferred := of_scores(reading, [RAW_QUERY])) and inferred.misfit < FITS
        ]
    return min(found, key=lambda inferred: inferred.misfit, default=None)


def _recoded(reading: Reading) -> Iterator[Reading]:
    yield reading
    if reading.documents is None:
        yield from (replace(reading, queries=queries) for ways in reading.miscoded.values() for queries in ways)


def scores_the_raw_query(reading: Reading) -> bool:
    """Only a query that lies partly outside the kept space can show that."""
    return _scores_misfit(reading, [RAW_QUERY]) < FITS < _scores_misfit(reading, [Convention(1)]) / 10


def has_single_errors(trials: list[Trial]) -> bool:
    """Whether the answers are off for float64, and all by no more than float32 would leave on such easy cases."""
    verdicts = [verdict for trial in trials for stage in trial.answer.stages for verdict in verdicts_on(trial, stage)]
    errors = [verdict.worst for verdict in verdicts if verdict.worst and verdict.status == "fail"]
    return bool(errors) and all(error.is_within(SINGLE) for error in errors)


def _scores_misfit(reading: Reading, candidates: list[Convention]) -> float:
    """Against the true coordinates."""
    inferred = of_scores(replace(reading, documents=None, projections=None), candidates)
    return inferred.misfit if inferred else inf


def _weights_misfit(answered: Trial, name: str) -> float:
    """The same answer against that weighting: by its values if it has them, and else by its first stage."""
    subject = replace(answered.subject, weighting=name)
    trial = Trial.of_model(subject, *prepared(subject, answered.case.source, answered.truth), answered.model)
    if not isinstance(trial.outcome, Answer):
        return inf
    answer = trial.answer
    if answer.s is not None:
        return float(np.abs(np.sort(answer.s)[::-1] / trial.truth.s[: trial.case.k] - 1).max())
    inferred = best_convention([probe_reading(trial)], OF_CODE.scalings)
    return inferred.misfit if inferred else inf


def probe_reading(trial: Trial) -> Reading:
    """With its hits as scores, so that a fault in their order does not hide the convention."""
    reading = reading_of(trial)
    assert reading
    return replace(reading, scores=trial.scores.rows, hits=()) if trial.scores else reading
