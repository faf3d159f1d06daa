"""Why an index is wrong: something that singles out damage. An index that is only inexact has no such cause."""

from dataclasses import dataclass, field

import numpy as np

from lsi_audit.certification.accuracy import Solution, errors, mismatch, value_errors, vector_errors
from lsi_audit.certification.history import History, as_fitted
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.certification.mixups import misplaced, other_matrix
from lsi_audit.certification.vectors import Vectors
from lsi_audit.core.case import Mask, shift
from lsi_audit.core.errors import printable

GROSS = 0.5  # a relative error that no solver's looseness explains
NAMED = 1000  # damaged documents or terms


@dataclass(frozen=True)
class Damage:
    cause: str
    names: dict[str, list[str]] = field(default_factory=dict)  # of the damaged vectors, by kind


def malformed(seen: Inspection) -> str | None:
    """A fault that leaves nothing else worth measuring."""
    if seen.index.not_finite:
        return f"{printable(seen.index.not_finite[0], 60)} holds NaN or infinity"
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
        return other_matrix(seen) or (
            "σ₁ is larger than the whole corpus, in Frobenius norm: was it fitted with another weighting?"
        )
    return None


def unmatched(seen: Inspection) -> str | None:
    """Why an index with too few vectors is refused, and which are missing."""
    n, axis = seen.corpus.shape[1], seen.matrix.columns
    for at, (name, stored) in enumerate(seen.index.documents.items()):
        if (count := len(stored.values)) < n:
            moved = None if malformed(seen) else _misplaced(seen, name, seen.sides[at][0])
            last = f"none is there from document {axis.name(count)} on: was it fitted before some documents were added?"
            return f"{name} holds {count:,} vectors for {n:,} documents, and {moved.cause if moved else last}"
    return None


def damage(seen: Inspection, truth: Solution | None, past: History | None) -> Damage | None:
    """The first cause that the numbers bear out. Documents that were folded in are not held against U."""
    if past and past.kind == "stale":
        return Damage(past.told(seen.corpus.shape[1]))
    if past and past.kind == "folded in":
        then = as_fitted(seen, past.first)
        accuracy = _accuracy(then, None)
        return (
            _unpaired(seen)
            or _vectors(seen, [sides[:1] for sides in seen.sides], accuracy)
            or (damage(then, None, None) if past.exactly else None)
        )
    return (
        _unpaired(seen)
        or _plain(_values(seen))
        or _vectors(seen, seen.sides, _accuracy(seen, truth))
        or _plain(_missing(seen, truth))
    )


def _plain(cause: str | None) -> Damage | None:
    return Damage(cause) if cause else None


def _unpaired(seen: Inspection) -> Damage | None:
    for (name, factors), sides in zip(seen.pairs.items(), seen.sides, strict=False):
        assert factors.v
        if mismatch(seen, name, seen.blur_floor) > GROSS:
            cause = f"{name} does not belong to U: neither Av = σu nor Aᵀu = σv holds"
            return _misplaced(seen, name, sides[0]) or Damage(cause)
        others = [factors.orthonormality(factors.u), *factors.residuals(0)]
        if all(m.margin <= 1 for m in others):
            found = factors.orthonormality(factors.v)
            if found.margin > 1 and found.observed > GROSS:
                return Damage("V is not orthonormal")
    return None


def _accuracy(seen: Inspection, truth: Solution | None) -> float:
    """Every solver keeps one side to its own rounding. The other is only as good as this."""
    accuracy = np.max(seen.drift / seen.s, initial=0, where=seen.s > seen.blur_floor)
    if truth:
        accuracy = np.max(np.abs(seen.s / truth.s - 1), initial=0, where=truth.s > seen.blur_floor)
        if (seen.s <= seen.alone.held * (1 + seen.omega + CEILING)).all():
            # a sketch that missed a direction
            accuracy = np.maximum(accuracy, (errors(seen, truth)["what is left out"][0] / 2) ** 2)
    return float(accuracy + seen.blurs["s"].relative)


def _vectors(seen: Inspection, members: list[list[Vectors]], accuracy: float) -> Damage | None:
    for name, sides in zip(seen.pairs or [""], members, strict=True):
        broken = len(sides) == 2 and all(side.unexplained.any() for side in sides)
        # Folding in is exact, so where most documents are, an inexact U excuses none.
        exact = len(sides) == 1 and name and sides[0].unexplained.mean() < 0.25
        for marked in (
            [(side, side.zeroed) for side in sides],
            [(side, side.outliers(0 if broken or exact else accuracy, seen.s[-1]) | side.astray) for side in sides],
        ):
            # One damaged vector disturbs all that share a word or a document with it, but by less.
            if found := [(side, damaged) for side, damaged in marked if damaged.any()]:
                side, damaged = max(found, key=lambda pair: (np.median(pair[0].turn[pair[1]]), -pair[1].sum()))
                moved = _misplaced(seen, name, sides[0]) if name else None
                return moved or Damage(side.describe(damaged), _names(side, damaged))
    return None


def _misplaced(seen: Inspection, name: str, documents: Vectors) -> Damage | None:
    """Among those that are far more wrong than the best tenth, or else wrong by a third."""
    turn = np.nan_to_num(documents.turn)
    damaged = documents.unexplained & (turn > min(0.3, 10 * np.quantile(turn, 0.1)))
    cause = misplaced(seen, name, documents, damaged)
    return Damage(cause, _names(documents, damaged)) if cause else None


def _names(side: Vectors, damaged: Mask) -> dict[str, list[str]]:
    return {side.kind: [side.axis.name(at) for at in np.flatnonzero(damaged)[:NAMED].tolist()]}


def _values(seen: Inspection) -> str | None:
    """A value may exceed what its vector holds by as much as that vector, or storage, is inexact."""
    s, held, delta = seen.s, seen.alone.held, seen.rounding.delta
    stored = seen.blurs["s"]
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
    in_u = seen.blurs["u"]  # whose rounding lets that much of the first component out
    leak = 2 * held.max() * in_u.of_unit(seen.corpus.shape[0])
    excess = seen.missed.found - max(last, held[-1])
    by_rounding = seen.converged and excess > seen.rounding.delta + 2 * seen.drift.max()
    looseness = np.max(seen.drift * last / held, initial=0, where=held > 0)
    leaked = np.hypot(last, leak) - last
    if by_rounding or excess > max(100 * looseness, CEILING * last, seen.blur_floor, leaked):
        return f"component {np.count_nonzero(held > seen.missed.found * (1 - 1e-9)) + 1} is missing"
    if truth is None or value_errors(seen, truth)[0].max() < CEILING:
        return None
    sines = vector_errors(seen, truth)
    kept_later = np.append(np.minimum.accumulate(sines[::-1])[-2::-1] < 0.3, False)
    lost = (sines > 0.95) & kept_later & (truth.s > 1.01 * truth.beyond + seen.blur_floor)
    return f"component {lost.argmax() + 1} is missing" if lost.any() else None
