"""Whether the errors of the stored vectors follow the documents, which noise does not.

With many documents for each component, regress each component of the residuals on the other coordinates: by chance
they explain only their leverage, about k/n. A component's own coordinate is judged apart, as a quantiser may shrink
it by about as much as it blurs it.

With many components, look at documents that have fewer terms than that. Under any weighting, such a document's vector
lies in the span of its terms' vectors, and noise leaves that span.
"""

from typing import Any

import numpy as np
from scipy.special import chdtri

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.noise import CHANCE, FEW
from lsi_audit.certification.vectors import LEAST
from lsi_audit.core.case import Array, lengths
from lsi_audit.model.convention import USUAL_SCALINGS, power
from lsi_audit.model.misfits import as_parts
from lsi_audit.model.reading import Reading
from lsi_audit.model.tracing import BETTER

MARGIN = 2  # over what chance explains, as the residuals of like documents are not independent
ROOM = 3  # documents for each component, below which chance explains too much to tell
SURE = 20  # and from which the regression finds even a weighting that the coordinates explain little of
FEWEST = 30  # distinct vectors: on fewer levels than that, a grid's error is a function of the coordinates
FREE = 4  # dimensions beside a document's terms, in fewer of which noise may be small by chance
SPANNED = 100  # short documents that are looked at
SHRUNK = 4  # times the blur. A quantiser that cuts towards zero shrinks by about 1


def can_tell(seen: Inspection, room: float = ROOM) -> bool:
    return all(
        len(reading.numbers) >= room * reading.k > room or len(_short_documents(reading)) >= FEWEST
        for reading in seen.readings.values()
    )


def has_a_codebook(seen: Inspection, name: str) -> bool:
    """Whether most entries of the last component are those of another document too."""
    documents = seen.readings[name].documents
    assert documents is not None
    return 2 * len(np.unique(documents[-1])) < documents.shape[1]


def follows_the_documents(seen: Inspection, name: str) -> bool:
    """Whether more than a few stored vectors are off by more than their digits explain, and not at random."""
    documents = seen.sides[list(seen.pairs).index(name)][0]
    is_off = documents.error > documents.blur / 2 + documents.rounding + LEAST * documents.kept
    if is_off.mean() < FEW:
        return False
    reading = seen.readings[name]
    assert reading.documents is not None
    size = np.abs(reading.parts).max()
    if any(_stays_with_its_terms(reading, stored, reading.parts / size) for stored in _likely_parts(reading)):
        return True
    stored = as_parts(reading.documents.T, reading.parts, reading.s, reading.convention) / size
    _, distinct = np.unique(_directions(reading.documents.T), axis=0, return_index=True)
    if is_off.mean() < 1 - FEW:  # the others may be of the right matrix
        distinct = distinct[is_off[reading.numbers[distinct]]]
    if reading.k == 1 or len(distinct) < max(ROOM * reading.k, FEWEST):
        return False
    stored = stored[distinct]
    right = reading.parts[distinct] / size
    # Rounding U or s moves every projection in one way. U's loss of orthogonality measures by how much.
    excused = max(LEAST, 2 * seen.omega, 2 * seen.blurs[name].relative, 2 * seen.rounding_of(seen.s[-1]))
    # A codebook's residuals are independent of the stored vector, and a grid's of the true one.
    return all(_explains(basis, stored - right, excused) for basis in (right, stored))


def _likely_parts(reading: Reading) -> list[Array]:
    """The stored vectors as Σv, under each scaling that fits nearly as well as the best: a weighting may hide it."""
    assert reading.documents is not None
    scalings = {reading.convention.scaling, *USUAL_SCALINGS}
    candidates = [reading.documents.T * power(reading.s / reading.s[0], 1 - scaling) for scaling in scalings]
    right = _directions(reading.parts)
    misfits = [np.median(lengths(_directions(stored) - right, 1)) for stored in candidates]
    return [stored for stored, misfit in zip(candidates, misfits, strict=True) if misfit <= BETTER * min(misfits)]


def _explains(coordinates: Array, residuals: Array, excused: float) -> bool:
    size = np.linalg.norm(coordinates)
    coordinates = coordinates - coordinates.mean(axis=0)
    residuals = residuals - residuals.mean(axis=0)
    k = residuals.shape[1]
    along_itself = coordinates * np.nan_to_num(np.vecdot(residuals.T, coordinates.T) / lengths(coordinates) ** 2)
    residuals = residuals - along_itself
    if np.linalg.norm(along_itself) > SHRUNK * np.linalg.norm(residuals) + excused * size:
        return True

    basis = np.linalg.qr(coordinates)[0]
    explained = lengths(basis.T @ residuals) ** 2
    by_chance = lengths(basis, 1) ** 2 @ residuals**2
    freedom = k * (k - 1)
    ratio = np.nan_to_num(explained / by_chance).mean()
    return bool(ratio > MARGIN * chdtri(freedom, CHANCE) / freedom and explained.sum() ** 0.5 > excused * size)


def _short_documents(reading: Reading) -> Any:
    """The places of some whose terms leave a good part of the space free."""
    terms = np.diff(reading.rows.indptr)
    return np.flatnonzero((terms > 1) & (terms <= (1 - FEW) * reading.k))[:SPANNED]


def _stays_with_its_terms(reading: Reading, stored: Array, right: Array) -> bool:
    shares = []
    for at in _short_documents(reading):
        vectors = reading.space.u[reading.rows[[at]].indices]
        # Its length changes no cosine, and a quantiser may change it.
        error = _across(stored[at], right[at])
        if not (np.isfinite(error).all() and np.linalg.norm(error) > LEAST * np.linalg.norm(stored[at])):
            continue
        # A wrong guess at the scaling must not look like a weighting, as it would if the terms spanned its topic.
        errors = np.column_stack([error, _across(right[at] * reading.s / reading.s[0], right[at])])
        weights, _, rank, _ = np.linalg.lstsq(vectors.T, errors, rcond=LEAST)
        share, share_of_a_scaling = lengths(errors - vectors.T @ weights) / lengths(errors)
        # A topic that shares no word with the others has a part of the space to itself, noise and all.
        free = np.count_nonzero(np.abs(right[at]) > LEAST * np.abs(right[at]).max()) - rank
        if rank == len(vectors) and free >= FREE:
            by_chance = (free / (free + rank)) ** 0.5
            if not share_of_a_scaling < by_chance / SHRUNK:
                shares.append(share / by_chance)
    return len(shares) >= FEWEST and bool(np.median(shares) < 1 / SHRUNK)


def _across(vector: Array, direction: Array) -> Array:
    return vector - direction * (vector @ direction) / (direction @ direction)


def _directions(vectors: Array) -> Array:
    """A quantiser may scale each vector by itself, so that all of one direction share their error."""
    return np.nan_to_num(vectors / lengths(vectors, 1)[:, None]).round(6)
