"""The one reader of fitted objects: what each holds, and what that means.

A member has a name, which is its owner's, and a role, which is ours. `Vt` and `vh` both have the role `vt`.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, lengths
from lsi_audit.core.errors import printable

ARRAYS = ("u", "s", "vt", "documents")
METHODS = ("reconstruct", "project", "similarities", "search")
ARGUMENTS = {
    "reconstruct": 0,
    "project": 1,
    "similarities": 1,
    "search": 2,
    "add_documents": 1,
    "merge": 1,
    "vectorize": 1,
}

# By name, in lower case
ROLES = {role: role for role in (*ARRAYS, *ARGUMENTS)} | {
    "v": "vt",
    "vh": "vt",
    "v_t": "vt",
    "doc_vectors": "documents",
    "document_vectors": "documents",
}
# Names that may mean something else. They are not read, and get a note.
LOOKALIKES = {
    "vectorise": "vectorize",
    "sigma": "s",
    "similarity": "similarities",
    "add_document": "add_documents",
    "add_docs": "add_documents",
}


def members(model: Any) -> dict[str, Any]:
    """Each member that has a role, by its own name. A tuple's factors and a library's get our names."""
    found = {}
    for name in _names(model):
        value = model.get(name) if isinstance(model, Mapping) else getattr(model, name, None)
        if value is not None and not is_text(value):
            found[name] = value
    if isinstance(model, tuple | list) and len(model) in (2, 3) and "documents" not in found:
        factors = {role: value for role, value in zip(ARRAYS, model, strict=False) if value is not None}
        return factors | {name: value for name, value in found.items() if role_of(name) not in ARRAYS}
    return library_factors(model) | found


def role_of(name: str) -> str | None:
    return ROLES.get(name.lower())


def by_role(found: Mapping[str, Any]) -> dict[str, str]:
    """For each role, the name of the member that fills it. Our own spelling comes before any other."""
    names: dict[str, str] = {}
    for name in sorted(found, key=lambda name: (name not in ROLES.values(), name.lower() == "v")):
        if role := role_of(name):
            names.setdefault(role, name)
    return names


def library_factors(model: Any) -> dict[str, Any]:
    """U and s of a fitted model of scikit-learn or gensim."""
    if hasattr(model, "components_") and hasattr(model, "singular_values_"):
        return {"u": model.components_.T, "s": model.singular_values_}
    if hasattr(model, "num_topics") and getattr(getattr(model, "projection", None), "u", None) is not None:
        return {"u": model.projection.u[:, : model.num_topics], "s": model.projection.s[: model.num_topics]}
    return {}


def other_members(model: Any) -> dict[str, Any]:
    """What has no role: a mapping's other entries, or an object's other arrays."""
    if isinstance(model, Mapping):
        entries = {name: value for name, value in model.items() if isinstance(name, str) and value is not None}
        return {name: value for name, value in entries.items() if not role_of(name) or is_text(value)}
    attributes = model._asdict() if hasattr(model, "_asdict") else getattr(model, "__dict__", {})
    return {
        name: value
        for name, value in attributes.items()
        if not role_of(name)
        and (hasattr(value, "shape") or _is_table(value))
        and not (isinstance(model, tuple) and any(value is factor for factor in members(model).values()))
        and name not in ("components_", "singular_values_")
    }


def method(model: Any, role: str) -> Callable[..., Any] | None:
    """The method in that role, unless it cannot be called as ours is."""
    for name in _names(model):
        if role_of(name) == role:
            function = model.get(name) if isinstance(model, Mapping) else getattr(model, name, None)
            if takes(function, ARGUMENTS[role]):
                return function
    return None


def takes(function: Any, arguments: int) -> bool:
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except TypeError:
        return False
    except ValueError:
        pass  # compiled code may have no signature
    return True


def is_text(value: Any) -> bool:
    """Whether it is a list, a tuple, an array or a Series of texts."""
    is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
    return is_sequence and not hasattr(value, "nnz") and len(value) > 0 and isinstance(next(iter(value)), str | bytes)


def unread_notes(model: Any) -> Iterator[str]:
    """A note for each member that looks like one of ours and is not read."""
    if isinstance(model, tuple | list):
        return
    found = members(model)
    read = by_role(found)
    for name in map(str, model) if isinstance(model, Mapping) else dir(model):
        role = role_of(name)
        if role in ARGUMENTS and name in found and not method(model, role):
            yield f"Its {name} is not checked, as it cannot be called with {ARGUMENTS[role]} arguments."
        elif role and name not in found and is_text(getattr(model, name, None)):
            yield f"Its {name} are not checked, as they are texts."
        elif not role and not name.startswith("_"):
            bare = name.lower().rstrip("_")
            meant = LOOKALIKES.get(bare) or role_of(bare)
            if meant and meant not in read:
                yield f"Its {printable(name, 60)} is not checked. If it is what we call {meant}, give it that name."


def _names(model: Any) -> list[str]:
    """Ours, which an object may serve without listing them, and then any other spelling that it has."""
    listed = model if isinstance(model, Mapping) else dir(model)
    return _with_a_role(tuple(listed))


@lru_cache(maxsize=16)
def _with_a_role(listed: tuple[Any, ...]) -> list[str]:
    spelled = [name for name in listed if isinstance(name, str) and name.lower() in ROLES]
    return list(dict.fromkeys([*ARRAYS, *ARGUMENTS, *spelled]))


def _is_table(value: Any) -> bool:
    """Whether it is a list of rows of numbers."""
    if not (isinstance(value, list) and value):
        return False
    row = value[0]
    return getattr(row, "ndim", 0) == 1 or (isinstance(row, list) and bool(row) and isinstance(row[0], float))


def likelier_side(square: Any, projections: Array) -> Any:
    """Document vectors with k = n, or their transpose: only the corpus's projections can tell V from Vᵀ."""

    def directions(columns: Any) -> Array:
        scaled = columns / np.abs(columns).max(axis=0)
        return np.nan_to_num(scaled / lengths(scaled))

    # Past the rank a projection is only rounding noise, so each column counts by its size.
    weights = np.abs(projections).max(axis=0) / np.abs(projections).max()

    def misfit(vectors: Any) -> float:
        """No scaling of the columns changes it."""
        return float(np.nansum(weights * lengths(directions(vectors) - directions(projections))))

    return min(square, square.T, key=misfit)
