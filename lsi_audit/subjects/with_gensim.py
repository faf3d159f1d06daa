"""gensim's `LsiModel`. Vectors are lists of (id, weight), and `MatrixSimilarity` computes in float32."""

import shutil
import weakref
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
from gensim.corpora import Dictionary
from gensim.matutils import corpus2csc
from gensim.models import LsiModel, TfidfModel
from gensim.similarities import MatrixSimilarity, Similarity
from gensim.utils import FakeDict, simple_preprocess

from lsi_audit.core.case import Array
from lsi_audit.model.subject import Subject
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
        update="svd",
        reload=reloaded,
    )
    ways = ("csc", "duplicates", "integers", "chunks", "batch")
    routes: dict[str, Any] = {way: partial(Index, options, way=way) for way in ways}
    routes["scaled"] = replace(main, fit=partial(Index, options, way="scaled"), scaling=0)
    return replace(main, routes=routes)


def texts(name: str, options: dict[str, Any]) -> Subject:
    return replace(subject(name, options), fit=partial(Texts, {"random_seed": 0} | options), input="texts", routes={})


class Index:
    """The main route is a streamed corpus of bags of words, and one query at a time."""

    def __init__(self, options: dict[str, Any], matrix: Any, k: int, way: str = "") -> None:
        self.way = way
        self.corpus = _bags(matrix.T.tocsr())
        training: Any = self.corpus
        if way:  # a route does not change how hits are found, and Similarity is slow
            vars(self)["search"] = None
        if way == "csc":
            training = FORMS["csc"](matrix)
        elif way == "integers":
            training = self.corpus = [self._bag(document) for document in FORMS["integers"](matrix).T]
        elif way == "duplicates":
            training = self.corpus = _bags(FORMS["duplicates"](matrix.T))
        elif way == "chunks":
            options = options | {"chunksize": (len(self.corpus) + 1) // 2}
        self.model = LsiModel(training, num_topics=k, id2word=FakeDict(matrix.shape[0]), **options)
        self._read()

    def add_documents(self, matrix: Any) -> None:
        self._add(_bags(matrix.T.tocsr()))

    def merge(self, other: "Index") -> None:
        self.model.projection.merge(other.model.projection)
        self.corpus = self.corpus + other.corpus
        self._read()

    def search(self, query: Any, n: int) -> Any:
        self.shards.num_best = n
        return self.shards[self._transformed(self._bag(query))]

    def project(self, query: Array) -> Array:
        if self.way == "batch":
            return self._dense(list(self.model[[self.corpus[0], self._bag(query)]])[-1])
        return self._dense(self._transformed(self._bag(query)))

    def similarities(self, query: Array) -> Array:
        if self.way == "batch":
            return self.index[self.model[[self.corpus[0], self._bag(query)]]][-1]
        return self.index[self._transformed(self._bag(query))]

    @cached_property
    def index(self) -> Any:
        return MatrixSimilarity(self.vectors, num_features=len(self.s))

    @cached_property
    def shards(self) -> Any:
        folder = mkdtemp(prefix="lsi-audit-")
        size = len(self.vectors) // 3 + 1
        shards = Similarity(f"{folder}/shard", self.vectors, len(self.s), shardsize=size)
        weakref.finalize(shards, shutil.rmtree, folder, ignore_errors=True)
        return shards

    def _add(self, bags: list[Bag]) -> None:
        self.model.add_documents(bags)
        self.corpus = self.corpus + bags
        self._read()

    def _read(self) -> None:
        """gensim keeps no V, so every document is folded in again."""
        self.u = self.model.projection.u
        self.s = self.model.projection.s
        self.vectors = list(self._transformed(self.corpus))
        self.documents = np.array([self._dense(vector) for vector in self.vectors]).T
        for stale in ("index", "shards"):
            vars(self).pop(stale, None)

    def _bag(self, query: Any) -> Bag:
        terms = np.flatnonzero(query)
        return list(zip(terms.tolist(), query[terms].tolist(), strict=True))

    def _transformed(self, bags: Any) -> Any:
        return self.model.__getitem__(bags, scaled=True) if self.way == "scaled" else self.model[bags]

    def _dense(self, vector: Bag) -> Array:
        """Not gensim's own `sparse2full`, which would round to float32."""
        dense = np.zeros(len(self.s))
        for topic, weight in vector:
            dense[topic] = weight
        return dense


class Texts(Index):
    """The tutorial's path. Its dictionary and weights stay as they were fitted, since LsiModel cannot gain terms."""

    merge = None  # type: ignore[assignment]  # two dictionaries would give the same ids to other words

    def __init__(self, options: dict[str, Any], texts: list[str], k: int) -> None:
        tokens = [simple_preprocess(text) for text in texts]
        self.way = ""
        self.dictionary = Dictionary(tokens)
        bags = [self.dictionary.doc2bow(words) for words in tokens]
        self.tfidf = TfidfModel(bags)
        self.corpus = list(self.tfidf[bags])
        self.model = LsiModel(self.corpus, num_topics=k, id2word=self.dictionary, **options)
        self._read()

    def add_documents(self, texts: list[str]) -> None:
        self._add([self._bag(text) for text in texts])

    def vectorize(self, texts: list[str]) -> Any:
        return corpus2csc([self._bag(text) for text in texts], num_terms=len(self.dictionary))

    def _bag(self, query: str) -> Bag:
        return self.tfidf[self.dictionary.doc2bow(simple_preprocess(query))]


def reloaded(index: Index) -> Index:
    with TemporaryDirectory(prefix="lsi-audit-") as folder:
        index.model.save(f"{folder}/model")
        again = copy(index)
        again.model = LsiModel.load(f"{folder}/model")
    again._read()
    return again


def _bags(rows: Any) -> list[Bag]:
    pairs = list(zip(rows.indices.tolist(), rows.data.tolist(), strict=True))
    return [pairs[start:end] for start, end in pairwise(rows.indptr)]
