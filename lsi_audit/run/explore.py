"""Search for failures with Hypothesis, which steers by the margin and shrinks what it finds."""

from contextlib import suppress
from itertools import count
from math import log10
from time import monotonic

from hypothesis import HealthCheck, Verbosity, given, seed, settings, target
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException

from lsi_audit.cases.drawing import drawn
from lsi_audit.cases.families import FAMILIES
from lsi_audit.checks.answers import survives
from lsi_audit.core.case import Case
from lsi_audit.gate.passes import Pass
from lsi_audit.run import tasks
from lsi_audit.run.processes import Died, Lane
from lsi_audit.run.runner import Runner
from lsi_audit.run.tasks import Solved

ROUND = 200  # examples, after which the search starts afresh
SHRINKING = 5  # seconds that a finding may take beyond the limit
SETTINGS = settings(
    max_examples=ROUND,
    database=None,
    deadline=None,
    derandomize=False,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)


class Found(Exception):
    pass


class TimeIsUp(BaseException):
    """Hypothesis would take an Exception for a finding."""


def explore(lane: Lane, runner: Runner, first: Pass, seconds: float, start: int) -> tuple[list[Solved], int]:
    """Cases that fail a result which the fixed cases pass, one for each check, and how many were tried."""
    end = monotonic() + seconds
    failing = {result.name for result in first.results if result.failure}
    selected = {
        name: [
            check
            for check in runner.selection.checks(runner.record.routes, name)
            if not runner.checks[check].own_inputs and f"{check}[{name}]" not in failing
        ]
        for name, family in FAMILIES.items()
        if name in runner.cases and not (family.rungs or family.inexact or family.fixed)
    }
    findings: list[Solved] = []
    settled: set[str] = set()  # the checks that a finding fails
    tried = 0

    def attempt(family: str, case: Case, smallest: list[tuple[Solved, set[str]]]) -> None:
        nonlocal tried
        if monotonic() > end + SHRINKING * bool(smallest):
            raise TimeIsUp
        tried += 1
        runner.progress(f"{runner.record.name}, exploring for {seconds:g} s", 0)
        solved = lane.call(tasks.solve_case, case, False, FAMILIES[family].one_fit)
        names = [name for name in selected[family] if name not in settled]
        try:
            outcomes = runner.examine(lane, [(solved, names)])[0].outcomes
            failed = {name for name in names if outcomes[name].status == "fail"}
        except Died:
            outcomes = {}
            failed = {survives.name} & set(names)
        if failed:
            smallest[:] = [(solved, failed)]
            raise Found
        margins = [outcome.margin or 0 for outcome in outcomes.values()]
        target(log10(max(margins, default=0) + 1e-6), label=family)

    for number in count():
        families = [st.tuples(st.just(f), drawn(FAMILIES[f].recipe)) for f in selected if set(selected[f]) - settled]
        if not families or monotonic() > end:
            break
        smallest: list[tuple[Solved, set[str]]] = []

        @seed(f"{start} {number}")
        @SETTINGS
        @given(st.one_of(families))
        def search(drawn_case: tuple[str, Case]) -> None:
            attempt(*drawn_case, smallest)  # noqa: B023

        with suppress(Found, TimeIsUp, HypothesisException):
            # a failure that does not repeat still counts
            search()
        for solved, failed in smallest:
            findings.append(solved)
            settled |= failed
    return findings, tried
