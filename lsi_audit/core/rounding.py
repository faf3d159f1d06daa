"""The one assumption: a sound SVD is the exact one of a matrix within δ. docs/tolerances.md has the reasons."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import cbrt, log2
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, shift

THRESHOLD = 50  # LAPACK's own, for its SVD tests
SMALLEST = 4  # the least N
RESOLUTION = 1e-12  # of σ₁: up to this, the contract counts a value or a gap as zero
SMALL = 0.1  # perturbation bounds are first order: beyond this relative size they are not used


@cache
def growth(shape: tuple[int, ...]) -> float:
    """50·N. N is max(m, n, 4) up to 64. Beyond that, where roundings mostly cancel, it is 16·∛max(m, n)."""
    side = max(*shape, SMALLEST)
    return THRESHOLD * min(side, 16 * cbrt(side))


@dataclass(frozen=True)
class Rounding:
    """For a matrix that was stored 2^exponent times as large as it is judged, with σ₁ = `top` as judged."""

    shape: tuple[int, ...]
    format: np.finfo
    top: float
    exponent: int
    oracle_error: float = 0.0

    @cached_property
    def relative(self) -> float:
        """50·N·ε."""
        return growth(self.shape) * float(self.format.eps)

    @cached_property
    def delta(self) -> float:
        """δ = 50·N·(εσ₁ + η)."""
        return self.relative * self.top + float(self.underflow(self.exponent)) + self.oracle_error

    @cached_property
    def noise(self) -> float:
        """δ for the smallest matrix. The error in one value, document or term does not grow with N in practice."""
        return self.delta * growth((SMALLEST,)) / growth(self.shape)

    @cached_property
    def as_values(self) -> dict[str, Any]:
        """The units of a measurement that grows with the matrix."""
        return {"exponent": self.exponent, "unit": self.top}

    def underflow(self, exponent: Array | float, form: np.finfo | None = None) -> Array:
        """50·N·η, for a quantity that was stored 2^exponent times as large as it is judged."""
        return shift(growth(self.shape), log2((form or self.format).smallest_subnormal) - exponent)
