"""The measurements of an index for its certificate, each with what is proved if our own rounding is counted."""

import numpy as np

from lsi_audit.certification.inspection import Inspection
from lsi_audit.core.measurement import Measurement
from lsi_audit.records.certificate import Bound, Missed
from oracles.verified import gamma, size


def bounds(seen: Inspection, missed: Missed) -> list[Bound]:
    """Relative to σ₁, or to its square."""
    top = seen.rounding.top
    rows = []
    for name, factors in (seen.pairs or {"": seen.alone}).items():
        prefix = f"{name}: " if len(seen.pairs) > 1 else ""
        omegas = [seen.omega]
        if factors.member:
            omegas.append(factors.member.gram.defect()[1])
        for basis, omega in zip(factors.bases, omegas, strict=True):
            rows.append(_bound(prefix, factors.orthonormality(basis), 1, omega))
        if factors.v is None:
            values, outside, across = factors.invariance(missed.found)
            rows.append(_bound("", values, top))
            rows.append(_bound("", outside, top**2, seen.ritz().residual))
            rows.append(_bound("", across, top**2))
            continue
        for basis, error in zip(factors.bases, (seen.corpus.error, seen.corpus.transposed_error), strict=True):
            computed = size(factors.misfits[basis.name].max(keepdims=True))
            our_rounding = (error + gamma(2) * seen.s[0]) * (1 + max(omegas))
            rows.append(_bound(prefix, factors.residual(basis), top, computed + our_rounding))
    return rows


def _bound(prefix: str, found: Measurement, unit: float, proved: float = np.inf) -> Bound:
    observed, allowed = (min(1e300, x / unit) for x in (found.observed, found.allowed))
    return Bound(prefix + found.what, observed, allowed, float(proved / unit) if proved < np.inf else None)
