"""What users would see: the index's cosines and top tens against the true ones."""

from typing import Any

import numpy as np

from lsi_audit.certification.accuracy import Solution
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.core.case import Array, lengths
from lsi_audit.records.certificate import Rankings

TOP = 10
PROBES = 20


def rankings(seen: Inspection, solved: Solution, queries: Any, scaling: float) -> Rankings | None:
    """None if the cut is a tie or past the rank, where there is no one right ranking."""
    truth = solved.seen
    gap = truth.s[-1] - solved.beyond
    if not truth.rounding.delta < CEILING * gap or not seen.s[-1] > 0:
        return None
    theta = truth.rounding.delta / gap
    true_documents, given_documents = (_documents(x, scaling, theta) for x in (truth, seen))
    worst, changed, undefined = 0.0, 0, 0
    for column in queries.T.tocsr():
        query = column.toarray().ravel()
        query = query / (np.abs(query).max() or 1)
        true = _scores(truth, true_documents, query, scaling, theta)
        given = _scores(seen, given_documents, query, scaling, theta)
        defined = ~np.isnan(true)
        if not defined.any():
            undefined += 1
            continue
        worst = max(worst, float(np.abs(np.nan_to_num(given) - true)[defined].max()))
        # A top ten is unchanged if each of its documents truly scores as well as the true tenth, ties allowed.
        true, count = true[defined], min(TOP, int(defined.sum()))
        chosen = np.argpartition(-np.nan_to_num(given[defined], nan=-2), count - 1)[:count]
        changed += bool(true[chosen].min() < np.partition(true, -count)[-count] - 6 * theta)
    return Rankings(queries.shape[1], scaling, worst, changed, undefined)


def _documents(seen: Inspection, scaling: float, theta: float) -> Array:
    """Unit rows, and NaN for a document whose part in the kept space cannot be told from noise."""
    v = seen.atu / seen.s
    for name, how in seen.conventions.items():  # the last is `documents`, if there are several
        v = seen.restored[name] / seen.s**how.scaling
    documents = v * seen.s**scaling
    return documents / np.where(lengths(v, 1) > 2 * theta, lengths(documents, 1), np.nan)[:, None]


def _scores(seen: Inspection, documents: Array, query: Array, scaling: float, theta: float) -> Array:
    part = query @ seen.index.u
    x = part * seen.s ** (scaling - 1)
    return documents @ x / (np.linalg.norm(x) if np.linalg.norm(part) > 2 * theta * np.linalg.norm(query) else np.nan)


def probes(seen: Inspection) -> Any:
    """Queries for when the user has none: some documents, and the terms whose vectors look worst."""
    from scipy import sparse

    (m, n), terms = seen.corpus.shape, seen.sides[0][-1]
    worst = np.argsort(-np.nan_to_num(terms.error / terms.kept))[:PROBES]
    documents = sparse.csr_array(seen.corpus.times(sparse.eye_array(n, format="csc")[:, :: -(-n // PROBES)].toarray()))
    return sparse.hstack([documents, sparse.eye_array(m, format="csc")[:, worst]], format="csr")
