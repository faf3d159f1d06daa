"""The same matrix by another route: sparse, integer, in batches, in chunks."""

from collections.abc import Sequence
from dataclasses import replace

from lsi_audit.checks.declaration import Check, Measurements
from lsi_audit.checks.properties import repeat
from lsi_audit.core.errors import Refusal
from lsi_audit.trial.trial import Trial


def by_route(name: str, checks: Sequence[Check], trial: Trial) -> Measurements:
    """A fault that the main route has too is reported there, and not again for every route."""
    _ = trial.answer
    other = trial.by_route(name)
    if declines(other):
        _ = other.answer
    for check in checks:
        verdict = check(other.corner if trial.dear and check is repeat else other)
        if verdict.worst and (verdict.status == "pass" or check(trial).status != "fail"):
            yield replace(verdict.worst, what=f"{verdict.worst.what} ({check.name})")
            if verdict.status == "fail":
                break  # the most basic failure is the one to show
    if isinstance(other.outcome, Refusal):
        raise other.outcome


def declines(route: Trial) -> bool:
    """Whether the route is not meant for that case, as one for integers is not for fractions."""
    return isinstance(route.outcome, Refusal) and isinstance(route.outcome.__cause__, NotImplementedError)
