"""A corpus like text: topics of unequal size, Zipf's law and tf-idf weights, so that its spectrum falls slowly."""

from functools import cache

import numpy as np
from scipy import sparse

TERMS, TOPICS, OWN_TERMS = 100_000, 400, 2000


@cache
def language(terms):
    """The common terms' frequencies, each topic's own terms, and the idf of a pilot sample."""
    rng = np.random.default_rng(0)
    common = 1 / np.arange(30, terms + 30)
    own = rng.choice(terms, (TOPICS, OWN_TERMS), p=common**0.5 / (common**0.5).sum())
    used = np.bincount(counts(5000, common, own, 200, rng).indices, minlength=terms)
    return common, own, 1 + np.log(5001 / (1 + used))


def counts(documents, common, own, words, rng):
    """Half of the words are common, and the others come from three topics."""
    owners = np.repeat(np.arange(documents, dtype=np.int32), 1 + rng.poisson(words * rng.gamma(4, 1 / 4, documents)))

    def drawn(weights, size):
        return np.searchsorted(np.cumsum(weights / weights.sum())[:-1], rng.random(size))

    topics = drawn(np.arange(20, TOPICS + 20) ** -0.7, (documents, 3))[owners, drawn(np.array([6, 3, 1]), len(owners))]
    topical = own[topics, drawn(1 / np.arange(5, OWN_TERMS + 5), len(owners))]
    terms = np.where(rng.random(len(owners)) < 0.5, drawn(common, len(owners)), topical).astype(np.int32)
    return sparse.csr_array((np.ones(len(owners)), (owners, terms)), shape=(documents, len(common)))


def tfidf(documents, seed=0, terms=TERMS, words=180):
    """A row of length 1 for each document."""
    common, own, idf = language(terms)
    rows = counts(documents, common, own, words, np.random.default_rng([1, seed]))
    rows.data *= idf[rows.indices]
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return rows
