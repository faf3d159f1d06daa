"""One subject on one case: what a check works with."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lsi_audit.cases.truth import Truth, solve
from lsi_audit.core.case import Array, Case, lengths, within
from lsi_audit.core.errors import ACCIDENTS, Broken, Malformed, Refusal, Unsupported
from lsi_audit.core.factors import Factors, Plain, basis
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.rounding import SMALL
from lsi_audit.core.subject import UNKNOWN, Subject
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import Answer, Replies, read, subject_code
from lsi_audit.trial.tolerance import Tolerance
from lsi_audit.trial.weighting import in_form, weighted

T = TypeVar("T")

MAX_ENTRIES, MAX_VALUE = 4096, 1e6  # of an ordinary case, and of the contract's default limits
DEAR = 50_000  # cells of a user's own matrix, from which fits are spared


class OutOfRange(Unsupported):
    pass


class Trial:
    def __init__(self, subject: Subject, case: Case, truth: Truth) -> None:
        self.subject, self.case, self.truth = subject, case, truth
        self.tolerance = Tolerance(case, truth, subject)
        self.unsteady = False  # set once two calls have differed in any bit
        self.signs_vary = False  # and once they have differed in a sign
        # Tried together, with and without signs
        self.all_changes: dict[bool, list[Measurement]] = {}
        # Whether the truth is that of the subject's own weights
        self.known = subject.weighting != UNKNOWN

    @property
    def remote(self) -> bool:
        """Whether the subject is a program, which takes its queries with the matrix and shares no memory."""
        return getattr(self.subject.fit, "remote", False) is True

    def handed(self) -> Any:
        """A copy of the case's matrix, in the form that the subject takes."""
        return in_form(self.subject, self.case.source.handed())

    def fit(self, matrix: Any = None) -> Any:
        """A fresh model of the case's matrix, or of the one given."""
        queries = [self.case.source.queries] if self.remote else []
        return called(self.subject.fit, self.handed() if matrix is None else matrix, self.case.k, *queries)

    def read(self, model: Any) -> Answer:
        with watchdog.timed():
            return read(model, self.subject, self.tolerance)

    def varied(self, matrix: Array, queries: Array) -> "Trial":
        """A trial in which the subject is handed a matrix with the same spectrum, up to a power of two."""
        return Trial(self.subject, weighted(self.subject, self.case.source.varied(matrix, queries)), self.truth)

    @property
    def dear(self) -> bool:
        return self.case.files is not None and self.case.cells >= DEAR

    @cached_property
    def corner(self) -> "Trial":
        """On the fullest documents of a dense matrix, and the terms that most of them use."""
        case = self.case.source
        columns = np.argsort(-np.count_nonzero(case.matrix, axis=0), kind="stable")[:12]
        rows = np.argsort(-np.count_nonzero(case.matrix[:, columns], axis=1), kind="stable")[:16]
        matrix = case.matrix[np.ix_(rows, columns)]
        small = replace(case.varied(matrix, matrix.T[:4].copy()), k=min(case.k, max(1, min(matrix.shape) // 3)))
        return trial_for(self.subject, small, solve(small, compare=False, quick=True)[0])

    @cached_property
    def again(self) -> "Trial":
        return Trial(self.subject, self.case, self.truth)

    @cached_property
    def model(self) -> Any:
        return self.fit()

    @cached_property
    def outcome(self) -> Answer | Refusal | Malformed | Broken:
        try:
            return self.read(self.model)
        except (Refusal, Malformed, Broken) as error:
            return error

    @property
    def answer(self) -> Answer:
        """If there is none, the check stops for the same reason."""
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    @property
    def ordinary(self) -> bool:
        """Whether the matrix and k give a subject no reason to refuse, but for size."""
        case, truth = self.case, self.truth
        plain = case.k < min(case.matrix.shape) and everyday(case.entries)
        return plain and bool(truth.gap >= 1e-6 * truth.s[0] > 0)

    def inexcusable(self) -> list[tuple[Array | None, str]]:
        """The refusals that are faults, each with its query if it has one."""
        refusals = [(None, self.outcome)] if isinstance(self.outcome, Refusal) else self.answer.refusals
        case = self.case
        if not (refusals and self.ordinary):
            return []
        # A subject may have a limit on size, but it must not run into one by accident.
        faults = [(i, why) for i, why in refusals if case.cells <= MAX_ENTRIES or isinstance(why.__cause__, ACCIDENTS)]
        asked = [(None if i is None else case.queries[i], str(why)) for i, why in faults]
        return [(query, why) for query, why in asked if query is None or everyday(query)]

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

    @cached_property
    def within_rank(self) -> "Trial | None":
        """If k passes the rank r and that is clear: the first r components of this answer, as a trial of their own."""
        truth, answer, delta = self.truth, self.answer, self.tolerance.delta
        r = int(np.count_nonzero(truth.s > truth.error))
        if not 0 < r < self.case.k or not truth.s[r - 1] * SMALL > delta:
            return None
        error = truth.error + truth.s[r]
        kept = replace(
            truth, gap=truth.s[r - 1], u=truth.u[:, :r], vt=truth.vt[:r], parts=truth.parts[:, :r], error=error
        )
        inner = Trial(self.subject, replace(self.case, k=r), kept)
        asked = answer.projections and Replies(answer.projections.rows[:, :r], answer.projections.answered)
        inner.outcome = Answer(answer.scaling, None if answer.u is None else answer.u[:, :r], projections=asked)
        return inner

    @cached_property
    def scores(self) -> Replies | None:
        return self.answer.scores(len(self.case.queries), self.case.matrix.shape[1])

    @cached_property
    def scoring(self) -> "Trial":
        """The trial in which cosines are judged.

        The cosine of a raw query with a column of Aₖ is that of scaling 1, times the query's share in the kept space.
        """
        if not self.subject.raw_query or isinstance(self.outcome, Exception):
            return self
        other = Trial(replace(self.subject, scaling=1, raw_query=False), self.case, self.truth)
        answer, t = self.answer, self.tolerance
        weights = (self.truth.s[: self.case.k] if answer.s is None else answer.s) ** (1 - t.p)
        projections = answer.projections and Replies(answer.projections.rows * weights, answer.projections.answered)
        own = self.case.scaled_queries @ answer.u if answer.u is not None else projections.rows if projections else None
        share = lengths(self.truth.parts if own is None else own, 1) / t.query_lengths
        clear = share > 2 * (t.own_theta if own is not None else np.inf if t.accuracy else t.theta)
        given = answer.similarities
        other.outcome = replace(
            answer,
            scaling=1,
            documents=None if answer.documents is None else answer.documents * weights[:, None],
            projections=projections,
            similarities=given and Replies(given.rows / share[:, None], given.answered & clear),
            hits=answer.hits and [replace(h, scores=h.scores / share[h.query]) for h in answer.hits if clear[h.query]],
        )
        return other

    def exact(self) -> None:
        if self.subject.accuracy is not None:
            raise Unsupported("an approximate solver does not owe this")


def trial_for(subject: Subject, case: Case, truth: Truth) -> Trial:
    """On the case as the subject should weight it, without the queries that its format cannot hold."""
    if subject.weights:
        case = weighted(subject, case)
        truth = solve(case, compare=False, quick=True)[0]
    if subject.precision == "float64" or subject.weights:
        return Trial(subject, case, truth)
    form = np.finfo(subject.precision)
    kept = np.array([in_range(query, form) for query in case.queries])
    if not in_range(case.entries, form) or not kept.any():
        raise OutOfRange(f"beyond {subject.precision}")
    truth = replace(truth, parts=truth.parts[kept], zero=truth.zero[kept])
    return Trial(subject, replace(case, queries=case.queries[kept]), truth)


def in_range(array: Array, form: np.finfo) -> bool:
    return within(np.abs(array), float(form.smallest_subnormal), float(form.max))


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
