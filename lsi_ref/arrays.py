"""Turn the caller's input into private float64 arrays, or say why not."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

MAX_ENTRIES = 4096
MAX_VALUE = 1e6
LIFT = "fit(matrix, k, limits=False) lifts this limit"


def checked(value: Any, name: str, ndim: int, *, limits: bool, signed: bool = False) -> Array:
    """A float64 copy of `value`. Every refusal is a ValueError that names the cause."""
    try:
        with np.errstate(over="ignore", under="ignore"):
            array = np.array(_numbers(value, name, ndim, ndim, limits), dtype=np.float64)
    except OverflowError:
        raise ValueError(f"{name} must be finite in float64") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite: it holds NaN or infinity")
    if not signed and (array < 0).any():
        raise ValueError(f"{name} must be non-negative: it holds a negative entry")
    if limits and (array > MAX_VALUE).any():
        raise ValueError(f"{name} has an entry above {MAX_VALUE:,.0f}; {LIFT}")
    return array


def checked_query(value: Any, terms: int, *, limits: bool, signed: bool = False) -> Array:
    query = checked(value, "query", 1, limits=limits, signed=signed)
    if len(query) != terms:
        raise ValueError(f"query has length {len(query)}, but the matrix has {terms} terms")
    return query


def checked_integer(value: Any, name: str, least: int) -> int:
    if not _is_number(value) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def normalised(array: Array) -> tuple[Array, int]:
    """(x, e) with array = x · 2ᵉ and the largest |x| in [½, 1), so that x is safe to square."""
    exponent = int(np.frexp(np.abs(array).max())[1])
    return np.ldexp(array, -exponent), exponent


def unit(vector: Array) -> Array:
    scaled = normalised(vector)[0]
    return scaled / np.linalg.norm(scaled)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def _numbers(value: Any, name: str, ndim: int, depth: int, limits: bool) -> Any:
    """Walk exactly `depth` levels. NumPy alone would turn [1, True] into numbers and follow a cycle."""
    if isinstance(value, np.ma.MaskedArray):
        raise ValueError(f"{name} must not be a masked array")
    if hasattr(value, "__array__") and not np.isscalar(value):
        value = np.asarray(value)
        value = value if value.ndim else value[()]
    if isinstance(value, list | tuple | range | np.ndarray) != (depth > 0):
        raise ValueError(f"{name} must be a {ndim}-D array of numbers: it is too deep or too shallow")
    if depth == 0:
        if not _is_number(value):
            kind = {bool: "boolean", np.bool_: "boolean", str: "string", np.str_: "string"}.get(type(value))
            raise ValueError(f"{name} must hold real numbers, not a {kind or type(value).__name__}")
        return value
    if len(value) == 0:
        raise ValueError(f"{name} must not be empty")
    if limits and len(value) > MAX_ENTRIES:
        raise ValueError(f"{name} has more than {MAX_ENTRIES:,} entries; {LIFT}")
    fits = isinstance(value, np.ndarray) and value.size > 0 and not (limits and value.size > MAX_ENTRIES)
    if fits and value.dtype.kind in "iuf" and value.ndim == depth:
        return value
    rows: list[Any] = []
    for item in value:
        rows.append(_numbers(item, name, ndim, depth - 1, limits))
        if depth == 2 and len(rows[-1]) != len(rows[0]):
            raise ValueError(f"{name} must be rectangular: its rows are ragged")
        if depth == 2 and limits and len(value) * len(rows[0]) > MAX_ENTRIES:
            raise ValueError(f"{name} has more than {MAX_ENTRIES:,} entries; {LIFT}")
    return rows
