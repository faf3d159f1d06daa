"""Why an index is wrong: something that singles out damage. An index that is only inexact has no such cause."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lsi_audit.certification.index import Index
from lsi_audit.core.case import shift
from lsi_audit.core.errors import printable
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.undoing import doubled_component
from oracles.corpus import Corpus

GROSS = 0.5  # a relative error that no solver's looseness explains


@dataclass(frozen=True)
class Damage:
    stage: Stage
    cause: str
    names: dict[str, list[str]] = field(default_factory=dict)  # of the damaged vectors, by kind
    advice: str = ""

    @classmethod
    def named(cls, diagnosis: Diagnosis, names: dict[str, list[str]] | None = None) -> Self:
        return cls(diagnosis.mistake.stage, diagnosis.name_on_one_matrix, names or {}, diagnosis.mistake.advice)


def malformed(index: Index, corpus: Corpus) -> Damage | None:
    """A fault that leaves nothing else worth measuring."""
    if index.not_finite:
        name = index.not_finite[0]
        stage = Stage.DOCUMENTS if name in index.documents else Stage.FIT
        return Damage(stage, f"{printable(name, 60)} holds NaN or infinity")
    signed = index.u.T @ index.u - np.eye(len(index.s))
    departure = np.abs(np.nan_to_num(signed, nan=np.inf))
    if not np.linalg.norm(signed) < GROSS:
        if detail := doubled_component(index.u):
            return Damage.named(mistakes.DOUBLED.found(detail))
        if departure.diagonal().max() > max(np.triu(departure, 1).max(), GROSS):
            return Damage(Stage.FIT, f"column {departure.diagonal().argmax() + 1} of U does not have length 1")
        return Damage(Stage.FIT, f"U is not orthonormal: UᵀU − I reaches {departure.max():.2g}")
    if index.s[-1] < 0:
        return Damage(Stage.FIT, "a singular value is negative")
    if not shift(index.s[0], -corpus.exponent) <= 2 * corpus.size:
        return Damage(Stage.FIT, "σ₁ is larger than the whole corpus, in Frobenius norm")
    return None
