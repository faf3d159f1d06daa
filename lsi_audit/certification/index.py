"""A fitted index from any source, as checked arrays that line up with the corpus, the largest value first."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.certification.storage import Stored
from lsi_audit.core.case import Array
from lsi_audit.core.errors import UsageError, printable
from lsi_audit.core.models import METHODS, is_text, members
from lsi_audit.core.subject import Precision
from lsi_audit.files.corpora import resized
from lsi_audit.files.disk import OnDisk
from lsi_audit.files.labels import Axis, Labelled, listing, places
from oracles.corpus import Corpus

TRANSPOSED = "the matrix seems transposed. Add or drop --rows documents, or in Python pass X.T"
UNORDERED = "A long table gives its {} no order, and the index has no labels for them: they were taken in turn."
# Members, in any case, and their roles
SPELLINGS = {"u": "u", "s": "s", "vt": "vt", "vh": "vt", "v": "v", "documents": "documents"}
TRAINED_ON = object()  # a key that no user's mapping has
LIBRARY_FACTORS = ("components_", "singular_values_")


@dataclass(frozen=True, eq=False)
class Index:
    """`documents` holds each member with document vectors, a row for each, in whatever scaling it was stored."""

    u: Array
    s: Array
    documents: dict[str, Stored] = field(default_factory=dict)
    precision: Precision = "float64"
    trained_on: int = 0  # documents, if the model says
    unchecked: list[str] = field(default_factory=list)  # its other members
    digest: str = ""


def as_index(model: Any, corpus: Labelled, precision: Precision | None, notes: list[str]) -> tuple[Index, Labelled]:
    """The index, and the corpus, which is in shards, with any empty terms and documents that its file left out."""
    given = members(model, _names(model))
    roles = {name: SPELLINGS[name.lower()] for name in given if name.lower() in SPELLINGS}
    if is_text(given.get("documents")):
        del roles["documents"]
    u_name, s_name = (next((name for name in roles if roles[name] == role), None) for role in "us")
    if u_name is None or s_name is None:
        raise UsageError(
            f"a {type(model).__name__} is not an index, or is not fitted: "
            "give (u, s), (u, s, vt), or a fitted TruncatedSVD or LsiModel"
        )
    if twice := [name for name in roles if roles[name] in "us" and name not in (u_name, s_name)]:
        raise UsageError(f"the index holds both {twice[0]} and {twice[0].swapcase()}: keep one")
    names = [u_name, s_name, *sorted(set(roles) - {u_name, s_name}, reverse=True)]
    tables = {name: Labelled.of(given[name]) for name in names}
    formats = [str(getattr(table.values, "dtype", "")) for table in tables.values()]
    u, s, *stored = (_numbers(name, table, whole=name in names[:2]) for name, table in tables.items())

    values = _values(s.without_header(u.shape[1] if u.values.ndim == 2 else 1).values)
    k = len(values)
    corpus, left = _terms(corpus, u, k, notes)
    documents = {}
    for name, table in zip(names[2:], stored, strict=True):
        corpus, documents[name] = _documents(corpus, table, k, name, notes)
    if k > min(m := corpus.shape[0], n := corpus.shape[1]):
        raise UsageError(f"the index has {k} components, but a {m} × {n} matrix has at most {min(m, n)}")
    for name, v in documents.items():
        if k == n == len(v) and roles[name] != "vt":
            # square, so only the corpus can tell V from Vᵀ
            documents[name] = max(v, v.T, key=partial(_likeness, Corpus(corpus.values).transposed_times(left)))
    # svds gives them rising.
    order = np.argsort(-values, kind="stable") if (np.diff(values) > 0).any() else None
    index = Index(
        np.ascontiguousarray(left) if order is None else left.take(order, axis=1),
        values if order is None else values[order],
        {name: Stored(v, order) for name, v in documents.items()},
        precision or ("float32" if "float32" in formats and formats[0] != "float16" else "float64"),
        model.get(TRAINED_ON, 0) if isinstance(model, Mapping) else 0,
        [printable(name, 60) for name in given if name not in names],
        digest(*(Labelled.of(value) for value in given.values() if not callable(value))),
    )
    return index, corpus


def digest(*tables: Labelled) -> str:
    content = hashlib.sha256()
    for table in tables:
        values = table.values
        parts = [values.data, values.indices, values.indptr] if hasattr(values, "indptr") else [values]
        for part in [*parts, table.rows.labels or [], table.columns.labels or []]:
            if isinstance(part, np.ndarray | OnDisk) and part.ndim and not part.dtype.hasobject:
                for block in _blocks(part):
                    content.update(np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
            else:
                content.update(repr(part).encode())
    return content.hexdigest()[:16]


def _blocks(array: Any) -> Iterator[Any]:
    array = array.T if getattr(array, "fortran", False) else array
    step = 1 + 2**18 // max(1, int(np.prod(array.shape[1:])))
    return (array[start : start + step] for start in range(0, len(array), step))


def _names(model: Any) -> list[str]:
    """Of all that may be part of the index: ours in any spelling, and every other public array."""
    if isinstance(model, Mapping):
        return [name for name in model if isinstance(name, str)]
    arrays = [name for name, value in getattr(model, "__dict__", {}).items() if hasattr(value, "shape")]
    spelt = [name for name in dir(model) if name.lower() in SPELLINGS]
    return [*SPELLINGS, *spelt, *METHODS, *(n for n in arrays if n[0] != "_" and n not in LIBRARY_FACTORS)]


def _numbers(name: str, table: Labelled, whole: bool) -> Labelled:
    """As float64 if it is wanted whole, and else as it is."""
    try:
        array = table.values if isinstance(table.values, OnDisk) and not whole else np.atleast_1d(table.values)
        np.zeros(0, array.dtype).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be an array of real numbers: {printable(error)}") from None
    if not all(np.isfinite(block).all() for block in _blocks(array)):
        raise UsageError(f"{name} holds NaN or infinity")
    return replace(table, values=np.asarray(array, np.float64) if whole else array)


def _values(s: Array) -> Array:
    if s.ndim == 2 and len(s) == s.shape[1] and not (s - np.diag(s.diagonal())).any():
        s = s.diagonal()
    if s.size != max(s.shape, default=1) or not s.size:
        raise UsageError(f"s must be a vector of singular values, but its shape is {s.shape}")
    return s.ravel()


def _terms(corpus: Labelled, u: Labelled, k: int, notes: list[str]) -> tuple[Labelled, Array]:
    m, n = corpus.shape
    u = replace(u, values=u.values[:, None]) if u.values.ndim == 1 else u.without_header(m)
    if u.shape[1:] == (k,) and (found := _lined_up(corpus.rows, m, u, "terms", notes)):
        return _padded(replace(corpus, rows=found[0]), (len(found[1]), n)), found[1]
    hint = f": {TRANSPOSED}" if u.shape == (n, k) else ": transpose u" if u.shape == (k, m) else ""
    raise UsageError(f"u has shape {u.shape}, but {m:,} terms and {k} values need {(m, k)}{hint}")


def _documents(corpus: Labelled, table: Labelled, k: int, name: str, notes: list[str]) -> tuple[Labelled, Any]:
    """There may be too few. That is refused later, when it is known which are missing."""
    m, n = corpus.shape
    v = replace(table, values=table.values[:, None]) if table.values.ndim == 1 else table.without_header(n)
    if v.shape[1:] != (k,) or (v.shape == (k, k) and name.lower() != "v"):
        v = v.transposed()
    if v.shape[1:] == (k,) and (found := _lined_up(corpus.columns, n, v, "documents", notes)):
        return _padded(replace(corpus, columns=found[0]), (m, len(found[1]))), found[1]
    if v.shape[1:] == (k,) and 0 < v.shape[0] < n:
        return corpus, v.values
    raise UsageError(f"{name} has shape {table.shape}, but {k} values and {n:,} documents need {(k, n)}")


def _lined_up(axis: Axis, size: int, factor: Labelled, kind: str, notes: list[str]) -> tuple[Axis, Any] | None:
    """The corpus's axis, and the factor's rows in its order. None if their numbers differ and no label says why."""
    count = factor.shape[0]
    if axis.open and axis.labels and factor.rows.labels is None:  # a long table
        if not all(map(str.isdigit, axis.labels)):
            notes.append(UNORDERED.format(kind))
        elif count > size and count >= int(axis.labels[-1]):
            # its ids are the index's rows, and some are unused
            start = int(axis.labels[0] != "0")
            factor = replace(factor, rows=Axis([str(i) for i in range(start, start + count)]))
    place = places(factor.rows, count, axis, size, f"index's {kind}")
    if place is None and count == size:
        return factor.rows if axis.labels is None else axis, factor.values
    if place is None and axis.open and axis.numbered and count > size:
        notes.append(f"The matrix has {size:,} {kind}. The index's last {count - size:,} were taken as unused.")
        return factor.rows, factor.values
    if place is None:
        return None
    assert axis.labels and factor.rows.labels  # noqa: PT018
    if lacking := [axis.labels[i] for i in np.setdiff1d(np.arange(size), place)]:
        raise UsageError(f"the index lacks these {kind} of the matrix: {listing(lacking)}")
    if extra := [factor.rows.labels[i] for i in np.flatnonzero(place < 0).tolist()]:
        notes.append(f"The matrix lacks these {kind} of the index, which were taken as unused: {listing(extra)}.")
        place[place < 0] = np.arange(size, count)
    return Axis([*axis.labels, *extra]), factor.values[np.argsort(place)]


def _padded(corpus: Labelled, shape: tuple[int, int]) -> Labelled:
    if shape == corpus.shape:
        return corpus
    return replace(corpus, values=corpus.values.mapped(partial(resized, shape=shape, documents=corpus.shape[1]), shape))


def _likeness(x: Array, y: Array) -> float:
    """The sum of the cosines between their columns, which no scaling of the columns changes."""
    x, y = (z / np.abs(z).max(axis=0) for z in (x, y))
    return float(np.nansum((x * y).sum(axis=0) / np.linalg.norm(x, axis=0) / np.linalg.norm(y, axis=0)))
