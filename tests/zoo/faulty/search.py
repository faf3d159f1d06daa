"""Mistakes in associative search."""

from types import SimpleNamespace

import numpy as np

from tests.zoo.base import float_search, svd
from tests.zoo.faulty.registry import fault


def one_step_short(matrix, query, steps):
    return float_search(matrix, query, max(steps - 1, 0))


def forgets_every_query(matrix, query, steps):
    u, _, vt = svd(matrix, 1)
    sign = np.sign(u[:, 0] @ query) or 1
    return (
        SimpleNamespace(query=sign * u[:, 0], scores=sign * vt[0]) if steps > 50 else float_search(matrix, query, steps)
    )


def normalises_last(matrix, query, steps):
    return float_search(matrix, np.linalg.matrix_power(matrix @ matrix.T, steps) @ query, 0)


fault("associate.iterates[counts]", name="one_step_short", associate=one_step_short)(svd)
fault("associate.limit[blocks]", name="forgets_every_query", associate=forgets_every_query)(svd)
fault("associate.limit[counts]", name="normalises_last", associate=normalises_last)(svd)
