"""A model through its history, beside what each kind of update says that it should now be."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from lsi_audit.cases.truth import Truth, solve, trivially_zero
from lsi_audit.core.case import Array, Case, Step, lengths, shift
from lsi_audit.core.errors import Refusal, Unsupported
from lsi_audit.model.members import method
from lsi_audit.model.subject import Subject
from lsi_audit.model.updates import Update
from lsi_audit.model.weightings import weighting
from lsi_audit.trial.consulting import Service
from lsi_audit.trial.tolerance import Tolerance
from lsi_audit.trial.trial import Trial, called
from lsi_audit.trial.vectorizing import own_case
from lsi_audit.trial.weighting import in_form, queries_for, weighted

ITERATIVE = 1e-8  # of σ₁: what an approximate method may lose where truncation loses nothing


@dataclass(frozen=True, eq=False)
class Expected:
    """The matrix whose truncated SVD the model should be. Later documents, if any, are only folded in."""

    weigh: Callable[[Array, Array], Array]
    counts: Array  # of every document so far
    statistics: Array  # the documents that the weights come from
    decomposed: Array
    error: float = 0  # how far a sound subject's own idea of that matrix may be from it
    lossless: bool = True  # no truncation has cut anything yet


class History:
    def __init__(self, subject: Subject, first: Array, k: int, queries: Array) -> None:
        self.subject = subject = replace(subject, vectorizes=False)  # what it should be goes by its named weighting
        self.k = k
        self.queries = queries
        weigh = weighting(subject)
        self.options = [Expected(weigh, first, first, weigh(first, first))]
        if subject.input == "texts" and subject.update != Update.REFIT and not subject.corpus_weights:
            # Its vocabulary may stay as it was, as idf weights do.
            self.options.append(replace(self.expected, weigh=partial(_in_the_vocabulary, weigh)))
        weighted(subject, Case(first, k, queries))
        self.model = self._fit(first)
        self.taken: set[Step] = set()

    @property
    def expected(self) -> Expected:
        return self.options[0]

    def take(self, step: Step, documents: Array) -> None:
        """Nothing happens if the subject does not offer that step."""
        subject = self.subject
        if step is Step.RELOAD and subject.reload:
            self.model = called(subject.reload, self.model)
            self.taken.add(step)
        if step is Step.RELOAD or (function := called(method, self.model, step)) is None:
            return
        update = (subject.update if step is Step.ADD else subject.merges or subject.update) or Update.REFIT
        if step is Step.MERGE and subject.corpus_weights and update not in (Update.REFIT, Update.STALE):
            return  # two models have two sets of weights, which only a refit can make one
        try:
            given = in_form(subject, documents.copy()) if step is Step.ADD else self._fit(documents)
        except Refusal:
            return
        refits = self._with_a_refit_among(documents) if update == Update.PERIODIC else []
        self.options = [*(self._after(now, update, documents) for now in self.options), *refits]
        called(function, given)
        self.taken.add(step)

    def trials(self) -> list[Trial]:
        """The model's answer now, once for each right answer that it may give."""
        return [trial for now in self.options for trial in self._trials(now)]

    def _trials(self, now: Expected) -> list[Trial]:
        subject = self.subject
        queries = np.vstack([self.queries, now.counts[:, -1]])
        whole = now.weigh(now.statistics, now.counts)
        asked = now.weigh(now.statistics, queries.T).T
        known = ~np.isnan(asked).any(axis=1)
        if np.isnan(whole).any() or not known.any():
            raise Unsupported("the weighting function does not say how to weight new documents")
        seen = np.any(now.counts, axis=1) | (subject.input != "texts")
        case = Case(whole, self.k, (asked * seen)[known], handed_as=Case(now.counts, self.k, queries[known]))
        truth = truth_for(case, now.decomposed, now.error)
        lossless = now.lossless and np.append(truth.s, 0)[self.k] <= 2 * truth.error
        if subject.accuracy and lossless:
            subject = replace(subject, accuracy=None)
            truth = replace(truth, error=truth.error + ITERATIVE * truth.s[0])
        # After an `svd` update a document may keep its row of V, or be folded in again.
        folded = folded_in(subject, case, truth)
        truths = [truth, folded] if truth.vt.shape == folded.vt.shape else [folded]
        first = Trial.of_model(subject, case, truths[0], self.model)
        return [first, *(Trial.of_outcome(subject, case, truth, first.outcome) for truth in truths[1:])]

    def _fit(self, counts: Array) -> Any:
        return called(self.subject.fit, in_form(self.subject, counts.copy()), self.k)

    def _with_a_refit_among(self, documents: Array) -> list[Expected]:
        """One after each of them, with the rest folded in. A refit forgets all but the weighting."""
        options = []
        for now in {now.weigh: now for now in self.options}.values():
            for count in range(1, documents.shape[1] + 1):
                refitted = self._after(now, Update.REFIT, documents[:, :count])
                options.append(self._after(refitted, Update.FOLD_IN, documents[:, count:]))
        return options

    def _after(self, now: Expected, update: str, documents: Array) -> Expected:
        counts = np.hstack([now.counts, documents])
        if update in (Update.REFIT, Update.STALE):
            statistics = counts if update == Update.REFIT else now.statistics
            return Expected(now.weigh, counts, statistics, now.weigh(statistics, counts))
        if update in (Update.FOLD_IN, Update.PERIODIC):
            return replace(now, counts=counts)
        if now.decomposed.shape != now.counts.shape:
            raise Unsupported("an update of a model that was folded into has no one right answer")
        held = Case(now.decomposed, self.k, self.queries)
        truth = truth_for(held, now.decomposed, now.error)
        t = Tolerance(held, truth, self.subject)
        later = now.weigh(now.statistics, documents)
        matrix = np.hstack([shift(truth.reconstruction, held.exponent), later])
        error = float(shift(t.reconstruction, held.exponent))
        return Expected(now.weigh, counts, now.statistics, matrix, error, now.lossless and t.next <= t.delta)


def refitted_or_folded(subject: Subject, source: Case, first: int, model: Any) -> Iterator[Trial]:
    """A model that has taken in all but the first documents, against each point at which it may last have fitted."""
    with suppress(Unsupported):  # a query comes first, as a refit may wait for one
        Service.of(subject, model).hits(queries_for(subject, source)[0], 1)
    case = own_case(model, subject, source)
    refitted = Trial.of_model(subject, case, truth_for(case, case.matrix), model)
    yield refitted
    for fitted in range(first, case.matrix.shape[1]):
        folded = folded_in(subject, case, truth_for(case, case.matrix[:, :fitted]))
        yield Trial.of_outcome(subject, case, folded, refitted.outcome)


def truth_for(case: Case, decomposed: Array, error: float = 0) -> Truth:
    """The SVD of another matrix with the same terms, known to within that error, in the units of the case."""
    inner = Case(decomposed, case.k, case.queries)
    truth = solve(inner, compare=False, quick=True)[0]
    power = inner.exponent - case.exponent
    if len(truth.vt) < case.k:
        raise Unsupported("k is past the rank")
    s, gap, own_error = (shift(x, power) for x in (truth.s, truth.gap, truth.error))
    total_error = own_error + shift(error, -case.exponent)
    return replace(truth, s=s, gap=float(gap), error=float(total_error), zero=trivially_zero(case))


def folded_in(subject: Subject, case: Case, truth: Truth) -> Truth:
    """With every document of the case projected on that U."""
    last = truth.s[case.k - 1]
    vt = truth.u.T @ case.scaled / truth.s[: case.k, None]
    spread = 1 + lengths(case.scaled).max() / last
    error = Tolerance(case, truth, subject).delta * spread if last else inf
    return replace(truth, vt=vt, error=error)


def _in_the_vocabulary(weigh: Callable[[Array, Array], Array], corpus: Array, columns: Array) -> Array:
    return weigh(corpus, columns) * corpus.any(axis=1, keepdims=True)
