"""A corpus as the certified bounds see it: a few operations on blocks, and numbers that bound their rounding."""

from typing import Any, Protocol

import numpy as np

from oracles.exact import Array
from oracles.verified import gamma, size


class Products(Protocol):
    def times(self, block: Array) -> Array: ...

    def transposed_times(self, block: Array) -> Array: ...


class Corpus(Products, Protocol):
    """A terms × documents matrix, scaled by 2^-exponent so that its largest entry is near 1."""

    shape: tuple[int, int]
    exponent: int
    size: float  # at least its Frobenius norm
    error: float  # ‖fl(Ax) − Ax‖ ≤ error · ‖x‖
    transposed_error: float

    def lengths(self) -> tuple[Array, Array]:
        """Of each term, and of each document."""

    def gram(self) -> tuple[Array, float]:
        """AᵀA if that is the smaller Gram matrix, else AAᵀ, and a bound on the 2-norm of its error."""


class InMemory:
    """A corpus from a CSR array. It is never made dense."""

    def __init__(self, matrix: Any) -> None:
        data = matrix.data
        self.exponent = int(np.frexp(max(data.max(initial=0), -data.min(initial=0)))[1])
        self._rows = type(matrix)((np.ldexp(data, -self.exponent), matrix.indices, matrix.indptr), matrix.shape)
        self.shape: tuple[int, int] = matrix.shape
        self.size = size(self._rows.data)
        # Entry i of Ax is off by at most γ(entries in row i) · ‖row i‖ · ‖x‖.
        squares = self._rows.data**2
        by_row, by_column = np.diff(matrix.indptr), np.bincount(matrix.indices, minlength=self.shape[1])
        row_squares = np.add.reduceat(np.append(squares, 0), matrix.indptr[:-1])
        column_squares = np.bincount(matrix.indices, squares, minlength=self.shape[1])
        self.error = gamma(1) * size(by_row * np.sqrt(row_squares))
        self.transposed_error = gamma(1) * size(np.sqrt(column_squares, dtype=np.float64) * by_column)
        self._longest = int((by_column if self.shape[0] > self.shape[1] else by_row).max())

    def times(self, block: Array) -> Array:
        return self._rows @ block

    def transposed_times(self, block: Array) -> Array:
        return self._rows.T @ block

    def lengths(self) -> tuple[Array, Array]:
        squares = self._rows.power(2)
        return np.sqrt(squares.sum(axis=1)), np.sqrt(squares.sum(axis=0))

    def gram(self) -> tuple[Array, float]:
        a = self._rows
        product = a.T @ a if self.shape[0] > self.shape[1] else a @ a.T
        return product.toarray(), gamma(self._longest) * self.size**2
