"""A check is declared once: its name, its statement (the docstring) and the theorem behind its tolerance."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from lsi_audit.core.measurement import Measurement, Verdict, judge
from lsi_audit.trial.trial import Trial

Measurements = Iterator[Measurement]
Measure = Callable[[Trial], Measurements]

EXACT = "none: it holds or it does not"
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Check:
    name: str
    statement: str
    tolerance: str
    measure: Measure
    oracle: bool = False  # it compares the answer with an oracle's
    families: tuple[str, ...] | None = None  # None: all, and a user's own matrix
    cases: Literal["all", "a third", "the first"] = "all"  # fewer where it needs fits of its own
    # A wrong number spoils all that is computed from it. So on one case, the first root to fail lends its cause
    # to later roots and to symptoms. A separate check keeps its own.
    role: Literal["root", "symptom", "separate"] = "root"

    def __call__(self, trial: Trial) -> Verdict:
        return judge(lambda: self.measure(trial))

    def due(self, index: int) -> bool:
        """Whether it runs on that case of a family. The golden ratio keeps a third clear of the period of its kinds."""
        if self.cases == "all" or index == 0:
            return True
        return self.cases == "a third" and int(index * GOLDEN % 1 * 3) == zlib.crc32(self.name.encode()) % 3


def check(name: str, tolerance: str = EXACT, **traits: Any) -> Callable[[Measure], Check]:
    def declare(measure: Measure) -> Check:
        return Check(name, " ".join((measure.__doc__ or "").split()), tolerance, measure, **traits)

    return declare
