"""Histories of a model: documents added, models merged, reloads and queries.

These rules feed both the seeded family and the Hypothesis state machine.
"""

from dataclasses import dataclass

import numpy as np

from lsi_audit.cases.recipes import Pick, grid, one_of
from lsi_audit.core.case import Array, Case, Step

TERMS, LATE = 9, 2  # the last so many terms are in no document of the first fit


@dataclass(frozen=True, eq=False)
class Corpus:
    """Where documents come from. With `topics`, each is a sum of those k, so that truncation loses nothing."""

    k: int
    topics: Array | None

    def documents(self, pick: Pick, count: int, late: bool = True) -> Array:
        if self.topics is not None:
            return self.topics @ (grid(pick, self.k, count, 0, 2) + 3 * np.eye(self.k, count))
        counts = (grid(pick, TERMS, count, 0, 5) - 2).clip(min=0) + np.eye(TERMS, count, -pick(0, 4)) * pick(1, 4)
        counts[TERMS - LATE * (not late) :] = 0
        return counts


def start(pick: Pick) -> tuple[Corpus, Array]:
    """The corpus, and the documents of the first fit."""
    low_rank, k = one_of(pick, [(False, 2), (True, 2), (False, 3), (False, 1), (True, 3)])
    corpus = Corpus(k, grid(pick, TERMS, k, 0, 2) + 3 * np.eye(TERMS, k) if low_rank else None)
    return corpus, corpus.documents(pick, k + pick(1, 3), late=False)


def added(pick: Pick, corpus: Corpus) -> Array:
    return corpus.documents(pick, pick(1, 3))


def merged(pick: Pick, corpus: Corpus) -> Array:
    """k documents and a copy of one: a model of rank k holds them whole."""
    documents = corpus.documents(pick, corpus.k)
    return np.column_stack([documents, documents[:, 0]])


def queries(first: Array) -> Array:
    """Of all terms, of those that come late and one more, and the first document."""
    return np.array([1 + np.arange(TERMS) % 3, np.eye(TERMS)[[0, -2, -1]].sum(axis=0), first[:, 0]])


def history(pick: Pick) -> Case:
    corpus, first = start(pick)
    batches = [first]
    steps: list[tuple[Step, int]] = []
    # Ending is the lowest choice, so that a history shrinks to its shortest.
    while len(steps) < 8 and (
        kind := one_of(pick, [None, *[Step.QUERY, Step.ADD, Step.RELOAD, Step.MERGE, Step.ADD] * 2])
    ):
        batch = (
            {Step.ADD: added, Step.MERGE: merged}[kind](pick, corpus)
            if kind in (Step.ADD, Step.MERGE)
            else first[:, :0]
        )
        batches.append(batch)
        steps.append((kind, batch.shape[1]))
    return Case(np.hstack(batches), corpus.k, queries(first), steps=(*steps, (Step.QUERY, 0)))
