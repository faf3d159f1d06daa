"""certificate.json: one versioned record, from which the summary and the page are drawn."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["exact", "approximate", "wrong", "undecided"]


class Bound(Struct, frozen=True):
    """The worst entry or column of one quantity. With rounding accounted for, it is at most `proved`."""

    name: str
    observed: float
    allowed: float
    proved: float | None = None

    @property
    def holds(self) -> bool:
        return self.observed <= self.allowed


class Missed(Struct, frozen=True):
    """‖(I − UUᵀ)A‖₂, the largest thing that the index leaves out, lies between `found` and `hidden`."""

    found: float
    hidden: float
    method: Literal["shifted Cholesky", "Lanczos"]
    failure_probability: float
    steps: int


class Rankings(Struct, frozen=True):
    queries: int
    scaling: float
    worst_cosine_error: float
    changed_top_tens: int
    undefined: int  # queries with no part in the true kept space


class Worst(Struct, frozen=True):
    """The document or term whose vector is furthest from what the corpus gives, relative to its own length."""

    kind: str
    name: str
    error: float


class Certificate(Struct, frozen=True, kw_only=True):
    """`error` is the largest of the measured `errors`. For an exact index it may be a bound on the values'."""

    format: Literal["lsi-audit-certificate"] = "lsi-audit-certificate"
    version: Literal[1, 2] = 2
    verdict: Verdict
    exit_code: int
    cause: str
    error: float | None
    accuracy: float | None
    shape: tuple[int, int]
    k: int
    precision: str
    seed: int
    smallest_value: float | None
    bounds: list[Bound]
    missed: Missed | None
    rankings: Rankings | None
    value_errors: list[float]  # by component
    vector_errors: list[float]  # for each true uᵢ, the sine of its angle to the span of the index
    notes: list[str]
    digests: dict[str, str]
    environment: dict[str, str]
    errors: dict[str, float] = {}  # relative, by what they are in
    worst: list[Worst] = []
    checked: list[str] = []
    unchecked: list[str] = []
    created: str = ""
    command: str = ""
    files: dict[str, str] = {}  # the SHA-256 of each input
