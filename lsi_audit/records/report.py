"""report.json: one versioned record, from which every other format is drawn."""

from collections import Counter
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from lsi_audit.core.stages import Stage
from lsi_audit.records.case import SavedCase

Status = Literal["pass", "fail", "known", "undecided", "unsupported"]
Severity = Literal["wrong", "imprecise", "extreme"]
SEVERITIES: tuple[Severity, ...] = ("wrong", "imprecise", "extreme")  # the gravest first
GIVEN = "matrix"  # the family of a user's own matrix, and of a replayed case
FOUND = "found"  # the family of what exploring finds
# The families that ordinary text could give. The others need an exact tie, a zero matrix, signs or the like.
TEXT_LIKE = {GIVEN, "counts", "short", "oblong", "weights", "large", "snippets", "articles", "dominant", "histories"}
TEXT_LIKE |= {"ladder", "vast", "topics", "prose", "scripts", "abstracts", "library", "vocabulary"}
REFUSED = "refused: "
STATUSES: tuple[Status, ...] = ("pass", "fail", "known", "undecided", "unsupported")


class Scaling(StrEnum):
    """How a subject's scaling is known."""

    CLAIMED = "claimed"
    PROBED = "read from a probe"
    ASSUMED = "assumed, as no probe was answered"
    NONE = "factors only"


class Effect(Struct, frozen=True):
    """What a user would see on the realistic cases that fail."""

    values: float = 0  # the worst error, as a share of σ₁
    scores: float = 0
    queries: int = 0
    changed: int = 0  # how many of those get another best hit

    def __add__(self, other: "Effect") -> "Effect":
        worst = max(self.values, other.values), max(self.scores, other.scores)
        return Effect(*worst, self.queries + other.queries, self.changed + other.changed)


class Plot(Struct, frozen=True):
    """The quantity that failed, around where it is most off."""

    start: int  # the number of the first entry
    right: list[float | None]
    given: list[float | None]


class Failure(Struct, frozen=True):
    """One failing case. `observed` and `allowed` are null where they are not finite numbers."""

    cause: str
    advice: str
    what: str
    observed: float | None
    allowed: float | None
    margin: float
    right: str
    given: str
    query: str
    warning: str
    true_values: list[float | None]
    given_values: list[float | None]
    case: str  # a key of Report.cases
    shrunk: bool = False
    replay: str = ""
    onset: str = ""  # the sizes or scales between which it begins
    severity: Severity | None = None
    plot: Plot | None = None
    stage: Stage | None = None  # the one that is blamed. Versions 1 and 2 have none
    leads: bool = False  # it is the example of its finding
    calls: list[str] = []  # as Python, if it needs earlier calls
    texts: list[str] = []  # some of the case's, each with its number, if the subject takes texts
    frames: list[str] = []  # of the subject's own code, if that raised

    @property
    def against(self) -> str:
        if self.allowed == 0 and self.margin >= 1e16:
            return "it must hold exactly"
        if not self.allowed:  # the bound is beyond the range of float64
            return f"{self.margin:.3g} times what is allowed"
        observed = "not finite" if self.observed is None else f"{self.observed:.3g}"
        return f"observed {observed}, allowed {self.allowed:.3g}"


class Result(Struct, frozen=True):
    """One check on one family. `margin` is the worst observed / allowed, capped at 1e16."""

    subject: str
    name: str
    check: str
    family: str
    status: Status
    decided: int = 0
    failed: int = 0
    undecided: int = 0
    refused: int = 0
    margin: float | None = None
    note: str = ""
    failure: Failure | None = None
    regressed: bool = False  # against the baseline, it is no longer decided or refuses more
    effect: Effect | None = None
    waived: bool = False  # it fails, but more mildly than `fail_on`
    seconds: float = 0

    @property
    def refusal(self) -> str:
        """What it said most often when it refused, if that is what the note is about."""
        return self.note.removeprefix(REFUSED) if self.note.startswith(REFUSED) else ""

    @property
    def by_route(self) -> bool:
        return self.check.startswith("route.")

    @property
    def red(self) -> bool:
        return (self.status == "fail" and not self.waived) or self.regressed

    @property
    def applies(self) -> bool:
        return self.status != "unsupported" or self.regressed

    @property
    def severity(self) -> Severity | None:
        """Its example is one of its gravest failures."""
        return self.failure.severity if self.failure else None


class Share(Struct, frozen=True):
    """The mean share of the true top 10 that is returned."""

    mean: float
    error: float  # the standard error of that mean
    queries: int


class SubjectRecord(Struct, frozen=True):
    name: str
    claims: dict[str, Any]
    scaling_source: str
    routes: list[str]
    options: dict[str, str]
    versions: dict[str, str]
    arguments: str  # what follows the case file in a replay command
    note: str = ""
    value_error: float | None = None  # for approximate solvers: the worst relative error reached
    # The largest size that it answered on the ladder, by what that counts
    reach: dict[str, int] = {}
    probed: list[str] = []  # the claims that it did not state
    remarks: list[str] = []  # what else the probe and the run noticed
    files: dict[str, str] = {}  # the SHA-256 of its code
    commit: str = ""
    stops: list[str] = []  # why it was checked no further
    stages: list[Stage] = []  # those that it shows
    overlap: Share | None = None  # measured, for an approximate subject
    unjudged: str = ""  # why it cannot pass, though nothing fails


class FamilyRecord(Struct, frozen=True):
    name: str
    description: str
    cases: int
    oracles: list[str]
    digest: str  # of all its inputs


class CheckRecord(Struct, frozen=True):
    name: str
    statement: str
    tolerance: str
    oracle: bool
    against: str = ""
    own_inputs: bool = False
    symptom: str = ""
    stage: Stage | None = None


class Agreement(Struct, frozen=True):
    """One comparison between oracles, over all the cases that both reach."""

    name: str
    cases: int
    worst: float
    allowed: float
    disagreements: int


class Report(Struct, frozen=True, kw_only=True):
    format: Literal["lsi-audit-report"] = "lsi-audit-report"
    version: Literal[1, 2, 3] = 3
    exit_code: int
    verdict: str
    created: str
    seed: int
    profile: str
    only: list[str]
    skip: list[str]
    environment: dict[str, str]
    notes: list[str]
    subjects: list[SubjectRecord]
    families: list[FamilyRecord]
    checks: list[CheckRecord]
    agreement: list[Agreement]
    results: list[Result]
    cases: dict[str, SavedCase]
    fail_on: str = "any"
    command: str = ""
    files: dict[str, str] = {}  # the SHA-256 of each input
    partial: bool = False  # the audit was interrupted

    def of(self, subject: str) -> list[Result]:
        return [result for result in self.results if result.subject == subject]

    def tally(self, subject: str) -> Counter[str]:
        return Counter(result.status for result in self.of(subject))


def gravity(severity: Severity | None) -> int:
    """Lower is graver."""
    return SEVERITIES.index(severity or "wrong")


def by_cause(results: list[Result]) -> list[list[Result]]:
    """The findings: failing results by stage and cause, each group led by the one with the example to show.

    The gravest come first, and among those the ones that ordinary text shows, by how many cases fail.
    """
    groups: dict[tuple[Stage | None, str], list[Result]] = {}
    for result in results:
        if result.failure:
            groups.setdefault((result.failure.stage, result.failure.cause), []).append(result)

    def precedence(result: Result) -> tuple[int, bool, bool]:
        assert result.failure
        is_example = result.failure.leads or result.failure.shrunk
        return gravity(result.severity), not is_example, result.check != result.failure.cause

    findings = [sorted(group, key=precedence) for group in groups.values()]
    findings.sort(key=lambda group: -sum(failing_cases(group).values()))
    return sorted(findings, key=lambda group: (gravity(group[0].severity), not shows_on_text(group)))


def shows_on_text(group: list[Result]) -> bool:
    return any(result.family in TEXT_LIKE for result in group if result.severity == group[0].severity)


def failing_cases(group: list[Result]) -> dict[str, int]:
    """By family, how many cases show what the example of a finding shows: the same check, as gravely."""
    lead = group[0]
    return {r.family: r.failed for r in group if (r.check, r.severity) == (lead.check, lead.severity)}
