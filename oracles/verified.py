"""Float64 computations with proved bounds on their own rounding.

The model is IEEE arithmetic, with sums in any order: |fl(xᵀy) − xᵀy| ≤ γₙ|x|ᵀ|y|. Inputs are scaled so that
the largest entry is near 1, which leaves underflow far below the spare 1% in `gamma` and `size`.
"""

from typing import NamedTuple

import numpy as np

from oracles.exact import Array

ROWS = 1024  # a block that stays in the cache


def gamma(n: int) -> float:
    """At least γₙ = nu/(1 − nu), where u = 2⁻⁵³."""
    return 1.01 * n * 2.0**-53


def size(array: Array) -> float:
    """At least the Frobenius norm, and so the 2-norm."""
    return 1.01 * float(np.linalg.norm(array)) + 1e-150


class SplitGram(NamedTuple):
    """UᵀU in parts that add over blocks of rows.

    U = H + L, with H on a grid of 2⁻²⁵. For columns shorter than 2, every partial sum of HᵀH is a multiple
    of 2⁻⁵⁰ below 8, so it is exact. Only the small products with L are rounded.
    """

    exact: Array  # HᵀH
    small: Array  # with its transpose: LᵀH + HᵀL + LᵀL
    squares: Array  # at least ‖L‖² and ‖U‖², in Frobenius norm
    rows: int

    @classmethod
    def of(cls, basis: Array) -> "SplitGram":
        m, k = basis.shape
        exact, small, squares = np.zeros((k, k)), np.zeros((k, k)), np.zeros(2)
        for start in range(0, m, ROWS):
            block = basis[start : start + ROWS]
            high = np.round(block * 2.0**25) / 2.0**25
            low = block - high
            exact += high.T @ high
            small += low.T @ (high + low / 2)
            squares += np.square([size(low), size(block)])
        return cls(exact, small, squares, m)

    def defect(self) -> tuple[Array, float]:
        """UᵀU − I as computed, and a proved bound on the 2-norm of the exact one."""
        computed = (self.exact - np.eye(len(self.exact))) + (self.small + self.small.T)
        if not self.exact.diagonal().max() < 4:
            return computed, float("inf")
        low, whole = np.sqrt(self.squares).tolist()
        return computed, size(computed) + 2 * gamma(self.rows + 4) * low * (whole + 2 * low)


def defect(basis: Array) -> tuple[Array, float]:
    return SplitGram.of(basis).defect()


def verified_svd(matrix: Array) -> tuple[Array, Array, Array, float]:
    """LAPACK's (U, s, Vᵀ), and a proved e: some matrix within e of A has exactly those values, and vectors
    within e/σ₁ of those.

    That matrix is QΣZᵀ, where Q and Z are the orthonormal matrices nearest to U and V.
    """
    try:
        u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:  # divide and conquer gives up on about one sparse matrix in 400,000
        from scipy.linalg import svd

        u, s, vt = svd(matrix, full_matrices=False, lapack_driver="gesvd")
    left, right = defect(u)[1], defect(vt.T)[1]
    product, step = np.zeros_like(matrix), 64  # short sums keep the rounding bound near the rounding
    for i in range(0, len(s), step):
        product += (u[:, i : i + step] * s[i : i + step]) @ vt[i : i + step]
    rounding = gamma(step + len(s) // step + 2) * s.sum() * (1 + left) * (1 + right)
    return u, s, vt, float(size(matrix - product) + rounding + s[0] * (left + right + left * right))
