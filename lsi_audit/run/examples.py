"""The example that a cause is shown with: as small as a few seconds allow, and at size with where it begins."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import log10
from time import monotonic

import numpy as np
from msgspec.structs import replace

from lsi_audit.cases import ladder
from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.recipes import Family
from lsi_audit.cases.shrinking import cut_down, shorten, shrink
from lsi_audit.checks.answers import survives
from lsi_audit.core.case import Case
from lsi_audit.diagnosis.mistakes import SCALE
from lsi_audit.records.report import Failure, Result, by_cause
from lsi_audit.run import tasks
from lsi_audit.run.causes import with_causes
from lsi_audit.run.climb import MEMORY, rung
from lsi_audit.run.passes import Pass
from lsi_audit.run.processes import Died, Lane
from lsi_audit.run.results import PLAIN
from lsi_audit.run.runner import Runner

SHRUNK_CAUSES = 8
SECONDS = 5  # for one example


def with_examples(runner: Runner, first: Pass, results: list[Result]) -> list[Result]:
    """Shrink one example of each cause: the most basic check's, on its smallest case."""
    results = with_causes(runner, first, results)
    leads = [
        min(
            (r for r in group if (r.check, r.severity) == (group[0].check, group[0].severity)),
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
        if case.files is not None or self.runner.checks[self.check].own_inputs or self.check == survives.name:
            return self.best
        family = FAMILIES[case.origin[0]] if case.origin else None
        fails = partial(self.fails, quick=bool(family and family.one_fit), least=min(PLAIN, self.best.margin / 2))
        with suppress(Died):
            if family and family.rungs:
                self._find_onset(family, case)
            elif family and (case.steps or not family.one_fit):
                shorten(shrink(family, case, fails, 150 if case.cells < 5000 else 15), fails)
            elif family:
                cut_down(case, fails, 300)
            if self.best.cause == SCALE or self.best.severity == "extreme":
                self._find_range(self.runner.known_cases[self.best.case].case)
        return self.best

    def fails(self, case: Case, quick: bool, least: float) -> bool:
        """As gravely, and not far less plainly."""
        failure = None if self._late() else self._failure(case, quick)
        if failure and failure.severity == self.best.severity and failure.margin >= least:
            self.best = replace(failure, cause=self.best.cause, advice=self.best.advice)
            return True
        return False

    def _find_range(self, case: Case) -> None:
        """The scales of the example's matrix, or else of its queries, between which it is right."""
        self.start = monotonic()
        scaled = {
            "entries": lambda power: case.varied(np.ldexp(case.scaled, power), case.scaled_queries),
            "queries": lambda power: case.varied(case.scaled, np.ldexp(case.scaled_queries, power)),
        }
        for what, at in scaled.items() if case.dense and not self._failure(scaled["entries"](0), True) else ():
            ends = [self._edge(at, sign, [case.exponent, *case.query_exponents]) for sign in (-1, 1)]
            if any(end is not None for end in ends):
                low, high = (None if x is None else _power_of_ten(x) for x in ends)
                words = [f"from {low}"] * bool(low) + [f"{'to' if low else 'up to'} {high}" if high else "upwards"]
                self.best = replace(self.best, onset=f"its example is right for {what} {' '.join(words)}")
                return

    def _edge(self, at: Callable[[int], Case], sign: int, known: list[int]) -> int | None:
        """The last power of two in that direction at which it is right, if some power is wrong."""
        tries = sorted({abs(int(x)) for x in known if x * sign > 0} | {40, 200, 600, 1000})
        wrong = next((x for x in tries if self._failure(at(sign * x), True)), None)
        if wrong is None:
            return None
        right = 0
        while wrong - right > 1 and not self._late():
            middle = (right + wrong) // 2
            right, wrong = (right, middle) if self._failure(at(sign * middle), True) else (middle, wrong)
        return sign * right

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
        (examination,) = self.runner.examine(self.lane, [(solved, [self.check])], memory=MEMORY, tamed=False)
        if failure := examination.outcomes[self.check].failure:
            self.runner.known_cases[case.digest] = solved
        return failure

    def _late(self) -> bool:
        return monotonic() - self.start > SECONDS + self.runner.warm_up


def _power_of_ten(power_of_two: int) -> str:
    """Rounded towards 1, so that the range is not overstated."""
    return "10" + str(int(power_of_two * log10(2))).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
