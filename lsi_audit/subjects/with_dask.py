"""Dask's two SVDs. The option `chunks` goes to `dask.array.from_array`, and the rest to the solver."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.model.subject import Fit, Subject
from lsi_audit.subjects.catalogue import ACCURACY
from lsi_audit.subjects.forms import check_options, integers


def exact(name: str, options: dict[str, Any]) -> Subject:
    chunks = options.pop("chunks", None)
    check_options(da.linalg.svd, options)

    def solve(array: Any, k: int) -> Any:
        u, s, vt = da.linalg.svd(array, **options)
        return u[:, :k], s[:k], vt[:k]

    fit, routes = _routes(solve, chunks)
    return Subject(name, fit, seeded=True, routes=routes)


def compressed(name: str, options: dict[str, Any]) -> Subject:
    chunks = options.pop("chunks", None)
    options = {"seed": 0} | options
    check_options(da.linalg.svd_compressed, options)
    fit, routes = _routes(partial(da.linalg.svd_compressed, **options), chunks)
    return Subject(name, fit, accuracy=ACCURACY, seeded=options["seed"] is not None, routes=routes)


def _routes(solve: Callable[[Any, int], Any], chunks: Any) -> tuple[Fit, dict[str, Fit]]:
    """By default the longer side is cut in two, since `svd` takes chunks along one side only.

    Chunks that are asked for grow until there are at most four a side, or a large case would take hours.
    """

    asked: Any = None if chunks is None else np.broadcast_to(chunks, 2).astype(int)

    def fit(matrix: Array, k: int, whole: bool = False) -> Any:
        m, n = matrix.shape
        cut = ((m + 1) // 2, n) if m >= n else (m, (n + 1) // 2)
        if whole or asked is not None:
            rows, columns = (m, n) if whole else np.maximum(asked, [(m + 3) // 4, (n + 3) // 4]).tolist()
            cut = rows, columns
        return dask.compute(*solve(da.from_array(matrix, chunks=cut), k), scheduler="synchronous")

    return fit, {"one-chunk": partial(fit, whole=True), "integers": lambda matrix, k: fit(integers(matrix), k)}
