"""A case: a terms × documents matrix, a rank and queries."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from math import frexp
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Step(StrEnum):
    """In the history of a model."""

    ADD = "add_documents"
    MERGE = "merge"
    RELOAD = "reload"
    QUERY = "query"


@dataclass(frozen=True, eq=False)
class Written:
    """A case's texts, where they are not just its counts written out."""

    documents: Sequence[str]
    queries: Sequence[str]
    topics: Any = None  # the `oracles.Topics` that they spell, if they do
    labels: Sequence[str] = ()  # what is special about each document, or each query's topic


@dataclass(frozen=True, eq=False)
class KeptTerms:
    """The rows of a subject's own matrix that are not empty."""

    rows: NDArray[np.intp]
    total: int


@dataclass(frozen=True, eq=False)
class Case:
    """`queries` has one query a row. `form` describes the matrix to `oracles.closed_form`, if it has one.

    Checks work on `scaled` and `scaled_queries`, whose largest entries are near 1, so that the auditor's own
    arithmetic never overflows. The scaling is by powers of two.
    """

    matrix: Any  # an array; or a CSR array where a dense one would be too large
    k: int
    queries: Array
    form: list[Any] | None = None
    files: dict[str, str] | None = None  # a user's own matrix, which is never written: its files' SHA-256, if any
    origin: tuple[str, list[int]] | None = None  # the family and the choices that made it
    # A history: each step, and how many more of the documents it brings
    steps: tuple[tuple[Step, int], ...] = ()
    handed_as: "Case | None" = None  # the counts, if this is what the subject should make of them
    nudge: int = 0  # unless 0, it seeds the choice of entries that the subject gets one unit in the last place lower
    written: Written | None = None
    kept_terms: KeptTerms | None = None  # if the matrix is what the subject's `vectorize` gave
    asked: int | None = None  # for a user's own case: how many of the first queries are theirs

    @classmethod
    def of_texts(cls, written: Written, k: int, **traits: Any) -> Self:
        """Its matrix is one row, of each text's length, as only the subject knows its terms."""
        sizes = np.array([[len(text) for text in written.documents]], dtype=float)
        return cls(sizes, k, np.ones((len(written.queries), 1)), written=written, **traits)

    @property
    def size(self) -> int:
        """What the time for a fit goes by."""
        return max(self.cells, sum(map(len, self.written.documents))) if self.written else self.cells

    @property
    def source(self) -> "Case":
        return self.handed_as or self

    def batches(self) -> list[Array]:
        """The documents of the first fit, and those of each step."""
        ends = np.cumsum([0, *(count for _, count in self.steps)])
        return np.split(self.matrix, (ends + self.matrix.shape[1] - ends[-1])[:-1], axis=1)

    @property
    def dense(self) -> bool:
        return isinstance(self.matrix, np.ndarray)

    @property
    def entries(self) -> Array:
        return self.matrix if self.dense else self.matrix.data

    @property
    def cells(self) -> int:
        return self.matrix.shape[0] * self.matrix.shape[1]

    @cached_property
    def exponent(self) -> int:
        return frexp(max(self.entries.max(initial=0), -self.entries.min(initial=0)))[1]

    @cached_property
    def query_exponents(self) -> NDArray[np.intc]:
        return np.frexp(np.abs(self.queries).max(axis=1))[1]

    @cached_property
    def scaled(self) -> Any:
        return self._with(shift(self.entries, -self.exponent))

    @cached_property
    def scaled_queries(self) -> Array:
        return shift(self.queries, -self.query_exponents[:, None])

    @cached_property
    def digest(self) -> str:
        """A hash of the exact input."""
        content = hashlib.sha256(f"{self.matrix.shape} {self.k}{''.join(f' {a} {b}' for a, b in self.steps)}".encode())
        for array in (self.entries, self.queries, *(() if self.dense else (self.matrix.indices, self.matrix.indptr))):
            content.update((array + 0.0).astype("<f8").tobytes())  # adding 0 makes −0 and 0 one
        for text in (*self.written.documents, *self.written.queries) if self.written else ():
            content.update(f"{len(text)} {text}".encode(errors="surrogatepass"))
        return content.hexdigest()[:16]

    def handed(self) -> Any:
        """A copy of the matrix for the subject. A nudge is far below δ, so the right answer stays right."""
        entries = self.entries.copy()
        if self.nudge:
            chosen = (np.random.default_rng(self.nudge).random(entries.shape) < 0.5) & (np.abs(entries) > 1e-300)
            entries[chosen] = np.nextafter(entries[chosen], 0)
        return self._with(entries)

    def varied(self, matrix: Array, queries: Array) -> Self:
        return replace(self, matrix=matrix, queries=queries, form=None, origin=None, steps=(), written=None)

    def _with(self, entries: Array) -> Any:
        if self.dense:
            return entries
        return type(self.matrix)((entries, self.matrix.indices.copy(), self.matrix.indptr.copy()), self.matrix.shape)

    def __getstate__(self) -> dict[str, Any]:
        # Cheaper to make than to send
        return {name: value for name, value in vars(self).items() if name != "scaled"}


def shift(array: ArrayLike, power: Array | NDArray[np.intc] | float) -> Array:
    """array · 2^power, without forming 2^power, which may not fit in a float."""
    if isinstance(power, int | float) and power == 0:
        return np.asarray(array, np.float64) * 1.0
    if isinstance(power, int | float) and power % 1 == 0 and abs(power) < 1000:
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(array, np.float64) * 2.0**power
    whole = np.ceil(power)
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(np.asarray(array, np.float64), whole.astype(np.intc)) * 2.0 ** (power - whole)


def within(array: Array, low: float, high: float) -> bool:
    """Whether every nonzero entry lies in [low, high]."""
    return bool(((array == 0) | ((low <= array) & (array <= high))).all())


def lengths(vectors: Array, axis: int = 0) -> Array:
    if vectors.size > 10_000 and vectors.ndim == 2:
        # which needs no copy, but takes longer to start
        return np.sqrt(np.einsum("ij,ij->" + "ji"[axis], vectors, vectors))
    return np.sqrt(np.add.reduce(vectors * vectors, axis))


def cosines(queries: Array, documents: Array) -> Array:
    """The cosine of each row of `queries` with each column of `documents`; NaN where one is zero."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return (queries / lengths(queries, 1)[:, None]) @ (documents / lengths(documents))
