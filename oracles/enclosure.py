"""Proved enclosures of singular values, kept subspaces and cosines. Only exact and ball arithmetic count."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil, log2

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import ArrayLike

from oracles.errors import Unproved
from oracles.exact import Array, Interval, finite, interval, query_for
from oracles.spectrum import Spectrum

MAX_SIDE = 500  # the exact polynomial costs about the fourth power of the smaller side
MAX_ENTRIES = 5_000_000
MAX_BITS = 1 << 17


@dataclass(frozen=True, eq=False)
class Enclosure:
    """`values` holds every singular value, largest first.

    Each has a relative width of at most 10^-digits. Zeros are (0, 0), and ties share one interval.
    """

    values: tuple[Interval, ...]
    rank: int
    digits: int
    _matrix: Array = field(repr=False)
    _spectrum: Spectrum = field(repr=False)

    def check_rank(self, k: int) -> None:
        """Raise ValueError unless k has one kept space."""
        self._spectrum.kept(k)

    def projector(self, k: int) -> list[list[Interval]]:
        """UₖUₖᵀ, each entry within 10^-digits."""
        places, z = self._spectrum.kept(k), arb_mat(self._spectrum.z)

        def entries() -> list[arb]:
            weighted = self._weighted(places, 0)
            return (z * weighted * z.transpose() if self._spectrum.tall else weighted).entries()

        flat, m = self._tight(entries), len(self._matrix)
        return [flat[i * m : (i + 1) * m] for i in range(m)]

    def cosines(self, k: int, query: ArrayLike, scaling: float = 0) -> list[Interval | None]:
        """The cosine of Σᵖ⁻¹Uₖᵀq with each column of ΣᵖVₖᵀ, within 10^-digits; None where one is zero.

        Document j has the coordinates of the query aⱼ, so these are cosines in the form UₖΣ²ᵖ⁻²Uₖᵀ.
        """
        places = self._spectrum.kept(k)
        vectors = np.column_stack([self._matrix, query_for(self._matrix, query)])
        *empty, no_query = self._spectrum.misses(places, vectors)
        defined = [j for j, zero in enumerate(empty) if not zero and not no_query]
        block = arb_mat(self._spectrum.on_small_side(vectors))

        def entries() -> list[arb]:
            left = block.transpose().tolist()
            right = (self._weighted(places, arb(scaling) - 1) * block).transpose().tolist()

            def form(i: int, j: int) -> arb:
                return sum(x * y for x, y in zip(left[i], right[j], strict=True))

            return [form(j, -1) / (form(j, j) * form(-1, -1)).sqrt() for j in defined]

        found = dict(zip(defined, self._tight(entries), strict=True))
        return [found.get(j) for j in range(len(empty))]

    def _weighted(self, places: range, power: arb) -> arb_mat:
        """Σ λ^power · P over the kept eigenspaces of AAᵀ, as it acts on the smaller side."""
        return self._spectrum.weighted(places, power - int(self._spectrum.tall))

    def _tight(self, entries: Callable[[], list[arb]]) -> list[Interval]:
        return tighten(self._spectrum, entries, self.digits)


def enclose_svd(matrix: ArrayLike, digits: int = 50, on_slow: Callable[[], None] = lambda: None) -> Enclosure:
    """Intervals, at most 10^-digits · σ₁ wide, proved to hold the singular values. Or raise Unproved.

    `on_slow` is called before the exact polynomial is formed, which on a large matrix only ties need.
    """
    if not 1 <= digits <= 10_000:
        raise ValueError(f"digits must be between 1 and 10,000, not {digits}")
    shape = np.shape(matrix)
    if len(shape) == 2 and (min(shape) > MAX_SIDE or shape[0] * shape[1] > MAX_ENTRIES):
        raise Unproved(
            f"{shape[0]:,} × {shape[1]:,} is beyond exact algebra, "
            f"which takes a smaller side of {MAX_SIDE} and {MAX_ENTRIES:,} entries at most"
        )
    array, bits = finite(matrix, "matrix", 2), _bits(digits)
    spectrum = Spectrum(array, bits, on_slow)
    with ctx.workprec(bits + 16):
        distinct = [interval(ball.sqrt() * arb(2) ** spectrum.exponent) for ball in spectrum.eigenvalues]
    if any(high - low > low / 10**digits for low, high in distinct):
        raise Unproved("the roots could not be isolated tightly enough")
    values = [value for value, count in zip(distinct, spectrum.multiplicities, strict=True) for _ in range(count)]
    zeros = [(Fraction(0), Fraction(0))] * spectrum.nullity
    return Enclosure((*values, *zeros), spectrum.rank, digits, array, spectrum)


def tighten(spectrum: Spectrum, entries: Callable[[], list[arb]], digits: int) -> list[Interval]:
    """Evaluate `entries` at rising precision until every ball is at most 10^-digits wide."""
    bits = _bits(digits) + 96
    while bits <= MAX_BITS:
        spectrum.refine(bits)
        with ctx.workprec(bits):
            try:
                balls = entries()
                if all(ball.is_finite() and 2 * ball.rad() * 10**digits < 1 for ball in balls):
                    return [interval(ball) for ball in balls]
            except Unproved:
                pass  # a basis that is singular at this precision is not at a higher one
        bits *= 2
    raise Unproved(f"{MAX_BITS:,} bits were not enough")


def _bits(digits: int) -> int:
    return ceil(digits * log2(10)) + 8
