"""A careful index that shares no code with lsi_ref. The other implementations each change one part of it."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np


def svd(matrix, k):
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    return u[:, :k], s[:k], vt[:k]


def unit(vectors):
    """Columns of length 1, scaled before they are squared."""
    scaled = vectors / np.abs(vectors).max(axis=0)
    return scaled / np.linalg.norm(scaled, axis=0)


class Index:
    p = 0
    dtype = np.float64
    missing = None

    def __init__(self, matrix, k):
        u, s, vt = self.decompose(np.array(matrix, dtype=self.dtype))
        self.u, self.s, self.v = u[:, :k], s[:k], vt[:k]
        self.documents = self.v * self.s[:, None] ** self.p
        gap = self.gap = s[k - 1] - np.append(s, np.float64(0))[k]
        self.noise = 25 * max(*np.shape(matrix), 4) * np.finfo(self.dtype).eps * (s[0] / gap) if gap else np.inf
        self.noise = self.noise if self.noise < 0.05 else np.sqrt(np.finfo(self.dtype).eps)

    def decompose(self, matrix):
        return np.linalg.svd(matrix, full_matrices=False)

    def reconstruct(self):
        return (self.u * self.s) @ self.v

    def project(self, query):
        return self.u.T @ np.asarray(query, dtype=self.dtype) / self.s ** (1 - self.p)

    def coordinates(self, query):
        return self.project(query)

    def scores(self, x):
        return unit(x) @ unit(self.documents)

    def defined(self, query):
        query = np.asarray(query, dtype=self.dtype)
        part = np.linalg.norm(self.u.T @ unit(query)) if query.any() else 0
        return (np.linalg.norm(self.v, axis=0) > self.noise) & (part > self.noise)

    def similarities(self, query):
        defined, x = self.defined(query), self.coordinates(query)
        if np.isinf(x).any():
            raise FloatingPointError("the coordinates overflow")
        return [score if ok else self.missing for score, ok in zip(self.scores(x), defined, strict=True)]


def offering(index, *members):
    """The same index with only some of its members."""

    def fit(matrix, k):
        model = index(matrix, k)
        return SimpleNamespace(**{name: getattr(model, name) for name in members})

    return fit


def randomized(matrix, k, extra=30, iterations=4, rng=0):
    """Halko, Martinsson and Tropp's range finder. It meets Aᵀu = σv, but not Av = σu."""
    exponent = np.frexp(np.abs(matrix).max())[1]
    a = np.ldexp(matrix, -exponent)
    q = np.linalg.qr(a @ np.random.default_rng(rng).standard_normal((a.shape[1], k + extra)))[0]
    for _ in range(iterations):
        q = np.linalg.qr(a @ np.linalg.qr(a.T @ q)[0])[0]
    u, s, vt = svd(q.T @ a, k)
    return q @ u, np.ldexp(s, exponent), vt


def exact_search(matrix, query, steps):
    """Associative search in Python's integers."""

    def whole(array):
        exact = [Fraction(x) for x in array.ravel()]
        scale = 1 / min((Fraction(x.numerator & -x.numerator, x.denominator) for x in exact if x), default=1)
        return np.array([int(x * scale) for x in exact], dtype=object).reshape(array.shape)

    def direction(vector):
        return unit((vector / max(abs(vector))).astype(float)) if vector.any() else None

    a, q = whole(matrix), whole(query)
    for _ in range(steps):
        q = a @ (a.T @ q)
    return SimpleNamespace(query=direction(q), scores=direction(a.T @ q))


def float_search(matrix, query, steps):
    """The plain iteration, normalised at each half step. It is backward stable, and promises no more."""

    def direction(vector):
        return unit(vector) if vector.any() else vector

    a, q = np.ldexp(matrix, -np.frexp(np.abs(matrix).max())[1]), direction(query)
    for _ in range(steps):
        q = direction(a @ direction(a.T @ q))
    scores = direction(a.T @ q)
    return SimpleNamespace(query=q if q.any() else None, scores=scores if scores.any() else None)
