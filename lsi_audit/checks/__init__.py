"""Every check, the most basic first."""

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
    deployment,
    factors,
    overlap,
    properties,
    queries,
    search,
    topics,
    updates,
    words,
    writing,
)
from lsi_audit.checks.declaration import LADDERS, Check, Measurements, Share
from lsi_audit.checks.routes import by_route
from lsi_audit.core.stages import Stage

__all__ = ["CHECKS", "CORE", "OF_SERVICES", "Check", "Measurements", "checks_for"]


def declared(*modules: ModuleType) -> list[Check]:
    return [value for module in modules for value in vars(module).values() if isinstance(value, Check)]


# They judge one answer, and ask for no other
CORE = declared(answers, factors, queries, cosines, search)
# They put queries of their own to a service
OF_SERVICES = declared(writing, topics, words, overlap, deployment)
CHECKS = CORE + declared(associative, contract, contract_search, properties, aliasing, updates) + OF_SERVICES


def checks_for(routes: Iterable[str]) -> list[Check]:
    """All checks for a subject with these routes."""
    return CHECKS + [
        Check(
            f"route.{name}",
            "Whatever holds by the main route holds by this one: the answer, its consistency and repeatability.",
            "that of each check",
            partial(by_route, name, [*(c for c in CORE if LADDERS[0] not in (c.families or ())), properties.repeat]),
            cases=Share.THIRD,
            topic=f"route.{name}",
            stage=Stage.FIT,
            route=name,
            symptom=f"the route {name} goes wrong where the main one does not",
        )
        for name in routes
    ]
