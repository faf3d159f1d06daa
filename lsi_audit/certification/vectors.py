"""Each document and each term against its own size. One norm over the matrix cannot see a short document."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lsi_audit.core.case import Array, Mask, lengths
from lsi_audit.files.labels import Axis

FAR = 20  # times the error of its peers
RUINED = 0.7  # of the vector itself: such an error needs no peers to be damage
LEAST = 1e-4  # of its length: a smaller error is no damage, however exact the others are
GRAINS = 6  # times the usual noise, which storage may reach in one vector
COARSEST = 0.03  # a usual error above this is not taken for the noise of storage


@dataclass(frozen=True, eq=False)
class Vectors:
    """The documents or the terms: Σvⱼ as stored against Uᵀaⱼ, or Σuᵢ as stored against Vᵀaᵢ."""

    kind: str
    axis: Axis
    length: Array  # in the corpus
    kept: Array  # the length of the vector that the corpus gives
    stored: Array  # and that of the one in the index
    error: Array  # the distance between the two
    blur: Array  # how much of that storage explains
    noise: float  # and how much a sound solver's rounding does
    grain: float = 0  # of its length: the usual noise of storage, as the residuals show it

    @classmethod
    def of(cls, kind: str, axis: Axis, length: Array, right: Array, given: Array, blur: Array, noise: float) -> Self:
        return cls(kind, axis, length, lengths(right, 1), lengths(given, 1), lengths(right - given, 1), blur, noise)

    @cached_property
    def relative(self) -> Array:
        """0 for an empty one."""
        return np.divide(self.error, self.length, out=np.zeros_like(self.error), where=self.length > 0)

    @property
    def turn(self) -> Array:
        """The error against the vector's own length, where 1 means that nothing of it is right."""
        return np.fmin(self.error / np.maximum(self.kept, self.stored), 1)

    @property
    def inexact(self) -> Mask:
        """By more than storage and rounding. A NaN is."""
        return ~(self.error <= self.blur + self.noise)

    @cached_property
    def unexplained(self) -> Mask:
        return self.error > self.blur + self.noise + (LEAST + GRAINS * self.grain) * self.length

    @property
    def holds_closely(self) -> bool:
        """For every one, and to so many digits that damage on the other side would show here."""
        return not self.inexact.any() and bool(np.median(self.blur + self.noise) < LEAST * np.median(self.length))

    @cached_property
    def zeroed(self) -> Mask:
        """Exactly: an update that truncates may all but lose a stray term."""
        return (self.stored == 0) & (self.kept > self.blur + LEAST * self.length)

    def outliers(self, accuracy: float, last: float) -> Mask:
        """Ruined or far more wrong than most, and more wrong than that error in the values explains.

        The error in a Ritz value is of second order in its vector's. So a relative error e explains about 2√e of
        the length, or of σₖ = `last` where a short one has leaked into a component.
        """
        peers = self.length > 0
        if not peers.any():
            return self.unexplained
        usual, share = (np.quantile(x[peers], 0.75) for x in (self.error, self.relative))
        size = np.minimum(usual, share * np.median(self.length[peers]))
        far = self.error > FAR * np.maximum(size, share * self.length)
        far |= self.turn > RUINED
        return self.unexplained & far & (self.error > 2 * accuracy**0.5 * np.maximum(self.length, last))

    @cached_property
    def astray(self) -> Mask:
        """Pointing elsewhere, where nine in ten point the right way and have a quarter of its error or less."""
        peers = (self.kept > 0) & (self.stored > 0)
        if peers.sum() < 100:  # too few to say what is usual
            return np.zeros_like(peers)
        cosine = (self.kept**2 + self.stored**2 - self.error**2) / (2 * self.kept * self.stored)
        far = self.relative > 4 * np.quantile(self.relative[peers], 0.9)
        share = self.kept / self.length
        clear = share > np.quantile(share[peers], 0.01) / 2
        # A truncated update may fade a vector, but does not turn it
        clear &= self.stored > self.kept / 4
        return peers & self.unexplained & far & clear & (cosine < 0.5) & (np.quantile(cosine[peers], 0.1) > 0.9)

    def describe(self, damaged: Mask) -> str:
        """The worst of those, by name."""
        at = int(np.where(damaged, np.where(self.length > 0, self.relative, 1), -1).argmax())
        what = f"is off by {self.relative[at]:.2g} of the {self.kind}'s length"
        if (zero := self.stored[at] == 0) or self.length[at] == 0:
            what = "is zero" if zero else f"is not zero, though the {self.kind} is empty"
        others = int(damaged.sum()) - 1
        more = f", and {others:,} more {'is' if others == 1 else 'are'} damaged" if others else ""
        return f"the vector of {self.kind} {self.axis.name(at)} {what}{more}"


def with_their_grain(documents: Vectors, terms: Vectors) -> list[Vectors]:
    """A solver keeps one side to rounding, so the usual error of the better side is that of storage."""
    turns = [side.turn[side.kept > 0] for side in (documents, terms)]
    if not all(map(len, turns)):
        return [documents, terms]
    usual = min(float(np.median(turn)) for turn in turns)
    # Noise reaches every vector of both sides, and damage leaves some as they were.
    is_noise = usual < COARSEST and all(np.quantile(turn, 0.25) > usual / FAR for turn in turns)
    return [replace(side, grain=usual if is_noise else 0) for side in (documents, terms)]
