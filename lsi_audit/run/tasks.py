"""The tasks that run in worker processes. A subject is imported and called only here."""

import time
from dataclasses import dataclass, replace
from importlib import metadata

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.truth import Truth, solve
from lsi_audit.core.case import Case
from lsi_audit.core.errors import printable
from lsi_audit.core.masking import masked_value
from lsi_audit.core.subject import CLAIMS, Subject
from lsi_audit.records.report import Scaling, SubjectRecord
from lsi_audit.run.examine import Examination, examine
from lsi_audit.subjects.catalogue import BUILT_IN
from lsi_audit.subjects.loading import Target
from lsi_audit.subjects.program import Program
from lsi_audit.trial import watchdog
from lsi_audit.trial.probe import read_scaling
from oracles import Comparison

IMPORT_SECONDS = 120
WARM_UP_SECONDS = 60

_loaded: dict[str, Subject] = {}


@dataclass(frozen=True, eq=False)
class Solved:
    case: Case
    truth: Truth
    comparisons: list[Comparison]
    choices: list[int] | None = None  # what its family's recipe made it from


def solve_sample(family: str, seed: int, index: int) -> Solved:
    case, choices = FAMILIES[family].sample(seed, index)
    return Solved(case, *solve(case), choices)


def solve_case(case: Case, compare: bool = True) -> Solved:
    return Solved(case, *solve(case, compare=compare))


def introduce(target: Target) -> SubjectRecord:
    subject = _load(target)
    entry = BUILT_IN.get(target.source) if isinstance(target.source, str) else None
    return SubjectRecord(
        name=printable(target.name or subject.name, 200),
        claims={claim: getattr(subject, claim) for claim in CLAIMS},
        scaling_source=Scaling.ASSUMED if subject.scaling is None else Scaling.CLAIMED,
        routes=list(subject.routes),
        options={printable(key): printable(masked_value(key, value)) for key, value in target.options.items()},
        versions={entry.package: metadata.version(entry.package)} if entry else {},
        arguments="",
        note=entry.note if entry and subject.accuracy and "accuracy" not in target.claims else "",
    )


def probe(target: Target, timeout: float) -> tuple[float, str, float]:
    """The scaling, how it is known, and the seconds that its first calls took, with any warming up."""
    subject, start = _load(target), time.monotonic()
    if isinstance(subject.fit, Program):
        subject.fit.greet(timeout + WARM_UP_SECONDS)
    watchdog.begin("the probe", timeout + WARM_UP_SECONDS)
    return *read_scaling(subject), time.monotonic() - start


def run_checks(
    target: Target, scaling: float, solved: Solved, names: list[str], timeout: float, attempt: int
) -> Examination:
    return examine(replace(_load(target), scaling=scaling), solved.case, solved.truth, names, timeout, attempt)


def _load(target: Target) -> Subject:
    if target.token not in _loaded:
        watchdog.begin("its import", IMPORT_SECONDS)
        with watchdog.timed():
            subject = target.load()
        _loaded.clear()
        _loaded[target.token] = subject
    return _loaded[target.token]
