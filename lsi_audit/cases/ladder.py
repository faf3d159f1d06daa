"""A ladder of sizes, past the round numbers and powers of two at which code caps, chunks, wraps or switches method.

Each rung is a corpus with topics in which every term and every document has a part in the kept space. Its size is
a prime, so that a last chunk is never full.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lsi_audit.cases import services, texts
from lsi_audit.cases.recipes import Pick
from lsi_audit.core.case import Case

FEW = 17
TOPICS = 5
LEAST = 20  # the size at which a search for the onset of a fault starts


@dataclass(frozen=True)
class Count:
    noun: str  # what the size counts
    make: Callable[[int, int], Case]  # from the size and a seed
    rungs: tuple[int, int, int]  # for the quick, the standard and the deep profile
    cost: float = 1  # the power of the size by which the time usually grows


def corpus(m: int, n: int, seed: int, words: int, sparse: bool = False) -> Any:
    """Besides its topic's words each document has the first term, and each term is in some document."""
    random = texts.stream(seed)
    terms, documents = texts.topical(random, m, random.randint(1, 2 * words, size=n), TOPICS)
    terms = np.concatenate([terms, np.zeros(n, int), np.arange(m)])
    documents = np.concatenate([documents, np.arange(n), random.randint(n, size=m)])
    if not sparse:
        return texts.counted((m, n), terms, documents)
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(terms)), (terms.astype(np.int32), documents.astype(np.int32))), shape=(m, n))


def _case(matrix: Any, seed: int, k: int = TOPICS - 1) -> Case:
    everything = 1 + np.arange(matrix.shape[0]) % 7  # a query in which every term counts
    return Case(matrix, k, np.vstack([everything, texts.queries_for(texts.stream(seed), matrix)[1]]))


def _terms(size: int, seed: int) -> Case:
    return _case(corpus(size, FEW, seed, size // 4), seed)


def _documents(size: int, seed: int) -> Case:
    """Every document has every term, so the top rung has over 2²⁰ entries."""
    return _case(corpus(FEW, size, seed, 3) * 4 + 1, seed)


def _both(size: int, seed: int) -> Case:
    """k goes past the topics, to where the values fall slowly and a sketch is inexact."""
    return _case(corpus(size + 2, size, seed, 30), seed, 2 * TOPICS)


def _vast(size: int, seed: int) -> Case:
    return _case(corpus(size + 2, size, seed, 16, sparse=True), seed)


def _components(size: int, seed: int) -> Case:
    return _case(corpus(size + 20, size + 9, seed, 30), seed, size)


def _queries(size: int, seed: int) -> Case:
    """A third repeat an earlier one, recent or not, and a third have an earlier one's terms with other weights."""
    matrix = corpus(30, 20, seed, 8)
    random = texts.stream(seed + 1)
    queries = np.zeros((size, 30))
    for i, query in enumerate(queries):
        words = random.randint(30, size=4)
        earlier = int(i * random.random_sample())
        query[words] = 1 + words % 3
        if i > 2 and i % 3:
            query[:] = queries[earlier] * (1 if i % 3 == 1 else 1 + (np.arange(30) + i) % 3)
        query[:] = query if query.max() < 100 else np.sign(query)
    return Case(matrix, TOPICS - 1, queries)


COUNTS = [
    Count("terms", _terms, (2_503, 70_001, 700_001)),
    Count("documents", _documents, (2_503, 70_001, 700_001)),
    Count("a side", _both, (281, 1_031, 5_003), cost=3),
    Count("components", _components, (53, 311, 3_001), cost=2),
    Count("queries", _queries, (67, 521, 5_003)),
    Count("a side in a sparse array", _vast, (5_003, 70_001, 700_001)),
    Count("documents in topics", services.many_documents, (2_503, 70_001, 700_001)),
    Count("topics", services.many_topics, (101, 311, 1_009), cost=3),
    Count("distinct words", services.many_words, (2_503, 70_001, 700_001)),
]
DENSE = range(5)
SPARSE = range(5, 6)
OF_TOPICS = range(6, 8)
OF_WORDS = range(8, 9)


def rung(pick: Pick) -> Case:
    count = COUNTS[pick(0, len(COUNTS) - 1)]
    return count.make(pick(0, 10**6), pick(0, 10**9))


def rungs(counts: range) -> list[list[int]]:
    """The first two choices of each, the lowest rungs first."""
    return [[count, COUNTS[count].rungs[level]] for level in range(3) for count in counts]


def onset(fails: Callable[[int], bool | None], right: int, wrong: int) -> tuple[int, int]:
    """Narrow a size that is right and one that is wrong, until they are neighbours or `fails` answers None."""
    while wrong - right > 1:
        size = _between(right, wrong)
        if (failed := fails(size)) is None:
            break
        right, wrong = (right, size) if failed else (size, wrong)
    return right, wrong


def _between(low: int, high: int) -> int:
    """Faults begin at round numbers, so those come first."""
    usual = sorted(size for size in set(_round_numbers()) if low < size < high)
    return usual[(len(usual) - 1) // 2] if usual else (low + high) // 2


def _round_numbers() -> Iterator[int]:
    yield from (2**power + step for power in range(5, 20) for step in (-1, 0, 1))
    yield from (digit * 10**power + step for power in range(2, 6) for digit in (1, 2, 5) for step in (0, 1))
