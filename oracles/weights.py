"""Named term weightings. Each takes a corpus and some columns of counts, and weights those by the corpus's statistics.

A term that the corpus never uses has no statistics and is dropped, as the libraries drop it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oracles.exact import Array

Weighting = Callable[[Array, Array], Array]


class Usage(NamedTuple):
    """The statistics of each term. They add over shards of documents."""

    documents: int
    used: Array  # the documents that have it
    total: Array  # Σⱼ tf
    mixed: Array  # Σⱼ tf · ln tf

    @classmethod
    def of(cls, documents: int, terms: int, term: Any, tf: Array) -> "Usage":
        """From the nonzero counts, and the term of each."""
        sums: Any = (np.bincount(term, x, terms) for x in (tf != 0, tf, tf * np.log(np.where(tf > 0, tf, 1))))
        return cls(documents, *sums)


@dataclass(frozen=True)
class Named:
    """local(tf) times the term's weight. With such weights, each column is then brought to length 1."""

    local: Callable[[Array], Array]
    weights: Callable[[Usage], Array] | None = None

    def __call__(self, corpus: Array, columns: Array) -> Array:
        if self.weights is None:
            return self.local(columns)
        where = np.nonzero(corpus)
        usage = Usage.of(corpus.shape[1], len(corpus), where[0], corpus[where])
        weighted = self.local(columns) * self.weights(usage)[:, None]
        lengths = np.linalg.norm(weighted, axis=0)
        return weighted / np.where(lengths > 0, lengths, 1)


def _as_they_are(tf: Array) -> Array:
    return tf


def _smooth_idf(usage: Usage) -> Array:
    """scikit-learn's: 1 + ln((1 + n)/(1 + df))."""
    return (usage.used > 0) * (1 + np.log((1 + usage.documents) / (1 + usage.used)))


def _idf(usage: Usage) -> Array:
    """gensim's `TfidfModel`: log₂(n/df)."""
    return (usage.used > 0) * np.log2(usage.documents / usage.used.clip(min=1))


def _entropy(usage: Usage) -> Array:
    """gensim's `LogEntropyModel`: 1 + Σⱼ pⱼ ln pⱼ / ln(1 + n), where pⱼ is document j's share of the term."""
    total = np.where(usage.total > 0, usage.total, 1)
    return (usage.total > 0) * (1 + (usage.mixed / total - np.log(total)) / np.log(1 + usage.documents))


counts = Named(_as_they_are)
WEIGHTINGS = {
    "counts": counts,
    "binary": Named(np.sign),
    "tfidf": Named(_as_they_are, _smooth_idf),
    "tfidf-gensim": Named(_as_they_are, _idf),
    "log-entropy": Named(np.log1p, _entropy),
}
