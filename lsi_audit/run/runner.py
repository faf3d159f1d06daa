"""Put one subject through its cases, survive it, and sum up each check on each family."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from msgspec.structs import replace as amend

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.shrinking import shrink
from lsi_audit.checks import checks_for
from lsi_audit.checks.answers import survives
from lsi_audit.core.case import Case
from lsi_audit.core.progress import Progress
from lsi_audit.records.report import Failure, Result, SubjectRecord, by_cause
from lsi_audit.run import tasks
from lsi_audit.run.examine import Examination, Outcome, death
from lsi_audit.run.passes import Pass
from lsi_audit.run.processes import Died, Lane, Workers
from lsi_audit.run.results import PLAIN, summed
from lsi_audit.run.selection import Cases, Selection
from lsi_audit.run.tasks import Solved
from lsi_audit.subjects.loading import Target

PATIENCE = 6  # a family is given up after so many crashes; a hang counts as three
SHRUNK_CAUSES = 8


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
    known_cases: dict[str, Solved] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.checks = {check.name: check for check in checks_for(self.record.routes)}
        self.known_cases = {item.case.digest: item for solved in self.cases.values() for item in solved}

    def run(self, attempt: int = 0, only: Collection[str] | None = None) -> Pass:
        """One pass over the cases, for all selected results or only those named."""
        selected = {family: self.selection.checks(self.record.routes, family) for family in self.cases}
        if only is not None:
            selected = {f: [c for c in [survives.name, *cs] if f"{c}[{f}]" in only] for f, cs in selected.items()}
        todo = {family: names for family, names in selected.items() if names}
        stage = self.record.name + (f", pass {attempt + 1}" if attempt else "")
        total, found = sum(len(self.cases[family]) for family in todo), Pass()

        def one_family(lane: Lane, family: str) -> None:
            self._family(lane, family, todo[family], attempt, found, lambda: self.progress(stage, total))

        self.workers.map(one_family, sorted(todo, key=lambda f: -sum(500 + s.case.matrix.size for s in self.cases[f])))
        checks, families = list(self.checks), list(self.cases)
        found.results.sort(key=lambda result: (checks.index(result.check), families.index(result.family)))
        return found

    def shrink(self, results: list[Result]) -> list[Result]:
        """Shrink one example of each cause: the most basic check's, on its smallest case."""
        leads = [
            min(
                (r for r in group if r.check == group[0].check),
                key=lambda r: ((r.margin or 0) < PLAIN, self._size(r.failure)),
            )
            for group in by_cause([r for r in results if r.status == "fail"])[:SHRUNK_CAUSES]
        ]

        def one_cause(lane: Lane, result: Result) -> Result:
            found = self._shrunk(lane, result)
            self.progress(f"{self.record.name}, shrinking", len(leads))
            return amend(result, failure=amend(found, shrunk=True))

        shrunk = {result.name: result for result in self.workers.map(one_cause, leads)}
        return [shrunk.get(result.name, result) for result in results]

    def _family(
        self, lane: Lane, family: str, names: list[str], attempt: int, found: Pass, done: Callable[[], None]
    ) -> None:
        """Add one family to the pass. Its cases go in order, so that giving up does not depend on timing."""
        seen: dict[str, dict[int, Outcome]] = {name: {} for name in names}
        checks = [self.checks[name] for name in names]
        live, patience = list(names), PATIENCE
        for index, solved in enumerate(self.cases[family]):
            outcomes: dict[str, Outcome] = {}
            due = [check.name for check in checks if check.due(index)]
            while patience > 0:
                try:
                    examination = self._examine(lane, solved, [n for n in due if n in live], attempt)
                except Died as died:
                    outcomes[survives.name] = death(solved.case, solved.truth, died.during, str(died))
                    patience -= 3 if died.hung else 1
                    if died.during in live and died.during != survives.name:
                        live.remove(died.during)  # only that check's calls are fatal, so the others go on
                        continue
                else:
                    outcomes = examination.outcomes | outcomes
                    self._note(family, index, examination, attempt, found)
                break
            for name in {*due, *outcomes}:
                missing = Outcome("undecided", note="not run, as the subject did not survive")
                seen.setdefault(name, {})[index] = outcomes.get(name, missing)
            done()
        for name, by_case in seen.items():
            if not self.selection.skips(name, family):
                found.results.append(summed(self.record.name, name, family, list(by_case.values()), self._size))
                found.margins[f"{name}[{family}]"] = {i: outcome.margin or 0 for i, outcome in by_case.items()}

    def _examine(self, lane: Lane, solved: Solved, names: list[str], attempt: int = 0) -> Examination:
        timeout = (self.timeout or default_timeout(solved.case.matrix.size)) + self.warm_up
        scaling = self.record.claims["scaling"]
        return lane.call(tasks.run_checks, self.target, scaling, solved, names, timeout, attempt)

    def _note(self, family: str, index: int, examination: Examination, attempt: int, found: Pass) -> None:
        if examination.unsteady:
            found.unsteady.add(family)
        if examination.value_error is not None and (family not in FAMILIES or FAMILIES[family].inexact):
            self.value_errors.append(examination.value_error)
        found.refused.setdefault(family, set()).update(f"{index}{what}" for what in examination.refused)
        for name, outcome in examination.outcomes.items():
            # A nudge leaves no whole numbers, so a route for those declines.
            declined = "" in examination.refused or (attempt and outcome.note.startswith("NotImplementedError"))
            if self.checks[name].route and outcome.status == "refused" and not declined:
                found.refused.setdefault(f"{name}[{family}]", set()).add(str(index))

    def _size(self, failure: Failure | None) -> int:
        """Entries count, and nonzero ones twice."""
        assert failure
        matrix = self.known_cases[failure.case].case.matrix
        return matrix.size + int((matrix != 0).sum())

    def _shrunk(self, lane: Lane, result: Result) -> Failure:
        assert result.failure
        start, cause = self.known_cases[result.failure.case], result.failure.cause
        found, least = {start.case.digest: result.failure}, min(PLAIN, result.failure.margin / 2)
        if start.choices is None or self.checks[result.check].own_inputs or result.check == survives.name:
            return result.failure  # nothing to shrink, or each try could cost a new process or a timeout

        def fails(case: Case) -> bool:
            solved = lane.call(tasks.solve_case, case, False)
            outcome = self._examine(lane, solved, [result.check]).outcomes[result.check]
            if outcome.failure and outcome.failure.cause == cause and outcome.failure.margin >= least:
                found[case.digest], self.known_cases[case.digest] = outcome.failure, solved
            return case.digest in found

        try:
            budget = 150 if start.case.matrix.size < 5000 else 15
            case = shrink(FAMILIES[result.family].recipe, start.case, start.choices, fails, budget)
        except Died:
            return result.failure
        return found[case.digest]


def default_timeout(entries: int) -> float:
    """Seconds for one fit: generous to a solver in pure Python."""
    return min(600, 10 + entries // 1000)
