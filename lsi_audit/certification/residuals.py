"""Whether the errors of the stored vectors follow the documents, which noise does not.

Regress each component of the residuals on the other coordinates: by chance they explain only their leverage, about
k/n. A component's own coordinate is judged apart, as a quantiser may shrink it by about as much as it blurs it.
"""

import numpy as np
from scipy.special import chdtri

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.noise import CHANCE, FEW
from lsi_audit.certification.vectors import LEAST
from lsi_audit.core.case import Array, lengths
from lsi_audit.model.misfits import as_parts

MARGIN = 2  # over what chance explains, as the residuals of like documents are not independent
ROOM = 3  # documents for each component, below which chance explains too much to tell
FEWEST = 30  # distinct vectors: on fewer levels than that, a grid's error is a function of the coordinates
SHRUNK = 4  # times the blur. A quantiser that cuts towards zero shrinks by about 1


def can_tell(seen: Inspection) -> bool:
    return all(len(reading.numbers) >= ROOM * reading.k > ROOM for reading in seen.readings.values())


def follows_the_documents(seen: Inspection, name: str) -> bool:
    """Whether more than a few stored vectors are off by more than their digits explain, and not at random."""
    documents = seen.sides[list(seen.pairs).index(name)][0]
    is_off = documents.error > documents.blur / 2 + documents.rounding + LEAST * documents.kept
    if not can_tell(seen) or is_off.mean() < 2 * FEW:
        return False
    reading = seen.readings[name]
    assert reading.documents is not None
    size = np.abs(reading.parts).max()
    stored = as_parts(reading.documents.T, reading.parts, reading.s, reading.convention) / size
    _, distinct = np.unique(reading.documents.T, axis=0, return_index=True)
    if len(distinct) < max(ROOM * reading.k, FEWEST):
        return False
    stored = stored[distinct]
    right = reading.parts[distinct] / size
    # Rounding U or s moves every projection in one way. U's loss of orthogonality measures by how much.
    excused = max(LEAST, 2 * seen.omega, 2 * seen.blurs[name].relative, 2 * seen.rounding_of(seen.s[-1]))
    # A codebook's residuals are independent of the stored vector, and a grid's of the true one.
    return all(_explains(basis, stored - right, excused) for basis in (right, stored))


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
