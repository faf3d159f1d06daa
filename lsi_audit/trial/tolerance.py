"""How far a sound implementation may be from the truth. docs/tolerances.md derives each bound.

Everything is in the units of `Case.scaled`. An infinite bound says nothing, and decides nothing.
"""

from functools import cached_property
from math import inf, log2

import numpy as np

from lsi_audit.cases.truth import Truth
from lsi_audit.core.case import Array, Case, Mask, lengths
from lsi_audit.core.rounding import RESOLUTION, SMALL, Rounding, growth
from lsi_audit.model.subject import Subject


class Tolerance:
    def __init__(self, case: Case, truth: Truth, subject: Subject) -> None:
        self.case, self.truth, self.p = case, truth, subject.scaling or 0.0
        self.accuracy = subject.accuracy or 0.0
        self.format = np.finfo(subject.format)
        self.cosine_format = np.finfo(subject.similarity_precision or subject.format)
        self.growth = growth(case.matrix.shape)
        self.top, self.last, self.next = (float(x) for x in np.append(truth.s, 0)[[0, case.k - 1, case.k]])

        self.model = Rounding(case.matrix.shape, self.format, self.top, case.exponent, truth.error)
        self.rounding, self.delta, self.underflow = (self.model.relative, self.model.delta, self.model.underflow)
        self.cosine_rounding = self.growth * float(max(self.format.eps, self.cosine_format.eps))
        self.decides = self.delta < SMALL * self.top or not self.top
        # θ: Wedin's bound on the turn of the kept space. Against its own factors, an answer needs no gap.
        self.theta = _ratio(self.delta, truth.gap)
        self.own_theta = _ratio(self.delta, self.last)

    @cached_property
    def values(self) -> Array:
        """Weyl: no singular value moves by more than δ."""
        return self.accuracy * self.truth.s[: self.case.k] + (self.delta if self.decides else inf)

    @cached_property
    def reconstruction(self) -> float:
        if self.decides and self.next <= self.delta:
            # Nothing of size is cut off, so the gap does not matter
            return self.delta + 2 * self.next
        return self.delta + self.theta * self.next if self.theta < inf else inf

    @cached_property
    def numerical_rank(self) -> int:
        return int(np.count_nonzero(self.truth.s > max(self.delta, RESOLUTION * self.top)))

    def projections(self, theta: float, form: np.finfo | None = None) -> Array:
        """For each query, the error in Σᵖ⁻¹Uₖᵀq, in the basis that suits the subject best."""
        if theta == inf:
            return np.full(len(self.case.queries), inf)
        turned = (2 + abs(self.p - 1)) * theta * self.query_lengths
        return self.weight * (self._underflows[0] + turned) + self._underflows[1 + (form is self.cosine_format)]

    @cached_property
    def query_lengths(self) -> Array:
        return lengths(self.case.scaled_queries, 1)

    @cached_property
    def _underflows(self) -> list[Array]:
        """Of each query, and of its coordinates in either format."""
        stored = [self.underflow(self.projection_exponents, form) for form in (self.format, self.cosine_format)]
        return [self.underflow(self.case.query_exponents.astype(float)), *stored]

    def documents(self, theta: float, form: np.finfo | None = None) -> float:
        """The error in each column of ΣᵖVₖᵀ, in that same basis."""
        if theta == inf:
            return inf
        turned = (2 + abs(self.p - 1)) * theta * self.last
        return self.weight * turned + float(self.underflow(self.p * self.case.exponent, form))

    def cosines(self, projections: Array, documents: Array, theta: float) -> Array:
        """The sum of the relative errors in a cosine's two vectors."""
        by_query = self.projections(theta, self.cosine_format) / lengths(projections, 1)
        by_document = self.documents(theta, self.cosine_format) / lengths(documents)
        bound = by_query[:, None] + by_document + self.cosine_rounding
        return np.where(bound < SMALL, bound, inf)

    @cached_property
    def true_cosines(self) -> Array:
        return self.cosines(self.truth.projections(self.p), self.truth.documents(self.p), self.theta)

    @cached_property
    def weight(self) -> float:
        """‖Σₖᵖ⁻¹‖."""
        return float(np.float64(self.last if self.p < 1 else self.top) ** (self.p - 1))

    @cached_property
    def projection_exponents(self) -> Array:
        return self.case.query_exponents.astype(float) + (self.p - 1) * self.case.exponent

    @cached_property
    def huge_matrix(self) -> bool:
        """Whether a sound computation of the factors may overflow."""
        return self._room(self.format) < max(self._log_top, self.p * self._log_top)

    def huge_queries(self, form: np.finfo) -> Mask:
        """The queries for which a sound computation of coordinates or cosines, in that format, may overflow."""
        size = self.case.query_exponents + max(0, log2(self.weight or 1) + (self.p - 1) * self.case.exponent)
        return (np.maximum(size, self.p * self._log_top) > self._room(form)) | self.huge_matrix

    @cached_property
    def _log_top(self) -> float:
        return log2(self.top or 1) + self.case.exponent

    def _room(self, form: np.finfo) -> float:
        return form.maxexp - log2(self.growth)


def _ratio(error: float, gap: float) -> float:
    return error / gap if error < SMALL * gap else inf
