"""Associative search, Qᵗ = (AAᵀ)ᵗQ⁰ and Rᵗ = AᵀQᵗ, against exact arithmetic."""

from math import inf
from operator import attrgetter

import numpy as np

from lsi_audit.checks.declaration import Holds, Measurements, Share, check
from lsi_audit.core.case import Array
from lsi_audit.core.errors import Malformed, Refusal
from lsi_audit.core.measurement import Measurement, holds, worst
from lsi_audit.core.rounding import SMALL
from lsi_audit.core.stages import Stage
from lsi_audit.trial.answer import numbers
from lsi_audit.trial.trial import Trial, called, everyday, offered
from oracles import associate, associative_limit

FAMILIES = ("counts", "weights", "signed", "blocks", "ties", "deficient", "rescaled", "queries")
LONG = 100  # steps: enough to overflow a search on counts that does not normalise
PROMISED = 1e-6  # a strict subject raises rather than return a direction further off than this
BOUND = "50·N·ε · (t + 1) · κ, where κ measures cancellation; at most 10⁻⁶ for a strict subject"


@check(
    "associate.iterates",
    BOUND,
    stage=Stage.SEARCH,
    oracle=True,
    families=FAMILIES,
    any_matrix=True,
    topic="associative search",
    standalone=True,
    holds=Holds.NEVER,
    symptom="associative search is off",
)
def iterates(trial: Trial) -> Measurements:
    """After t steps the query and the scores are the exact unit vectors, or None if those vanish."""
    offered(trial.subject.associate, "associate")
    for i, steps in zip(range(len(trial.case.queries)), (1, 0, 25, 5, 2, 3, 2, 0), strict=False):
        exact = associate(trial.case.matrix, trial.case.queries[i], steps)
        yield from _compare(trial, i, steps, (exact.query, exact.scores), exact.cancellation)


@check(
    "associate.limit",
    f"that of the iterates, plus 2·rateᵗ / share at t = {LONG}",
    stage=Stage.SEARCH,
    oracle=True,
    families=FAMILIES,
    any_matrix=True,
    cases=Share.THIRD,
    holds=Holds.NEVER,
    topic="associative search",
    standalone=True,
    symptom="associative search is off",
)
def limit(trial: Trial) -> Measurements:
    """The search tends to the query's part in the highest eigenspace that it touches, at the true rate."""
    offered(trial.subject.associate, "associate")
    # A long search is dear, so one query: the likeliest to miss the top
    i = min(2, len(trial.case.queries) - 1)
    if true := associative_limit(trial.case.matrix, trial.case.queries[i]):
        cancellation = associate(trial.case.matrix, trial.case.queries[i], LONG).cancellation
        # That bounds the tangent of the angle to the limit. Doubled, it leaves the margin to rounding.
        remainder = 2 * true.rate**LONG / true.share if true.share else inf
        yield from _compare(trial, i, LONG, (true.query, true.scores), cancellation, remainder)


def _compare(
    trial: Trial,
    i: int,
    steps: int,
    exact: tuple[Array | None, Array | None],
    cancellation: tuple[float, float],
    remainder: float = 0,
) -> Measurements:
    case = trial.case
    t = trial.tolerance
    query = trial.case.queries[i]
    inputs = case.matrix.copy(), query.copy()
    try:
        given = search(trial, *inputs, steps)
    except (Refusal, Malformed) as error:
        if isinstance(error, Malformed) or (everyday(case.matrix) and everyday(query)):
            yield holds(f"a search of {steps} steps is answered", False, given=error, query=query)
        return
    intact = np.array_equal(inputs[0], case.matrix) and np.array_equal(inputs[1], query)
    yield holds("the search leaves its inputs alone", intact, query=query)

    step = t.rounding + float(t.underflow(case.exponent) + t.underflow(float(case.query_exponents[i])))
    for name, right, vector, kappa in zip(("query", "scores"), exact, given, cancellation, strict=True):
        allowed = step * (steps + 1) * kappa
        if trial.subject.strict and step < PROMISED:
            allowed = min(allowed, max(PROMISED, step * (steps + 1)))
        if allowed + remainder < SMALL:
            yield distance(f"{name} after {steps} steps", right, vector, allowed + remainder, query)


def search(trial: Trial, matrix: Array, query: Array, steps: int) -> list[Array | None]:
    """The subject's query and scores."""
    found = called(offered(trial.subject.associate, "associate"), matrix, query, steps)
    pair = called(attrgetter("query", "scores"), found)
    given = [None if x is None else numbers("the search's result", x) for x in pair]
    if any(x is not None and np.isinf(x).any() for x in given):
        raise Refusal("the search overflowed")
    return given


def distance(what: str, right: Array | None, given: Array | None, allowed: float, query: Array) -> Measurement:
    """Between two directions, either of which may have vanished."""
    if right is None or given is None or right.shape != given.shape:
        return holds(what, right is None and given is None, right=right, given=given, query=query)
    return worst(what, np.linalg.norm(given - right), allowed, right=right, given=given, query=query)
