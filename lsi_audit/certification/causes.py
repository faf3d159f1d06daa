"""Why an index is wrong. Each cause is read from the numbers, and an approximate index has none."""

import numpy as np

from lsi_audit.case import Array
from lsi_audit.certification.inspection import Inspection


def malformed(seen: Inspection) -> str | None:
    """A fault that leaves nothing else worth measuring."""
    s, errors = seen.index.s, np.abs(np.nan_to_num(seen.defect, nan=np.inf))
    if not seen.orthonormal.holds or not seen.omega < 0.5:
        off = np.triu(errors, 1)
        i, j = np.unravel_index(off.argmax(), off.shape)
        if errors.diagonal().max() < 1e-3 and off[i, j] > 1 - 1e-3:
            return f"component {j + 1} duplicates component {i + 1}"
        if errors.diagonal().max() > max(off[i, j], 1e-3):
            return f"column {errors.diagonal().argmax() + 1} of U does not have length 1"
        single = errors.max() < 1e-5 and seen.index.precision == "float64"
        hint = "; if it was computed or saved with about 7 digits, pass --precision float32" if single else ""
        return f"U is not orthonormal: UᵀU − I reaches {errors.max():.2g}{hint}"
    if s[-1] < 0:
        return "a singular value is negative"
    if not s[0] <= 2 * seen.corpus.size:
        return "σ₁ is larger than the whole corpus, in Frobenius norm: was it fitted with another weighting?"
    return None


def inconsistent(seen: Inspection) -> str | None:
    """A broken promise that every solver makes, approximate or not."""
    s, n = seen.index.s, seen.corpus.shape[1]
    if not seen.values.holds and (count := _trained_on(seen)):
        return f"it was fitted on {count:,} of the {n:,} documents"
    if seen.with_v:
        folded, left, orthonormal = (bound.holds for bound in seen.with_v)
        if not folded and not (left and orthonormal):
            return "V is not orthonormal" if left else "neither Av = σu nor Aᵀu = σv holds"
        if not orthonormal and seen.values.holds and all(bound.holds for bound in seen.invariant):
            return "V is not orthonormal"
    excess = s - seen.held
    if not seen.values.holds and all(bound.holds for bound in seen.invariant):
        return f"the vectors are singular vectors, but value {np.abs(excess).argmax() + 1} is not its vector's"
    if excess.max() > 2 * seen.delta:  # either residual implies σ ≤ ‖Aᵀu‖
        return f"value {excess.argmax() + 1} is more than its vector holds of this corpus: was it fitted on another?"
    return None


def skipped(seen: Inspection, true: Array) -> str:
    """For true triplets that are not the largest: the first true value that the index lacks."""
    short = true - seen.held
    return f"component {np.argmax(short >= min(seen.resolution, short.max())) + 1} is missing"


def _trained_on(seen: Inspection) -> int:
    """The number of documents that the model reports, or of leading ones that give exactly its values."""
    s, w, n = seen.index.s, seen.ritz.w, seen.corpus.shape[1]
    if 0 < seen.index.trained_on < n:
        return seen.index.trained_on
    energy = np.cumsum(np.einsum("ij,ij->i", w, w))
    count = int(np.abs(energy - s @ s).argmin()) + 1
    held = np.sqrt(np.einsum("ij,ij->j", w[:count], w[:count]))
    return count if count < n and np.abs(held - s).max() <= 2 * seen.delta else 0
