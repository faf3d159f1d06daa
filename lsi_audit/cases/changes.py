"""Changes to a case whose effect on the answer is known. The checks and the public strategies both draw these."""

import numpy as np
from numpy.typing import NDArray

from lsi_audit.cases.recipes import Pick, one_of
from lsi_audit.core.case import Array


def permutation(pick: Pick, size: int) -> NDArray[np.intp]:
    """An order of so many things, which is not the given one if there is another."""
    order = np.arange(size)
    for i in range(size - 1):
        j = pick(i, size - 1)
        order[i], order[j] = order[j], order[i]
    return order if (order != np.arange(size)).any() else order[::-1]


def signs(pick: Pick, size: int) -> Array:
    """±1, at least one of them negative."""
    flips = np.array([1.0 - 2 * pick(0, 1) for _ in range(size)])
    flips[pick(0, size - 1)] = -1
    return flips


def power(pick: Pick, array: Array, lowest: int, highest: int) -> int:
    """A power of two that brings the largest entry to just below 2^e, for some e from `lowest` to `highest`."""
    return pick(lowest, highest) - int(np.frexp(np.abs(array).max())[1])


def view(pick: Pick, array: Array) -> Array:
    """An equal array with another layout in memory. What lies between its entries is NaN."""
    steps = [one_of(pick, [1, 2, -1, 3]) for _ in array.shape]
    order = "F" if pick(0, 1) or set(steps) == {1} else "C"
    base = np.full(array.shape, np.nan).repeat(abs(steps[0]), 0)
    for axis, step in enumerate(steps[1:], 1):
        base = base.repeat(abs(step), axis)
    seen = (np.asfortranarray(base) if order == "F" else base)[tuple(slice(None, None, step) for step in steps)]
    seen[...] = array
    return seen
