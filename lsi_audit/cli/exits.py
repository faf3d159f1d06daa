"""How a command ends when something goes wrong."""

import gc
import io
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from lsi_audit.cli.options import DEFAULT_OUT
from lsi_audit.core.errors import UsageError, describe, one_line


class Commands(click.Group):
    """Turns what goes wrong into a short message and the right exit code."""

    def main(self, *args: Any, **settings: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # as on standard error: a locale may have no σ
        return super().main(*args, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled job cleans up too
        gc.set_threshold(50_000)  # an audit holds many small records, and they make no cycles
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except UsageError as error:
            _end(2, one_line(str(error), 1000))
        except MemoryError:
            _end(2, "the input needs more memory than there is")
        except KeyboardInterrupt:
            _end(130, "interrupted")
        except Exception as error:
            _end(3, f"the auditor itself broke, which says nothing about the subject: {describe(error)}")


class Writing(click.Command):
    """A command with `--out`. However it ends, it leaves no earlier verdict there to be taken for its own."""

    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> click.Context:
        try:
            context = super().make_context(info_name, list(args), parent, **extra)
        except click.UsageError:
            lenient = super().make_context(info_name, args, parent, resilient_parsing=True, ignore_unknown_options=True)
            self._withdraw(lenient.params.get("out"))
            raise
        self._withdraw(context.params["out"])
        return context

    def _withdraw(self, out: Path | None) -> None:
        from lsi_audit import reporting
        from lsi_audit.reporting import certificate

        withdraw = certificate.withdraw if self.name == "certify" else reporting.withdraw
        withdraw(out if isinstance(out, Path) else Path(DEFAULT_OUT))


def _end(code: int, message: str) -> NoReturn:
    click.echo(f"lsi-audit: {message}", err=True)
    sys.exit(code)
