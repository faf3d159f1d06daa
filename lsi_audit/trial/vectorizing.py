"""Ask a subject for its own matrix, so that its vocabulary and its weighting need not be guessed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lsi_audit.core.case import Case, KeptTerms
from lsi_audit.core.errors import Malformed, Unsupported, describe
from lsi_audit.model.members import method
from lsi_audit.model.subject import Subject
from lsi_audit.records.case import MAX_DENSE
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import subject_code
from lsi_audit.trial.reader import asking_for
from lsi_audit.trial.weighting import corpus_for, in_form, queries_for


def vectorized(model: Any, items: Any, count: int) -> Any:
    """Terms × items, as a sparse array."""
    from scipy import sparse

    with watchdog.timed(), asking_for("vectorize"):
        with subject_code():
            vectorize = method(model, "vectorize")
            vectors = vectorize and vectorize(items)
        try:
            matrix = sparse.csc_array(vectors if sparse.issparse(vectors) else np.asarray(vectors, float), dtype=float)
        except (TypeError, ValueError) as error:
            raise Malformed(f"vectorize gave no matrix of real numbers ({describe(error)})") from None
        if matrix.shape[1] != count:
            raise Malformed(f"vectorize gave the shape {matrix.shape} for {count} texts, not a column for each")
        if not np.isfinite(matrix.data).all():
            raise Malformed("vectorize gave NaN or infinity")
    return matrix


def vectorized_queries(model: Any, subject: Subject, queries: Sequence[Any], terms: int) -> Any:
    items = list(queries) if subject.input == "texts" else in_form(subject, np.transpose(queries))
    vectors = vectorized(model, items, len(queries))
    if vectors.shape[0] != terms:
        with asking_for("vectorize"):
            raise Malformed(f"vectorize gave {terms} terms for the documents, and {vectors.shape[0]} for the queries")
    return vectors


def own_case(model: Any, subject: Subject, source: Case) -> Case:
    """The case as that model sees it, without the terms that no document or query has."""
    documents = vectorized(model, corpus_for(subject, source), source.matrix.shape[1])
    total = documents.shape[0]
    queries = vectorized_queries(model, subject, queries_for(subject, source), total)
    rows = np.union1d(documents.indices, queries.indices)
    if len(rows) < source.k or not documents.data.any():
        raise Unsupported("the subject keeps fewer terms of this case than it has components")
    matrix = documents.tocsr()[rows]
    return replace(
        source,
        matrix=matrix.toarray() if len(rows) * matrix.shape[1] <= MAX_DENSE else matrix,
        queries=queries.tocsr()[rows].T.toarray(),
        form=None,
        written=None,
        handed_as=source,
        kept_terms=KeptTerms(rows, total),
    )
