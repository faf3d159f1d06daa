"""Follow a reading through its stages: which disagree with their own inputs, and which mistakes explain that."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lsi_audit.core.stages import Stage
from lsi_audit.model.inference import infer, size_misfit
from lsi_audit.model.misfits import as_parts, misfit, scores_noise
from lsi_audit.model.mistakes import CATALOGUE, NOT_PROJECTED, Diagnosis, Mistake
from lsi_audit.model.reading import Reading
from lsi_audit.model.undoing import as_documents_are_scaled

PLAIN = 1e-3  # a misfit that no rounding in an earlier stage can have caused
BETTER = 10  # times, that undoing a mistake must make its stage fit
FITS = 0.1  # and the misfit that it may leave: that of a rough solver
SOUND = 1e-6  # a residual up to which the columns of U are singular vectors
QUERY_STAGES = (Stage.PROJECT, Stage.SIMILARITIES, Stage.SEARCH)


@np.errstate(all="ignore")
def trace(reading: Reading, first: Stage) -> dict[Stage, list[Diagnosis]]:
    """`first` is known to be wrong. A later stage is too, if it fits neither its inputs nor those without the fault."""
    blamed: dict[Stage, list[Diagnosis]] = {}
    fixed = reading  # with the mistakes so far undone
    is_fixed = True  # nothing is wrong with U that we cannot account for
    for stage in reading.stages[reading.stages.index(first) :]:
        if stage is not first and not _is_wrong_too(reading, fixed, stage, is_fixed):
            continue
        explained = explanations(reading, stage)
        if not explained and fixed is not reading:
            explained = explanations(fixed, stage)
        blamed[stage] = [diagnosis for diagnosis, _ in explained]
        if explained:
            undone = explained[0][1]
            if not undone.stages:  # what follows is about another matrix
                break
            fixed = replace(undone, stages=reading.stages)
        if stage is Stage.FIT:
            is_fixed = bool(explained) or _has_sound_u(reading)
            if is_fixed and not explained:
                fixed = replace(fixed, s=fixed.space.held)
            fixed = _read_again(fixed)
        if stage is Stage.DOCUMENTS:
            fixed = fixed if explained else as_documents_are_scaled(fixed)
            reading = _scaled_by_its_queries(reading)
    return blamed


def _is_wrong_too(reading: Reading, fixed: Reading, stage: Stage, is_fixed: bool) -> bool:
    if not reading.s.min() > SOUND * reading.s.max():  # dividing by such a value magnifies any earlier error
        return False
    if stage is Stage.DOCUMENTS and reading.space.is_own and not is_fixed:
        # A solver makes U and V together, so they go wrong together, unless V has a known mistake of its own.
        return any(named.mistake is not NOT_PROJECTED for named, _ in explanations(reading, stage))
    return _shows_inputs(fixed, stage, is_fixed) and disagrees(reading, stage) and disagrees(fixed, stage)


def disagrees(reading: Reading, stage: Stage) -> bool:
    """Plainly, or by less but in a known way."""
    error = misfit(reading, stage)
    if error > max(PLAIN, BETTER * reading.noise):
        return error < np.inf
    if stage is Stage.SIMILARITIES and reading.space.is_own and scores_noise(reading):
        return True
    return bool(explanations(reading, stage))


@np.errstate(all="ignore")
def explanations(reading: Reading, stage: Stage) -> list[tuple[Diagnosis, Reading]]:
    """Each mistake whose undoing makes that stage fit, with the reading that is left. The best fit comes first."""
    reading = replace(reading, stages=reading.stages[: reading.stages.index(stage) + 1])
    before = misfit(reading, stage)
    if not before > BETTER * reading.noise:
        return []
    found = []
    for mistake in _candidates(reading, stage):
        assert mistake.undo
        tried = [(max(misfit(x.reading, stage), reading.noise), x) for x in mistake.undo(reading)]
        if tried:
            after, undone = min(tried, key=lambda pair: pair[0])
            if after < min(before / BETTER, FITS):
                found.append((after, mistake.found(undone.detail), undone.reading))
    least = min((after for after, _, _ in found), default=0)
    return [(diagnosis, left) for after, diagnosis, left in found if after <= BETTER * least]


def _candidates(reading: Reading, stage: Stage) -> Iterator[Mistake]:
    """Those of that stage. What gives scores or hits may also do the work of an earlier stage again, in its own way."""
    for mistake in CATALOGUE:
        on_queries = stage in QUERY_STAGES and mistake.stage in (Stage.VECTORIZE, *QUERY_STAGES)
        if mistake.undo and (mistake.stage is stage or (on_queries and mistake.stage.place < stage.place)):
            yield mistake


def _shows_inputs(reading: Reading, stage: Stage, is_fixed: bool) -> bool:
    has_coordinates = reading.documents is not None and reading.projections is not None
    if stage is Stage.SEARCH and reading.scores is not None:
        return True
    if stage in (Stage.SIMILARITIES, Stage.SEARCH):
        # Without the stored vectors, a score may rest on a V that is wrong with U.
        return has_coordinates or (reading.space.is_own and (is_fixed or reading.documents is not None))
    return reading.space.is_own


def _has_sound_u(reading: Reading) -> bool:
    return misfit(reading, Stage.FIT) < np.inf and bool(reading.space.residuals().max() < SOUND)


def _read_again(reading: Reading) -> Reading:
    """Other values may mean another scaling."""
    inferred = None if reading.is_claimed else infer(reading)
    if inferred is None:
        return reading
    return replace(reading, convention=replace(inferred.convention, raw_query=reading.convention.raw_query))


def _scaled_by_its_queries(reading: Reading) -> Reading:
    """Stored vectors of the wrong sizes say nothing about the scaling."""
    if reading.is_claimed or reading.projections is None or misfit(reading, Stage.DOCUMENTS) == np.inf:
        return reading
    assert reading.documents is not None
    stored = as_parts(reading.documents.T, reading.parts, reading.s, reading.convention)
    inferred = infer(replace(reading, documents=None))
    if inferred is None or size_misfit(stored, reading.parts) < FITS:
        return reading
    return replace(reading, convention=replace(reading.convention, scaling=inferred.convention.scaling))
