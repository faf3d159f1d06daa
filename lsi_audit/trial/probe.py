"""Read a subject's scaling from its answers to a few easy matrices."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from lsi_audit.cases.truth import solve
from lsi_audit.core.case import Array, Case, cosines, lengths, shift
from lsi_audit.core.errors import Broken, Malformed, Refusal
from lsi_audit.core.subject import Subject
from lsi_audit.records.report import Scaling
from lsi_audit.trial.trial import Trial

USUAL = [0.0, 1.0, 0.5]
OTHERS = [step / 20 for step in range(-20, 41)]


def read_scaling(subject: Subject) -> tuple[float, str]:
    """The scaling, and how it is known. Several probes, because some faults show only in some calls."""
    trials = []
    for corner in range(40, 45):
        matrix = np.array([[corner, 1, 20, 0], [30, 2, 9, 1], [1, 9, 0, 6], [0, 5, 1, 7], [9, 3, 6, 1]], float)
        case = Case(matrix, 2, np.array([[1.0, 0, 2, 0, 1]]))
        trial = Trial(replace(subject, scaling=0), case, solve(case, compare=False)[0])
        if trial.outcome and subject.scaling is not None:  # it is called even so, to time its first call
            return subject.scaling, Scaling.CLAIMED
        with suppress(Refusal, Malformed, Broken):
            answer = trial.answer
            if answer.documents is None and answer.projections is None and answer.similarities is None:
                return _bare(answer.vt, answer.s, case.exponent)
            trials.append(trial)
    with np.errstate(all="ignore"):
        misfit = {p: np.fmin.reduce([np.inf, *(_misfit(t, p) for t in trials)]) for p in USUAL + OTHERS}
    usual, best = min(USUAL, key=misfit.__getitem__), min(misfit, key=misfit.__getitem__)
    if misfit[usual] == np.inf:
        return 0.0, Scaling.ASSUMED
    return best if misfit[best] < 1e-5 and misfit[usual] > 1e-3 else usual, Scaling.PROBED


def _bare(vt: Array | None, s: Array | None, exponent: int) -> tuple[float, str]:
    """Factors have no scaling, unless the last is ΣVᵀ."""
    if vt is not None and s is not None and np.allclose(lengths(vt, 1), shift(s, exponent), 1e-3):
        return 1.0, Scaling.PROBED
    return 0.0, Scaling.NONE


def _misfit(trial: Trial, p: float) -> float:
    """How far the answer, which was read as scaling 0, is from scaling p."""
    answer, truth, exponent = trial.answer, trial.truth, trial.case.exponent
    if answer.documents is not None:
        s = truth.s[:2] if answer.s is None else answer.s
        ratios = np.sort(lengths(answer.documents, 1)) / np.sort(shift(s, exponent) ** p)
    elif answer.projections is not None:
        ratios = lengths(answer.projections.rows, 1) / shift(lengths(truth.projections(p), 1), p * exponent)
    else:
        assert answer.similarities is not None
        return np.abs(answer.similarities.rows - cosines(truth.projections(p), truth.documents(p))).max()
    return np.abs(np.log(ratios)).max()
