"""Families of many mid-sized cases. Each gets one fit, and a verified float64 SVD as its oracle."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.cases import texts
from lsi_audit.cases.recipes import Family, Pick, declared, one_of
from lsi_audit.core.case import Array, Case

SIZES = [float(f"1e{power}") for power in range(-6, 9)]

FAMILIES: list[Family] = []
family = partial(declared, FAMILIES, one_fit=True)


@family(960)
def snippets(pick: Pick) -> Case:
    """16 to 90 a side and up to three words a document: many exact ties and zeros, where deflation goes wrong."""
    flatness, words = one_of(pick, [(flatness, words) for words in (3, 2, 3) for flatness in (1000, 10, 2)])
    m, n = (min(pick(16, 90), pick(16, 140)) for _ in range(2))
    random = texts.stream(pick(0, 10**9))
    documents = np.repeat(np.arange(n), random.randint(1, words + 1, size=n))
    counts = texts.counted((m, n), random.permutation(m)[texts.zipf(random, m, len(documents), flatness)], documents)
    return _case(pick, np.sign(counts) if pick(0, 1) else counts, random)


@family(540)
def articles(pick: Pick) -> Case:
    """Topics, Zipf's law and stop words, in very short and long documents with duplicates, as counts or tf-idf."""
    weights: list[Any] = [np.array, texts.tf_idf, np.sign]
    weight = one_of(pick, weights)
    m, n = (8 + pick(0, 7) * pick(0, 14) for _ in range(2))
    random = texts.stream(pick(0, 10**9))
    lengths = 2 ** random.randint(pick(2, 10), size=n) - (random.random_sample(n) < 0.1)
    counts = texts.counted((m, n), *texts.topical(random, m, lengths + (np.arange(n) == 0), pick(1, 6)))
    copies = random.randint(1, n, size=(2, pick(0, 2) * n // 8))
    counts[:, copies[0]] = counts[:, copies[1]]
    return _case(pick, weight(counts), random)


@family(12)
def lowrank(pick: Pick) -> Case:
    """Dense and of low rank, with up to 150 a side, where Lanczos breaks down. k is below, at or past the rank."""
    beyond = one_of(pick, [0, 3, -1])
    rank = pick(2, 12)
    m = pick(30, 150)
    n = pick(30, 150)
    random = texts.stream(pick(0, 10**9))
    matrix = (random.randint(4, size=(m, rank)) @ random.randint(4, size=(rank, n))).astype(float)
    return Case(matrix, rank + beyond, texts.queries_for(random, matrix))


@family(6, inexact=True)
def dominant(pick: Pick) -> Case:
    """Large counts in which one topic dwarfs the others, so that power steps without QR drown them."""
    scale = one_of(pick, [4, 40, 1000])
    k = pick(5, 15)
    m = pick(150, 220)
    n = pick(150, 220)
    random = texts.stream(pick(0, 10**9))
    weak = texts.counted((m, n), *texts.topical(random, m, np.full(n, 60), 20))
    matrix = weak + scale * np.outer(random.randint(1, 4, size=m), random.randint(1, 4, size=n))
    return Case(matrix, k, texts.queries_for(random, matrix))


@family(36)
def uneven(pick: Pick) -> Case:
    """Entries from 10⁻⁶ to 10⁹ within one matrix: anywhere, by term, by document, or one outlier."""
    low, high = one_of(pick, [(-3, 3), (0, 6), (-6, 0), (-6, 8)])
    m = pick(4, 24)
    n = pick(4, 24)
    random = texts.stream(pick(0, 10**9))
    powers = random.randint(low, high + 1, size=one_of(pick, [(m, n), (m, 1), (1, n)]))
    if not pick(0, 3):
        powers = np.where(np.arange(m * n).reshape(m, n) == pick(0, m * n - 1), high, low // 2)
    return _case(pick, (random.randint(9, size=(m, n)) + np.eye(m, n)) * np.array(SIZES)[powers + 6], random)


@family(12)
def special(pick: Pick) -> Case:
    """Zero, diagonal, triangular, symmetric and very uneven matrices with 100 to 160 a side, where shortcuts begin."""
    kinds: dict[str, Callable[[Array, texts.Numbers], Array]] = {
        "zero": lambda a, _: 0 * a,
        "indefinite": lambda a, _: a + a.T,
        "uneven": lambda a, spread: a * np.array(SIZES)[spread],
        "singular": lambda a, _: a[:, :7] @ a[:, :7].T - a[:, 7:9] @ a[:, 7:9].T,
        "diagonal": lambda a, spread: np.diag(spread[0] + a[0]),
        "triangular": lambda a, _: np.triu(a),
    }
    kind = one_of(pick, list(kinds.values()))
    n = pick(100, 160)
    random = texts.stream(pick(0, 10**9))
    matrix = kind(random.randint(4, size=(n, n)).astype(float), random.randint(len(SIZES), size=(n, n)))
    return Case(matrix, pick(10, 30), texts.queries_for(random, matrix))


def _case(pick: Pick, matrix: Array, random: np.random.RandomState) -> Case:
    """A few components, or any number, or all of them."""
    most = min(matrix.shape)
    return Case(matrix, one_of(pick, [pick(1, min(10, most)), pick(1, most), most]), texts.queries_for(random, matrix))
