"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import json
import signal
import sys
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any, get_args

import click

from lsi_audit.core.errors import UsageError, describe, printable
from lsi_audit.core.subject import CLAIMS, UPDATES, WEIGHTINGS, Input

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Labels = tuple[str, ...]

FILE = click.Path(path_type=Path)
LABELS = ("none", "rows", "columns", "both", "long")
PRECISION = click.Choice(["float64", "float32"])


class Commands(click.Group):
    """Turns what goes wrong into a short message and the right exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        # So that a cancelled job cleans up too
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except UsageError as error:
            code, message = 2, printable(error, 1000)
        except MemoryError:
            code, message = 2, "the input needs more memory than there is"
        except KeyboardInterrupt:
            code, message = 130, "interrupted"
        except Exception as error:
            code, message = (3, f"the auditor itself broke, which says nothing about the subject: {describe(error)}")
        click.echo(f"lsi-audit: {message}", err=True)
        sys.exit(code)


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


subject_options = _together(
    click.option("--scaling", type=float, help="p in documents = ΣᵖVᵀ. Default: read from a probe."),
    click.option("--precision", type=PRECISION, help="The format it computes in. Default: float64."),
    click.option("--similarity-precision", type=PRECISION, help="The format of its cosines, if it is another."),
    click.option("--accuracy", type=float, help="For an approximate solver: the relative error allowed in σ."),
    click.option("--strict", is_flag=True, default=None, help="It keeps the reference's input and error contract."),
    click.option("--seeded", is_flag=True, default=None, help="It repeats itself, at ties too."),
    click.option("--input", type=click.Choice(get_args(Input)), help="What fit gets. Default: a dense matrix."),
    click.option(
        "--weighting", type=click.Choice(WEIGHTINGS), help="How it weights counts. Default for texts: a probe."
    ),
    click.option("--update", type=click.Choice(UPDATES), help="What add_documents does. Default: read from a probe."),
    click.option("--signs", type=click.Choice(["stable"]), help="The same input gives the same signs."),
    click.option("--option", multiple=True, metavar="KEY=VALUE", help="Pass a setting on. VALUE is JSON or text."),
    click.option("--only", multiple=True, metavar="GLOB", help="Run only these results, as in 'cosine.*[ties]'."),
    click.option("--skip", multiple=True, metavar="GLOB", help="Leave these results out."),
    click.option("--jobs", type=int, help="Worker processes. 0 runs the subject here, for a debugger."),
    click.option("--timeout", type=float, metavar="SECONDS", help="For one fit. Default: 10, more if large."),
)
file_options = _together(
    click.option("--queries", type=FILE, help="A file of queries, laid out like the matrix."),
    click.option(
        "--rows",
        type=click.Choice(["terms", "documents"]),
        default="terms",
        show_default=True,
        help="What the rows of the matrix and queries files are.",
    ),
    click.option(
        "--labels",
        multiple=True,
        metavar="[FILE=]none|rows|columns|both|long",
        help="Which labels the tables have, where that cannot be seen. long: a line for each term, document and count.",
    ),
)
out_option = click.option("--out", type=FILE, default="reports/latest", show_default=True, help="Where reports go.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lsi-audit")
def main() -> None:
    """Is this LSI, or this truncated SVD, right?

    Exit codes: 0 passed, 1 failed, 2 wrong usage or unreadable input, 3 undecided.
    """


@main.command()
@click.argument("subjects", nargs=-1, metavar="[SUBJECT]...")
@subject_options
@click.option("--matrix", type=FILE, help="Audit on this matrix, in place of generated cases.")
@click.option("--rank", type=int, help="k for --matrix.")
@file_options
@click.option("--profile", type=click.Choice(["quick", "standard", "deep"]), default="standard", show_default=True)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same cases.")
@click.option("--explore", type=click.FloatRange(0), default=0, metavar="SECONDS", help="Then search with Hypothesis.")
@click.option(
    "--fail-on",
    type=click.Choice(["wrong", "imprecise", "any"]),
    default="any",
    show_default=True,
    help="The mildest severity that gives exit 1.",
)
@click.option("--name", help="The subject's name in reports and baselines.")
@click.option("--baseline", type=FILE, help="Failures known from this file do not fail the run.")
@click.option("--update-baseline", is_flag=True, help="Record this run in the baseline.")
@out_option
def run(subjects: tuple[str, ...], rows: str, labels: Labels, **settings: Any) -> None:
    """Audit implementations.

    SUBJECT is a built-in name (default: reference), module:name, path/file.py:name or "cmd:PROGRAM ARGS".
    """
    from lsi_audit.reporting import terminal
    from lsi_audit.run.audit import audit

    if settings["matrix"] and settings["rank"] is None:
        raise UsageError("--matrix needs --rank K")
    settings["matrix"], settings["queries"] = _read(settings["matrix"], settings["queries"], rows, labels)
    with terminal.progress() as progress:
        report = audit(*subjects, progress=progress, **_with_claims(settings))
    terminal.summarise(report)
    if settings["update_baseline"]:
        terminal.say(f"Baseline {'not ' * (report.exit_code == 3)}written: {settings['baseline']}")
    terminal.say(f"Report: {settings['out'] / 'report.html'}")
    sys.exit(report.exit_code)


@main.command()
@click.argument("case", type=FILE)
@click.argument("subject")
@subject_options
@click.option("--matrix", type=FILE, help="Your own matrix, for a case from `run --matrix`.")
@file_options
@click.option("--repeat", type=click.IntRange(1), default=20, show_default=True, help="Tries, for rare faults.")
def replay(case: Path, subject: str, matrix: Path, queries: Path, rows: str, labels: Labels, **settings: Any) -> None:
    """Run one saved case again."""
    from lsi_audit.cases.given import read_case
    from lsi_audit.reporting import terminal
    from lsi_audit.run.audit import audit

    report = audit(subject, matrix=read_case(case, *_read(matrix, queries, rows, labels)), **_with_claims(settings))
    terminal.summarise(report)
    sys.exit(report.exit_code)


@main.command()
@click.argument("matrix", type=FILE)
@click.argument("index", type=FILE, nargs=-1, required=True)
@file_options
@click.option("--accuracy", type=float, help="Accept an approximate index with at most this relative error.")
@click.option("--overlap", type=float, help="The mean share of the true top documents that must be returned.")
@click.option("--top", type=int, default=10, show_default=True, help="How many documents a query asks for.")
@click.option("--results", type=FILE, help="What the service answered to --queries, as a TREC run.")
@click.option("--precision", type=PRECISION, help="The format it was computed in. Default: that of its arrays.")
@click.option("--scaling", type=float, help="p of the cosines. Default: 1, or that of --results.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers can read the shards.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For random vectors and samples.")
@out_option
def certify(
    matrix: Path, index: tuple[Path, ...], queries: Path, rows: str, labels: Labels, scheduler: str, **settings: Any
) -> None:
    """Judge one fitted index against its corpus.

    MATRIX is a file, or a folder of shards of documents. INDEX is an .npz holding u, s and perhaps vt or documents,
    or separate files in the order U S [V]. Either, and --queries, may be file.py:name for what code loads.
    """
    from lsi_audit.certification import certify, summary
    from lsi_audit.files.corpora import read_corpus
    from lsi_audit.files.factors import read_factors
    from lsi_audit.reporting import terminal
    from lsi_audit.subjects.loading import from_code

    def in_code(path: Path | None) -> bool:
        return path is not None and ".py:" in path.name

    labelled = partial(_labels, given=labels)
    if scheduler and not matrix.is_dir():
        raise UsageError("--scheduler needs MATRIX as a folder of shards, which its workers can read")
    with terminal.progress() as progress:
        if in_code(matrix):
            corpus = from_code(str(matrix))
        else:
            corpus = read_corpus(matrix, rows, labelled, scheduler, progress)
            _say_read(matrix, corpus, "documents")
        asked = from_code(str(queries)) if in_code(queries) else _read(None, queries, rows, labels)[1]
        if in_code(index[0]) and not index[1:]:
            model = from_code(str(index[0]))
        else:
            model = read_factors(index, labelled)
            click.echo("Read the index: " + ", ".join(f"{printable(name)} {_shape(x)}" for name, x in model.items()))
        certificate = certify(corpus, model, queries=asked, progress=progress, **settings)
    click.echo(summary(certificate))
    click.echo(f"Report: {settings['out'] / 'certificate.html'}")
    sys.exit(certificate.exit_code)


@main.command(name="exact")
@click.argument("matrix", type=FILE)
@click.option("--digits", type=click.IntRange(1, 4000), default=50, show_default=True)
@click.option("--rank", type=int, help="Also give the kept space for this k, and cosines for --queries.")
@file_options
@click.option("--scaling", type=click.FloatRange(-1, 2), default=0, show_default=True, help="p of the cosines.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each value as [low, high].")
def prove(matrix: Path, queries: Path, rows: str, labels: Labels, as_json: bool, **settings: Any) -> None:
    """Print proved answers, for golden values."""
    from lsi_audit import exact
    from lsi_audit.reporting import terminal
    from oracles import Unproved

    corpus, asked = _read(matrix, queries, rows, labels, err=as_json)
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


@main.command()
@click.argument("directory", metavar="DIR", type=FILE)
def export(directory: Path) -> None:
    """Write test vectors for a project's own test suite, in any language."""
    from lsi_audit.export import FILES, export
    from lsi_audit.reporting import terminal

    with terminal.progress() as progress:
        count = export(directory, progress)
    click.echo(f"Wrote {count} cases to {printable(directory / FILES[0])}, with their schema beside it.")


@main.command(name="list")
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


def _with_claims(settings: dict[str, Any]) -> dict[str, Any]:
    options = {}
    for key, equals, value in (option.partition("=") for option in settings["option"]):
        if not (key and equals):
            raise UsageError("--option takes KEY=VALUE")
        try:
            options[key] = json.loads({"None": "null", "True": "true", "False": "false"}.get(value, value))
        except ValueError:
            options[key] = value
    claims = {claim: settings[claim] for claim in CLAIMS if settings[claim] is not None}
    rest = {key: value for key, value in settings.items() if key not in (*CLAIMS, "option")}
    return rest | {"claims": claims, "options": options}


def _read(matrix: Path | None, queries: Path | None, rows: str, labels: Labels, err: bool = False) -> list[Any]:
    from lsi_audit.files.matrices import read_matrix

    arrays = []
    for path, columns in ((matrix, "documents"), (queries, "queries")):
        arrays.append(array := read_matrix(path, rows, _labels(path, labels)) if path else None)
        if array is not None:
            _say_read(path, array, columns, err)
    return arrays


def _say_read(path: Path | None, array: Any, columns: str, err: bool = False) -> None:
    m, n = array.shape
    entries = f", {array.values.nnz:,} stored entries" if hasattr(array.values, "nnz") else ""
    shards = f", in {len(array.parts):,} shards" * bool(array.parts)
    click.echo(f"Read {printable(path)}: {m:,} terms × {n:,} {columns}{entries}{shards}", err=err)


def _labels(path: Path, given: Labels) -> str | None:
    """What --labels says about that file: by name, or else about all."""
    said = {file and Path(file).resolve(): kind for file, _, kind in (option.rpartition("=") for option in given)}
    if unknown := set(said.values()) - set(LABELS):
        raise UsageError(f"--labels takes {', '.join(LABELS)}, not {min(unknown)!r}")
    return said.get(path.resolve(), said.get(""))


def _shape(array: Any) -> str:
    return " × ".join(f"{side:,}" for side in array.shape)
