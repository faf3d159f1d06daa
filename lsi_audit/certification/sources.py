"""Corpora and models as libraries hold them: texts and streams, pipelines, and gensim's chains of models."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from lsi_audit.certification.index import TRAINED_ON, digest
from lsi_audit.core.errors import UsageError, describe
from lsi_audit.core.models import METHODS, is_text, members, steps_of
from lsi_audit.core.progress import Progress
from lsi_audit.files.cluster import from_dask_array
from lsi_audit.files.corpora import spilled
from lsi_audit.files.disk import OnDisk, Spill
from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.files.matrices import as_matrix
from oracles.shards import Local, Shard

CHUNK = 5000  # documents of a stream


@dataclass(frozen=True, eq=False)
class Sources:
    corpus: Labelled  # in shards, weighted as the model weights it
    digest: str
    model: Any
    queries: Any  # a matrix, weighted alike
    asked: list[Any] | None  # the queries as `search` takes them, if not as columns of that matrix
    weighted: bool  # by a step of the model


def sources(matrix: Any, model: Any, queries: Any, progress: Progress) -> Sources:
    before, core, after, extra = _taken_apart(model)
    terms = len(members(core, ["u"]).get("u", ())) if _is_fitted(core) else 0
    corpus = _encoded(matrix, before, terms, "the matrix", progress)[0]
    if _is_fitted(core):
        names = getattr(core, "feature_names_in_", None)
        model = members(core, ["u", "s", "vt", "documents", *METHODS])
        model |= {TRAINED_ON: getattr(core, "docs_processed", 0)} | _served(core, after, corpus, bool(before or after))
        model |= {} if names is None else {"u": Labelled(model["u"], Axis(list(names)))}
        model |= extra
    if isinstance(model, Mapping):
        k = np.size(model.get("s", ())) or None
        model = {name: _vectors(x, k) if _is_similarity(x) else x for name, x in model.items()}
    asked = None
    if isinstance(queries, Mapping):  # what the service is asked, and the vector that it stands for
        queries, asked = (_from_array(_columns(queries), before, terms, "the queries")[0], list(queries))
    elif queries is not None:
        queries, asked = _encoded([queries] if isinstance(queries, str) else queries, before, terms, "the queries")
    if hasattr(corpus.values, "total"):
        digests = list(corpus.parts.values()) or sorted(corpus.values.total(_digest).items())
        return Sources(corpus, digest(replace(corpus, values=digests)), model, queries, asked, bool(before))
    corpus = as_matrix(corpus, "the matrix", "csc")
    return Sources(replace(corpus, values=Local.of(corpus.values)), digest(corpus), model, queries, asked, bool(before))


def _columns(queries: Mapping[Any, Any]) -> Labelled:
    try:
        return Labelled(np.column_stack([np.ravel(x) for x in queries.values()]), oriented=True)
    except ValueError:
        raise UsageError("each of the queries must map to a vector with an entry for each term") from None


def _taken_apart(model: Any) -> tuple[list[Any], Any, list[Any], dict[str, Any]]:
    """The steps before a library's SVD, it, the steps after it, and what else a mapping holds."""
    if isinstance(model, Mapping) and "model" in model and not {"u", "U"} & set(model):
        return *_taken_apart(model["model"])[:3], {name: x for name, x in model.items() if name != "model"}
    steps = [inner for step in (model if isinstance(model, tuple | list) else [model]) for inner in steps_of(step)]
    at = next((i for i, step in enumerate(steps) if _is_fitted(step)), None)
    return ([], model, [], {}) if at is None else (steps[:at], steps[at], steps[at + 1 :], {})


def _is_fitted(step: Any) -> bool:
    return (hasattr(step, "singular_values_") or hasattr(step, "num_topics")) and "u" in members(step, ["u"])


def _is_similarity(value: Any) -> bool:
    return hasattr(value, "get_similarities") and hasattr(value, "num_best")


def _served(core: Any, after: list[Any], corpus: Labelled, chained: bool) -> dict[str, Any]:
    """The vectors that follow the SVD, or else those that a pipeline gives. Other steps are listed as unchecked."""
    if after and (hasattr(after[-1], "shape") or _is_similarity(after[-1])):
        return {type(step).__name__: repr for step in after[:-1]} | {"documents": after[-1]}
    known = [step for step in after[:1] if getattr(step, "norm", None) == "l2"]
    found: dict[str, Any] = {type(step).__name__: repr for step in after[len(known) :]}
    if (
        chained
        and hasattr(core, "transform")
        and corpus.shape[0] == core.components_.shape[1]
        and hasattr(corpus.values, "T")
    ):
        found["documents"] = _through([core, *known], corpus.values.T, "the matrix")
    return found


def _vectors(similarity: Any, kept: int | None) -> Any:
    """Those of gensim's `MatrixSimilarity`, or of each shard of its `Similarity`. It pads them past the rank."""

    def dense(rows: Any) -> Any:
        return np.ascontiguousarray((rows.toarray() if sparse.issparse(rows) else rows)[:, :kept])

    if not hasattr(similarity, "shards"):
        return dense(similarity.index)
    k, spill = similarity.num_features, Spill()
    fresh = (x.reshape(1, k) if hasattr(x, "shape") else _rows([x], k, "the index") for x in similarity.fresh_docs)
    parts = chain((shard.get_index().index for shard in similarity.shards), fresh)
    start = spill.write(dense(part).astype(np.float32) for part in parts)
    return OnDisk(spill, start, (len(similarity), min(k, kept or k)), np.dtype(np.float32))


def _encoded(
    data: Any, steps: list[Any], terms: int, name: str, progress: Progress | None = None
) -> tuple[Labelled, list[Any] | None]:
    """Terms × documents after those steps, and the items as they were given. With `progress` a stream is not kept."""
    if progress and hasattr(data, "to_delayed"):
        data = from_dask_array(data, progress)
    table = Labelled.of(data)
    if hasattr(table.values, "total"):
        if steps:
            raise UsageError("a corpus in shards must be weighted already, so give the model without its first steps")
        return table, None
    if isinstance(table.values, str | bytes | Mapping) or not (
        hasattr(table.values, "shape") or isinstance(table.values, Iterable)
    ):
        raise UsageError(f"{name} must be an array, texts or a gensim corpus, not a {type(table.values).__name__}")
    if hasattr(table.values, "shape") and not is_text(table.values):
        return _from_array(table, steps, terms, name)
    items = iter(table.values)
    head = _until_one_is_full(items)
    first: Any = head[-1] if head else ()
    if isinstance(first, str):
        if not (steps and hasattr(steps[0], "transform")):
            raise UsageError(
                f"{name} holds texts, so the model must be a fitted Pipeline that starts with a vectoriser"
            )
        texts = [*head, *items]
        return Labelled(_through(steps, texts, name).T, columns=table.rows, oriented=True), texts
    if not (_is_full(first) and isinstance(first[0], tuple | list | str)):
        return _from_array(Labelled([*head, *items]), steps, terms, name)
    if progress is None:
        given = [*head, *items]
        return Labelled(_rows(map(_weigher(steps), given), terms, name).T, Axis(open=True), oriented=True), given
    shards = spilled(_chunks(map(_weigher(steps), chain(head, items)), terms, progress))
    return Labelled(shards, Axis(open=True)), None


def _from_array(table: Labelled, steps: list[Any], terms: int, name: str) -> tuple[Labelled, list[Any] | None]:
    """It has no need of a vectoriser or a dictionary. Other steps are applied."""
    steps = [step for step in steps if not (hasattr(step, "build_analyzer") or hasattr(step, "doc2bow"))]
    if not steps:
        return table, None
    table = as_matrix(
        replace(table, values=np.reshape(table.values, (-1, 1))) if np.ndim(table.values) == 1 else table, name
    )
    rows = table.values.T.tocsr()
    if hasattr(steps[0], "transform"):
        weighted = _through(steps, rows, name + ", with a row for each term,")
    elif rows.shape[1] != terms:
        raise UsageError(f"{name} must have a row for each of the {terms:,} terms, or be a list of bags of words")
    else:
        bags = (list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in rows)
        weighted = _rows(map(_weigher(steps), bags), terms, name)
    same = weighted.shape == rows.shape
    given = [row.toarray().ravel() for row in rows] if name == "the queries" else None
    return replace(table, values=weighted.T, rows=table.rows if same else Axis(), oriented=True), given


def _through(steps: list[Any], samples: Any, name: str) -> Any:
    try:
        return reduce(lambda x, step: step.transform(x), steps, samples)
    except (ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"the pipeline cannot transform {name}: {describe(error)}") from None


def _weigher(steps: list[Any]) -> Callable[[Any], Any]:
    """For one of gensim's documents: words, or pairs of a term and its count."""

    def apply(document: Any, step: Any) -> Any:
        if hasattr(step, "doc2bow"):
            return step.doc2bow(document) if document and isinstance(document[0], str) else document
        return step[document] if document else document

    return lambda document: reduce(apply, steps, list(document))


def _chunks(bags: Iterator[Any], terms: int, progress: Progress) -> Iterator[Any]:
    while chunk := list(islice(bags, CHUNK)):
        progress("reading the corpus", 0)
        yield _rows(chunk, terms, "the corpus")


def _rows(bags: Iterable[Any], terms: int, name: str) -> Any:
    """With no number of terms, as many as it uses."""
    whole = list(bags)
    try:
        pairs = np.fromiter(chain.from_iterable(chain.from_iterable(whole)), np.float64).reshape(-1, 2)
        where = (pairs[:, 0].astype(np.int32), np.repeat(np.arange(len(whole)), [len(bag) for bag in whole]))
        matrix = sparse.coo_array((pairs[:, 1], where), shape=(terms or where[0].max(initial=0) + 1, len(whole)))
    except (TypeError, ValueError):
        raise UsageError(
            f"each document of {name} must be pairs of one of the model's terms, by number, and a weight. "
            "For lists of words, give the model as (dictionary, …, lsi)"
        ) from None
    return as_matrix(matrix, name, "csc").values.T


def _until_one_is_full(items: Iterator[Any]) -> list[Any]:
    head = []
    for item in items:
        head.append(item)
        if not isinstance(item, list | tuple) or item:
            break
    return head


def _is_full(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) > 0


def _digest(shard: Shard) -> dict[int, str]:
    return {shard.start: digest(Labelled(shard.rows))}
