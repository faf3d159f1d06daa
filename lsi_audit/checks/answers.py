"""There is an answer, and it has the right form."""

from functools import partial

import numpy as np

from lsi_audit.checks.declaration import ORACLE, Holds, Measurements, at, check
from lsi_audit.core.case import shift
from lsi_audit.core.errors import Broken, Malformed, Refusal
from lsi_audit.core.measurement import holds
from lsi_audit.core.stages import Stage, stage_of
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import Trial

of_the_contract = partial(check, against="the contract")


@of_the_contract(
    "answer.survives",
    stage=Stage.FIT,
    topic="crashes",
    holds=Holds.ALWAYS,
    on_any_texts=True,
    symptom="it crashes or hangs",
)
def survives(trial: Trial) -> Measurements:
    """The subject does not crash, hang, call exit or break the protocol."""
    yield holds("the subject survives", not isinstance(trial.outcome, Broken), given=trial.outcome)


@of_the_contract(
    "answer.given", stage=Stage.FIT, topic="exceptions", holds=Holds.ALWAYS, symptom="it raises an exception"
)
def given(trial: Trial) -> Measurements:
    """An ordinary case gets an answer, not an exception. Any other case may be refused."""
    for query, refusal in trial.inexcusable():
        yield at(
            refusal.stage, holds("an ordinary case is answered", False, right="an answer", given=refusal, query=query)
        )
    yield holds("the case is answered", isinstance(trial.answer, Answer))


@of_the_contract(
    "answer.shape", stage=Stage.FIT, holds=Holds.ALWAYS, on_any_texts=True, symptom="its answer has the wrong shape"
)
def shape(trial: Trial) -> Measurements:
    """Every member is real and has its shape: U is m × k, s has k entries, the documents are k × n."""
    if isinstance(trial.outcome, Refusal | Broken):
        raise trial.outcome
    yield holds("shapes", not isinstance(trial.outcome, Malformed), given=trial.outcome)


@of_the_contract("answer.finite", stage=Stage.FIT, holds=Holds.ALWAYS, symptom="its factors hold NaN")
def finite(trial: Trial) -> Measurements:
    """The factors and the reconstruction hold no NaN."""
    for name, array in trial.answer.arrays().items():
        yield at(stage_of(name), holds(f"{name} holds no NaN", not np.isnan(array).any(), given=array))


@check(
    "answer.overflow",
    "twice δ, or twice the error of a projection",
    stage=Stage.FIT,
    against=ORACLE,
    families=("rescaled",),
    symptom="an overflow passes as a finite number",
)
def overflow(trial: Trial) -> Measurements:
    """A singular value or a query's coordinates beyond the format give an exception or an infinity."""
    t = trial.tolerance
    answer = trial.outcome
    if isinstance(answer, Malformed | Broken):
        raise answer
    if overflowing_value(trial):
        silent = isinstance(answer, Answer) and answer.s is not None
        yield holds("σ₁ overflows visibly", not silent, given="a finite σ₁")
    if isinstance(answer, Answer) and answer.projections is not None and not t.accuracy:
        for i in np.flatnonzero(overflowing(trial)):
            silent = answer.projections.answered[i]
            yield at(
                Stage.PROJECT,
                holds("project overflows visibly", not silent, given="finite", query=trial.case.queries[i]),
            )


def overflowing_value(trial: Trial) -> bool:
    """Whether even the least σ₁ that a sound subject may find is beyond the format."""
    t = trial.tolerance
    return bool(shift(t.top - 2 * t.delta - t.accuracy * t.top, trial.case.exponent) > float(t.format.max))


def overflowing(trial: Trial) -> np.ndarray:
    """The queries with a coordinate beyond the format in every basis: one is at least ‖x‖/√k."""
    t = trial.tolerance
    least = np.linalg.norm(trial.truth.projections(t.p), axis=1) - 2 * t.projections(t.theta)
    return shift(least / trial.case.k**0.5, t.projection_exponents) > float(t.format.max)
