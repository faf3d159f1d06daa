"""The similarity of each document to a query."""

from functools import wraps
from math import inf

import numpy as np

from lsi_audit.cases.truth import trivially_zero
from lsi_audit.checks import queries
from lsi_audit.checks.declaration import ORACLE, Holds, Measure, Measurements, at, check
from lsi_audit.checks.queries import own
from lsi_audit.core.case import Array, Mask, cosines, lengths
from lsi_audit.core.measurement import holds, worst
from lsi_audit.core.rounding import SMALL
from lsi_audit.core.stages import Stage
from lsi_audit.trial.answer import Replies
from lsi_audit.trial.trial import Trial, offered

RELATIVE = "the sum of the relative errors allowed in the query and in the document"


def scoring(measure: Measure) -> Measure:
    """It judges scores, so it sees them as `Trial.scoring` does."""
    return wraps(measure)(lambda trial: measure(trial.scoring))


@check("cosine.values", RELATIVE, stage=Stage.SIMILARITIES, oracle=True)
@scoring
def values(trial: Trial) -> Measurements:
    """Each cosine is the true one. For an approximate solver, only where nothing is truncated or U and s are exact."""
    trial = trial.lossless
    if not _converged(trial):
        trial.exact()
    given = _similarities(trial)
    withheld = np.isnan(given.rows) | ((given.rows == 0) & ~required(trial, trial.truth.parts, trial.truth.vt))
    allowed = np.where(withheld, inf, trial.tolerance.true_cosines)
    yield from by_query(trial, "cosines", given, true_cosines(trial), allowed)


@check("cosine.defined", "2θ", stage=Stage.SIMILARITIES, against=ORACLE, symptom="scores are missing")
@scoring
def defined(trial: Trial) -> Measurements:
    """There is a cosine, not None or NaN, wherever ‖Uₖᵀq‖/‖q‖ and ‖Vₖᵀeⱼ‖ both exceed 2θ."""
    trial.exact()
    given = _similarities(trial)
    right = true_cosines(trial)
    due = required(trial, trial.truth.parts, trial.truth.vt)
    for i in np.flatnonzero(given.answered & due.any(axis=1)):
        present = not np.isnan(given.rows[i, due[i]]).any()
        yield holds("cosines that exist", present, right=right[i], given=given.rows[i], query=trial.case.queries[i])


@check(
    "cosine.undefined",
    "50·N·ε",
    stage=Stage.SIMILARITIES,
    against=ORACLE,
    topic="noise",
    symptom="rounding noise is returned as a score",
)
@scoring
def undefined(trial: Trial) -> Measurements:
    """Where the query or the document has no part in the kept space, the cosine is None, NaN or 0."""
    given = _similarities(trial)
    t = trial.tolerance
    # Near a tie a sound subject may keep another space, and an approximate one always does.
    zero: Mask = trial.truth.zero if t.theta < inf and not t.accuracy else trivially_zero(trial.case)
    if t.own_theta == inf:  # past the rank, a null vector may lie along an empty document
        zero = zero & ~np.any(trial.case.queries, axis=1, keepdims=True)
    right = np.where(zero, np.nan, true_cosines(trial))
    for i in np.flatnonzero(given.answered & zero.any(axis=1)):
        noise = np.abs(np.nan_to_num(given.rows[i, zero[i]]))
        evidence = {"right": right[i], "given": given.rows[i], "query": trial.case.queries[i]}
        yield worst("cosines that do not exist", noise, t.cosine_rounding, **evidence)


@check(
    "cosine.range",
    "50·N·ε; none for a strict subject",
    stage=Stage.SIMILARITIES,
    holds=Holds.ALWAYS,
    standalone=True,
    symptom="scores lie outside −1 to 1",
)
def bounded(trial: Trial) -> Measurements:
    """Every cosine lies in [−1, 1]."""
    given = _similarities(trial)
    rounding = 0 if trial.subject.strict else trial.tolerance.cosine_rounding
    yield from by_query(trial, "cosines", given, given.rows.clip(-1, 1), np.where(np.isnan(given.rows), inf, rounding))


@check("cosine.consistent", f"{RELATIVE}, with θ = δ/σₖ", stage=Stage.SIMILARITIES, relative=True)
@scoring
def consistent(trial: Trial) -> Measurements:
    """Each cosine is that of the subject's own coordinates, also at a tie and for an approximate solver."""
    given = _similarities(trial)
    right, allowed, due = own_cosines(trial)
    # At a tie None or NaN says that there is no one answer, but a 0 would pass for a score.
    withheld = np.where(np.isnan(given.rows), ~due | (trial.tolerance.theta == inf), (given.rows == 0) & ~due)
    yield from by_query(trial, "cosines against its own coordinates", given, right, np.where(withheld, inf, allowed))


def own_cosines(trial: Trial) -> tuple[Array, Array, Mask]:
    """Those of the subject's own coordinates, their bounds, and where they are required."""
    answer = trial.answer
    t = trial.tolerance
    documents = offered(answer.documents, "documents")
    x = own(trial) if answer.projections is None else answer.projections.rows
    # Its own parts may be θ longer than the true ones, so they must be twice as long to count.
    s = trial.truth.s[: trial.case.k]
    due = required(trial, x / s ** (t.p - 1) / 2, documents / s[:, None] ** t.p / 2, at_a_tie=SMALL / 2)
    return cosines(x, documents), t.cosines(x, documents, t.own_theta), due


@check(
    "query.past_rank",
    "those of a projection and a cosine, with θ = δ/σᵣ at the rank r",
    stage=Stage.PROJECT,
    oracle=True,
)
def past_rank(trial: Trial) -> Measurements:
    """Past the rank r, the first r coordinates are the true ones. At scaling 1 so are the cosines, times one factor."""
    if trial.answer.projections is None:
        _similarities(trial)
    if (inner := trial.within_rank) is None:
        return
    trial.exact()
    if inner.answer.projections is not None:
        yield from queries.projection.measure(inner)
    if trial.answer.similarities is not None and trial.tolerance.p == 1 and not trial.subject.raw_query:
        # Null vectors lengthen the query, by at most its part outside the documents' span.
        given = trial.answer.similarities
        right = true_cosines(inner)
        allowed = inner.tolerance.true_cosines
        withheld = (given.rows == 0) & ~required(inner, inner.truth.parts, inner.truth.vt)
        allowed = np.where(np.isnan(given.rows + right) | withheld, inf, allowed)
        x, y = (np.where(allowed < inf, scores, 0) for scores in (given.rows, right))
        least = lengths(inner.truth.parts, 1) / trial.tolerance.query_lengths
        factor = np.clip((x * y).sum(axis=1) / (y * y).sum(axis=1), least, 1)
        # The error in that factor
        spread = lengths(np.where(allowed < inf, allowed, 0), 1) / lengths(y, 1)
        allowed = np.where(np.isnan(factor)[:, None], inf, allowed + spread[:, None])
        for measurement in by_query(trial, "cosines past the rank", given, right * factor[:, None], allowed):
            yield at(Stage.SIMILARITIES, measurement)


def true_cosines(trial: Trial) -> Array:
    truth = trial.truth
    p = trial.tolerance.p
    return np.where(truth.zero, np.nan, cosines(truth.projections(p), truth.documents(p)))


def by_query(trial: Trial, what: str, given: Replies, right: Array, allowed: Array) -> Measurements:
    """The worst entry of all, with its query's row as evidence."""
    allowed = np.where(given.answered[:, None], allowed, inf)
    errors = np.abs(given.rows - right)
    i = int(np.where(allowed < inf, np.where(errors == 0, 0, errors / allowed), -1).max(axis=1).argmax())
    yield worst(
        what,
        errors[i],
        allowed[i],
        right=right[i],
        given=given.rows[i],
        query=trial.case.queries[i],
        unit=1,
        of_scores=True,
    )


def _converged(trial: Trial) -> bool:
    """Only asked of approximate subjects without `documents`, whose cosines no other check can judge."""
    answer = trial.answer
    t = trial.tolerance
    true = trial.truth
    if answer.documents is not None or answer.u is None or answer.s is None or t.theta == inf:
        return False
    turned = lengths(true.u - answer.u @ (answer.u.T @ true.u)).max()
    return bool(turned <= t.theta * t.last / t.top and np.abs(answer.s - true.s[: trial.case.k]).max() <= t.delta)


def required(trial: Trial, parts: Array, vt: Array, at_a_tie: float = inf) -> Mask:
    """Where both parts in the kept space stand clear of noise. Elsewhere a subject may give None, NaN or 0."""
    t = trial.tolerance
    s = trial.truth.s[: len(vt)]
    theta = t.theta if t.theta < inf else at_a_tie
    asked = lengths(parts, 1) > 2 * theta * trial.tolerance.query_lengths
    documents = lengths(vt) > 2 * theta
    # Coordinates that underflow are as good as zero.
    asked &= t.projections(0, t.cosine_format) < SMALL * lengths(parts * s ** (t.p - 1), 1)
    documents &= t.documents(0, t.cosine_format) < SMALL * lengths(vt * s[:, None] ** t.p)
    return np.logical_and.outer(asked, documents)


def _similarities(trial: Trial) -> Replies:
    return offered(trial.answer.similarities, "similarities()")
