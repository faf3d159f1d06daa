"""scikit-learn's `TruncatedSVD`. Its samples are documents, so it sees Aᵀ, and `components_` is Uᵀ."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics.pairwise import cosine_similarity

from lsi_audit.core.case import Array
from lsi_audit.model.subject import Subject
from lsi_audit.subjects.catalogue import ACCURACY
from lsi_audit.subjects.forms import FORMS, check_options


def subject(name: str, options: dict[str, Any]) -> Subject:
    options = {"algorithm": "arpack" if name.endswith("arpack") else "randomized", "random_state": 0} | options
    check_options(TruncatedSVD, options)
    TruncatedSVD(**options)._validate_params()
    routes: dict[str, Any] = {form: partial(Index, options, form=form) for form in FORMS if form != "csr"}
    routes |= {way: partial(Index, options, way=way) for way in ("transform", "batch")}
    routes["term-cosines"] = Subject(name, TermCosines)
    exact = options["algorithm"] == "arpack" and not options.get("tol")
    return Subject(
        name,
        partial(Index, options),
        scaling=1,
        input="sparse",
        accuracy=None if exact else ACCURACY,
        seeded=options["random_state"] is not None,
        routes=routes,
    )


class Index:
    """The main route is CSR, which the vectorizers give, with `fit_transform` and one query at a time."""

    def __init__(self, options: dict[str, Any], matrix: Array, k: int, form: str = "csr", way: str = "") -> None:
        samples = FORMS[form](matrix.T)
        self.batch = way == "batch"
        self.model = TruncatedSVD(k, **options)
        if way == "transform":
            self.documents = self.model.fit(samples).transform(samples).T
        else:
            self.documents = self.model.fit_transform(samples).T
        self.u = self.model.components_.T
        self.s = self.model.singular_values_

    def project(self, query: Array) -> Array:
        return self._transformed(query)[-1]

    def similarities(self, query: Array) -> Array:
        return cosine_similarity(self._transformed(query), self.documents.T)[-1]

    def _transformed(self, query: Array) -> Array:
        return self.model.transform(np.array([np.ones_like(query), query] if self.batch else [query]))


class TermCosines:
    """`cosine_similarity` on the sparse counts themselves, stored with duplicates.

    Where k keeps all of a vocabulary, U is a rotation, so the cosines of the counts are those of the index.
    """

    def __init__(self, matrix: Array, k: int) -> None:
        if k != len(matrix) or np.linalg.matrix_rank(FORMS["integers"](matrix)) < k:
            raise NotImplementedError("this route needs k to keep the whole vocabulary")
        self.samples = FORMS["duplicates"](matrix.T)

    def similarities(self, query: Array) -> Array:
        return cosine_similarity(query[None], self.samples)[0]
