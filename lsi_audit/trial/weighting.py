"""For a subject that takes counts or texts and weights them itself: what it is handed, and what it should decompose."""

from dataclasses import replace
from typing import Any

import numpy as np

from lsi_audit.cases.words import text, word
from lsi_audit.core.case import Array, Case
from lsi_audit.core.errors import Unsupported
from lsi_audit.model.subject import Subject
from lsi_audit.model.weightings import weighting

# In a corpus that is written out, and of one word in a text
MAX_WORDS = 5_000_000
MAX_COUNT = 100_000
MOST_IN_A_QUERY = 300  # of one word, in a generated query: past a byte, and still quick to tokenise each time


def in_form(subject: Subject, matrix: Any) -> Any:
    """The matrix as the subject takes it."""
    if subject.input == "sparse":
        from scipy.sparse import csr_array

        return csr_array(matrix)
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return [text(column) for column in np.ascontiguousarray(dense.T)] if subject.input == "texts" else dense


def corpus_for(subject: Subject, case: Case) -> Any:
    """A copy of the case's documents, as the subject takes them."""
    if case.written and subject.input == "texts":
        return list(case.written.documents)
    return in_form(subject, case.handed())


def queries_for(subject: Subject, case: Case) -> list[Any]:
    if subject.input != "texts":
        return list(case.queries)
    return list(case.written.queries) if case.written else [text(query) for query in case.queries]


def is_read_whole(subject: Subject, query: str) -> bool:
    """Its limit may be on words or on characters."""
    words = subject.query_words
    return words is None or (len(query.split()) <= words and len(query) < words * len(f"{word(0)} "))


def with_short_queries(subject: Subject, case: Case) -> Case:
    """A case of texts, in which each query of ours that is too long is cut to five words. A user's own stay."""
    if case.written is None or subject.query_words is None:
        return case
    queries = [
        query if number < (case.asked or 0) or is_read_whole(subject, query) else " ".join(query.split()[:5])
        for number, query in enumerate(case.written.queries)
    ]
    return replace(case, written=replace(case.written, queries=queries))


def as_counts(subject: Subject, case: Case) -> Case:
    """Without the queries that are not counts. Only counts can be weighted, or written out."""
    if not (case.dense and _are_counts(case.matrix, subject)):
        raise Unsupported("the subject takes counts, and these are not, or are too many to write out")
    queries = case.queries
    if subject.input == "texts" and case.asked is None:
        queries = np.where(queries % 1, queries, queries.clip(max=MOST_IN_A_QUERY))
    queries = queries[[_are_counts(query, subject) for query in queries]]
    if not len(queries):
        raise Unsupported("the case has no query of counts")
    if subject.query_words:
        queries = np.diff(queries.cumsum(axis=1).clip(max=subject.query_words), prepend=0)
    return replace(case, queries=queries, nudge=0)


def weighted(subject: Subject, case: Case) -> Case:
    """The case that the subject should solve, with `source` as what it is handed."""
    if not subject.weights:
        return case
    source = as_counts(subject, case)
    weigh = weighting(subject)
    matrix = weigh(case.matrix, case.matrix)
    queries = weigh(case.matrix, source.queries.T).T
    known = ~np.isnan(queries).any(axis=1)
    # From texts a subject knows only the words that it has seen.
    terms = case.matrix.any(axis=1) | (subject.input != "texts")
    if not known.any() or case.k > terms.sum():
        raise Unsupported("the case has fewer words than components, or no query of counts")
    source = replace(source, queries=source.queries[known])
    return replace(case.varied(matrix[terms], queries[known][:, terms]), handed_as=source, origin=case.origin, nudge=0)


def _are_counts(array: Array, subject: Subject) -> bool:
    writable = subject.input != "texts" or (array.max() <= MAX_COUNT and array.sum() <= MAX_WORDS)
    return bool(writable and array.min() >= 0 and array.max() < 2**53 and not (array % 1).any())
