"""One subject on one case: what a check works with."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lsi_audit.cases.truth import Truth
from lsi_audit.core.case import Array, Case, within
from lsi_audit.core.errors import Broken, Malformed, Refusal, Unsupported
from lsi_audit.core.factors import Factors, Plain, basis
from lsi_audit.core.subject import Subject
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import Answer, read, subject_code
from lsi_audit.trial.tolerance import Tolerance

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
        return called(self.subject.fit, self.case.handed() if matrix is None else matrix, self.case.k, *queries)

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

    @property
    def answer(self) -> Answer:
        """If there is none, the check stops for the same reason."""
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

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

    @property
    def factors(self) -> Factors:
        return self.pairs[0]

    @cached_property
    def pairs(self) -> list[Factors]:
        """U and V as far as they are offered: once with V from `vt`, and once with V from `documents`."""
        stored = [(self.answer.vt, 0.0), (self.answer.documents, self.tolerance.p)]
        return [self._pair(vt, power) for vt, power in stored if vt is not None] or [self._pair(None, 0)]

    def _pair(self, vt: Array | None, power: float) -> Factors:
        answer, t, a = self.answer, self.tolerance, self.case.scaled
        if answer.u is None and vt is None:
            raise Unsupported("the subject offers neither u nor documents")
        true = self.truth.s[: self.case.k]
        s = true if answer.s is None else answer.s
        found = [
            basis(name, stored, s, p, t.model, null=true <= self.truth.error)
            for name, stored, p in (("U", answer.u, 0), ("V", None if vt is None else vt.T, power))
            if stored is not None
        ]
        return Factors(Plain(a.T if answer.u is None else a), s, found[0], found[1] if found[1:] else None, t.model)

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


def called(function: Callable[..., T], *arguments: Any) -> T:
    """A subject's code, timed. What it raises is a Refusal, or Broken."""
    with watchdog.timed(), subject_code():
        return function(*arguments)
