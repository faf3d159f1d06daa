"""An index's document vectors, and the scaling in which they were stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, lengths, shift
from oracles.shards import DOCUMENTS

SCALINGS = (0, 1, 0.5, -1, 2)


@dataclass(frozen=True, eq=False)
class Stored:
    """A row for each document, in memory or on disk, in whatever format. Rows are read as they are needed."""

    values: Any
    order: Any = None  # of the components

    def __getitem__(self, span: slice) -> Array:
        """With zeros for documents past its end."""
        rows = np.zeros((span.stop - span.start, self.values.shape[1]))
        found = self.values[span]
        rows[: len(found)] = found if self.order is None else found[:, self.order]
        return rows

    def some(self, numbers: Any) -> Array:
        """Those rows, which are in rising order."""
        starts = np.unique(numbers // DOCUMENTS) * DOCUMENTS
        parts = np.split(numbers, np.searchsorted(numbers, starts[1:]))
        return np.vstack([self[part[0] : part[-1] + 1][part - part[0]] for part in parts])


@dataclass(frozen=True)
class Convention:
    """Document j was stored as Σᵖvⱼ, and perhaps then divided by its length."""

    scaling: float
    normalised: bool

    def __str__(self) -> str:
        form = {0.0: "V", 1.0: "VΣ"}.get(self.scaling, f"VΣ^{self.scaling:g}")
        return form + ", normalised" * self.normalised

    def restored(self, stored: Array, atu: Array, s: Array, exponent: int) -> Array:
        """As VΣᵖ in the units of the scaled corpus. Normalising loses each length, so the corpus gives it back."""
        if not self.normalised:
            return shift(stored, -self.scaling * exponent)
        return stored * lengths(atu * power(s, self.scaling - 1), 1)[:, None]


def convention(stored: Array, atu: Array, s: Array, exponent: int, scaling: float) -> Convention:
    """The one that brings some documents nearest to UᵀA. Each counts for no more than its size, however damaged."""
    size = lengths(atu, 1)
    norms = lengths(stored, 1)
    unit = norms.any() and np.median(np.abs(norms[norms > 0] - 1)) < 0.01

    def given(candidate: Convention) -> Array:
        return candidate.restored(stored, atu, s, exponent) * power(s, 1 - candidate.scaling)

    candidates = [
        Convention(p, normalised) for normalised in [False, True][: 1 + bool(unit)] for p in (*SCALINGS, scaling)
    ]

    def misfit(candidate: Convention) -> float:
        errors = lengths(given(candidate) - atu, 1)
        wild = np.mean(~(errors <= 2 * size + 1e-6 * size.max()))  # which only breaks a tie
        return float(np.fmin(errors, size).sum() / (size.sum() or 1) + 1e-3 * wild)

    misfits = [misfit(candidate) for candidate in candidates]
    if not min(misfits) < 0.3:
        # they may be other documents' vectors, which still shows in the size of each column
        misfits = [np.fmin(np.abs(np.log(lengths(given(c)) / lengths(atu))), 99).sum() for c in candidates]
    if ((s <= 1e-12 * s[0]) & (lengths(stored) <= 1e-12 * lengths(stored).max())).any():
        # so V was multiplied by Σ
        misfits = [x if c.scaling else 2 * x + 1e-13 for c, x in zip(candidates, misfits, strict=True)]
    # The plainest that fits about as well as any.
    return next(c for c, x in zip(candidates, misfits, strict=True) if x <= 1.1 * min(misfits) + 1e-14)


def power(s: Array, p: float) -> Array:
    return np.where(s > 0, s**p, float(p == 0))
