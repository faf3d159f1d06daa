"""How much a failure matters: whether a real corpus could give the case, and whether a user would see the error."""

from dataclasses import replace

import numpy as np

from lsi_audit.cases.truth import Truth
from lsi_audit.checks import Check
from lsi_audit.checks.cosines import true_cosines
from lsi_audit.core.case import Array, Case, Mask, cosines, within
from lsi_audit.core.measurement import Measurement
from lsi_audit.model.hits import Scored, compare
from lsi_audit.records.report import Effect, Severity
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import Trial

LOW, HIGH = 1e-6, 1e9  # the entries of a realistic case
LEAST_VALUE = 1e-4  # of σ₁: its σₖ is zero, or at least this
LEAST_GAP = 1e-6  # and so is its gap
VISIBLE = {"float64": 1e-6, "float32": 1e-3}


def severity(trial: Trial, check: Check, found: Measurement) -> Severity:
    if not check.own_inputs and not (check.realistic and realistic(trial.case, trial.truth, found.query)):
        return "extreme"
    if not found.allowed and found.unit is None:
        return "wrong"
    subject = trial.subject
    precision = subject.similarity_precision if found.of_scores and subject.similarity_precision else subject.format
    return "imprecise" if found.is_within(VISIBLE[precision]) else "wrong"


def realistic(case: Case, truth: Truth, query: Array | None = None) -> bool:
    """A user's own matrix is real, whatever it holds. So are texts that are written as people write."""
    if case.files is not None or case.written:
        return True
    if not (within(case.source.entries, LOW, HIGH) and (query is None or case.kept_terms or within(query, LOW, HIGH))):
        return False
    sizes = (truth.s[case.k - 1], LEAST_VALUE), (truth.gap, LEAST_GAP)
    return all(size <= 2 * truth.error or size >= least * truth.s[0] for size, least in sizes)


def nearer(case: Case) -> Case | None:
    """Without signs, and with the matrix and each query scaled just into range. None if that changes nothing."""
    if not case.dense or case.files is not None or case.written:
        return None
    matrix, *queries = (_into_range(np.abs(array)) for array in [case.matrix, *case.queries])
    same = np.array_equal(matrix, case.matrix) and np.array_equal(queries, case.queries)
    return (
        None
        if same or not within(matrix, LOW, HIGH)
        else replace(case.varied(matrix, np.array(queries)), steps=case.steps)
    )


def effect(trial: Trial) -> Effect:
    """What a user would see on this case. Bare factors are scored as gensim and scikit-learn would score them."""
    answer = trial.outcome
    truth = trial.truth
    t = trial.tolerance
    if not isinstance(answer, Answer) or not trial.known:
        return Effect()
    values = 0.0 if answer.s is None else np.abs(np.sort(answer.s)[::-1] - truth.s[: trial.case.k]).max() / (t.top or 1)
    if scores := trial.scoring.scores:
        given = scores.rows
        right = true_cosines(trial.scoring)
        allowed = trial.scoring.tolerance.true_cosines
    elif answer.projections and answer.documents is not None:
        given = np.where(
            answer.projections.answered[:, None], cosines(answer.projections.rows, answer.documents), np.nan
        )
        right = true_cosines(trial)
        allowed = t.true_cosines
    elif answer.u is not None and answer.s is not None and answer.vt is not None and t.theta < np.inf:
        given = cosines(trial.case.scaled_queries @ answer.u, answer.vt * answer.s[:, None])
        right = cosines(truth.projections(1), truth.documents(1))
        allowed = t.cosines(truth.projections(t.p), truth.documents(t.p), t.theta)
    else:
        return Effect(_finite(values))
    asked = np.array([within(query, LOW, HIGH) for query in trial.case.queries])
    known = (allowed < np.inf) & ~np.isnan(right) & asked[:, None]
    rows = np.flatnonzero((known & ~np.isnan(given)).any(axis=1))
    changed = [_best_hit_changes(given[i], right[i], allowed[i], known[i]) for i in rows]
    errors = np.abs(given - right)[known & ~np.isnan(given)]
    return Effect(_finite(values), _finite(errors.max(initial=0)), len(rows), sum(changed))


def _best_hit_changes(given: Array, right: Array, allowed: Array, known: Mask) -> bool:
    candidates = Scored.of(np.flatnonzero(known), right[known], allowed[known])
    best = int(np.nan_to_num(given[known], nan=-np.inf).argmax())
    comparison = compare(candidates[[best]], candidates, 1)
    return comparison is not None and comparison.share < 1


def _into_range(array: Array) -> Array:
    if not array.any() or within(array, LOW, HIGH):
        return array
    # With a little room, by a power of two, which rounds nothing.
    if array.max() > HIGH:
        return np.ldexp(array, np.frexp(HIGH)[1] - np.frexp(array.max())[1] - 1)
    return np.ldexp(array, np.frexp(LOW)[1] - np.frexp(array[array > 0].min())[1] + 1)


def _finite(x: float) -> float:
    return min(float(x), 1e300) if x == x else 0.0
