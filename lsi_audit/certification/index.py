"""A fitted index from any source, as checked factors with the largest value first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lsi_audit.case import Array
from lsi_audit.errors import UsageError, printable
from lsi_audit.subject import Precision
from oracles.corpus import Corpus

TRANSPOSED = "the matrix seems transposed. Add or drop --rows documents, or in Python pass X.T"


@dataclass(frozen=True, eq=False)
class Index:
    """`s` is in the units of the scaled corpus."""

    u: Array
    s: Array
    v: Array | None = None
    precision: Precision = "float64"
    trained_on: int = 0  # documents, if the model says


def as_index(model: Any, corpus: Corpus, precision: Precision | None) -> Index:
    given, trained_on = _factors(model)
    single = any(getattr(array, "dtype", None) == np.float32 for array in given.values())
    arrays = {name: _numbers(name, array) for name, array in given.items() if array is not None}
    (m, n), u, s = corpus.shape, arrays["u"], arrays["s"]
    if s.ndim == 2 and len(s) == s.shape[1] and not (s - np.diag(s.diagonal())).any():
        s = s.diagonal()
    if s.size != max(s.shape, default=1) or not s.size:
        raise UsageError(f"s must be a vector of singular values, but its shape is {s.shape}")
    s, k = s.ravel(), s.size
    u = u[:, None] if u.ndim == 1 else u
    if u.shape != (m, k):
        hint = f": {TRANSPOSED}" if u.shape == (n, k) else ": transpose u" if u.shape == (k, m) else ""
        raise UsageError(f"u has shape {u.shape}, but {m:,} terms and {k} values need {(m, k)}{hint}")
    if k > min(m, n):
        raise UsageError(f"the index has {k} components, but a {m} × {n} matrix has at most {min(m, n)}")
    v = np.atleast_2d(arrays["vt"]).T if "vt" in arrays else arrays.get("v")
    if v is not None and "v" in arrays and v.shape != (n, k):
        v = np.atleast_2d(v).T
    if v is not None and v.shape != (n, k):
        stale = v.ndim == 2 and k in v.shape and sum(v.shape) - k < n
        hint = ": was it fitted before some documents were added?" if stale else ""
        raise UsageError(f"vt has shape {v.T.shape}, but {k} values and {n:,} documents need {(k, n)}{hint}")
    with np.errstate(over="ignore"):
        s = np.ldexp(s, -corpus.exponent)
    if "v" in arrays and v is not None and k == n:  # square, so only the corpus can tell V from Vᵀ
        v = min(v, v.T, key=lambda x: np.linalg.norm(corpus.transposed_times(u) - x * s))
    if (np.diff(s) > 0).any():  # as svds returns them
        order = np.argsort(-s, kind="stable")
        u, s, v = u[:, order], s[order], None if v is None else v[:, order]
    return Index(np.ascontiguousarray(u), s, v, precision or ("float32" if single else "float64"), trained_on)


def _factors(model: Any) -> tuple[dict[str, Any], int]:
    if hasattr(model, "components_") and hasattr(model, "singular_values_"):  # scikit-learn
        return {"u": model.components_.T, "s": model.singular_values_}, 0
    if getattr(getattr(model, "projection", None), "u", None) is not None:  # gensim
        k = model.num_topics
        return {"u": model.projection.u[:, :k], "s": model.projection.s[:k]}, model.docs_processed
    if isinstance(model, tuple | list) and len(model) in (2, 3):
        given = dict(zip(("u", "s", "vt"), model, strict=False))
    elif isinstance(model, Mapping):
        given = {name: model[name] for name in ("u", "s", "vt", "v") if name in model}
    else:
        given = {name: getattr(model, name, None) for name in ("u", "s", "vt")}
    if given.get("u") is None or given.get("s") is None:
        raise UsageError(
            f"a {type(model).__name__} is not an index, or is not fitted: "
            "give (u, s), (u, s, vt), or a fitted TruncatedSVD or LsiModel"
        )
    return given, 0


def _numbers(name: str, value: Any) -> Array:
    try:
        array = np.asarray(value).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be an array of real numbers: {printable(error)}") from None
    if not np.isfinite(array).all():
        raise UsageError(f"{name} holds NaN or infinity")
    return array
