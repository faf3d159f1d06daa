"""A corpus as the certified bounds see it: two products, and three numbers that bound their rounding."""

from typing import Any

import numpy as np

from oracles.exact import Array
from oracles.verified import gamma, size


class Corpus:
    """A sparse terms × documents matrix, scaled by 2^-exponent. It is never made dense.

    Only `gram` needs more than products with blocks of vectors, and only small corpora use it.
    """

    def __init__(self, matrix: Any) -> None:
        data = matrix.data
        self.exponent = int(np.frexp(max(data.max(initial=0), -data.min(initial=0)))[1])
        self.matrix = type(matrix)((np.ldexp(data, -self.exponent), matrix.indices, matrix.indptr), matrix.shape)
        self.shape: tuple[int, int] = matrix.shape
        self.size = size(self.matrix.data)
        # ‖fl(Ax) − Ax‖ ≤ error · ‖x‖: entry i is off by at most γ(entries in row i) · ‖row i‖ · ‖x‖.
        squares = self.matrix.data**2
        by_row, by_column = np.diff(matrix.indptr), np.bincount(matrix.indices, minlength=self.shape[1])
        row_squares = np.add.reduceat(np.append(squares, 0), matrix.indptr[:-1])
        column_squares = np.bincount(matrix.indices, squares, minlength=self.shape[1])
        self.error = gamma(1) * size(by_row * np.sqrt(row_squares))
        self.transposed_error = gamma(1) * size(np.sqrt(column_squares, dtype=np.float64) * by_column)
        self._longest = int((by_column if self.shape[0] > self.shape[1] else by_row).max())

    def times(self, block: Array) -> Array:
        return self.matrix @ block

    def transposed_times(self, block: Array) -> Array:
        return self.matrix.T @ block

    def gram(self) -> tuple[Array, float]:
        """AᵀA if that is the smaller Gram matrix, else AAᵀ, and a bound on the 2-norm of its error."""
        a = self.matrix
        product = a.T @ a if self.shape[0] > self.shape[1] else a @ a.T
        return product.toarray(), gamma(self._longest) * self.size**2
