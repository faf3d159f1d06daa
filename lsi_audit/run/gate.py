"""Hold results against a baseline: green today, red when anything gets worse, and never flickering."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil

from msgspec import UNSET
from msgspec.structs import replace

from lsi_audit.cases.recipes import PROFILES
from lsi_audit.core.errors import printable
from lsi_audit.records.baseline import Known, Standing
from lsi_audit.records.report import FOUND, Result
from lsi_audit.run.passes import Pass, Rerun, refuser
from lsi_audit.run.survey import WORSE, is_graver

PLAINLY_WRONG = 1e12  # sizes above this are all alike: the answer has no right digit
CHANCE = 1e-4  # that one look at an unchanged rate finds it higher
CONFIRM = 12  # passes in which a steady regression must show
RECURS = 9  # of those, in which a failure must come back in a family that was calm
# After so many passes, go on only if the p-value is below this
LOOKS = {4: 0.3, CONFIRM: 0.05, 36: 0.0}
TRIALS = 60  # that an unsteady subject gets in an erratic family, whatever its first pass shows
VERSION_1_PASSES = 5  # of which it recorded the worst


@dataclass(frozen=True)
class Gate:
    standing: Standing
    seed: int
    profile: str
    first: Pass
    rerun: Rerun
    later: dict[str, list[Pass]] = field(default_factory=dict)  # by result

    def results(self) -> list[Result]:
        """Those of the first pass, with known failures marked and chance told from change."""
        results = {result.name: self._compared(result) for result in self.first.results}
        watched = {name for name, result in results.items() if self._doubtful(result)}
        attempt = 0
        while watched:
            attempt += 1
            one = self.rerun(attempt, sorted(watched))
            for name in sorted(watched):
                self.later.setdefault(name, []).append(one)
                if settled := self._settled(results[name]):
                    results[name] = settled
                    watched.remove(name)
        return self._held_to_its_reach(list(results.values()))

    def _held_to_its_reach(self, results: list[Result]) -> list[Result]:
        """The results of a ladder say nothing about the rungs that were not reached, so the first turns red."""
        recorded = self.standing.reach or {}
        missed: dict[str, dict[str, str]] = {}
        for rung in self.first.rungs:
            if not rung.reached and rung.size <= recorded.get(rung.noun, 0):
                stop = rung.stop or f"{rung.size:,} {rung.noun} are not answered"
                missed.setdefault(rung.family, {})[rung.noun] = (
                    f"it answered {recorded[rung.noun]:,} {rung.noun} in the baseline, but now {stop}"
                )
        for family, shortfalls in missed.items():
            own = [result for result in results if result.family == family]
            if lead := min(own, key=lambda result: result.status != "pass", default=None):
                results[results.index(lead)] = replace(lead, regressed=True, note="; ".join(shortfalls.values()))
        return results

    def notes(self, results: list[Result], claims: dict[str, object]) -> Iterator[str]:
        standing = self.standing
        if (standing.seed, standing.profile) != (self.seed, self.profile):
            yield f"the baseline was taken with seed {standing.seed} and profile {standing.profile}"
        if changed := [claim for claim, value in standing.claims.items() if claims.get(claim) != value]:
            yield f"these claims differ from the baseline's: {', '.join(changed)}"
        absent = [r.name for r in results if not r.failure and r.name in standing.known]
        if gone := [result for result in absent if not standing.known[result].intermittent]:
            yield f"known failures that no longer show, which --update-baseline drops: {', '.join(gone)}"
        if quiet := len(absent) - len(gone):
            yield f"{quiet} known failures that come and go did not show in this run"
        if standing.reach is UNSET and not all(rung.reached for rung in self.first.rungs):
            yield "the baseline does not record its reach on the ladder, so a shorter climb passes until an update"
        if not standing.refused and any(self.first.refused.values()):
            yield "the baseline does not record which cases are refused, so new refusals pass until it is updated"

    def _compared(self, result: Result) -> Result:
        """By the rules for one pass."""
        entry = self.standing.known.get(result.name)
        if result.status == "fail":
            if entry is None:
                return replace(result, note="new: not in the baseline")
            if is_graver(result.severity, entry):
                return replace(result, note=f"worse: it was {entry.severity} and is {result.severity}")
            if (result.margin or 0) > WORSE * entry.size:
                return replace(result, note=f"worse: its size was {entry.size:.2g} and is {result.margin:.2g}")
            if result.failed > (
                entry.failed if result.family == FOUND else 2 * entry.failed * max(1, self._growth) + 2
            ):
                return replace(result, note=f"worse: {entry.failed} cases failed, and now {result.failed} do")
            result = replace(result, status="known", note=printable(entry.reason))
        if self._lost(result):
            return replace(
                result, regressed=True, note=f"it passed in the baseline; now {result.note or result.status}"
            )
        if (refused := self._refused(result, self.first)) and result.name == self._speaker(result):
            note = f"it refuses {len(refused)} cases or queries that it answered in the baseline; {result.note}"
            return replace(result, regressed=True, note=note.removesuffix("; "))
        return result

    def _lost(self, result: Result) -> bool:
        return result.status in ("undecided", "unsupported") and result.family in self.standing.passed.get(
            result.check, []
        )

    def _refused(self, result: Result, one: Pass) -> set[str]:
        """Now, and not in the baseline. Its cases are the first ones of the same seed."""
        before = (self.standing.refused or {}).get(refuser(result))
        if before is None:
            return set()
        if self.seed != self.standing.seed:  # other cases, so only their number can be compared
            now = {key.partition(".")[0] for key in one.refused.get(refuser(result), ())}
            return now if len(now) > 2 * len({*map(int, map(float, before))}) * max(1, self._growth) + 2 else set()
        cases = max(len(one.margins.get(r.name, {})) for r in one.results if r.family == result.family)
        now = {key for key in one.refused.get(refuser(result), ()) if int(float(key)) < cases // max(1, self._growth)}
        return {key for key in now if not {key, key.partition(".")[0]} & set(before)}

    def _speaker(self, result: Result) -> str:
        """The one result that stands for a family's refusals."""
        return max((r for r in self.first.results if refuser(r) == refuser(result)), key=lambda r: r.refused).name

    @property
    def _growth(self) -> float:
        """How many times as many cases there are as the baseline had."""
        return PROFILES[self.profile] / PROFILES.get(self.standing.profile, 1)

    def _doubtful(self, result: Result) -> bool:
        """Whether one pass cannot settle it."""
        erratic, unsteady = (result.family in self.standing.erratic, result.family in self.first.unsteady)
        if result.regressed:
            chance = self.standing.erratic if self._lost(result) else self.standing.fickle
            return bool(chance) and result.status != "unsupported"
        if result.red:
            return bool(self.standing.erratic) and (erratic or not unsteady) and not self._beyond_chance(result)
        unsteady |= result.family in (self.standing.unsteady or ())
        return erratic and result.status != "unsupported" and (unsteady or bool(self._unrecorded(result, self.first)))

    def _beyond_chance(self, result: Result) -> bool:
        """Far larger than any failure that comes and goes, or on far more cases than ever."""
        largest = max((entry.size for entry in self.standing.known.values() if entry.intermittent), default=1)
        entry, cases = self.standing.known.get(result.name), len(self.first.margins[result.name])
        own = WORSE * entry.size if entry else 0
        if min(result.margin or 0, PLAINLY_WRONG) > max(100 * largest, own):
            return True
        return higher(result.failed, cases, entry.failed if entry else 0, cases / self._growth) < CHANCE

    def _unrecorded(self, result: Result, one: Pass) -> set[int]:
        """The cases that fail as the baseline has not seen them fail."""
        entry = self.standing.known.get(result.name)
        if entry is None:
            return one.failing(result.name)
        comparable = entry.cases and self.seed == self.standing.seed and self._growth <= 1
        others = one.failing(result.name) - set(entry.cases or ()) if comparable else set()
        return others | one.failing(result.name, WORSE * entry.size)

    def _settled(self, result: Result) -> Result | None:
        """After one more pass. None if more are needed."""
        passes = self.later[result.name]
        again = [one.result(result.name) or result for one in passes]
        if result.regressed:
            refused = set.intersection(*(self._refused(result, one) for one in [self.first, *passes]))
            if not refused and not all(map(self._lost, [result, *again])):
                return replace(result, regressed=False, note="it comes and goes")
            return result if len(passes) == CONFIRM else None
        example = max([result, *again], key=lambda r: (r.failure is not None, r.margin or 0))
        if example.failure and self._beyond_chance(replace(example, failed=0)):
            return self._compared(replace(example, status="fail"))
        verdict = self._by_rate(result) if result.family in self.standing.erratic else self._by_recurrence(result)
        if verdict:
            return replace(result if result.red else example, status="fail", note=verdict)
        if verdict is None:
            return None
        note = "it comes and goes, no more often than the baseline's erratic faults explain"
        return replace(result, status="known", note=note) if result.red else result

    def _by_recurrence(self, result: Result) -> str | None:
        """In a family that was calm. Why it is red, or "" if it is not, or None if it is too soon to say."""
        red = [self._compared(one.result(result.name) or result).status == "fail" for one in self.later[result.name]]
        return result.note if sum(red) >= RECURS else "" if red.count(False) > CONFIRM - RECURS else None

    def _by_rate(self, result: Result) -> str | None:
        """The same in an erratic family."""
        passes, entry = self.later[result.name], self.standing.known.get(result.name)
        cases = len(self.first.margins[result.name]) or 1
        steady = bool(set.intersection(*(self._unrecorded(result, one) for one in [self.first, *passes])))
        again = [result, *(one.result(result.name) or result for one in passes)]
        steady = steady or (entry is not None and all(is_graver(r.severity, entry) for r in again))
        if steady and len(passes) == CONFIRM:
            return result.note if result.red else "worse: another case now fails in every pass"
        taken = (self.standing.passes or {}).get(result.family, VERSION_1_PASSES)
        trials, before = cases * len(passes), cases * taken / self._growth
        counts = [(sum(len(one.failing(result.name)) for one in passes), _failures(entry, taken))]
        if entry:
            counts.append((sum(len(one.failing(result.name, WORSE * entry.size)) for one in passes), 0))
        if not result.failure and not counts[0][0] and (trials >= TRIALS or len(passes) >= min(LOOKS)):
            return ""
        if len(passes) not in LOOKS:
            return None
        p, now, then = min((higher(now, trials, then, before), now, then) for now, then in counts)
        if p < CHANCE:
            return f"worse: it failed like this in {then / before:.1%} of its trials, and now in {now / trials:.1%}"
        return None if steady or p < LOOKS[len(passes)] else ""


def higher(failures: int, trials: int, before: float, trials_before: float) -> float:
    """Fisher's exact test: the chance of a rate this much above the earlier one, if nothing has changed."""
    from scipy.stats import hypergeom

    earlier = max(ceil(trials_before), ceil(before))
    return float(hypergeom.sf(failures - 1, trials + earlier, failures + ceil(before), trials)) if failures else 1.0


def _failures(entry: Known | None, passes: int) -> int:
    if entry is None:
        return 0
    return entry.failures if isinstance(entry.failures, int) else entry.failed * passes
