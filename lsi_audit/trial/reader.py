"""Read a fitted model: check its shapes, copy its arrays, and put the queries to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, lengths, shift
from lsi_audit.core.errors import AuditorError, Malformed, Refusal, SubjectFault, Unrecognised
from lsi_audit.core.stages import stage_of
from lsi_audit.model.convention import Convention
from lsi_audit.model.hits import Hits, sizes
from lsi_audit.model.members import ARGUMENTS, ARRAYS, METHODS, by_role, likelier_side, members, takes
from lsi_audit.model.subject import Subject
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import Answer, Call, Handed, Replies, numbers, subject_code
from lsi_audit.trial.tolerance import Tolerance
from lsi_audit.trial.weighting import queries_for

Method = Callable[..., Any]

LONG_TEXT = 100_000  # characters of a query, from which it is asked for one number of hits
MANY = 16  # queries, beyond which some that a subject may well refuse are put among them
UNWELCOME = (1.0, -1.0, np.nan, 1.7e308)  # the first goes with a term too many
UNWELCOME_TEXTS = (None, "", "unheard of", 7)
EITHER_SIDE = ("v", "doc_vectors", "document_vectors")  # names that do not say whether documents are rows


def read(model: Any, subject: Subject, tolerance: Tolerance) -> Answer:
    """Raises Refusal or Malformed if there is no answer to judge."""
    with watchdog.timed():
        return _Reader(subject, tolerance).read(model)


def judged_members(model: Any, subject: Subject) -> tuple[dict[str, Any], dict[str, str]]:
    """The members that an audit judges, and their own names, both by role."""
    with subject_code():
        found = members(model)
    if not set(by_role(found)) & {*ARRAYS, *METHODS}:
        expected = f"(u, s, vt) or an object with any of {', '.join(ARRAYS + METHODS)}"
        raise Unrecognised(f"fit returned a {type(model).__name__}, not {expected}")
    names = by_role({name: value for name, value in found.items() if name not in subject.ignored})
    if subject.input == "texts" and not subject.vectorizes:  # the order of its terms is its own affair
        names = {role: name for role, name in names.items() if role != "u"}
    if subject.input == "texts" or subject.vectorizes:
        names.pop("reconstruct", None)
    if "search" in names and not takes(found[names["search"]], ARGUMENTS["search"]):
        del names["search"]
    return {role: found[name] for role, name in names.items()}, names


@contextmanager
def asking_for(role: str) -> Iterator[None]:
    watchdog.enter(stage_of(role))
    try:
        yield
    except SubjectFault as fault:
        fault.stage = fault.stage or stage_of(role)
        raise


class _Reader:
    def __init__(self, subject: Subject, tolerance: Tolerance) -> None:
        self.subject = subject
        self.tolerance = tolerance
        self.case = tolerance.case
        self.buffer = np.empty(self.case.source.matrix.shape[0])  # one for all queries, as a caller may well use
        self.queries = queries_for(subject, self.case.source)
        self.refusals: list[tuple[int, Refusal]] = []
        self.handed: list[Handed] = []
        self.calls: list[Call] = []
        self.spoiled: list[str] = []
        self.wavering: list[str] = []

    def read(self, model: Any) -> Answer:
        t = self.tolerance
        m, n = self.case.matrix.shape
        k = self.case.k
        given, names = judged_members(model, self.subject)
        s = self.member("s", given.get("s"), (k,), axis=0, power=1)
        u = self.member("u", self.kept_rows(given.get("u")), (m, k), axis=1, power=0)
        vt, documents = self.stored_vectors(given, names, u, s)
        reconstruction = None
        if "reconstruct" in given and self.case.dense:
            with asking_for("reconstruct"), subject_code():
                product = given["reconstruct"]()
            reconstruction = self.member("reconstruct", product, (m, n), axis=None, power=1)
        projections = self.replies("project", given.get("project"), k, t.format)
        if projections is not None:
            projections = Replies(shift(projections.rows, -t.projection_exponents[:, None]), projections.answered)
        return Answer(
            scaling=t.p,
            u=u,
            s=s,
            vt=vt,
            documents=documents,
            reconstruction=reconstruction,
            projections=projections,
            similarities=self.replies("similarities", given.get("similarities"), n, t.cosine_format),
            hits=self.hits(given.get("search")),
            refusals=self.refusals,
            handed=self.handed,
            calls=self.calls,
            spoiled=self.spoiled,
            wavering=self.wavering,
        )

    def stored_vectors(
        self, given: dict[str, Any], names: dict[str, str], u: Array | None, s: Array | None
    ) -> tuple[Array | None, Array | None]:
        """Vᵀ, and the documents as ΣᵖVᵀ."""
        p = self.tolerance.p
        shape = self.case.k, self.case.matrix.shape[1]
        with asking_for("documents"):
            vt, documents = (self.as_columns(names.get(role, ""), given.get(role), u) for role in ("vt", "documents"))
            if documents is not None and vt is not None:
                # It may be the whole Vᵀ, kept beside the part that is used; or a V that an update has left behind.
                given_shape = numbers("vt", vt).shape
                if given_shape > shape or (given_shape != shape and names["vt"] != "vt"):
                    vt = None
            if documents is None and vt is not None and (self.subject.normalised or self.is_scaled(vt, s)):
                vt, documents = None, vt
        vt = self.member("vt", vt, shape, axis=0, power=0)
        if not self.subject.normalised or documents is None or u is None or s is None:
            return vt, self.member("documents", documents, shape, axis=0, power=p)
        with asking_for("documents"):
            stored = self.array("documents", documents, shape, 0, self.tolerance.huge_matrix).T.copy()
        parts = self.case.scaled.T @ u
        # A vector of zeros cannot be normalised, and may have become NaN.
        is_zero = lengths(parts, 1) <= self.tolerance.delta
        stored[is_zero] = np.nan_to_num(stored[is_zero])
        return vt, Convention(p, normalised=True).restored(stored, parts, s).T

    def kept_rows(self, u: Any) -> Any:
        """Those for the terms that the case has. Past the rank U may lie along the others, and is then not read."""
        kept = self.case.kept_terms
        if kept is None or u is None:
            return u
        with asking_for("u"):
            whole = numbers("u", u)
        if whole.ndim != 2 or len(whole) != kept.total:
            return None  # it may have dropped terms of its own accord
        return u if len(kept.rows) == kept.total else _if_whole(whole[kept.rows], whole)

    def as_columns(self, name: str, vectors: Any, u: Array | None) -> Any:
        if name.lower() not in EITHER_SIDE:
            return vectors
        array = numbers(name, vectors)
        k = self.case.k
        if array.shape != (self.case.matrix.shape[1], k):
            return vectors
        if len(array) != k:
            return array.T
        # Where it is square, only U can tell.
        return None if u is None else likelier_side(array, self.case.scaled.T @ u).T

    def is_scaled(self, vt: Any, s: Array | None) -> bool:
        """Whether what stands for Vᵀ is the ΣᵖVᵀ of its scaling, as `fit_transform` gives it."""
        p = self.tolerance.p
        if not p or s is None:
            return False
        array = numbers("vt", vt)
        if array.ndim != 2 or not array.size or len(array) != len(s):
            return False
        rows = np.hypot.reduce(array, axis=1, initial=0)
        return bool(np.abs(rows - np.abs(shift(s, self.case.exponent)) ** p).max() < np.abs(rows - 1).max())

    def member(self, role: str, value: Any, shape: tuple[int, ...], axis: int | None, power: float) -> Array | None:
        """It grows with that power of the matrix."""
        if value is None:
            return None
        with asking_for(role):
            array = self.array(role, value, shape, axis, self.tolerance.huge_matrix)
        return shift(array, -power * self.case.exponent)

    def array(self, role: str, value: Any, shape: tuple[int, ...], axis: int | None, huge: bool) -> Array:
        """`axis` is the one that counts components. Where numbers are `huge`, a NaN is a visible overflow."""
        array = numbers(role, value)
        if array.shape != shape:
            kept = array.shape[axis] if axis is not None and array.ndim == len(shape) else 0
            # Where we do not have its matrix, we do not know its rank.
            rank = self.tolerance.numerical_rank if self.subject.has_a_named_weighting or self.case.kept_terms else 1
            if axis is not None and rank <= kept < self.case.k:
                raise Refusal(f"it stopped at the rank, with {kept} of {self.case.k} components")
            raise Malformed(f"{role} has shape {array.shape}, not {shape}")
        if np.isinf(array).any() or (huge and any(x != x for x in np.ravel(value))):
            raise Refusal(f"{role} overflowed")
        self.handed.append(Handed(role, value, array))
        return array

    def replies(self, role: str, function: Method | None, size: int, form: np.finfo) -> Replies | None:
        if function is None:
            return None
        huge = self.tolerance.huge_queries(form)
        replies = Replies(np.full((len(huge), size), np.nan), np.zeros(len(huge), dtype=bool))
        with asking_for(role):
            for i in range(len(huge)):
                with self.handing(role, function, i) as query:
                    with subject_code():
                        value = function(query)
                    replies.rows[i] = self.array(role, value, (size,), 0 if role == "project" else None, huge[i])
                    replies.answered[i] = True
        return replies

    def hits(self, search: Method | None) -> list[Hits] | None:
        if search is None:
            return None
        huge = self.tolerance.huge_queries(self.tolerance.cosine_format)
        lists = []
        with asking_for("search"):
            for i in range(len(huge)):
                wanted = sizes(i, len(huge), self.case.matrix.shape[1])
                is_dear = self.subject.is_program or (
                    self.subject.input == "texts" and len(self.queries[i]) > LONG_TEXT
                )
                for n in wanted[:1] if is_dear else wanted:
                    with self.handing("search", search, i, n) as query:
                        with subject_code():
                            pairs = search(query, n)
                            hits = Hits.of(i, n, list(pairs) if isinstance(pairs, Iterator) else pairs)
                        is_short = np.isnan(hits.scores).any() or len(hits.scores) < n
                        if np.isinf(hits.scores).any() or (huge[i] and is_short):
                            raise Refusal("search overflowed")
                        lists.append(hits)
        return lists

    @contextmanager
    def handing(self, role: str, function: Method, i: int, n: int | None = None) -> Iterator[Any]:
        """Hand out query i, note a refusal, and see that the query is left alone."""
        query = self.case.source.queries[i]
        takes_texts = self.subject.input == "texts"
        if (
            len(self.case.queries) > MANY and i % 7 == 3 and not self.subject.is_program
        ):  # what is refused must leave no trace
            unwelcome = UNWELCOME_TEXTS[i % 4] if takes_texts else np.full(len(query) + (i % 4 == 0), UNWELCOME[i % 4])
            self.put_twice(Call(role, unwelcome, None, n and 3), function)
        self.buffer[:] = query
        self.calls.append(Call(role, self.queries[i], i, n))
        try:
            yield self.calls[-1].query if takes_texts else self.buffer
        except Refusal as refusal:
            refusal.args = (f"{role}: {refusal}",)
            refusal.stage = stage_of(role)
            self.refusals.append((i, refusal))
        if not (self.buffer.flags.writeable and np.array_equal(self.buffer, query)):
            self.spoiled.append(role)
            self.buffer = query.copy()

    def put_twice(self, call: Call, function: Method) -> None:
        """It may be refused or not, but the same both times."""
        answers = 0
        for _ in range(2):
            self.calls.append(call)
            with suppress(Refusal, AuditorError), subject_code():  # our own adapters need not take what is no query
                make(call, function)
                answers += 1
        if answers == 1:
            self.wavering.append(call.role)


def make(call: Call, function: Method) -> Any:
    query = copy(call.query)
    return function(query) if call.n is None else function(query, call.n)


def _if_whole(part: Array, u: Array) -> Array | None:
    return part if np.count_nonzero(part) == np.count_nonzero(u) else None
