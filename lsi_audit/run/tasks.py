"""The tasks that run in worker processes. A subject is imported and called only here."""

import time
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.truth import Truth, solve
from lsi_audit.checks import checks_for
from lsi_audit.core.case import Case
from lsi_audit.core.errors import SubjectFault, Unsupported, one_line
from lsi_audit.diagnosis.calls import earlier_calls
from lsi_audit.diagnosis.stages import stage_judged
from lsi_audit.model.subject import CLAIMS, CONVENTIONS, Subject
from lsi_audit.records.report import Scaling, Severity, SubjectRecord
from lsi_audit.run.examine import Examination, examine, seed_generators
from lsi_audit.run.probe import Probe
from lsi_audit.subjects.catalogue import BUILT_IN, OUR_CHOICE
from lsi_audit.subjects.loading import Target
from lsi_audit.subjects.naming import shown_options
from lsi_audit.subjects.program import Program
from lsi_audit.subjects.provenance import provenance
from lsi_audit.trial import watchdog
from lsi_audit.trial.trial import trial_for
from lsi_audit.trial.weighting import in_form
from oracles import Comparison

BATCH = 32  # cases of a large family that go to a worker at once
IMPORT_SECONDS = 120
WARM_UP_SECONDS = 60

_loaded: dict[str, Subject] = {}


@dataclass(frozen=True, eq=False)
class Solved:
    case: Case
    truth: Truth
    comparisons: list[Comparison]


class Job(NamedTuple):
    """What holds for all the cases of one call."""

    target: Target
    read: Mapping[str, Any]  # the claims that come from a probe or the baseline
    timeout: float
    attempt: int
    # The failures that need no more evidence
    explained: Collection[tuple[str, Severity | None]] = ()
    tamed: bool = True
    memory: int = 0  # bytes that a case may take, if that is limited


def solve_sample(family: str, seed: int, index: int) -> Solved:
    """The oracles check one another on the first third of a family's cases."""
    recipe = FAMILIES[family]
    is_compared = index % recipe.standard <= recipe.standard // 3
    return solve_case(recipe.sample(seed, index), is_compared, quick=recipe.one_fit)


def solve_samples(family: str, seed: int, indices: range) -> list[Solved]:
    return [solve_sample(family, seed, index) for index in indices]


def solve_case(case: Case, compare: bool = True, quick: bool = False) -> Solved:
    _ = case.digest  # while there are cores to share the work
    return Solved(case, *solve(case, compare=compare and not quick, quick=quick))


def introduce(target: Target) -> SubjectRecord:
    subject = _load(target)
    entry = BUILT_IN.get(target.source) if isinstance(target.source, str) else None
    ours = entry or getattr(getattr(subject.fit, "func", None), "adapted", False)
    files, commit = provenance([] if entry else target.files(subject), Path(target.home))
    return SubjectRecord(
        files=files,
        commit=commit,
        name=one_line(target.name or subject.name, 200),
        claims=_claims(subject),
        scaling_source=Scaling.ASSUMED if subject.scaling is None else Scaling.CLAIMED,
        routes=list(subject.routes),
        options={
            one_line(key): one_line(str(value)) for key, value in shown_options(target.source, target.options).items()
        },
        versions={entry.package: metadata.version(entry.package)} if entry else {},
        arguments="",
        note=OUR_CHOICE if ours and subject.accuracy and "accuracy" not in target.claims else "",
    )


def probe(target: Target, timeout: float) -> tuple[dict[str, Any], float]:
    """What a probe adds to the subject's record, and the seconds that its first calls took, with any warming up."""
    subject = _load(target)
    start = time.monotonic()
    if isinstance(subject.fit, Program):
        subject.fit.greet(timeout + WARM_UP_SECONDS, partial(in_form, subject))
    watchdog.begin("the probe", timeout + WARM_UP_SECONDS)
    reader = Probe(subject)
    probed = sorted(reader.read())
    found = {
        "claims": _claims(reader.subject),
        "scaling_source": reader.source,
        "probed": probed,
        "remarks": reader.notes,
        "stages": reader.stages,
        "answers": bool(reader.answered),
    }
    return found, reader.warm_at - start


def _claims(subject: Subject) -> dict[str, Any]:
    """As JSON would give them back."""
    claims = {claim: getattr(subject, claim) for claim in (*CLAIMS, *CONVENTIONS)}
    return (
        claims
        | {"precision": subject.format, "ignored": list(subject.ignored)}
        | ({"weighting": "a function"} if callable(subject.weighting) else {})
    )


def run_checks(job: Job, asked: list[tuple[Solved, list[str]]]) -> list[Examination]:
    subject = replace(_load(job.target), **job.read)
    with watchdog.memory_limit(0 if isinstance(subject.fit, Program) else job.memory):
        return [
            examine(subject, solved.case, solved.truth, names, job.timeout, job.attempt, job.explained, job.tamed)
            for solved, names in asked
        ]


def find_earlier_calls(job: Job, solved: Solved, check: str) -> list[str]:
    """Those that a check's failure on that case needs, as Python."""
    subject = replace(_load(job.target), **job.read)
    watchdog.begin("the diagnosis", job.timeout)
    seed_generators(solved.case, 0)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), suppress(Unsupported, SubjectFault):
        trial = trial_for(subject, solved.case, solved.truth)
        failing = next(one for one in checks_for(subject.routes) if one.name == check)
        verdict = failing(trial)
        if verdict.status == "fail" and verdict.worst and verdict.worst.query is not None and not trial.remote:
            return earlier_calls(trial, stage_judged(trial, failing, verdict.worst), verdict.worst.query)
    return []


def _load(target: Target) -> Subject:
    if target.token not in _loaded:
        watchdog.begin("its import", IMPORT_SECONDS)
        with watchdog.timed():
            subject = target.load()
        _loaded.clear()
        _loaded[target.token] = subject
    return _loaded[target.token]
