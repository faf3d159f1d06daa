"""Matrices that look like text, from a seed.

A saved case may hold only its recipe, so these must never change. They use RandomState, whose stream is frozen, and
round every weight that a platform's logarithm or order of summation could move.
"""

from math import log
from typing import Any

import numpy as np
from numpy.random import RandomState

from lsi_audit.core.case import Array

Numbers = Any  # an array of integers

_stream = RandomState()  # making one costs more than a small case does


def stream(seed: int) -> RandomState:
    _stream.seed(seed)
    return _stream


def zipf(random: RandomState, terms: int, count: int, shift: float = 1) -> Numbers:
    """Word r has a chance in proportion to 1/(r + shift)."""
    chances = np.cumsum(1 / (np.arange(terms) + shift))
    return np.searchsorted(chances, random.random_sample(count) * chances[-1])


def counted(shape: tuple[int, int], words: Numbers, documents: Numbers) -> Array:
    return np.bincount(words * shape[1] + documents, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def topical(random: RandomState, terms: int, lengths: Numbers, topics: int) -> tuple[Numbers, Numbers]:
    """Each word and its document. Most words follow Zipf's law in the order of the document's topic."""
    documents = np.repeat(np.arange(len(lengths)), lengths)
    topic = zipf(random, topics, len(lengths), 2)[documents] + 1
    topic[random.random_sample(len(documents)) < 0.2] = 0  # stop words
    return (zipf(random, terms, len(documents)) + topic * terms // (topics + 1)) % terms, documents


def tf_idf(counts: Array) -> Array:
    """As scikit-learn weights by default."""
    idf = [1 + log((1 + counts.shape[1]) / (1 + used)) for used in np.count_nonzero(counts, axis=1).tolist()]
    weighted = counts * np.round(idf, 6)[:, None]
    return np.round(weighted / np.sqrt((weighted**2).sum(axis=0)).clip(min=1), 6)


def queries_for(random: RandomState, matrix: Any) -> Array:
    """A few words, and the last document."""
    m = matrix.shape[0]
    last = matrix[:, -1:]
    words = np.bincount(random.randint(m, size=3), minlength=m)
    return np.array([words, (last if isinstance(last, np.ndarray) else last.toarray()).ravel()])
