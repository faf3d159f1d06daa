"""A case: a terms × documents matrix, a rank and queries."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Case:
    """`queries` has one query a row. `form` describes the matrix to `oracles.closed_form`, if it has one.

    Checks work on `scaled` and `scaled_queries`, whose largest entries are near 1, so that the auditor's own
    arithmetic never overflows. The scaling is by powers of two.
    """

    matrix: Array
    k: int
    queries: Array
    form: list[Any] | None = None
    files: dict[str, str] | None = None  # a user's own matrix, which is never written: its files' SHA-256, if any
    nudge: int = 0  # unless 0, it seeds the choice of entries that the subject gets one unit in the last place lower

    @cached_property
    def exponent(self) -> int:
        return int(np.frexp(np.abs(self.matrix).max())[1])

    @cached_property
    def query_exponents(self) -> NDArray[np.intc]:
        return np.frexp(np.abs(self.queries).max(axis=1))[1]

    @cached_property
    def scaled(self) -> Array:
        return shift(self.matrix, -self.exponent)

    @cached_property
    def scaled_queries(self) -> Array:
        return shift(self.queries, -self.query_exponents[:, None])

    @cached_property
    def digest(self) -> str:
        """A hash of the exact input."""
        content = hashlib.sha256(f"{self.matrix.shape} {self.k}".encode())
        for array in (self.matrix, self.queries):
            content.update((array + 0.0).astype("<f8").tobytes())  # adding 0 makes −0 and 0 one
        return content.hexdigest()[:16]

    def handed(self) -> Array:
        """A copy of the matrix for the subject. A nudge is far below δ, so the right answer stays right."""
        if not self.nudge:
            return self.matrix.copy()
        chosen = np.random.default_rng(self.nudge).random(self.matrix.shape) < 0.5
        return np.where(chosen & (np.abs(self.matrix) > 1e-300), np.nextafter(self.matrix, 0), self.matrix)

    def varied(self, matrix: Array, queries: Array) -> Self:
        return replace(self, matrix=matrix, queries=queries, form=None)


def shift(array: ArrayLike, power: Array | NDArray[np.intc] | float) -> Array:
    """array · 2^power, without forming 2^power, which may not fit in a float."""
    whole = np.ceil(power)
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(np.asarray(array, np.float64), whole.astype(np.intc)) * 2.0 ** (power - whole)


def within(array: Array, low: float, high: float) -> bool:
    """Whether every nonzero entry lies in [low, high]."""
    return bool(((array == 0) | ((low <= array) & (array <= high))).all())


def lengths(vectors: Array, axis: int = 0) -> Array:
    return np.sqrt((vectors * vectors).sum(axis=axis))


def cosines(queries: Array, documents: Array) -> Array:
    """The cosine of each row of `queries` with each column of `documents`; NaN where one is zero."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return (queries / lengths(queries, 1)[:, None]) @ (documents / lengths(documents))
