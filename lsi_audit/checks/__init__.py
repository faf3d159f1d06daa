"""Every check, the most basic first: the first that fails on a case is taken as the cause of the rest."""

from collections.abc import Iterable
from functools import partial
from types import ModuleType

from lsi_audit.checks import (
    aliasing,
    answers,
    associative,
    contract,
    contract_search,
    cosines,
    factors,
    properties,
    queries,
)
from lsi_audit.checks.declaration import Check, Measurements
from lsi_audit.checks.routes import by_route

__all__ = ["CHECKS", "CORE", "SELF_CONTAINED", "Check", "Measurements", "checks_for"]


def _declared(*modules: ModuleType) -> list[Check]:
    return [value for module in modules for value in vars(module).values() if isinstance(value, Check)]


CORE = _declared(answers, factors, queries, cosines)  # they judge one answer, and ask for no other
CHECKS = CORE + _declared(associative, contract, contract_search, properties, aliasing)


SELF_CONTAINED = {check.name for check in CHECKS if check.cases == "the first"}  # they bring their own inputs


def checks_for(routes: Iterable[str]) -> list[Check]:
    """All checks for a subject with these routes."""
    return CHECKS + [
        Check(
            f"route.{name}",
            "Whatever holds by the main route holds by this one: the answer, its consistency and repeatability.",
            "that of each check",
            partial(by_route, name, [*CORE, properties.repeat]),
            cases="a third",
            role="separate",
        )
        for name in routes
    ]
