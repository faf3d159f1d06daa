"""Associative search: Rᵗ = AᵀQᵗ scores the documents, and Qᵗ⁺¹ = ARᵗ refines the query."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from lsi_ref.arrays import Array, checked, checked_integer, checked_query, normalised, unit

TRUSTED = 1e-8  # the largest error that a returned direction may carry
EPS = float(np.finfo(np.float64).eps)
TINY = float(np.finfo(np.float64).smallest_subnormal)


@dataclass(frozen=True, eq=False)
class Association:
    """Qᵗ and Rᵗ as unit vectors, or None once they vanish."""

    query: Array | None
    scores: Array | None


@np.errstate(under="ignore", over="ignore", invalid="ignore")
def associative_search(matrix: ArrayLike, query: ArrayLike, steps: int) -> Association:
    """Refine the query `steps` times. Raises FloatingPointError rather than return a wrong direction."""
    a = checked(matrix, "matrix", 2, limits=False, signed=True)
    q = checked_query(query, len(a), limits=False, signed=True)
    steps = checked_integer(steps, "steps", least=0)
    if not q.any():
        return Association(None, None)
    # R⁰ lies in the range of Aᵀ, on which A is one to one: the search vanishes here or never.
    first = [_exact_product(document, q) for document in a.T]
    if not any(first):
        return Association(None if steps else unit(q), None)
    largest = max(abs(score) for score in first)
    x = np.array([float(score / largest) for score in first])

    # Without negative entries nothing cancels, and only underflow can mislead.
    rounding = max(a.shape) * EPS if (a < 0).any() or min(first) < 0 else 0.0
    b, links = normalised(a)[0], a != 0
    stretch = np.linalg.norm(b, 2)
    # The error of x has two bounds. By entries it respects zeros; by norm it respects signs.
    by_entry = rounding * np.abs(x) + TINY * np.array([score != 0 for score in first])
    by_norm = float(np.linalg.norm(by_entry))
    for _ in range(2 * steps):
        fresh = rounding * (np.abs(b) @ np.abs(x)) + 2 * len(x) * TINY * (links @ (np.abs(x) + by_entry > 0))
        by_entry = np.abs(b) @ by_entry + fresh
        by_norm = stretch * by_norm + fresh.sum()
        q, (x, exponent) = x, normalised(b @ x)
        # Scaling down can underflow too, so a bound that was positive stays positive.
        by_entry = np.ldexp(by_entry, -exponent) + TINY * (by_entry > 0)
        by_norm = np.fmin(np.ldexp(by_norm, -exponent), by_entry.sum())
        by_entry = np.fmin(by_entry, by_norm + TINY)
        if not x.any() or not by_norm <= TRUSTED * np.linalg.norm(x):
            raise FloatingPointError("rounding or underflow may have turned the query: use fewer steps")
        b, links = b.T, links.T
    return Association(unit(q), unit(x))


def _exact_product(first: Array, second: Array) -> Fraction:
    return sum((Fraction(x) * Fraction(y) for x, y in zip(first, second, strict=True) if x and y), Fraction(0))
