"""Progress, and a summary that fits a screen. Nothing printed here is read as markup."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from lsi_audit.core import progress as steps
from lsi_audit.core.errors import printable
from lsi_audit.records.report import GIVEN, Report, Result, by_cause
from lsi_audit.reporting import answer, stages, wording

COLOURS = {0: "bold green", 1: "bold red", 3: "bold yellow", 130: "bold yellow"}
STYLES = {"wrong": "red", "imprecise": "yellow", "extreme": "magenta", None: "red"}
DETAILED, LISTED = 3, 8  # causes shown in full, and in a sentence


class Output(Console):
    """If its reader goes away, as `head` does, the work goes on and the exit code is still the verdict."""

    def __init__(self, stderr: bool = False, quiet: bool = False) -> None:
        super().__init__(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def on_broken_pipe(self) -> None:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


def say(text: str = "", style: str = "", stderr: bool = False) -> None:
    Output(stderr).print(text, style=style)


def alert(sentence: str) -> None:
    """A live progress bar passes what is written to standard error above itself."""
    try:
        print(f"✗ {printable(sentence, 400)}", file=sys.stderr, flush=True)
    except BrokenPipeError:
        Output(stderr=True).on_broken_pipe()


@contextmanager
def progress(shown: bool = True) -> Iterator[steps.Progress]:
    """A bar for each stage on a terminal; elsewhere one line as each stage starts."""
    console = Output(stderr=True, quiet=not shown)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    stages: dict[str, TaskID] = {}
    lock = Lock()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def advance(stage: str, total: int) -> None:
            with lock:
                if stage not in stages:
                    stages[stage] = bars.add_task(stage, total=total or None)
                    if not console.is_terminal:
                        console.print(f"{stage}: {total} to do" if total else stage)
            bars.advance(stages[stage])

        yield advance


def summarise(report: Report) -> None:
    """The answer, and then for each subject its stages, its findings and their evidence."""
    say(answer.opening(report), COLOURS[report.exit_code])
    is_alone = len(report.subjects) == 1
    for subject in report.subjects:
        say()
        say(subject.name if is_alone else f"{subject.name}. {answer.headline(report, subject)}", "bold")
        for line in stages.as_text(stages.of_audit(report, subject)):
            say(f"  {line}")
        _findings(report, by_cause(report.of(subject.name)))
        say()
        for line in wording.about(report, subject):
            say(f"  {line}")
        _failures(report, report.of(subject.name), max(1, DETAILED // len(report.subjects)))
    say(_inputs(report), "dim")
    for note in report.notes:
        say(printable(note, 600), "yellow")
    if report.exit_code:  # the opening may have scrolled away
        say(report.verdict, COLOURS[report.exit_code])


def _findings(report: Report, groups: list[list[Result]]) -> None:
    if groups:
        say()
    for group in groups[:LISTED]:
        say(f"  ✗ {answer.title(group)}. {answer.sentence(report, group)}", STYLES[group[0].severity])
    if len(groups) > LISTED:
        say(f"  … and {len(groups) - LISTED} more findings, in the report")


def _inputs(report: Report) -> str:
    cases = sum(family.cases for family in report.families)
    compared, split = (sum(getattr(a, name) for a in report.agreement) for name in ("cases", "disagreements"))
    inputs = f"{answer.plural(cases, 'case')}, profile {report.profile}, seed {report.seed}."
    if report.families[0].name == GIVEN:
        inputs = report.families[0].description
    if compared:
        inputs += f" The oracles agree in {compared - split:,} of {compared:,} comparisons."
    return inputs


def _failures(report: Report, results: list[Result], detailed: int) -> None:
    for group in by_cause([result for result in results if result.red])[:detailed]:
        say()
        say(f"  ✗ {answer.title(group)}, in {answer.plural(len(group), 'result')}", STYLES[group[0].severity])
        for label, text in wording.evidence(report, group[0], 6):
            say(f"    {label:7}{text}")
    if regressed := [result for result in results if result.regressed]:
        say(f"  ✗ Short of the baseline: {answer.plural(len(regressed), 'result')}, such as {regressed[0].name}", "red")
        say(f"    {regressed[0].note}")
