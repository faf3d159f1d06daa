"""Cases that the user brings: their own matrix, or a saved case."""

from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.cases.families import FAMILIES
from lsi_audit.core.case import Case, Written
from lsi_audit.core.errors import UsageError, printable
from lsi_audit.files import storage
from lsi_audit.files.matrices import as_matrix, as_queries, sha256
from lsi_audit.files.texts import Texts
from lsi_audit.records.case import MAX_DENSE, SavedCase


def read_case(path: Path, matrix: Any = None, queries: Any = None) -> Case:
    """A case whose entries were withheld is made again from the user's matrix and queries."""
    saved = storage.load(path, SavedCase)
    if saved.withheld:
        wanted = " and ".join(f"--{name} FILE with SHA-256 {x}" for name, x in saved.withheld.sha256.items())
        case = (
            None
            if matrix is None
            else given_case(matrix, min(saved.k, *getattr(matrix, "shape", [saved.k])), queries, [])
        )
        if case is None or case.digest != saved.withheld.digest:
            problem = "holds no entry of your matrix" if case is None else "is about another matrix or other queries"
            raise UsageError(f"the case {path} {problem}: give {wanted or '--matrix FILE'}, read as in that run")
        return case
    if matrix is not None:
        raise UsageError(f"the case {path} holds its own matrix: drop --matrix")
    try:
        return opened(saved)
    except (ValueError, LookupError, TypeError, MemoryError) as error:
        raise UsageError(f"cannot read the case {path}: {printable(error)}") from None


def opened(saved: SavedCase) -> Case:
    if not saved.recipe:
        return saved.case()
    case = FAMILIES[saved.recipe.family].made(saved.recipe.choices)
    if case.digest != saved.recipe.digest:
        raise ValueError("its recipe does not give the matrix that its digest describes")
    return case


def given_case(matrix: Any, rank: int | None, queries: Any, notes: list[str]) -> Case:
    """A user's matrix, with their queries or one of all terms, three of its documents and the zero query."""
    if texts := Texts.of(matrix):
        return _of_texts(texts, rank, queries)
    if Texts.of(queries):
        raise UsageError("the queries are texts, so the corpus must be texts too")
    table = as_matrix(matrix, "the matrix")
    m, n = table.shape
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= min(m, n):
        raise UsageError(f"the rank must be between 1 and {min(m, n)} for a {m} × {n} matrix, not {rank}")
    whole = table.values.toarray() if m * n <= MAX_DENSE else table.values
    documents = table.values[:, sorted({0, n // 2, n - 1})].toarray().T
    asked = np.ones((1, m)) if queries is None else as_queries(queries, table, notes).values.toarray().T
    paths = {"matrix": table.path, "queries": getattr(queries, "path", None)}
    files = {name: sha256(path) for name, path in paths.items() if isinstance(path, Path)}
    return Case(
        whole,
        int(rank),
        np.vstack([asked, documents, np.zeros(m)]),
        files=files,
        asked=0 if queries is None else len(asked),
    )


def _of_texts(corpus: Texts, rank: int | None, queries: Any) -> Case:
    n = len(corpus.texts)
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= n:
        raise UsageError(f"the rank must be between 1 and {n} for {n} texts, not {rank}")
    asked = Texts([]) if queries is None else Texts.of([queries] if isinstance(queries, str) else queries)
    if asked is None:
        raise UsageError("the corpus is texts, so the queries must be texts too")
    documents = [corpus.texts[j] for j in sorted({0, n // 2, n - 1})]
    files = {name: sha256(path) for name, path in (("matrix", corpus.path), ("queries", asked.path)) if path}
    return Case.of_texts(Written(corpus.texts, asked.texts + documents), int(rank), files=files, asked=len(asked.texts))
