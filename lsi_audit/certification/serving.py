"""What a service answered, against the best documents of its own index. So a fault here is not one of fitting."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.naming import storage_noise
from lsi_audit.certification.rankings import Queries, compared, overlap, own_view, resolution, scorer
from lsi_audit.certification.readings import readings_of, sampled
from lsi_audit.core.case import Array
from lsi_audit.core.errors import UsageError, describe
from lsi_audit.core.progress import Progress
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


@dataclass(frozen=True)
class Match:
    overlap: Overlap | None
    disordered: float  # the share of neighbouring hits that stand in the wrong order

    @property
    def exact(self) -> bool:
        return self.overlap is not None and self.overlap.worst == 1 and not self.disordered

    @property
    def mean(self) -> float:
        return self.overlap.mean if self.overlap else 1


def ask(
    search: Callable[[Any, int], Any], queries: Iterable[Any], count: int, top: int, progress: Progress
) -> list[Hits]:
    answers = []
    for number, query in enumerate(queries):
        try:
            pairs = search(query, top)
            pairs = list(pairs) if isinstance(pairs, Iterable) else pairs
        except Exception as error:
            raise UsageError(f"search raised on query {number + 1}: {describe(error)}") from error
        hits = Hits.of(number, top, pairs)
        if hits.problem:
            raise UsageError(f"search must return (document number, score) pairs, not {hits.problem}")
        answers.append(replace(hits, numbers=hits.numbers[:top], scores=hits.scores[:top]))
        progress("asking the service", count)
    return answers


def service(
    seen: Inspection, queries: Queries, answers: list[Hits], scaling: float | None, idf: Array | None
) -> Service:
    """With no `scaling` it is 1, unless the service is exactly right in another."""
    n = seen.corpus.shape[1]
    chosen = 1 if scaling is None else scaling
    match = _match(seen, queries, answers, chosen)
    strays = [(hits.query, number) for hits in answers for number in hits.numbers.tolist() if not 0 <= number < n]
    if match.overlap is None and not strays:
        return Service("undecided", "no query has a part in the kept space, so any hits would do", chosen, None)
    if match.exact and not strays:
        return Service("exact", "it returns the best documents of its index, in order", chosen, match.overlap)

    reading = answered(seen, queries.rows[:TRIED], answers[:TRIED], chosen)
    if idf is not None:
        reading = replace(reading, miscoded={Miscoding.NO_IDF: [queries.rows[:TRIED].multiply(1 / idf).tocsr()]})
    other = _other_scaling(seen, reading) if scaling is None and not strays else chosen
    if other != chosen and _match(seen, queries, answers, other).exact:
        return service(seen, queries, answers, other, idf)
    named = explanations(reading, Stage.SEARCH) or explanations(without_scores(reading), Stage.SEARCH)
    if named:
        diagnosis = named[0][0]
        tolerable = not strays and diagnosis.mistake is not mistakes.REVERSED
        return named_service(diagnosis, Stage.SEARCH, chosen, match.overlap, tolerable)
    if strays:
        query, number = strays[0]
        cause = f"for query {queries.axis.name(query)} it returns document number {number}, which does not exist"
        return Service("wrong", cause, chosen, match.overlap)
    if match.disordered > 0.75:
        return named_service(mistakes.REVERSED.found(), Stage.SEARCH, chosen, match.overlap)
    return Service("approximate", _shortfall(match, answers, n), chosen, match.overlap, tolerable=True)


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


def _match(seen: Inspection, queries: Queries, answers: list[Hits], scaling: float) -> Match:
    top = answers[0].n
    numbers = np.full((len(answers), top), -1)
    for row, hits in zip(numbers, answers, strict=True):
        row[: len(hits.numbers)] = np.where(hits.numbers < seen.corpus.shape[1], hits.numbers.clip(min=-1), -1)
    view = own_view(seen, scaling)
    coordinates = view.queries(queries.rows)
    (best,), _ = scorer(seen).tops([(view, coordinates)], top)
    scores = scorer(seen).scores(view, coordinates, numbers)
    comparisons = compared(best, numbers, scores, resolution(seen) + TIED)
    inversions = sum(comparison.inversions for comparison in comparisons.values())
    pairs = sum(comparison.pairs for comparison in comparisons.values())
    return Match(overlap(seen, queries, comparisons, top), inversions / max(1, pairs))
