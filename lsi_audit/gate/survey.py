"""Before a baseline is taken: repeat the doubtful families, to see which results come and go."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from lsi_audit.checks.answers import survives
from lsi_audit.gate.passes import Pass, Rerun, refuser
from lsi_audit.gate.recorded import GLANCE
from lsi_audit.records.report import Result, gravity

PASSES = 12  # further ones over an erratic family, on which its rates rest
# The fewest with which the gate still finds a new failure that is steady on one case. A family gets these if it has
# so many cases that its rates are known anyway, or if each pass is dear: it climbs a ladder, or the subject crashes.
FEW_PASSES = 3
MANY_CASES = 100
NEAR = 0.55  # a margin that other rounding might lift above 1


Each = Callable[..., Iterable[Pass]]  # like `map`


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


def survey(first: Pass, rerun: Rerun, each: Each = map) -> Survey:
    """`each` may run the passes of one round side by side."""
    doubtful = {r.family for r in first.results if (r.margin or 0) > NEAR or first.refused.get(refuser(r))}
    found = Survey(first, {family: [] for family in doubtful | first.unsteady})
    every_family = {result.family for result in first.results}
    dear = _dear(first)
    attempts = 0
    while True:
        # One erratic family makes every other doubtful.
        erratic = found.erratic
        wanted = dict.fromkeys(every_family if erratic else found.later, GLANCE)
        wanted |= dict.fromkeys(erratic, PASSES)
        wanted |= dict.fromkeys(dear & wanted.keys(), FEW_PASSES)
        lacking = {family: passes - len(found.later.get(family, [])) for family, passes in wanted.items()}
        turns = range(max(lacking.values(), default=0))
        if not turns:
            return found
        names = [[result.name for result in first.results if lacking.get(result.family, 0) > turn] for turn in turns]
        passes = list(each(rerun, [attempts + 1 + turn for turn in turns], names))
        attempts += len(passes)
        for family, count in lacking.items():
            found.later.setdefault(family, []).extend(passes[: max(0, count)])


def _dear(first: Pass) -> set[str]:
    large = {result.family for result in first.results if len(first.margins.get(result.name, ())) >= MANY_CASES}
    crashing = {result.family for result in first.results if result.check == survives.name and result.failed}
    return large | crashing | {rung.family for rung in first.rungs}
