"""Read what a subject returned: check its shapes, copy it, and put it in the units of `Case.scaled`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, Mask, shift
from lsi_audit.core.errors import AuditorError, Broken, Malformed, Refusal, describe, is_our_accident
from lsi_audit.core.hits import Hits, sizes
from lsi_audit.core.subject import Subject
from lsi_audit.model.members import ARRAYS, METHODS, members, method
from lsi_audit.trial.tolerance import Tolerance
from lsi_audit.trial.weighting import text

Method = Callable[..., Any]

MANY = 16  # queries, beyond which some that a subject may well refuse are put among them
UNWELCOME = (1.0, -1.0, np.nan, 1.7e308)  # the first goes with a term too many


@dataclass(frozen=True, eq=False)
class Replies:
    """What one method said to each query. The rows of refused queries are NaN, as are Nones."""

    rows: Array
    answered: Mask


@dataclass(frozen=True, eq=False)
class Answer:
    """A member that the subject does not offer is None."""

    scaling: float
    u: Array | None = None
    s: Array | None = None
    vt: Array | None = None
    documents: Array | None = None
    reconstruction: Array | None = None
    projections: Replies | None = None
    similarities: Replies | None = None
    hits: list[Hits] | None = None
    refusals: list[tuple[int, Refusal]] = field(default_factory=list)  # by query
    # Each object as given, and a copy
    handed: list[tuple[str, Any, Array]] = field(default_factory=list)
    spoiled: list[str] = field(default_factory=list)  # the methods that changed their query
    # And those that refused a query once in two times
    wavering: list[str] = field(default_factory=list)

    def arrays(self) -> dict[str, Array]:
        """The members that do not depend on a query."""
        names = ("u", "s", "vt", "documents", "reconstruction")
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    @cached_property
    def product(self) -> Array | None:
        """UΣVᵀ from the factors."""
        if self.u is None or self.s is None:
            return None
        if self.vt is not None:
            return (self.u * self.s) @ self.vt
        if self.documents is None or not 0 <= self.scaling <= 1:
            # other powers may have underflowed
            return None
        return (self.u * np.copysign(np.abs(self.s) ** (1 - self.scaling), self.s)) @ self.documents

    def scores(self, queries: int, documents: int) -> Replies | None:
        """Its similarities, or else as much of them as its hits show."""
        if self.similarities or self.hits is None:
            return self.similarities
        rows = np.full((queries, documents), np.nan)
        for hits in self.hits:
            valid = (hits.numbers >= 0) & (hits.numbers < documents)
            rows[hits.query, hits.numbers[valid]] = hits.scores[valid]
        return Replies(rows, ~np.isnan(rows).all(axis=1))

    @property
    def reconstructions(self) -> dict[str, Array]:
        both = {"reconstruct()": self.reconstruction, "UΣVᵀ": self.product}
        return {name: array for name, array in both.items() if array is not None}


@contextmanager
def subject_code() -> Iterator[None]:
    """Whatever is raised inside is the subject's doing, unless it is an accident in the auditor's own code."""
    try:
        yield
    except (Broken, AuditorError, KeyboardInterrupt):
        raise
    except Exception as error:
        if is_our_accident(error):
            raise AuditorError(describe(error)) from error
        raise Refusal(describe(error)) from error
    except BaseException as error:
        raise Broken(f"it tried to end the process: {describe(error)}") from None


def numbers(name: str, value: Any) -> Array:
    """A float64 copy, with NaN for None."""
    try:
        array = np.array(value)  # which may run the subject's own code
    except Exception as error:
        raise Malformed(f"{name} is not an array of real numbers ({describe(error)})") from None
    if array.dtype.kind == "c" and not array.imag.any():
        array = array.real
    if array.dtype.kind not in "iufO":
        raise Malformed(f"{name} is not an array of real numbers (its type is {array.dtype})")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise Malformed(f"{name} is not an array of real numbers ({describe(error)})") from None


def read(model: Any, subject: Subject, tolerance: Tolerance) -> Answer:
    """Raises Refusal or Malformed if there is no answer to judge."""
    return _Reader(subject, tolerance).read(model)


def _scaled(given: dict[str, Any], p: float) -> bool:
    """Whether a tuple ends in ΣᵖVᵀ, as `fit_transform` gives it, and not in Vᵀ."""
    s, vt = (numbers(name, given.get(name)) for name in ("s", "vt"))
    if s.ndim != 1 or vt.ndim != 2 or not vt.size or len(s) != len(vt):
        return False
    rows = np.hypot.reduce(vt, axis=1, initial=0)
    return bool(np.abs(rows - np.abs(s) ** p).max() < np.abs(rows - 1).max())


class _Reader:
    def __init__(self, subject: Subject, tolerance: Tolerance) -> None:
        self.subject, self.tolerance, self.case = subject, tolerance, tolerance.case
        # One for all queries, as a caller may well use.
        self.buffer = np.empty(self.case.source.matrix.shape[0])
        self.refusals: list[tuple[int, Refusal]] = []
        self.handed: list[tuple[str, Any, Array]] = []
        self.spoiled: list[str] = []
        self.wavering: list[str] = []

    def read(self, model: Any) -> Answer:
        t, (m, n), k, e = self.tolerance, self.case.matrix.shape, self.case.k, self.case.exponent
        with subject_code():
            given = {name: value for name, value in members(model).items() if name in (*ARRAYS, *METHODS)}
            offered = bool(given)
            # The order of a text subject's terms is its own affair.
            for name in (*self.subject.ignored, *("u", "reconstruct") * (self.subject.input == "texts")):
                given.pop(name, None)
            if "search" in given and not method(model, "search"):
                del given["search"]
            if "reconstruct" in given:
                given["reconstruct"] = given["reconstruct"]() if self.case.dense else None
        if not offered:
            expected = f"(u, s, vt) or an object with any of {', '.join(ARRAYS + METHODS)}"
            raise Malformed(f"fit returned a {type(model).__name__}, not {expected}")
        if isinstance(model, tuple | list) and t.p and _scaled(given, t.p):
            given["documents"] = given.pop("vt")
        if "documents" in given and numbers("vt", given.get("vt")).shape > (k, n):
            del given["vt"]  # the whole Vᵀ, kept beside the part that is used

        def member(name: str, shape: tuple[int, ...], axis: int | None, power: float) -> Array | None:
            if given.get(name) is None:
                return None
            return shift(self.array(name, given[name], shape, axis, t.huge_matrix), -power * e)

        s, u = member("s", (k,), 0, 1), member("u", (m, k), 1, 0)
        vt, documents = member("vt", (k, n), 0, 0), member("documents", (k, n), 0, t.p)
        reconstruction = member("reconstruct", (m, n), None, 1)
        projections = self.replies("project", given.get("project"), k, t.format)
        if projections is not None:
            projections = Replies(shift(projections.rows, -t.projection_exponents[:, None]), projections.answered)
        similarities = self.replies("similarities", given.get("similarities"), n, t.cosine_format)
        hits = list(self.hits(given["search"])) if "search" in given else None
        replies = (projections, similarities, hits, self.refusals, self.handed, self.spoiled, self.wavering)
        return Answer(t.p, u, s, vt, documents, reconstruction, *replies)

    def array(self, name: str, value: Any, shape: tuple[int, ...], axis: int | None, huge: bool) -> Array:
        """`axis` is the one that counts components. Where numbers are `huge`, a NaN is a visible overflow."""
        array = numbers(name, value)
        if array.shape != shape:
            kept = array.shape[axis] if axis is not None and array.ndim == len(shape) else 0
            if axis is not None and self.tolerance.numerical_rank <= kept < self.case.k:
                raise Refusal(f"it stopped at the rank, with {kept} of {self.case.k} components")
            raise Malformed(f"{name} has shape {array.shape}, not {shape}")
        if np.isinf(array).any() or (huge and any(x != x for x in np.ravel(value))):
            raise Refusal(f"{name} overflowed")
        self.handed.append((name, value, array))
        return array

    def replies(self, name: str, function: Method | None, size: int, form: np.finfo) -> Replies | None:
        if function is None:
            return None
        huge = self.tolerance.huge_queries(form)
        replies = Replies(np.full((len(huge), size), np.nan), np.zeros(len(huge), dtype=bool))
        for i in range(len(huge)):
            with self.asking(name, function, i) as query:
                with subject_code():
                    value = function(query)
                replies.rows[i] = self.array(name, value, (size,), 0 if name == "project" else None, huge[i])
                replies.answered[i] = True
        return replies

    def hits(self, search: Method) -> Iterator[Hits]:
        huge, documents = (self.tolerance.huge_queries(self.tolerance.cosine_format), self.case.matrix.shape[1])
        for i in range(len(huge)):
            for n in sizes(i, len(huge), documents)[: 1 if getattr(self.subject.fit, "remote", False) else None]:
                with self.asking("search", lambda query: search(query, 3), i) as query:
                    with subject_code():
                        pairs = search(query, n)
                        found = Hits.of(i, n, list(pairs) if isinstance(pairs, Iterator) else pairs)
                    if np.isinf(found.scores).any() or (
                        huge[i] and (np.isnan(found.scores).any() or len(found.scores) < n)
                    ):
                        raise Refusal("search overflowed")
                    yield found

    @contextmanager
    def asking(self, name: str, function: Method, i: int) -> Iterator[Any]:
        """Hand out query i, note a refusal, and see that the query is left alone."""
        query, texts = self.case.source.queries[i], self.subject.input == "texts"
        if len(self.case.queries) > MANY and i % 7 == 3:  # what is refused must leave no trace
            unwelcome = np.full(len(query) + (i % 4 == 0), UNWELCOME[i % 4])
            self.put_twice(name, function, [None, "", "unheard of", 7][i % 4] if texts else unwelcome)
        self.buffer[:] = query
        try:
            yield text(query) if texts else self.buffer
        except Refusal as refusal:
            refusal.args = (f"{name}: {refusal}",)
            self.refusals.append((i, refusal))
        if not (self.buffer.flags.writeable and np.array_equal(self.buffer, query)):
            self.spoiled.append(name)
            self.buffer = query.copy()

    def put_twice(self, name: str, function: Method, query: Any) -> None:
        """It may be refused or not, but the same both times."""
        answers = 0
        for _ in range(2):
            # Our own adapters need not take what is no query.
            with suppress(Refusal, AuditorError), subject_code():
                function(copy(query))
                answers += 1
        self.wavering += [name] * (answers == 1)
