"""The mistakes of the catalogue that a reading cannot undo: they need the truth, another claim or another call."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from lsi_audit.cases.services import STYLES
from lsi_audit.cases.truth import solve
from lsi_audit.checks import Check, answers, cosines, factors, search, updates, writing
from lsi_audit.checks.declaration import Staged
from lsi_audit.core.case import Array, Step, shift
from lsi_audit.core.digits import blur
from lsi_audit.core.errors import SubjectFault, Unsupported
from lsi_audit.core.measurement import Measurement, judge
from lsi_audit.core.stages import Stage
from lsi_audit.diagnosis.stages import verdicts_on, without_documents
from lsi_audit.model import mistakes
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.undoing import doubled_component
from lsi_audit.model.updates import Update
from lsi_audit.trial.answer import numbers
from lsi_audit.trial.reader import judged_members
from lsi_audit.trial.trial import Trial, offered, trial_for

Experiment = Callable[[Trial, Stage], Diagnosis | None]

ACCURACIES = (1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
LARGE_COUNT = 2.0**19  # an entry that is still ordinary


def on_a_stage(trial: Trial, stage: Stage) -> list[Diagnosis]:
    """What explains the numbers of that stage."""
    return list(
        _tried(
            [_doubled, _smallest, _skipped, _squared_condition, _rounded, _single, _approximate, _dropped], trial, stage
        )
    )


def on_a_check(trial: Trial, stage: Stage, check: Check) -> list[Diagnosis]:
    """What explains the failure of that check alone."""
    particular: dict[Check, Experiment] = {
        answers.given: _refitted,
        answers.shape: _too_few,
        cosines.undefined: _noise,
        search.consistent: _cut_off,
        search.ranking: _cut_off,
        updates.add: _old_weights,
        updates.merge: _old_weights,
    }
    if check in particular:
        return list(_tried([particular[check]], trial, stage))
    return []


def on_scale(trial: Trial, check: Check) -> list[Diagnosis]:
    """It passes with entries near 1, and with large counts too: a count that wraps is no matter of scale."""
    case = trial.case
    if (
        not case.dense
        or trial.subject.weights
        or case.written
        or max(abs(case.exponent), *np.abs(case.query_exponents)) < 8
    ):
        return []
    for factor in (1, LARGE_COUNT):
        if check(trial.varied(case.scaled * factor, case.scaled_queries * factor)).status != "pass":
            return []
    recurs = check(trial.varied(case.matrix, case.queries)).status == "fail"
    return [mistakes.SCALE.found()] if recurs else []


def on_written_texts(trial: Trial, check: Check, measurement: Measurement) -> list[Diagnosis]:
    """What the check names itself; or that texts in some styles do not find themselves, though most others do."""
    if isinstance(measurement, Staged) and measurement.mistake:
        return [measurement.mistake.found()]
    written = trial.case.written
    if check is not writing.finds_itself or not (written and written.labels and isinstance(measurement, Staged)):
        return []
    failing = [x.text for x in writing.finds_itself.measure(trial) if x.margin > 1 and isinstance(x, Staged)]
    styles = [written.labels[number] for number in failing if number is not None]
    # If the texts after one had moved, all of those would fail.
    if not all(styles) or not 0 < 2 * len(styles) < len(STYLES) or len(set(written.labels)) < len(STYLES):
        return []
    return [mistakes.TOKENISED.found(f"it shows in texts with {'; '.join(styles)}")]


def _tried(experiments: list[Experiment], trial: Trial, stage: Stage) -> Iterator[Diagnosis]:
    for experiment in experiments if trial.case.dense else ():
        with suppress(Unsupported, SubjectFault):
            if diagnosis := experiment(trial, stage):
                yield diagnosis


def _passes(trial: Trial, stage: Stage, **claims: Any) -> bool:
    """Whether the same answer passes that stage under those claims."""
    other = Trial.of_outcome(replace(trial.subject, **claims), trial.case, trial.truth, trial.outcome)
    statuses = {verdict.status for verdict in verdicts_on(other, stage)}
    return "pass" in statuses and "fail" not in statuses


def _values(trial: Trial, stage: Stage) -> tuple[Array, Array]:
    """Its values, the largest first, and the true ones, if they are what is wrong."""
    given = np.sort(offered(trial.answer.s, "s"))[::-1]
    true = trial.truth.s[: trial.case.k]
    if stage is not Stage.FIT or _match(given, true, trial.tolerance.delta):
        raise Unsupported("the values are right")
    return given, true


def _smallest(trial: Trial, stage: Stage) -> Diagnosis | None:
    given, _ = _values(trial, stage)
    is_smallest = _match(given, trial.truth.s[-trial.case.k :], trial.tolerance.delta)
    return mistakes.SMALLEST.found() if is_smallest and _has_true_vectors(trial) else None


def _skipped(trial: Trial, stage: Stage) -> Diagnosis | None:
    given, true = _values(trial, stage)
    if not (given.all() and _has_true_vectors(trial)):
        return None
    return mistakes.SKIPPED.found(f"component {np.argmax(true - given > trial.tolerance.delta) + 1} is missing")


def _has_true_vectors(trial: Trial) -> bool:
    """Whether its components are true ones, though perhaps not the largest, whatever its stored vectors are."""
    answer = trial.answer
    if answer.u is None:
        return factors.converged(trial)
    alone = without_documents(trial).factors
    measurements = [alone.orthonormality(alone.u), *alone.invariance(trial.tolerance.top)]
    return trial.tolerance.decides and all(measurement.margin <= 1 for measurement in measurements)


def _squared_condition(trial: Trial, stage: Stage) -> Diagnosis | None:
    given, true = _values(trial, stage)
    t = trial.tolerance
    if given.all() and t.last < 1e-3 * t.top and _match(given**2, true**2, 2 * t.delta * t.top):
        return mistakes.SQUARED_CONDITION.found()
    return None


def _rounded(trial: Trial, stage: Stage) -> Diagnosis | None:
    """Its values are the true ones on a grid that these do not lie on, and that is not float32's."""
    given, true = (shift(values, trial.case.exponent) for values in _values(trial, stage))
    delta = shift(trial.tolerance.delta, trial.case.exponent)
    errors = np.abs(given - true) - delta
    off = given[errors > 0]
    if not np.isfinite(given).all() or np.array_equal(off, off.astype(np.float32)):
        return None
    step = blur(off)
    return mistakes.ROUNDED.found() if (errors <= step.absolute + step.relative * given).all() else None


def _doubled(trial: Trial, stage: Stage) -> Diagnosis | None:
    detail = doubled_component(offered(trial.answer.u, "u")) if stage is Stage.FIT else None
    return mistakes.DOUBLED.found(detail) if detail else None


def _single(trial: Trial, stage: Stage) -> Diagnosis | None:
    """Some result is made of float32 numbers, or the values are those of the matrix rounded to float32."""
    answer = trial.answer
    claimed = trial.subject.similarity_precision
    arrays = [handed.copy for handed in answer.handed if handed.role != "similarities" or claimed is None]
    arrays += [hits.scores for hits in answer.hits or [] if claimed is None]
    shows = any(map(_is_single, arrays))
    if not shows and answer.s is not None and stage is Stage.FIT:
        rounded = trial.case.scaled.astype(np.float32).astype(np.float64)
        values = np.linalg.svd(rounded, compute_uv=False)[: trial.case.k]
        shows = _match(answer.s, values, trial.tolerance.delta) and factors.values(trial).status == "fail"
    if shows and trial.subject.format == "float64" and _passes(trial, stage, precision="float32"):
        return mistakes.SINGLE.found()
    return None


def _is_single(array: Array) -> bool:
    """Whether float32 holds it, though it has more digits than whole numbers or short fractions have."""
    has_digits = (np.frexp(array)[0] * 2**16 % 1 > 0) & (array % 1 > 0)
    return np.array_equal(array, array.astype(np.float32), equal_nan=True) and bool(has_digits.any())


def _approximate(trial: Trial, stage: Stage) -> Diagnosis | None:
    """Its space is off, though every term and every document took part, and it passes as an approximate solver."""
    answer = trial.answer
    if trial.subject.accuracy is not None:
        return None
    if Stage.FIT not in answer.stages and stage is answer.stages[0]:
        return _approximate_behind_its_scores(trial, stage)
    if stage is not Stage.FIT or not _has_every_vector(trial):
        return None
    # Right vectors with wrong values, or squares that are right, are other mistakes.
    t = trial.tolerance
    true = trial.truth.s[: trial.case.k]
    if answer.s is None or _match(answer.s**2, true**2, 2 * t.delta * t.top):
        return None
    if _match(trial.factors.held, true, t.delta):
        return None
    for accuracy, roomy in pairwise(ACCURACIES):  # other cases may be somewhat worse
        if all(_passes(trial, x, accuracy=accuracy) for x in answer.stages if x in (Stage.FIT, Stage.DOCUMENTS)):
            return mistakes.APPROXIMATE.found(f"iterate longer, or claim --accuracy {roomy:g}", roomy)
    return None


def _has_every_vector(trial: Trial) -> bool:
    used = {name: (trial.case.matrix != 0).sum(axis=axis) > 0 for name, axis in (("U", 1), ("V", 0))}
    return all(basis.vectors[used[basis.name]].any(axis=1).all() for basis in trial.factors.bases)


def _approximate_behind_its_scores(trial: Trial, stage: Stage) -> Diagnosis | None:
    """On the same corpus it is right where truncation loses nothing, and nearly right with one component."""
    source = trial.case.source
    rank = int((trial.truth.s > trial.tolerance.delta).sum())
    if source.written or not trial.known:
        return None
    if not source.k < rank <= min(200, *source.matrix.shape):  # n-grams may add to the rank
        return None
    cases = [replace(source, k=k) for k in (rank, 1)]
    whole, first = (trial_for(trial.subject, case, solve(case, compare=False, quick=True)[0]) for case in cases)
    if not (_passes(whole, stage) and first.scores):
        return None
    errors = np.abs(first.scores.rows - cosines.true_cosines(first))[first.tolerance.true_cosines < np.inf]
    if (errors > 0.05).any():
        return None
    return mistakes.APPROXIMATE.found("use an exact one, or claim --accuracy 0.1", 0.1)


def _dropped(trial: Trial, _: Stage) -> Diagnosis | None:
    """Coordinates that are off are all tiny, and are given as 0."""
    answer = trial.answer
    t = trial.tolerance
    basis = offered(answer.u, "u") * trial.values ** (t.p - 1)
    documents = offered(answer.documents, "documents").T
    given = np.vstack([documents, offered(answer.projections, "project()").rows])
    right = np.vstack([trial.case.scaled.T, trial.case.scaled_queries]) @ basis
    is_off = np.abs(given - right) > 4 * t.delta * t.weight
    if not is_off.any() or given[is_off].any():
        return None
    powers = np.append(np.full(len(documents), t.p * trial.case.exponent), t.projection_exponents)
    largest = np.abs(shift(right, powers[:, None]))[is_off].max()
    detail = f"coordinates up to {largest:.1e} are given as 0, and the others are right"
    return mistakes.DROPPED.found(detail, largest) if largest < 1e-6 else None


def _noise(trial: Trial, _: Stage) -> Diagnosis | None:
    given = offered(trial.answer.similarities, "similarities()").rows
    return mistakes.NOISE.found() if (np.abs(given) > trial.tolerance.cosine_rounding)[trial.truth.zero].any() else None


def _cut_off(trial: Trial, stage: Stage) -> Diagnosis | None:
    """All is right if it is meant to leave out whatever scores less than the lowest hit that it returned."""
    lists = offered(trial.answer.hits, "search()")
    lowest = np.nanmin(np.concatenate([[0.99], *(hits.scores for hits in lists)]))
    is_cut = trial.subject.min_score is None and lowest > -1 and _passes(trial, stage, min_score=float(lowest))
    return mistakes.CUT_OFF.found() if is_cut else None


def _too_few(trial: Trial, _: Stage) -> Diagnosis | None:
    found = judged_members(trial.model, trial.subject)[0]
    counts = [numbers(role, found[role]).shape[axis:] for role, axis in (("s", 0), ("u", 1)) if role in found]
    is_short = any(len(count) == 1 and 0 < count[0] < trial.case.k for count in counts)
    return mistakes.TOO_FEW.found() if is_short else None


def _refitted(trial: Trial, _: Stage) -> Diagnosis | None:
    """It refuses each query that has fewer words than the vocabulary, and answers one that has them all."""
    source = trial.case.source
    if trial.subject.input != "texts" or trial.remote or not trial.answer.refusals:
        return None
    everything = source.matrix.any(axis=1)[None].astype(float)
    if trial.varied(source.matrix, everything).answer.refusals:
        return None
    refused = {i for i, _ in trial.answer.refusals}
    short = np.flatnonzero(np.count_nonzero(source.queries, axis=1) < everything.sum())
    return mistakes.REFITTED.found() if set(short.tolist()) <= refused else None


def _old_weights(trial: Trial, _: Stage) -> Diagnosis | None:
    """It is right with the old weights throughout, or its old documents no longer match themselves as queries."""
    subject = trial.subject
    if not subject.corpus_weights:
        return None
    steps = [Step.ADD, Step.MERGE]
    frozen = judge(lambda: updates.played(subject.assuming(Update.STALE), trial.case.source, steps))
    matched = judge(lambda: updates.played(subject, trial.case.source, steps, [search.self_match]))
    # An `svd` update may keep a document's row of V, which is not where it lands as a query.
    if frozen.status == "pass" or (matched.status == "fail" and subject.update != Update.SVD):
        return mistakes.OLD_WEIGHTS.found()
    return None


def _match(given: Array, right: Array, allowed: Array | float) -> bool:
    return bool((np.abs(given - right) <= allowed).all())
