"""The mistakes of the catalogue that an index shows."""

from dataclasses import replace

import numpy as np

from lsi_audit.certification.index import Index
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.rankings import resolution
from lsi_audit.certification.readings import readings_of, sampled
from lsi_audit.core.case import shift
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.reading import Reading
from lsi_audit.model.tracing import explanations, trace
from oracles.corpus import Corpus


def in_a_malformed_index(corpus: Corpus, index: Index) -> list[Diagnosis]:
    if index.not_finite:
        return []
    factors = replace(index, documents={})
    return _named(readings_of(corpus, factors, sampled(corpus, factors))[""])


def in_an_inspected_index(seen: Inspection) -> list[Diagnosis]:
    """At most one for each stage, in their order."""
    readings = seen.readings or readings_of(seen.corpus, seen.index, sampled(seen.corpus, seen.index))
    by_stage: dict[Stage, Diagnosis] = {}
    for name, reading in readings.items():
        reading = replace(
            reading,
            space=replace(reading.space, known_image=seen.sums.image.twice),
            terms=shift(seen.pairs[name].av, seen.corpus.exponent) if name else None,
            noise=storage_noise(seen),
        )
        for diagnosis in _named(reading):
            by_stage.setdefault(diagnosis.mistake.stage, diagnosis)
    return sorted(by_stage.values(), key=lambda diagnosis: diagnosis.mistake.stage.place)


def storage_noise(seen: Inspection) -> float:
    """The relative error that the digits of the index explain."""
    values = seen.index.s[seen.s > seen.floor]
    in_s = seen.blurs["s"].relative + seen.blurs["s"].absolute / values.min(initial=np.inf)
    in_u = seen.blurs["u"].of_unit(seen.corpus.shape[0])
    return float(resolution(seen) + in_s + in_u)


def _named(reading: Reading) -> list[Diagnosis]:
    first = next((stage for stage in reading.stages if explanations(reading, stage)), None)
    if first is None:
        return []
    diagnoses = [named[0] for named in trace(reading, first).values() if named]
    # The rules on damage look among all the documents, and name them by their labels.
    return [diagnosis for diagnosis in diagnoses if diagnosis.mistake is not mistakes.MISPLACED]
