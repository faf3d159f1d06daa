"""The best documents for each query, found shard by shard."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lsi_audit.certification.storage import Stored
from lsi_audit.core.case import Array, lengths
from lsi_audit.model.convention import Convention
from oracles.corpus import Corpus
from oracles.shards import Shard, joined, product

CELLS = 1_000_000  # scores at a time


@dataclass(frozen=True, eq=False)
class View:
    """One way to score. A vector with less than 2θ in the kept space is noise, and has no score."""

    u: Array
    s: Array
    floor: float  # components up to this are past the rank
    theta: float
    scaling: float
    stored: Convention | None = None  # None: documents are projected
    exponent: int = 0
    noise: Array | None = None  # as `Solution.noise`

    def queries(self, rows: Any) -> Array:
        """Unit rows, from sparse ones whose largest entry is 1."""
        part = rows @ self.u
        x = part * self._power(self.scaling - 1)
        defined = lengths(part * self._power(0), 1) > 2 * self.theta * np.sqrt(rows.power(2).sum(axis=1))
        defined &= self._clear(rows, part)
        return x / np.where(defined, lengths(x, 1), np.nan)[:, None]

    def documents(self, rows: Any, stored: Array | None) -> Array:
        """NaN for noise, and zero for a vector that is exactly zero."""
        w = product(rows, self.u)
        if self.stored is None or stored is None:
            given = w
            v = w * self._power(-1)
        else:
            given = stored
            v = self.stored.restored(stored, w, self.s, self.exponent) * self._power(-self.stored.scaling)
        y = v * self._power(self.scaling)
        defined = (lengths(v, 1) > 2 * self.theta) & self._clear(rows, w)
        return y / np.where(defined, lengths(y, 1), np.where(given.any(axis=1), np.nan, 1))[:, None]

    def _clear(self, rows: Any, parts: Array) -> Any:
        """Whether each part in the kept space is more than the error in U could give a vector that has none."""
        return self.noise is None or lengths(parts, 1) > 2 * lengths(product(rows, self.noise), 1)

    def _power(self, p: float) -> Array:
        return np.where(self.s > self.floor, self.s**p, 0)


class Top(NamedTuple):
    """A row for each query, best first. Places that no document fills score −∞."""

    numbers: Any
    scores: Array

    def best(self, n: int) -> "Top":
        order = np.argsort(-self.scores, axis=1, kind="stable")[:, :n]
        return Top(*(np.take_along_axis(x, order, axis=1) for x in self))


@dataclass(frozen=True, eq=False)
class Scorer:
    corpus: Corpus
    stored: list[Stored]  # the vectors that are served, if any were given

    def tops(self, views: list[tuple[View, Array]], n: int, own: Any = None) -> tuple[list[Top], float]:
        """For each view with its queries; and how far the last's scores get from the first's.

        A query does not find the document that `own` gives for it.
        """
        *parts, apart = self.corpus.total(_tops, views, n, own, beside=self.stored)
        return [Top(joined(numbers, 1), joined(scores, 1)).best(n) for numbers, scores in parts], max(apart.values())

    def scores(self, view: View, queries: Array, numbers: Any) -> Array:
        """Of those documents for each query, and 0 for −1."""
        return self.corpus.total(_scores, view, queries, numbers, beside=self.stored if view.stored else [])


def _tops(shard: Shard, views: list[tuple[View, Array]], n: int, own: Any, stored: Array | None = None) -> Any:
    documents = [view.documents(shard.rows, stored) for view, _ in views]
    absent = [np.flatnonzero(~(lengths(y, 1) > 0)) for y in documents]
    documents = [np.nan_to_num(y) for y in documents]
    count = len(views[0][1])
    size = len(documents[0])
    n = min(n, size)
    step = 1 + CELLS // size
    apart = 0.0
    found = [Top(np.zeros((count, n), int), np.zeros((count, n))) for _ in views]
    for some in (slice(start, start + step) for start in range(0, count, step)):
        scores = [np.nan_to_num(x[some]) @ y.T for (_, x), y in zip(views, documents, strict=True)]
        if scores[1:]:
            difference = scores[-1] - scores[0]
            difference[:, absent[0]] = difference[np.isnan(views[0][1][some, 0])] = 0
            apart = max(apart, difference.max(), -difference.min())
        for block, top, gone, (_, x) in zip(scores, found, absent, views, strict=True):
            block[:, gone] = -np.inf
            if own is not None:
                here = np.flatnonzero((shard.start <= own[some]) & (own[some] < shard.stop))
                block[here, own[some][here] - shard.start] = -np.inf
            best = np.argpartition(block, size - n, axis=1)[:, size - n :]
            top.numbers[some] = best + shard.start
            top.scores[some] = np.where(np.isnan(x[some, :1]), -np.inf, np.take_along_axis(block, best, axis=1))
    return *(({shard.start: top.numbers}, {shard.start: top.scores}) for top in found), {shard.start: float(apart)}


def _scores(shard: Shard, view: View, queries: Array, numbers: Any, stored: Array | None = None) -> Array:
    query, place = np.nonzero((shard.start <= numbers) & (numbers < shard.stop))
    needed, which = np.unique(numbers[query, place] - shard.start, return_inverse=True)
    documents = view.documents(shard.rows[needed], None if stored is None else stored[needed])
    scores = np.zeros(numbers.shape)
    for some in np.array_split(np.arange(len(query)), 1 + len(query) * len(view.s) // CELLS):
        scores[query[some], place[some]] = np.vecdot(queries[query[some]], documents[which[some]])
    return scores
