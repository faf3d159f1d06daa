"""Below which sizes a value of an index is only noise, because k is past the corpus's rank."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lsi_audit.certification.sums import Summed, Sums
from lsi_audit.core.case import Array, shift
from lsi_audit.core.digits import Blur
from oracles.corpus import Corpus
from oracles.ritz import triplets
from oracles.shards import Shard

# δ is relative to σ₁, so in float32, or beside one huge entry, it can exceed σₖ. No index is called exact with
# a relative error above this in a value, in what it leaves out, or in a cosine.
CEILING = 1e-3


@dataclass(frozen=True)
class Floors:
    """All are 0 unless U holds every document whole."""

    storage: float = 0  # an error that rounding and storage explain
    index: float = 0  # a value of the index up to this is noise. It never reaches one that the corpus really has
    rank: float = 0  # a true value up to this is past the rank: the rounding of the corpus's entries could make it
    own: float = 0  # an error that our own float64 could make

    @classmethod
    def of(cls, corpus: Corpus, alone: Summed, sums: Sums, in_u: Blur) -> Self:
        rounding = alone.rounding
        storage = rounding.noise
        if alone.orthonormality(alone.u).margin > 1:
            storage += 2 * rounding.top * in_u.of_unit(corpus.shape[0])
        if max(sums.unheld.values()) > max(CEILING, storage / rounding.top) ** 2:
            return cls()
        own = replace(rounding, format=np.finfo(np.float64)).noise
        rank = rounding.noise if own < rounding.noise and _was_float32(corpus) else own
        # By interlacing, the corpus has values at least as large as those in the span of U.
        spanned = triplets(corpus, np.linalg.qr(alone.u.vectors)[0])[1]
        least_real = spanned[spanned > rank].min(initial=np.inf)
        return cls(storage, float(min(storage, max(least_real / 2, rank))), rank, own)

    def noise_in(self, values: Array) -> Array:
        """For each of those true values, an error that does not count.

        Past the rank that is the index's floor. Just short of it, float64 cannot tell the value itself to the ceiling.
        """
        unresolved = np.where(values * CEILING < self.own, self.own, 0)
        return np.where(values <= self.rank, self.index, unresolved)


def _was_float32(corpus: Corpus) -> bool:
    """Whether it has fractions, all of which float32 holds."""
    beyond_float32, fractions = corpus.total(_count_entries, corpus.exponent)
    return fractions > 0 and beyond_float32 == 0


def _count_entries(shard: Shard, exponent: int) -> tuple[int, int]:
    """How many entries float32 cannot hold, and how many are not whole numbers."""
    entries = shard.rows.data
    return int(np.count_nonzero(entries != entries.astype(np.float32))), int(
        np.count_nonzero(shift(entries, exponent) % 1)
    )
