"""Sound search services, of each weighting and each kind of update. They share no code with the oracles."""

import pickle
import re
from collections import Counter
from functools import partial
from itertools import product
from math import log, log2

import numpy as np

from lsi_audit import Subject
from tests.zoo.base import Index, offering, randomized, unit

LOCAL = {"binary": np.sign, "log-entropy": np.log1p}
GLOBAL = {
    "tfidf": lambda row, n: 1 + log((1 + n) / (1 + len(row))),
    "tfidf-gensim": lambda row, n: log2(n / len(row)),
    "log-entropy": lambda row, n: 1 + sum(x / sum(row) * log(x / sum(row)) for x in row) / log(n + 1),
}


def top(scores, n):
    scored = [(j, score) for j, score in enumerate(scores) if score is not None and score == score]
    return sorted(scored, key=lambda pair: -pair[1])[:n]


class Searching(Index):
    def search(self, query, n):
        return top(self.similarities(query), n)


class Raw(Searching):
    """The textbook's cosine of the query itself with each column of Aₖ."""

    def scores(self, query):
        return unit(query) @ self.u @ unit(self.v * (self.s / self.s[0])[:, None])

    def coordinates(self, query):
        return query


class Service:
    """It takes texts, or a matrix whose rows it names by their numbers."""

    def __init__(self, corpus, k, weighting="tfidf", update="refit"):
        self.k, self.weighting, self.update = k, weighting, update
        self.bags, self.rows = self.parsed(corpus), {}
        self.fit()

    def parsed(self, corpus):
        if isinstance(corpus, list):
            return [Counter(text.split()) for text in corpus]
        return [{term: count for term, count in enumerate(column.tolist()) if count} for column in corpus.T]

    def learn(self):
        counts = {}
        for bag in self.bags:
            for word, count in bag.items():
                counts.setdefault(word, []).append(count)
        weight = GLOBAL.get(self.weighting, lambda row, n: 1)
        self.weights = {word: weight(row, len(self.bags)) for word, row in counts.items()}
        self.rows |= {word: row for row, word in enumerate(set(counts) - set(self.rows), len(self.rows))}

    def weighted(self, bags):
        matrix = np.zeros((max(len(self.rows), self.k), len(bags)))
        for j, bag in enumerate(bags):
            for word in bag.keys() & self.rows.keys():
                matrix[self.rows[word], j] = LOCAL.get(self.weighting, float)(bag[word]) * self.weights[word]
        lengths = np.linalg.norm(matrix, axis=0)
        return matrix / np.where((lengths > 0) & (self.weighting in GLOBAL), lengths, 1)

    def fit(self):
        self.learn()
        self.decompose(self.weighted(self.bags))

    def decompose(self, matrix):
        self.index = Index(matrix, self.k)
        self.s, self.documents = self.index.s, self.index.v * self.index.s[:, None]

    def add_documents(self, corpus):
        self.take(self.parsed(corpus))

    def merge(self, other):
        self.take(other.bags)

    def take(self, bags):
        self.bags = self.bags + bags
        if self.update == "refit":
            self.fit()
        elif self.update == "fold-in":
            self.documents = np.hstack([self.documents, self.index.u.T @ self.weighted(bags)])
        else:
            held = self.index.u @ self.documents
            if self.weighting not in GLOBAL:
                self.learn()
            new = self.weighted(bags)
            self.decompose(np.hstack([np.vstack([held, np.zeros((len(new) - len(held), held.shape[1]))]), new]))

    def vector(self, query):
        return self.weighted(self.parsed([query] if isinstance(query, str) else query[:, None]))[:, 0]

    def scores(self, query):
        q = self.vector(query)
        x, noise = self.index.u.T @ q, self.index.noise
        clear = (np.linalg.norm(self.documents / self.s[:, None], axis=0) > noise) & (
            np.hypot.reduce(x) > noise * np.hypot.reduce(q)
        )
        return np.where(clear, unit(x) @ unit(self.documents), np.nan)

    def search(self, query, n):
        return top(self.scores(query), n)


class RefitsNowAndThen(Service):
    """It folds each document in, and refits once so many are waiting, or such a share."""

    def __init__(self, corpus, k, weighting="tfidf", count=np.inf, share=np.inf):
        super().__init__(corpus, k, weighting, "fold-in")
        self.count = count
        self.share = share

    def fit(self):
        super().fit()
        self.fitted = len(self.bags)

    def take(self, bags):
        for bag in bags:
            super().take([bag])
            if len(self.bags) - self.fitted >= min(self.count, self.share * self.fitted):
                self.fit()


def pickled(model):
    return pickle.loads(pickle.dumps(model))


def sublinear(corpus, columns):
    return np.sqrt(columns)


class Sublinear(Service):
    def weighted(self, bags):
        return np.sqrt(super().weighted(bags))


WEIGHTINGS = ["counts", "binary", "tfidf", "tfidf-gensim", "log-entropy"]
SERVICES = [
    *(
        Subject(f"{w}-{u}", partial(Service, weighting=w, update=u), input="texts", reload=pickled)
        for w, u in product(WEIGHTINGS, ["refit", "svd", "fold-in"])
    ),
    Subject(
        "matrix-svd", partial(Service, weighting="counts", update="svd"), weighting=lambda corpus, columns: columns
    ),
    Subject("periodic", partial(RefitsNowAndThen, count=2), input="texts", reload=pickled),
    Subject("matrix-tfidf", Service, weighting="tfidf"),
    Subject("own-weighting", partial(Sublinear, weighting="counts"), input="texts", weighting=sublinear),
    Subject("hits-only", offering(Service, "search", "add_documents"), input="texts"),
    Subject("searching", Searching, signs="stable"),
    Subject("raw-query", Raw),
    Subject("raw-query-hits", offering(Raw, "search")),
]


class OwnWeights:
    """It prunes its words, has a weighting that we do not know, and shows only its hits."""

    def __init__(self, corpus, k):
        frequencies = Counter(word for text in corpus for word in dict.fromkeys(self.words(text)))
        kept = sorted(self.vocabulary(frequencies, len(corpus)))
        self.rows = {word: row for row, word in enumerate(kept)}
        self.idf = np.array([log(1 + len(corpus) / frequencies[word]) for word in kept])
        if k > min(len(kept), len(corpus)):
            raise ValueError("too few words are left")
        self.basis = self.solve(self.weights(corpus), k)
        self.index = self.embedded(corpus)

    def vocabulary(self, frequencies, documents):
        return [word for word, count in frequencies.items() if 2 <= count <= 0.8 * documents]

    def solve(self, matrix, k):
        if len(matrix) < matrix.shape[1] / 100:
            matrix = np.linalg.qr(matrix.T, mode="r").T
        return np.linalg.svd(matrix, full_matrices=False)[0][:, :k]

    def words(self, text):
        return re.findall(r"\w+", text.lower())

    def weights(self, corpus):
        counts = np.zeros((len(self.idf), len(corpus)))
        for j, text in enumerate(corpus):
            for word in self.words(text):
                if word in self.rows:
                    counts[self.rows[word], j] += 1
        return np.sqrt(counts) * self.idf[:, None]

    def embedded(self, corpus):
        weights = self.weights(corpus)
        parts = weights.T @ self.basis
        lengths = np.linalg.norm(parts, axis=1)
        return parts / np.where(lengths > 1e-9 * np.linalg.norm(weights, axis=0), lengths, np.inf)[:, None]

    def scores(self, query):
        return self.index @ self.embedded([query])[0]

    def search(self, query, n):
        scores = self.scores(query)
        return [(j, scores[j]) for j in np.argsort(-scores, kind="stable")[:n]]

    def add_documents(self, corpus):
        self.index = np.vstack([self.index, self.embedded(corpus)])


class ShowsItsVectors(OwnWeights):
    def vectorize(self, corpus):
        return self.weights(corpus)


class Sketched(ShowsItsVectors):
    power_steps = 4

    def solve(self, matrix, k):
        return randomized(matrix, k, extra=10, iterations=self.power_steps)[0]


class UpdatesItsSvd(ShowsItsVectors):
    def __init__(self, corpus, k):
        super().__init__(corpus, k)
        self.corpus = list(corpus)

    def held(self):
        return self.basis @ (self.basis.T @ self.weights(self.corpus))

    def add_documents(self, corpus):
        self.basis = self.solve(np.hstack([self.held(), self.weights(corpus)]), self.basis.shape[1])
        self.corpus += corpus
        self.index = self.embedded(self.corpus)


class StoresFloat32(ShowsItsVectors):
    def embedded(self, corpus):
        return super().embedded(corpus).astype(np.float32)


TEXT_SERVICES = [
    Subject("own-weights", OwnWeights, input="texts", reload=pickled, threadsafe=True),
    Subject("shows-its-vectors", ShowsItsVectors, input="texts"),
    Subject("sketched", Sketched, input="texts", accuracy=0.1, overlap=0.8),
    Subject("updates-its-svd", UpdatesItsSvd, input="texts"),
    Subject("stores-float32", StoresFloat32, input="texts"),
]


class KeepsItsVocabulary(Service):
    def learn(self):
        if not self.rows:
            super().learn()


TEXT_SERVICES.append(
    Subject("same-words", partial(KeepsItsVocabulary, weighting="counts", update="svd"), input="texts")
)
