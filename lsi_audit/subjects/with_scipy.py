"""`scipy.sparse.linalg.svds`. Its docs promise no order, so the adapter sorts the triplets."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import svds

from lsi_audit.core.case import Array
from lsi_audit.model.subject import Subject
from lsi_audit.subjects.forms import FORMS, check_options

DENSE = 200_000  # cells


def subject(name: str, options: dict[str, Any]) -> Subject:
    options = {"solver": name.removeprefix("scipy-"), "rng": 0} | options
    check_options(svds, options)

    def fit(form: str, matrix: Array, k: int) -> tuple[Array, Array, Array]:
        u, s, vt = svds(FORMS[form](matrix), k, **options)
        order = np.argsort(-s, kind="stable")
        return u[:, order], s[order], vt[order]

    def main(matrix: Any, k: int) -> tuple[Array, Array, Array]:
        """Dense while that is small, so that both of the library's paths are taken."""
        return fit("dense" if matrix.shape[0] * matrix.shape[1] <= DENSE else "csr", matrix, k)

    routes = {form: partial(fit, form) for form in FORMS if form != "dense"}
    return Subject(name, main, input="sparse", seeded=options["rng"] is not None, routes=routes)
