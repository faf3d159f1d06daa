"""certificate.json: one versioned record, from which the summary and the page are drawn."""

from typing import Literal

from msgspec import Struct

from lsi_audit.core.stages import Stage
from lsi_audit.model.updates import Drifted

Verdict = Literal["exact", "approximate", "wrong", "undecided"]
Outcome = Literal["pass", "fail", "undecided"]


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


class Changed(Struct, frozen=True):
    """One query, with the documents that it should not find and those that it should."""

    query: str
    overlap: float
    gained: list[str]
    lost: list[str]


class Overlap(Struct, frozen=True):
    """The share of each query's right top documents that is returned, allowing for ties."""

    top: int
    mean: float
    worst: float
    counts: list[int]  # of the queries that get 0, 1, … of them
    changed: list[Changed]  # the worst


class Rankings(Struct, frozen=True):
    queries: int
    scaling: float
    worst_cosine_error: float
    changed_top_tens: int  # queries whose overlap is below 1
    undefined: int  # queries with no part in the true kept space
    overlap: Overlap | None = None
    sampled: bool = False  # the queries are documents
    gap: float | None = None  # (σₖ − σₖ₊₁)/σₖ
    served: Overlap | None = None  # what the service returns, against the truth. `overlap` is the index's own


class Service(Struct, frozen=True):
    """Its answers against the top documents of its own index."""

    verdict: Verdict
    cause: str
    scaling: float
    overlap: Overlap | None
    tolerable: bool = False  # it may pass by its overlap
    stage: Stage = Stage.SEARCH
    advice: str = ""


class Finding(Struct, frozen=True):
    """One stage that is off."""

    stage: Stage
    cause: str
    advice: str = ""


class Drift(Struct, frozen=True):
    """The index's error and overlap are then its distance from a refit."""

    kind: Drifted
    fitted_on: int  # the first documents, or 0 if the corpus has changed otherwise


class Worst(Struct, frozen=True):
    """The document or term whose vector is furthest from what the corpus gives, relative to its own length."""

    kind: str
    name: str
    error: float


class Certificate(Struct, frozen=True, kw_only=True):
    """`error` is the largest of `errors`, which are upper ends. For an exact index it may be a bound on the values'."""

    format: Literal["lsi-audit-certificate"] = "lsi-audit-certificate"
    version: Literal[1, 2, 3] = 3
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
    least_error: float | None = None  # the lower end of the bracket whose upper end is `error`
    least_overlap: float | None = None  # as asked
    service: Service | None = None
    drift: Drift | None = None
    damaged: dict[str, list[str]] = {}  # documents or terms
    outcomes: dict[str, Outcome] = {}  # of the index, its overlap and the service
    passes: int = 0  # over the corpus
    seconds: float = 0
    # From version 3. `stage` and `cause` are those of the first finding, which may be the service's.
    stage: Stage | None = None
    findings: list[Finding] = []
    index_cause: str = ""  # the reason for `verdict`
