"""One pass of a subject over its cases, in the detail that a gate needs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from statistics import fmean, pstdev

from lsi_audit.records.report import Result, Share


@dataclass(frozen=True)
class Rung:
    """How a subject fared on one rung of a ladder."""

    family: str
    noun: str  # what the size counts
    size: int
    reached: bool
    stop: str = ""  # if not, why


@dataclass(frozen=True)
class Pass:
    results: list[Result] = field(default_factory=list)
    # By result: for each case due, 0 if undecided
    margins: dict[str, dict[int, float]] = field(default_factory=dict)
    refused: dict[str, set[str]] = field(default_factory=dict)  # as in `Standing.refused`
    unsteady: set[str] = field(default_factory=set)  # the families in which two calls differed
    rungs: list[Rung] = field(default_factory=list)  # of the ladders
    shares: list[float] = field(default_factory=list)  # of each query's true top documents, that were returned

    @property
    def overlap(self) -> Share | None:
        if not self.shares:
            return None
        error = pstdev(self.shares) / len(self.shares) ** 0.5
        return Share(fmean(self.shares), error, len(self.shares))

    def failing(self, name: str, size: float = 1) -> set[int]:
        return {case for case, margin in self.margins.get(name, {}).items() if margin > size}

    def replacing(self, other: "Pass") -> "Pass":
        results = [result for result in self.results if result.name not in other.margins] + other.results
        return Pass(
            results,
            self.margins | other.margins,
            self.refused | other.refused,
            self.unsteady | other.unsteady,
            self.rungs + other.rungs,
            self.shares + other.shares,
        )

    def result(self, name: str) -> Result | None:
        return next((result for result in self.results if result.name == name), None)


# Pass number n over the named results. From 1 on, each entry of each matrix may be nudged by one unit in its last
# place. Another BLAS kernel rounds as differently as that, so these passes sample what other machines would see.
Rerun = Callable[[int, Collection[str]], Pass]


def split(name: str) -> tuple[str, str]:
    """A result's check and family."""
    check, _, family = name.rstrip("]").partition("[")
    return check, family


def refuser(result: Result) -> str:
    """The key of the refusals behind a result."""
    return result.name if result.by_route else result.family


def case_of(key: str) -> int:
    """In a record of refusals, "7" is a case and "7.2" one of its queries."""
    return int(key.partition(".")[0])
