"""A saved case: the exact input, and nothing that could choose what code runs."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from lsi_audit.case import Case
from lsi_audit.errors import UsageError, printable
from lsi_audit.files import storage
from lsi_audit.files.matrices import as_matrix, as_queries, sha256
from oracles import closed_form

MAX_DENSE = 50_000_000  # entries: a subject gets its matrix as a dense array
LISTED = 400  # entries: a larger matrix is saved as its nonzeros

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


class SavedCase(Struct, frozen=True, kw_only=True):
    format: Literal["lsi-audit-case"] = "lsi-audit-case"
    version: Literal[1, 2] = 2
    shape: tuple[Count, Count]
    k: Count
    matrix: list[list[float]] | Nonzeros | None
    queries: list[list[float]]
    form: str | None = None  # JSON for `oracles.closed_form`
    withheld: Withheld | UnsetType = UNSET

    @classmethod
    def of(cls, case: Case) -> Self:
        if case.files is not None:
            m, n = case.matrix.shape
            return cls(shape=(m, n), k=case.k, matrix=None, queries=[], withheld=Withheld(case.digest, case.files))
        rows, columns = np.nonzero(case.matrix)
        nonzeros = Nonzeros(rows.tolist(), columns.tolist(), case.matrix[rows, columns].tolist())
        return cls(
            shape=(case.matrix.shape[0], case.matrix.shape[1]),
            k=case.k,
            matrix=case.matrix.tolist() if case.matrix.size <= LISTED else nonzeros,
            queries=case.queries.tolist(),
            form=json.dumps(case.form, separators=(",", ":")) if case.form else None,
        )

    def case(self) -> Case:
        (m, n), queries = self.shape, np.array(self.queries)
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
        return Case(matrix, self.k, queries, form)


def read_case(path: Path, matrix: Any = None, queries: Any = None) -> Case:
    """A case whose entries were withheld is made again from the user's matrix and queries."""
    saved = storage.load(path, SavedCase)
    if saved.withheld:
        wanted = " and ".join(f"--{name} FILE with SHA-256 {x}" for name, x in saved.withheld.sha256.items())
        case = None if matrix is None else given_case(matrix, min(saved.k, *matrix.shape), queries, [])
        if case is None or case.digest != saved.withheld.digest:
            problem = "holds no entry of your matrix" if case is None else "is about another matrix or other queries"
            raise UsageError(f"the case {path} {problem}: give {wanted or '--matrix FILE'}, read as in that run")
        return case
    if matrix is not None:
        raise UsageError(f"the case {path} holds its own matrix: drop --matrix")
    try:
        return saved.case()
    except (ValueError, IndexError, TypeError, MemoryError) as error:
        raise UsageError(f"cannot read the case {path}: {printable(error)}") from None


def given_case(matrix: Any, rank: int | None, queries: Any, notes: list[str]) -> Case:
    """A user's matrix, with their queries or one of all terms, three of its documents and the zero query."""
    table = as_matrix(matrix, "the matrix")
    m, n = table.shape
    if m * n > MAX_DENSE:
        raise UsageError(
            f"a subject gets its matrix dense, and {m:,} × {n:,} is over the limit of {MAX_DENSE:,} entries: "
            "fit the index yourself and use `lsi-audit certify`"
        )
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= min(m, n):
        raise UsageError(f"the rank must be between 1 and {min(m, n)} for a {m} × {n} matrix, not {rank}")
    dense = table.values.toarray()
    asked = np.ones((1, m)) if queries is None else as_queries(queries, table, notes).toarray().T
    paths = {"matrix": table.path, "queries": getattr(queries, "path", None)}
    files = {name: sha256(path) for name, path in paths.items() if isinstance(path, Path)}
    return Case(dense, int(rank), np.vstack([asked, dense.T[sorted({0, n // 2, n - 1})], np.zeros(m)]), files=files)
