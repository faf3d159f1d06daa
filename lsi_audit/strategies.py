"""The families as Hypothesis strategies, for your own properties. Each draws a `Case`."""

from hypothesis import strategies as st

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.recipes import Recipe
from lsi_audit.core.case import Case
from lsi_audit.core.errors import UsageError


def cases(*families: str) -> st.SearchStrategy[Case]:
    """Cases from the named families, or from all of them."""
    if unknown := set(families) - set(FAMILIES):
        raise UsageError(f"no family is named {min(unknown)!r}; there are {', '.join(FAMILIES)}")
    return st.one_of([_drawn(FAMILIES[name].recipe) for name in families or FAMILIES])


@st.composite
def _drawn(draw: st.DrawFn, recipe: Recipe) -> Case:
    return recipe(lambda low, high: draw(st.integers(low, high)))
