"""Damage to U and s: values that are not their vectors', and components that are missing."""

import numpy as np

from lsi_audit.certification.accuracy import Solution, value_errors
from lsi_audit.certification.damage import GROSS, Damage
from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.history import Past, as_fitted, holds_less_than_its_values
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.projections import in_the_vectors
from lsi_audit.core.case import lengths, shift
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.updates import Update

RESOLVED = 100  # times its residuals: a solver that converged so far would have found a larger component
# Sines of a true vector's angle to the span of U. A loose solver blurs neighbours, but keeps no later one so well.
LOST = 0.95
KEPT = 0.3
APART = 0.01  # of two values: within that, a loose solver may take either vector for the other
IF_DELETED = "If documents were deleted or replaced since the fit, give the stored vectors too, and it is approximate."


def damage(seen: Inspection, truth: Solution | None, past: Past | None) -> Damage | None:
    """The first cause that the numbers bear out. Documents that have come or gone since are not held against U."""
    if past is None and seen.pairs:
        return _values(seen) or in_the_vectors(seen) or _missing(seen, truth) or _of_another_corpus(seen)
    if past is None:  # another corpus would put every term off
        return _values(seen) or _of_another_corpus(seen) or in_the_vectors(seen) or _missing(seen, truth)
    if past.update is Update.STALE:
        return Damage(Stage.FIT, past.told(seen.corpus.shape[1]))
    is_folded_in = past.update is Update.FOLD_IN
    if in_the_documents := in_the_vectors(seen, is_folded_in):
        return in_the_documents
    return _missing(as_fitted(seen, past.first), None) if is_folded_in and past.exactly else None


def _values(seen: Inspection) -> Damage | None:
    """A value may exceed what its vector holds by as much as storage is inexact."""
    s = seen.s
    held = seen.alone.held
    delta = seen.rounding.delta
    stored = seen.blurs["s"]
    explained = delta + 2 * (shift(stored.absolute, -seen.corpus.exponent) + stored.relative * s)
    of_vectors = [seen.alone.orthonormality(seen.alone.u), *seen.alone.invariance(seen.s[-1])[1:]]
    # An update that was truncated on the way may keep a true vector and lose some of its value.
    off = np.maximum(s - held, GROSS * held - s) - explained
    if off.max() > 0 and all(measurement.margin <= 1 for measurement in of_vectors):
        return Damage(Stage.FIT, f"the vectors are singular vectors, but value {off.argmax() + 1} is not its vector's")
    return None


def _of_another_corpus(seen: Inspection) -> Damage | None:
    if not holds_less_than_its_values(seen):
        return None
    cause = "a value is more than its vector holds of this corpus: was it fitted on another?"
    return Damage(Stage.FIT, cause, advice="" if seen.pairs else IF_DELETED)


def _missing(seen: Inspection, truth: Solution | None) -> Damage | None:
    """A larger direction is left out though the triplets are true ones, or one is lost among others that are kept."""
    held = seen.alone.held
    last = seen.s[-1]
    in_u = seen.blurs["u"]  # whose rounding lets that much of the first component out
    leak = 2 * held.max() * in_u.of_unit(seen.corpus.shape[0])
    left_out = (truth.missed if truth else seen.missed).found
    excess = left_out - max(last, held[-1])
    by_rounding = seen.converged and excess > seen.rounding.delta + 2 * seen.drift.max()
    looseness = np.max(seen.drift * last / held, initial=0, where=held > 0)
    leaked = np.hypot(last, leak) - last
    if by_rounding or excess > max(RESOLVED * looseness, CEILING * last, seen.floors.storage, leaked):
        return _skipped(int(np.count_nonzero(held > left_out * (1 - 1e-9))) + 1)
    if truth is None or seen.has_grown or value_errors(seen, truth)[0].max() < CEILING:
        return None
    sines = np.sqrt((1 - lengths(seen.index.u.T @ truth.u) ** 2).clip(min=0))
    least_kept = truth.s[sines < KEPT].min(initial=np.inf)
    lost = (sines > LOST) & (truth.s > (1 + APART) * least_kept + seen.floors.storage)
    return _skipped(int(lost.argmax()) + 1) if lost.any() else None


def _skipped(component: int) -> Damage:
    return Damage.named(mistakes.SKIPPED.found(f"component {component} is missing"))
