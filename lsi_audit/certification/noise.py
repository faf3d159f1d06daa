"""The one model of noise: what decimals, float16, a quantiser or a loose solver leave in the residuals.

Noise reaches every vector, and damage leaves some as they were. So a quantile of the errors gives its level.
A vector's noise may be a constant, as on a grid, or grow with one of its lengths, and each of those is allowed for.
"""

import numpy as np
from scipy.special import chdtri

from lsi_audit.core.case import Array, Mask

FEW = 0.25  # of the vectors: more than duplicates or the newest documents make up, and fewer than one of two topics
CHANCE = 1e-6  # with which a sound index or search may fail one test. Limits grow only with its logarithm


def gaussian_limits(errors: Array, sizes: list[Array], peers: Mask, by_component: Array, quantile: float) -> Array:
    """The most that noise gives each error, if it is Gaussian. `by_component` is the residuals' norm in each."""
    if not peers.any():
        return np.zeros_like(errors)
    levels = [size * np.quantile(errors[peers] / size[peers], quantile) for size in [np.ones_like(errors), *sizes]]
    # Noise that is spread over many components varies less from one vector to the next.
    shares = np.nan_to_num(by_component / by_component.max()) ** 2
    freedom = max(1.0, float(np.nan_to_num(shares.sum() ** 2 / (shares @ shares))))
    tail = (chdtri(freedom, CHANCE / len(errors)) / chdtri(freedom, 1 - quantile)) ** 0.5
    return tail * np.nan_to_num(levels, posinf=0).max(axis=0)
