"""Change the case in a way whose effect is known, and the answer must follow.

A variant's answer is carried back to the original terms and documents. The two may then differ by the sum of
their tolerances.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from lsi_audit.cases import changes
from lsi_audit.cases.recipes import Pick, seeded
from lsi_audit.checks.cosines import by_query
from lsi_audit.checks.declaration import Holds, Measurements, Role, Share, check
from lsi_audit.checks.queries import compare
from lsi_audit.core.case import Array, Mask, lengths
from lsi_audit.core.errors import Malformed, Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds, worst
from lsi_audit.trial.answer import Answer, Replies
from lsi_audit.trial.trial import Trial, called, offered

BOTH = "the sum of the two answers' tolerances"

relation = partial(check, cases=Share.THIRD, role=Role.SYMPTOM)


@relation(
    "property.repeat",
    f"{BOTH}; with no regard to the gap if the subject is seeded",
    cases=Share.ALL,
    symptom="two calls give different answers",
)
def repeat(trial: Trial) -> Measurements:
    """The same call gives the same answer. A seeded subject also makes the same choice at a tie."""
    if not trial.subject.seeded and (together := _at_once(trial)):  # which was a second call too
        yield from [*together, *repeat.measure(trial.corner)]
        trial.unsteady, trial.signs_vary = trial.corner.unsteady, trial.corner.signs_vary
        return
    first, again = trial.answer, trial.again
    yield from _answered(again)
    second = again.answer
    trial.unsteady |= len(first.handed) != len(second.handed) or not all(
        np.array_equal(x[2], y[2], equal_nan=True) for x, y in zip(first.handed, second.handed, strict=True)
    )
    trial.signs_vary |= bool(_turned(first, second).any())
    yield from agree(trial, again, second, "a second call", steady=trial.subject.seeded)


@relation(
    "property.signs", cases=Share.ALL, role=Role.SEPARATE, holds=Holds.ALWAYS, symptom="two calls give different signs"
)
def signs(trial: Trial) -> Measurements:
    """A subject that claims stable signs gives each component the same sign for the same input."""
    if trial.subject.signs is None:
        raise Unsupported("the subject does not claim stable signs")
    if len(turned := _turned(trial.answer, trial.again.answer)):
        yield holds("the signs of a second call", not turned.any(), given=f"component {turned.argmax() + 1} is flipped")


def _turned(first: Answer, second: Answer) -> Mask:
    """For each component, whether it is the same but for its sign. At a tie it may be another."""
    x, y = (
        next(
            (z for z in (a.u, a.vt, a.documents, a.projections.rows if a.projections else None) if z is not None), None
        )
        for a in (first, second)
    )
    if x is None or y is None or x.shape != y.shape:
        return np.zeros(0, dtype=bool)
    axis = int(x is first.vt or x is first.documents)
    return np.nansum(x * y, axis) < -0.999 * np.sqrt(np.nansum(x * x, axis) * np.nansum(y * y, axis))


@relation("property.permute_documents", BOTH)
def permute_documents(trial: Trial) -> Measurements:
    """Reordering the documents reorders the answer."""
    yield from _at_once(trial) or _moved(trial, "reordered documents", documents=_order(trial, 1))


@relation("property.permute_terms", BOTH)
def permute_terms(trial: Trial) -> Measurements:
    """Reordering the terms, in the matrix and in the query, changes no value or cosine."""
    yield from _at_once(trial) or _moved(trial, "reordered terms", terms=_order(trial, 0))


@relation("property.negate_terms", BOTH, holds=Holds.NEVER, realistic=False)
def negate_terms(trial: Trial) -> Measurements:
    """Negating terms, in the matrix and in the query, changes no value or cosine."""
    yield from _at_once(trial, signed=True) or _moved(
        trial, "negated terms", term_signs=_signs(trial, len(trial.case.matrix))
    )


@relation("property.negate_documents", BOTH, holds=Holds.NEVER, realistic=False)
def negate_documents(trial: Trial) -> Measurements:
    """Negating a document negates its own cosine, and changes nothing else."""
    yield from _at_once(trial, signed=True) or _moved(
        trial, "negated documents", document_signs=_signs(trial, trial.case.matrix.shape[1])
    )


@relation("property.flip_axes", f"{BOTH}, with no regard to the gap", any_matrix=True)
def flip_axes(trial: Trial) -> Measurements:
    """Flipping any set of axes in both U and Vᵀ changes no reconstruction or score."""
    flip, model = offered(trial.subject.flip, "flip"), trial.fit()
    before = trial.read(model)
    flipped = called(flip, model, _signs(trial, trial.case.k))
    yield from agree(trial, trial, trial.read(flipped), "flipped axes", steady=True, first=before)


@relation("property.scale", BOTH, holds=Holds.NEVER)
def scale(trial: Trial) -> Measurements:
    """Scaling the matrix scales the values. Scaling it, or the query, changes no cosine."""
    _ = trial.answer
    yield from _at_once(trial) or _moved(trial, "a rescaled matrix and query", rescaled=True)


@relation(
    "property.layout", BOTH, families=("counts", "weights", "oblong", "structured"), holds=Holds.NEVER, any_matrix=True
)
def layout(trial: Trial) -> Measurements:
    """A strided or reversed view, or Fortran's order, gives the same answer or an exception."""
    if trial.remote or trial.subject.input != "matrix":
        raise Unsupported("the subject does not get an array")
    _ = trial.answer
    yield from agree(trial, trial, trial.read(trial.fit(changes.view(_pick(trial), trial.case.matrix))), "a view")


@relation("property.transpose", BOTH, holds=Holds.NEVER)
def transpose(trial: Trial) -> Measurements:
    """The transposed matrix has the same values and the transposed reconstruction."""
    first, matrix = trial.answer, trial.case.matrix.T
    offered(first.s if first.s is not None else first.reconstruction, "s or reconstruct()")
    variant = trial.varied(matrix, np.ones((1, len(matrix))))
    yield from _answered(variant)
    second = next((array.T for array in variant.answer.reconstructions.values()), None)
    yield from agree(trial, variant, Answer(0, s=variant.answer.s, reconstruction=second), "the transpose")


@relation("property.empty_document", BOTH, holds=Holds.NEVER)
def empty_document(trial: Trial) -> Measurements:
    """Adding an empty document changes nothing for the others."""
    yield from _at_once(trial) or _moved(trial, "an added empty document", documents=_gap(trial, 1))


@relation("property.unused_term", BOTH, holds=Holds.NEVER)
def unused_term(trial: Trial) -> Measurements:
    """Adding a term that no document uses changes nothing, even if the query uses it."""
    yield from _at_once(trial) or _moved(trial, "an added unused term", terms=_gap(trial, 0))


def agree(
    trial: Trial, variant: Trial, second: Answer, change: str, *, steady: bool = False, first: Answer | None = None
) -> Measurements:
    """Compare two answers in all that does not depend on the choice of basis."""
    first, t, other = first or trial.answer, trial.tolerance, variant.tolerance
    if first.s is not None and second.s is not None:
        errors, allowed = (np.abs(np.sort(first.s) - np.sort(second.s))[::-1], t.values + other.values)
        yield worst(f"values after {change}", errors, allowed, right=first.s, given=second.s, **t.model.as_values)
    if t.accuracy and not steady:
        return
    thetas = (t.own_theta, other.own_theta) if steady else (t.theta, other.theta)
    for x, y in zip(first.reconstructions.values(), second.reconstructions.values(), strict=False):
        bound = 2 * t.delta if steady and t.decides else t.reconstruction + other.reconstruction
        yield worst(f"reconstruction after {change}", lengths(x - y), bound, right=x, given=y, **t.model.as_values)
        break
    if first.u is not None and second.u is not None:
        kept = second.u @ (second.u.T @ first.u)
        own = first.u @ (first.u.T @ first.u)
        yield worst(f"kept space after {change}", lengths(kept - own), sum(thetas), right=own, given=kept)
        if first.projections is not None and second.projections is not None:
            x, y = first.projections.rows @ first.u.T, second.projections.rows @ second.u.T
            allowed = t.projections(thetas[0]) + other.projections(thetas[1])
            allowed = np.where(first.projections.answered, allowed, inf)
            yield from compare(trial, f"U · project(q) after {change}", second.projections, y, x, allowed)
    shape = len(trial.case.queries), trial.case.matrix.shape[1]
    if (before := first.scores(*shape)) and (after := second.scores(*shape)):
        own_bound = trial.scoring.tolerance.true_cosines
        both = own_bound + (own_bound if trial.subject.raw_query else other.true_cosines)
        allowed = np.where(np.isnan(before.rows + after.rows), inf, both)
        yield from by_query(trial, f"cosines after {change}", after, before.rows, allowed)


def _answered(variant: Trial) -> Measurements:
    if isinstance(variant.outcome, Malformed):
        yield holds("shapes for the changed case", False, given=variant.outcome)
    for query, refusal in variant.inexcusable():
        yield holds("the changed case is answered", False, right="an answer", given=refusal, query=query)


def _at_once(trial: Trial, signed: bool = False) -> list[Measurement]:
    """Where a fit is dear, all the changes are made in one. Only if that fails is each made alone, to tell which."""
    if not trial.dear or trial.subject.weights:
        return []
    for negated in [True, False][: 2 - signed]:  # a subject may refuse negative entries
        if negated not in trial.all_changes:
            trial.all_changes[negated] = []
            places = [_gap(trial, axis)[_order(trial, axis)] for axis in (0, 1)]
            signs = [_signs(trial, side) if negated else np.ones(side) for side in trial.case.matrix.shape]
            with suppress(Refusal, Malformed):
                found = list(_moved(trial, "all changes at once", places[0], places[1], signs[0], signs[1], True))
                if all(x.margin <= 1 for x in found):
                    trial.all_changes[negated] = [replace(x, right=None, given=None) for x in found]
        if trial.all_changes[negated]:
            return trial.all_changes[negated]
    return []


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
    rows, columns = (np.arange(m) if terms is None else terms, np.arange(n) if documents is None else documents)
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
