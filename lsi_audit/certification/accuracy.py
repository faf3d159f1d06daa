"""How far an index is from the truth: bounded from its own residuals, or measured against an index of ours."""

from contextlib import suppress

import numpy as np

from lsi_audit.case import lengths
from lsi_audit.certification.index import Index
from lsi_audit.certification.inspection import Inspection
from oracles import Unproved
from oracles.corpus import Corpus
from oracles.ritz import top_space

CEILING = 1e-3  # the relative error in a value beyond which no index is called exact


def true_index(corpus: Corpus, k: int, seed: int) -> Inspection | None:
    """Our own index, if it passes the inspection that it is to be the standard for."""
    with suppress(Unproved):
        u, s = top_space(corpus, k, seed)
        own = Inspection(corpus, Index(u, s), seed + 1)
        if own.orthonormal.holds and own.converged and own.complete:
            return own
    return None


def bounded_errors(seen: Inspection) -> list[float]:
    """Relative to each value. A bound of 1 says nothing: that value is too small for its square to show."""
    s, (low, high) = seen.index.s, seen.ritz.enclosures(seen.missed.hidden)
    return np.fmin(np.maximum(high - s, s - low) / low, 1).tolist()


def measured_errors(seen: Inspection, truth: Inspection) -> tuple[list[float], list[float]]:
    """The error of each value, or the shortfall of its vector if that is more; and each true vector's angle."""
    true, u = truth.index.s, truth.index.u
    errors = np.maximum(np.abs(seen.index.s - true), true - seen.held)
    # Rounding is relative to σ₁, so for a tiny value it is no error.
    rounding = min(seen.delta, 200 * seen.eps * seen.top) + 2 * truth.delta
    errors = np.where((errors <= rounding) & (true < rounding / CEILING), 0, errors / np.maximum(true, rounding))
    return errors.tolist(), lengths(u - seen.index.u @ (seen.index.u.T @ u)).tolist()
