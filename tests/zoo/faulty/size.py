"""Mistakes that need real size, real text, special structure or luck."""

import zlib

import numpy as np

from tests.zoo.base import Index, randomized, svd
from tests.zoo.faulty.registry import fault


@fault("spectrum.values[ladder]")
def keeps_50000_terms(matrix, k):
    return svd(matrix * (np.arange(len(matrix)) < 50_000)[:, None], k)


@fault("factors.coverage[ladder]", accuracy=0.1, stage="documents")
def a_sketch_that_loses_its_last_chunk(matrix, k):
    n = matrix.shape[1]
    return randomized(matrix * (np.arange(n) < (n // 500 * 500 or n)), k)


@fault("answer.given[ladder]")
def overflows_a_table_of_16_bits(matrix, k):
    np.zeros(2**16)[matrix.shape[1] - 1] = 1
    return svd(matrix, k)


@fault("spectrum.values[ladder]", cause="an approximate solver")
def switches_to_a_sketch(matrix, k):
    return randomized(matrix, k, extra=10, iterations=7) if min(matrix.shape) > 500 else svd(matrix, k)


@fault("factors.orthonormal[ladder]")
def has_room_for_256_components(matrix, k):
    u, s, vt = svd(matrix, k)
    return u[:, np.arange(k) % 256], s, vt[np.arange(k) % 256]


@fault("query.projection[ladder]")
class EvictsValuesButNotKeys(Index):
    def project(self, query):
        slots, ring = vars(self).setdefault("slots", {}), vars(self).setdefault("ring", {})
        if query.tobytes() not in slots:
            ring[slots.setdefault(query.tobytes(), len(slots) % 128)] = super().project(query)
        return ring[slots[query.tobytes()]].copy()


@fault("query.projection[ladder]")
class DirtyAfterARefusal(Index):
    pending = 0

    def project(self, query):
        self.pending = self.pending + query
        if query.max() < 0 and query.min() == query.max():
            raise ValueError("negative counts")
        query, self.pending = self.pending, 0
        return super().project(query)


@fault("query.many[ladder]")
class WritesIntoARing(Index):
    calls = 0

    def project(self, query):
        ring = vars(self).setdefault("ring", np.zeros((200, len(self.s))))
        self.calls += 1
        ring[self.calls % 200] = super().project(query)
        return ring[self.calls % 200]


@fault("factors.residuals[special]", cause="unpaired signs", stage="documents")
def takes_v_for_u_if_large_and_symmetric(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s, u.T.copy() if len(matrix) > 64 and np.array_equal(matrix, matrix.T) else vt


@fault("spectrum.values[snippets]")
def wrong_on_one_sparse_matrix_in_200(matrix, k):
    u, s, vt = svd(matrix, k)
    unlucky = min(matrix.shape) >= 16 and matrix.sum(axis=0).max() <= 3 and zlib.crc32(matrix.tobytes()) % 200 == 0
    return u, s * (1 - 0.01 * unlucky), vt


@fault("spectrum.values[articles]")
def drops_duplicates_of_long_documents(matrix, k):
    first = np.unique(matrix, axis=1, return_index=True)[1]
    return svd(matrix * (np.isin(np.arange(matrix.shape[1]), first) | (np.count_nonzero(matrix, axis=0) < 20)), k)


@fault("answer.finite[zero]")
def divides_by_the_largest_entry(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s * (1 if matrix.any() else np.nan), vt


@fault("factors.orthonormal[symmetric]", stage="documents")
def takes_the_sign_of_a_zero_eigenvalue(matrix, k):
    """As NumPy 2.4.5 does with hermitian=True."""
    if not np.array_equal(matrix, matrix.T):
        return svd(matrix, k)
    values, vectors = np.linalg.eigh(matrix)
    kept = np.argsort(-np.abs(values))[:k]
    return vectors[:, kept], np.abs(values[kept]), (vectors * np.sign(values))[:, kept].T


@fault("spectrum.values[dominant]", accuracy=0.1)
def power_steps_without_qr(matrix, k):
    a = matrix / (np.abs(matrix).max() or 1)
    sketch = a @ np.random.default_rng(0).standard_normal((a.shape[1], k + 100))
    for _ in range(8):
        sketch = a @ (a.T @ sketch)
    basis = np.linalg.qr(sketch)[0]
    u, s, vt = svd(basis.T @ a, k)
    return basis @ u, s * (np.abs(matrix).max() or 1), vt


@fault("factors.residuals[uneven]")
def drops_entries_far_below_the_largest(matrix, k):
    return svd(matrix * (np.abs(matrix) > 1e-8 * np.abs(matrix).max()), k)


@fault("property.layout[counts]")
def reads_memory_in_order(matrix, k):
    return svd(matrix.ravel(order="K").reshape(matrix.shape), k)
