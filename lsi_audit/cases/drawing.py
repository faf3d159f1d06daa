"""A recipe as a Hypothesis strategy."""

from collections.abc import Callable

from hypothesis import strategies as st

from lsi_audit.cases.recipes import Pick


@st.composite
def drawn[T](draw: st.DrawFn, recipe: Callable[[Pick], T]) -> T:
    return recipe(lambda low, high: draw(st.integers(low, high)))
