"""A scikit-learn estimator or pipeline as a subject, with k set for it. Its samples are documents."""

from functools import partial
from itertools import takewhile
from typing import Any

import cloudpickle
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from lsi_audit.core.case import Array
from lsi_audit.core.errors import UsageError, printable
from lsi_audit.model.chains import as_array, searched, steps_of
from lsi_audit.model.subject import PROBE, Subject
from lsi_audit.subjects.catalogue import ACCURACY


def pipeline(name: str, options: dict[str, Any]) -> Subject:
    return subject(name, make_pipeline(TfidfVectorizer(), TruncatedSVD(random_state=0), Normalizer()), options)


def subject(name: str, estimator: Any, options: dict[str, Any]) -> Subject:
    estimator = estimator() if isinstance(estimator, type) else clone(searched(estimator))
    try:
        steps = steps_of(estimator.set_params(**options))
    except ValueError as error:
        raise UsageError(f"--option: {printable(error)}") from None
    reducing = [at for at, step in enumerate(steps) if "n_components" in step.get_params()]
    if not reducing:
        raise UsageError(f"{printable(name)} has no step with n_components, so k cannot be set")
    at = reducing[-1]
    texts = hasattr(steps[0], "build_analyzer")
    sketched = getattr(steps[at], "algorithm", "") == "randomized" or bool(getattr(steps[at], "tol", 0))
    # A classifier at the end is no part of the index.
    after = list(takewhile(lambda step: hasattr(step, "transform"), steps[at + 1 :]))
    return Subject(
        name,
        partial(Fitted, steps[: at + 1 + len(after)], at),
        input="texts" if texts else "matrix",
        weighting=PROBE if at else None,
        accuracy=ACCURACY if sketched else None,
        reload=pickled if texts else None,
    )


class Fitted:
    """Coordinates are those of the reducing step. Later steps, such as a Normalizer, show in the scores."""

    adapted = True  # so its claims are ours

    def __init__(self, steps: list[Any], at: int, corpus: Any, k: int) -> None:
        steps = [clone(step) for step in steps]
        reducer = steps[at].set_params(n_components=k)
        self.head = make_pipeline(*steps[: at + 1])
        self.documents = as_array(self.head.fit_transform(corpus if isinstance(corpus, list) else corpus.T)).T
        self.s = getattr(reducer, "singular_values_", None)
        # After other steps, the rows of U are the terms that `vectorize` gives.
        self.u = (
            reducer.components_.T if (at == 0 or isinstance(corpus, list)) and hasattr(reducer, "components_") else None
        )
        if at:
            self.vectorize = self._vectorize
        if steps[at + 1 :]:
            self.tail = make_pipeline(*steps[at + 1 :])
            self.served = self.tail.fit_transform(self.documents.T)
            self.similarities = self._similarities

    def project(self, query: Array | str) -> Array:
        return as_array(self.head.transform([query] if isinstance(query, str) else query[None]))[0]

    def _vectorize(self, corpus: Any) -> Any:
        samples = corpus if isinstance(corpus, list) else corpus.T
        for _, step in self.head.steps[:-1]:
            samples = step.transform(samples)
        return as_array(samples).T

    def _similarities(self, query: Array | str) -> Array:
        return cosine_similarity(self.tail.transform(self.project(query)[None]), self.served)[0]


def pickled(model: Fitted) -> Fitted:
    return cloudpickle.loads(cloudpickle.dumps(model))
