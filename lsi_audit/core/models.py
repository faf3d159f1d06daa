"""The one reader of fitted models: what each holds, under the names that lsi-audit uses."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from lsi_audit.core.errors import printable

ARRAYS = ("u", "s", "vt", "documents")
METHODS = ("reconstruct", "project", "similarities", "search")
ARGUMENTS = {"reconstruct": 0, "project": 1, "similarities": 1, "search": 2, "add_documents": 1, "merge": 1}
ALIASES = {
    "v": "vt",
    "vh": "vt",
    "v_t": "vt",
    "sigma": "s",
    "similarity": "similarities",
    "add_document": "add_documents",
}
ALIASES |= {"add_docs": "add_documents", "doc_vectors": "documents", "document_vectors": "documents"}


def members(model: Any, names: Iterable[str] = (*ARRAYS, *METHODS)) -> dict[str, Any]:
    """Those that it has. A tuple's factors and a library's get our names."""
    if isinstance(model, Mapping):
        return {name: model[name] for name in names if model.get(name) is not None}
    own = {name: value for name in names if (value := getattr(model, name, None)) is not None}
    if isinstance(model, tuple | list) and len(model) in (2, 3) and "documents" not in own:
        bare = {name: value for name, value in zip(ARRAYS, model, strict=False) if value is not None}
        return bare | {name: own[name] for name in METHODS if name in own}
    if hasattr(model, "components_") and hasattr(model, "singular_values_"):  # scikit-learn
        return {"u": model.components_.T, "s": model.singular_values_} | own
    if hasattr(model, "num_topics") and getattr(getattr(model, "projection", None), "u", None) is not None:
        # gensim
        return {"u": model.projection.u[:, : model.num_topics], "s": model.projection.s[: model.num_topics]} | own
    return own


def steps_of(model: Any) -> list[Any]:
    """Those of a scikit-learn pipeline, nested ones too. Anything else is one step."""
    if not hasattr(model, "named_steps"):
        return [model]
    return [inner for _, step in model.steps if step not in (None, "passthrough") for inner in steps_of(step)]


def method(model: Any, name: str) -> Callable[..., Any] | None:
    """That method, unless it cannot be called as ours is."""
    function = getattr(model, name, None)
    if not callable(function):
        return None
    try:
        inspect.signature(function).bind(*[None] * ARGUMENTS[name])
    except TypeError:
        return None
    except ValueError:
        pass  # compiled code may have no signature
    return function


def is_text(value: Any) -> bool:
    return (
        (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1)
        and len(value) > 0
        and isinstance(next(iter(value)), str)
    )


def lookalikes(model: Any) -> Iterator[str]:
    """A note for each member that looks like one of ours and is not read."""
    ours = [*ARRAYS, *ARGUMENTS]
    for name in (
        [] if isinstance(model, tuple | list) else [*map(str, model)] if isinstance(model, Mapping) else dir(model)
    ):
        meant = ALIASES.get(name.lower(), name.lower().strip("_") if name[0] != "_" else "")
        if name in ARGUMENTS and getattr(model, name, None) is not None and not method(model, name):
            yield f"Its {name} is not checked, as it cannot be called with {ARGUMENTS[name]} arguments."
        elif name == "documents" and is_text(members(model, [name]).get(name)):
            yield "Its documents are not checked, as they are texts."
        elif name != meant and meant in ours and meant not in members(model, [meant]):
            yield f"Its {printable(name, 60)} is not checked. If it is what we call {meant}, give it that name."
