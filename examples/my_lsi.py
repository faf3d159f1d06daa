"""A small LSI with a bug in it. docs/auditing.md finds the bug."""

import numpy as np


class MyLSI:
    def __init__(self, matrix, k):
        u, s, vt = np.linalg.svd(matrix, full_matrices=False)
        self.u, self.s, self.documents = u[:, :k], s[:k], vt[:k]

    def project(self, query):
        return self.u.T @ query
