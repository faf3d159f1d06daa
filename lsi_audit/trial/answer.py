"""What a subject answered, in the units of `Case.scaled`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lsi_audit.core.case import Array, Mask
from lsi_audit.core.errors import AuditorError, Broken, Malformed, Refusal, SubjectFault, describe, is_our_accident
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits


class Handed(NamedTuple):
    """An array that the subject gave."""

    role: str
    value: Any  # the object itself
    copy: Array


class Call(NamedTuple):
    role: str
    query: Any  # as it was handed over
    number: int | None  # of the case's query, unless it is one that may well be refused
    n: int | None = None  # for a search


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
    handed: list[Handed] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # in the order in which they were made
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

    @property
    def stages(self) -> list[Stage]:
        """Those that it shows."""
        results = {
            Stage.FIT: (self.u, self.s),
            Stage.DOCUMENTS: (self.vt, self.documents),
            Stage.RECONSTRUCT: (self.reconstruction,),
            Stage.PROJECT: (self.projections,),
            Stage.SIMILARITIES: (self.similarities,),
            Stage.SEARCH: (self.hits,),
        }
        return [stage for stage, members in results.items() if any(member is not None for member in members)]


@contextmanager
def subject_code() -> Iterator[None]:
    """Whatever is raised inside is the subject's doing, unless it is an accident in the auditor's own code."""
    try:
        yield
    except (SubjectFault, AuditorError, KeyboardInterrupt):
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
