"""A small search service that is sound: lsi-audit run examples/service.py:Service --input texts"""

from collections import Counter

import numpy as np


class Service:
    def __init__(self, texts, k):
        self.texts, self.k = [], k
        self.add_documents(texts)

    def add_documents(self, texts):
        """A refit. New texts change the vocabulary and every idf, so all documents are weighted again."""
        self.texts += texts
        used = Counter(word for text in self.texts for word in set(text.lower().split()))
        self.rows = {word: row for row, word in enumerate(used)}
        self.idf = 1 + np.log((1 + len(self.texts)) / (1 + np.array(list(used.values()))))
        matrix = np.column_stack([self.weighted(text) for text in self.texts])
        u, s, _ = np.linalg.svd(matrix, full_matrices=False)
        self.terms, self.s = u[:, : self.k], s[: self.k]
        self.documents = self.terms.T @ matrix

    def weighted(self, text):
        """Documents and queries both come through here."""
        rows = [self.rows[word] for word in text.lower().split() if word in self.rows]
        weights = np.bincount(np.array(rows, dtype=int), minlength=len(self.rows)) * self.idf
        return weights / (np.linalg.norm(weights) or 1)

    def search(self, query, n):
        x = self.terms.T @ self.weighted(query)
        lengths = np.linalg.norm(self.documents, axis=0)
        # Each text has length 1, so a part this small in the kept space is rounding noise and has no cosine.
        scored = np.flatnonzero(np.minimum(lengths, np.linalg.norm(x)) > 1e-14)
        scores = x @ self.documents[:, scored] / (np.linalg.norm(x) * lengths[scored])
        return [(scored[i], scores[i]) for i in np.argsort(-scores, kind="stable")[:n]]
