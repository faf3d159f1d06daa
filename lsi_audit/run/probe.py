"""Read what a subject does not claim, from its answers to a few easy cases."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from lsi_audit.cases.truth import solve
from lsi_audit.checks.updates import played
from lsi_audit.core.case import Case, Step
from lsi_audit.core.errors import Broken, Malformed, Refusal, Unsupported
from lsi_audit.core.measurement import judge
from lsi_audit.core.stages import Stage
from lsi_audit.diagnosis.readings import reading_of
from lsi_audit.model.convention import OF_CODE, Convention
from lsi_audit.model.inference import DAMAGED, Inferred, infer, of_scores
from lsi_audit.model.members import ARRAYS, METHODS, by_role, members, method, role_of, unread_notes
from lsi_audit.model.reading import Reading
from lsi_audit.model.subject import PROBE, UNKNOWN, Subject
from lsi_audit.model.updates import CLAIMABLE, Update
from lsi_audit.model.weightings import WEIGHTINGS
from lsi_audit.records.report import Scaling
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.reader import judged_members
from lsi_audit.trial.trial import Trial, called, prepared, trial_for

OTHERS = [step / 20 for step in range(-20, 41)]
FITS = 1e-4  # a misfit that float32 passes, and that no other convention does
RAW_QUERY = Convention(1, raw_query=True)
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
            if before.weighting in (None, PROBE) and self.subject.weights:
                self._weighting()
            self._convention()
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
                self.answered |= bool(trial.fitted)
                trial = self._without_namesakes(trial)
                if isinstance(trial.outcome, Answer):
                    self.trials.append(trial)
            if self.trials and subject.scaling is not None and not subject.weights:
                break

    def _without_namesakes(self, trial: Trial) -> Trial:
        """A member under another spelling, such as `Vt`, may be the whole factor or something else. Its shape tells."""
        if not (isinstance(trial.outcome, Malformed) and trial.fitted):
            return trial
        found = called(members, trial.model)
        m, n = trial.case.matrix.shape
        k = trial.case.k
        shapes: dict[str, list[Any]] = {
            "u": [(m, k)],
            "s": [(k,)],
            "vt": [(k, n), (n, k)],
            "documents": [(k, n), (n, k)],
        }
        odd = [
            name
            for name, value in found.items()
            if name != role_of(name) and getattr(value, "shape", None) not in shapes.get(role_of(name) or "", [None])
        ]
        if not odd or not set(by_role({name: None for name in found if name not in odd})) & {*ARRAYS, *METHODS}:
            return trial
        if not self.subject.ignored:
            self.notes += [
                f"Its {name} is not checked, as it does not have the shape of our {role_of(name)}." for name in odd
            ]
            self._set(ignored=tuple(odd))
        return Trial.of_model(replace(trial.subject, ignored=tuple(odd)), trial.case, trial.truth, trial.model)

    def _weighting(self) -> None:
        def weighed(name: str) -> list[Trial]:
            """The same answers, held against that weighting."""
            subject = replace(self.trials[0].subject, weighting=name)
            posed = [prepared(subject, trial.case.source, trial.truth) for trial in self.trials]
            return [Trial.of_model(subject, *pair, trial.model) for pair, trial in zip(posed, self.trials, strict=True)]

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

    def _convention(self) -> None:
        readings = [_reading(trial) for trial in self.trials]
        if min(_scores_misfit(reading, [RAW_QUERY]) for reading in readings) < FITS:
            self._set(raw_query=True)
        claimed = self.subject.scaling
        usual = _best(readings, OF_CODE.scalings if claimed is None else [claimed])
        if usual is None:
            self.source = Scaling.NONE if claimed is None else self.source
            return
        answer = self.trials[0].answer
        if usual.convention.normalised and usual.misfit < DAMAGED:
            self._normalised(answer)
            if self.subject.ignored:
                usual = _best([replace(reading, documents=None) for reading in readings], OF_CODE.scalings) or usual
        if claimed is not None:
            return
        has_only_factors = answer.documents is None and answer.stages[-1].place < Stage.PROJECT.place
        if answer.documents is None and answer.vt is not None and not has_only_factors:
            # Vᵀ says nothing about the scaling of its queries.
            readings = [replace(reading, documents=None) for reading in readings]
            usual = _best(readings, OF_CODE.scalings) or usual
        self._set(scaling=usual.convention.scaling)
        self.source = Scaling.NONE if has_only_factors and not usual.convention.scaling else Scaling.PROBED
        if usual.misfit > 1e-3 and self.subject.weighting != UNKNOWN:
            other = _best(readings[:1], OTHERS)
            if other and other.misfit < 1e-5:
                self.notes.append(
                    f"It seems to have scaling {other.convention.scaling:g}, which is none of 0, ½ and 1. "
                    "If that is meant, claim it."
                )

    def _normalised(self, answer: Answer) -> None:
        """Each length can be restored from U. If there are scores, those show whether the vectors are right."""
        if answer.u is not None and answer.s is not None and not self.trials[0].scores:
            self._set(normalised=True)
            return
        names = judged_members(self.trials[0].model, self.subject)[1]
        self.notes.append("Its documents are normalised, so they are judged only through its scores.")
        self._set(ignored=(*self.subject.ignored, names.get("documents") or names["vt"]))

    def _updates(self) -> None:
        """The kind of update that it is nearest to, for `add_documents` and for `merge`."""
        later = np.array([[0, 1, 0, 0, 6, 4], [1, 0, 0, 3, 2, 5], [0, 1, 0, 0, 6, 4]], float).T
        subject = replace(self.subject, scaling=self.subject.scaling or 0, accuracy=None)
        for step, claim in ((Step.ADD, "update"), (Step.MERGE, "merges")):
            if subject.update is None and subject.weighting != UNKNOWN and method(self.trials[0].model, step):
                case = Case(np.hstack([WORDS, later]), 2, np.ones((1, 6)), steps=((step, 3), (Step.QUERY, 0)))
                misfit = {kind: _update_misfit(subject, case, step, kind) for kind in CLAIMABLE}
                best = min(CLAIMABLE, key=lambda kind: max(misfit[kind], 1))
                # Old weights in a refit would look like an inexact `svd`.
                if subject.corpus_weights and misfit[best] > (ROUGH if self.subject.accuracy else 1):
                    best = Update(self.subject.update or Update.REFIT)
                self._set(**{claim: best.value})

    def _set(self, **claims: Any) -> None:
        self.subject = replace(self.subject, **claims)


def _update_misfit(subject: Subject, case: Case, step: Step, kind: str) -> float:
    found = judge(lambda: played(subject.assuming(kind), case, [step]))
    return found.worst.margin if found.worst else inf


def _best(readings: list[Reading], scalings: Sequence[float]) -> Inferred | None:
    """On the call that fits best, as some faults show only in some. A mistake in the queries must not hide it."""
    found = [inferred for reading in readings for other in _recoded(reading) if (inferred := infer(other, scalings))]
    if readings[0].documents is None and readings[0].projections is None and 1 in scalings:
        found += [
            inferred for reading in readings if (inferred := of_scores(reading, [RAW_QUERY])) and inferred.misfit < FITS
        ]
    return min(found, key=lambda inferred: inferred.misfit, default=None)


def _recoded(reading: Reading) -> Iterator[Reading]:
    yield reading
    if reading.documents is None:
        yield from (replace(reading, queries=queries) for ways in reading.miscoded.values() for queries in ways)


def _scores_misfit(reading: Reading, candidates: list[Convention]) -> float:
    """Against the true coordinates."""
    inferred = of_scores(replace(reading, documents=None, projections=None), candidates)
    return inferred.misfit if inferred else inf


def _weights_misfit(trial: Trial) -> float:
    """By the values if it has them, and else by the first stage that it shows."""
    answer = trial.answer
    if answer.s is not None:
        return float(np.abs(np.sort(answer.s)[::-1] / trial.truth.s[: trial.case.k] - 1).max())
    inferred = _best([_reading(trial)], OF_CODE.scalings)
    return inferred.misfit if inferred else inf


def _reading(trial: Trial) -> Reading:
    """With its hits as scores, so that a fault in their order does not hide the convention."""
    reading = reading_of(trial)
    assert reading
    return replace(reading, scores=trial.scores.rows, hits=()) if trial.scores else reading
