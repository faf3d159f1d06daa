"""How many of the true top documents an approximate subject returns, on corpora like real text."""

from functools import lru_cache
from math import inf
from typing import Any

import numpy as np

from lsi_audit.cases.words import text
from lsi_audit.checks.declaration import Measurements, at, check
from lsi_audit.core.case import Array, cosines, lengths
from lsi_audit.core.errors import Unsupported
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Scored, compare, some_documents
from lsi_audit.trial.consulting import Service
from lsi_audit.trial.trial import Trial
from lsi_audit.trial.weighting import queries_for

TOP = 10
TIE = 1e-6  # in a true score, at least
SAMPLING = 3  # standard errors: generated queries are only a sample of those that the claim is about


@check(
    "search.overlap",
    f"the claim, less {SAMPLING} standard errors on generated queries",
    stage=Stage.SEARCH,
    oracle=True,
    families=("abstracts",),
    topic="overlap",
    standalone=True,
    symptom="it returns fewer of the true hits than it claims",
)
def overlap(trial: Trial) -> Measurements:
    """An approximate subject returns the share of the true top 10 that it claims. With no claim it is only measured."""
    found = shares(trial)
    claim = trial.subject.overlap
    if claim is None or not len(found):
        return
    slack = 1e-12 if trial.case.asked is not None else SAMPLING * found.std() / len(found) ** 0.5
    mean = float(found.mean())
    yield at(
        None,
        Measurement(
            f"the share of the true top {TOP} that is missed",
            1 - mean,
            1 - claim + slack,
            right=claim,
            given=mean,
            unit=0,
        ),
    )


@lru_cache(maxsize=1)
def shares(trial: Trial) -> Array:
    """For each query that has true hits. Where a user gives none, documents stand in, and none may find itself."""
    if trial.subject.accuracy is None:
        raise Unsupported("the subject is not approximate")
    _ = trial.answer
    truth = trial.truth
    own = np.finfo(float).eps * trial.tolerance.growth * trial.tolerance.top + truth.error
    theta = own / truth.gap if truth.gap else inf
    if not theta < 1e-3:  # at a tie there is no one true ranking
        return np.zeros(0)
    queries, vectors, selves = _queries(trial)
    scaling = 1 if trial.subject.raw_query else trial.tolerance.p
    parts = vectors @ truth.u
    right = cosines(parts * truth.s[: trial.case.k] ** (scaling - 1), truth.documents(scaling))
    right[lengths(parts, 1) <= 2 * theta * lengths(vectors, 1)] = np.nan
    right[:, lengths(truth.vt) <= 2 * theta] = np.nan

    n = TOP + 1 if selves[0] >= 0 else TOP
    service = Service.of_trial(trial, queries, n)
    everything = np.arange(right.shape[1])
    slack = max(TIE, 6 * theta) / 2
    found = []
    for query, scores, itself in zip(queries, right, selves, strict=True):
        numbers = service.hits(query, n).numbers
        numbers = numbers[(numbers != itself) & (numbers >= 0) & (numbers < len(scores))][:TOP]
        candidates = Scored.of(everything, scores, slack)[everything != itself]
        if comparison := compare(Scored.of(numbers, scores[numbers], slack), candidates, TOP):
            found.append(comparison.share)
    return np.array(found)


def _queries(trial: Trial) -> tuple[list[Any], Array, list[int]]:
    """As the subject takes them, as rows of its matrix's terms, and the document that each is, or −1."""
    case = trial.case
    source = case.source
    if source.asked != 0:
        count = source.asked or len(case.queries)
        return queries_for(trial.subject, source)[:count], case.scaled_queries[:count], [-1] * len(case.queries[:count])
    numbers = some_documents(case.matrix.shape[1], 0).tolist()

    def rows(matrix: Any) -> Array:
        columns = matrix[:, numbers]
        return np.array(columns.T if isinstance(columns, np.ndarray) else columns.T.toarray())

    if source.written:
        return [source.written.documents[j] for j in numbers], rows(case.scaled), numbers
    handed = rows(source.matrix)
    return [text(row) if trial.subject.input == "texts" else row for row in handed], rows(case.scaled), numbers
