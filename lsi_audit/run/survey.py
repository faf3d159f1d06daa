"""Take a baseline: see which results come and go, record their rates, and say what has changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import ceil
from typing import Any

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from lsi_audit.core.errors import UsageError
from lsi_audit.records.baseline import Known, Standing
from lsi_audit.records.report import Result, Severity, gravity
from lsi_audit.run.passes import Pass, Rerun, refuser, split

WORSE = 4  # times the known size
GLANCE = 4  # further passes over a family that fails, refuses, is near its bounds or is unsteady
# An erratic family gets passes for so many trials, within those limits
TRIALS, FEWEST, MOST = (384, 12, 24)
NEAR = 0.55  # a margin that other rounding might lift above 1


@dataclass(frozen=True)
class Survey:
    first: Pass
    later: dict[str, list[Pass]]  # by family

    def seen(self, result: Result) -> list[Pass]:
        return [self.first, *self.later.get(result.family, [])]

    @property
    def unsteady(self) -> set[str]:
        return self.first.unsteady.union(*(one.unsteady for passes in self.later.values() for one in passes))

    def varies(self, result: Result) -> bool:
        """A steady failure that any nudge ends, because it needs exact entries, does not count."""
        first, *later = (one.failing(result.name) for one in self.seen(result))
        sizes = [max(one.margins.get(result.name, {}).values(), default=0) for one in self.seen(result)]
        if result.family in self.unsteady:
            later = [first, *later]
        else:
            sizes = [max(sizes[0], size) for size in sizes]
        moved = any(cases != later[0] or cases - first for cases in later)
        return moved or (max(sizes) > NEAR and max(sizes) > 1.5 * min(sizes))

    @property
    def erratic(self) -> set[str]:
        varying = {result.family for result in self.first.results if self.varies(result)}
        return varying | self.unsteady if varying else set()

    def worst(self, result: Result) -> Result:
        found = [same for one in self.seen(result) if (same := one.result(result.name)) and same.failure]
        if not found:
            return result
        # The first pass's example replays at the first try.
        example = min(found, key=lambda r: gravity(r.severity))
        return replace(example, margin=max(r.margin or 0 for r in found), failed=max(r.failed for r in found))


def survey(first: Pass, rerun: Rerun) -> Survey:
    doubtful = {r.family for r in first.results if (r.margin or 0) > NEAR or first.refused.get(refuser(r))}
    found = Survey(first, {family: [] for family in doubtful | first.unsteady})
    cases = {r.family: len(first.margins.get(r.name, {})) for r in reversed(first.results)}
    for attempt in count(1):
        # One erratic family makes every other doubtful.
        erratic = found.erratic
        wanted = dict.fromkeys(cases if erratic else found.later, GLANCE)
        wanted |= {family: min(MOST, max(FEWEST, ceil(TRIALS / (cases[family] or 1)))) for family in erratic}
        families = {family for family, passes in wanted.items() if len(found.later.get(family, [])) < passes}
        if not families:
            break
        one = rerun(attempt, [result.name for result in first.results if result.family in families])
        for family in families:
            found.later.setdefault(family, []).append(one)
    return found


def updated(old: Standing | None, new: Standing, found: Survey, results: list[Result]) -> Standing:
    """`new` has the seed, the profile and the claims. Reasons are kept, and so are results that were not run."""
    before, erratic = old or new, found.erratic
    ran, families = {result.name for result in results}, {result.family for result in results}
    known = {name: entry for name, entry in before.known.items() if name not in ran}
    passed = {name for name in passes_of(before) if name not in ran}
    if (known or passed) and (before.seed, before.profile) != (new.seed, new.profile):
        raise UsageError(
            f"the baseline has seed {before.seed} and profile {before.profile}: use those, or update all of it"
        )
    for result in results:
        entry = before.known.get(result.name)
        if result.failure:
            known[result.name] = _known(result, entry.reason if entry else "", found, result.family in erratic)
        elif entry and entry.intermittent and result.family in found.unsteady:
            known[result.name] = entry  # its absence may be chance
        elif result.status == "pass":
            passed.add(result.name)
    passes = {family: len(found.later[family]) for family in erratic}
    erratic |= {split(name)[1] for name, entry in known.items() if entry.intermittent}
    erratic |= set(before.erratic) - families
    by_check: dict[str, list[str]] = {}
    for check, family in sorted(map(split, passed)):
        by_check.setdefault(check, []).append(family)

    refused, fickle = dict(before.refused or {}), bool(before.fickle) and bool(passed - ran)
    for result in found.first.results:
        first, *later = (one.refused.get(refuser(result), set()) for one in found.seen(result))
        refused[refuser(result)] = sorted(first.union(*later), key=float)
        fickle |= any(cases - first for cases in later)
    return replace(
        new,
        erratic=sorted(erratic),
        known=dict(sorted(known.items())),
        passed=by_check,
        passes={f: n for f, n in sorted((dict(before.passes or {}) | passes).items()) if f in erratic},
        refused=dict(sorted(refused.items())),
        unsteady=sorted((found.unsteady | (set(before.unsteady or ()) - families)) & erratic),
        fickle=fickle,
        reach=_reach(before, found.first),
    )


def changes(old: Standing | None, new: Standing) -> Iterator[str]:
    """What an update does to a subject's entry."""
    if old is None:
        yield f"is new to the baseline, with {len(passes_of(new))} passes and {len(new.known)} known failures"
        return
    both = {name: (entry, new.known[name]) for name, entry in old.known.items() if name in new.known}
    worse = {
        name
        for name, (x, y) in both.items()
        if y.size > WORSE * x.size or y.failed > 2 * x.failed + 2 or is_graver(y.severity or None, x)
    }
    refused = old.refused or {}
    groups = {
        "no longer pass": passes_of(old) - passes_of(new),
        "are new known failures": new.known.keys() - old.known.keys(),
        "are worse": worse,
        "refuse more cases": {k for k, cases in (new.refused or {}).items() if set(cases) - set(refused.get(k, cases))},
        "no longer fail": old.known.keys() - new.known.keys(),
        "are new passes": passes_of(new) - passes_of(old) - old.known.keys(),
    }
    for what, names in groups.items():
        if names:
            yield f"has {len(names)} results that {what}: {', '.join(sorted(names)[:8])}{', …' * (len(names) > 8)}"
    for noun, size in (old.reach or {}).items():
        if (now := (new.reach or {}).get(noun, 0)) < size:
            yield f"now answers up to {now:,} {noun}, and answered {size:,}"
    if claims := [claim for claim, value in old.claims.items() if new.claims.get(claim) != value]:
        yield f"has other claims: {', '.join(claims)}"


def is_graver(severity: Severity | None, entry: Known) -> bool:
    return bool(severity and entry.severity and gravity(severity) < gravity(entry.severity))


def passes_of(standing: Standing) -> set[str]:
    return {f"{check}[{family}]" for check, families in standing.passed.items() for family in families}


def _known(result: Result, reason: str, found: Survey, erratic: bool) -> Known:
    assert result.failure
    failing = [one.failing(result.name) for one in found.seen(result)]
    rates: dict[str, Any] = {"cases": sorted(set().union(*failing)), "failures": sum(map(len, failing[1:]))}
    return Known(
        result.failure.cause,
        float(f"{result.margin:.2g}"),
        result.failed,
        result.failure.case,
        found.varies(result),
        reason,
        result.severity or UNSET,
        **(rates if erratic else {}),
    )


def _reach(before: Standing, first: Pass) -> dict[str, int] | UnsetType:
    """That of this run, and the recorded one for a ladder that was not run."""
    if not first.rungs:
        return before.reach
    climbed = {rung.noun for rung in first.rungs}
    reach = {noun: size for noun, size in (before.reach or {}).items() if noun not in climbed}
    for rung in first.rungs:
        if rung.reached:
            reach[rung.noun] = max(rung.size, reach.get(rung.noun, 0))
    return dict(sorted(reach.items()))
