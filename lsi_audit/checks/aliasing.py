"""Inputs stay as they were, and no result changes later because it shares memory."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.checks.declaration import Holds, Measurements, Share, at, check
from lsi_audit.checks.properties import agree
from lsi_audit.core.case import Array
from lsi_audit.core.errors import Malformed, Refusal, Unsupported
from lsi_audit.core.measurement import holds, worst
from lsi_audit.core.stages import Stage, stage_of
from lsi_audit.model.members import METHODS
from lsi_audit.trial.answer import Answer, numbers
from lsi_audit.trial.trial import Trial, offered

ROUNDING = "none for an array handed out; 50·N·ε for one computed again"
SCRIBBLE = -7  # no singular value and no cosine

sharing = partial(
    check,
    cases=Share.THIRD,
    topic="aliasing",
    standalone=True,
    any_matrix=True,
    symptom="it changes or shares its caller's arrays",
)


@sharing("aliasing.input", ROUNDING, stage=Stage.FIT, holds=Holds.NEVER)
def matrix_input(trial: Trial) -> Measurements:
    """The matrix is left as it was, and overwriting it later does not change the model."""
    _local(trial)
    matrix, entries = _with_entries(trial.handed())
    copy = entries.copy()
    model = trial.fit(matrix)
    before = trial.read(model)
    intact = entries.flags.writeable and matrix.shape == trial.case.matrix.shape and np.array_equal(entries, copy)
    given = entries.copy() if entries.flags.writeable else "made read-only"
    yield holds("the matrix after the fit", intact, right=copy, given=given)
    if not intact:
        return
    entries.fill(7)
    yield from _unchanged(trial, model, before, "the matrix was overwritten")

    # A lazy model would now have its results stored, so overwrite another's matrix before its first use.
    matrix, entries = _with_entries(trial.handed())
    model = trial.fit(matrix)
    with suppress(ValueError):
        entries.fill(7)
    if all(m.margin <= 1 for m in agree(trial, trial, before, "a second call") if m.allowed < np.inf):
        yield from agree(trial, trial, trial.read(model), "the matrix was overwritten before the first use")


@sharing("aliasing.query", stage=Stage.PROJECT, cases=Share.ALL)
def query_input(trial: Trial) -> Measurements:
    """The query is left as it was."""
    _local(trial)
    answer = trial.answer
    offered(answer.projections or trial.scores, "project(), similarities() or search()")
    culprits = sorted(set(answer.spoiled))
    intact = holds("the query is left alone", not culprits, given=f"changed by {' and '.join(culprits)}")
    yield at(stage_of(answer.spoiled[0]) if culprits else None, intact)


@sharing("aliasing.results", ROUNDING, stage=Stage.FIT)
def results(trial: Trial) -> Measurements:
    """A result survives later queries and fits, and overwriting a method's result does not change the next."""
    _local(trial)
    model = trial.fit()
    before = trial.read(model)
    source = trial.case.source
    factor = 2 if trial.subject.weights else 0.5
    trial.varied(source.matrix[::-1, ::-1] * factor, source.queries)
    measurements = list(_unchanged(trial, model, before, "later calls"))
    if before.hits is not None:
        after = Answer(before.scaling, hits=trial.read(model).hits)
        measurements += agree(trial, trial, after, "another fit", first=Answer(before.scaling, hits=before.hits))
    calls = (
        f"model = fit(A, {source.k})",
        "# read the model, and put the queries to it",
        f"other = fit(A[::-1, ::-1] * {factor}, {source.k})",
        "# do the same to the other, and then to the first again",
    )
    for measurement in measurements:
        yield at(getattr(measurement, "stage", None), measurement, calls)

    before = trial.read(model)
    bare = isinstance(model, tuple | list)
    for name, value, _ in before.handed:
        if (bare or name in METHODS) and isinstance(value, np.ndarray | list):
            with suppress(ValueError, OverflowError):  # read-only, which is a fine defence
                value[:] = np.full(np.shape(value), SCRIBBLE).tolist()
    if not bare:
        yield from _repeated(trial, model, before, "its results were overwritten")
    elif (again := trial.read(trial.fit()).s) is not None:
        stale = (np.ldexp(again, trial.case.exponent) == SCRIBBLE).all()
        yield holds(
            "a new fit after the last one's results were overwritten", not stale, given="the overwritten values"
        )


def _with_entries(matrix: Any) -> tuple[Any, Array]:
    return matrix, matrix if isinstance(matrix, np.ndarray) else matrix.data


def _local(trial: Trial) -> None:
    if trial.remote:
        raise Unsupported("a program shares no memory with the auditor")
    _ = trial.answer


def _unchanged(trial: Trial, model: Any, before: Answer, event: str) -> Measurements:
    for name, value, copy in before.handed:
        now = numbers(name, value)
        is_same = _are_equal(now, copy)
        unchanged = holds(f"{name} after {event}", is_same, right=copy, given=now)
        yield unchanged if is_same else at(stage_of(name), unchanged)
    yield from _repeated(trial, model, before, event)


def _repeated(trial: Trial, model: Any, before: Answer, event: str) -> Measurements:
    try:
        after = trial.read(model).handed
    except (Refusal, Malformed) as error:
        yield holds(f"the model still answers after {event}", False, given=error)
        return
    yield holds(f"the model answers the same queries after {event}", len(after) == len(before.handed))
    for (name, _, x), (_, _, y) in zip(before.handed, after, strict=False):
        if x.shape == y.shape and not _are_equal(x, y):
            errors = np.where(np.isnan(x) & np.isnan(y), 0, np.abs(x - y))
            allowed = trial.tolerance.cosine_rounding * np.abs(np.nan_to_num(x)).max()
            yield at(stage_of(name), worst(f"{name} after {event}", errors, allowed, right=x, given=y, unit=0))


def _are_equal(x: Array, y: Array) -> bool:
    """The same bytes are far quicker to see."""
    return x.shape == y.shape and (x.tobytes() == y.tobytes() or np.array_equal(x, y, equal_nan=True))
