"""Mistakes in the code around the SVD."""

import itertools
from collections import Counter
from functools import partial

import numpy as np

from tests.zoo.base import offering, svd
from tests.zoo.faulty.registry import fault
from tests.zoo.services import Searching, Service, pickled, top
from tests.zoo.sound import Approximate

texts = partial(fault, input="texts")


@fault("search.hits[counts]", cause="ids that count from 1")
class NumbersFromOne(Searching):
    def search(self, query, n):
        return [(j + 1, score) for j, score in super().search(query, n)]


@fault("search.hits[counts]", cause="the best last")
class WorstFirst(Searching):
    def search(self, query, n):
        return super().search(query, n)[::-1]


@fault("search.hits[counts]")
class NumbersWithoutScores(Searching):
    def search(self, query, n):
        return [j for j, _ in super().search(query, n)]


@fault("search.ranking[articles]", "search.consistent[articles]")
class SharesTheHitsAmongShards(Searching):
    def search(self, query, n):
        scores = list(self.similarities(query))
        hits = [(2 * j + shard, score) for shard in (0, 1) for j, score in top(scores[shard::2], (n + 1) // 2)]
        return sorted(hits, key=lambda pair: -pair[1])[:n]


@fault("search.ranking[ladder]")
class GivesAThousandHitsAtMost(Searching):
    def search(self, query, n):
        return super().search(query, min(n, 1000))


@fault("search.hits[signed]", "search.consistent[signed]", cause="hits ranked by magnitude", accuracy=0.1)
class RanksByMagnitude(Approximate):
    def search(self, query, n):
        return sorted(top(self.similarities(query), 10**9), key=lambda pair: -abs(pair[1]))[:n]


@texts("search.ranking[articles]", "cosine.self[articles]", cause="a query without idf")
class QueryWithoutIdf(Service):
    def vector(self, query):
        counts = Counter(query.split())
        return np.array([counts[word] for word in self.rows] + [0] * (self.k - len(self.rows)), dtype=float)


texts("search.ranking[articles]", cause="a query without idf", name="hits_without_idf")(
    offering(QueryWithoutIdf, "search")
)


@texts("search.ranking[articles]", cause="a vectoriser fitted again on the query")
class FitsWithTheQuery(Service):
    def vector(self, query):
        other = pickled(self)
        other.bags += other.parsed([query])
        other.learn()
        return Service.vector(other, query)[: len(self.index.u)]


@texts("answer.given[articles]", cause="a vectoriser fitted again on the query", stage="search")
class FitsOnTheQuery(Service):
    def vector(self, query):
        counts = Counter(query.split())
        return np.array([counts[word] for word in sorted(counts)], dtype=float)


@texts("history.add[histories]", cause="weights that go stale in an update")
class RefitsWithOldWeights(Service):
    def take(self, bags):
        self.bags = self.bags + bags
        self.decompose(self.weighted(self.bags))


@texts("history.add[histories]", cause="weights that go stale in an update", update="fold-in")
class ReweightsOnlyQueries(Service):
    def take(self, bags):
        self.bags = self.bags + bags
        rows = dict(self.rows)
        self.learn()
        self.rows = rows
        self.documents = np.hstack([self.documents, self.index.u.T @ self.weighted(bags)])


@texts("history.add[histories]")
class IgnoresNewWords(Service):
    def __init__(self, corpus, k):
        super().__init__(corpus, k, "counts")

    def take(self, bags):
        super().take([{word: bag[word] for word in bag if word in self.rows} for bag in bags])


@texts("history.add[histories]")
class CachesAcrossAnUpdate(Service):
    def scores(self, query):
        return vars(self).setdefault("cache", {}).setdefault(query, super().scores(query))


@texts("history.merge[histories]")
class MergesTheOtherFirst(Service):
    def merge(self, other):
        self.bags = other.bags + self.bags
        self.fit()


def rounded(model):
    model = pickled(model)
    model.documents = model.documents.round(9)
    return model


texts("history.reload[histories]", name="saves_nine_decimals", severity="imprecise", reload=rounded)(Service)

CALLS = itertools.count()


@fault("property.signs[counts]", signs="stable")
def signs_change(matrix, k):
    u, s, vt = svd(matrix, k)
    sign = (-1) ** next(CALLS)
    return u * sign, s, vt * sign


@fault("search.ranking[counts]", cause="the worst documents")
class SortsUpwards(Searching):
    def search(self, query, n):
        return super().search(query, 10**9)[::-1][:n]
