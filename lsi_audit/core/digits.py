"""With how many digits an array was stored."""

from dataclasses import dataclass

import numpy as np

from lsi_audit.core.case import Array

SAMPLE = 10_000  # entries
ROWS = 1000  # in which a grid is looked for
LEVELS = 4  # gaps that must be multiples of the least. Entries on no grid pass that once in 50³ times


@dataclass(frozen=True)
class Blur:
    """Rounding for storage moved no entry x by more than `absolute` + `relative` · |x|."""

    absolute: float
    relative: float

    def of_unit(self, entries: int) -> float:
        """The most that it moved a vector of length 1."""
        return self.relative + self.absolute * entries**0.5


def blur(array: Array) -> Blur:
    """The coarsest grid that a sample lies on: of decimal places, significant digits or bits."""
    x = array[:: max(1, array.size // SAMPLE)].ravel()
    x = x[x != 0]
    mantissa = np.frexp(x)[0]
    used = np.bitwise_or.reduce((np.abs(mantissa) * 2.0**53).astype(np.int64), initial=2**45)
    bits = 54 - int(used & -used).bit_length()  # at least 8
    fuzz = 2.0 ** (2 - bits) if bits > 20 else 0  # decimals that were then read as float32

    def places(y: Array) -> float:
        for count in range(2, 15):
            if (np.abs(y - y.round(count)) <= (fuzz + 1e-15) * np.abs(y)).all():
                return 0.5 * 10.0**-count
        return 0

    half = 2.0**-25 if bits <= 11 else 0  # float16 underflows early
    return Blur(max(places(x), half), max(2.0**-bits, places(x / 10 ** np.floor(np.log10(np.abs(x))))))


def on_any_grid(columns: Array, scale: Array | float = 1) -> Blur:
    """The same for vectors, where a quantiser may give each column a step of its own. They are read times `scale`."""
    digits = blur(columns)
    if are_codes(columns):  # whose bits say nothing
        digits = Blur(0.5, 0)
    sample = columns[:: 1 + len(columns) // ROWS]
    gaps = np.diff(np.sort(sample.T))
    steps = np.array([_step(column[column > 0]) for column in gaps])
    halves = np.maximum(steps / 2 if steps.any() and np.median(steps) > 0 else 0, digits.absolute) * scale
    absolute = float(np.sqrt(np.mean(np.square(halves))))
    if absolute > digits.absolute or are_codes(columns):
        return Blur(absolute, digits.relative)
    # Or it gives each row a step of its own, in proportion to its largest entry.
    shares = np.abs(sample) / np.abs(sample).max(axis=1, keepdims=True).clip(min=1e-300)
    levels = np.unique(shares.round(6))
    row_step = _step(np.diff(levels)) if len(levels) <= 2**8 else 0
    return Blur(absolute, max(digits.relative, row_step / 2 * columns.shape[1] ** 0.5))


def are_codes(array: Array) -> bool:
    """Whether it holds the whole numbers of a quantiser."""
    return bool(max(array.max(), -array.min()) > 1 and not (array[:ROWS] % 1).any() and not (array % 1).any())


def _step(gaps: Array) -> float:
    """The spacing of the levels that have those gaps between them, or 0 if they are too few or uneven."""
    if len(gaps) < LEVELS:
        return 0
    multiples = gaps / gaps.min()
    is_even = multiples.max() < 2**16 and np.abs(multiples - multiples.round()).max() < 0.01
    return float(gaps.min()) if is_even else 0
