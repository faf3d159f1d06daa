"""`lsi-audit certify`."""

import sys
from pathlib import Path
from typing import Any

import click

from lsi_audit.cli.exits import Writing
from lsi_audit.cli.inputs import Reader
from lsi_audit.cli.options import FILE, PRECISION, file_options, out_option


@click.command(cls=Writing)
@click.argument("matrix", type=FILE)
@click.argument("index", type=FILE, nargs=-1, required=True)
@file_options
@click.option("--accuracy", type=float, help="Accept an approximate index with at most this relative error.")
@click.option("--overlap", type=float, help="The mean share of the true top documents that must be returned.")
@click.option("--top", type=int, default=10, show_default=True, help="How many documents a query asks for.")
@click.option("--results", type=FILE, help="What the service answered to --queries, as a TREC run.")
@click.option("--search", metavar="FILE.py:NAME", help="A function search(query, n) that asks the live service.")
@click.option("--precision", type=PRECISION, help="The format it was computed in. Default: that of its arrays.")
@click.option("--scaling", type=float, help="p of the cosines. Default: 1, or that of --results.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers can read the shards.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For random vectors and samples.")
@out_option
def certify(
    matrix: Path,
    index: tuple[Path, ...],
    queries: Path,
    rows: str,
    labels: tuple[str, ...],
    scheduler: str,
    search: str | None,
    **settings: Any,
) -> None:
    """Judge one fitted index against its corpus.

    MATRIX is a file, or a folder of shards of documents. INDEX is an .npz holding u, s and perhaps vt or documents,
    or separate files in the order U S [V]. Either, and --queries, may be file.py:name for what code loads.
    """
    from lsi_audit.certification import certify, summary
    from lsi_audit.reporting import terminal

    reader = Reader(rows, labels)
    with terminal.progress() as progress:
        corpus = reader.corpus(matrix, scheduler, progress)
        asked = reader.table(queries, "queries")
        model = reader.index(index)
        function = None if search is None else reader.function(search)
        certificate = certify(corpus, model, queries=asked, search=function, progress=progress, **settings)
    terminal.say(summary(certificate))
    terminal.say(f"Report: {settings['out'] / 'certificate.html'}")
    sys.exit(certificate.exit_code)
