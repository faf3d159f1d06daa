"""Each document and each term against its own size. One norm over the matrix cannot see a short document."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.noise import FEW, gaussian_limits
from lsi_audit.core.case import Array, Mask, lengths
from lsi_audit.files.labels import Axis

LEAST = 1e-4  # of its length: a smaller error moves no cosine by a tenth of the ceiling, so it is no damage
# Times the limit of Gaussian noise, as real tails are longer. The soak sets both: at half, it accuses sound indexes.
STORED = 2.5
LOOSE = 5


@dataclass(frozen=True, eq=False)
class Vectors:
    """The documents or the terms: Σvⱼ as stored against Uᵀaⱼ, or Σuᵢ as stored against Vᵀaᵢ."""

    kind: str
    axis: Axis
    length: Array  # in the corpus
    kept: Array  # the length of the vector that the corpus gives
    stored: Array  # and that of the one in the index
    unscaled: Array  # the same, with the power of Σ that it is stored with
    error: Array  # the distance between the two
    by_component: Array  # the same errors, as a norm for each component
    blur: Array  # how much of an error the stored digits explain
    rounding: float  # and how much a sound solver's rounding does

    @classmethod
    def of_terms(cls, axis: Axis, length: Array, right: Array, given: Array, blur: Array, rounding: float) -> Self:
        residuals = right - given
        stored = lengths(given, 1)
        return cls(
            kind="term",
            axis=axis,
            length=length,
            kept=lengths(right, 1),
            stored=stored,
            unscaled=stored,
            error=lengths(residuals, 1),
            by_component=lengths(residuals),
            blur=blur,
            rounding=rounding,
        )

    @cached_property
    def relative(self) -> Array:
        """0 for an empty one."""
        return np.divide(self.error, self.length, out=np.zeros_like(self.error), where=self.length > 0)

    @property
    def turn(self) -> Array:
        """The error against the vector's own length, where 1 means that nothing of it is right."""
        return np.fmin(self.error / np.maximum(self.kept, self.stored), 1)

    @cached_property
    def inexact(self) -> Mask:
        """Mark the vectors whose error exceeds their digits plus rounding, or is NaN."""
        return ~(self.error <= self.blur + self.rounding)

    @cached_property
    def off(self) -> Mask:
        """Mark the inexact ones whose error is also large enough to matter."""
        return self.error > self.blur + self.rounding + LEAST * self.length

    @cached_property
    def peers(self) -> Mask:
        """The others are zero whatever the noise is."""
        return (self.kept > self.rounding) & (self.length > 0)

    @property
    def inexact_share(self) -> float:
        return float(self.inexact[self.peers].mean()) if self.peers.any() else 0

    @property
    def is_coarse(self) -> bool:
        """Whether the digits of most leave room for an error that matters."""
        return bool(np.median(self.blur) > CEILING * np.median(self.length))

    @property
    def zeroed(self) -> Mask:
        """Exactly zero, which no looseness gives."""
        return self.off & (self.stored == 0)

    @cached_property
    def beyond_storage(self) -> Mask:
        limits = self._limits(FEW)
        if self.inexact_share < FEW and self.peers.any():
            # Its digits tell how the noise grows, but for a common factor, which is known only to the usual error.
            usual = [size * np.median((self.error / size)[self.peers]) for size in (self.kept, self.unscaled)]
            limits = np.minimum(limits, self.blur + np.fmax(*usual))
        return self.off & (self.error > STORED * limits)

    @cached_property
    def beyond_looseness(self) -> Mask:
        """A solver may be exact on some topics or on the newest documents, which then say nothing about the others."""
        return self.off & (self.error > LOOSE * self._limits(1 - FEW))

    def _limits(self, quantile: float) -> Array:
        sizes = [self.length, self.kept, self.unscaled]
        return gaussian_limits(self.error, sizes, self.peers, self.by_component, quantile)

    def describe(self, damaged: Mask) -> str:
        """The worst of those, by name."""
        at = int(np.where(damaged, np.where(self.length > 0, self.relative, 1), -1).argmax())
        what = f"is off by {self.relative[at]:.2g} of the {self.kind}'s length"
        if (zero := self.stored[at] == 0) or self.length[at] == 0:
            what = "is zero" if zero else f"is not zero, though the {self.kind} is empty"
        others = int(damaged.sum()) - 1
        more = f", and {others:,} more {'is' if others == 1 else 'are'} damaged" if others else ""
        return f"the vector of {self.kind} {self.axis.name(at)} {what}{more}"
