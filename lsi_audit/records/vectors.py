"""vectors.json: test vectors that any project can keep in its own test suite."""

from typing import Literal

from msgspec import Struct

Rows = list[list[float]]
Bounds = list[float | None]


class Tolerances(Struct, frozen=True):
    """Absolute bounds on each entry. null means that the entry is not judged."""

    values: float
    orthonormality: Bounds  # entry (i, j) of UᵀU − I and of VᵀV − I may be off by the sum of i's and j's
    residuals: Bounds  # for each component, of Av − σu and of Aᵀu − σv
    reconstruction: float | None
    cosines: dict[str, list[Bounds]]


class Vector(Struct, frozen=True):
    """One case. Its answers do not depend on the basis."""

    id: str
    finds: str
    severity: Literal["wrong", "extreme"]  # whether a real corpus could give it
    may_refuse: bool  # an exception is then no failure
    matrix: Rows  # a row for each term
    k: int
    queries: Rows
    values: list[float]
    reconstruction: Rows | None  # UΣVᵀ, if there is only one and it is small
    cosines: dict[str, Rows]  # by scaling, with a row for each query. A missing score counts as 0
    tolerances: dict[str, Tolerances]  # for float64, and for float32 if the case is in its range


class Vectors(Struct, frozen=True, kw_only=True):
    format: Literal["lsi-audit-vectors"] = "lsi-audit-vectors"
    version: Literal[1] = 1
    generator: str
    cases: list[Vector]
