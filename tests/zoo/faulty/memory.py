"""Shared and overwritten memory."""

import numpy as np

from tests.zoo.base import Index, svd
from tests.zoo.faulty.registry import fault


@fault("aliasing.input[counts]")
def overwrites_its_input(matrix, k):
    factors = svd(matrix, k)
    matrix *= 0.5
    return factors


@fault("aliasing.input[counts]", stage="reconstruct")
class KeepsTheInput(Index):
    def __init__(self, matrix, k):
        super().__init__(matrix, k)
        self.matrix = matrix

    def reconstruct(self):
        return self.u @ (self.u.T @ self.matrix)


@fault("aliasing.input[counts]", stage="reconstruct")
class Lazy:
    def __init__(self, matrix, k):
        self.arguments, self.model = (matrix, k), None

    def reconstruct(self):
        self.model = self.model or Index(*self.arguments)
        return self.model.reconstruct()


@fault("aliasing.query[counts]", stage="similarities")
class NormalisesInPlace(Index):
    def similarities(self, query):
        scores = super().similarities(query)
        query /= np.abs(query).max() or 1
        return scores


@fault("aliasing.results[counts]", stage="project")
class ReusesABuffer(Index):
    def project(self, query):
        buffer = self.__dict__.setdefault("buffer", np.empty(len(self.s)))
        buffer[:] = super().project(query)
        return buffer


@fault("aliasing.results[counts]", stage="reconstruct")
class HandsOutItsCache(Index):
    def reconstruct(self):
        return self.__dict__.setdefault("cache", super().reconstruct())


WORKSPACES, MEMO = {}, {}


@fault("aliasing.results[counts]")
def shares_a_workspace(matrix, k):
    u, s, vt = svd(matrix, k)
    workspace = WORKSPACES.setdefault(k, np.empty(k))
    workspace[:] = s
    return u, workspace, vt


@fault("aliasing.results[counts]")
def memoises_writable_arrays(matrix, k):
    return MEMO.setdefault((matrix.tobytes(), matrix.shape, k), svd(matrix, k))
