"""Read what was stored in other units: with a common factor, or as the whole numbers that a quantiser gives."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lsi_audit.certification.index import Index
from lsi_audit.certification.storage import Stored
from lsi_audit.core.case import Array, lengths, shift
from lsi_audit.core.digits import are_codes
from lsi_audit.model.convention import USUAL_SCALINGS, power
from lsi_audit.model.inference import DAMAGED, size_misfit
from lsi_audit.model.reading import Reading
from oracles.corpus import Corpus

BETTER = 2  # times, that other units must make the vectors fit
FAR = 10  # times the usual error, which no rounding to a grid gives


class Decoding(NamedTuple):
    misfit: float
    scale: Any  # one number, or one for each component
    offset: Any = 0.0


def with_decoded_u(index: Index, corpus: Corpus) -> Index:
    """Each column has length 1, which gives its scale. Its zero is where it best fits AAᵀu = σ²u."""
    codes = index.u
    if index.not_finite or not are_codes(codes) or np.allclose(lengths(codes), index.s):
        return index
    squares = shift(index.s, -corpus.exponent) ** 2
    image = corpus.twice(np.column_stack([codes, np.ones(len(codes))]))
    of_codes = image[:, :-1] - codes * squares
    of_ones = image[:, -1:] - squares
    zeros = np.nan_to_num(np.vecdot(of_codes.T, of_ones.T) / lengths(of_ones) ** 2)
    # Most grids have a level at zero, and the code 0 is the usual one.
    levels = zeros.round()
    u = codes - (levels if np.abs(zeros - levels).max() < 0.25 else zeros)
    return replace(index, u=u / lengths(u))


def decoded(stored: Stored, reading: Reading) -> Stored:
    """In the plainest units in which they are about as near as in any to the documents' projections."""
    assert reading.documents is not None
    given = reading.documents.T
    targets = [reading.parts * power(reading.s, scaling - 1) for scaling in USUAL_SCALINGS]
    if reading.k > 1 or len(np.unique(np.abs(given))) <= 3:  # one normalised component is only a sign
        targets += [np.nan_to_num(target / lengths(target, 1)[:, None]) for target in targets]
    kinds = [_as_it_is, _common_factor, *[_grid_for_each_component] * are_codes(given)]
    best = [min((kind(given, target) for target in targets), key=lambda x: x.misfit) for kind in kinds]
    least = min(decoding.misfit for decoding in best)
    if not least < DAMAGED:
        return _by_their_sizes(stored, given, targets)
    chosen = next(decoding for decoding in best if decoding.misfit <= BETTER * least + 1e-12)
    return replace(stored, scale=chosen.scale, offset=chosen.offset)


def _by_their_sizes(stored: Stored, given: Array, targets: list[Array]) -> Stored:
    """Vectors that are out of place still have the right sizes, component by component."""
    if np.allclose(given.std(axis=0), 1, rtol=DAMAGED):  # as standardised ones have, which the catalogue names
        return stored
    factors = [float(np.linalg.norm(target) / np.linalg.norm(given)) for target in targets]
    misfits = [size_misfit(factor * given, target) for factor, target in zip(factors, targets, strict=True)]
    if not BETTER * min(misfits) < min(size_misfit(given, target) for target in targets):
        return stored
    return replace(stored, scale=factors[int(np.argmin(misfits))])


def _as_it_is(given: Array, target: Array) -> Decoding:
    return Decoding(_misfit(given, target), 1.0)


def _common_factor(given: Array, target: Array) -> Decoding:
    ratios = lengths(target, 1) / lengths(given, 1)
    ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
    factor = float(np.median(ratios)) if len(ratios) else 1.0
    return Decoding(_misfit(given * factor, target), factor)


def _grid_for_each_component(codes: Array, target: Array) -> Decoding:
    """By least squares, and then again without the documents that fit far worse than most, which may be damaged."""
    is_used = np.ones(len(codes), bool)
    for _ in range(2):
        centred = codes[is_used] - codes[is_used].mean(axis=0)
        steps = np.nan_to_num(np.vecdot(centred.T, target[is_used].T) / lengths(centred) ** 2).clip(min=0)
        offsets = np.median(target - codes * steps, axis=0)
        errors = lengths(codes * steps + offsets - target, 1)
        is_used = errors <= FAR * np.quantile(errors, 0.75)
    return Decoding(_misfit(codes * steps + offsets, target), steps, offsets)


def _misfit(given: Array, target: Array) -> float:
    """That of the usual document, so that a few damaged ones do not count."""
    errors = lengths(given - target, 1) / lengths(target, 1)
    errors = errors[np.isfinite(errors)]
    return float(np.median(errors)) if len(errors) else np.inf
