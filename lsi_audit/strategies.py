"""Hypothesis strategies, for your own properties: the families, and the changes that the checks make to a case."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from lsi_audit.cases import changes
from lsi_audit.cases.drawing import drawn
from lsi_audit.cases.families import FAMILIES
from lsi_audit.core.case import Array, Case
from lsi_audit.core.errors import UsageError


def cases(*families: str) -> st.SearchStrategy[Case]:
    """Cases from the named families, or from all that mpmath or a closed form reaches."""
    drawable = [name for name, family in FAMILIES.items() if not (family.rungs or family.fixed)]
    if unknown := set(families) - set(drawable):
        raise UsageError(f"no family that can be drawn is named {min(unknown)!r}; there are {', '.join(drawable)}")
    names = families or [name for name in drawable if not FAMILIES[name].one_fit]
    return st.one_of([drawn(FAMILIES[name].recipe) for name in names])


def permutations(size: int) -> st.SearchStrategy[NDArray[np.intp]]:
    """Orders of so many terms or documents, other than the given one."""
    return _of(changes.permutation, size)


def sign_flips(size: int) -> st.SearchStrategy[Array]:
    """Vectors of ±1 with at least one −1."""
    return _of(changes.signs, size)


def scalings(array: Array, dtype: Any = np.float64) -> st.SearchStrategy[int]:
    """Powers p for `np.ldexp(array, p)`, which keeps its largest entry normal and finite, up to the very edge."""
    form = np.finfo(dtype)
    anywhere = _of(changes.power, array, form.minexp + 1, form.maxexp)
    return anywhere | _of(changes.power, array, form.maxexp - 2, form.maxexp)


def views(array: Array) -> st.SearchStrategy[Array]:
    """Equal arrays that are strided, reversed or in Fortran's order."""
    return _of(changes.view, array)


def _of[T](change: Callable[..., T], *arguments: Any) -> st.SearchStrategy[T]:
    return drawn(lambda pick: change(pick, *arguments))
