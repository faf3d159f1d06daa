"""The commands that judge nothing: `exact`, `export` and `list`."""

import sys
from pathlib import Path
from typing import Any

import click

from lsi_audit.cli.inputs import Reader
from lsi_audit.cli.options import FILE, file_options
from lsi_audit.core.errors import printable


@click.command(name="exact")
@click.argument("matrix", type=FILE)
@click.option("--digits", type=click.IntRange(1, 4000), default=50, show_default=True)
@click.option("--rank", type=int, help="Also give the kept space for this k, and cosines for --queries.")
@file_options
@click.option("--scaling", type=click.FloatRange(-1, 2), default=0, show_default=True, help="p of the cosines.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each value as [low, high].")
def prove(matrix: Path, queries: Path, rows: str, labels: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Print proved answers, for golden values."""
    from lsi_audit import exact
    from lsi_audit.files.matrices import as_matrix
    from lsi_audit.reporting import terminal
    from oracles import Unproved

    reader = Reader(rows, labels, to_stderr=as_json)
    corpus = as_matrix(reader.table(matrix, "documents"), "the matrix")
    asked = reader.table(queries, "queries")
    notes: list[str] = []
    try:
        with terminal.progress(shown=min(corpus.shape) > 100) as progress:
            answers = exact.answers(corpus, asked, with_projector=as_json, notes=notes, progress=progress, **settings)
    except Unproved as error:
        click.echo(f"lsi-audit: could not prove: {error}", err=True)
        sys.exit(3)
    for note in notes:
        click.echo(note, err=True)
    click.echo(exact.as_json(answers) if as_json else exact.as_text(answers, corpus.columns))


@click.command()
@click.argument("directory", metavar="DIR", type=FILE)
def export(directory: Path) -> None:
    """Write test vectors for a project's own test suite, in any language."""
    from lsi_audit.export import FILES, export
    from lsi_audit.reporting import terminal

    with terminal.progress() as progress:
        count = export(directory, progress)
    click.echo(f"Wrote {count} cases to {printable(directory / FILES[0])}, with their schema beside it.")


@click.command(name="list")
def list_all() -> None:
    """Show the subjects, checks and families."""
    from lsi_audit.cases.families import FAMILIES
    from lsi_audit.checks import checks_for
    from lsi_audit.subjects.catalogue import BUILT_IN

    page = click.HelpFormatter(max_width=120)
    for title, rows in {
        "Subjects": [(name, entry.description) for name, entry in BUILT_IN.items()],
        "Checks": [(check.name, check.statement) for check in checks_for(["NAME"])],
        "Families": [(name, family.description) for name, family in FAMILIES.items()],
    }.items():
        with page.section(title):
            page.write_dl(rows)
    click.echo(page.getvalue(), nl=False)
