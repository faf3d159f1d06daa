"""gensim's `LsiModel`. Vectors are lists of (id, weight), and `MatrixSimilarity` computes in float32."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from gensim.models import LsiModel
from gensim.similarities import MatrixSimilarity
from gensim.utils import FakeDict

from lsi_audit.core.case import Array
from lsi_audit.core.subject import Subject
from lsi_audit.subjects.catalogue import ACCURACY
from lsi_audit.subjects.forms import FORMS, check_options

Bag = list[tuple[int, float]]


def subject(name: str, options: dict[str, Any]) -> Subject:
    options = {"random_seed": 0} | options
    check_options(LsiModel, options)
    main = Subject(
        name,
        partial(Index, options),
        scaling=1,
        input="sparse",
        precision="float32" if np.dtype(options.get("dtype", float)) == np.float32 else "float64",
        similarity_precision="float32",
        accuracy=ACCURACY,
        seeded=options["random_seed"] is not None,
    )
    ways = ("csc", "duplicates", "integers", "chunks", "batch")
    routes: dict[str, Any] = {way: partial(Index, options, way=way) for way in ways}
    routes["scaled"] = replace(main, fit=partial(Index, options, way="scaled"), scaling=0)
    return replace(main, routes=routes)


class Index:
    """The main route is a streamed corpus of bags of words, and one query at a time."""

    def __init__(self, options: dict[str, Any], matrix: Any, k: int, way: str = "") -> None:
        self.way, self.corpus = way, _bags(matrix.T.tocsr())
        training: Any = self.corpus
        if way == "csc":
            training = FORMS["csc"](matrix)
        elif way == "integers":
            training = self.corpus = [_bag(document) for document in FORMS["integers"](matrix).T]
        elif way == "duplicates":
            training = self.corpus = _bags(FORMS["duplicates"](matrix.T))
        elif way == "chunks":
            options = options | {"chunksize": (len(self.corpus) + 1) // 2}
        self.model = LsiModel(training, num_topics=k, id2word=FakeDict(matrix.shape[0]), **options)
        self.u, self.s = self.model.projection.u, self.model.projection.s
        self.vectors = list(self._transformed(self.corpus))
        self.documents = np.array([self._dense(vector) for vector in self.vectors]).T

    def project(self, query: Array) -> Array:
        if self.way == "batch":
            return self._dense(list(self.model[[self.corpus[0], _bag(query)]])[-1])
        return self._dense(self._transformed(_bag(query)))

    def similarities(self, query: Array) -> Array:
        if self.way == "batch":
            return self.index[self.model[[self.corpus[0], _bag(query)]]][-1]
        return self.index[self._transformed(_bag(query))]

    @cached_property
    def index(self) -> Any:
        return MatrixSimilarity(self.vectors, num_features=len(self.s))

    def _transformed(self, bags: Any) -> Any:
        return self.model.__getitem__(bags, scaled=True) if self.way == "scaled" else self.model[bags]

    def _dense(self, vector: Bag) -> Array:
        """Not gensim's own `sparse2full`, which would round to float32."""
        dense = np.zeros(len(self.s))
        for topic, weight in vector:
            dense[topic] = weight
        return dense


def _bag(vector: Array) -> Bag:
    terms = np.flatnonzero(vector)
    return list(zip(terms.tolist(), vector[terms].tolist(), strict=True))


def _bags(rows: Any) -> list[Bag]:
    pairs = list(zip(rows.indices.tolist(), rows.data.tolist(), strict=True))
    return [pairs[start:end] for start, end in pairwise(rows.indptr)]
