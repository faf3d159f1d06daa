"""Put one subject through its cases, survive it, and sum up each check on each family."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any

from lsi_audit.cases.families import FAMILIES
from lsi_audit.checks import Check, checks_for
from lsi_audit.checks.answers import survives
from lsi_audit.core.progress import Progress
from lsi_audit.gate.passes import Pass, Rung
from lsi_audit.records.case import MAX_DENSE
from lsi_audit.records.report import Failure, Result, Scaling, SubjectRecord
from lsi_audit.run import tasks
from lsi_audit.run.climb import Climb, rung
from lsi_audit.run.examine import Examination, Kind, Outcome, death
from lsi_audit.run.findings import with_findings
from lsi_audit.run.processes import Died, Lane, SecondTry, Workers
from lsi_audit.run.results import summed
from lsi_audit.run.selection import Cases, Selection
from lsi_audit.run.tasks import BATCH, Job, Solved
from lsi_audit.subjects.loading import Target

PATIENCE = 6  # a family is given up after so many crashes; a hang counts as three
EXPLAINED = 8  # failures of a check in a family, after which the rest are only counted. A later pass explains one
INHERITED = 0.25  # what a failure counts for that only shows an earlier stage's fault, if the check has its own
SLOW = 0.25  # seconds a case: a large family stops once it has taken that much for all of its cases

Asked = tuple[Solved, list[str]]  # a case, and the checks to run on it


@dataclass
class Runner:
    target: Target
    record: SubjectRecord
    workers: Workers
    cases: Cases
    selection: Selection
    timeout: float | None
    progress: Progress
    warm_up: float = 0  # seconds that its first call in a process may add
    value_errors: list[float] = field(default_factory=list)  # on the realistic families
    signs_vary: bool = False
    # The largest size answered, by what it counts
    reach: dict[str, int] = field(default_factory=dict)
    stops: dict[str, str] = field(default_factory=dict)  # why it was checked no further
    required: Mapping[str, int] = field(default_factory=dict)  # the reach that a baseline asks for
    stalls: list[str] = field(default_factory=list)  # the families with a hang that did not recur
    answered: bool = False  # some fit returned
    first_error: str = ""
    on_failure: Callable[[Check, str, Failure], None] = lambda check, family, failure: None

    def __post_init__(self) -> None:
        self.explained: dict[str, dict[int, list[Outcome]]] = {}  # the failing cases with evidence, by result and pass
        self.first_outcomes: dict[str, dict[str, dict[int, Outcome]]] = {}  # by family, check and case
        self.checks = {check.name: check for check in checks_for(self.record.routes)}
        self.known_cases = {item.case.digest: item for solved in self.cases.values() for item in solved}

    @property
    def evidence(self) -> dict[str, list[Outcome]]:
        """By result, in the order of the passes, whichever ended first."""
        return {
            name: [outcome for attempt in sorted(passes) for outcome in passes[attempt]]
            for name, passes in self.explained.items()
        }

    def run(self, attempt: int = 0, only: Collection[str] | None = None) -> Pass:
        """One pass over the cases, for all selected results or only those named."""
        selected = {family: self.selection.checks(self.record.routes, family) for family in self.cases}
        if only is not None:
            selected = {f: [c for c in self.checks if f"{c}[{f}]" in only] for f in selected}
        todo = {family: names for family, names in selected.items() if names}
        stage = self.record.name + (f", pass {attempt + 1}" if attempt else "")
        total = sum(len(self.cases[family]) for family in todo)
        found = Pass()

        def one_family(lane: Lane, family: str) -> None:
            seen: dict[str, dict[int, Outcome]] = {name: {} for name in todo[family]}
            self.first_outcomes.setdefault(family, seen)
            for index, examination in enumerate(self._family(lane, family, todo[family], attempt, found)):
                self._note(family, index, examination, attempt, found)
                for name, outcome in examination.outcomes.items():
                    seen.setdefault(name, {})[index] = outcome
                    if outcome.failure and not self.selection.skips(name, family):
                        self.on_failure(self.checks[name], family, outcome.failure)
                self.progress(stage, total)
            for name, by_case in seen.items():
                if not self.selection.skips(name, family):
                    found.results.append(summed(self.record.name, name, family, list(by_case.values()), self.size))
                    explained = [outcome for outcome in by_case.values() if outcome.failure]
                    self.explained.setdefault(f"{name}[{family}]", {}).setdefault(attempt, []).extend(explained)
                    found.margins[f"{name}[{family}]"] = {i: outcome.margin or 0 for i, outcome in by_case.items()}

        self.workers.map(one_family, sorted(todo, key=lambda f: -sum(5000 + s.case.size for s in self.cases[f])))
        found.results.sort(key=self._place)
        return found

    def so_far(self) -> list[Result]:
        """The first pass as far as it has come, with its findings. Its lanes may still be adding to it."""
        results = []
        evidence = {}
        for family, seen in self.first_outcomes.copy().items():
            for name, by_case in seen.copy().items():
                outcomes = list(by_case.copy().values())
                if outcomes and not self.selection.skips(name, family):
                    results.append(summed(self.record.name, name, family, outcomes, self.size))
                    evidence[results[-1].name] = [outcome for outcome in outcomes if outcome.failure]
        return with_findings(sorted(results, key=self._place), self.checks, evidence, self.size)

    def _place(self, result: Result) -> tuple[int, int]:
        return list(self.checks).index(result.check), list(self.cases).index(result.family)

    def add(self, family: str, cases: list[Solved]) -> Pass:
        """Put more cases in a family, and run all of it."""
        self.cases[family] = self.cases.get(family, []) + cases
        self.known_cases |= {item.case.digest: item for item in cases}
        return self.run(only=[f"{check}[{family}]" for check in self.selection.checks(self.record.routes, family)])

    def selects(self, check: str, family: str) -> bool:
        return family in self.cases and self.selection.includes(check, family)

    def job(self, cases: list[Solved], attempt: int = 0) -> Job:
        timeout = self.timeout or default_timeout(max(solved.case.size for solved in cases))
        read = {claim: self.record.claims[claim] for claim in {"scaling", *self.record.probed}}
        read["scaling_is_probed"] = self.record.scaling_source != Scaling.CLAIMED
        return Job(self.target, read, timeout + self.warm_up, attempt)

    def examine(self, lane: Lane, asked: list[Asked], attempt: int = 0, **more: Any) -> list[Examination]:
        examined = lane.call(
            tasks.run_checks, self.job([solved for solved, _ in asked], attempt)._replace(**more), asked
        )
        self.known_cases |= {x.nearer[0].digest: Solved(*x.nearer, []) for x in examined if x.nearer}
        return examined

    def size(self, failure: Failure | None) -> int:
        """Entries count, and nonzero ones twice."""
        assert failure
        case = self.known_cases[failure.case].case
        return case.size + int((case.entries != 0).sum()) + len(case.queries)

    def _family(self, lane: Lane, family: str, names: list[str], attempt: int, found: Pass) -> Iterator[Examination]:
        """The cases go in order, so that giving up after crashes does not depend on timing."""
        asked = [(solved, [n for n in names if self.checks[n].due(i)]) for i, solved in enumerate(self.cases[family])]
        if family in FAMILIES and FAMILIES[family].rungs:
            yield from self._climbed(lane, family, asked, attempt, found)
            return
        fatal: set[str] = set()  # checks whose own calls the subject did not survive
        failures: defaultdict[Kind, float] = defaultdict(float)
        patience = PATIENCE
        start = monotonic()
        second_try = SecondTry(family, self.stalls)
        step = BATCH if len(asked) > 3 * BATCH else 1
        while asked and patience > 0:
            if step > 1 and monotonic() - start > self.warm_up + SLOW * len(self.cases[family]):
                self.stops[family] = f"it is slow, so {len(asked):,} of the cases of {family} were left out"
                break
            batch = [(solved, [name for name in due if name not in fatal]) for solved, due in asked[:step]]
            try:
                explained = {kind for kind in failures if failures[kind] >= (1 if attempt else EXPLAINED)}
                examined = second_try.after_a_hang(partial(self.examine, lane, batch, attempt, explained=explained))
            except Died as died:
                if step > 1:
                    step = 1  # to find the case
                    continue
                patience -= 3 if died.hung else 1
                examined = [self._after(lane, died, asked[0], fatal, attempt)]
            for (_, due), examination in zip(asked, examined, strict=False):
                for name, outcome in examination.outcomes.items():
                    if outcome.failure:
                        may_hide_its_own = outcome.is_inherited and self.checks[name].topic
                        failures[name, outcome.failure.severity] += INHERITED if may_hide_its_own else 1
                yield examination.with_rest(due, "not run, as the subject did not survive")
            del asked[: len(examined)]
        why = "not run, as the subject " + ("is slow" if patience > 0 else "did not survive")
        yield from (Examination().with_rest(due, why) for _, due in asked)

    def _after(self, lane: Lane, died: Died, asked: Asked, fatal: set[str], attempt: int) -> Examination:
        """A death. If only one check's calls are fatal, the others go on."""
        solved, due = asked
        examination = Examination()
        if died.during in set(due) - fatal - {survives.name}:
            fatal.add(died.during)
            try:
                (examination,) = self.examine(lane, [(solved, [name for name in due if name not in fatal])], attempt)
            except Died as again:
                examination = self._after(lane, again, asked, fatal, attempt)
        examination.outcomes[survives.name] = self._death(solved, died)
        return examination

    def _death(self, solved: Solved, died: Died) -> Outcome:
        self.first_error = self.first_error or str(died)
        return death(solved.case, solved.truth, self.checks.get(died.during, survives), died.stage, str(died))

    def _climbed(self, lane: Lane, family: str, asked: list[Asked], attempt: int, found: Pass) -> Iterator[Examination]:
        """On a ladder, running out of time or memory is no fault: the subject stops climbing."""
        climb = Climb(self.timeout, self.warm_up, self.reach, self.stops, self.required)
        for solved, due in asked:
            examination = Examination()
            if climb.goes_on(solved.case, solved.case.cells <= MAX_DENSE or self.record.claims["input"] == "sparse"):
                try:
                    ask = partial(self.examine, lane, [(solved, due)], attempt, **climb.limits(solved.case))
                    if climb.is_required(solved.case):
                        ask = partial(SecondTry(family, self.stalls).after_a_hang, ask)
                    (examination,) = ask()
                    examination = climb.answered(solved.case, examination)
                except Died as died:
                    if not climb.excuses(solved.case, died):
                        examination.outcomes[survives.name] = self._death(solved, died)
            count, size = rung(solved.case)
            reached = size <= self.reach.get(count.noun, 0)
            found.rungs.append(Rung(family, count.noun, size, reached, self.stops.get(count.noun, "")))
            yield examination.with_rest(due, "the subject did not climb so far")

    def _note(self, family: str, index: int, examination: Examination, attempt: int, found: Pass) -> None:
        found.shares.extend(examination.shares)
        self.signs_vary |= examination.steadiness.signs_differ
        self.answered |= examination.answered
        self.first_error = self.first_error or examination.error
        if examination.steadiness.bits_differ:
            found.unsteady.add(family)
        if examination.value_error is not None and (family not in FAMILIES or FAMILIES[family].inexact):
            self.value_errors.append(examination.value_error)
        refused = found.refused.setdefault(family, set())
        refused.update(f"{index}.{query}" for query in examination.refused_queries)
        if examination.refused_fit:
            refused.add(str(index))
            return
        for name, outcome in examination.outcomes.items():
            # A nudge leaves no whole numbers, so a route for those declines.
            if outcome.status == "refused" and self.checks[name].route and not (attempt and outcome.declined):
                found.refused.setdefault(f"{name}[{family}]", set()).add(str(index))


def default_timeout(entries: int) -> float:
    """Seconds for one fit: generous to a solver in pure Python."""
    return min(600, 10 + entries // 1000)
