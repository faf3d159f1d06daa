"""The ways in which a model takes in more documents. With A its corpus so far, and D the new documents:"""

from enum import StrEnum
from typing import Literal


class Update(StrEnum):
    REFIT = "refit"  # the truncated SVD of [A D], with the weights computed again
    SVD = "svd"  # that of [Aₖ D]
    FOLD_IN = "fold-in"  # U and Σ as before, with D projected
    PERIODIC = "periodic"  # a refit on the documents up to some point, with the later ones folded in
    STALE = "stale"  # a mistake: the old weights in a refit, or the old index as it was
    CHANGED = "changed"  # U and Σ as before, though some of A was deleted or replaced


STEADY = (Update.REFIT, Update.SVD, Update.FOLD_IN)  # the same at every step
CLAIMABLE = (*STEADY, Update.PERIODIC)
Drifted = Literal["folded in", "updated", "stale", "changed"]
AS_DRIFT: dict[Update, Drifted] = {
    Update.SVD: "updated",
    Update.FOLD_IN: "folded in",
    Update.STALE: "stale",
    Update.CHANGED: "changed",
}  # in a certificate
