"""Run checks on one case, and say why they failed."""

import random
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace as amend

from lsi_audit.cases.truth import Truth, solve
from lsi_audit.checks import CORE, Check, checks_for
from lsi_audit.checks.answers import survives
from lsi_audit.checks.declaration import Role
from lsi_audit.core.case import Case
from lsi_audit.core.errors import Broken, Refusal, Unsupported, printable
from lsi_audit.core.measurement import Judgement, holds
from lsi_audit.core.subject import Subject
from lsi_audit.diagnosis.evidence import failure, without_numbers
from lsi_audit.diagnosis.mistakes import diagnose
from lsi_audit.diagnosis.queries import Diagnosis
from lsi_audit.diagnosis.severity import effect, nearer, realistic, severity
from lsi_audit.records.report import Effect, Failure, Severity
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import OutOfRange, Trial, trial_for

TOO_LARGE = "the matrix is too large to be made dense"


class Outcome(NamedTuple):
    """A verdict without its arrays: what leaves the worker."""

    status: str
    margin: float | None = None
    note: str = ""
    failure: Failure | None = None
    effect: Effect | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Examination:
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by check
    unsteady: bool = False
    value_error: float | None = None
    refused: list[str] = field(default_factory=list)  # "" for the fit, and ".2" for the third query
    seconds: float = 0  # that the fit and its queries took
    signs_vary: bool = False
    answered: bool = False  # the fit returned
    error: str = ""  # if not, why
    nearer: tuple[Case, Truth] | None = None  # a realistic case that some failure was also found on

    def with_rest(self, names: Collection[str], why: str) -> Self:
        """Those checks that have no outcome are undecided."""
        self.outcomes.update(dict.fromkeys(set(names) - set(self.outcomes), Outcome("undecided", note=why)))
        return self


def examine(
    subject: Subject,
    case: Case,
    truth: Truth,
    names: Collection[str],
    timeout: float = 0,
    attempt: int = 0,
    explained: Collection[tuple[str, Severity | None]] = (),
    tamed: bool = True,
) -> Examination:
    """Run the named checks. With `tamed`, a failure on an extreme case is tried again on a realistic one near it."""
    found = _examine(subject, case, truth, names, timeout, attempt, explained)
    extreme = [
        name for name, outcome in found.outcomes.items() if outcome.failure and outcome.failure.severity == "extreme"
    ]
    if not (tamed and extreme and (other := nearer(case))):
        return found
    answer = solve(other, compare=False, quick=other.cells > 100)[0]
    again = _examine(subject, other, answer, extreme, timeout, attempt, ()).outcomes
    graver = {
        name: found.outcomes[name]._replace(failure=outcome.failure, effect=outcome.effect)
        for name, outcome in again.items()
        if name in extreme and outcome.failure and outcome.failure.severity != "extreme"
    }
    return replace(found, outcomes=found.outcomes | graver, nearer=(other, answer) if graver else None)


def death(case: Case, truth: Truth, during: Check, how: str) -> Outcome:
    what = "the subject survives" + ("" if during is survives else f" the calls of {during.name}")
    measurement = holds(what, False, right="an answer or an exception", given=how)
    found = failure(case, truth, None, measurement, survives.name)
    return Outcome(
        "fail",
        measurement.margin,
        failure=amend(found, severity="wrong" if during.realistic and realistic(case, truth) else "extreme"),
    )


def _examine(
    subject: Subject,
    case: Case,
    truth: Truth,
    names: Collection[str],
    timeout: float,
    attempt: int,
    explained: Collection[tuple[str, Severity | None]],
) -> Examination:
    """A subject that calls exit fails `answer.survives`, whichever check saw it."""
    try:
        trial = trial_for(subject, replace(case, nudge=attempt) if attempt else case, truth)
    except Unsupported as why:
        status = "undecided" if isinstance(why, OutOfRange) else "unsupported"
        return Examination({name: Outcome(status, note=str(why)) for name in names})
    # A subject that draws from the global generators then repeats itself from run to run.
    random.seed(f"{case.digest} {attempt}")
    np.random.seed(random.getrandbits(32))  # noqa: NPY002

    verdicts: dict[Check, Judgement] = {}
    times: dict[Check, float] = {}
    fatal: dict[str, Outcome] = {}
    with np.errstate(all="ignore"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        watchdog.begin(survives.name, timeout)
        start = monotonic()
        answer = trial.outcome
        seconds = monotonic() - start
        warning = printable(caught[0].message, 200) if caught else ""
        for check in (check for check in checks_for(subject.routes) if check.name in names):
            watchdog.begin(check.name, timeout)
            try:
                too_large = not case.dense and check not in CORE
                verdicts[check] = Judgement("unsupported", note=TOO_LARGE) if too_large else check(trial)
            except Broken as error:
                verdicts[check] = Judgement("undecided", note="the subject did not survive")
                fatal[survives.name] = death(case, truth, survives if error is answer else check, str(error))
            # The first check is charged with the fit
            times[check], start = (monotonic() - start, monotonic())
        failures = _explained(trial, verdicts, case, warning, timeout, explained)
        seen = effect(trial) if failures and realistic(trial.case, trial.truth) else None
    outcomes = {
        check.name: Outcome(
            verdict.status,
            verdict.worst.margin if verdict.worst else None,
            verdict.note if case.files is None else without_numbers(verdict.note),
            failures.get(check),
            seen if check in failures and check.route is None else None,
            times[check],
        )
        for check, verdict in verdicts.items()
    }
    refused = [f".{i}" for i, _ in answer.refusals] if isinstance(answer, Answer) else []
    refused += [""] * isinstance(answer, Refusal)
    answered = not isinstance(answer, Refusal | Broken) or "model" in vars(trial)
    why_not = "" if answered else str(answer) if case.files is None else without_numbers(str(answer))
    return Examination(
        outcomes | fatal, trial.unsteady, _value_error(trial), refused, seconds, trial.signs_vary, answered, why_not
    )


def _explained(
    trial: Trial,
    verdicts: dict[Check, Judgement],
    case: Case,
    warning: str,
    timeout: float,
    explained: Collection[tuple[str, Severity | None]],
) -> dict[Check, Failure | None]:
    """Each failure with its severity, cause and evidence; or None for all, if there are enough like each of them."""
    failed = {check: verdict.worst for check, verdict in verdicts.items() if verdict.status == "fail" and verdict.worst}
    severities = {check: severity(trial, check, measurement) for check, measurement in failed.items()}
    if all((check.name, severities[check]) in explained for check in failed):
        return dict.fromkeys(failed)
    s = trial.outcome.s if isinstance(trial.outcome, Answer) else None
    root: Diagnosis | None = None
    failures: dict[Check, Failure | None] = {}
    for check, measurement in failed.items():
        watchdog.begin(check.name, timeout)
        cause = (root if check.role != Role.SEPARATE else None) or _diagnosis(trial, check) or (check.name, "")
        if check.role == Role.ROOT:
            root = root or cause
        found = failure(trial.case, trial.truth, s, measurement, *cause, warning)
        failures[check] = amend(found, case=case.digest, severity=severities[check])
    return failures


def _diagnosis(trial: Trial, check: Check) -> Diagnosis | None:
    if check.route is None:
        return diagnose(trial, check)
    other = Trial(trial.subject.route(check.route), trial.case, trial.truth)
    if isinstance(other.outcome, Exception) or isinstance(trial.outcome, Exception):
        return None
    failed = next((c for c in CORE if c(other).status == "fail" and c(trial).status != "fail"), None)
    found = diagnose(other, failed) if failed else None
    return (f"{check.name}: {found[0]}", found[1]) if found else None


@np.errstate(all="ignore")
def _value_error(trial: Trial) -> float | None:
    """The relative error in the values that stand clear of rounding."""
    answer, true = trial.outcome, trial.truth.s[: trial.case.k]
    if trial.subject.accuracy is None or not isinstance(answer, Answer) or answer.s is None:
        return None
    errors = np.abs(np.sort(answer.s)[::-1] / true - 1)[true > 1e3 * trial.tolerance.delta]
    return float(errors.max()) if errors.size and np.isfinite(errors).all() else None
