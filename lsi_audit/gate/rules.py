"""Hold results against a baseline: green today, red when anything gets worse, and never flickering."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import hypot

from msgspec.structs import replace

from lsi_audit.cases.recipes import PROFILES
from lsi_audit.core.errors import printable
from lsi_audit.gate.chance import Decision, Rate, decide
from lsi_audit.gate.passes import Pass, Rerun, case_of, refuser
from lsi_audit.gate.recorded import WORSE, Recorded
from lsi_audit.records.report import FOUND, Result

OVERLAP = "search.overlap"
FALL = 4  # standard errors of the difference in two overlaps, which chance passes in 3 runs of 100,000
LEAST_FALL = 0.02  # as the queries of one sketch are not independent
FAR = 100  # times the largest failure that comes and goes
PLAINLY_WRONG = 1e12  # sizes above this are all alike: the answer has no right digit


@dataclass(frozen=True)
class Gate:
    recorded: Recorded
    seed: int
    profile: str
    first: Pass
    rerun: Rerun

    def results(self) -> list[Result]:
        """Those of the first pass, with known failures marked and chance told from change."""
        results = {result.name: self._compared(result) for result in self.first.results}
        watched: dict[str, list[Pass]] = {name: [] for name, result in results.items() if self._is_doubtful(result)}
        attempt = 0
        while True:
            for name, later in list(watched.items()):
                if settled := self._settled(results[name], later):
                    results[name] = settled
                    del watched[name]
            if not watched:
                return [self._held_to_its_overlap(x) for x in self._held_to_its_reach(list(results.values()))]
            attempt += 1
            again = self.rerun(attempt, sorted(watched))
            for later in watched.values():
                later.append(again)

    def notes(self, results: list[Result], claims: dict[str, object]) -> Iterator[str]:
        recorded = self.recorded
        if (recorded.seed, recorded.profile) != (self.seed, self.profile):
            yield f"the baseline was taken with seed {recorded.seed} and profile {recorded.profile}"
        if changed := [claim for claim, value in recorded.claims.items() if claims.get(claim) != value]:
            yield f"these claims differ from the baseline's: {', '.join(changed)}"
        absent = [result.name for result in results if not result.failure and result.name in recorded.known]
        if gone := [name for name in absent if not recorded.known[name].intermittent]:
            yield f"known failures that no longer show, which --update-baseline drops: {', '.join(gone)}"
        if quiet := len(absent) - len(gone):
            yield f"known failures that come and go, and did not show in this run: {quiet}"
        if recorded.reach is None and not all(rung.reached for rung in self.first.rungs):
            yield "the baseline does not record its reach on the ladder, so a shorter climb passes until an update"
        if not recorded.refused and any(self.first.refused.values()):
            yield "the baseline does not record which cases are refused, so new refusals pass until it is updated"

    # ---- The rules for one pass

    def _compared(self, result: Result) -> Result:
        if result.status == "fail":
            if why := self._why_worse(result):
                return replace(result, note=why)
            result = replace(result, status="known", note=printable(self.recorded.known[result.name].reason))
        if self._is_lost(result):
            return replace(
                result, regressed=True, note=f"it passed in the baseline; now {result.note or result.status}"
            )
        if (refused := self._newly_refused(result, self.first)) and result.name == self._speaker(result):
            note = f"it refuses {len(refused)} cases or queries that it answered in the baseline; {result.note}"
            return replace(result, regressed=True, note=note.removesuffix("; "))
        return result

    def _why_worse(self, result: Result) -> str | None:
        known = self.recorded.known.get(result.name)
        if known is None:
            return "new: not in the baseline"
        if known.is_milder_than(result.severity):
            return f"worse: it was {known.severity} and is {result.severity}"
        if (result.margin or 0) > WORSE * known.size:
            return f"worse: its size was {known.size:.2g} and is {result.margin:.2g}"
        most = known.failed if result.family == FOUND else self._most(known.failed)
        if result.failed > most:
            return f"worse: {known.failed} cases failed, and now {result.failed} do"
        return None

    def _most(self, cases: int) -> float:
        """That may fail or be refused, where so many did."""
        return 2 * cases * max(1, self._growth) + 2

    def _is_lost(self, result: Result) -> bool:
        return result.status in ("undecided", "unsupported") and result.name in self.recorded.passed

    def _newly_refused(self, result: Result, one: Pass) -> set[str]:
        """The baseline's cases are the first ones of the same seed."""
        before = self.recorded.refused.get(refuser(result))
        now = one.refused.get(refuser(result), set())
        if before is None or not now:
            return set()
        if self.seed != self.recorded.seed:  # other cases, so only their number can be compared
            cases = {str(case_of(key)) for key in now}
            return cases if len(cases) > self._most(len(set(map(case_of, before)))) else set()
        count = max(len(one.margins.get(other.name, {})) for other in one.results if other.family == result.family)
        comparable = {key for key in now if case_of(key) < count // max(1, self._growth)}
        return {key for key in comparable if key not in before and str(case_of(key)) not in before}

    def _speaker(self, result: Result) -> str:
        """The one result that stands for a family's refusals."""
        return max((r for r in self.first.results if refuser(r) == refuser(result)), key=lambda r: r.refused).name

    def _held_to_its_reach(self, results: list[Result]) -> list[Result]:
        """The results of a ladder say nothing about the rungs that were not reached, so one of them turns red."""
        reach = self.recorded.reach or {}
        shortfalls: dict[str, dict[str, str]] = {}  # by family and by what the rung counts
        for rung in self.first.rungs:
            if not rung.reached and rung.size <= reach.get(rung.noun, 0):
                stop = rung.stop or f"{rung.size:,} {rung.noun} are not answered"
                note = f"it answered {reach[rung.noun]:,} {rung.noun} in the baseline, but now {stop}"
                shortfalls.setdefault(rung.family, {})[rung.noun] = note
        for family, notes in shortfalls.items():
            own = [result for result in results if result.family == family]
            if lead := min(own, key=lambda result: result.status != "pass", default=None):
                results[results.index(lead)] = replace(lead, regressed=True, note="; ".join(notes.values()))
        return results

    def _held_to_its_overlap(self, result: Result) -> Result:
        then = self.recorded.overlap
        now = self.first.overlap
        if result.check != OVERLAP or then is None:
            return result
        if now is None:
            return replace(result, regressed=True, note="the baseline has its overlap, which can no longer be measured")
        if then.mean - now.mean > max(LEAST_FALL, FALL * hypot(then.error, now.error)):
            return replace(result, regressed=True, note=f"its overlap fell from {then.mean:.3f} to {now.mean:.3f}")
        return result

    @property
    def _growth(self) -> float:
        """How many times as many cases there are as the baseline had."""
        return PROFILES[self.profile] / PROFILES.get(self.recorded.profile, 1)

    # ---- For a subject whose faults come and go

    def _is_doubtful(self, result: Result) -> bool:
        """Whether one pass cannot settle it."""
        recorded = self.recorded
        is_erratic = result.family in recorded.erratic
        is_unsteady = result.family in self.first.unsteady
        if result.status == "unsupported":
            return False
        if result.regressed:
            return bool(recorded.erratic) if self._is_lost(result) else recorded.fickle
        if result.red:  # a stable family in which two calls now differ has changed
            return bool(recorded.erratic) and (is_erratic or not is_unsteady)
        is_unsteady |= result.family in recorded.unsteady
        return is_erratic and (is_unsteady or bool(self._novelties(result, self.first)))

    def _settled(self, result: Result, later: list[Pass]) -> Result | None:
        """After those further passes. None if more are needed."""
        seen = [result, *(one.result(result.name) or result for one in later)]
        largest = max(seen, key=lambda one: (one.failure is not None, one.margin or 0))
        if largest.failure and self._is_far_larger(largest):
            return self._compared(replace(largest, status="fail"))
        decision, rate = decide([self._rates(result, later), self._recurrences(result, later)], len(later))
        if decision is Decision.TOO_SOON:
            return None
        if decision is Decision.WORSE:
            return result if result.red else replace(largest, status="fail", note=f"worse: {rate}")
        if result.regressed:
            return replace(result, regressed=False, note="it comes and goes")
        note = "it comes and goes, no more often than the baseline's erratic faults explain"
        return replace(result, status="known", note=note) if result.red else result

    def _is_far_larger(self, result: Result) -> bool:
        """The rule on size: no fault that comes and goes explains it."""
        known = self.recorded.known
        largest = max((failure.size for failure in known.values() if failure.intermittent), default=1)
        own = WORSE * known[result.name].size if result.name in known else 0
        return min(result.margin or 0, PLAINLY_WRONG) > max(FAR * largest, own)

    def _rates(self, result: Result, later: list[Pass]) -> list[Rate]:
        """How often a case fails, and how often by more than is known."""
        known = self.recorded.known.get(result.name)
        cases = len(self.first.margins.get(result.name, ())) or 1
        passes = later or [self.first]
        trials = cases * len(passes)
        trials_before = cases * self.recorded.passes(result.family) / self._growth
        failures = sum(len(one.failing(result.name)) for one in passes)
        rates = [Rate("it failed", failures, trials, known.failures if known else 0, trials_before)]
        if known:
            larger = sum(len(one.failing(result.name, WORSE * known.size)) for one in passes)
            rates.append(Rate("it failed by this much", larger, trials, 0, trials_before))
        return rates

    def _recurrences(self, result: Result, later: list[Pass]) -> list[Rate]:
        """How often each thing comes back that the first pass showed, and no pass of the baseline did."""
        again = [self._novelties(result, one) for one in later]
        passes_before = 1 + self.recorded.passes(result.family)
        return [
            Rate(what, sum(what in novelties for novelties in again), len(later), 0, passes_before)
            for what in sorted(self._novelties(result, self.first))
            if later
        ]

    def _novelties(self, result: Result, one: Pass) -> set[str]:
        now = one.result(result.name) or result
        known = self.recorded.known.get(result.name)
        cases = one.failing(result.name)
        if known is not None:
            is_comparable = known.cases is not None and self.seed == self.recorded.seed and self._growth <= 1
            unseen = cases - (known.cases or set()) if is_comparable else set()
            cases = unseen | one.failing(result.name, WORSE * known.size)
        novelties = {f"case {case} failed like this" for case in cases}
        if known is not None and known.is_milder_than(now.severity):
            novelties.add("it failed this gravely")
        if result.regressed:
            novelties |= {f"{key} was refused" for key in self._newly_refused(result, one)}
        if result.regressed and self._is_lost(now):
            novelties.add("it was not decided")
        return novelties
