"""The one way to read a convention: take the plainest under which the first stage that can show it fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lsi_audit.core.case import Array, lengths
from lsi_audit.core.stages import Stage
from lsi_audit.model.convention import Convention, power
from lsi_audit.model.misfits import as_parts, misfit
from lsi_audit.model.reading import Reading

DAMAGED = 0.3  # a misfit from which vectors are taken for other documents', so that only their sizes can tell
UNIT = 0.1  # from 1, within which the coarsest storage keeps a length of 1


@dataclass(frozen=True)
class Inferred:
    convention: Convention
    misfit: float


@np.errstate(all="ignore")
def infer(reading: Reading, scalings: Sequence[float] = ()) -> Inferred | None:
    """Among those scalings, by default the ones that need no claim. None if the model shows only U and s."""
    scalings = scalings or reading.demands.scalings
    if reading.s.shape != (reading.k,) or reading.space.u.shape != (reading.rows.shape[1], reading.k):
        return None
    if reading.documents is not None and reading.documents.T.shape == reading.parts.shape:
        return _of_vectors(reading.documents.T, reading.parts, reading, scalings, are_documents=True)
    if reading.projections is not None and reading.projections.shape == reading.query_parts.shape:
        answered = ~np.isnan(reading.projections).any(axis=1)
        vectors = reading.projections[answered]
        return _of_vectors(vectors, reading.query_parts[answered], reading, scalings, are_documents=False)
    return of_scores(reading, [Convention(scaling) for scaling in scalings])


def of_scores(reading: Reading, candidates: list[Convention]) -> Inferred | None:
    """By its similarities, or else by its hits."""
    if reading.scores is None and not reading.hits:
        return None
    stage = Stage.SEARCH if reading.scores is None else Stage.SIMILARITIES
    return _plainest(candidates, [misfit(replace(reading, convention=candidate), stage) for candidate in candidates])


def _of_vectors(
    vectors: Array, parts: Array, reading: Reading, scalings: Sequence[float], are_documents: bool
) -> Inferred:
    """Each vector counts for no more than its size, however damaged it is."""
    norms = lengths(vectors, 1)
    has_unit_rows = are_documents and norms.any() and np.median(np.abs(norms[norms > 0] - 1)) < UNIT
    candidates = [Convention(scaling) for scaling in scalings]
    if has_unit_rows:
        candidates += [Convention(scaling, normalised=True) for scaling in scalings]
    s = reading.s
    unit = np.abs(parts).max(initial=0) or 1.0
    given = [as_parts(vectors, parts, s, candidate) / unit for candidate in candidates]
    targets = [parts / unit]
    if are_documents and reading.demands.largest_first:
        # An audit sees every document, and so V's columns of length 1, whatever the values are.
        targets.append(targets[0] / lengths(targets[0]) * (s / unit))

    misfits = [min(_capped_misfit(x, target) for target in targets) for x in given]
    if not min(misfits) < DAMAGED:
        misfits = [min(size_misfit(x, target) for target in targets) for x in given]
    if ((s <= 1e-12 * s[0]) & (lengths(vectors) <= 1e-12 * lengths(vectors).max())).any():
        # A column of zeros past the rank shows that V was multiplied by Σ.
        misfits = [x if c.scaling else 2 * x + 1e-13 for c, x in zip(candidates, misfits, strict=True)]
    plainest = _plainest(candidates, misfits)
    if has_unit_rows and _have_lost_their_lengths(norms, parts, s, plainest.convention.scaling):
        normalised = replace(plainest.convention, normalised=True)
        return min(plainest, Inferred(normalised, misfits[candidates.index(normalised)]), key=lambda x: x.misfit)
    return plainest


def _have_lost_their_lengths(norms: Array, parts: Array, s: Array, scaling: float) -> bool:
    """All have length 1, though some should not. With k near the rank those are too few to move a misfit."""
    right = lengths(parts * power(s, scaling - 1), 1)[norms > 0]
    are_all_unit = (np.abs(norms[norms > 0] - 1) < UNIT).all()
    return bool(are_all_unit and (np.abs(right - 1) > 2 * UNIT).any())


def size_misfit(given: Array, right: Array) -> float:
    """In the lengths of the columns, which no reordering of the documents changes."""
    return float(np.fmin(np.abs(np.log(lengths(given) / lengths(right))), 99).sum())


def _capped_misfit(given: Array, right: Array) -> float:
    sizes = lengths(right, 1)
    errors = lengths(given - right, 1)
    wild = np.mean(~(errors <= 2 * sizes + 1e-6 * sizes.max(initial=0)))  # which only breaks a tie
    return float(np.fmin(np.fmin(errors, sizes).sum() / (sizes.sum() or 1) + 1e-3 * wild, np.inf))


def _plainest(candidates: list[Convention], misfits: list[float]) -> Inferred:
    """The first that fits about as well as any."""
    good_enough = 1.1 * min(misfits) + 1e-14
    return next(Inferred(c, x) for c, x in zip(candidates, misfits, strict=True) if x <= good_enough)
