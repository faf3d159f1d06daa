"""The example that a cause is shown with: as small as a few seconds allow, and at size with where it begins."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from msgspec.structs import replace

from lsi_audit.cases import ladder
from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.recipes import Family
from lsi_audit.cases.shrinking import cut_down, shorten, shrink
from lsi_audit.checks.answers import survives
from lsi_audit.core.case import Case
from lsi_audit.records.report import Failure, Result, by_cause
from lsi_audit.run import tasks
from lsi_audit.run.climb import MEMORY, rung
from lsi_audit.run.processes import Died, Lane
from lsi_audit.run.results import PLAIN
from lsi_audit.run.runner import Runner

SHRUNK_CAUSES = 8
SECONDS = 5  # for one example


def with_examples(runner: Runner, results: list[Result]) -> list[Result]:
    """Shrink one example of each cause: the most basic check's, on its smallest case."""
    leads = [
        min(
            (r for r in group if r.check == group[0].check),
            key=lambda r: ((r.margin or 0) < PLAIN, runner.size(r.failure)),
        )
        for group in by_cause([r for r in results if r.status == "fail"])[:SHRUNK_CAUSES]
    ]

    def one_cause(lane: Lane, result: Result) -> Result:
        assert result.failure
        found = Search(runner, lane, result.check, result.failure).smallest()
        runner.progress(f"{runner.record.name}, shrinking", len(leads))
        return replace(result, failure=replace(found, shrunk=True))

    shrunk = {result.name: result for result in runner.workers.map(one_cause, leads)}
    return [shrunk.get(result.name, result) for result in results]


@dataclass
class Search:
    runner: Runner
    lane: Lane
    check: str
    best: Failure
    start: float = field(default_factory=monotonic)

    def smallest(self) -> Failure:
        case = self.runner.known_cases[self.best.case].case
        # With a crash, each try could cost a new process or a timeout.
        if case.origin is None or self.runner.checks[self.check].own_inputs or self.check == survives.name:
            return self.best
        family = FAMILIES[case.origin[0]]
        fails = partial(self.fails, quick=family.one_fit, least=min(PLAIN, self.best.margin / 2))
        with suppress(Died):
            if family.rungs:
                self._find_onset(family, case)
            elif family.one_fit and not case.steps:
                cut_down(case, fails, 300)
            else:
                shorten(shrink(family, case, fails, 150 if case.cells < 5000 else 15), fails)
        return self.best

    def fails(self, case: Case, quick: bool, least: float) -> bool:
        """In the same way, and not far less plainly."""
        failure = None if self._late() else self._failure(case, quick)
        if failure and failure.cause == self.best.cause and failure.margin >= least:
            self.best = failure
        return self.best is failure

    def _find_onset(self, family: Family, case: Case) -> None:
        assert case.origin
        (count, size), (kind, _, seed) = rung(case), case.origin[1]

        def fails(size: int) -> bool | None:
            if self._late():
                return None
            if failure := self._failure(family.made([kind, size, seed]), quick=True):
                self.best = replace(failure, cause=self.best.cause, advice=self.best.advice)
            return failure is not None

        if fails(ladder.LEAST) is False:
            right, wrong = ladder.onset(fails, ladder.LEAST, size)
            self.best = replace(self.best, onset=f"right with {right:,} {count.noun}, wrong with {wrong:,}")

    def _failure(self, case: Case, quick: bool) -> Failure | None:
        solved = self.lane.call(tasks.solve_case, case, False, quick)
        (examination,) = self.runner.examine(self.lane, [(solved, [self.check])], memory=MEMORY)
        if failure := examination.outcomes[self.check].failure:
            self.runner.known_cases[case.digest] = solved
        return failure

    def _late(self) -> bool:
        return monotonic() - self.start > SECONDS + self.runner.warm_up
