"""What a caller gives `certify`, as a corpus in shards, the members of an index, and queries."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from lsi_audit.certification.encoding import Encoded, Encoder, rows_of_bags, transformed
from lsi_audit.certification.index import Held, digest
from lsi_audit.core.case import Array
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.files.cluster import from_dask_array
from lsi_audit.files.disk import OnDisk, Spill
from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.files.matrices import as_matrix
from lsi_audit.files.texts import Texts
from lsi_audit.model.chains import Chain, as_array
from lsi_audit.model.members import by_role, members, other_members
from oracles.shards import Local, Shard


@dataclass(frozen=True, eq=False)
class Sources:
    corpus: Labelled  # in shards, weighted as the model weights it
    digest: str
    held: Held
    queries: Encoded | None
    weighted: bool  # by a step of the model
    idf: Array | None  # by term, if that step has one
    documents: list[Any] | None  # as they were given, if that was as texts, words or records


def sources(matrix: Any, model: Any, queries: Any, progress: Progress) -> Sources:
    beside: Mapping[str, Any] = {}
    if isinstance(model, Mapping) and "model" in model and "u" not in by_role(model):
        beside = {name: value for name, value in model.items() if name != "model"}
        model = model["model"]
    library = Chain.of(model)
    steps = library.before if library else []
    terms = len(members(library.svd)["u"]) if library else 0

    if hasattr(matrix, "to_delayed"):
        matrix = from_dask_array(matrix, progress)
    encoded = Encoder(steps, terms, "the matrix").encode(matrix, progress)
    corpus = encoded.table
    documents = encoded.items if isinstance(encoded.items, list) else None
    if isinstance(matrix, list) and hasattr(corpus.values, "total"):  # one of gensim's corpora
        documents = matrix
    held = _of_library(library, corpus) if library else Held(type(model).__name__, members(model), other_members(model))
    held = _with_stored_vectors(
        replace(held, members=held.members | members(beside), others=held.others | other_members(beside))
    )
    asked = None if queries is None else _queries(Encoder(steps, terms, "the queries"), queries)

    idf = getattr(steps[-1], "idf_", None) if steps else None

    if hasattr(corpus.values, "total"):
        parts = list(corpus.parts.values()) or sorted(corpus.values.total(_digest).items())
        return Sources(corpus, digest(replace(corpus, values=parts)), held, asked, bool(steps), idf, documents)
    corpus = as_matrix(corpus, "the matrix", "csc")
    return Sources(
        replace(corpus, values=Local.of(corpus.values)), digest(corpus), held, asked, bool(steps), idf, documents
    )


def _queries(encoder: Encoder, queries: Any) -> Encoded:
    if isinstance(queries, str | bytes):
        return encoder.encode([queries])
    if not isinstance(queries, Mapping) or sparse.issparse(queries) or Texts.of(queries):
        return encoder.encode(queries)
    # Each key is what the service is asked, and its value is the vector that this stands for.
    try:
        vectors = np.column_stack([np.ravel(vector) for vector in queries.values()])
    except ValueError:
        raise UsageError("each of the queries must map to a vector with an entry for each term") from None
    return Encoded(encoder.encode(Labelled(vectors, oriented=True)).table, list(queries))


def _of_library(library: Chain, corpus: Labelled) -> Held:
    """The vectors are those that follow the SVD, or else those that a pipeline gives. Other steps are not checked."""
    svd = library.svd
    found = members(svd)
    if hasattr(svd, "feature_names_in_"):
        found["u"] = Labelled(found["u"], Axis([str(name) for name in svd.feature_names_in_]))
    unchecked = library.after
    if unchecked and (hasattr(unchecked[-1], "shape") or _is_similarity(unchecked[-1])):
        *unchecked, found["documents"] = unchecked
    elif (library.before or library.after) and hasattr(svd, "transform"):
        normalisers = [step for step in unchecked[:1] if getattr(step, "norm", None) == "l2"]
        unchecked = unchecked[len(normalisers) :]
        if (rows := _in_fitted_order(corpus, Labelled.of(found["u"]))) is not None:
            found["documents"] = as_array(transformed([svd, *normalisers], rows, "the matrix"))
    others = {type(step).__name__: repr for step in unchecked}
    return Held(type(svd).__name__, found, others, getattr(svd, "docs_processed", 0))


def _in_fitted_order(corpus: Labelled, u: Labelled) -> Any:
    """The corpus with a row for each document and U's terms as its columns. None if it has other terms."""
    if hasattr(corpus.values, "total") or np.shape(corpus.values)[:1] != u.shape[:1]:
        return None
    rows = as_matrix(corpus, "the matrix", "csc").values.T
    if corpus.rows.labels is None or u.rows.labels is None or set(corpus.rows.labels) != set(u.rows.labels):
        return rows
    place = {label: i for i, label in enumerate(corpus.rows.labels)}
    return rows[:, [place[label] for label in u.rows.labels]]


def _is_similarity(value: Any) -> bool:
    return hasattr(value, "get_similarities") and hasattr(value, "num_best")


def _with_stored_vectors(held: Held) -> Held:
    """With the vectors of gensim's similarity indexes in their place."""
    k = np.size(held.members.get("s", ())) or None

    def opened(entries: dict[str, Any]) -> dict[str, Any]:
        return {name: _vectors(value, k) if _is_similarity(value) else value for name, value in entries.items()}

    return replace(held, members=opened(held.members), others=opened(held.others))


def _vectors(similarity: Any, kept: int | None) -> Any:
    """Those of gensim's `MatrixSimilarity`, or of each shard of its `Similarity`. It pads them past the rank."""

    def dense(rows: Any) -> Any:
        if sparse.issparse(rows):
            rows = rows.toarray()
        return np.ascontiguousarray(rows[:, :kept])

    def unsharded() -> Iterable[Any]:
        for vector in similarity.fresh_docs:
            yield vector.reshape(1, k) if hasattr(vector, "shape") else rows_of_bags([vector], k, "the index")

    if not hasattr(similarity, "shards"):
        return dense(similarity.index)
    k = similarity.num_features
    spill = Spill()
    parts = chain((shard.get_index().index for shard in similarity.shards), unsharded())
    start = spill.write(dense(part).astype(np.float32) for part in parts)
    return OnDisk(spill, start, (len(similarity), min(k, kept or k)), np.dtype(np.float32))


def _digest(shard: Shard) -> dict[int, str]:
    return {shard.start: digest(Labelled(shard.rows))}
