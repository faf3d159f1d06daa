"""What a service answered, against the best documents of its own index. So a fault here is not one of fitting."""

from dataclasses import replace
from typing import Any

import numpy as np

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.matching import Match
from lsi_audit.certification.naming import storage_noise
from lsi_audit.certification.rankings import Queries, overlap
from lsi_audit.certification.readings import readings_of, sampled
from lsi_audit.certification.symptoms import symptoms
from lsi_audit.core.case import Array
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.convention import Convention, power
from lsi_audit.model.hits import Hits
from lsi_audit.model.inference import of_scores
from lsi_audit.model.misfits import TIED, without_scores
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.reading import Miscoding, Reading
from lsi_audit.model.tracing import explanations
from lsi_audit.records.certificate import Overlap, Service

TRIED = 50  # queries, on which mistakes are undone


def service(
    seen: Inspection, queries: Queries, answers: list[Hits], scaling: float | None, idf: Array | None
) -> tuple[Service, Match]:
    """With no `scaling` it is 1, unless the service is exactly right in another."""
    n = seen.corpus.shape[1]
    chosen = 1 if scaling is None else scaling
    match = Match.of(seen, queries, answers, chosen)
    hits = overlap(seen, queries, match.comparisons, answers[0].n)
    strays = [one.query for one in answers if ((one.numbers < 0) | (one.numbers >= n)).any()]
    if hits is None and not strays:
        return Service("undecided", "no query has a part in the kept space, so any hits would do", chosen, None), match
    if match.exact and not strays:
        return Service("exact", "it returns the best documents of its index, in order", chosen, hits), match

    reading = answered(seen, queries.rows[:TRIED], answers[:TRIED], chosen)
    if idf is not None:
        reading = replace(reading, miscoded={Miscoding.NO_IDF: [queries.rows[:TRIED].multiply(1 / idf).tocsr()]})
    other = _other_scaling(seen, reading) if scaling is None and not strays else chosen
    if other != chosen and Match.of(seen, queries, answers, other).exact:
        return service(seen, queries, answers, other, idf)
    named = explanations(reading, Stage.SEARCH) or explanations(without_scores(reading), Stage.SEARCH)
    names = [queries.name(query, seen.matrix.columns) for query in range(len(answers))]
    symptom = next(symptoms(match, names), None)
    if named:
        return named_service(named[0][0], Stage.SEARCH, chosen, hits, tolerable=not (strays or symptom)), match
    if strays:
        detail = f"for {len(strays):,} of {len(answers):,} queries, such as query {names[strays[0]]}"
        return named_service(mistakes.STRAY.found(detail), Stage.SEARCH, chosen, hits), match
    if symptom:
        return named_service(symptom, Stage.SEARCH, chosen, hits), match
    return Service("approximate", _shortfall(match, answers, n), chosen, hits, tolerable=True), match


def named_service(
    diagnosis: Diagnosis, stage: Stage, scaling: float, hits: Overlap | None, tolerable: bool = False
) -> Service:
    name = diagnosis.mistake.name
    cause = f"{name}: {diagnosis.detail}" if diagnosis.detail else name
    return Service("wrong", cause, scaling, hits, tolerable, stage, diagnosis.mistake.advice)


def answered(seen: Inspection, queries: Any, answers: list[Hits], scaling: float) -> Reading:
    """A reading of some documents, among which are the hits and their neighbours. Its vectors have that scaling."""
    n = seen.corpus.shape[1]
    returned = np.concatenate([np.zeros(0, int), *(hits.numbers for hits in answers)])
    numbers = np.union1d(sampled(seen.corpus, seen.index), np.concatenate([returned, returned - 1]).clip(0, n - 1))
    name, reading = readings_of(seen.corpus, seen.index, numbers).popitem()
    if reading.documents is not None:
        stored = seen.conventions[name]
        vectors = stored.restored(reading.documents.T, reading.parts, reading.s)
        reading = replace(reading, documents=(vectors * power(reading.s, scaling - stored.scaling)).T)
    return replace(
        reading,
        stages=[*reading.stages, Stage.SEARCH],
        convention=Convention(scaling),
        queries=queries,
        hits=answers,
        noise=min(storage_noise(seen), TIED),
    )


def _other_scaling(seen: Inspection, reading: Reading) -> float:
    scalings = (1, 0, 0.5, *(convention.scaling for convention in seen.conventions.values()))
    inferred = of_scores(replace(without_scores(reading), documents=None), [Convention(p) for p in scalings])
    return inferred.convention.scaling if inferred else 1


def _shortfall(match: Match, answers: list[Hits], documents: int) -> str:
    top = answers[0].n
    if match.mean == 1:
        return "it returns the best documents of its index, but some out of order"
    cause = "it misses some of the best documents of its index"
    if twice := sum(len(set(hits.numbers)) < len(hits.numbers) for hits in answers):
        return f"{cause}, and repeats one for {twice:,} of {len(answers):,} queries"
    if short := sum(len(hits.numbers) < min(top, documents) for hits in answers):
        return f"{cause}, and has fewer than {top} hits for {short:,} of {len(answers):,} queries"
    return cause
