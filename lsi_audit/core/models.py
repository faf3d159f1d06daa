"""The one reader of fitted models: what each holds, under the names that lsi-audit uses."""

from collections.abc import Iterable, Mapping
from typing import Any

ARRAYS = ("u", "s", "vt", "documents")
METHODS = ("reconstruct", "project", "similarities")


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
    if hasattr(model, "num_topics") and getattr(getattr(model, "projection", None), "u", None) is not None:  # gensim
        return {"u": model.projection.u[:, : model.num_topics], "s": model.projection.s[: model.num_topics]} | own
    return own
