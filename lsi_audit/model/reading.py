"""A model's answers beside the matrix and the queries that they are about, in the user's own units.

Both commands fill one in. `misfits` says how far each of its stages is from its own inputs, and a mistake is undone by
changing it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, lengths, shift
from lsi_audit.core.stages import Stage
from lsi_audit.model.convention import Convention, Demands
from lsi_audit.model.hits import Hits
from oracles.corpus import Corpus, with_entries


class Centring(Enum):
    NONE = auto()
    TERMS = auto()  # each term less its mean over the documents, as in PCA
    DOCUMENTS = auto()  # each document less its mean over the terms


class Miscoding(Enum):
    """A way to turn a query's text into another vector than a document's would get."""

    NO_IDF = auto()
    REFITTED = auto()


@dataclass(frozen=True, eq=False)
class Space:
    """U against the whole matrix. Nothing is computed until it is wanted, as each product is a pass."""

    load: Callable[[], Corpus]
    u: Array
    is_own: bool = True  # or the model shows no U, and the true one stands in
    centring: Centring = Centring.NONE
    known_image: Array | None = None  # AAᵀU for the scaled corpus, if that is at hand
    # Each undoing makes a new reading, and most keep the space and the rows.
    _known_parts: list[tuple[Any, Array]] = field(default_factory=list, init=False, repr=False)

    @cached_property
    def plain_image(self) -> Array:
        return self.load().twice(self.u) if self.known_image is None else self.known_image

    @cached_property
    def mean_document(self) -> Array:
        """That of the scaled corpus."""
        n = self.load().shape[1]
        return self.load().times(np.full(n, 1 / n))

    @cached_property
    def image(self) -> Array:
        """AAᵀU, with A centred as this says."""
        if self.centring is Centring.TERMS:
            n = self.load().shape[1]
            return self.plain_image - n * np.outer(self.mean_document, self.mean_document @ self.u)
        if self.centring is Centring.DOCUMENTS:
            image = self.load().twice(self.u - self.u.mean(axis=0))
            return image - image.mean(axis=0)
        return self.plain_image

    @cached_property
    def squares(self) -> Array:
        return np.einsum("ij,ij->j", self.u, self.image).clip(min=0)

    @property
    def held(self) -> Array:
        """‖Aᵀu‖ for each column: its singular value, if it is a singular vector."""
        return shift(np.sqrt(self.squares), self.load().exponent)

    def residuals(self, columns: Any = slice(None)) -> Array:
        """‖AAᵀu − ‖Aᵀu‖²u‖ for those columns, relative to ‖Aᵀu‖² unless that is far below the largest."""
        squares = self.squares[columns]
        sizes = np.maximum(squares, 1e-6 * self.squares.max())
        return np.fmin(lengths(self.image[:, columns] - self.u[:, columns] * squares) / sizes, np.inf)

    def parts(self, rows: Any) -> Array:
        """Uᵀa for each row a, which is a document or a query."""
        for known_rows, parts in self._known_parts:
            if known_rows is rows:
                return parts
        parts = self._projected(rows)
        self._known_parts.append((rows, parts))
        return parts

    def _projected(self, rows: Any) -> Array:
        if self.centring is Centring.TERMS:
            return rows @ self.u - shift(self.mean_document @ self.u, self.load().exponent)
        if self.centring is Centring.DOCUMENTS:
            return rows @ (self.u - self.u.mean(axis=0))
        return rows @ self.u


@dataclass(frozen=True)
class Formula:
    """How coordinates become scores and hits. The default is the right way."""

    query_power: float = 0  # of Σ, beyond what the convention gives the query
    document_power: float = 0
    cosine: bool = True  # or a document's length counts
    score: Callable[[Array], Array] | None = None  # what is done to each cosine
    rank_by: Callable[[Array], Array] | None = None  # and to each score, before they are sorted


@dataclass(frozen=True, eq=False)
class Reading:
    """Arrays are as the model gave them, so their shapes may be wrong. One that it does not show is None."""

    demands: Demands
    k: int
    space: Space
    s: Array
    stages: Sequence[Stage]  # those that the model shows, in order
    numbers: Any  # of some documents, or of all, in rising order
    rows: Any  # those documents, dense or sparse
    convention: Convention
    is_claimed: bool = False  # its scaling is, so it may not be read again
    documents: Array | None = None  # k × those documents
    role: str = "documents"  # of the member that they come from
    terms: Array | None = None  # AV, for all its documents
    reconstruction: Array | None = None
    queries: Any = None  # a row for each
    miscoded: Mapping[Miscoding, Sequence[Any]] = field(default_factory=dict)  # the queries, each time otherwise
    projections: Array | None = None  # a row for each query, and NaN for one that was refused
    scores: Array | None = None  # the same, for those documents
    hits: Sequence[Hits] = ()
    formula: Formula = Formula()
    noise: float = 1e-13  # a relative error that its rounding explains

    @property
    def parts(self) -> Array:
        """Uᵀaⱼ, with a row for each of the documents."""
        return self.space.parts(self.rows)

    @property
    def query_parts(self) -> Array:
        return self.space.parts(self.queries)


def documents_of(corpus: Corpus, numbers: Any) -> Any:
    """A sparse row for each of those documents, in the user's own units."""
    rows = corpus.documents(numbers)
    return with_entries(rows, np.ldexp(rows.data, corpus.exponent))
