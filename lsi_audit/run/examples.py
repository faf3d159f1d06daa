"""The example that a cause is shown with: as small as a few seconds allow, and at size with where it begins."""

import dataclasses
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import log10
from time import monotonic
from typing import Self

import numpy as np
from msgspec.structs import replace

from lsi_audit.cases import ladder
from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.recipes import Family
from lsi_audit.cases.shrinking import cut_down, shorten, shrink
from lsi_audit.checks.answers import survives
from lsi_audit.core.case import Case
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.records.report import Failure, Result, Severity, by_cause
from lsi_audit.run import tasks
from lsi_audit.run.climb import MEMORY, rung
from lsi_audit.run.examine import Outcome
from lsi_audit.run.findings import with_findings
from lsi_audit.run.processes import Died, IsolatedLane, Lane
from lsi_audit.run.results import PLAIN
from lsi_audit.run.runner import Runner

SHRUNK_CAUSES = 8
SECONDS = 5  # for one example
EARLIER_FITS = 4  # that are tried before an example which is right in a fresh process


def with_examples(runner: Runner, results: list[Result]) -> list[Result]:
    """Group the failures into findings, and shrink the example of each."""
    results = with_findings(results, runner.checks, runner.evidence, runner.size)
    leads = [group[0] for group in by_cause([result for result in results if result.status == "fail"])[:SHRUNK_CAUSES]]

    def one_finding(lane: Lane, result: Result) -> Result:
        assert result.failure
        example = Search(runner, lane, result, result.failure).smallest()
        runner.progress(f"{runner.record.name}, shrinking", len(leads))
        return replace(result, failure=replace(example, shrunk=True))

    shrunk = {result.name: result for result in runner.workers.map(one_finding, leads)}
    return [shrunk.get(result.name, result) for result in results]


@dataclass(frozen=True)
class Symptom:
    """What an example must keep as it shrinks."""

    stage: Stage | None
    severity: Severity | None
    what: str  # without its numbers
    is_degenerate: bool  # its cut is at a tie or past the rank

    @classmethod
    def of(cls, failure: Failure, solved: tasks.Solved) -> Self:
        return cls(failure.stage, failure.severity, re.sub(r"\d+", "", failure.what), solved.truth.gap == 0)

    def allows(self, other: Self) -> bool:
        return dataclasses.replace(other, is_degenerate=self.is_degenerate or other.is_degenerate) == self


@dataclass
class Search:
    runner: Runner
    lane: Lane
    result: Result
    best: Failure
    start: float = field(default_factory=monotonic)

    def __post_init__(self) -> None:
        self.check = self.result.check
        self.lead = self.best
        # As that case was blamed, before it joined a finding
        own = [
            case
            for case in self.runner.evidence[self.result.name]
            if case.failure and case.failure.case == self.best.case
        ]
        assert own[0].failure
        self.symptom = Symptom.of(own[0].failure, self._example)
        self.mistakes = {x.mistake for x in own[0].diagnoses if self.best.advice.startswith(x.mistake.advice)}

    def smallest(self) -> Failure:
        # With a crash, each try could cost a new process or a timeout.
        if self.runner.checks[self.check].own_inputs or self.check == survives.name:
            return self.best
        with suppress(Died):
            if self._example.case.files is None:
                self._shrink()
            if not (self.best.calls or self._example.case.steps):
                self.best = replace(self.best, calls=self._earlier_calls() or self._earlier_fit())
        return self.best

    @property
    def _example(self) -> tasks.Solved:
        return self.runner.known_cases[self.best.case]

    def _shrink(self) -> None:
        case = self._example.case
        family = FAMILIES[case.origin[0]] if case.origin else None
        fails = partial(self._fails, quick=bool(family and family.one_fit), least=min(PLAIN, self.best.margin / 2))
        if family and family.rungs:
            self._find_onset(family, case)
        elif family and family.fixed:
            return
        elif family and (case.steps or not family.one_fit):
            shorten(shrink(family, case, fails, 150 if case.cells < 5000 else 15), fails)
        elif family:
            cut_down(case, fails, 300)
        if mistakes.SCALE in self.mistakes or self.best.severity == "extreme":
            self._find_range(self._example.case)

    def _fails(self, case: Case, quick: bool, least: float) -> bool:
        """With the same symptom and the same mistake, and not far less plainly."""
        if self._late():
            return False
        outcome = self._outcome(case, quick)
        if outcome.failure is None or outcome.failure.margin < least:
            return False
        shows_the_mistake = self.mistakes <= {diagnosis.mistake for diagnosis in outcome.diagnoses}
        if not (
            shows_the_mistake and self.symptom.allows(Symptom.of(outcome.failure, self.runner.known_cases[case.digest]))
        ):
            return False
        self._take(outcome.failure)
        return True

    def _take(self, failure: Failure) -> None:
        lead = self.lead
        self.best = replace(failure, stage=lead.stage, cause=lead.cause, advice=lead.advice, leads=lead.leads)

    def _earlier_calls(self) -> list[str]:
        if not self.best.query or self._example.case.size > 10**5:
            return []
        return self.lane.call(tasks.find_earlier_calls, self.runner.job([self._example]), self._example, self.check)

    def _earlier_fit(self) -> list[str]:
        """Only a fresh process can show that a failure comes from what models share."""
        others = self.runner.cases[self.result.family]
        case = self._example.case
        if self.mistakes or not isinstance(self.lane, IsolatedLane) or case.files is not None or case.size > 10**5:
            return []
        self.lane.stop()
        if self._failure(self._example.case, quick=True):
            return []
        for other in others[:EARLIER_FITS]:
            self.runner.examine(self.lane, [(other, [survives.name])])
            if self._failure(self._example.case, quick=True):
                m, n = other.case.matrix.shape
                corpus = "texts" if self.runner.record.claims["input"] == "texts" else "A"
                return [
                    f"fit(other, {other.case.k})  # {m} terms × {n} documents, earlier in the same process",
                    f"model = fit({corpus}, {self._example.case.k})  # in a fresh process this is right",
                ]
        return []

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
        count, size = rung(case)
        kind, _, seed = case.origin[1]

        def fails(size: int) -> bool | None:
            if self._late():
                return None
            if failure := self._failure(family.made([kind, size, seed]), quick=True):
                self._take(failure)
            return failure is not None

        if fails(ladder.LEAST) is False:
            right, wrong = ladder.onset(fails, ladder.LEAST, size)
            self.best = replace(self.best, onset=f"right with {right:,} {count.noun}, wrong with {wrong:,}")

    def _failure(self, case: Case, quick: bool) -> Failure | None:
        return self._outcome(case, quick).failure

    def _outcome(self, case: Case, quick: bool) -> Outcome:
        solved = self.lane.call(tasks.solve_case, case, False, quick)
        (examination,) = self.runner.examine(self.lane, [(solved, [self.check])], memory=MEMORY, tamed=False)
        outcome = examination.outcomes[self.check]
        if outcome.failure:
            self.runner.known_cases[case.digest] = solved
        return outcome

    def _late(self) -> bool:
        return monotonic() - self.start > SECONDS + self.runner.warm_up


def _power_of_ten(power_of_two: int) -> str:
    """Rounded towards 1, so that the range is not overstated."""
    return "10" + str(int(power_of_two * log10(2))).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
