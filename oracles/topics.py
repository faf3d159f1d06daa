"""Disjoint topics: a corpus whose cosines at rank k are 1 and 0 under any usual weighting.

There are k topics with no word in common. All the n documents of a topic have its w ≥ 9 shared words. Each half of them
has two more words, which the other half lacks.

A weighting gives a word a weight by its count and its frequency, and may scale each document. So the documents of one
half are equal, and the matrix is block diagonal with blocks of rank 2. Let a be the weight of a shared word, and b that
of a half's word. With equal halves a block's squared values are n(w·a² + b²) and n·b², for the sum and the difference
of the halves. With unequal halves the first is larger and the second smaller, as their sum is the same and their
product is less.

If b ≤ 2a, and no topic has over twice the documents of another, every first value exceeds every second. That holds
before documents are scaled to length 1 and after, and n-grams only add to both kinds of word.

So rank k keeps just the first component of each block. It has one sign throughout its block, by Perron and Frobenius.
Each document, and each query of one topic's words, is then a positive multiple of that topic's axis, under any power
of Σ. A query of one half's two words scores 1 with its whole topic, though half of it has neither word, and 0 with all
other documents.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations_with_replacement, count

import numpy as np

from oracles.exact import Array

SHARED = 9  # words, at least
OWN = 2  # words of each half


@dataclass(frozen=True)
class Topic:
    shared: int  # words
    halves: tuple[int, int]  # documents


@dataclass(frozen=True)
class Topics:
    """Words and documents are numbered topic by topic."""

    topics: tuple[Topic, ...]

    def __post_init__(self) -> None:
        sizes = [sum(topic.halves) for topic in self.topics]
        if max(sizes) > 2 * min(sizes) or min(topic.shared for topic in self.topics) < SHARED:
            raise ValueError(f"a topic needs {SHARED} shared words, and half as many documents as any other")

    @cached_property
    def _first_words(self) -> list[int]:
        return [0, *accumulate(topic.shared + 2 * OWN for topic in self.topics)]

    @property
    def words(self) -> int:
        return self._first_words[-1]

    def shared_words(self, topic: int) -> list[int]:
        start = self._first_words[topic]
        return list(range(start, start + self.topics[topic].shared))

    def query(self, topic: int, half: int) -> list[int]:
        """The words of that half alone."""
        start = self._first_words[topic] + self.topics[topic].shared + OWN * half
        return list(range(start, start + OWN))

    def document(self, topic: int, half: int) -> list[int]:
        return self.shared_words(topic) + self.query(topic, half)

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """The topic and the half of each document."""
        return [(t, half) for t, topic in enumerate(self.topics) for half in (0, 1) for _ in range(topic.halves[half])]

    def cosines(self, topic: int) -> Array:
        """Of either query of that topic, with each document."""
        return np.repeat(np.arange(len(self.topics)) == topic, [sum(x.halves) for x in self.topics]).astype(float)


def disjoint_topics(k: int, least: int = 10) -> Topics:
    """Each half has `least` documents or more. No two topics are alike, as a solver may miss a repeated value."""

    def shapes() -> Iterator[Topic]:
        # The smallest first, so that few topics have similar sizes.
        halves = sorted(combinations_with_replacement(range(least, least + least * 2 // 3 + 1), 2), key=sum)
        for shared in count(SHARED):
            yield from (Topic(shared, pair) for pair in halves)

    return Topics(tuple(topic for topic, _ in zip(shapes(), range(k), strict=False)))
