"""A subject's entry in a baseline of any version, as the gate needs it. What an older one lacks is filled in here."""

from dataclasses import dataclass
from typing import Any, Self

from msgspec import UNSET

from lsi_audit.gate.passes import split
from lsi_audit.records.baseline import Known, Standing
from lsi_audit.records.report import Severity, Share, gravity

GLANCE = 4  # further passes that an update gives a family which then proves stable
VERSION_1_PASSES = 5  # of which it recorded the worst
WORSE = 4  # times the known size


@dataclass(frozen=True)
class KnownFailure:
    size: float
    failed: int  # the most cases in one pass
    failures: int  # in all of its family's passes
    cases: frozenset[int] | None  # those that were seen to fail, if that was recorded
    severity: Severity | None
    intermittent: bool
    reason: str

    @classmethod
    def of(cls, entry: Known, passes: int) -> Self:
        return cls(
            size=entry.size,
            failed=entry.failed,
            failures=entry.failed * passes if entry.failures is UNSET else entry.failures,
            cases=None if entry.cases is UNSET else frozenset(entry.cases),
            severity=entry.severity or None,
            intermittent=entry.intermittent,
            reason=entry.reason,
        )

    def is_milder_than(self, severity: Severity | None) -> bool:
        return bool(severity and self.severity and gravity(severity) < gravity(self.severity))


@dataclass(frozen=True)
class Recorded:
    seed: int
    profile: str
    claims: dict[str, Any]
    known: dict[str, KnownFailure]  # by result
    passed: set[str]
    erratic: set[str]
    later_passes: dict[str, int]  # by family: those that its rates rest on, where that was recorded
    unsteady: set[str]
    refused: dict[str, list[str]]
    fickle: bool
    reach: dict[str, int] | None  # None before version 3
    overlap: Share | None

    @classmethod
    def of(cls, standing: Standing) -> Self:
        passes = dict.fromkeys(standing.erratic, VERSION_1_PASSES) | (standing.passes or {})
        return cls(
            seed=standing.seed,
            profile=standing.profile,
            claims=standing.claims,
            known={
                name: KnownFailure.of(entry, passes.get(split(name)[1], GLANCE))
                for name, entry in standing.known.items()
            },
            passed={f"{check}[{family}]" for check, families in standing.passed.items() for family in families},
            erratic=set(standing.erratic),
            later_passes=passes,
            unsteady=set(standing.unsteady or ()),
            refused=standing.refused or {},
            fickle=bool(standing.fickle),
            reach=None if standing.reach is UNSET else standing.reach,
            overlap=standing.overlap or None,
        )

    def passes(self, family: str) -> int:
        """Beside the first."""
        return self.later_passes.get(family, GLANCE)
