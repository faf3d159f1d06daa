"""`numpy.linalg.svd`, cut to k components."""

from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.model.subject import Subject
from lsi_audit.subjects.forms import check_options, integers


def subject(name: str, options: dict[str, Any]) -> Subject:
    options = {"full_matrices": False} | options
    check_options(np.linalg.svd, options)

    def fit(matrix: Array, k: int, **more: Any) -> tuple[Array, Array, Array]:
        u, s, vt = np.linalg.svd(matrix, **options | more)
        return u[:, :k], s[:k], vt[:k]

    def hermitian(matrix: Array, k: int) -> tuple[Array, Array, Array]:
        if not np.array_equal(matrix, matrix.T):
            raise NotImplementedError("this route takes symmetric matrices only")
        return fit(matrix, k, hermitian=True)

    routes: dict[str, Any] = {"integers": lambda matrix, k: fit(integers(matrix), k), "hermitian": hermitian}
    return Subject(name, fit, seeded=True, routes=routes)
