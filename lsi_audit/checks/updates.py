"""A model that takes in documents, is merged, or is saved and loaded."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from lsi_audit.checks import answers, cosines, factors, queries, search
from lsi_audit.checks.declaration import Holds, Measurements, Share, at, check
from lsi_audit.checks.properties import agree
from lsi_audit.core.case import Array, Case, Step, lengths
from lsi_audit.core.errors import Broken, Refusal, Unsupported
from lsi_audit.core.measurement import Judgement, Measurement, holds, judge, worst
from lsi_audit.core.stages import Stage
from lsi_audit.model.members import method
from lsi_audit.model.subject import Subject
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.history import History, refitted_or_folded
from lsi_audit.trial.trial import Trial, called, offered
from lsi_audit.trial.weighting import in_form

Judge = Callable[[Trial], Judgement]

BOUND = "those of one answer, with the error of each truncation so far added to δ"
HISTORIES = ("histories",)


@check(
    "history.add",
    BOUND,
    stage=Stage.ADD,
    oracle=True,
    families=HISTORIES,
    standalone=True,
    holds=Holds.IF_NAMED,
    symptom="the model is wrong after documents are added",
)
def add(trial: Trial) -> Measurements:
    """After `add_documents` the model is what `update` says, old documents keep their numbers, and queries see it."""
    _adding(trial.answer and trial.model)
    yield from followed(trial.subject, trial.case.source, Step.ADD)


@check(
    "history.own_weights",
    "that of the cosines",
    stage=Stage.ADD,
    oracle=True,
    families=("counts", "snippets"),
    cases=Share.THIRD,
    standalone=True,
    symptom="hits are wrong after documents are added",
)
def own_weights(trial: Trial) -> Measurements:
    """After `add_documents`, the scores are those of a refit, a fold-in or both, of what `vectorize` then gives.

    The first documents have rank k under any weighting, so an `svd` update must equal the refit.
    """
    subject = trial.subject
    _adding(trial.model)
    if subject.has_a_named_weighting or subject.accuracy:
        raise Unsupported("history.add judges a weighting that we know, and an approximate update has no one answer")
    if trial.case.files is not None:
        raise Unsupported("it needs three more fits, so it is left to the generated cases")
    source = trial.case.source
    k = source.k
    n = source.matrix.shape[1]
    if n == k:
        return
    numbers = [0, *range(k), *range(k)]
    first = len(numbers)
    before = Trial.run(subject, source.varied(source.matrix[:, numbers], source.queries), trial.truth)
    if _of_scores(before).status != "pass":
        return
    add_documents = _adding(before.model)
    calls = [f"model = fit(texts[:1] + 2 * texts[:{k}], {k})"]
    # Copies come first, which keep the rank and bring no new word, in two calls with no query between them.
    for batches in ([range(1), range(k)], [range(k, n)]):
        for batch in batches:
            called(add_documents, in_form(subject, source.matrix[:, batch]))
            numbers += batch
            calls.append(f"model.add_documents(texts[{batch.start}:{batch.stop}])")
        so_far = source.varied(source.matrix[:, numbers], source.queries)
        if nearest := _nearest(trial, so_far, first, before.model):
            yield at(None, nearest, tuple(calls))
            if nearest.margin > 1:
                return


def _adding(model: Any) -> Any:
    """Its `add_documents`. Without one, the check is unsupported."""
    return offered(called(method, model, Step.ADD), f"{Step.ADD}()")


def _nearest(trial: Trial, so_far: Case, first: int, model: Any) -> Measurement | None:
    """Against the right answer that the model is nearest to. None if that decides nothing."""
    verdicts = []
    for option in refitted_or_folded(trial.subject, so_far, first, model):
        verdicts.append(_of_scores(option))
        if verdicts[-1].status == "pass":
            break
    nearest = min((found.worst for found in verdicts if found.worst), key=lambda one: one.margin, default=None)
    if nearest is None or nearest.margin <= 1:
        return nearest
    if not all(found.status == "fail" for found in verdicts):
        return None
    # What a new fit of the same documents gets wrong too is no fault of the step.
    return nearest if _of_scores(Trial.run(trial.subject, so_far, trial.truth)).status == "pass" else None


def _of_scores(trial: Trial) -> Judgement:
    by_similarities = cosines.values(trial)
    return search.ranking(trial) if by_similarities.status == "unsupported" else by_similarities


@check(
    "history.merge",
    BOUND,
    stage=Stage.MERGE,
    oracle=True,
    families=HISTORIES,
    standalone=True,
    holds=Holds.IF_NAMED,
    symptom="the model is wrong after a merge",
)
def merge(trial: Trial) -> Measurements:
    """The same holds after `merge`."""
    offered(called(method, trial.answer and trial.model, Step.MERGE), f"{Step.MERGE}()")
    yield from followed(trial.subject, trial.case.source, Step.MERGE)


@check(
    "history.reload",
    "that of a second call",
    stage=Stage.RELOAD,
    families=HISTORIES,
    standalone=True,
    holds=Holds.IF_NAMED,
    symptom="a reloaded model answers differently",
)
def reload(trial: Trial) -> Measurements:
    """A model that was saved and loaded answers as before, and can be updated as before."""
    offered(trial.subject.reload, "reload")
    yield from followed(trial.subject, trial.case.source, Step.RELOAD)


def followed(subject: Subject, case: Case, kind: Step) -> Measurements:
    """A history is the fault of its last kind of step only if it goes right without that kind."""
    if not case.steps:
        return
    order = [Step.ADD, Step.MERGE, Step.RELOAD]
    kinds = order[: order.index(kind) + 1]
    found = judge(lambda: played(subject, case, kinds))
    if found.status == "unsupported":
        raise Unsupported(found.note)
    without = judge(lambda: played(subject, case, kinds[:-1])) if found.status == "fail" else found
    if found.worst and (found.status != "fail" or without.status != "fail"):
        yield found.worst


def played(subject: Subject, case: Case, kinds: list[Step], state: Sequence[Judge] = ()) -> Measurements:
    """With only those kinds of step. With none, the first fit is judged alone."""
    first, *batches = case.batches()
    history = History(subject, first, case.k, case.queries)
    for number, ((step, _), batch) in enumerate(zip(case.steps, batches, strict=True), 1):
        if step is not Step.QUERY and step not in kinds:
            continue
        for measurement in judged(history, state) if step is Step.QUERY else stepped(history, step, batch):
            if measurement.margin > 1:
                # Whatever shows it, the step is to blame.
                yield at(None, replace(measurement, what=f"at step {number}, {measurement.what}"))
                return
            if measurement.allowed and (not kinds or kinds[-1] in history.taken):
                yield measurement


def stepped(history: History, step: Step, batch: Array) -> Measurements:
    before = history.trials()[0] if step is Step.RELOAD and history.subject.reload else None
    answered = before and isinstance(before.outcome, Answer)
    try:
        history.take(step, batch)
    except Refusal as refusal:
        trial = history.trials()[0]
        if trial.truth.gap >= 1e-6 * trial.truth.s[0] and not isinstance(refusal.__cause__, NotImplementedError):
            yield holds(f"{step} returns", False, right="no exception", given=refusal)
        raise
    if before and answered and isinstance(after := history.trials()[0].outcome, Answer):
        yield from agree(before, before, after, "a reload", steady=True)


def judged(history: History, state: Sequence[Judge] = ()) -> Measurements:
    """The model as it now is, against the right answer that it is nearest to."""

    def measured(trial: Trial) -> list[Measurement]:
        if isinstance(trial.outcome, Broken):
            raise trial.outcome
        found = {one: measurement for one in state or STATE if (measurement := one(trial).worst)}
        # What a new fit of the same documents gets wrong too is no fault of the history.
        failed = (m for one, m in found.items() if m.margin > 1 and one(fresh()).status != "fail")
        return list(islice(failed, 1)) or [m for m in found.values() if m.margin <= 1]

    @cache
    def fresh() -> Trial:
        return History(history.subject, history.expected.counts, history.k, history.queries).trials()[0]

    yield from min(map(measured, history.trials()), key=lambda found: max((m.margin for m in found), default=0))


def _values(trial: Trial) -> Measurements:
    """An approximate update may keep spare components, which takes it towards a refit."""
    if not trial.tolerance.accuracy:
        yield from factors.values.measure(trial)
        return
    given = offered(trial.answer.s, "s")
    least = trial.truth.s[: trial.case.k]
    right = given.clip(least, np.maximum(least, np.linalg.svd(trial.case.scaled, compute_uv=False)[: trial.case.k]))
    evidence = {"right": least, "given": given, **trial.tolerance.model.as_values}
    yield worst("singular values", np.abs(given - right), trial.tolerance.values, **evidence)


def _documents(trial: Trial) -> Measurements:
    """Their products with one another, which no choice of basis changes."""
    trial.exact()
    t = trial.tolerance
    given = offered(trial.answer.documents, "documents")
    right = trial.truth.documents(t.p)
    error = t.documents(t.theta)
    sizes = lengths(right)
    allowed = error * (sizes + sizes[:, None] + error) if error < inf else inf
    right = right.T @ right
    given = given.T @ given
    evidence = {"right": right, "given": given, "exponent": 2 * t.p * trial.case.exponent, "unit": right.max()}
    yield worst("the products of the documents", np.abs(right - given), allowed, **evidence)


def _internal(measure: Callable[[Trial], Measurements]) -> Judge:
    return lambda trial: judge(lambda: measure(trial))


STATE: list[Judge] = [
    answers.shape,
    answers.given,
    answers.finite,
    _internal(_values),
    _internal(_documents),
    queries.projection,
    cosines.values,
    cosines.defined,
    cosines.consistent,
    search.well_formed,
    search.ranking,
    search.consistent,
]
