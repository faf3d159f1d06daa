"""What the adapters share: the forms in which a matrix reaches a library, and the check of its options."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.core.errors import UsageError, printable


def check_options(function: Callable[..., Any], options: Mapping[str, Any]) -> None:
    """A misspelt option is wrong usage, and must not read as a fault in the subject."""
    signature = inspect.signature(function)
    try:
        signature.bind_partial(**options)
    except TypeError as error:
        raise UsageError(f"--option: {printable(error)}; it takes {', '.join(signature.parameters)}") from None


def dense(matrix: Any) -> Array:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def sparse(form: str) -> Callable[[Array], Any]:
    def convert(matrix: Array) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix(matrix).asformat(form)

    return convert


def duplicates(matrix: Array) -> Any:
    """CSR with each count stored as two entries that add up to it, as when tokens are appended one by one."""
    single = sparse("csr")(integers(matrix).astype(np.float64))
    parts = np.column_stack([np.ones(single.nnz), single.data - 1]).ravel()
    return type(single)((parts, np.repeat(single.indices, 2), 2 * single.indptr), shape=matrix.shape)


def integers(matrix: Array) -> Any:
    matrix = dense(matrix)
    if (matrix != matrix.round()).any() or np.abs(matrix).max() >= 2**31:
        raise NotImplementedError("this route takes counts only")
    return matrix.astype(np.int64)


FORMS: dict[str, Callable[[Array], Any]] = {
    "dense": dense,
    "csr": sparse("csr"),
    "csc": sparse("csc"),
    "duplicates": duplicates,
    "integers": integers,
}
