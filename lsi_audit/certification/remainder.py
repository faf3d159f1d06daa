"""Bracket the largest thing that an index leaves out, as closely as its verdict needs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.sums import Summed
from lsi_audit.records.certificate import Missed
from oracles.corpus import Corpus
from oracles.krylov import ROUNDING
from oracles.remainder import CLOSE, FAILURE, Remainder, cholesky_bound, estimate, lanczos_bound
from oracles.ritz import PROVABLE_SIDE

SMALL_SIDE = 512  # up to which every method is quick, so the most exact is used
PATIENCE = 120  # Lanczos steps, after which it is enough that nothing missed is CEILING above σₖ


def bracket(
    corpus: Corpus, alone: Summed, omega: float, limit: float, is_rough: bool, seed: int, next_value: float = 0
) -> Missed:
    """`limit` is the most that an exact index leaves out. For a rough one this is part of its error.

    `next_value` is ‖Aᵀx‖ for a unit x outside the span of U, if the solver had one to spare.
    """
    u = alone.u.vectors
    is_provable = min(corpus.shape) <= PROVABLE_SIDE

    def enough(bounds: Remainder) -> bool:
        is_late = bounds.steps >= PATIENCE
        if is_rough or bounds.low > limit:
            is_apart = bounds.low > limit or bounds.high <= (bounds.low + limit) / 2 or is_late
            return bounds.high <= bounds.low * (1 + CEILING) and is_apart
        is_near = not is_provable and is_late and bounds.high <= limit * (1 + CEILING)
        return bounds.high <= limit or is_near

    def proved(low: float, guess: float, steps: int) -> Missed | None:
        high = cholesky_bound(corpus, u, alone.image, omega, guess)
        # A Gram matrix cannot resolve values below about √ε · σ₁. There Lanczos says more.
        is_resolved = high <= (guess if low > limit else limit) * (1 + CEILING)
        return Missed(min(low, high), high, "shifted Cholesky", 0, steps) if is_resolved else None

    if is_provable and min(corpus.shape) > SMALL_SIDE:
        low = next_value or estimate(corpus, u, seed)
        if low and (missed := proved(low, low * (1 + CLOSE), 0)):
            return missed
    bounds = None if is_provable else _in_float32(corpus, alone, limit, enough, seed)
    bounds = bounds or lanczos_bound(corpus, u, enough, seed)
    if is_provable and (missed := proved(bounds.low, bounds.high, bounds.steps)):
        return missed
    return Missed(bounds.low, bounds.high, "Lanczos", FAILURE, bounds.steps)


def _in_float32(
    corpus: Corpus, alone: Summed, limit: float, enough: Callable[[Remainder], bool], seed: int
) -> Remainder | None:
    """The same chains, if the gap at the cut is far wider than float32's rounding, which is relative to σ₁."""
    slack = ROUNDING * float(np.finfo(np.float32).eps) * alone.rounding.top

    def widened(bounds: Remainder) -> Remainder:
        return replace(bounds, low=max(0.0, bounds.low - slack), high=bounds.high + slack)

    def done(bounds: Remainder) -> bool:
        return bounds.low + 5 * slack > limit or enough(widened(bounds))

    if not slack < limit * CEILING / 5:
        return None
    bounds = widened(lanczos_bound(corpus, alone.u.vectors.astype(np.float32), done, seed))
    return bounds if bounds.high <= limit and enough(bounds) else None
