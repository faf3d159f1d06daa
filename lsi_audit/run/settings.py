"""How an audit is to be run, checked before any work is done."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lsi_audit.cases.recipes import PROFILES
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.records.report import Severity, SubjectRecord, gravity
from lsi_audit.run.selection import Selection

FAIL_ON = {"wrong": 0, "imprecise": 1, "any": 2}  # the gravity of the mildest severity that is red


@dataclass(frozen=True)
class Settings:
    profile: str
    seed: int
    selection: Selection
    repeat: int
    explore: float
    fail_on: str | None
    baseline: Path | None
    update_baseline: bool
    out: Path | None
    jobs: int
    timeout: float | None
    progress: Progress
    alert: Callable[[str], None]

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise UsageError(f"no profile is named {self.profile!r}; there are {', '.join(PROFILES)}")
        if self.update_baseline and self.baseline is None:
            raise UsageError("--update-baseline needs --baseline FILE")
        if self.fail_on not in (None, *FAIL_ON):
            raise UsageError(f"fail_on must be one of {', '.join(FAIL_ON)}")
        if self.jobs < 0 or not (self.timeout is None or 0 < self.timeout < 1e6):
            raise UsageError("jobs must not be negative, and timeout must be a positive number of seconds")

    def fails_on(self, subject: SubjectRecord) -> str:
        if self.fail_on is not None:
            return self.fail_on
        return "any" if subject.claims["strict"] or self.baseline else "imprecise"

    def waives(self, subject: SubjectRecord, severity: Severity | None) -> bool:
        return gravity(severity) > FAIL_ON[self.fails_on(subject)]
