"""How far an index is from the truth: bounded from its own residuals, or measured against an index of ours."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lsi_audit.certification.index import Index
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.core.case import Array, lengths, shift
from lsi_audit.core.factors import Factors
from oracles import Unproved
from oracles.ritz import top_space


@dataclass(frozen=True, eq=False)
class Solution:
    seen: Inspection
    beyond: float  # σₖ₊₁


def solve(given: Inspection) -> Solution | None:
    """Our own index, if it passes the inspection that it is to be the standard for."""
    corpus, k = given.corpus, len(given.s)
    with suppress(Unproved):
        u, s = top_space(corpus, min(k + 1, *corpus.shape), given.seed)
        own = Inspection(given.matrix, corpus, Index(u[:, :k].copy(), shift(s[:k], corpus.exponent)), given.seed + 1)
        if own.omega < 0.5 and own.converged and own.complete and precise(own, CEILING):
            return Solution(own, max(np.append(s, 0)[k], own.missed.found))
    return None


def precise(seen: Inspection, ceiling: float) -> bool:
    """Whether its residuals put each value within that share of itself from a true one."""
    errors = seen.drift + np.abs(seen.alone.held - seen.s)
    return bool((errors <= np.maximum(ceiling * seen.s, seen.floor)).all())


def faithful(seen: Inspection) -> bool:
    """Whether its residuals are small enough, beside the gap and each vector's kept part, to trust its cosines."""
    gap = seen.s - seen.missed.found
    tied = gap[-1] * CEILING <= seen.own_noise
    if not tied and (seen.drift > CEILING / 10 * gap).any():
        return False
    floor = max(seen.floor, seen.own_noise)
    return all(
        (side.error <= np.where(side.length > 0, CEILING / 10 * side.kept + floor, side.noise)).all()
        for sides in seen.sides
        for side in sides
    )


def bounded_errors(seen: Inspection) -> list[float]:
    """Relative to each value, for as many as are large enough for their squares to show."""
    low, high = seen.ritz.enclosures(seen.missed.hidden)
    return [error for error in (np.maximum(high - seen.s, seen.s - low) / low).tolist() if error < 1]


def value_errors(seen: Inspection, truth: Solution) -> Array:
    """The relative error of each value, or the shortfall of its vector if that is more."""
    true = truth.seen.s
    return _relative(np.maximum(np.abs(seen.s - true), true - seen.alone.held), true, seen)


def vector_errors(seen: Inspection, truth: Solution) -> Array:
    """The sine of each true vector's angle to the span of the index."""
    u, true = seen.index.u, truth.seen.index.u
    return lengths(true - u @ np.linalg.solve(seen.alone.u.gram, u.T @ true))


def errors(seen: Inspection, truth: Solution) -> dict[str, float]:
    """All that an accuracy must bound."""
    excess = max(0.0, seen.missed.found - truth.beyond)
    found = {
        "a singular value": value_errors(seen, truth).max(),
        "what is left out": _relative(np.array([excess]), truth.seen.s[-1:], seen)[0],
        "orthogonality": min((_skew(f) for f in seen.pairs.values()), default=_skew(seen.alone)),
    }
    if seen.pairs:
        found["the document vectors"] = max(mismatch(seen, name) for name in seen.pairs)
    return {name: float(error) for name, error in found.items()}


def mismatch(seen: Inspection, name: str) -> float:
    """How far U and V are from fitting each other, by the better of Aᵀu = σv and Av = σu: a solver keeps one."""
    factors, found = seen.pairs[name], []
    assert factors.v
    known = np.isfinite(factors.v.lost + seen.s)
    for of, other in ((factors.v, factors.u), (factors.u, factors.v)):
        residual = factors.residual(of)
        columns = _relative(lengths(residual.right - residual.given), seen.s, seen)
        found.append(max(np.where(known, columns, 0).max(), (other.defect * known * known[:, None]).max() / 2))
    return float(min(found))


def _skew(factors: Factors) -> float:
    """The relative error in a length that the better basis can cause."""
    identity = np.eye(len(factors.s))
    return min(float(np.linalg.norm(of.gram - identity, 2)) / 2 for of in factors.bases if np.isfinite(of.gram).all())


def _relative(errors: Array, true: Array, seen: Inspection) -> Array:
    """Rounding is relative to σ₁, so for a value that is only noise it is no error."""
    excused = (errors <= seen.floor) & (true * CEILING < seen.floor)
    return np.where(excused | (errors == 0), 0, errors / np.maximum(true, max(seen.floor, 1e-150)))
