"""How far each stage of a reading is from what its own inputs give, as a relative error.

These decide no verdict: the checks do, with their proved bounds. They say where to look, and which mistake fits.
"""

from dataclasses import replace
from math import inf

import numpy as np

from lsi_audit.core.case import Array, Mask, lengths
from lsi_audit.core.stages import Stage
from lsi_audit.model.convention import USUAL_SCALINGS, Convention, power
from lsi_audit.model.hits import Hits, Scored, compare
from lsi_audit.model.reading import Formula, Reading

LEADING = 3  # components, which every solver gets right
CLEAR = 1e-3  # a part in the kept space, or a value beside the largest, that rounding cannot have made
TIED = 1e-5  # scores this close may be equal in float32, which services use


@np.errstate(all="ignore")
def misfit(reading: Reading, stage: Stage) -> float:
    """Infinite for an answer of the wrong shape, or with NaN."""
    k = reading.k
    if reading.s.shape != (k,) or reading.space.u.shape != (reading.rows.shape[1], k):
        return inf
    return float(np.fmin(MISFITS[stage](reading), inf))


def _fit(reading: Reading) -> float:
    s = reading.s
    space = reading.space
    held = space.held
    sizes = np.maximum(np.maximum(held, np.abs(s)), CLEAR * held.max())
    errors = [
        (np.abs(s - held) / sizes).max(),
        space.residuals(np.argsort(-held)[:LEADING]).max(),
        np.abs(lengths(space.u) - 1).max(),
    ]
    if reading.demands.largest_first:
        errors.append(np.diff(s).max(initial=0) / sizes.max())
    return np.max(errors)


def _documents(reading: Reading) -> float:
    if reading.documents is None or reading.documents.T.shape != reading.parts.shape:
        return inf
    given = as_parts(reading.documents.T, reading.parts, reading.s, reading.convention)
    errors = [relative_error(given, reading.parts)]
    if len(reading.numbers) == reading.space.load().shape[1]:
        # V itself is right if only the values are wrong.
        errors.append(relative_error(given * reading.space.held / reading.s, reading.parts))
    return float(np.fmin.reduce(errors))


def _reconstruct(reading: Reading) -> float:
    given = reading.reconstruction
    u = reading.space.u
    if given is None or given.T.shape != reading.rows.shape:
        return inf
    errors = [relative_error(given, u @ reading.parts.T)]
    if (documents := _own_documents(reading)) is not None:
        # Wrong vectors may have hidden their scaling.
        for scaling in {reading.convention.scaling, *([] if reading.is_claimed else USUAL_SCALINGS)}:
            errors.append(relative_error(given, u @ (documents * power(reading.s, 1 - scaling)).T))
    return float(np.fmin.reduce(errors))


def _project(reading: Reading) -> float:
    assert reading.projections is not None
    if reading.projections.shape != reading.query_parts.shape:
        return inf
    usable = _clear_queries(reading) & ~np.isnan(reading.projections).any(axis=1)
    right = reading.query_parts[usable]
    given = reading.projections[usable] * power(reading.s, 1 - reading.convention.scaling)
    sizes = np.abs(right).max(axis=1, keepdims=True, initial=0)
    clear = reading.s > CLEAR**4 * reading.s.max()  # past the rank, a coordinate may be anything
    return lengths(((given - right) / sizes)[:, clear], 1).max(initial=0)


def _similarities(reading: Reading) -> float:
    assert reading.scores is not None
    right = right_scores(reading)
    return _score_error(reading.scores, right) if right.shape == reading.scores.shape else inf


def _search(reading: Reading) -> float:
    if reading.scores is not None and reading.formula == Formula(rank_by=reading.formula.rank_by):
        right = reading.scores
    else:
        right = right_scores(reading)
    errors = [_list_error(reading, hits, right[hits.query]) for hits in reading.hits]
    return float(np.mean(errors or [0]))


MISFITS = {
    Stage.FIT: _fit,
    Stage.DOCUMENTS: _documents,
    Stage.RECONSTRUCT: _reconstruct,
    Stage.PROJECT: _project,
    Stage.SIMILARITIES: _similarities,
    Stage.SEARCH: _search,
}


def as_parts(vectors: Array, parts: Array, s: Array, convention: Convention) -> Array:
    """Rows that were stored in that convention, as the Uᵀa that they stand for."""
    unit = np.abs(s).max() or 1.0
    if convention.normalised:
        restored = convention.restored(vectors, parts / unit, s / unit)
    else:
        restored = vectors / unit**convention.scaling
    return restored * power(s / unit, 1 - convention.scaling) * unit


def relative_error(given: Array, right: Array) -> float:
    unit = np.abs(right).max(initial=0) or 1.0
    return float(np.linalg.norm((given - right) / unit) / max(1.0, float(np.linalg.norm(right / unit))))


def right_scores(reading: Reading) -> Array:
    """Queries × documents, from the model's own coordinates where it shows them. NaN where a vector is faint."""
    formula = reading.formula
    convention = reading.convention
    unit = reading.s.max()
    s = reading.s / unit
    scaling = convention.scaling
    queries = reading.query_parts * power(s, scaling - 1)
    if reading.projections is not None and reading.projections.shape == queries.shape:
        queries = reading.projections
    documents = _own_documents(reading)
    if documents is None:
        documents = reading.parts / unit * power(reading.s, scaling) * power(s, -1)
    is_clear = _sizes(documents * power(s, -scaling)) > CLEAR**2 * _sizes(documents * power(s, -scaling)).max()

    beyond = 1 - scaling if convention.raw_query else 0
    queries = _directions(queries * power(s, formula.query_power + beyond))
    documents = documents * power(reading.s, formula.document_power + beyond)
    scores = queries @ (_directions(documents) if formula.cosine else documents).T
    if convention.raw_query:
        scores *= _shares(reading)[:, None]
    if formula.score is not None:
        scores = formula.score(scores)
    return np.where(np.outer(_clear_queries(reading), is_clear), scores, np.nan)


def scores_noise(reading: Reading) -> bool:
    """Whether a query or a document that has nothing but rounding in its own kept space gets a score."""
    assert reading.scores is not None
    rounding = 50 * np.finfo(float).eps
    stored = _own_documents(reading)
    v = reading.parts / reading.space.held if stored is None else stored * power(reading.s, -reading.convention.scaling)
    documents = _sizes(v) < rounding
    is_noise = np.logical_or.outer(_shares(reading) < rounding, documents)
    return bool((np.abs(reading.scores[is_noise]) > CLEAR).any())


def without_scores(reading: Reading) -> Reading:
    """For a service whose scores may be distances or anything else, so that only their order counts."""
    return replace(reading, hits=[replace(hits, scores=hits.scores * np.nan) for hits in reading.hits])


def _own_documents(reading: Reading) -> Array | None:
    if reading.documents is None or reading.documents.T.shape != reading.parts.shape:
        return None
    return reading.convention.restored(reading.documents.T, reading.parts, reading.s)


def _list_error(reading: Reading, hits: Hits, right: Array) -> float:
    """The largest of: the share of the right hits that it lacks, that of its pairs out of order, its scores' error."""
    numbers = hits.numbers - reading.convention.first_id
    places = np.searchsorted(reading.numbers, numbers).clip(max=len(reading.numbers) - 1)
    if hits.problem or (reading.numbers[places] != numbers).any():
        return 1.0
    keys = right if reading.formula.rank_by is None else reading.formula.rank_by(right)
    slack = TIED * np.fmax.reduce(np.abs(keys), initial=0) / 2
    comparison = compare(Scored.of(numbers, keys[places], slack), Scored.of(reading.numbers, keys, slack), hits.n)
    if comparison is None:
        return 0.0
    # A document with a score of 0 may be left out.
    lacking = 1 - comparison.share if comparison.omission[0] > comparison.omission[1] else 0
    return max(lacking, comparison.inversions / max(1, comparison.pairs), _score_error(hits.scores, right[places]))


def _score_error(given: Array, right: Array) -> float:
    return float(np.fmax.reduce(np.abs(given - right) / np.maximum(1, np.abs(right)), axis=None, initial=0))


def _shares(reading: Reading) -> Array:
    """Of each query's length, in the kept space."""
    queries = reading.queries.toarray() if hasattr(reading.queries, "toarray") else reading.queries
    return np.nan_to_num(_sizes(reading.query_parts) / _sizes(queries))


def _clear_queries(reading: Reading) -> Mask:
    return _shares(reading) > CLEAR


def _sizes(rows: Array) -> Array:
    """Lengths that cannot overflow."""
    largest = np.abs(rows).max(axis=1)
    return largest * lengths(rows / np.where(largest > 0, largest, 1)[:, None], 1)


def _directions(rows: Array) -> Array:
    return rows / _sizes(rows)[:, None]
