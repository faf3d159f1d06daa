"""With how many digits an array was stored."""

from dataclasses import dataclass

import numpy as np

from lsi_audit.core.case import Array

SAMPLE = 10_000  # entries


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
    bits = next(bits for bits in range(8, 54) if not (mantissa * 2.0**bits % 1).any())
    fuzz = 2.0 ** (2 - bits) if bits > 20 else 0  # decimals that were then read as float32

    def places(y: Array) -> float:
        for count in range(2, 15):
            if (np.abs(y - y.round(count)) <= (fuzz + 1e-15) * np.abs(y)).all():
                return 0.5 * 10.0**-count
        return 0

    half = 2.0**-25 if bits <= 11 else 0  # float16 underflows early
    return Blur(max(places(x), half), max(2.0**-bits, places(x / 10 ** np.floor(np.log10(np.abs(x))))))
