"""`numpy.linalg.svd`, cut to k components."""

from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.core.subject import Subject
from lsi_audit.subjects.forms import check_options, integers


def subject(name: str, options: dict[str, Any]) -> Subject:
    options = {"full_matrices": False} | options
    check_options(np.linalg.svd, options)

    def fit(matrix: Array, k: int) -> tuple[Array, Array, Array]:
        u, s, vt = np.linalg.svd(matrix, **options)
        return u[:, :k], s[:k], vt[:k]

    return Subject(name, fit, seeded=True, routes={"integers": lambda matrix, k: fit(integers(matrix), k)})
