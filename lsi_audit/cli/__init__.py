"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from lsi_audit.cli.auditing import replay, run
from lsi_audit.cli.certifying import certify
from lsi_audit.cli.exits import Commands
from lsi_audit.cli.tools import export, list_all, prove


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lsi-audit")
def main() -> None:
    """Is this LSI, or this truncated SVD, right?

    Exit codes: 0 passed, 1 failed, 2 wrong usage or unreadable input, 3 undecided.
    """


for command in (run, replay, certify, prove, export, list_all):
    main.add_command(command)
