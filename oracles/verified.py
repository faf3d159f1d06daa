"""Float64 computations with proved bounds on their own rounding.

The model is IEEE arithmetic, with sums in any order: |fl(xᵀy) − xᵀy| ≤ γₙ|x|ᵀ|y|. Inputs are scaled so that
the largest entry is near 1, which leaves underflow far below the spare 1% in `gamma` and `size`.
"""

import numpy as np

from oracles.exact import Array

ROWS = 8192  # a block, to bound memory


def gamma(n: int) -> float:
    """At least γₙ = nu/(1 − nu), where u = 2⁻⁵³."""
    return 1.01 * n * 2.0**-53


def size(array: Array) -> float:
    """At least the Frobenius norm, and so the 2-norm."""
    return 1.01 * float(np.linalg.norm(array)) + 1e-150


def defect(basis: Array) -> tuple[Array, float]:
    """UᵀU − I as computed, and a proved bound on the 2-norm of the exact one.

    U = H + L, with H on a grid of 2⁻²⁵. For columns shorter than 2, every partial sum of HᵀH is a multiple
    of 2⁻⁵⁰ below 8, so it is exact. Only the small products with L are rounded.
    """
    m, k = basis.shape
    exact, small, low_squared = np.zeros((k, k)), np.zeros((k, k)), 0.0
    for start in range(0, m, ROWS):
        block = basis[start : start + ROWS]
        high = np.round(block * 2.0**25) / 2.0**25
        low = block - high
        exact += high.T @ high
        small += low.T @ (high + low / 2)  # with its transpose: LᵀH + HᵀL + LᵀL
        low_squared += size(low) ** 2
    if not exact.diagonal().max() < 4:
        return exact + small + small.T - np.eye(k), float("inf")
    computed = (exact - np.eye(k)) + (small + small.T)
    low_size = low_squared**0.5
    return computed, size(computed) + 2 * gamma(m + 4) * low_size * (size(basis) + 2 * low_size)


def verified_svd(matrix: Array) -> tuple[Array, Array, Array, float]:
    """LAPACK's (U, s, Vᵀ), and a proved e: some matrix within e of A has exactly those values, and vectors
    within e/σ₁ of those.

    That matrix is QΣZᵀ, where Q and Z are the orthonormal matrices nearest to U and V.
    """
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    left, right = defect(u)[1], defect(vt.T)[1]
    product, step = np.zeros_like(matrix), 64  # short sums keep the rounding bound near the rounding
    for i in range(0, len(s), step):
        product += (u[:, i : i + step] * s[i : i + step]) @ vt[i : i + step]
    rounding = gamma(step + len(s) // step + 2) * s.sum() * (1 + left) * (1 + right)
    return u, s, vt, float(size(matrix - product) + rounding + s[0] * (left + right + left * right))
