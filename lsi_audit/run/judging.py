"""One subject's audit, once it is loaded and its cases are solved."""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from lsi_audit.core.errors import UsageError
from lsi_audit.gate.ledger import Ledger
from lsi_audit.gate.passes import Pass
from lsi_audit.records.case import SavedCase
from lsi_audit.records.report import FOUND, Result, Share, SubjectRecord
from lsi_audit.run.examples import with_examples
from lsi_audit.run.runner import Runner
from lsi_audit.run.settings import Settings

SIGNS = "Its signs vary from call to call, so vectors from two fits cannot be compared or mixed."


@dataclass(frozen=True)
class Judged:
    record: SubjectRecord
    results: list[Result]
    examples: dict[str, SavedCase]  # by digest


def judge(runner: Runner, settings: Settings, ledger: Ledger | None, notes: list[str]) -> Judged:
    first = _first_pass(runner, settings, notes)
    if ledger is None:
        results = with_examples(runner, first.results)
    else:
        ledger.keep(runner.record, [solved.case for solved in runner.cases.get(FOUND, [])])
        each = runner.workers.side_by_side
        results = ledger.judged(runner.record, first, runner.run, each, partial(with_examples, runner), runner.selects)
    if runner.stalls:
        places = ", ".join(dict.fromkeys(runner.stalls))
        notes.append(f"{runner.record.name}: a hang in {places} did not recur in a fresh worker, and does not count.")
    return _judged(runner, settings, results, first.overlap)


def judged_so_far(runner: Runner, settings: Settings, ledger: Ledger | None) -> Judged:
    """After an interruption. It calls the subject no more, so its examples are not shrunk."""
    results = runner.so_far()
    return _judged(runner, settings, ledger.at_a_glance(runner.record, results) if ledger else results, None)


def _judged(runner: Runner, settings: Settings, results: list[Result], overlap: Share | None) -> Judged:
    results = [replace(x, waived=x.status == "fail" and settings.waives(runner.record, x.severity)) for x in results]
    digests = [result.failure.case for result in results if result.failure]
    return Judged(
        replace(_completed(runner), overlap=overlap),
        results,
        {x: SavedCase.of(runner.known_cases[x].case) for x in digests},
    )


def _first_pass(runner: Runner, settings: Settings, notes: list[str]) -> Pass:
    name = runner.record.name
    first = runner.run()
    if runner.first_error and not runner.answered:
        raise UsageError(f"{name} answers no call of fit(matrix, k), so it cannot be judged: {runner.first_error}")
    for attempt in range(1, settings.repeat):
        if any(result.red for result in first.results):
            break
        first = runner.run(attempt)
    if not settings.explore:
        return first
    from lsi_audit.run.explore import explore  # Hypothesis is slow to import

    ((cases, tried),) = runner.workers.map(
        lambda lane, _: explore(lane, runner, first, settings.explore, settings.seed), [0]
    )
    notes.append(f"{name}: exploring tried {tried:,} more cases, and kept {len(cases)} that fail.")
    return first.replacing(runner.add(FOUND, cases)) if cases else first


def _completed(runner: Runner) -> SubjectRecord:
    """With what the run has shown of the subject."""
    remarks = runner.record.remarks
    if runner.signs_vary and not runner.record.claims["signs"]:
        remarks = [*remarks, SIGNS]
    return replace(
        runner.record,
        value_error=max(runner.value_errors, default=None),
        remarks=remarks,
        reach=runner.reach.copy(),
        stops=sorted(runner.stops.copy().values()),
    )
