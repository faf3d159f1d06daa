"""One subject on one case: what a check works with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from lsi_audit.cases.truth import Truth, solve
from lsi_audit.core.case import Array, Case, lengths, within
from lsi_audit.core.errors import ACCIDENTS, Refusal, SubjectFault, Unsupported
from lsi_audit.core.factors import Factors, Plain, basis
from lsi_audit.core.rounding import SMALL
from lsi_audit.model.members import method
from lsi_audit.model.subject import UNKNOWN, Subject
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import Answer, Replies, subject_code
from lsi_audit.trial.reader import read
from lsi_audit.trial.tolerance import Tolerance
from lsi_audit.trial.vectorizing import own_case
from lsi_audit.trial.weighting import as_counts, corpus_for, queries_for, weighted, with_short_queries

MAX_ENTRIES, MAX_VALUE = 4096, 1e6  # of an ordinary case, and of the contract's default limits
# Two power steps without QR raise σₖ/σ₁ to the fifth power, and ε/0.03⁵ is 10⁻⁸. The rest is for a solver's tolerance.
LEAST_LOSSLESS = 0.03
SKETCH_ERROR = 1e-6
DEAR = 50_000  # cells of a user's own matrix, from which the checks make do with fewer fits
WORDY = 5_000  # words of a generated corpus, from which a text service is fitted only once


class OutOfRange(Unsupported):
    pass


@dataclass(frozen=True, eq=False)
class Trial:
    subject: Subject
    case: Case
    truth: Truth
    tolerance: Tolerance
    outcome: Answer | SubjectFault
    fitted: tuple[Any, ...] = ()  # the model, if the fit returned

    @classmethod
    def run(cls, subject: Subject, case: Case, truth: Truth) -> Self:
        """Fit the subject, and put the queries to it. One that shows its matrix is then held to that matrix's SVD."""
        source = case.source
        try:
            model = fitted(
                subject,
                corpus_for(subject, source),
                source.k,
                queries_for(subject, source) if subject.is_program else [],
            )
        except SubjectFault as fault:
            return cls.of_outcome(subject, case, truth, fault)
        if subject.vectorizes:
            try:
                case = own_case(model, subject, source)
            except SubjectFault as fault:
                return replace(cls.of_outcome(subject, case, truth, fault), fitted=(model,))
            truth = solve(case, compare=False, quick=True)[0]
        return cls.of_model(subject, case, truth, model)

    @classmethod
    def of_model(cls, subject: Subject, case: Case, truth: Truth, model: Any) -> Self:
        tolerance = Tolerance(case, truth, subject)
        try:
            return cls(subject, case, truth, tolerance, read(model, subject, tolerance), (model,))
        except SubjectFault as fault:
            return cls(subject, case, truth, tolerance, fault, (model,))

    @classmethod
    def of_outcome(cls, subject: Subject, case: Case, truth: Truth, outcome: Answer | SubjectFault) -> Self:
        """To judge an answer that is at hand, as under other claims."""
        return cls(subject, case, truth, Tolerance(case, truth, subject), outcome)

    @cached_property
    def known(self) -> bool:
        """Whether the truth is that of the subject's own weights."""
        return self.subject.has_a_named_weighting or self.case.kept_terms is not None

    @property
    def remote(self) -> bool:
        return self.subject.is_program

    def shows(self, name: str) -> bool:
        """Whether the fit returned a model with that method."""
        found = called(method, self.model, name) if self.fitted else None
        return found is not None

    def handed(self) -> Any:
        """A copy of the case's matrix, in the form that the subject takes."""
        return corpus_for(self.subject, self.case.source)

    def fit(self, matrix: Any = None) -> Any:
        """A fresh model of the case's matrix, or of the one given."""
        queries = queries_for(self.subject, self.case.source) if self.remote else []
        return fitted(self.subject, self.handed() if matrix is None else matrix, self.case.k, queries)

    def read(self, model: Any) -> Answer:
        return read(model, self.subject, self.tolerance)

    def varied(self, matrix: Array, queries: Array) -> "Trial":
        """A trial in which the subject is handed a matrix with the same spectrum, up to a power of two."""
        case = self.case.source.varied(matrix, queries)
        case = as_counts(self.subject, case) if self.subject.vectorizes else weighted(self.subject, case)
        return Trial.run(self.subject, case, self.truth)

    @cached_property
    def by_route(self) -> Callable[[str], "Trial"]:
        """The same case by the route of that name. Each is run once, when it is first wanted."""
        subject = self.subject
        case = self.case
        truth = self.truth
        return cache(lambda name: Trial.run(subject.route(name), case, truth))

    @property
    def dear(self) -> bool:
        return self.case.files is not None and self.case.cells >= DEAR and not self.case.source.written

    @cached_property
    def is_wordy(self) -> bool:
        is_written_out = self.subject.input == "texts" and self.case.files is None
        return is_written_out and bool(self.case.source.entries.sum() > WORDY)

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
        return Trial.run(self.subject, self.case, self.truth)

    @property
    def model(self) -> Any:
        if not self.fitted and isinstance(self.outcome, Exception):
            raise self.outcome
        return self.fitted[0]

    @property
    def answer(self) -> Answer:
        """If there is none, the check stops for the same reason."""
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    @property
    def ordinary(self) -> bool:
        """Whether the matrix and k give a subject no reason to refuse, but for size."""
        case = self.case
        truth = self.truth
        plain = case.k < min(case.matrix.shape) and everyday(case.entries)
        return plain and bool(truth.gap >= 1e-6 * truth.s[0] > 0)

    def inexcusable(self) -> list[tuple[Array | None, Refusal]]:
        """The refusals that are faults, each with its query if it has one."""
        refusals: list[tuple[Array | None, Refusal]]
        if isinstance(self.outcome, Refusal):
            refusals = [(None, self.outcome)]
        else:
            refusals = [(self.case.queries[i], refusal) for i, refusal in self.answer.refusals]
        if not (refusals and self.ordinary) or self.case.written:
            return []
        if self.subject.input == "texts" and not (self.fitted and self.known):
            # A service may turn down a toy corpus, and what it prunes may leave it nothing to work with.
            is_whole = self.subject.has_a_named_weighting or bool(self.fitted)
            refusals = [pair for pair in refusals if is_whole and isinstance(pair[1].__cause__, ACCIDENTS)]
        # A subject may have a limit on size, but it must not run into one by accident.
        is_small = self.case.cells <= MAX_ENTRIES
        return [
            (query, refusal)
            for query, refusal in refusals
            if (is_small or isinstance(refusal.__cause__, ACCIDENTS)) and (query is None or everyday(query))
        ]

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
        stored = [(self.answer.documents, self.tolerance.p), (self.answer.vt, 0.0)]
        return [self._pair(vt, power) for vt, power in stored if vt is not None] or [self._pair(None, 0)]

    def _pair(self, vt: Array | None, power: float) -> Factors:
        answer = self.answer
        t = self.tolerance
        a = self.case.scaled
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
        truth = self.truth
        answer = self.answer
        delta = self.tolerance.delta
        r = int(np.count_nonzero(truth.s > truth.error))
        if not 0 < r < self.case.k or not truth.s[r - 1] * SMALL > delta:
            return None
        error = truth.error + truth.s[r]
        kept = replace(
            truth, gap=truth.s[r - 1], u=truth.u[:, :r], vt=truth.vt[:r], parts=truth.parts[:, :r], error=error
        )
        asked = answer.projections and Replies(answer.projections.rows[:, :r], answer.projections.answered)
        first = Answer(answer.scaling, None if answer.u is None else answer.u[:, :r], projections=asked)
        return Trial.of_outcome(self.subject, replace(self.case, k=r), kept, first)

    @cached_property
    def scores(self) -> Replies | None:
        return self.answer.scores(len(self.case.queries), self.case.matrix.shape[1])

    @cached_property
    def scoring(self) -> "Trial":
        """The trial in which cosines are judged.

        The cosine of a raw query with a column of Aₖ is that of scaling 1, times the query's share in the kept space.
        """
        if not (self.subject.raw_query and self.known) or isinstance(self.outcome, Exception):
            return self
        answer = self.answer
        t = self.tolerance
        weights = (self.truth.s[: self.case.k] if answer.s is None else answer.s) ** (1 - t.p)
        projections = answer.projections and Replies(answer.projections.rows * weights, answer.projections.answered)
        if answer.u is not None:
            parts = self.case.scaled_queries @ answer.u
            theta = t.own_theta
        elif projections:
            parts = projections.rows
            theta = t.own_theta
        else:
            parts = self.truth.parts
            theta = np.inf if t.accuracy else t.theta
        share = lengths(parts, 1) / t.query_lengths
        clear = share > 2 * theta
        given = answer.similarities
        as_cosines = replace(
            answer,
            scaling=1,
            documents=None if answer.documents is None else answer.documents * weights[:, None],
            projections=projections,
            similarities=given and Replies(given.rows / share[:, None], given.answered & clear),
            hits=answer.hits and [replace(h, scores=h.scores / share[h.query]) for h in answer.hits if clear[h.query]],
        )
        return Trial.of_outcome(replace(self.subject, scaling=1, raw_query=False), self.case, self.truth, as_cosines)

    def exact(self) -> None:
        if self.subject.accuracy is not None:
            raise Unsupported("it does not apply to an approximate solver")

    @cached_property
    def lossless(self) -> "Trial":
        """Where truncation loses nothing and no value is faint, an approximate solver must be right too."""
        t = self.tolerance
        if not (t.accuracy and t.next <= t.delta and t.last >= LEAST_LOSSLESS * t.top > 0):
            return self
        truth = replace(self.truth, error=self.truth.error + SKETCH_ERROR * t.top)
        return Trial.of_outcome(replace(self.subject, accuracy=None), self.case, truth, self.outcome)


def trial_for(subject: Subject, case: Case, truth: Truth) -> Trial:
    """Raises Unsupported if the case is not for that subject."""
    if case.written:
        # We know no tokeniser. The generated texts need no matrix, so only a user's own are vectorized.
        subject = replace(
            subject, weighting=UNKNOWN, vectorizes=subject.vectorizes and case.asked is not None, strict=False
        )
        return Trial.run(subject, with_short_queries(subject, case), truth)
    if subject.vectorizes:
        return Trial.run(subject, as_counts(subject, case), truth)
    return Trial.run(subject, *prepared(subject, case, truth))


def prepared(subject: Subject, case: Case, truth: Truth) -> tuple[Case, Truth]:
    """The case as the subject should weight it, without the queries that its format cannot hold."""
    if subject.weights:
        case = weighted(subject, case)
        return case, solve(case, compare=False, quick=True)[0]
    if subject.format == "float64":
        return case, truth
    form = np.finfo(subject.format)
    kept = np.array([in_range(query, form) for query in case.queries])
    if not in_range(case.entries, form) or not kept.any():
        raise OutOfRange(f"beyond {subject.format}")
    return replace(case, queries=case.queries[kept]), replace(truth, parts=truth.parts[kept], zero=truth.zero[kept])


def fitted(subject: Subject, corpus: Any, k: int, queries: list[Any], top: int | None = None) -> Any:
    """A program takes its queries with the corpus, and `top` for how many hits each is to get."""
    if subject.is_program:
        return called(subject.fit, corpus, k, queries, top)
    return called(subject.fit, corpus, k)


def in_range(array: Array, form: np.finfo) -> bool:
    return within(np.abs(array), float(form.smallest_subnormal), float(form.max))


def everyday(array: Array) -> bool:
    return within(array, 1e-3, MAX_VALUE)


def offered[T](member: T | None, name: str) -> T:
    if member is None:
        raise Unsupported(f"the subject offers no {name}")
    return member


def called[T](function: Callable[..., T], *arguments: Any) -> T:
    """A subject's code, timed. What it raises is a Refusal, or Broken."""
    with watchdog.timed(), subject_code():
        return function(*arguments)
