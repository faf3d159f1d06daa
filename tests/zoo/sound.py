"""Right implementations. The auditor must accuse none of them."""

from functools import partial

import numpy as np
import scipy.linalg

from lsi_audit import Subject
from tests.zoo.base import Index, exact_search, float_search, offering, randomized, svd


class Gesvd(Index):
    p = 1
    missing = 0.0

    def decompose(self, matrix):
        return scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")


class Halfway(Index):
    p = 0.5
    missing = np.nan


class Single(Index):
    dtype = np.float32

    def decompose(self, matrix):
        return scipy.linalg.svd(matrix, full_matrices=False)  # NumPy's would compute in float64


class FoldedIn(Index):
    """Documents are UᵀA, as in gensim and scikit-learn."""

    p = 1

    def __init__(self, matrix, k):
        super().__init__(matrix, k)
        self.documents = self.u.T @ matrix


class Textbook(Index):
    """Documents are Σ⁻¹UᵀA, so V is orthonormal only to δ/σ. It refuses a k past the rank."""

    def __init__(self, matrix, k):
        super().__init__(matrix, k)
        if not self.s[-1] > max(1e-12 * self.s[0], 1e-300):
            raise ValueError("k is past the rank")
        self.documents = self.u.T @ matrix / self.s[:, None]


class Squared(Index):
    p = 2


class Approximate(FoldedIn):
    def __init__(self, matrix, k):
        self.sketched = max(60, k + 1)
        super().__init__(matrix, k)

    def decompose(self, matrix):
        return randomized(matrix, self.sketched)


def jacobi(matrix, k):
    """Hestenes' one-sided Jacobi method, rotating disjoint pairs of columns at once. It uses no LAPACK SVD."""
    if matrix.shape[0] < matrix.shape[1]:
        v, s, ut = jacobi(matrix.T, k)
        return ut.T, s, v.T
    exponent = np.frexp(np.abs(matrix).max())[1]
    (m, n), eps = matrix.shape, np.finfo(float).eps
    work = np.hstack([np.ldexp(matrix.T, -exponent), np.eye(n)])
    seats = np.arange(n + n % 2)
    for _ in range(60):
        rotated = False
        for _ in seats[1:]:
            i, j = seats[: len(seats) // 2], seats[: len(seats) // 2 - 1 : -1]
            i, j = i[(i < n) & (j < n)], j[(i < n) & (j < n)]
            x, y = work[i, :m], work[j, :m]
            xx, yy, xy = (x * x).sum(1), (y * y).sum(1), (x * y).sum(1)
            turn = (np.abs(xy) > 2 * eps * np.sqrt(xx * yy)) & (np.minimum(xx, yy) > eps**3)
            if turn.any():
                rotated, i, j, zeta = True, i[turn], j[turn], (yy - xx)[turn] / (2 * xy[turn])
                t = (np.copysign(1, zeta) / (np.abs(zeta) + np.hypot(1, zeta)))[:, None]
                c = 1 / np.hypot(1, t)
                work[i], work[j] = c * (work[i] - t * work[j]), c * (t * work[i] + work[j])
            seats[1:] = np.roll(seats[1:], 1)
        if not rotated:
            break
    s = np.linalg.norm(work[:, :m], axis=1)
    order = np.argsort(-s)[:k]
    u, r = np.linalg.qr(work[order, :m].T)  # this also completes the basis past the rank
    return u * np.where(np.diag(r) < 0, -1, 1), np.ldexp(s[order], exponent), work[order, m:]


def rotated(matrix, k):
    """Other signs, another basis at each tie and other null vectors, at every call."""
    exponent = np.frexp(np.abs(matrix).max())[1]
    left, right = (np.linalg.qr(np.random.standard_normal((n, n)))[0] for n in matrix.shape)  # noqa: NPY002
    u, s, vt = svd(left.T @ np.ldexp(matrix, -exponent) @ right, k)
    return left @ u, np.ldexp(s, exponent), vt @ right.T


def stops_at_the_rank(matrix, k):
    s = svd(matrix, k)[1]
    if np.isinf(s).any():
        raise OverflowError
    return svd(matrix, int((s > 4 * np.finfo(float).eps * s[0]).sum()))


def fussy(matrix, k):
    s = np.linalg.svd(matrix, compute_uv=False)
    if k == len(s) or matrix.min() < 0 or matrix.max() > 1e6 or s[k - 1] - s[k] < 1e-7 * s[0]:
        raise ValueError("not an ordinary case")
    return Index(matrix, k)


def folded(matrix, k, solve=svd):
    """As scikit-learn's arrays are put in a tuple: V is AᵀU/σ."""
    u, s, _ = solve(matrix, k)
    if not s[-1] > max(1e-12 * s[0], 1e-300):
        raise ValueError("k is past the rank")
    return u, s, u.T @ matrix / s[:, None]


def transposed(fit):
    def other_way(matrix, k):
        v, s, ut = fit(matrix.T, k)
        return ut.T, s, v.T

    return other_way


def as_transformed(matrix, k):
    u, s, _ = svd(matrix, k)
    return u, s, u.T @ matrix


ROUGHLY = partial(folded, solve=transposed(partial(randomized, extra=60)))

SOUND = [
    Subject("folded-tuple", folded),
    Subject("folded-transposed", transposed(folded)),
    Subject("tuple-of-transform", as_transformed),
    Subject("randomized-folded", ROUGHLY, accuracy=0.1),
    Subject("randomized-folded-transposed", transposed(ROUGHLY), accuracy=0.1),
    Subject("gesdd", Index, associate=float_search, seeded=True),
    Subject("gesvd-scaling-1", Gesvd, associate=exact_search),
    Subject("scaling-half", Halfway),
    Subject("float32", Single, precision="float32"),
    Subject("jacobi", jacobi),
    Subject("folded-in", FoldedIn),
    Subject("textbook", Textbook),
    Subject("scaling-2", offering(Squared, "u", "s", "documents"), scaling=2),
    Subject("rotated", rotated),
    Subject("lists", lambda matrix, k: [factor.tolist() for factor in svd(matrix, k)]),
    Subject("stops-at-the-rank", stops_at_the_rank),
    Subject("fussy", fussy),
    Subject("cosines-only", offering(Halfway, "similarities")),
    Subject("no-u", offering(Gesvd, "documents", "project", "similarities")),
    Subject("no-documents", offering(Index, "u", "s", "project")),
    Subject("reconstruction-only", offering(Index, "reconstruct")),
    Subject("randomized", partial(randomized, rng=None), accuracy=0.1),
    Subject("randomized-no-documents", offering(Approximate, "u", "s", "similarities"), accuracy=0.1),
    Subject("randomized-index", Approximate, accuracy=0.1, seeded=True),
]
