"""What a run covers: which results, on which cases, and whether the oracles agree about them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from lsi_audit.case import Array, Case
from lsi_audit.checks import checks_for
from lsi_audit.errors import UsageError
from lsi_audit.families import FAMILIES
from lsi_audit.files.cases import MAX_DENSE
from lsi_audit.files.matrices import as_matrix, as_queries
from lsi_audit.record import Agreement, FamilyRecord
from lsi_audit.worker import Solved
from oracles import Comparison

GIVEN = "matrix"  # the family of a user's own matrix, and of a replayed case
Cases = dict[str, list[Solved]]  # by family


@dataclass(frozen=True)
class Selection:
    only: Sequence[str] = ()
    skip: Sequence[str] = ()

    @classmethod
    def of(cls, *both: Sequence[str]) -> "Selection":
        return cls(*([patterns] if isinstance(patterns, str) else list(patterns) for patterns in both))

    def includes(self, check: str, family: str) -> bool:
        return (not self.only or _matches(self.only, check, family)) and not self.skips(check, family)

    def skips(self, check: str, family: str) -> bool:
        return _matches(self.skip, check, family)

    def checks(self, routes: Iterable[str], family: str) -> list[str]:
        """The selected checks that apply to a family. A given matrix may be of any kind."""
        applying = (c for c in checks_for(routes) if c.families is None or family in (*c.families, GIVEN))
        return [check.name for check in applying if self.includes(check.name, family)]


def _matches(patterns: Sequence[str], check: str, family: str) -> bool:
    """Globs in which brackets stand for themselves, as they do in a result's name."""
    names = (check, f"{check}[{family}]")
    return any(fnmatchcase(name, pattern.replace("[", "[[]")) for pattern in patterns for name in names)


def given_case(matrix: Any, rank: int | None, queries: Any) -> Case:
    """A user's matrix, with their queries or one of all terms, three of its documents and the zero query."""
    sparse = as_matrix(matrix, "the matrix")
    m, n = sparse.shape
    if m * n > MAX_DENSE:
        raise UsageError(
            f"a subject gets its matrix dense, and {m:,} × {n:,} is over the limit of {MAX_DENSE:,} entries: "
            "fit the index yourself and use `lsi-audit certify`"
        )
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= min(m, n):
        raise UsageError(f"the rank must be between 1 and {min(m, n)} for a {m} × {n} matrix, not {rank}")
    dense: Array = sparse.toarray()
    asked = np.ones((1, m)) if queries is None else as_queries(queries, m).toarray().T
    return Case(dense, int(rank), np.vstack([asked, dense.T[sorted({0, n // 2, n - 1})], np.zeros(m)]))


def family_records(cases: Cases) -> list[FamilyRecord]:
    return [
        FamilyRecord(
            name,
            FAMILIES[name].description if name in FAMILIES else _given(solved[0].case),
            len(solved),
            sorted({item.truth.source for item in solved}),
            hashlib.sha256(" ".join(item.case.digest for item in solved).encode()).hexdigest()[:16],
        )
        for name, solved in cases.items()
    ]


def agreement(cases: Cases) -> list[Agreement]:
    groups: dict[str, list[Comparison]] = {}
    for solved in cases.values():
        for item in solved:
            for comparison in item.comparisons:
                groups.setdefault(comparison.name, []).append(comparison)
    return [
        Agreement(
            name, len(group), max(c.difference for c in group), group[0].allowed, sum(not c.agrees for c in group)
        )
        for name, group in sorted(groups.items())
    ]


def _given(case: Case) -> str:
    return "The matrix given: {:,} terms × {:,} documents, k = {}.".format(*case.matrix.shape, case.k)
