"""Breaches of the strict contract."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from lsi_ref import LSI, associative_search
from tests.zoo.base import float_search, svd
from tests.zoo.faulty.registry import fault

strict = partial(LSI.fit, limits=False)


@fault("contract.matrix[counts]", strict=True)
def lets_numpy_convert(matrix, k):
    return strict(np.array(matrix, dtype=float), k)


@fault("contract.rank[counts]", strict=True)
def takes_any_number_for_k(matrix, k):
    return strict(matrix, int(k or 0))


@fault("contract.accepts[thresholds]", strict=True, severity="extreme")
def sees_ties_too_soon(matrix, k):
    model = strict(matrix, k)
    if model.s[-1] - np.append(model.singular_values, 0)[k] < 2e-12 * model.s[0]:
        raise ValueError("a tie")
    return model


@fault("contract.ties[ties]", strict=True)
def offers_no_other_rank(matrix, k):
    try:
        return strict(matrix, k)
    except ValueError:
        raise ValueError("no such index") from None


@fault("contract.spectrum[thresholds]", strict=True, severity="extreme")
def takes_the_rank_from_numpy(matrix, k):
    return replace(strict(matrix, k), numerical_rank=np.linalg.matrix_rank(matrix))


@fault("contract.forms[counts]", strict=True)
def takes_only_python_integers(matrix, k):
    return strict(matrix, k if type(k) is int else 0)


@fault("contract.ties[ties]", strict=True)
def cuts_ties(matrix, k):
    return svd(np.array(matrix), k)


@fault("contract.query[counts]", strict=True)
def takes_negative_queries(matrix, k):
    model = strict(matrix, k)
    return SimpleNamespace(project=lambda query: model.project(np.abs(query)))


@fault("contract.overflow[rescaled]", strict=True, stage="project")
def overflows_to_infinity(matrix, k):
    model = strict(matrix, k)
    return SimpleNamespace(project=lambda query: model.u.T @ query / model.s)


@fault("contract.overflow[rescaled]", strict=True)
def keeps_an_infinite_value(matrix, k):
    return svd(matrix, k)


@fault("contract.accepts[rescaled]", strict=True, limited=LSI.fit)
def lifts_the_limits_a_little(matrix, k):
    return strict(matrix, k if np.max(matrix) < 1e7 else 0)


def clips_steps(matrix, query, steps):
    return associative_search(matrix, query, max(steps or 0, 0))


fault("contract.limits[counts]", name="has_no_limits", strict=True, limited=strict)(strict)
fault("contract.search_input[counts]", name="clips_steps", strict=True, associate=clips_steps)(strict)
fault("contract.search[counts]", name="fakes_forgetting", strict=True, associate=float_search)(strict)
