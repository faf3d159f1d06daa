"""The implementation under audit, and what it claims about itself."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, get_args

from lsi_audit.core.errors import UsageError
from lsi_audit.model.updates import CLAIMABLE, Update

Fit = Callable[..., Any]
Precision = Literal["float64", "float32"]
Input = Literal["matrix", "sparse", "texts"]

WEIGHTING_NAMES = ("counts", "binary", "tfidf", "tfidf-gensim", "log-entropy")
PROBE, UNKNOWN = "to be probed", "unknown"  # two more states of a weighting

CLAIMS = (
    "scaling",
    "precision",
    "similarity_precision",
    "accuracy",
    "strict",
    "seeded",
    "input",
    "weighting",
    "update",
    "signs",
    "overlap",
    "min_score",
    "threadsafe",
)
# These only a probe reads.
CONVENTIONS = ("merges", "raw_query", "normalised", "vectorizes", "ignored", "query_words")


@dataclass(frozen=True)
class Subject:
    """`fit(matrix, k)` returns `(u, s, vt)`, or an object with any of `u`, `s`, `vt`, `documents`, `reconstruct()`,
    `project(query)`, `similarities(query)`, `search(query, n)`, `add_documents(matrix)`, `merge(other)` and
    `vectorize(texts)`.

    scaling: p in documents = ΣᵖVᵀ and query = Σᵖ⁻¹Uᵀq. By default it is read from a probe.
    precision, similarity_precision: the format it computes in, and that of its cosines if it is another.
        By default that is float64, but a text service's is read from a probe.
    accuracy: for approximate solvers, the relative error allowed in each singular value.
    strict: it keeps the reference's contract on types, shapes, signs, k, ties and overflow.
    seeded: it is deterministic, so it must make the same choice at a tie every time.
    input: what `fit` gets: a dense "matrix", a "sparse" CSR array, or "texts", and then queries are strings too.
    weighting: how it weights counts: a name, or `f(corpus, columns)`. For texts it is read from a probe.
    update: what `add_documents` and `merge` do: "refit", "svd", "fold-in" or "periodic". By default a probe reads it.
    signs: "stable" if the same input gives the same signs.
    overlap: for an approximate subject, the mean share of the true top 10 that it returns.
    min_score: `search` leaves out the hits that score no more than this.
    threadsafe: queries from several threads get the answers that they get alone.
    reload: `f(model)`, the model after saving and loading it.
    associate: associative search, `f(matrix, query, steps)`.
    flip: `f(model, signs)`, the model with each axis of both U and Vᵀ multiplied by its sign.
    limited: for a strict subject whose `fit` lifts the contract's size limits, the fit that keeps them.
    routes: other ways to the same answer, by name. Each is a fit, or a Subject if its claims differ.
    """

    name: str
    fit: Fit
    _: KW_ONLY
    scaling: float | None = None
    precision: Precision | None = None
    similarity_precision: Precision | None = None
    accuracy: float | None = None
    strict: bool = False
    seeded: bool = False
    input: Input = "matrix"
    weighting: str | Callable[..., Any] | None = None
    update: str | None = None
    signs: Literal["stable"] | None = None
    overlap: float | None = None
    min_score: float | None = None
    threadsafe: bool = False
    reload: Callable[[Any], Any] | None = None
    associate: Callable[..., Any] | None = None
    flip: Callable[..., Any] | None = None
    limited: Fit | None = None
    routes: Mapping[str, "Fit | Subject"] = field(default_factory=dict)
    merges: str | None = None  # what `merge` does, where that is not `update`
    raw_query: bool = False  # its cosines are those of the raw query with the columns of Aₖ
    normalised: bool = False  # it divides each stored vector by its length
    vectorizes: bool = False  # the truth is the SVD of what its `vectorize` gives
    ignored: tuple[str, ...] = ()  # members that have one of our names and another meaning
    query_words: int | None = None  # if it reads only the start of a query: a length that it reads whole
    scaling_is_probed: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise UsageError("a subject's name must be a string that is not empty")
        if not callable(self.fit):
            raise UsageError(f"fit must be callable as fit(matrix, k), but it is a {type(self.fit).__name__}")
        check_claims(self.scaling, self.accuracy, self.precision, self.similarity_precision)
        if self.overlap is not None and not 0 < self.overlap <= 1:
            raise UsageError(f"the overlap is a share, above 0 and at most 1, not {self.overlap}")
        if self.min_score is not None and not -1 <= self.min_score < 1:
            raise UsageError(f"the least score is a cosine, from -1 and below 1, not {self.min_score}")
        if self.input not in get_args(Input) or (self.strict and self.input != "matrix"):
            raise UsageError(f"input must be one of {', '.join(get_args(Input))}, and a strict subject's is a matrix")
        if not (callable(self.weighting) or self.weighting in (None, PROBE, UNKNOWN, *WEIGHTING_NAMES)):
            raise UsageError(f"weighting must be a function or one of {', '.join(WEIGHTING_NAMES)}")
        if self.update not in (None, *Update) or self.signs not in (None, "stable"):
            raise UsageError(f"update must be one of {', '.join(CLAIMABLE)}, and signs can only be 'stable'")
        if self.strict and self.weights:
            raise UsageError("a strict subject decomposes the matrix as it is given, so it has no weighting")
        for name, route in self.routes.items():
            if not name.replace("-", "_").isidentifier() or not (callable(route) or isinstance(route, Subject)):
                raise UsageError(f"route {name!r} must be a fit or a Subject, named with letters and hyphens")

    @property
    def format(self) -> Precision:
        return self.precision or "float64"

    @property
    def weights(self) -> bool:
        """Whether it takes counts, and makes the matrix to decompose from them."""
        return self.input == "texts" or self.weighting not in (None, "counts")

    @property
    def has_a_named_weighting(self) -> bool:
        """Whether we can work out its matrix from counts, without asking it."""
        return self.weighting != UNKNOWN

    @property
    def is_program(self) -> bool:
        """Whether it is a `cmd:` program, which takes its queries with the matrix and shares no memory."""
        return getattr(self.fit, "remote", False) is True

    @property
    def corpus_weights(self) -> bool:
        """Whether one document's weights depend on the others."""
        return self.weighting not in (None, "counts", "binary")

    def assuming(self, update: str) -> "Subject":
        return replace(self, update=update, merges=update)

    def route(self, name: str) -> "Subject":
        route = self.routes[name]
        if isinstance(route, Subject):
            return route if route.scaling is not None else replace(route, scaling=self.scaling)
        return replace(self, fit=route, routes={})


def check_claims(scaling: float | None, accuracy: float | None, *precisions: str | None) -> None:
    if not set(precisions) <= {"float64", "float32", None}:
        raise UsageError("a precision must be 'float64' or 'float32'")
    if scaling is not None and not -1 <= scaling <= 2:
        raise UsageError(f"scaling must lie between -1 and 2, not {scaling}")
    if accuracy is not None and not 0 < accuracy < 1:
        raise UsageError(f"accuracy is a relative error between 0 and 1, not {accuracy}")
