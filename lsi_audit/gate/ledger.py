"""An audit's baseline: which entry each subject has, and what an update will write."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from lsi_audit.cases.given import opened
from lsi_audit.cases.ladder import COUNTS
from lsi_audit.core.case import Case
from lsi_audit.core.errors import UsageError, printable
from lsi_audit.gate.passes import Pass, Rerun, split
from lsi_audit.gate.recorded import Recorded
from lsi_audit.gate.rules import Gate
from lsi_audit.gate.survey import Each, Survey, survey
from lsi_audit.gate.updating import changes, updated
from lsi_audit.model.subject import CONVENTIONS, UNKNOWN
from lsi_audit.records.baseline import Standing, changing, read_baseline
from lsi_audit.records.case import SavedCase
from lsi_audit.records.report import GIVEN, Result, Scaling, SubjectRecord
from lsi_audit.subjects.naming import recorded_name, shown_name


@dataclass
class Ledger:
    path: Path
    update: bool
    seed: int
    profile: str
    notes: list[str]
    entries: dict[str, str] = field(default_factory=dict)  # the baseline's name for each subject
    kept: dict[str, dict[str, SavedCase]] = field(default_factory=dict)  # each subject's findings
    pending: dict[str, tuple[Standing, Survey, list[Result]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.path = self.path.absolute()
        baseline = read_baseline(self.path, may_be_new=self.update)
        self.standings = baseline.subjects
        self.cases = baseline.cases

    def entered(self, record: SubjectRecord, spellings: list[str]) -> SubjectRecord:
        """Under its name in the baseline. A probe would accept any change of convention, so the baseline's stands."""
        entry = next(filter(None, (recorded_name(name, self.standings, self.path) for name in spellings)), None)
        if entry is None and not self.update:
            names = ", ".join(shown_name(name) for name in self.standings) or "no subject"
            raise UsageError(
                f"{record.name} is not in the baseline, which holds: {names}. "
                "Pass --name with one of those, or add it with --update-baseline"
            )
        if entry is None:
            return record
        record = replace(record, name=shown_name(entry))
        self.entries[record.name] = entry
        before = self.standings[entry].claims
        now = record.claims
        probed = {*record.probed, *CONVENTIONS} - ({"scaling"} if record.scaling_source != Scaling.PROBED else set())
        held = {
            claim: before[claim]
            for claim in sorted(probed)
            if before.get(claim, now[claim]) not in (None, UNKNOWN, now[claim]) and claim != "vectorizes"
        }
        if self.update or not held:
            return record
        remarks = [f"Its {claim} is held to the baseline's, though a probe reads {now[claim]}." for claim in held]
        if "weighting" in held:  # so its own matrix is no longer the standard
            held["vectorizes"] = False
        return replace(
            record, claims=now | held, probed=sorted({*record.probed, *held}), remarks=record.remarks + remarks
        )

    def findings(self, record: SubjectRecord) -> list[Case]:
        """What exploring once found. Every gated run tries it again, also after it is fixed."""
        standing = self.standings.get(self.entries.get(record.name, ""))
        try:
            return [opened(self.cases[key]) for key in (standing and standing.found) or []]
        except (ValueError, LookupError) as error:
            raise UsageError(f"cannot read a finding in the baseline {self.path.name}: {printable(error)}") from None

    def reach(self, record: SubjectRecord) -> dict[str, int]:
        """How far a run must try to climb. If an older baseline does not say, that is all the way."""
        standing = self.standings.get(self.entries.get(record.name, ""))
        if standing is None:
            return {}
        if standing.reach is UNSET:
            return {} if self.update else {count.noun: count.rungs[-1] for count in COUNTS}
        return standing.reach

    def keep(self, record: SubjectRecord, findings: list[Case]) -> None:
        self.kept[record.name] = {case.digest: SavedCase.of(case) for case in findings}

    def surely_fails(self, record: SubjectRecord, name: str) -> bool:
        """Whether one failure of the result with that name is red, whatever further passes show."""
        old = self.standings.get(self.entries.get(record.name, ""))
        return not self.update and old is not None and not old.erratic and name not in old.known

    def at_a_glance(self, record: SubjectRecord, results: list[Result]) -> list[Result]:
        """For a run that was cut short: failures that the baseline has are marked, and are not compared."""
        old = self.standings.get(self.entries.get(record.name, ""))
        return [replace(x, status="known") if old and x.failure and x.name in old.known else x for x in results]

    def judged(
        self,
        record: SubjectRecord,
        first: Pass,
        rerun: Rerun,
        each: Each,
        shrink: Callable[[list[Result]], list[Result]],
        selected: Callable[[str, str], bool],
    ) -> list[Result]:
        """One subject's results, with those that the baseline knows marked."""
        old = self.standings.get(self.entries.get(record.name, ""))
        gone = list(_vanished(record.name, old, first, selected)) if old else []
        if old and not self.update:
            recorded = {split(name)[1] == GIVEN for name in {*Recorded.of(old).passed, *old.known}}
            if recorded and not recorded & {result.family == GIVEN for result in first.results}:
                how = "with" if True in recorded else "without"
                raise UsageError(f"the baseline of {record.name} was taken {how} --matrix")
            gate = Gate(
                Recorded.of(old),
                self.seed,
                self.profile,
                dataclasses.replace(first, results=first.results + gone),
                rerun,
            )
            results = gate.results()
            self.notes += [f"{record.name}: {note}." for note in gate.notes(results, record.claims)]
            return shrink(results)
        found = survey(first, rerun, each)
        results = shrink([found.worst(result) for result in first.results])
        claims = dict(record.claims)
        if record.scaling_source not in (Scaling.CLAIMED, Scaling.PROBED):
            del claims["scaling"]
        self.pending[record.name] = Standing(self.seed, self.profile, claims), found, results + gone
        known = updated(old, *self.pending[record.name]).known
        return [replace(r, status="known", note=printable(known[r.name].reason)) if r.failure else r for r in results]

    def write(self, cases: dict[str, SavedCase]) -> None:
        """Into the file as it is now, which another update may have changed."""
        with changing(self.path) as baseline:
            baseline.cases.update(cases)
            for name, parts in self.pending.items():
                old = baseline.subjects.pop(self.entries.get(name, name), None)
                found = list(dict.fromkeys([*((old and old.found) or []), *self.kept[name]]))
                standing = replace(updated(old, *parts), found=found)
                # An entry takes its masked name, unless that would make it one with another entry.
                has_twin = name in map(shown_name, baseline.subjects)
                baseline.subjects[self.entries.get(name, name) if has_twin else name] = standing
                baseline.cases.update(self.kept[name])
                said = list(changes(old, standing)) or ["is unchanged in the baseline"]
                self.notes += [f"{name} {change}." for change in said]


def _vanished(subject: str, standing: Standing, first: Pass, selected: Callable[[str, str], bool]) -> Iterator[Result]:
    """Results in the baseline that should have been run, but belong to a route that is gone."""
    for name in sorted({*Recorded.of(standing).passed, *standing.known} - {result.name for result in first.results}):
        result = Result(subject, name, *split(name), "unsupported", note="the route is gone")
        if result.by_route and selected(result.check, result.family):
            yield result
