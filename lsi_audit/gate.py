"""Hold results against a baseline: green today, red when anything gets worse, and never flickering."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from lsi_audit.baseline import Known, Standing
from lsi_audit.errors import UsageError, printable
from lsi_audit.probe import PROBED
from lsi_audit.recipes import PROFILES
from lsi_audit.record import Result
from lsi_audit.runner import Runner

WORSE = 4  # times the known size
SURVEY = 5  # passes that an update makes over a family whose failures may vary
CONFIRM = 12  # passes in a row in which a regression must show in such a family
PLAINLY_WRONG = 1e12  # sizes above this are all alike: the answer has no right digit


@dataclass(frozen=True)
class Gate:
    runner: Runner
    seed: int
    profile: str

    def hold_scaling(self, standing: Standing) -> None:
        """A probe would accept any change of scaling, though it changes every cosine. So the baseline's stands."""
        record, before = self.runner.record, standing.claims.get("scaling")
        if record.scaling_source == PROBED and isinstance(before, float | int) and before != record.claims["scaling"]:
            source = f"from the baseline, though a probe reads {record.claims['scaling']:g}"
            self.runner.record = replace(record, claims=record.claims | {"scaling": before}, scaling_source=source)

    def apply(self, standing: Standing, results: list[Result]) -> tuple[list[Result], list[str]]:
        """The results with known failures marked, and notes on the baseline."""
        results = [self._compared(standing, result) for result in results + self._vanished(standing, results)]
        steady = self._confirmed(standing, [r for r in results if r.red and _may_be_chance(standing, r)])
        for i, result in enumerate(results):
            if result.red and _may_be_chance(standing, result) and result.name not in steady:
                note = "it comes and goes, in a family where the baseline records an intermittent fault"
                status = "known" if result.failure else result.status
                results[i] = replace(result, status=status, regressed=False, note=note)
        return results, list(self._notes(standing, results))

    def survey(self, first: list[Result]) -> tuple[list[Result], set[str]]:
        """The worst of several passes, and the names of the results whose failures vary between them."""
        passes = {result.name: [result] for result in first}
        doubtful = {result.family for result in first if result.failure} | self.runner.unsteady
        for attempt in range(1, SURVEY):
            names = [result.name for result in first if result.family in doubtful]
            for result in self.runner.run(attempt, names) if names else []:
                passes.setdefault(result.name, []).append(result)
            doubtful = {found[0].family for found in passes.values() if _varies(found)} | self.runner.unsteady
        worst = [
            replace(max(found, key=lambda r: (r.status == "fail", r.margin or 0)), failed=max(r.failed for r in found))
            for found in passes.values()
        ]
        return worst, {name for name, found in passes.items() if _varies(found)}

    def updated(self, old: Standing | None, results: list[Result], varying: set[str]) -> Standing:
        """Reasons are kept, and so are the entries for results that were not run."""
        before = old or Standing(self.seed, self.profile, {})
        ran = {result.name for result in results + self._vanished(before, results)}
        known = {name: entry for name, entry in before.known.items() if name not in ran}
        passed = {(c, f) for c, families in before.passed.items() for f in families if f"{c}[{f}]" not in ran}
        if (known or passed) and (before.seed, before.profile) != (self.seed, self.profile):
            raise UsageError(
                f"the baseline has seed {before.seed} and profile {before.profile}: use those, or update all of it"
            )
        for result in results:
            entry = before.known.get(result.name)
            if result.failure:
                size, reason = float(f"{result.margin:.2g}"), entry.reason if entry else ""
                cause, case = result.failure.cause, result.failure.case
                known[result.name] = Known(cause, size, result.failed, case, result.name in varying, reason)
            elif entry and entry.intermittent and result.family in self.runner.unsteady:
                known[result.name] = entry  # its absence may be chance
            elif result.status == "pass":
                passed.add((result.check, result.family))
        erratic = {_split(name)[1] for name, entry in known.items() if entry.intermittent}
        if erratic:
            erratic |= self.runner.unsteady | (set(before.erratic) - {result.family for result in results})
        by_check: dict[str, list[str]] = {}
        for check, family in sorted(passed):
            by_check.setdefault(check, []).append(family)
        claims = dict(self.runner.record.claims)
        if self.runner.record.scaling_source not in ("claimed", PROBED):
            del claims["scaling"]
        return Standing(self.seed, self.profile, claims, sorted(erratic), dict(sorted(known.items())), by_check)

    def _compared(self, standing: Standing, result: Result) -> Result:
        if result.status in ("undecided", "unsupported") and result.family in standing.passed.get(result.check, []):
            return replace(
                result, regressed=True, note=f"it passed in the baseline; now {result.note or result.status}"
            )
        if result.status != "fail":
            return result
        entry = standing.known.get(result.name)
        if entry is None:
            return replace(result, note="new: not in the baseline")
        if (result.margin or 0) > WORSE * entry.size:
            return replace(result, note=f"worse: its size was {entry.size:.2g} and is {result.margin:.2g}")
        more = max(1, PROFILES[self.profile] / PROFILES.get(standing.profile, 1))  # cases than it had
        if result.failed > 2 * entry.failed * more + 2:
            return replace(result, note=f"worse: {entry.failed} cases failed, and now {result.failed} do")
        return replace(result, status="known", note=printable(entry.reason))

    def _confirmed(self, standing: Standing, suspects: list[Result]) -> set[str]:
        names = {result.name for result in suspects}
        for attempt in range(1, CONFIRM):
            if names:
                names &= {r.name for r in self.runner.run(attempt, sorted(names)) if self._compared(standing, r).red}
        return names

    def _vanished(self, standing: Standing, results: list[Result]) -> list[Result]:
        """Results in the baseline that should have been run, but belong to a route that is gone."""
        recorded = [(c, f) for c, families in standing.passed.items() for f in families]
        present = {(result.check, result.family) for result in results}
        return [
            Result(self.runner.record.name, f"{c}[{f}]", c, f, "unsupported", note="the route is gone")
            for c, f in [*recorded, *map(_split, standing.known)]
            if c.startswith("route.") and f in self.runner.cases
            if (c, f) not in present and self.runner.selection.includes(c, f)
        ]

    def _notes(self, standing: Standing, results: list[Result]) -> Iterable[str]:
        name, claims = self.runner.record.name, self.runner.record.claims
        if (standing.seed, standing.profile) != (self.seed, self.profile):
            yield f"{name}: the baseline was taken with seed {standing.seed} and profile {standing.profile}."
        if changed := [claim for claim, value in standing.claims.items() if claims.get(claim) != value]:
            yield f"{name}: these claims differ from the baseline's: {', '.join(changed)}."
        absent = [r.name for r in results if not r.failure and r.name in standing.known]
        if gone := [result for result in absent if not standing.known[result].intermittent]:
            yield f"{name}: known failures that no longer show, which --update-baseline drops: {', '.join(gone)}."
        if quiet := len(absent) - len(gone):
            yield f"{name}: {quiet} known failures that come and go did not show in this run."


def _may_be_chance(standing: Standing, result: Result) -> bool:
    """Whether a known intermittent fault could be behind this result: same family, and no far greater size."""
    largest = max((entry.size for entry in standing.known.values() if entry.intermittent), default=0)
    return result.family in standing.erratic and min(result.margin or 0, PLAINLY_WRONG) <= 100 * largest


def _varies(passes: list[Result]) -> bool:
    return len({(r.failed, f"{r.margin:.1e}" if r.failed else "") for r in passes}) > 1


def _split(name: str) -> tuple[str, str]:
    check, _, family = name.rstrip("]").partition("[")
    return check, family
