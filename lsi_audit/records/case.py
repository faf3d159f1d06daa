"""A saved case: the exact input, and nothing that could choose what code runs."""

import json
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from lsi_audit.core.case import Case, Step
from oracles import closed_form

MAX_DENSE = 50_000_000  # entries: a subject gets its matrix as a dense array
LISTED = 400  # entries: a larger matrix is saved as its nonzeros
STORED = 2500  # numbers: a larger case is saved as its recipe, if it has one

Count = Annotated[int, Meta(ge=1)]
Index = Annotated[int, Meta(ge=0)]


class Nonzeros(Struct, frozen=True):
    rows: list[Index]
    columns: list[Index]
    values: list[float]


class Withheld(Struct, frozen=True):
    """A user's own matrix and queries, of which no entry is ever written."""

    digest: str  # of the case
    sha256: dict[str, str]  # of the files that it was read from, if it was: "matrix" and "queries"


class Made(Struct, frozen=True):
    """A large generated case, as the family and the choices that make it again."""

    family: str
    choices: list[Index]
    digest: str


class SavedCase(Struct, frozen=True, kw_only=True):
    format: Literal["lsi-audit-case"] = "lsi-audit-case"
    version: Literal[1, 2] = 2
    shape: tuple[Count, Count]
    k: Count
    matrix: list[list[float]] | Nonzeros | None
    queries: list[list[float]]
    form: str | None = None  # JSON for `oracles.closed_form`
    steps: list[tuple[Step, Index]] | UnsetType = UNSET  # of a history, as in `Case`
    withheld: Withheld | UnsetType = UNSET
    recipe: Made | UnsetType = UNSET

    @classmethod
    def of(cls, case: Case) -> Self:
        m, n = case.matrix.shape
        if case.files is not None:
            return cls(shape=(m, n), k=case.k, matrix=None, queries=[], withheld=Withheld(case.digest, case.files))
        if case.origin and (case.written or np.count_nonzero(case.entries) + case.queries.size > STORED):
            return cls(shape=(m, n), k=case.k, matrix=None, queries=[], recipe=Made(*case.origin, case.digest))
        rows, columns = np.nonzero(case.matrix)
        nonzeros = Nonzeros(rows.tolist(), columns.tolist(), case.matrix[rows, columns].tolist())
        return cls(
            shape=(m, n),
            k=case.k,
            matrix=case.matrix.tolist() if case.matrix.size <= LISTED else nonzeros,
            queries=case.queries.tolist(),
            form=json.dumps(case.form, separators=(",", ":")) if case.form else None,
            steps=list(case.steps) or UNSET,
        )

    def case(self) -> Case:
        m, n = self.shape
        queries = np.array(self.queries)
        if m * n > MAX_DENSE:
            raise ValueError(f"its matrix has more than {MAX_DENSE:,} entries")
        if isinstance(self.matrix, Nonzeros):
            matrix = np.zeros(self.shape)
            matrix[self.matrix.rows, self.matrix.columns] = self.matrix.values
        else:
            matrix = np.array(self.matrix)
        if matrix.shape != self.shape or queries.shape[1:] != (m,) or self.k > min(m, n):
            raise ValueError("its shape, matrix, k and queries do not fit together")
        form: Any = self.form and json.loads(self.form)
        if form and not np.array_equal(closed_form(form).matrix, matrix):
            form = None  # the matrix was edited, so the formula is no longer its answer
        if sum(count for _, count in self.steps or []) > n - self.k:
            raise ValueError("its steps bring more documents than it has")
        return Case(matrix, self.k, queries, form, steps=tuple(self.steps or ()))
