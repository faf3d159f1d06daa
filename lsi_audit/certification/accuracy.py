"""How far an index is from the truth: bounded from its own residuals, or from what is known of the true values."""

from dataclasses import dataclass
from itertools import takewhile
from math import inf
from typing import Any

import numpy as np

from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.sums import Summed
from lsi_audit.core.case import Array, lengths
from lsi_audit.records.certificate import Missed

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Solution:
    """What is known of the truth. `s` and `high` bracket its k largest values."""

    u: Array
    s: Array
    high: Array
    beyond: float  # σₖ₊₁, nearly
    excess: Range  # of what the index leaves out over that
    missed: Missed  # by the index
    drift: float = 0.0  # as `Inspection.drift`, where U is the index's own
    noise: Array | None = None  # each residual over its gap, which is about the error of each entry of U


def precise(seen: Inspection, ceiling: float) -> bool:
    """Whether its residuals put each value within that share of itself from a true one."""
    errors = seen.drift + np.abs(seen.alone.held - seen.s)
    noise = np.where(seen.s <= seen.floor, seen.floor, seen.floors.noise_in(seen.s))
    return bool((errors <= np.maximum(ceiling * seen.s, noise)).all())


def faithful(seen: Inspection) -> bool:
    """Whether its residuals are small enough, beside the gap and each vector's kept part, to trust its cosines."""
    gap = seen.s - seen.missed.found
    tied = gap[-1] * CEILING <= seen.own.noise
    if not tied and (seen.drift > CEILING / 10 * gap).any():
        return False
    floor = max(seen.floor, seen.own.noise)
    return all(
        (side.error <= np.where(side.length > 0, CEILING / 10 * side.kept + floor, side.rounding)).all()
        for sides in seen.sides
        for side in sides
    )


def bounded_errors(seen: Inspection, ceiling: float) -> list[float]:
    """Relative to each value, for as many as are large enough for their squares to show."""
    low, high = seen.ritz().enclosures(seen.missed.hidden)
    bounds = (np.maximum(high - seen.s, seen.s - low) / low).tolist()
    return list(takewhile(lambda error: error <= ceiling, bounds))


def value_errors(seen: Inspection, truth: Solution) -> tuple[Array, Array]:
    """The least and the most relative error of each value, or the shortfall of its vector if that is more."""
    s = seen.s
    held = seen.alone.held

    def error(true: Array) -> Array:
        return _relative(np.maximum(np.abs(s - true), true - held), true, seen)

    best = ((s + np.minimum(s, held)) / 2).clip(truth.s, truth.high)
    return error(best), np.nan_to_num(np.maximum(error(truth.s), error(truth.high)), nan=inf, posinf=inf)


def vector_errors(seen: Inspection, truth: Solution) -> Array:
    """The sine of each true vector's angle to the span of the index."""
    return lengths(seen.alone.u.less_its_span(truth.u))


def errors(seen: Inspection, truth: Solution) -> dict[str, Range]:
    """All that an accuracy must bound."""
    found: dict[str, Any] = {
        "a singular value": [x.max() for x in value_errors(seen, truth)],
        "what is left out": _relative(np.array(truth.excess), np.array([truth.high[-1], truth.s[-1]]), seen),
        "orthogonality": [min((_skew(f) for f in seen.pairs.values()), default=_skew(seen.alone))] * 2,
    }
    if seen.pairs:
        found["the document vectors"] = [max(mismatch(seen, name) for name in seen.pairs)] * 2
    return {name: (float(low), float(high)) for name, (low, high) in found.items()}


def largest(found: dict[str, Range]) -> Range:
    return max(low for low, _ in found.values()), max(high for _, high in found.values())


def mismatch(seen: Inspection, name: str, excused: float = 0) -> float:
    """How far U and V are from fitting each other, by the better of Aᵀu = σv and Av = σu: a solver keeps one."""
    factors = seen.pairs[name]
    found = []
    assert factors.v
    known = np.isfinite(factors.v.lost + seen.s)
    for of, other in ((factors.v, factors.u), (factors.u, factors.v)):
        # A value of the index that is only noise stands for a true one of 0.
        values = np.where(seen.s <= seen.floor, 0, seen.s)
        columns = _relative((factors.misfits[of.name] - excused).clip(min=0), values, seen)
        found.append(max(np.where(known, columns, 0).max(), (other.defect * known * known[:, None]).max() / 2))
    return float(min(found))


def _skew(factors: Summed) -> float:
    """The relative error in a length that the better basis can cause."""
    identity = np.eye(len(factors.s))
    return min(float(np.linalg.norm(of.gram - identity, 2)) / 2 for of in factors.bases if np.isfinite(of.gram).all())


def _relative(errors: Array, true: Array, seen: Inspection) -> Array:
    """Each error over its true value. Past the rank that is 0, so the floor stands in for it."""
    noise = seen.floors.noise_in(true)
    return np.where(errors <= noise, 0, errors / np.maximum(true, noise).clip(min=1e-150))
