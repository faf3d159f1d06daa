"""A check is declared once: its name, its statement (the docstring) and the theorem behind its tolerance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lsi_audit.trial import Trial
from lsi_audit.verdict import Measurement, Verdict, judge

Measurements = Iterator[Measurement]
Measure = Callable[[Trial], Measurements]

EXACT = "none: it holds or it does not"


@dataclass(frozen=True)
class Check:
    name: str
    statement: str
    tolerance: str
    measure: Measure
    oracle: bool = False  # it compares the answer with an oracle's
    families: tuple[str, ...] | None = None  # None: all, and a user's own matrix

    def __call__(self, trial: Trial) -> Verdict:
        return judge(lambda: self.measure(trial))


def check(
    name: str, tolerance: str = EXACT, *, oracle: bool = False, families: tuple[str, ...] | None = None
) -> Callable[[Measure], Check]:
    def declare(measure: Measure) -> Check:
        return Check(name, " ".join((measure.__doc__ or "").split()), tolerance, measure, oracle, families)

    return declare
