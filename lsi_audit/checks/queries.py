"""Folding a query into the index."""

from math import inf

import numpy as np

from lsi_audit.checks.declaration import LADDERS, Measurements, at, check
from lsi_audit.core.case import Array, Case, lengths
from lsi_audit.core.measurement import Measurement, holds
from lsi_audit.core.rounding import SMALL
from lsi_audit.core.stages import Stage, stage_of
from lsi_audit.trial.answer import Replies, numbers
from lsi_audit.trial.reader import MANY
from lsi_audit.trial.trial import Trial, offered

PROJECTION = "(2 + |p − 1|) · ‖Σₖᵖ⁻¹‖ · θ‖q‖, plus underflow"


@check("query.projection", f"{PROJECTION} (Wedin)", stage=Stage.PROJECT, oracle=True)
def projection(trial: Trial) -> Measurements:
    """U · project(q) is the true UₖΣₖᵖ⁻¹Uₖᵀq. Without U, its length and its products with documents are."""
    trial.exact()
    answer = trial.answer
    t = trial.tolerance
    given = offered(answer.projections, "project()")
    right = trial.truth.projections(t.p)
    allowed = t.projections(t.theta)
    if answer.u is not None:
        yield from compare(trial, "U · project(q)", given, given.rows @ answer.u.T, right @ trial.truth.u.T, allowed)
        return
    length = lengths(right, 1)
    yield from compare(trial, "‖project(q)‖", given, lengths(given.rows, 1)[:, None], length[:, None], allowed)
    if answer.documents is not None:
        # Each product is off by at most (error of x)·‖d‖ + ‖x‖·(error of d), and D's error bounds a norm.
        documents = trial.truth.documents(t.p)
        size = lengths(documents, 1).max(initial=0)
        allowed = allowed + (length + allowed) * t.documents(t.theta) / size
        products = given.rows @ answer.documents / size, right @ documents / size
        yield from compare(trial, "project(q) · documents / ‖documents‖", given, *products, allowed)


@check("query.consistent", f"{PROJECTION}, with θ = δ/σₖ", stage=Stage.PROJECT, relative=True)
def consistent(trial: Trial) -> Measurements:
    """project(q) is Σᵖ⁻¹Uᵀq for the subject's own U and Σ, also at a tie."""
    given = offered(trial.answer.projections, "project()")
    t = trial.tolerance
    allowed = t.projections(t.own_theta)
    yield from compare(trial, "project(q) against its own factors", given, given.rows, own(trial), allowed)


@check("query.fold_in", "the errors of a projection and of a document, with θ = δ/σₖ", stage=Stage.PROJECT)
def fold_in(trial: Trial) -> Measurements:
    """A training document, used as a query, lands on its own stored coordinates."""
    answer = trial.answer
    t = trial.tolerance
    case = trial.case
    given = offered(answer.projections, "project()")
    documents = offered(answer.documents, "documents")
    same = as_documents(case)
    # A query is scaled by its own power of two, and a document by the matrix's.
    up = (case.exponent - case.query_exponents) * case.queries.any(axis=1)
    stored = np.ldexp(documents.T[same], up[:, None])
    allowed = t.projections(t.own_theta) + np.ldexp(t.documents(t.own_theta), up)
    allowed = np.where(same >= 0, allowed, inf)
    for measurement in compare(trial, "project(document) against the stored one", given, given.rows, stored, allowed):
        # If the query lands where its own U puts it, the stored vector is the one that is off.
        is_stored_fault = measurement.margin > 1 and consistent(trial).status == "pass"
        yield at(Stage.DOCUMENTS if is_stored_fault else Stage.PROJECT, measurement)


@check(
    "query.many",
    stage=Stage.PROJECT,
    families=LADDERS[:1],
    topic="aliasing",
    standalone=True,
    symptom="later queries change or reuse earlier answers",
)
def many(trial: Trial) -> Measurements:
    """After hundreds of queries the first results are as they were, and what was refused is refused again."""
    answer = trial.answer
    offered(answer.projections or trial.scores, "project(), similarities() or search()")
    if len(trial.case.queries) > MANY:
        yield holds("a refused query is refused again", not answer.wavering, given="an answer")
        for name, value, copy in answer.handed:
            if not np.array_equal(now := numbers(name, value), copy, equal_nan=True):
                yield at(stage_of(name), holds(f"a result of {name} after later queries", False, right=copy, given=now))


def as_documents(case: Case) -> np.ndarray:
    if written := case.source.written:
        place = {text: j for j, text in enumerate(written.documents)}
        return np.array([place.get(query, -1) for query in written.queries])
    return np.array([_document(case.source, query) for query in case.source.queries])


def _document(case: Case, query: Array) -> int:
    """The first document that equals the query, or −1."""
    found = np.arange(case.matrix.shape[1])
    for term in np.argsort(query == 0, kind="stable")[:8]:
        row = case.matrix[term] if case.dense else case.matrix[[term]].toarray()[0]
        if not len(found := found[row[found] == query[term]]):
            return -1
    columns = case.matrix[:, found[:100]]
    equal = (query == (columns if case.dense else columns.toarray()).T).all(axis=1)
    return int(found[equal.argmax()]) if equal.any() else -1


def own(trial: Trial) -> Array:
    """Σᵖ⁻¹Uᵀq from the subject's factors."""
    return trial.case.scaled_queries @ offered(trial.answer.u, "u") * trial.values ** (trial.tolerance.p - 1)


def compare(trial: Trial, what: str, replies: Replies, given: Array, right: Array, allowed: Array) -> Measurements:
    """The worst of the queries that were answered and whose bound says something."""
    t = trial.tolerance
    case = trial.case
    scale = t.weight * trial.tolerance.query_lengths
    errors = lengths(given - right, 1)
    # The zero query can fail, but its passing alone would show nothing.
    judged = replies.answered & np.where(scale == 0, ~(errors <= allowed), allowed < SMALL * scale) & (allowed < inf)
    if judged.any():
        i = int(np.where(judged, np.where(errors == 0, 0, errors / allowed), -1).argmax())
        evidence = {
            "query": case.queries[i],
            "exponent": t.projection_exponents[i],
            "unit": max(lengths(right[i]), scale[i] / 1e3),
        }
        yield Measurement(what, float(errors[i]), float(allowed[i]), right[i], given[i], **evidence)
