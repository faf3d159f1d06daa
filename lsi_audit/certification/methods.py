"""A model's own `project`, `similarities` and `search`, asked about a few of its documents.

Nothing says that they take the columns of this matrix: they may want texts, or counts to weight. So they are blamed
only for a mistake that the catalogue can name, and are otherwise left unchecked.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.serving import answered, named_service
from lsi_audit.core.case import Array
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits
from lsi_audit.model.inference import infer
from lsi_audit.model.members import method, role_of
from lsi_audit.model.reading import Reading, documents_of
from lsi_audit.model.tracing import QUERY_STAGES, disagrees, explanations
from lsi_audit.records.certificate import Service

ASKED = 8  # documents
TOP = 10


def faulty_method(seen: Inspection, members: Mapping[str, Any]) -> Service | None:
    methods = {stage: function for stage in QUERY_STAGES if (function := method(members, stage))}
    if not methods:
        return None
    n = seen.corpus.shape[1]
    numbers = np.unique(np.linspace(0, n - 1, ASKED).astype(int))
    queries = documents_of(seen.corpus, numbers).toarray()
    reading = _asked(seen, methods, queries)
    for stage in reading.stages:
        if stage in QUERY_STAGES and disagrees(reading, stage):
            named = explanations(reading, stage)
            return named_service(named[0][0], stage, reading.convention.scaling, None) if named else None
    return None


def _asked(seen: Inspection, methods: dict[Stage, Callable[..., Any]], queries: Array) -> Reading:
    n = seen.corpus.shape[1]
    projections = _rows(methods.get(Stage.PROJECT), queries, len(seen.s))
    scores = _rows(methods.get(Stage.SIMILARITIES), queries, n)
    hits = _hits(methods.get(Stage.SEARCH), queries)
    shown = {Stage.PROJECT: projections is not None, Stage.SIMILARITIES: scores is not None, Stage.SEARCH: bool(hits)}

    def with_scaling(scaling: float) -> Reading:
        reading = answered(seen, queries, hits, scaling)
        return replace(
            reading,
            stages=[*reading.stages[:-1], *(stage for stage in shown if shown[stage])],
            projections=projections,
            scores=None if scores is None else scores[:, reading.numbers],
        )

    # As in an audit, `documents` sets the scaling of the queries, and V does not.
    for name, convention in seen.conventions.items():
        if role_of(name) == "documents" and not convention.normalised:
            return with_scaling(convention.scaling)
    inferred = infer(replace(with_scaling(1), documents=None), (0, 1, 0.5))
    return with_scaling(inferred.convention.scaling if inferred else 1)


def _rows(function: Callable[..., Any] | None, queries: Array, size: int) -> Array | None:
    if function is None:
        return None
    try:
        rows = np.array([function(query.copy()) for query in queries], dtype=float)
    except Exception:  # it takes something else
        return None
    return rows if rows.shape == (len(queries), size) else None


def _hits(search: Callable[..., Any] | None, queries: Array) -> list[Hits]:
    if search is None:
        return []
    try:
        lists = [Hits.of(i, TOP, list(search(query.copy(), TOP))) for i, query in enumerate(queries)]
    except Exception:
        return []
    return [] if any(hits.problem for hits in lists) else lists
