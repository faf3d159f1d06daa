"""Named term weightings. Each takes a corpus and some columns of counts, and weights those by the corpus's statistics.

A term that the corpus never uses has no statistics and is dropped, as the libraries drop it.
"""

from collections.abc import Callable

import numpy as np

from oracles.exact import Array

Weighting = Callable[[Array, Array], Array]


def counts(corpus: Array, columns: Array) -> Array:
    return columns


def binary(corpus: Array, columns: Array) -> Array:
    return np.sign(columns)


def tfidf(corpus: Array, columns: Array) -> Array:
    """scikit-learn's: tf · (1 + ln((1 + n)/(1 + df))), in columns of length 1."""
    used = np.count_nonzero(corpus, axis=1)
    return _unit(columns, (used > 0) * (1 + np.log((1 + corpus.shape[1]) / (1 + used))))


def tfidf_gensim(corpus: Array, columns: Array) -> Array:
    """gensim's `TfidfModel`: tf · log₂(n/df), in columns of length 1."""
    used = np.count_nonzero(corpus, axis=1)
    return _unit(columns, (used > 0) * np.log2(corpus.shape[1] / used.clip(min=1)))


def log_entropy(corpus: Array, columns: Array) -> Array:
    """gensim's `LogEntropyModel`: ln(1 + tf) · (1 + Σⱼ pⱼ ln pⱼ / ln(1 + n)), in columns of length 1."""
    totals = corpus.sum(axis=1)
    shares = corpus / totals.clip(min=1)[:, None]
    entropy = (shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
    return _unit(np.log1p(columns), (totals > 0) * (1 + entropy / np.log(1 + corpus.shape[1])))


def _unit(columns: Array, weights: Array) -> Array:
    weighted = columns * weights[:, None]
    lengths = np.linalg.norm(weighted, axis=0)
    return weighted / np.where(lengths > 0, lengths, 1)


WEIGHTINGS: dict[str, Weighting] = {
    "counts": counts,
    "binary": binary,
    "tfidf": tfidf,
    "tfidf-gensim": tfidf_gensim,
    "log-entropy": log_entropy,
}
