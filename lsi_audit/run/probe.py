"""Read what a subject does not claim, from its answers to a few easy cases."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from lsi_audit.cases.truth import solve
from lsi_audit.checks.updates import played
from lsi_audit.core.case import Array, Case, Step, cosines, lengths, shift
from lsi_audit.core.errors import Broken, Malformed, Refusal, Unsupported
from lsi_audit.core.measurement import judge
from lsi_audit.core.subject import PROBE, UNKNOWN, UPDATES, Subject
from lsi_audit.diagnosis.queries import wrong_queries
from lsi_audit.model.members import method, unread_notes
from lsi_audit.records.report import Scaling
from lsi_audit.trial.trial import Trial, trial_for
from oracles.weights import WEIGHTINGS

USUAL = [0.0, 1.0, 0.5]
OTHERS = [step / 20 for step in range(-20, 41)]
FITS = 1e-4  # a misfit that float32 passes, and that no other convention does
COUNTS = [[40, 1, 20, 0], [30, 2, 9, 1], [1, 9, 0, 6], [0, 5, 1, 7], [9, 3, 6, 1]]
WORDS = [
    [4, 1, 2, 0, 0, 1],
    [3, 0, 9, 1, 0, 0],
    [1, 5, 0, 2, 0, 0],
    [0, 2, 1, 7, 1, 0],
    [0, 0, 0, 1, 3, 2],
    [2, 0, 0, 0, 1, 0],
]
ROUGH = 1e8  # times δ: the margin of an approximate solver on so small a case
STOPPED = (Refusal, Malformed, Broken, Unsupported)


class Probe:
    """Several calls, because some faults show only in some."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.notes: list[str] = []
        self.source = Scaling.ASSUMED if subject.scaling is None else Scaling.CLAIMED
        self.trials: list[Trial] = []
        self.answered = False  # some fit returned
        self.raised = False  # Python code did, which may want texts

    @np.errstate(all="ignore")
    def read(self) -> dict[str, Any]:
        """The claims that it adds."""
        before = self.subject
        self._try(before)
        if self.raised and not self.trials and before.input == "matrix":
            self._try(replace(before, input="texts"))
            if self.trials:
                self._set(input="texts")
                self.notes.append("It takes texts and no matrix, so --input texts was assumed.")
        if self.trials:
            with suppress(*STOPPED):
                self.notes += unread_notes(self.trials[0].model)
            self._normalised()
            if before.weighting in (None, PROBE) and self.subject.weights:
                self._weighting()
            self._scaling()
            self._updates()
        self._set(scaling=float(self.subject.scaling or 0))
        return {name: value for name, value in vars(self.subject).items() if value is not getattr(before, name)}

    def _try(self, subject: Subject) -> None:
        for corner in range(5):
            matrix = np.array(WORDS if subject.weights else COUNTS, float)
            matrix[0, 0] += corner
            queries = np.vstack([np.resize([1.0, 0, 2, 0, 1], len(matrix)), *matrix.T[: 2 * subject.weights]])
            case = Case(matrix, 2, queries)
            with suppress(*STOPPED):
                trial = trial_for(replace(subject, scaling=0), case, solve(case, quick=True)[0])
                self.raised |= isinstance(trial.outcome, Refusal) and not trial.remote
                self.answered |= "model" in vars(trial)
                self.trials += [trial] if trial.answer else []
            if self.trials and subject.scaling is not None and not subject.weights:
                break

    def _normalised(self) -> None:
        """A service may keep unit vectors under our name for ΣᵖVᵀ. Its scores show whether they are right."""
        first = self.trials[0]
        documents = first.answer.documents
        if documents is not None and first.scores and np.allclose(lengths(documents), 1, 1e-3):
            self.notes.append("Its documents are normalised, so they are judged only through its scores.")
            self._set(ignored=("documents",))
            for trial in self.trials:
                trial.subject = replace(trial.subject, ignored=("documents",))
                trial.outcome = replace(trial.answer, documents=None)

    def _weighting(self) -> None:
        def weighed(name: str) -> list[Trial]:
            return [_as(trial, name) for trial in self.trials]

        misfits = {name: min(map(_weights_misfit, weighed(name))) for name in WEIGHTINGS}
        best = min(misfits, key=misfits.__getitem__)
        known = misfits[best] < max(FITS, (self.subject.accuracy or 0) / 20)
        self._set(weighting=best if known else UNKNOWN)
        self.trials = weighed(best)
        if not known:
            self.notes.append(
                f"Its weighting is none of {', '.join(WEIGHTINGS)}, so most checks are undecided. "
                "State it as Subject(..., weighting=f), where f(corpus, columns) weights columns of counts."
            )

    def _scaling(self) -> None:
        answer = self.trials[0].answer
        scored = [trial for trial in self.trials if _scores(trial) is not None]
        if min((_score_misfit(t, 1, raw=True) for t in scored), default=inf) < FITS:
            self._set(raw_query=True)
        if self.subject.scaling is not None:
            return
        if answer.documents is None and answer.projections is None and not scored:
            # Factors have no scaling, unless the last is ΣVᵀ.
            rows = np.ones(2) if answer.vt is None else lengths(answer.vt, 1)
            scaled = answer.s is not None and np.allclose(rows, shift(answer.s, self.trials[0].case.exponent), 1e-3)
            self._set(scaling=float(scaled))
            self.source = Scaling.PROBED if scaled else Scaling.NONE
            return
        misfit = {p: np.fmin.reduce([inf, *(_misfit(t, p) for t in self.trials)]) for p in USUAL + OTHERS}
        usual, best = min(USUAL, key=misfit.__getitem__), min(misfit, key=misfit.__getitem__)
        if misfit[usual] < inf:
            self.subject, self.source = replace(self.subject, scaling=usual), Scaling.PROBED
        if misfit[best] < 1e-5 and misfit[usual] > 1e-3 and self.subject.weighting != UNKNOWN:
            self.notes.append(
                f"It seems to have scaling {best:g}, which is none of 0, ½ and 1. If that is meant, claim it."
            )

    def _updates(self) -> None:
        """The kind of update that it is nearest to, for `add_documents` and for `merge`."""
        later = np.array([[0, 1, 0, 0, 6, 4], [1, 0, 0, 3, 2, 5], [0, 1, 0, 0, 6, 4]], float).T
        subject = replace(self.subject, scaling=self.subject.scaling or 0, accuracy=None)
        for step, claim in ((Step.ADD, "update"), (Step.MERGE, "merges")):
            if subject.update is None and subject.weighting != UNKNOWN and method(self.trials[0].model, step):
                case = Case(np.hstack([WORDS, later]), 2, np.ones((1, 6)), steps=((step, 3), (Step.QUERY, 0)))
                misfit = {kind: _update_misfit(subject, case, step, kind) for kind in UPDATES}
                best = min(UPDATES, key=lambda kind: max(misfit[kind], 1))
                # Old weights in a refit would look like an inexact `svd`.
                if subject.corpus_weights and misfit[best] > (ROUGH if self.subject.accuracy else 1):
                    best = self.subject.update or "refit"
                self._set(**{claim: best})

    def _set(self, **claims: Any) -> None:
        self.subject = replace(self.subject, **claims)


def _update_misfit(subject: Subject, case: Case, step: Step, kind: str) -> float:
    found = judge(lambda: played(subject.assuming(kind), case, [step]))
    return found.worst.margin if found.worst else inf


def _as(trial: Trial, name: str) -> Trial:
    """The same answer, held against another weighting."""
    source = trial.case.source
    other = trial_for(replace(trial.subject, weighting=name), source, trial.truth)
    other.model = trial.model
    return other


def _weights_misfit(trial: Trial) -> float:
    """By the values or the documents if it has them, since a mistake in the queries must not hide the weighting."""
    answer, true = trial.answer, trial.truth.s[:2]
    if answer.s is not None:
        return float(np.abs(np.sort(answer.s)[::-1] / true - 1).max())
    if answer.documents is not None:
        own = cosines(answer.documents.T, answer.documents)
        documents = (trial.truth.documents(p) for p in USUAL)
        return float(np.fmin.reduce([inf, *(np.abs(own - cosines(d.T, d)).max() for d in documents)]))
    if _scores(trial) is not None:
        return min(_score_misfit(trial, 1, raw=True), *(_misfit(trial, p) for p in USUAL))
    return min(_misfit(trial, p) for p in USUAL) if answer.projections else inf


def _misfit(trial: Trial, p: float) -> float:
    """How far the answer, which was read as scaling 0, is from scaling p."""
    answer, truth, exponent = trial.answer, trial.truth, trial.case.exponent
    if answer.documents is not None:
        s = truth.s[:2] if answer.s is None else answer.s
        ratios = np.sort(lengths(answer.documents, 1)) / np.sort(shift(s, exponent) ** p)
    elif answer.projections is not None:
        ratios = lengths(answer.projections.rows, 1) / shift(lengths(truth.projections(p), 1), p * exponent)
    else:
        return min(_score_misfit(trial, p), _score_misfit(trial, p, raw=True) if p == 1 else inf)
    return float(np.nan_to_num(np.abs(np.log(ratios)).max(), nan=inf))


def _score_misfit(trial: Trial, p: float, raw: bool = False) -> float:
    truth, given = trial.truth, _scores(trial)
    assert given is not None
    share = (lengths(truth.parts, 1) / trial.tolerance.query_lengths)[:, None] if raw else 1
    weights = truth.s[:2] ** (p - 1)
    errors = [np.abs(given - share * cosines(parts * weights, truth.documents(p))) for parts in _parts(trial)]
    return min(float(error[~np.isnan(given)].max(initial=0)) if not np.isnan(given).all() else inf for error in errors)


def _parts(trial: Trial) -> Iterator[Array]:
    """Uᵀq for the right query, and for each usual mistake in weighting it."""
    yield trial.truth.parts
    yield from (np.nan_to_num(queries) @ trial.truth.u for _, queries in wrong_queries(trial))


def _scores(trial: Trial) -> Array | None:
    return trial.scores.rows if trial.scores else None
