"""A fitted index from any source, as checked arrays that line up with the corpus, the largest value first."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.certification.storage import Stored
from lsi_audit.core.case import Array, lengths
from lsi_audit.core.errors import UsageError, printable
from lsi_audit.files.corpora import resized
from lsi_audit.files.disk import OnDisk
from lsi_audit.files.labels import Axis, Labelled, listing, places
from lsi_audit.model.convention import power
from lsi_audit.model.members import by_role, likelier_side, role_of
from lsi_audit.model.subject import Precision
from oracles.corpus import Corpus

TRANSPOSED = "the matrix seems transposed. Add or drop --rows documents, or in Python pass X.T"
RESEMBLES = 0.9  # the median cosine from which an array under another name is taken for the documents' vectors


@dataclass(frozen=True, eq=False)
class Held:
    """What a model holds, as it holds it."""

    kind: str  # its type, for messages
    members: dict[str, Any]  # those with a role, by their own names
    others: dict[str, Any]
    trained_on: int = 0  # documents, if the model says


@dataclass(frozen=True, eq=False)
class Index:
    """`documents` holds each member with document vectors, a row for each, in whatever scaling it was stored."""

    u: Array
    s: Array
    documents: dict[str, Stored] = field(default_factory=dict)
    precision: Precision = "float64"
    trained_on: int = 0  # documents, if the model says
    unchecked: list[str] = field(default_factory=list)  # its other members
    doubtful: list[str] = field(default_factory=list)  # those of them that have the shape of the documents' vectors
    not_finite: list[str] = field(default_factory=list)  # the members that hold NaN or infinity
    unordered: list[str] = field(default_factory=list)  # of terms and documents: those whose order is a guess
    digest: str = ""


def as_index(held: Held, corpus: Labelled, precision: Precision | None, notes: list[str]) -> tuple[Index, Labelled]:
    """The index, and the corpus, which is in shards, with any empty terms and documents that its file left out."""
    u_name, s_name = _factor_names(held)
    vector_names = sorted((name for name in held.members if role_of(name) in ("vt", "documents")), reverse=True)
    tables = {name: Labelled.of(held.members[name]) for name in (u_name, s_name, *vector_names)}
    formats = [str(getattr(table.values, "dtype", "")) for table in tables.values()]
    if precision is None:
        precision = "float32" if "float32" in formats and formats[0] != "float16" else "float64"
    tables = {name: _numbers(name, table, whole=name not in vector_names) for name, table in tables.items()}

    columns = tables[u_name].shape[1] if tables[u_name].values.ndim == 2 else 1
    s = _values(tables[s_name].without_header(columns).values)
    k = len(s)
    unordered = [
        kind
        for kind, axis, names in (("terms", corpus.rows, [u_name]), ("documents", corpus.columns, vector_names))
        if any(_has_no_order(axis, tables[name]) for name in names)
    ]
    corpus, u = _terms(corpus, tables[u_name], k, notes)
    documents = {}
    for name in vector_names:
        corpus, documents[name] = _documents(corpus, tables[name], k, name, notes)
    m, n = corpus.shape
    if k > min(m, n):
        raise UsageError(f"the index has {k} components, but a {m} × {n} matrix has at most {min(m, n)}")
    for name, vectors in documents.items():
        says_its_side = role_of(name) == "vt" and name.lower() != "v"
        if k == n == len(vectors) and not says_its_side:
            documents[name] = likelier_side(vectors, Corpus(corpus.values).transposed_times(u))

    doubtful = []
    for name, value in held.others.items():
        if (vectors := _shaped_like_documents(name, value, corpus, u, s)) is None:
            continue
        if _resemble_projections(vectors, corpus, u, s):
            documents = {name: vectors} | documents
        else:
            doubtful.append(printable(name, 60))

    order = np.argsort(-s, kind="stable") if (np.diff(s) > 0).any() else None  # svds gives them rising
    everything = held.members | held.others
    arrays = {u_name: u, s_name: s} | documents
    index = Index(
        u=np.ascontiguousarray(u) if order is None else u.take(order, axis=1),
        s=s if order is None else s[order],
        documents={name: Stored(vectors, order) for name, vectors in documents.items()},
        precision=precision,
        trained_on=held.trained_on,
        unchecked=[printable(name, 60) for name in everything if name not in arrays and not name.startswith("_")],
        doubtful=doubtful,
        unordered=unordered,
        not_finite=[name for name, array in arrays.items() if not all(np.isfinite(x).all() for x in _blocks(array))],
        digest=digest(*(Labelled.of(value) for value in everything.values() if not callable(value))),
    )
    return index, corpus


def _factor_names(held: Held) -> tuple[str, str]:
    names = by_role(held.members)
    if not {"u", "s"} <= set(names):
        raise UsageError(
            f"a {held.kind} is not an index, or is not fitted: "
            "give (u, s), (u, s, vt), or a fitted TruncatedSVD or LsiModel"
        )
    for name in held.members:
        if role_of(name) in ("u", "s") and name not in names.values():
            raise UsageError(f"the index holds both {name} and {name.swapcase()}: keep one")
    return names["u"], names["s"]


def _shaped_like_documents(name: str, value: Any, corpus: Labelled, u: Array, s: Array) -> Any:
    """That member with a row for each document, if it is n × k or k × n and is no copy of U or Σ."""
    n = corpus.shape[1]
    k = len(s)
    try:
        table = Labelled.of(value)
        if np.shape(table.values) not in ((n, k), (k, n)):
            return None
        if hasattr(table.values, "toarray"):
            table = replace(table, values=table.values.toarray())
        vectors = _documents(corpus, _numbers(name, table, whole=False), k, name, [])[1]
    except ValueError:  # ragged, or not numbers
        return None
    for factor in (u, u.T, np.diag(s)):
        if factor.shape == vectors.shape and np.array_equal(factor, vectors, equal_nan=True):
            return None
    return vectors


def _resemble_projections(vectors: Any, corpus: Labelled, u: Array, s: Array) -> bool:
    """Whether most point as the documents' projections do, in one of the usual scalings."""
    numbers = np.unique(np.linspace(0, len(vectors) - 1, 200).astype(int))
    stored = Stored(vectors).some(numbers)
    projections = Corpus(corpus.values).documents(numbers) @ u
    for scaling in (0, 0.5, 1):
        right = projections * power(s / s.max(), scaling - 1)
        cosines = np.vecdot(stored, right) / lengths(stored, 1) / lengths(right, 1)
        if np.median(np.nan_to_num(cosines)) > RESEMBLES:
            return True
    return False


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


def _numbers(name: str, table: Labelled, whole: bool) -> Labelled:
    """As float64 if it is wanted whole, and else as it is."""
    try:
        array = table.values if isinstance(table.values, OnDisk) and not whole else np.atleast_1d(table.values)
        np.zeros(0, array.dtype).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be an array of real numbers: {printable(error)}") from None
    return replace(table, values=np.asarray(array, np.float64) if whole else array)


def _values(s: Array) -> Array:
    if s.ndim == 2 and len(s) == s.shape[1] and not s[~np.eye(len(s), dtype=bool)].any():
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
            notes.append(unordered_note(kind))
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


def _has_no_order(axis: Axis, factor: Labelled) -> bool:
    return axis.open and factor.rows.labels is None and not all(map(str.isdigit, axis.labels or []))


def unordered_note(kind: str) -> str:
    return f"A long table gives its {kind} no order, and the index has no labels for them: they were taken in turn."
