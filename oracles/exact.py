"""Every float64 is a rational number. These conversions lose nothing."""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpz_mat
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Interval = tuple[Fraction, Fraction]


def finite(value: ArrayLike, name: str, ndim: int) -> Array:
    """`value` as float64. An entry that float64 would round is refused: its answer would be another's."""
    given: Any = value.toarray() if hasattr(value, "toarray") else value
    if np.iscomplexobj(given):
        raise ValueError(f"{name} must be real")
    array = np.array(given, dtype=np.float64)
    if array.ndim != ndim or not array.size:
        raise ValueError(f"{name} must be {ndim}-D and not empty, but its shape is {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
    if getattr(given, "dtype", None) != np.float64 and (np.array(given, dtype=object) != array).any():
        raise ValueError(f"{name} holds an entry that is not exactly a float64")
    return array


def query_for(matrix: Array, query: ArrayLike) -> Array:
    vector = finite(query, "query", 1)
    if len(vector) != len(matrix):
        raise ValueError(f"query has length {len(vector)}, but the matrix has {len(matrix)} terms")
    return vector


def integers(matrix: Array) -> tuple[fmpz_mat, int]:
    """(Z, e) with matrix = Z · 2ᵉ and Z as small as it can be."""
    values, places = np.unique(matrix, return_inverse=True)
    ratios = [value.as_integer_ratio() for value in values.tolist()]
    exponent = min(((p & -p).bit_length() - q.bit_length() for p, q in ratios if p), default=0)
    up, down = max(-exponent, 0), max(exponent, 0)
    whole = np.array([(p << up) // (q << down) for p, q in ratios], dtype=object)
    return fmpz_mat(*matrix.shape, whole[places.ravel()].tolist()), exponent


def fraction(point: Any) -> Fraction:
    """An exact arb, or an mpf, as a Fraction."""
    mantissa, exponent = point.man_exp() if isinstance(point, arb) else point.man_exp
    magnitude = abs(int(mantissa)) * Fraction(2) ** int(exponent)
    return -magnitude if point < 0 else magnitude


def interval(ball: arb) -> Interval:
    middle, radius = fraction(ball.mid()), fraction(ball.rad())
    return middle - radius, middle + radius
