"""The options that several commands share."""

import json
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

from lsi_audit.core.errors import UsageError
from lsi_audit.model.subject import CLAIMS, WEIGHTING_NAMES, Input
from lsi_audit.model.updates import CLAIMABLE

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(path_type=Path)
PRECISION = click.Choice(["float64", "float32"])
DEFAULT_OUT = "reports/latest"
PYTHON_LITERALS = {"None": "null", "True": "true", "False": "false"}


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


subject_options = _together(
    click.option("--scaling", type=float, help="p in documents = ΣᵖVᵀ. Default: read from a probe."),
    click.option("--precision", type=PRECISION, help="The format it computes in. Default: float64; probed for texts."),
    click.option("--similarity-precision", type=PRECISION, help="The format of its cosines, if it is another."),
    click.option("--accuracy", type=float, help="For an approximate solver: the relative error allowed in σ."),
    click.option("--strict", is_flag=True, default=None, help="It keeps the reference's input and error contract."),
    click.option("--seeded", is_flag=True, default=None, help="It repeats itself, at ties too."),
    click.option("--input", type=click.Choice(get_args(Input)), help="What fit gets. Default: a dense matrix."),
    click.option(
        "--weighting", type=click.Choice(WEIGHTING_NAMES), help="How it weights counts. Default for texts: a probe."
    ),
    click.option(
        "--update",
        type=click.Choice([update.value for update in CLAIMABLE]),
        help="What add_documents does. Default: read from a probe.",
    ),
    click.option("--signs", type=click.Choice(["stable"]), help="The same input gives the same signs."),
    click.option(
        "--overlap", type=float, help="For an approximate subject: the mean share of the true top 10 it returns."
    ),
    click.option("--min-score", type=float, help="Its search leaves out the hits that score no more than this."),
    click.option("--threadsafe", is_flag=True, default=None, help="Its queries may come from several threads."),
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
out_option = click.option("--out", type=FILE, default=DEFAULT_OUT, show_default=True, help="Where reports go.")


def with_claims(settings: dict[str, Any]) -> dict[str, Any]:
    """The command's settings as `audit` takes them, with the claims and the options each in a mapping."""
    options = {}
    for option in settings["option"]:
        key, equals, value = option.partition("=")
        if not (key and equals):
            raise UsageError("--option takes KEY=VALUE")
        try:
            options[key] = json.loads(PYTHON_LITERALS.get(value, value))
        except ValueError:
            options[key] = value
    claims = {claim: settings[claim] for claim in CLAIMS if settings[claim] is not None}
    rest = {key: value for key, value in settings.items() if key not in (*CLAIMS, "option")}
    return rest | {"claims": claims, "options": options}
