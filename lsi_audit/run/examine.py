"""Run checks on one case, and say where and why they failed."""

import random
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace as amend

from lsi_audit.cases.truth import Truth, solve
from lsi_audit.checks import CORE, OF_SERVICES, Check, checks_for, overlap
from lsi_audit.checks.answers import survives
from lsi_audit.checks.properties import Steadiness, repeat
from lsi_audit.checks.routes import declines
from lsi_audit.core.case import Case
from lsi_audit.core.errors import Broken, Malformed, Refusal, SubjectFault, Unsupported, printable
from lsi_audit.core.measurement import Judgement, holds
from lsi_audit.core.stages import Stage
from lsi_audit.diagnosis.blame import Blame
from lsi_audit.diagnosis.evidence import failure, private
from lsi_audit.diagnosis.severity import effect, nearer, realistic, severity
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.subject import Subject
from lsi_audit.records.report import Effect, Failure, Severity
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import OutOfRange, Trial, trial_for

Kind = tuple[str, Severity | None]  # of a failure: its check and its severity


class Outcome(NamedTuple):
    """A verdict without its arrays: what leaves the worker."""

    status: str
    margin: float | None = None
    note: str = ""
    failure: Failure | None = None  # None also if there are enough like it
    effect: Effect | None = None
    seconds: float = 0
    diagnoses: tuple[Diagnosis, ...] = ()
    is_inherited: bool = False  # from an earlier stage than the check's
    k: int = 0
    declined: bool = False  # a route is not meant for the case


@dataclass(frozen=True)
class Examination:
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by check
    steadiness: Steadiness = field(default_factory=Steadiness)
    value_error: float | None = None
    shares: list[float] = field(default_factory=list)  # of each query's true top documents, that it returned
    refused_fit: bool = False
    refused_queries: list[int] = field(default_factory=list)
    out_of_memory: bool = False
    seconds: float = 0  # that the fit and its queries took
    answered: bool = False  # the fit returned
    error: str = ""  # if not, why
    nearer: tuple[Case, Truth] | None = None  # a realistic case that some failure was also found on

    def with_rest(self, names: Collection[str], why: str) -> Self:
        """Those checks that have no outcome are undecided."""
        rest = dict.fromkeys(set(names) - set(self.outcomes), Outcome("undecided", note=why))
        return replace(self, outcomes=self.outcomes | rest)


def examine(
    subject: Subject,
    case: Case,
    truth: Truth,
    names: Collection[str],
    timeout: float = 0,
    attempt: int = 0,
    explained: Collection[Kind] = (),
    tamed: bool = True,
) -> Examination:
    """Run the named checks. With `tamed`, a failure on an extreme case is tried again on a realistic one near it."""
    first = _examine(subject, case, truth, names, timeout, attempt, explained)
    extreme = [name for name, x in first.outcomes.items() if x.failure and x.failure.severity == "extreme"]
    if not (tamed and extreme and (other := nearer(case))):
        return first
    other_truth = solve(other, compare=False, quick=other.cells > 100)[0]
    again = _examine(subject, other, other_truth, extreme, timeout, attempt, ()).outcomes
    graver = {
        name: x._replace(margin=first.outcomes[name].margin, seconds=first.outcomes[name].seconds)
        for name, x in again.items()
        if name in extreme and x.failure and x.failure.severity != "extreme"
    }
    return replace(first, outcomes=first.outcomes | graver, nearer=(other, other_truth) if graver else None)


def death(case: Case, truth: Truth, during: Check, stage: Stage, how: str) -> Outcome:
    what = "the subject survives"
    if during is not survives:
        what += f" the calls of {during.name}"
    measurement = holds(what, False, right="an answer or an exception", given=how)
    evidence = failure(case, truth, None, measurement, survives.name, during.stage if during.standalone else stage)
    is_real = during.realistic and realistic(case, truth)
    return Outcome("fail", measurement.margin, failure=amend(evidence, severity="wrong" if is_real else "extreme"))


def seed_generators(case: Case, attempt: int) -> None:
    """A subject that draws from the global generators then repeats itself from run to run."""
    random.seed(f"{case.digest} {attempt}")
    np.random.seed(random.getrandbits(32))  # noqa: NPY002


@np.errstate(all="ignore")
def _examine(
    subject: Subject,
    case: Case,
    truth: Truth,
    names: Collection[str],
    timeout: float,
    attempt: int,
    explained: Collection[Kind],
) -> Examination:
    seed_generators(case, attempt)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        watchdog.begin(survives.name, timeout)
        own_time = watchdog.seconds_timed()
        try:
            trial = trial_for(subject, replace(case, nudge=attempt) if attempt else case, truth)
        except Unsupported as why:
            status = "undecided" if isinstance(why, OutOfRange) else "unsupported"
            return Examination({name: Outcome(status, note=str(why)) for name in names})
        seconds = watchdog.seconds_timed() - own_time
        warning = printable(caught[0].message, 200) if caught else ""

        wanted = set(names)
        checks = [check for check in checks_for(subject.routes) if check.name in wanted]
        outcomes, verdicts = _judged(trial, checks, case, timeout, seconds)
        outcomes |= _explained(trial, verdicts, outcomes, case, warning, timeout, explained)
        steadiness = _steadiness(trial, verdicts)
        shares = _shares(trial) if overlap.overlap in verdicts else []
    return _summed_up(trial, Examination(outcomes, steadiness, _value_error(trial), shares, seconds=seconds))


def _judged(
    trial: Trial, checks: list[Check], case: Case, timeout: float, fit_seconds: float
) -> tuple[dict[str, Outcome], dict[Check, Judgement]]:
    """A subject that calls exit fails `answer.survives`, whichever check saw it."""
    outcomes: dict[str, Outcome] = {}
    verdicts: dict[Check, Judgement] = {}
    fatal: dict[str, Outcome] = {}
    can_be_changed = case.dense and not case.written and not trial.is_wordy
    start = monotonic() - fit_seconds  # the first check is charged with the fit
    for check in checks:
        watchdog.begin(check.name, timeout)
        try:
            if can_be_changed or check in CORE or check in OF_SERVICES:
                verdict = check(trial)
            else:
                verdict = Judgement("unsupported", note="it needs a dense matrix to change, or short texts")
        except Broken as error:
            verdict = Judgement("undecided", note="the subject did not survive")
            during = survives if error is trial.outcome else check
            fatal[survives.name] = death(case, trial.truth, during, error.stage or Stage.FIT, str(error))
        is_refused_route = verdict.status == "refused" and isinstance(trial.outcome, Answer) and check.route is not None
        verdicts[check] = verdict
        outcomes[check.name] = Outcome(
            status=verdict.status,
            margin=verdict.worst.margin if verdict.worst else None,
            note=verdict.note if verdict.status == "unsupported" else private(verdict.note, case),
            seconds=monotonic() - start,
            declined=is_refused_route and declines(trial.by_route(check.route or "")),
        )
        start = monotonic()
    if fatal:
        verdicts.pop(survives, None)
    return outcomes | fatal, verdicts


def _explained(
    trial: Trial,
    verdicts: dict[Check, Judgement],
    outcomes: dict[str, Outcome],
    case: Case,
    warning: str,
    timeout: float,
    explained: Collection[Kind],
) -> dict[str, Outcome]:
    """The failing outcomes with their effect, and with their evidence unless there are enough like each of them."""
    failed = {check: verdict.worst for check, verdict in verdicts.items() if verdict.status == "fail" and verdict.worst}
    if not failed:
        return {}
    seen = effect(trial) if realistic(trial.case, trial.truth) else None
    found = {check.name: outcomes[check.name]._replace(effect=None if check.route else seen) for check in failed}
    severities = {check: severity(trial, check, measurement) for check, measurement in failed.items()}
    if all((check.name, severities[check]) in explained for check in failed):
        return found
    s = trial.outcome.s if isinstance(trial.outcome, Answer) else None
    blame = Blame.of(trial)
    for check, measurement in failed.items():
        watchdog.begin(check.name, timeout)
        stage, diagnoses, is_inherited = blame.failure(check, measurement)
        evidence = failure(
            trial.case, trial.truth, s, measurement, check.name, stage, warning, trial.subject.input == "texts"
        )
        evidence = amend(evidence, case=case.digest, severity=severities[check])
        found[check.name] = found[check.name]._replace(
            failure=evidence, diagnoses=diagnoses, is_inherited=is_inherited, k=case.k
        )
    return found


def _steadiness(trial: Trial, verdicts: dict[Check, Judgement]) -> Steadiness:
    """From the second calls that the checks have made, by any route."""
    ran = [check for check, verdict in verdicts.items() if verdict.status in ("pass", "fail")]
    main = (
        Steadiness.of(trial)
        if repeat in verdicts and verdicts[repeat].status != "unsupported" and trial.known
        else Steadiness()
    )
    routes = [trial.by_route(check.route) for check in ran if check.route and verdicts[check].status == "pass"]
    by_a_route = any(Steadiness.of(route.corner if trial.dear else route).bits_differ for route in routes)
    return replace(main, bits_differ=main.bits_differ or by_a_route)


def _shares(trial: Trial) -> list[float]:
    try:
        return overlap.shares(trial).tolist() if trial.known else []
    except (Unsupported, SubjectFault):
        return []


def _summed_up(trial: Trial, examination: Examination) -> Examination:
    """With what the subject answered and refused."""
    outcome = trial.outcome
    refusals = outcome.refusals if isinstance(outcome, Answer) else []
    errors = [outcome, *(refusal for _, refusal in refusals)]
    answered = bool(trial.fitted) or isinstance(outcome, Malformed)
    return replace(
        examination,
        refused_fit=isinstance(outcome, Refusal),
        refused_queries=[i for i, _ in refusals],
        out_of_memory=any(isinstance(getattr(error, "__cause__", None), MemoryError) for error in errors),
        answered=answered,
        error="" if answered else private(str(outcome), trial.case),
    )


@np.errstate(all="ignore")
def _value_error(trial: Trial) -> float | None:
    """The relative error in the values that stand clear of rounding."""
    answer = trial.outcome
    true = trial.truth.s[: trial.case.k]
    if trial.subject.accuracy is None or not trial.known or not isinstance(answer, Answer) or answer.s is None:
        return None
    errors = np.abs(np.sort(answer.s)[::-1] / true - 1)[true > 1e3 * trial.tolerance.delta]
    return float(errors.max()) if errors.size and np.isfinite(errors).all() else None
