"""Measurements, and the one place where they become verdicts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lsi_audit.core.case import Array
from lsi_audit.core.errors import Malformed, Refusal, Unsupported

GROSS = 1e16  # the margin of a NaN or of a plain "no": about 1/ε


@dataclass(frozen=True, eq=False)
class Measurement:
    """How far off one quantity is, and may be. Times 2^exponent, the numbers are in the user's units."""

    what: str
    observed: float
    allowed: float
    right: Any = None
    given: Any = None
    query: Array | None = None
    exponent: float = 0
    unit: float | None = None  # what `observed` is a share of, if not 1; 0 if any failure is visible
    of_scores: bool = False

    @property
    def margin(self) -> float:
        """observed / allowed. Above 1 is a failure."""
        if self.observed <= 0:
            return 0.0
        return self.observed / self.allowed if self.observed < GROSS * self.allowed else GROSS

    def is_within(self, share: float) -> bool:
        """Whether the error is at most that share of what is measured."""
        return self.observed <= share * (1 if self.unit is None else self.unit)


def worst(what: str, observed: ArrayLike, allowed: ArrayLike, **evidence: Any) -> Measurement:
    """The entry that uses most of its bound, among those with a finite bound. A NaN is the worst of all."""
    seen, bound = np.asarray(observed), np.asarray(allowed)
    if not (seen.size and bound.size):
        return Measurement(what, 0, inf)
    if not bound.ndim:  # one bound for all, as most are
        return Measurement(what, float(seen.max()), float(bound), **evidence)
    seen, bound = (
        x.ravel() for x in ((seen, bound) if seen.shape == bound.shape else np.broadcast_arrays(seen, bound))
    )
    with np.errstate(all="ignore"):
        at = np.where(bound < inf, np.where(seen == 0, 0, seen / bound), -inf).argmax()
    return Measurement(what, float(seen[at]), float(bound[at]), **evidence)


def holds(what: str, true: bool | np.bool_, **evidence: Any) -> Measurement:
    """A statement with no tolerance."""
    return Measurement(what, float(not true), 0, **evidence)


@dataclass(frozen=True, eq=False)
class Judgement:
    """One check on one case."""

    status: Literal["pass", "fail", "undecided", "refused", "unsupported"]
    worst: Measurement | None = None
    note: str = ""


def judge(measure: Callable[[], Iterable[Measurement]]) -> Judgement:
    """Fail if any measurement exceeds its bound, pass if none does and one had a bound, else do not decide."""
    decided: list[Measurement] = []
    stopped = None
    try:
        for measurement in measure():
            if measurement.allowed < inf:
                decided.append(measurement)
    except Unsupported as reason:
        stopped = Judgement("unsupported", note=str(reason))
    except Refusal as refusal:
        stopped = Judgement("refused", note=str(refusal))
    except Malformed as error:
        stopped = Judgement("undecided", note=f"no answer to judge: {error}")
    top = max(decided, key=lambda measurement: measurement.margin, default=None)
    if top and top.margin > 1:
        return Judgement("fail", top)
    return stopped or (Judgement("pass", top) if top else Judgement("undecided"))
