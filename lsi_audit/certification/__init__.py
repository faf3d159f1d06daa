"""Judge one fitted index against its corpus. docs/certify.md explains the verdicts."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from lsi_audit.certification.issuing import issued
from lsi_audit.certification.judging import PASSES, judge
from lsi_audit.certification.request import Request
from lsi_audit.certification.sources import sources
from lsi_audit.core.progress import Progress
from lsi_audit.files.matrices import digests
from lsi_audit.model.subject import Precision
from lsi_audit.records.certificate import Certificate
from lsi_audit.reporting.certificate import check_directory, summary, withdraw, write

__all__ = ["Certificate", "certify", "summary"]


@np.errstate(all="ignore")
def certify(
    matrix: Any,
    model: Any,
    *,
    queries: Any = None,
    accuracy: float | None = None,
    overlap: float | None = None,
    top: int = 10,
    search: Callable[[Any, int], Any] | None = None,
    results: str | Path | None = None,
    precision: Precision | None = None,
    scaling: float | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress = lambda stage, total: None,
) -> Certificate:
    """Say whether `model` is the truncated SVD of `matrix`, and whether its users get the right hits.

    `matrix` is terms × documents (sparse, dense, pandas or Dask), texts, or a gensim corpus; `queries` are alike.
    `model` is (u, s), (u, s, vt), a mapping or object with those names or `documents`, or a fitted model or
    pipeline of scikit-learn or gensim. Bad input raises `UsageError`.
    """
    started = perf_counter()
    if out is not None:
        withdraw(Path(out))
        check_directory(Path(out))
    run = None if results is None else Path(results)
    request = Request(accuracy, overlap, top, search, run, precision, scaling, seed, has_queries=queries is not None)
    steps: Counter[str] = Counter()

    def counting(stage: str, total: int) -> None:
        steps[stage] += 1
        progress(stage, total)

    given = sources(matrix, model, queries, progress)
    judged = judge(given, request, counting)
    members = model.values() if isinstance(model, Mapping) else []
    certificate = issued(
        judged,
        request,
        digests={"matrix": given.digest, "index": judged.index.digest},
        files=digests(matrix, *members, queries, run),
        passes=steps[PASSES],
        seconds=round(perf_counter() - started, 3),
    )
    if out is not None:
        write(certificate, Path(out))
    return certificate
