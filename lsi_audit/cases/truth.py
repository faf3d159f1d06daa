"""The right answer to a case, rounded to float64, in the units of `Case.scaled`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from mpmath import mp

from lsi_audit.core.case import Array, Case, Mask
from oracles import Comparison, Svd, Unproved, closed_form, cross_check, mpmath_svd
from oracles.verified import verified_svd

# In units of m · n · min(m, n):
MPMATH_WORK = 30_000  # about a second
QUICK_WORK = 64
FULL_WORK = 500_000_000  # for a quick answer, beyond which only the kept triplets are found


@dataclass(frozen=True, eq=False)
class Truth:
    source: str
    s: Array  # every singular value; for a large case the first k, and a bound on the next
    gap: float  # σₖ − σₖ₊₁, and exactly 0 at a tie or past the rank
    u: Array
    vt: Array
    parts: Array  # Uₖᵀq, one query a row
    zero: Mask  # queries × documents: the cosine is known to be undefined
    error: float = 0.0  # this is the exact answer for a matrix within that distance

    def projections(self, scaling: float) -> Array:
        return self.parts * self.s[: len(self.vt)] ** (scaling - 1)

    def documents(self, scaling: float) -> Array:
        return self.vt * self.s[: len(self.vt), None] ** scaling

    @cached_property
    def reconstruction(self) -> Array:
        return self.u @ self.documents(1)


def solve(case: Case, *, compare: bool = True, quick: bool = False) -> tuple[Truth, list[Comparison]]:
    """Ask the best oracle that reaches the case, or a `quick` one, and let the others check it."""
    if case.written:
        return unknown(case), []
    work = case.cells * min(case.matrix.shape)
    if not case.dense or (quick and work > FULL_WORK and 8 * case.k < min(case.matrix.shape)):
        return _verified(case, "verified top k", *_top(case)), []
    if case.form is None and work > (QUICK_WORK if quick else MPMATH_WORK):
        return _verified(case, "verified float64", *verified_svd(case.scaled)), []
    svd = mpmath_svd(case.matrix) if case.form is None else closed_form(case.form)
    if not np.array_equal(svd.matrix, case.matrix):
        raise Unproved("the closed form describes another matrix")
    comparisons = cross_check(svd, case.k, case.scaled_queries[0]) if compare else []
    return _rounded(svd, case), comparisons


def trivially_zero(case: Case) -> Mask:
    """The cosines of zero queries and of empty documents."""
    return ~np.logical_and.outer(case.queries.any(axis=1), (case.matrix != 0).sum(axis=0) > 0)


def unknown(case: Case) -> Truth:
    """For texts whose matrix we do not have. No check reads its numbers."""
    m, n = case.matrix.shape
    k = case.k
    queries = len(case.queries)
    source = "disjoint topics" if case.written and case.written.topics else "the texts alone"
    vt = np.zeros((k, 1))
    return Truth(source, np.ones(k), 1.0, np.zeros((m, k)), vt, np.zeros((queries, k)), np.zeros((queries, n), bool))


def _rounded(svd: Svd, case: Case) -> Truth:
    k = case.k
    zero = trivially_zero(case)
    u, _, vt = svd.factors(k)
    if svd.determined(k):
        documents, queries = svd.vanishing(k, case.queries)
        zero = np.logical_or.outer(queries, documents)
    with mp.workdps(svd.digits):
        values = [mp.ldexp(value, -case.exponent) for value in (*svd.values, 0)]
        gap = float(values[k - 1] - values[k])
    parts = np.array([svd.part(k, q) for q in case.scaled_queries], dtype=np.float64)
    return Truth(svd.source, np.array(values[:-1], float), gap, u.astype(float), vt.astype(float), parts, zero)


def _top(case: Case) -> tuple[Array, Array, Array, float]:
    from scipy.sparse import csr_array

    from oracles.corpus import Corpus
    from oracles.partial import verified_top

    # Scaled already, so its exponent is 0
    return verified_top(Corpus.of(csr_array(case.scaled)), case.k)


def _verified(case: Case, source: str, u: Array, s: Array, vt: Array, error: float) -> Truth:
    k, s = case.k, np.abs(s)  # LAPACK may give −0
    gap = max(0.0, s[k - 1] - np.append(s, 0)[k] - 2 * error)
    u = u[:, :k].copy()
    vt = vt[:k].copy()
    return Truth(source, s, gap, u, vt, case.scaled_queries @ u, trivially_zero(case), error)
