"""An index as a reading, in which the model layer can infer a convention and undo mistakes."""

from typing import Any

import numpy as np

from lsi_audit.certification.index import Index
from lsi_audit.core.stages import Stage
from lsi_audit.model.convention import OF_AN_INDEX, Convention
from lsi_audit.model.members import role_of
from lsi_audit.model.reading import Reading, Space, documents_of
from oracles.corpus import Corpus

SAMPLE = 2000  # documents


def sampled(corpus: Corpus, index: Index) -> Any:
    """The numbers of documents that every member has a vector for: the first k, and others from all over."""
    n = min((len(stored.values) for stored in index.documents.values()), default=corpus.shape[1])
    return np.union1d(np.linspace(0, n - 1, SAMPLE).astype(int), np.arange(min(n, len(index.s))))


def readings_of(corpus: Corpus, index: Index, numbers: Any) -> dict[str, Reading]:
    """One for each member with documents; or else one of U and s alone, named ""."""
    factors: dict[str, Any] = {
        "demands": OF_AN_INDEX,
        "k": len(index.s),
        "space": Space(lambda: corpus, index.u),
        "s": index.s,
        "numbers": numbers,
        "rows": documents_of(corpus, numbers),
        "convention": Convention(),
    }
    if not index.documents:
        return {"": Reading(**factors, stages=[Stage.FIT])}
    return {
        name: Reading(
            **factors,
            stages=[Stage.FIT, Stage.DOCUMENTS],
            documents=stored.some(numbers).T,
            role=role_of(name) or "documents",
        )
        for name, stored in index.documents.items()
    }
