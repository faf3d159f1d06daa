"""The one set of weightings: applied to dense counts for an audit, and to a corpus in shards for a certificate."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.core.errors import Unsupported, UsageError, describe
from lsi_audit.model.subject import WEIGHTING_NAMES, Subject
from oracles import weights
from oracles.corpus import Corpus, terms_of, with_entries
from oracles.shards import Shard
from oracles.weights import Named, Usage, Weighting

WEIGHTINGS = {name: weights.WEIGHTINGS[name] for name in WEIGHTING_NAMES}


@dataclass(frozen=True, eq=False)
class Weigher:
    """A named weighting with the statistics of one corpus."""

    weighting: Named
    usage: Usage

    def rows(self, counts: Any) -> Any:
        """From a sparse row of counts for each document or query."""
        counts = counts.tocsc()
        rows = with_entries(counts, self.weighting.local(counts.data))
        if self.weighting.weights is None:
            return rows
        rows = with_entries(rows, rows.data * self.weighting.weights(self.usage)[terms_of(rows)])
        sizes = np.sqrt(with_entries(rows, rows.data**2) @ np.ones(rows.shape[1]))
        return with_entries(rows, rows.data / np.where(sizes > 0, sizes, 1)[rows.indices])

    def corpus(self, counts: Corpus) -> Corpus:
        return Corpus(counts.shards.mapped(partial(_weighted, self, counts.exponent)), counts.on_pass)


def usage_of(counts: Corpus) -> Usage:
    return counts.total(_usage, counts.exponent)


def _usage(shard: Shard, exponent: int) -> Usage:
    documents, terms = shard.rows.shape
    return Usage.of(documents, terms, terms_of(shard.rows), _unscaled(shard, exponent))


def _weighted(weigher: Weigher, exponent: int, shard: Shard) -> Any:
    return weigher.rows(with_entries(shard.rows, _unscaled(shard, exponent)))


def _unscaled(shard: Shard, exponent: int) -> Array:
    return np.ldexp(shard.rows.data, exponent)


def weighting(subject: Subject) -> Weighting:
    """An unknown one counts as none, which only the checks that hold for any weighting then use."""
    given = subject.weighting
    return _own(given) if callable(given) else WEIGHTINGS.get(given or "counts", WEIGHTINGS["counts"])


def _own(function: Callable[..., Any]) -> Weighting:
    """`f(corpus, columns)`; or `f(corpus)`, the weighted corpus, whose own documents are then the only queries."""
    required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]

    def applied(corpus: Array, columns: Array) -> Array:
        if len(required) > 1:
            return _dense(function(corpus.copy(), columns.copy()))
        result = function(corpus.copy())
        if callable(result):
            return _dense(result(columns.copy()))
        return _looked_up(_dense(result), corpus, columns)

    def weigh(corpus: Array, columns: Array) -> Array:
        try:
            weighted = applied(corpus, columns)
        except Exception as error:
            raise UsageError(f"the weighting function failed: {describe(error)}") from None
        if weighted.shape != columns.shape:
            raise UsageError(f"the weighting function gave the shape {weighted.shape} for counts of {columns.shape}")
        if columns is corpus and not np.isfinite(weighted).all():
            raise Unsupported("the weighting is not finite here")
        return weighted

    return weigh


def _dense(array: Any) -> Array:
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, dtype=float)


def _looked_up(weighted: Array, corpus: Array, columns: Array) -> Array:
    """NaN for a column that is no document of the corpus."""
    place = {column.tobytes(): j for j, column in enumerate(corpus.T)}
    padded = np.column_stack([weighted, np.full(len(weighted), np.nan)])
    return padded[:, [place.get(column.tobytes(), -1) for column in columns.T]]
