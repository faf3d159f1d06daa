"""One subject on one case: what a check works with."""

from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lsi_audit import watchdog
from lsi_audit.answer import Answer, read, subject_code
from lsi_audit.case import Array, Case, within
from lsi_audit.errors import Broken, Malformed, Refusal, Unsupported
from lsi_audit.subject import Subject
from lsi_audit.tolerance import SMALL, Tolerance
from lsi_audit.truth import Truth

T = TypeVar("T")

MAX_ENTRIES, MAX_VALUE = 4096, 1e6  # of an ordinary case, and of the contract's default limits


class Trial:
    def __init__(self, subject: Subject, case: Case, truth: Truth) -> None:
        self.subject, self.case, self.truth = subject, case, truth
        self.tolerance = Tolerance(case, truth, subject)
        self.unsteady = False  # set once two calls have differed in any bit

    @property
    def remote(self) -> bool:
        """Whether the subject is a program, which takes its queries with the matrix and shares no memory."""
        return getattr(self.subject.fit, "remote", False) is True

    def fit(self, matrix: Array | None = None) -> Any:
        """A fresh model of the case's matrix, or of the array given."""
        queries = [self.case.queries] if self.remote else []
        with watchdog.timed(), subject_code():
            return self.subject.fit(self.case.matrix.copy() if matrix is None else matrix, self.case.k, *queries)

    def read(self, model: Any) -> Answer:
        with watchdog.timed():
            return read(model, self.tolerance)

    def varied(self, matrix: Array, queries: Array) -> "Trial":
        """A trial on a matrix with the same spectrum, up to a power of two."""
        return Trial(self.subject, self.case.varied(matrix, queries), self.truth)

    @cached_property
    def outcome(self) -> Answer | Refusal | Malformed | Broken:
        try:
            return self.read(self.fit())
        except (Refusal, Malformed, Broken) as error:
            return error

    def answered(self) -> Answer:
        """The answer. If there is none, the check stops for the same reason."""
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    @property
    def answer(self) -> Answer:
        return self.answered()

    @cached_property
    def ordinary(self) -> bool:
        """Whether the subject has no excuse for refusing the matrix."""
        matrix = self.case.matrix
        small = matrix.size <= MAX_ENTRIES and self.case.k < min(matrix.shape)
        return small and everyday(matrix) and self.truth.gap >= 1e-6 * self.truth.s[0] > 0

    def inexcusable(self) -> list[tuple[Array | None, str]]:
        """The refusals that are faults, each with its query if it has one."""
        if not self.ordinary:
            return []
        if isinstance(self.outcome, Refusal):
            return [(None, str(self.outcome))]
        refusals = ((self.case.queries[i], why) for i, why in self.answer.refusals)
        return [(query, why) for query, why in refusals if everyday(query)]

    @property
    def values(self) -> Array:
        """The subject's singular values. If it keeps none, an exact subject stands by the true ones."""
        if self.answer.s is None and self.subject.accuracy is None:
            return self.truth.s[: self.case.k]
        return offered(self.answer.s, "s")

    @cached_property
    def right_vectors(self) -> tuple[Array, Array] | None:
        """Vᵀ, and a slack for each row: documents may be folded in as Σᵖ⁻¹UᵀA, which is off by δ/σᵢ."""
        answer, t = self.answer, self.tolerance
        if answer.vt is not None:
            return answer.vt, np.zeros(self.case.k)
        if answer.documents is None:
            return None
        s = np.abs(self.values)
        slack = t.delta / s + t.underflow(t.p * self.case.exponent) / s**t.p
        slack[slack >= SMALL] = np.inf
        if t.p == 0:  # nothing to undo, and past the rank the rows are still owed as null vectors
            return answer.documents, np.where(self.truth.s[: self.case.k] == 0, 0, slack)
        return np.where(np.isinf(slack)[:, None], 0, answer.documents / s[:, None] ** t.p), slack

    def exact(self) -> None:
        if self.subject.accuracy is not None:
            raise Unsupported("an approximate solver does not owe this")


def trial_within_range(subject: Subject, case: Case, truth: Truth) -> Trial | None:
    """The trial without the queries that the subject's format cannot hold; None if it cannot hold the matrix."""
    form = np.finfo(subject.precision)
    low, high = float(form.smallest_subnormal), float(form.max)
    kept = np.array([within(np.abs(query), low, high) for query in case.queries])
    if not within(np.abs(case.matrix), low, high) or not kept.any():
        return None
    truth = replace(truth, parts=truth.parts[kept], zero=truth.zero[kept])
    return Trial(subject, replace(case, queries=case.queries[kept]), truth)


def everyday(array: Array) -> bool:
    return within(array, 1e-3, MAX_VALUE)


def offered(member: T | None, name: str) -> T:
    if member is None:
        raise Unsupported(f"the subject offers no {name}")
    return member
