"""Put one subject through its cases, survive it, and sum up each check on each family."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace as amend

from lsi_audit import worker
from lsi_audit.case import Case
from lsi_audit.checks import SELF_CONTAINED, checks_for
from lsi_audit.checks.answers import survives
from lsi_audit.examination import Examination, Outcome, death
from lsi_audit.isolation import Died, Lane, Workers
from lsi_audit.plan import Cases, Selection
from lsi_audit.record import Failure, Result, SubjectRecord, by_cause
from lsi_audit.subjects.loading import Target
from lsi_audit.summary import PLAIN, summed
from lsi_audit.worker import Solved

Progress = Callable[[str, int], None]  # one more step of this stage, which has so many, is done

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
    unsteady: set[str] = field(default_factory=set)  # families in which two calls differed
    value_errors: list[float] = field(default_factory=list)  # on the realistic families
    known_cases: dict[str, Solved] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.known_cases = {item.case.digest: item for solved in self.cases.values() for item in solved}

    def run(self, attempt: int = 0, only: list[str] | None = None) -> list[Result]:
        """One pass over the cases, for all selected results or only those named."""
        selection = self.selection if only is None else Selection(only, self.selection.skip)
        todo = {family: names for family in self.cases if (names := selection.checks(self.record.routes, family))}
        stage = self.record.name + (f", pass {attempt + 1}" if attempt else "")
        total = sum(len(self.cases[family]) for family in todo)

        def one_family(lane: Lane, family: str) -> list[Result]:
            return self._family(lane, family, todo[family], attempt, lambda: self.progress(stage, total))

        slowest_first = sorted(todo, key=lambda family: -sum(500 + s.case.matrix.size for s in self.cases[family]))
        results = [result for found in self.workers.map(one_family, slowest_first) for result in found]
        checks, families = [c.name for c in checks_for(self.record.routes)], list(self.cases)
        return sorted(results, key=lambda result: (checks.index(result.check), families.index(result.family)))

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
        self, lane: Lane, family: str, names: list[str], attempt: int, done: Callable[[], None]
    ) -> list[Result]:
        """The cases go in order, so that giving up does not depend on timing."""
        seen: dict[str, list[Outcome]] = {name: [] for name in names}
        checks = [check for check in checks_for(self.record.routes) if check.name in names]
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
                    self._note(family, examination)
                break
            for name in {*due, *outcomes}:
                missing = Outcome("undecided", note="not run, as the subject did not survive")
                seen.setdefault(name, []).append(outcomes.get(name, missing))
            done()
        return [
            summed(self.record.name, name, family, found, self._size)
            for name, found in seen.items()
            if not self.selection.skips(name, family)
        ]

    def _examine(self, lane: Lane, solved: Solved, names: list[str], attempt: int = 0) -> Examination:
        timeout = self.timeout or default_timeout(solved.case.matrix.size)
        scaling = self.record.claims["scaling"]
        return lane.call(worker.run_checks, self.target, scaling, solved, names, timeout, attempt)

    def _note(self, family: str, examination: Examination) -> None:
        if examination.unsteady:
            self.unsteady.add(family)
        if examination.value_error is not None and family in ("large", "matrix"):
            self.value_errors.append(examination.value_error)

    def _size(self, failure: Failure | None) -> int:
        """Entries count, and nonzero ones twice."""
        assert failure
        matrix = self.known_cases[failure.case].case.matrix
        return matrix.size + int((matrix != 0).sum())

    def _shrunk(self, lane: Lane, result: Result) -> Failure:
        from lsi_audit.shrinking import shrink

        assert result.failure
        start, cause = self.known_cases[result.failure.case], result.failure.cause
        found, least = {start.case.digest: result.failure}, min(PLAIN, result.failure.margin / 2)
        if start.choices is None or result.check in (*SELF_CONTAINED, survives.name):
            return result.failure  # nothing to shrink, or each try could cost a new process or a timeout

        def fails(case: Case) -> bool:
            solved = lane.call(worker.solve_case, case, False)
            outcome = self._examine(lane, solved, [result.check]).outcomes[result.check]
            if outcome.failure and outcome.failure.cause == cause and outcome.failure.margin >= least:
                found[case.digest], self.known_cases[case.digest] = outcome.failure, solved
            return case.digest in found

        try:
            case = shrink(result.family, start.case, start.choices, fails, 150 if start.case.matrix.size < 5000 else 15)
        except Died:
            return result.failure
        return found[case.digest]


def default_timeout(entries: int) -> float:
    """Seconds for one fit: generous to a solver in pure Python."""
    return min(600, 10 + entries // 1000)
