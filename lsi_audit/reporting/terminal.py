"""Progress, and a summary that fits a screen. Nothing printed here is read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from lsi_audit.core import progress as steps
from lsi_audit.core.errors import printable
from lsi_audit.records.report import GIVEN, Report, Result, by_cause
from lsi_audit.reporting import wording

COLOURS = {0: "bold green", 1: "bold red", 3: "bold yellow"}
DETAILED, LISTED = 3, 4  # causes shown in full, and then in brief


def say(text: str = "", style: str = "") -> None:
    Console(markup=False, emoji=False, highlight=False, soft_wrap=True).print(text, style=style)


@contextmanager
def progress() -> Iterator[steps.Progress]:
    """A bar for each stage on a terminal; elsewhere one line as each stage starts."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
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
    cases = sum(family.cases for family in report.families)
    compared, split = (sum(getattr(a, name) for a in report.agreement) for name in ("cases", "disagreements"))
    inputs = f"{wording.plural(cases, 'case')}, profile {report.profile}, seed {report.seed}."
    if report.families[0].name == GIVEN:
        inputs = report.families[0].description
    say(inputs + f" The oracles agree in {compared - split:,} of {compared:,} comparisons." * bool(compared), "dim")
    for subject in report.subjects:
        results = report.of(subject.name)
        say()
        say(f"{subject.name}: {wording.tally(report, subject.name)}", "bold")
        for line in filter(
            None,
            [
                f"Claims: {wording.claims(subject)}.",
                wording.reached(subject),
                wording.climbed(subject),
                *subject.remarks,
            ],
        ):
            say(f"  {line}")
        say(f"  {wording.passes(results)}")
        if refusing := wording.refusing(results):
            most = max(refusing, key=lambda result: result.refused)
            count = wording.plural(sum(result.refused for result in refusing), "unusual case")
            say(f"  It refused {count}, such as: {most.refusal[:100]}")
        _failures(report, results, max(1, DETAILED // len(report.subjects)))
    say()
    for note in report.notes:
        say(printable(note, 600), "yellow")
    say(report.verdict, COLOURS[report.exit_code])


def _failures(report: Report, results: list[Result], detailed: int) -> None:
    groups = by_cause([result for result in results if result.status == "fail"])
    for i, group in enumerate(groups[: detailed + LISTED]):
        assert group[0].failure
        families = ", ".join(dict.fromkeys(result.family for result in group))
        if i <= detailed:
            say()
        say(f"  ✗ {group[0].failure.cause}: {wording.plural(len(group), 'result')} in {families}", "red")
        for label, text in wording.evidence(report, group[0], 6)[: None if i < detailed else 1]:
            say(f"    {label:7}{text}")
    if (hidden := len(groups) - detailed - LISTED) > 0:
        say(f"  … and {hidden} more causes, in the report")
    if regressed := [result for result in results if result.regressed]:
        say(
            f"  ✗ {len(regressed)} results are no longer decided or refuse more cases, such as {regressed[0].name}",
            "red",
        )
        say(f"    {regressed[0].note}")
