"""`lsi-audit run` and `replay`."""

import sys
from pathlib import Path
from typing import Any

import click

from lsi_audit.cli.exits import Writing
from lsi_audit.cli.inputs import Reader
from lsi_audit.cli.options import FILE, file_options, out_option, subject_options, with_claims
from lsi_audit.core.errors import UsageError


@click.command(cls=Writing)
@click.argument("subjects", nargs=-1, metavar="[SUBJECT]...")
@subject_options
@click.option("--matrix", type=FILE, help="Audit on this matrix or these texts, in place of generated cases.")
@click.option("--rank", type=int, help="k for --matrix.")
@file_options
@click.option("--profile", type=click.Choice(["quick", "standard", "deep"]), default="standard", show_default=True)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same cases.")
@click.option("--explore", type=click.FloatRange(0), default=0, metavar="SECONDS", help="Then search with Hypothesis.")
@click.option(
    "--fail-on",
    type=click.Choice(["wrong", "imprecise", "any"]),
    help="The mildest severity that gives exit 1. Default: imprecise; any if strict, or with a baseline.",
)
@click.option("--name", help="The subject's name in reports and baselines.")
@click.option("--baseline", type=FILE, help="Failures known from this file do not fail the run.")
@click.option("--update-baseline", is_flag=True, help="Record this run in the baseline.")
@out_option
def run(subjects: tuple[str, ...], rows: str, labels: tuple[str, ...], **settings: Any) -> None:
    """Audit implementations.

    SUBJECT is a built-in name (default: reference), module:name, path/file.py:name or "cmd:PROGRAM ARGS".
    """
    from lsi_audit.reporting import terminal
    from lsi_audit.run.audit import Interrupted, audit

    if settings["matrix"] and settings["rank"] is None:
        raise UsageError("--matrix needs --rank K")
    reader = Reader(rows, labels)
    settings["matrix"] = reader.table(settings["matrix"], "documents")
    settings["queries"] = reader.table(settings["queries"], "queries")
    try:
        with terminal.progress() as progress:
            report = audit(*subjects, progress=progress, alert=terminal.alert, **with_claims(settings))
    except Interrupted as interruption:
        report = interruption.report
    terminal.summarise(report)
    if settings["update_baseline"]:
        outcome = "written" if report.exit_code in (0, 1) else "not written"
        terminal.say(f"Baseline {outcome}: {settings['baseline']}")
    terminal.say(f"Report: {settings['out'] / 'report.html'}")
    sys.exit(report.exit_code)


@click.command()
@click.argument("case", type=FILE)
@click.argument("subject")
@subject_options
@click.option("--matrix", type=FILE, help="Your own matrix, for a case from `run --matrix`.")
@file_options
@click.option("--repeat", type=click.IntRange(1), default=20, show_default=True, help="Tries, for rare faults.")
def replay(
    case: Path, subject: str, matrix: Path, queries: Path, rows: str, labels: tuple[str, ...], **settings: Any
) -> None:
    """Run one saved case again."""
    from lsi_audit.cases.given import read_case
    from lsi_audit.reporting import terminal
    from lsi_audit.run.audit import audit

    reader = Reader(rows, labels)
    saved = read_case(case, reader.table(matrix, "documents"), reader.table(queries, "queries"))
    report = audit(subject, matrix=saved, fail_on="any", **with_claims(settings))
    terminal.summarise(report)
    sys.exit(report.exit_code)
