"""Which checks judge which stage of a subject's answer."""

from functools import lru_cache

from lsi_audit.checks import CORE, Check, answers, factors
from lsi_audit.checks.declaration import Staged
from lsi_audit.core.errors import SubjectFault
from lsi_audit.core.measurement import Judgement, Measurement
from lsi_audit.core.stages import Stage, as_shown
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import Trial

# Those that judge the numbers of one answer, and not whether there is one
NUMERICAL = [
    check for check in CORE if not check.topic and check not in (answers.survives, answers.shape, answers.overflow)
]


def stage_judged(trial: Trial, check: Check, measurement: Measurement) -> Stage:
    """That of a measurement, as the subject shows its stages."""
    stage = check.stage
    if isinstance(measurement, Staged) and measurement.stage:
        stage = measurement.stage
    elif isinstance(measurement.given, SubjectFault) and measurement.given.stage and not check.standalone:
        stage = measurement.given.stage
    if not isinstance(trial.outcome, Answer) or check.topic == "associative search" or check.own_inputs:
        return stage
    if stage is Stage.VECTORIZE and trial.shows("vectorize"):
        return stage
    return as_shown(stage, trial.outcome.stages)


def verdicts_on(trial: Trial, stage: Stage) -> list[Judgement]:
    """Those that decide that stage, whichever checks the run has selected."""
    answer = trial.answer
    if stage is Stage.FIT:
        alone = without_documents(trial)
        on_u_alone = [check(alone) for check in NUMERICAL if check.stage in (Stage.FIT, Stage.DOCUMENTS)]
        return [*on_u_alone, factors.complete(trial)]  # an approximate solver's triplets take V to show as true ones
    verdicts = [(check, _verdict(check, trial)) for check in NUMERICAL if _may_judge(check, stage, answer.stages)]
    return [
        verdict for check, verdict in verdicts if verdict.worst and stage_judged(trial, check, verdict.worst) is stage
    ]


def fails(trial: Trial, stage: Stage) -> bool:
    return any(verdict.status == "fail" for verdict in verdicts_on(trial, stage))


def without_documents(trial: Trial) -> Trial:
    """U and s alone."""
    answer = trial.answer
    return Trial.of_outcome(trial.subject, trial.case, trial.truth, Answer(answer.scaling, answer.u, answer.s))


def _may_judge(check: Check, stage: Stage, shown: list[Stage]) -> bool:
    """A measurement may name a stage just before its check's, or a later one."""
    return as_shown(check.stage, shown).place <= max(stage.place, Stage.PROJECT.place)


@lru_cache(maxsize=len(NUMERICAL))
def _verdict(check: Check, trial: Trial) -> Judgement:
    return check(trial)
