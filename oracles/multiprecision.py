"""mpmath's SVD, at a precision that resolves every singular value and every gap."""

from fractions import Fraction
from itertools import accumulate, pairwise
from math import ceil, log10

import numpy as np
from mpmath import mp
from numpy.typing import ArrayLike

from oracles.exact import finite, interval
from oracles.spectrum import Spectrum
from oracles.svd import Pair, Svd


def mpmath_svd(matrix: ArrayLike, digits: int = 50) -> Svd:
    """Values and vectors to `digits` digits or more. Exact algebra decides the rank and the ties."""
    a = finite(matrix, "matrix", 2)
    spectrum = Spectrum(a)
    working = max(digits, 50) + 6 + _digits_lost(spectrum)
    with mp.workdps(working):
        left, s, right = mp.svd_r(mp.matrix((a if spectrum.tall else a.T).tolist()))
    u, v = np.array(left.tolist(), dtype=object).T, np.array(right.tolist(), dtype=object)

    def pair(i: int) -> Pair:
        return (u[i], v[i]) if spectrum.tall else (v[i], u[i])

    counts = spectrum.multiplicities
    values = [s[end - 1] for end, count in zip(accumulate(counts), counts, strict=True) for _ in range(count)]
    return Svd(a, (*values, *[mp.zero] * spectrum.nullity), pair, working, "mpmath", exact_zeros=False)


def _digits_lost(spectrum: Spectrum) -> int:
    """log₁₀ of λ₁ over the smallest gap between eigenvalues of the Gram matrix, zero included."""
    ends = [*map(interval, spectrum.eigenvalues), (Fraction(0), Fraction(0))]
    ratios = (ceil(ends[0][1] / (above[0] - below[1])) for above, below in pairwise(ends))
    return ceil(log10(max(ratios, default=1)))
