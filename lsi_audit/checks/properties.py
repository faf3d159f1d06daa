"""Change the case in a way whose effect is known, and the answer must follow.

A variant's answer is carried back to the original terms and documents. The two may then differ by the sum of
their tolerances.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import inf
from typing import Self

import numpy as np

from lsi_audit.cases import changes
from lsi_audit.cases.recipes import Pick, seeded
from lsi_audit.checks.cosines import by_query
from lsi_audit.checks.declaration import Holds, Measurements, Share, at, check
from lsi_audit.checks.queries import compare
from lsi_audit.core.case import Array, Mask, lengths
from lsi_audit.core.errors import Malformed, Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds, worst
from lsi_audit.core.stages import Stage
from lsi_audit.trial.answer import Answer, Replies
from lsi_audit.trial.trial import Trial, called, offered

BOTH = "the sum of the two answers' tolerances"

relation = partial(check, cases=Share.THIRD, indirect=True)


@relation(
    "property.repeat",
    f"{BOTH}; with no regard to the gap if the subject is seeded",
    stage=Stage.FIT,
    cases=Share.ALL,
    symptom="two calls give different answers",
)
def repeat(trial: Trial) -> Measurements:
    """The same call gives the same answer. A seeded subject also makes the same choice at a tie."""
    if is_repeated_on_a_corner(trial):
        yield from _at_once(trial)  # which was a second call too
        trial = trial.corner
    first = trial.answer
    yield from _answered(trial.again)
    yield from agree(trial, trial.again, trial.again.answer, "a second call", steady=trial.subject.seeded, first=first)


def is_repeated_on_a_corner(trial: Trial) -> bool:
    return not trial.subject.seeded and bool(_at_once(trial))


@dataclass(frozen=True)
class Steadiness:
    """How the two calls of `repeat` differed, whether or not that is a fault."""

    bits_differ: bool = False
    signs_differ: bool = False

    @classmethod
    def of(cls, trial: Trial) -> Self:
        if not isinstance(trial.outcome, Answer):
            return cls()
        if is_repeated_on_a_corner(trial):
            trial = trial.corner
        first = trial.outcome
        second = trial.again.outcome
        if not (isinstance(first, Answer) and isinstance(second, Answer)):
            return cls()
        pairs = zip(first.handed, second.handed, strict=False)
        same = len(first.handed) == len(second.handed) and all(
            np.array_equal(x.copy, y.copy, equal_nan=True) for x, y in pairs
        )
        return cls(not same, bool(_turned(first, second).any()))


@relation(
    "property.signs",
    stage=Stage.FIT,
    cases=Share.ALL,
    topic="signs",
    standalone=True,
    indirect=False,
    holds=Holds.ALWAYS,
    symptom="two calls give different signs",
)
def signs(trial: Trial) -> Measurements:
    """A subject that claims stable signs gives each component the same sign for the same input."""
    if trial.subject.signs is None:
        raise Unsupported("the subject does not claim stable signs")
    if len(turned := _turned(trial.answer, trial.again.answer)):
        yield holds("the signs of a second call", not turned.any(), given=f"component {turned.argmax() + 1} is flipped")


def _turned(first: Answer, second: Answer) -> Mask:
    """For each component, whether it is the same but for its sign. At a tie it may be another."""
    x = _by_component(first)
    y = _by_component(second)
    if x is None or y is None or x.shape != y.shape:
        return np.zeros(0, dtype=bool)
    return np.nansum(x * y, 0) < -0.999 * np.sqrt(np.nansum(x * x, 0) * np.nansum(y * y, 0))


def _by_component(answer: Answer) -> Array | None:
    """The first member that has a sign for each component, with a column for each."""
    if answer.u is not None:
        return answer.u
    for rows in (answer.vt, answer.documents):
        if rows is not None:
            return rows.T
    return answer.projections.rows if answer.projections else None


@relation("property.permute_documents", BOTH, holds=Holds.IF_NAMED, stage=Stage.FIT)
def permute_documents(trial: Trial) -> Measurements:
    """Reordering the documents reorders the answer."""
    yield from _at_once(trial) or _moved(trial, "reordered documents", documents=_order(trial, 1))


@relation("property.permute_terms", BOTH, holds=Holds.IF_NAMED, stage=Stage.FIT)
def permute_terms(trial: Trial) -> Measurements:
    """Reordering the terms, in the matrix and in the query, changes no value or cosine."""
    yield from _at_once(trial) or _moved(trial, "reordered terms", terms=_order(trial, 0))


@relation("property.negate_terms", BOTH, stage=Stage.FIT, holds=Holds.NEVER, realistic=False)
def negate_terms(trial: Trial) -> Measurements:
    """Negating terms, in the matrix and in the query, changes no value or cosine."""
    yield from _at_once(trial, signed=True) or _moved(
        trial, "negated terms", term_signs=_signs(trial, len(trial.case.matrix))
    )


@relation("property.negate_documents", BOTH, stage=Stage.FIT, holds=Holds.NEVER, realistic=False)
def negate_documents(trial: Trial) -> Measurements:
    """Negating a document negates its own cosine, and changes nothing else."""
    yield from _at_once(trial, signed=True) or _moved(
        trial, "negated documents", document_signs=_signs(trial, trial.case.matrix.shape[1])
    )


@relation("property.flip_axes", f"{BOTH}, with no regard to the gap", stage=Stage.FIT, any_matrix=True)
def flip_axes(trial: Trial) -> Measurements:
    """Flipping any set of axes in both U and Vᵀ changes no reconstruction or score."""
    flip = offered(trial.subject.flip, "flip")
    model = trial.fit()
    before = trial.read(model)
    flipped = called(flip, model, _signs(trial, trial.case.k))
    yield from agree(trial, trial, trial.read(flipped), "flipped axes", steady=True, first=before)


@relation("property.scale", BOTH, stage=Stage.FIT, holds=Holds.NEVER)
def scale(trial: Trial) -> Measurements:
    """Scaling the matrix scales the values. Scaling it, or the query, changes no cosine."""
    _ = trial.answer
    yield from _at_once(trial) or _moved(trial, "a rescaled matrix and query", rescaled=True)


@relation(
    "property.layout",
    BOTH,
    stage=Stage.FIT,
    families=("counts", "weights", "oblong", "structured"),
    holds=Holds.NEVER,
    any_matrix=True,
)
def layout(trial: Trial) -> Measurements:
    """A strided or reversed view, or Fortran's order, gives the same answer or an exception."""
    if trial.remote or trial.subject.input != "matrix":
        raise Unsupported("the subject does not get an array")
    _ = trial.answer
    yield from agree(trial, trial, trial.read(trial.fit(changes.view(_pick(trial), trial.case.matrix))), "a view")


@relation("property.transpose", BOTH, stage=Stage.FIT, holds=Holds.NEVER)
def transpose(trial: Trial) -> Measurements:
    """The transposed matrix has the same values and the transposed reconstruction."""
    first = trial.answer
    matrix = trial.case.matrix.T
    offered(first.s if first.s is not None else first.reconstruction, "s or reconstruct()")
    variant = trial.varied(matrix, np.ones((1, len(matrix))))
    yield from _answered(variant)
    second = next((array.T for array in variant.answer.reconstructions.values()), None)
    yield from agree(trial, variant, Answer(0, s=variant.answer.s, reconstruction=second), "the transpose")


@relation("property.empty_document", BOTH, stage=Stage.FIT, holds=Holds.NEVER)
def empty_document(trial: Trial) -> Measurements:
    """Adding an empty document changes nothing for the others."""
    yield from _at_once(trial) or _moved(trial, "an added empty document", documents=_gap(trial, 1))


@relation("property.unused_term", BOTH, stage=Stage.FIT, holds=Holds.NEVER)
def unused_term(trial: Trial) -> Measurements:
    """Adding a term that no document uses changes nothing, even if the query uses it."""
    yield from _at_once(trial) or _moved(trial, "an added unused term", terms=_gap(trial, 0))


def agree(
    trial: Trial, variant: Trial, second: Answer, change: str, *, steady: bool = False, first: Answer | None = None
) -> Measurements:
    """Compare two answers in all that does not depend on the choice of basis, up to the first stage that differs."""
    for stage, measurement in _differences(trial, variant, first or trial.answer, second, change, steady):
        yield at(stage, measurement)
        if measurement.margin > 1:
            return


def _differences(
    trial: Trial, variant: Trial, first: Answer, second: Answer, change: str, steady: bool
) -> Iterator[tuple[Stage, Measurement]]:
    t = trial.tolerance
    other = variant.tolerance
    if first.s is not None and second.s is not None:
        errors = np.abs(np.sort(first.s) - np.sort(second.s))[::-1]
        evidence = {"right": first.s, "given": second.s, **t.model.as_values}
        yield Stage.FIT, worst(f"values after {change}", errors, t.values + other.values, **evidence)
    if t.accuracy and not steady:
        return
    thetas = (t.own_theta, other.own_theta) if steady else (t.theta, other.theta)
    if first.u is not None and second.u is not None:
        kept = second.u @ (second.u.T @ first.u)
        own = first.u @ (first.u.T @ first.u)
        yield Stage.FIT, worst(f"kept space after {change}", lengths(kept - own), sum(thetas), right=own, given=kept)
    if first.reconstructions and second.reconstructions:
        x = next(iter(first.reconstructions.values()))
        y = next(iter(second.reconstructions.values()))
        bound = 2 * t.delta if steady and t.decides else t.reconstruction + other.reconstruction
        evidence = {"right": x, "given": y, **t.model.as_values}
        yield Stage.RECONSTRUCT, worst(f"reconstruction after {change}", lengths(x - y), bound, **evidence)
    if first.u is not None and second.u is not None and first.projections and second.projections:
        x = first.projections.rows @ first.u.T
        y = second.projections.rows @ second.u.T
        allowed = np.where(first.projections.answered, t.projections(thetas[0]) + other.projections(thetas[1]), inf)
        for measurement in compare(trial, f"U · project(q) after {change}", second.projections, y, x, allowed):
            yield Stage.PROJECT, measurement
    shape = len(trial.case.queries), trial.case.matrix.shape[1]
    if (before := first.scores(*shape)) and (after := second.scores(*shape)):
        own_bound = trial.scoring.tolerance.true_cosines
        both = own_bound + (own_bound if trial.subject.raw_query else other.true_cosines)
        allowed = np.where(np.isnan(before.rows + after.rows), inf, both)
        for measurement in by_query(trial, f"cosines after {change}", after, before.rows, allowed):
            yield Stage.SIMILARITIES, measurement


def _answered(variant: Trial) -> Measurements:
    if isinstance(variant.outcome, Malformed):
        yield holds("shapes for the changed case", False, given=variant.outcome)
    for query, refusal in variant.inexcusable():
        yield holds("the changed case is answered", False, right="an answer", given=refusal, query=query)


def _at_once(trial: Trial, signed: bool = False) -> list[Measurement]:
    """Where a fit is dear, all the changes are made in one. Only if that fails is each made alone, to tell which."""
    if not trial.dear or trial.subject.weights:
        return []
    with_signs = _all_changes(trial, negated=True)
    if with_signs or signed:
        return with_signs
    return _all_changes(trial, negated=False)  # a subject may refuse negative entries


@lru_cache(maxsize=2)
def _all_changes(trial: Trial, negated: bool) -> list[Measurement]:
    """Nothing, unless all passes."""
    terms, documents = (_gap(trial, axis)[_order(trial, axis)] for axis in (0, 1))
    signs = [_signs(trial, side) if negated else np.ones(side) for side in trial.case.matrix.shape]
    try:
        found = list(_moved(trial, "all changes at once", terms, documents, signs[0], signs[1], rescaled=True))
    except (Refusal, Malformed):
        return []
    if any(measurement.margin > 1 for measurement in found):
        return []
    return [replace(measurement, right=None, given=None) for measurement in found]


def _moved(
    trial: Trial,
    change: str,
    terms: np.ndarray | None = None,
    documents: np.ndarray | None = None,
    term_signs: Array | float = 1.0,
    document_signs: Array | float = 1.0,
    rescaled: bool = False,
) -> Measurements:
    """Move term i to row terms[i] and document j to column documents[j], with those signs."""
    _ = trial.answer
    case = trial.case.source
    m, n = case.matrix.shape
    rows = np.arange(m) if terms is None else terms
    columns = np.arange(n) if documents is None else documents
    signs = np.outer(np.ones(m) * term_signs, np.ones(n) * document_signs)
    matrix = np.zeros((rows.max() + 1, columns.max() + 1))
    matrix[np.ix_(rows, columns)] = case.matrix * signs
    queries = np.repeat(np.abs(case.queries).max(axis=1, keepdims=True), len(matrix), axis=1)
    queries *= not trial.subject.raw_query  # whose cosines count every term of the query
    queries[:, rows] = case.queries * term_signs
    # Large entries become small and small ones large, both well within range. Powers of two round nothing.
    if rescaled:
        for x in [matrix, *queries]:
            np.ldexp(x, changes.power(_pick(trial), x, *((-9, -5) if np.abs(x).max() >= 1 else (8, 12))), out=x)
    variant = trial.varied(matrix, queries)
    yield from _answered(variant)

    moved = variant.answer
    if trial.subject.vectorizes:  # the order of its terms is its own affair
        moved = replace(moved, u=None)
    scores = variant.scores
    back = replace(
        moved,
        u=None if moved.u is None else (moved.u[rows].T * term_signs).T,
        vt=None,
        hits=None,
        documents=None,
        reconstruction=next((x[np.ix_(rows, columns)] * signs for x in moved.reconstructions.values()), None),
        similarities=scores and Replies(scores.rows[:, columns] * document_signs, scores.answered),
    )
    yield from agree(trial, variant, back, change)


def _pick(trial: Trial) -> Pick:
    return seeded(trial.case.digest)


def _order(trial: Trial, axis: int) -> np.ndarray:
    return changes.permutation(_pick(trial), trial.case.source.matrix.shape[axis])


def _gap(trial: Trial, axis: int) -> np.ndarray:
    """Positions that leave one place free, anywhere but last."""
    positions = np.arange(trial.case.matrix.shape[axis])
    return positions + (positions >= _pick(trial)(0, len(positions) - 1))


def _signs(trial: Trial, size: int) -> Array:
    return changes.signs(_pick(trial), size)
