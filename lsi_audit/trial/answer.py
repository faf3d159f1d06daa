"""Read what a subject returned: check its shapes, copy it, and put it in the units of `Case.scaled`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, Mask, shift
from lsi_audit.core.errors import Broken, Malformed, Refusal, describe
from lsi_audit.core.models import ARRAYS, METHODS, members
from lsi_audit.trial.tolerance import Tolerance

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
    refusals: list[tuple[int, Refusal]] = field(default_factory=list)  # by query
    handed: list[tuple[str, Any, Array]] = field(default_factory=list)  # each object as given, and a copy
    spoiled: list[str] = field(default_factory=list)  # the methods that changed their query
    wavering: list[str] = field(default_factory=list)  # and those that refused a query once in two times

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
        if self.documents is None or not 0 <= self.scaling <= 1:  # other powers may have underflowed
            return None
        return (self.u * np.copysign(np.abs(self.s) ** (1 - self.scaling), self.s)) @ self.documents

    @property
    def reconstructions(self) -> dict[str, Array]:
        both = {"reconstruct()": self.reconstruction, "UΣVᵀ": self.product}
        return {name: array for name, array in both.items() if array is not None}


@contextmanager
def subject_code() -> Iterator[None]:
    """Whatever is raised inside is the subject's doing."""
    try:
        yield
    except (Broken, KeyboardInterrupt):
        raise
    except Exception as error:
        raise Refusal(describe(error)) from error
    except BaseException as error:
        raise Broken(f"it tried to end the process: {describe(error)}") from None


def numbers(name: str, value: Any) -> Array:
    """A float64 copy, with NaN for None."""
    try:
        array = np.array(value)
        if array.dtype.kind in "SUb" or (array.dtype.kind == "c" and array.imag.any()):
            raise TypeError(f"its type is {array.dtype}")
        return array.real.astype(np.float64)
    except Exception as error:
        raise Malformed(f"{name} is not an array of real numbers ({describe(error)})") from None


def read(model: Any, tolerance: Tolerance) -> Answer:
    """Raises Refusal or Malformed if there is no answer to judge."""
    return _Reader(tolerance).read(model)


def _scaled(given: dict[str, Any], p: float) -> bool:
    """Whether a tuple ends in ΣᵖVᵀ, as `fit_transform` gives it, and not in Vᵀ."""
    s, vt = (numbers(name, given.get(name)) for name in ("s", "vt"))
    if s.ndim != 1 or vt.ndim != 2 or not vt.size or len(s) != len(vt):
        return False
    rows = np.hypot.reduce(vt, axis=1, initial=0)
    return bool(np.abs(rows - np.abs(s) ** p).max() < np.abs(rows - 1).max())


class _Reader:
    def __init__(self, tolerance: Tolerance) -> None:
        self.tolerance, self.case = tolerance, tolerance.case
        self.refusals: list[tuple[int, Refusal]] = []
        self.handed: list[tuple[str, Any, Array]] = []
        self.spoiled: list[str] = []
        self.wavering: list[str] = []

    def read(self, model: Any) -> Answer:
        t, (m, n), k, e = self.tolerance, self.case.matrix.shape, self.case.k, self.case.exponent
        with subject_code():
            given = members(model)
            if "reconstruct" in given:
                given["reconstruct"] = given["reconstruct"]() if self.case.dense else None
        if not given:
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
        replies = (projections, similarities, self.refusals, self.handed, self.spoiled, self.wavering)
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

    def refuse(self, name: str, method: Callable[[Array], Any], query: Array) -> None:
        """Put a query twice. It may be refused or not, but the same both times."""
        answers = 0
        for _ in range(2):
            with suppress(Refusal), subject_code():
                method(query.copy())
                answers += 1
        self.wavering += [name] * (answers == 1)

    def replies(self, name: str, method: Callable[[Array], Any] | None, size: int, form: np.finfo) -> Replies | None:
        if method is None:
            return None
        t, case = self.tolerance, self.case
        count, huge = len(case.queries), t.huge_queries(form)
        replies = Replies(np.full((count, size), np.nan), np.zeros(count, dtype=bool))
        buffer = np.empty(case.matrix.shape[0])  # one for all queries, as a caller may well use
        for i, query in enumerate(case.queries):
            if count > MANY and i % 7 == 3:  # what is refused must leave no trace
                self.refuse(name, method, np.full(len(buffer) + (i % 4 == 0), UNWELCOME[i % 4]))
            buffer[:] = query
            try:
                with subject_code():
                    value = method(buffer)
                replies.rows[i] = self.array(name, value, (size,), 0 if name == "project" else None, huge[i])
                replies.answered[i] = True
            except Refusal as refusal:
                refusal.args = (f"{name}: {refusal}",)
                self.refusals.append((i, refusal))
            if not (buffer.flags.writeable and buffer.shape == query.shape and (buffer == query).all()):
                self.spoiled.append(name)
                buffer = query.copy()
        return replies
