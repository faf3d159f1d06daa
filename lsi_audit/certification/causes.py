"""Why an index is wrong: something that singles out damage. An index that is only inexact has no such cause."""

import numpy as np

from lsi_audit.certification.accuracy import Solution, errors, mismatch, value_errors, vector_errors
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.certification.storage import blur
from lsi_audit.core.case import lengths, shift

GROSS = 0.5  # a relative error that no solver's looseness explains


def malformed(seen: Inspection) -> str | None:
    """A fault that leaves nothing else worth measuring."""
    s, defect = seen.s, np.abs(np.nan_to_num(seen.defect, nan=np.inf))
    if not seen.omega < GROSS:
        off = np.triu(defect, 1)
        i, j = np.unravel_index(off.argmax(), off.shape)
        if defect.diagonal().max() < 0.1 and off[i, j] > 0.9:
            return f"component {j + 1} duplicates component {i + 1}"
        if defect.diagonal().max() > max(off[i, j], GROSS):
            return f"column {defect.diagonal().argmax() + 1} of U does not have length 1"
        return f"U is not orthonormal: UᵀU − I reaches {defect.max():.2g}"
    if s[-1] < 0:
        return "a singular value is negative"
    if not s[0] <= 2 * seen.corpus.size:
        return "σ₁ is larger than the whole corpus, in Frobenius norm: was it fitted with another weighting?"
    return None


def damage(seen: Inspection, truth: Solution | None) -> str | None:
    """The first cause that the numbers bear out."""
    return _stale(seen) or _unpaired(seen) or _values(seen) or _vectors(seen, truth) or _missing(seen, truth)


def _stale(seen: Inspection) -> str | None:
    """The values are exactly those of the first documents, or the model says so and they are no more than those."""
    s, w, n, delta = seen.s, seen.atu, seen.corpus.shape[1], seen.rounding.delta
    if np.abs(seen.alone.held - s).max() <= min(delta, seen.rounding.noise):
        return None
    energy, count = np.cumsum(lengths(w, 1) ** 2), seen.index.trained_on
    if not (0 < count < n and s @ s <= energy[count - 1] * (1 + seen.rounding.relative)):
        count = int(np.abs(energy - s @ s).argmin()) + 1
        apart = np.abs(lengths(w[:count]) - s).max()
        if not apart <= min(delta, CEILING * np.abs(seen.alone.held - s).max()):
            return None
    return f"it was fitted on {count:,} of the {n:,} documents"


def _unpaired(seen: Inspection) -> str | None:
    for name, factors in seen.pairs.items():
        assert factors.v
        if mismatch(seen, name) > GROSS:
            return f"{name} does not belong to U: neither Av = σu nor Aᵀu = σv holds"
        others = [factors.orthonormality(factors.u), *factors.residuals(0)]
        if all(m.margin <= 1 for m in others):
            found = factors.orthonormality(factors.v)
            if found.margin > 1 and found.observed > GROSS:
                return "V is not orthonormal"
    return None


def _vectors(seen: Inspection, truth: Solution | None) -> str | None:
    """Every solver keeps one side to its own rounding. The other is only as good as the index is accurate."""
    accuracy = np.max(seen.drift / seen.s, initial=0, where=seen.s > seen.floor)
    if truth:
        accuracy = np.max(np.abs(seen.s / truth.seen.s - 1), initial=0, where=truth.seen.s > seen.floor)
        if (seen.s <= seen.alone.held * (1 + seen.omega + CEILING)).all():  # a sketch that missed a direction
            accuracy = np.maximum(accuracy, (errors(seen, truth)["what is left out"] / 2) ** 2)
    accuracy += blur(seen.index.s).relative
    for sides in seen.sides:
        broken = len(sides) == 2 and all(side.unexplained.any() for side in sides)
        for marked in (
            [(side, side.zeroed) for side in sides],
            [(side, side.outliers(0 if broken else accuracy, seen.s[-1]) | side.astray) for side in sides],
        ):
            # One damaged vector disturbs all that share a word or a document with it, but by less.
            if found := [(side, damaged) for side, damaged in marked if damaged.any()]:
                side, damaged = max(found, key=lambda pair: (np.median(pair[0].turn[pair[1]]), -pair[1].sum()))
                return side.describe(damaged)
    return None


def _values(seen: Inspection) -> str | None:
    """A value may exceed what its vector holds by as much as that vector, or storage, is inexact."""
    s, held, delta = seen.s, seen.alone.held, seen.rounding.delta
    stored = blur(seen.index.s)
    explained = delta + 2 * (shift(stored.absolute, -seen.corpus.exponent) + stored.relative * s)
    if all(m.margin <= 1 for m in [seen.alone.orthonormality(seen.alone.u), *seen.alone.invariance(seen.s[-1])[1:]]):
        # An update that was truncated on the way may keep a true vector and lose some of its value.
        if (off := np.maximum(s - held, GROSS * held - s) - explained).max() > 0:
            return f"the vectors are singular vectors, but value {off.argmax() + 1} is not its vector's"
    elif (off := s - held - explained - seen.omega * s - np.minimum(seen.drift.max(), GROSS * s)).max() > 0:
        return f"value {off.argmax() + 1} is more than its vector holds of this corpus: was it fitted on another?"
    return None


def _missing(seen: Inspection, truth: Solution | None) -> str | None:
    """A larger direction is left out though the triplets are true ones, or one is lost among others that are kept."""
    held, last = seen.alone.held, seen.s[-1]
    excess = seen.missed.found - max(last, held[-1])
    by_rounding = seen.converged and excess > seen.rounding.delta + 2 * seen.drift.max()
    looseness = np.max(seen.drift * last / held, initial=0, where=held > 0)
    if by_rounding or excess > max(100 * looseness, CEILING * last, seen.floor):
        return f"component {np.count_nonzero(held > seen.missed.found * (1 - 1e-9)) + 1} is missing"
    if truth is None or value_errors(seen, truth).max() < CEILING:
        return None
    sines = vector_errors(seen, truth)
    kept_later = np.append(np.minimum.accumulate(sines[::-1])[-2::-1] < 0.3, False)
    lost = (sines > 0.95) & kept_later & (truth.seen.s > 1.01 * truth.beyond + seen.floor)
    return f"component {lost.argmax() + 1} is missing" if lost.any() else None
