"""The contract of associative search: bad input is refused, and rounding is never passed off as an answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lsi_audit.checks.associative import PROMISED, distance, search
from lsi_audit.checks.bad_input import answers, fixed_clause, rejects, spoiled, strict
from lsi_audit.checks.declaration import Measurements
from lsi_audit.core.errors import Malformed, Refusal, Unsupported
from lsi_audit.core.measurement import holds
from lsi_audit.core.stages import Stage
from lsi_audit.trial.trial import Trial, offered
from oracles import associate

Search = tuple[Any, Any, int]  # a matrix, a query and the steps

# (3, −1) is an eigenvector of AAᵀ, with λ = 2 against 32: each step makes an error 16 times as large.
UNSTABLE = np.array([[1, 2], [5, 2]])
# A query that sums to 0 stays in the eigenspace of λ = 0.28, against 1.21. Here every product is rounded.
CIRCULANT = np.array([[0.7, 0.1, 0.3], [0.1, 0.3, 0.7], [0.3, 0.7, 0.1]])


@fixed_clause("contract.search_input", stage=Stage.SEARCH)
def search_input(trial: Trial) -> Measurements:
    """Associative search raises ValueError for a bad matrix, query or number of steps, and takes good ones as lists."""
    function = offered(strict(trial).associate, "associate")
    for flaw, bad in spoiled(np.ones((2, 3)), signed=True).items():
        yield rejects(f"a search of a matrix that is {flaw}", function, bad, np.ones(2), 1)
    for flaw, bad in (spoiled(np.ones(2), signed=True) | {"long": np.ones(3)}).items():
        yield rejects(f"a search for a query that is {flaw}", function, np.ones((2, 3)), bad, 1)
    yield answers("a search in lists, with NumPy's integer for steps", function, [[1, 2]], [1], np.int64(1))
    for steps in (-1, True, 1.0, None):
        yield rejects(f"a search of {steps!r} steps", function, np.ones((2, 3)), np.ones(2), steps)


@fixed_clause("contract.search", "10⁻⁶", stage=Stage.SEARCH)
def hard_searches(trial: Trial) -> Measurements:
    """Where rounding or underflow can turn the query, a search is right or raises FloatingPointError.

    It is answered if nothing cancels, or if the steps are too few for that to matter.
    """
    offered(strict(trial).associate, "associate")
    if trial.subject.format != "float64":
        raise Unsupported("these searches are made for float64")
    for may_raise, searches in ((False, _safe()), (True, _treacherous())):
        for rows, terms, steps in searches:
            matrix = np.array(rows, dtype=float)
            query = np.array(terms, dtype=float)
            what = f"after {steps} steps on {matrix.tolist()}"
            try:
                given = search(trial, matrix.copy(), query.copy(), steps)
            except (Refusal, Malformed) as error:
                excused = may_raise and isinstance(error.__cause__, FloatingPointError)
                yield holds(f"an answer {what}", excused, right="an answer", given=error, query=query)
                continue
            exact = associate(matrix, query, steps)
            for name, vector in zip(("query", "scores"), given, strict=True):
                wanted = f"FloatingPointError, or the {name}" if may_raise else f"the {name}"
                yield distance(f"{wanted} {what}", getattr(exact, name), vector, PROMISED, query)


def _safe() -> Iterator[Search]:
    yield [[2, 1], [0, 1]], [1, 1], 300  # nothing cancels
    # Nor can noise reach the dominant block
    yield ([[3, 0, 0], [0, 1, 0.3], [0, 0.7, 1]], [0, 1, 3], 400)
    yield [[2.0**40, 0], [0, 1]], [0, 1], 40
    yield [[4, 0], [0, 1]], [1, 1], 300  # a part underflows, but one that was fading
    yield [[1e300, 2e300], [5e300, 2e300]], [1e300, 1e-300], 2

    yield UNSTABLE, [3, -1], 3
    yield [[3, -1, 2], [1, 2, -2], [2, 2, 1]], [1, 0, 0], 4
    yield np.ones((2, 2049)), [1, -2], 1


def _treacherous() -> Iterator[Search]:
    for steps in (7, 11, 15, 20, 30, 80):
        yield UNSTABLE, [3, -1], steps
        yield CIRCULANT, [0.5, 0, -0.5], steps
        yield CIRCULANT * [1, -1, 1], [0.5, 0, -0.5], steps  # the first scores are all positive
    # A part that will dominate underflows: in the query, in the matrix, and in a product.
    yield np.diag([2.0**20, 1, 1, 1]), [1e-300, 1e300, 0, 0], 60
    yield [[1e300, 0], [1e-30, 1e290]], [0, 1e-300], 40
    yield [[1, 0, 0], [1e-200, 1e-5, 0], [0, 1e-200, 1e-6]], [0, 0, 1], 80
