"""Breaches of the strict contract."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from lsi_ref import LSI
from tests.zoo.base import svd
from tests.zoo.faulty.registry import fault

strict = partial(LSI.fit, limits=False)


@fault("contract.matrix[counts]", strict=True)
def lets_numpy_convert(matrix, k):
    return strict(np.array(matrix, dtype=float), k)


@fault("contract.rank[counts]", strict=True)
def takes_any_number_for_k(matrix, k):
    return strict(matrix, int(k or 0))


@fault("contract.accepts[counts]", strict=True)
def takes_only_python_integers(matrix, k):
    return strict(matrix, k if type(k) is int else 0)


@fault("contract.ties[ties]", strict=True)
def cuts_ties(matrix, k):
    return svd(np.array(matrix), k)


@fault("contract.query[counts]", strict=True)
def takes_negative_queries(matrix, k):
    model = strict(matrix, k)
    return SimpleNamespace(project=lambda query: model.project(np.abs(query)))


@fault("contract.overflow[rescaled]", strict=True)
def overflows_to_infinity(matrix, k):
    model = strict(matrix, k)
    return SimpleNamespace(project=lambda query: model.u.T @ query / model.s)
