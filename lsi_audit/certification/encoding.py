"""A corpus or queries in any form, put through the steps that a model has before its SVD."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from lsi_audit.core.errors import UsageError, describe
from lsi_audit.core.progress import Progress
from lsi_audit.files.corpora import spilled
from lsi_audit.files.labels import Axis, Labelled, listing
from lsi_audit.files.matrices import as_matrix
from lsi_audit.files.texts import Texts
from lsi_audit.model.chains import as_array, is_vectoriser
from lsi_audit.model.members import is_text

CHUNK = 5000  # documents of a stream


@dataclass(frozen=True, eq=False)
class Encoded:
    table: Labelled  # terms × items, weighted as the model weights them
    items: Iterable[Any] | None = None  # each as it was given, unless that is its column of the table


@dataclass(frozen=True, eq=False)
class Encoder:
    steps: list[Any]  # scikit-learn's or gensim's
    terms: int  # that the SVD takes, or 0 if that is not known
    name: str  # of the input, for messages

    def encode(self, data: Any, progress: Progress | None = None) -> Encoded:
        """With `progress`, a stream is written to disk as it is read, and its items are not kept."""
        if texts := Texts.of(data):
            ids = Axis(None if texts.ids is None else [str(name) for name in texts.ids])
            return self._from_items(iter(texts.texts), ids, progress)
        if self._is_records(data):
            documents = Axis([str(label) for label in data.index])
            return Encoded(self._transformed(data, documents), [row for _, row in data.iterrows()])
        table = Labelled.of(data)
        values = table.values
        if hasattr(values, "total"):
            if self.steps:
                raise UsageError(
                    "a corpus in shards must be weighted already, so give the model without its first steps"
                )
            return Encoded(table)
        if hasattr(values, "shape") and not _holds_objects(values):
            return self._from_array(table)
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise UsageError(f"{self.name} must be an array, texts or a gensim corpus, not a {type(values).__name__}")
        return self._from_items(iter(values), table.rows, progress)

    @property
    def _is_scikit_learn(self) -> bool:
        return bool(self.steps) and hasattr(self.steps[0], "transform")

    def _is_records(self, data: Any) -> bool:
        """Whether it is a frame with a row for each document, as a `ColumnTransformer` takes it."""
        if not (self._is_scikit_learn and hasattr(data, "columns") and hasattr(data, "iterrows")):
            return False
        if any(dtype.kind not in "biuf" for dtype in data.dtypes):
            return True
        wanted = set(getattr(self.steps[0], "feature_names_in_", ()))
        return bool(wanted) and wanted <= set(data.columns) and not wanted <= set(data.index)

    def _from_items(self, items: Iterator[Any], names: Axis, progress: Progress | None) -> Encoded:
        head = _until_one_is_full(items)
        first = head[-1] if head else ()
        items = chain(head, items)
        is_words = isinstance(first, list | tuple | np.ndarray) and is_text(first)
        if isinstance(first, str | bytes | Mapping) or (is_words and self._is_scikit_learn):
            if not self._is_scikit_learn:
                raise UsageError(
                    f"{self.name} holds texts, so the model must be a fitted Pipeline that starts with a vectoriser"
                )
            samples = list(items)
            return Encoded(self._transformed(samples, names), samples)
        is_bag = isinstance(first, list | tuple) and len(first) > 0 and isinstance(first[0], tuple | list)
        if not (is_words or is_bag):
            return self._from_array(Labelled(list(items)))
        if progress is not None:
            return Encoded(Labelled(spilled(self._chunks(items, progress)), Axis(open=True)))
        bags = list(items)
        return Encoded(Labelled(self._weighted_rows(bags).T, Axis(open=True), oriented=True), bags)

    def _from_array(self, table: Labelled) -> Encoded:
        """Counts have no need of a vectoriser or a dictionary. Other steps are applied."""
        later = replace(self, steps=[step for step in self.steps if not is_vectoriser(step)])
        if not later.steps:
            return Encoded(table)
        if np.ndim(table.values) == 1:
            table = replace(table, values=np.reshape(table.values, (-1, 1)))
        table = as_matrix(table, self.name)
        rows = table.values.T.tocsr()
        items = (row.toarray().ravel() for row in rows)
        if later._is_scikit_learn:
            samples, terms = later._as_fitted(rows, table.rows)
            weighted = replace(later, name=f"{self.name}, with a row for each term,")._transformed(
                samples, table.columns
            )
            same_terms = weighted.shape[0] == samples.shape[1] and not hasattr(later.steps[0], "transformers_")
            if weighted.rows.labels is None and same_terms:
                weighted = replace(weighted, rows=terms)
            return Encoded(replace(table, values=weighted.values, rows=weighted.rows, oriented=True), items)
        if rows.shape[1] != self.terms:
            raise UsageError(
                f"{self.name} must have a row for each of the {self.terms:,} terms, or be a list of bags of words"
            )
        bags = (list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in rows)
        return Encoded(replace(table, values=later._weighted_rows(bags).T, oriented=True), items)

    def _as_fitted(self, rows: Any, terms: Axis) -> tuple[Any, Axis]:
        """The rows as the first step was fitted on them: if it knows its terms by name, in that order."""
        first = self.steps[0]
        if not hasattr(first, "feature_names_in_"):
            return rows, terms
        fitted = Axis([str(name) for name in first.feature_names_in_])
        if terms.labels is not None and not (terms.numbered and set(terms.labels) != set(fitted.labels or [])):
            place = {label: i for i, label in enumerate(terms.labels)}
            if lacking := [label for label in fitted.labels or [] if label not in place]:
                raise UsageError(f"{self.name} lacks these terms of the model: {listing(lacking)}")
            rows = rows[:, [place[label] for label in fitted.labels or []]]
        if hasattr(first, "transformers_") and rows.shape[1] == len(first.feature_names_in_):
            import pandas as pd  # a `ColumnTransformer` picks its columns from a frame

            return pd.DataFrame(rows.toarray(), columns=first.feature_names_in_), fitted
        return rows, fitted

    def _transformed(self, samples: Any, names: Axis) -> Labelled:
        output = transformed(self.steps, samples, self.name)
        terms = Axis([str(name) for name in output.columns]) if hasattr(output, "columns") else Axis()
        return Labelled(as_array(output).T, terms, names, oriented=True)

    def _chunks(self, documents: Iterator[Any], progress: Progress) -> Iterator[Any]:
        while chunk := list(islice(documents, CHUNK)):
            progress("reading the corpus", 0)
            yield self._weighted_rows(chunk)

    def _weighted_rows(self, documents: Iterable[Any]) -> Any:
        return rows_of_bags(map(self._weighted_bag, documents), self.terms, self.name)

    def _weighted_bag(self, document: Any) -> Any:
        """One of gensim's documents, which is words, or pairs of a term and its count."""
        document = list(document)
        for step in self.steps:
            if not document:
                break
            if not hasattr(step, "doc2bow"):
                document = step[document]
            elif is_text(document):
                document = step.doc2bow(document)
        return document


def transformed(steps: list[Any], samples: Any, name: str) -> Any:
    """Through fitted steps of scikit-learn."""
    try:
        with warnings.catch_warnings():
            # We have put the terms in the order of the fit.
            warnings.filterwarnings("ignore", "X (does not have valid|has) feature names")
            for step in steps:
                samples = step.transform(samples)
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise UsageError(f"the pipeline cannot transform {name}: {describe(error)}") from None
    return samples


def rows_of_bags(bags: Iterable[Any], terms: int, name: str) -> Any:
    """A sparse row for each. With no number of terms, there are as many as they use."""
    whole = list(bags)
    try:
        pairs = np.fromiter(chain.from_iterable(chain.from_iterable(whole)), np.float64).reshape(-1, 2)
        used = pairs[:, 0].astype(np.int32)
        owners = np.repeat(np.arange(len(whole)), [len(bag) for bag in whole])
        matrix = sparse.coo_array((pairs[:, 1], (used, owners)), shape=(terms or used.max(initial=0) + 1, len(whole)))
    except (TypeError, ValueError):
        raise UsageError(
            f"each document of {name} must be pairs of one of the model's terms, by number, and a weight. "
            "For lists of words, give the model as (dictionary, …, lsi)"
        ) from None
    return as_matrix(matrix, name, "csc").values.T


def _holds_objects(array: Any) -> bool:
    """Whether it is a 1-D array or Series of texts, of lists of words or the like."""
    return is_text(array) or (array.ndim == 1 and getattr(array.dtype, "kind", "") == "O")


def _until_one_is_full(items: Iterator[Any]) -> list[Any]:
    """An empty document does not show what kind the documents are."""
    head = []
    for item in items:
        head.append(item)
        if not isinstance(item, list | tuple | np.ndarray) or len(item):
            break
    return head
