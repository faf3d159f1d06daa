"""Judge one fitted index against its corpus. docs/certify.md explains the verdicts."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from lsi_audit.case import Array, shift
from lsi_audit.certification import causes
from lsi_audit.certification.accuracy import CEILING, bounded_errors, measured_errors, true_index
from lsi_audit.certification.index import as_index
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.rankings import rankings
from lsi_audit.certification.record import Certificate, Verdict
from lsi_audit.certification.summary import lines, summary
from lsi_audit.environment import environment
from lsi_audit.files import storage
from lsi_audit.files.matrices import as_matrix, as_queries
from lsi_audit.reporting.pages import render
from lsi_audit.subject import Precision, check_claims
from oracles.corpus import Corpus

__all__ = ["Certificate", "certify", "summary"]

FILES = ["certificate.json", "certificate.html"]


@np.errstate(all="ignore")
def certify(
    matrix: Any,
    model: Any,
    *,
    queries: Any = None,
    accuracy: float | None = None,
    precision: Precision | None = None,
    scaling: float = 1,
    seed: int = 0,
    out: str | Path | None = None,
) -> Certificate:
    """Say whether `model` is the truncated SVD of `matrix`, which is terms × documents, sparse or dense.

    `model` is (u, s), (u, s, vt), a mapping or object with those names, or a fitted scikit-learn
    `TruncatedSVD` or gensim `LsiModel`. `queries` is terms × queries. Bad input raises `UsageError`.
    """
    check_claims(scaling, accuracy, precision)
    if out is not None:
        storage.check_ours(Path(out), FILES, "lsi-audit-certificate")
    sparse = as_matrix(matrix, "the matrix")
    corpus = Corpus(sparse)
    asked = None if queries is None else as_queries(queries, corpus.shape[0])
    index = as_index(model, corpus, precision)
    seen = Inspection(corpus, index, seed)

    def unscaled(value: float) -> float:
        return float(shift(value, corpus.exponent))

    cause = causes.malformed(seen)
    measurable = cause is None
    cause = cause or causes.inconsistent(seen)
    exact = not cause and seen.converged and seen.complete is True
    # On a large corpus float32's δ can be a tenth of σₖ, so "exact" also has to mean a small relative error.
    ceiling = min(accuracy or CEILING, CEILING)
    bounded = bounded_errors(seen) if exact else []
    doubtful = exact and (accuracy or index.precision == "float32") and max(bounded) > ceiling
    wanted = asked is not None or doubtful or not (exact or cause)
    truth = true_index(corpus, len(index.s), seed) if measurable and wanted else None
    value_errors, vector_errors = measured_errors(seen, truth) if truth else ([e for e in bounded if e < 1], [])
    error = max(value_errors, default=None)
    exact = exact and not (truth and max(value_errors) > ceiling)
    verdict, cause = _verdict(seen, truth, exact, cause)

    ranked = rankings(seen, truth, asked, scaling) if truth and asked is not None else None
    notes = []
    if asked is not None and ranked is None:
        why = "the cut is at a tie or a zero" if truth else "the index or the true answer could not be measured"
        notes.append(f"The queries were not compared: {why}.")
    accepted = verdict == "approximate" and accuracy is not None and error is not None and error <= accuracy
    missed = seen.missed if measurable else None
    certificate = Certificate(
        verdict=verdict,
        exit_code=0 if exact or accepted else 3 if verdict == "undecided" else 1,
        cause=cause,
        error=error,
        accuracy=accuracy,
        shape=corpus.shape,
        k=len(index.s),
        precision=index.precision,
        seed=seed,
        smallest_value=unscaled(index.s[-1]) if measurable else None,
        bounds=[seen.orthonormal, *([*seen.with_v, seen.values, *seen.invariant] if measurable else [])],
        missed=missed and replace(missed, found=unscaled(missed.found), hidden=unscaled(missed.hidden)),
        rankings=ranked,
        value_errors=value_errors,
        vector_errors=vector_errors,
        notes=notes,
        digests={"matrix": _digest(sparse.data, sparse.indices, sparse.indptr), "index": _digest(index.u, index.s)},
        environment=environment(),
    )
    if out is not None:
        page = render(FILES[1], certificate=certificate, lines=lines(certificate))
        storage.write({Path(out) / FILES[0]: storage.dumps(certificate), Path(out) / FILES[1]: page})
    return certificate


def _verdict(seen: Inspection, truth: Inspection | None, exact: bool, cause: str | None) -> tuple[Verdict, str]:
    if cause:
        return "wrong", cause
    if exact:
        return "exact", "it is the truncated SVD of the corpus, to rounding"
    if seen.skipping:
        return "wrong", causes.skipped(seen, truth.index.s) if truth else "a component larger than σₖ is missing"
    if seen.converged and seen.complete is None:
        return "undecided", "its triplets are true ones, but a larger component could not be ruled out"
    if truth is None:
        return "undecided", "it is not exact, and the true values could not be certified to measure its error"
    return "approximate", "its triplets are not true ones to rounding"


def _digest(*arrays: Array) -> str:
    content = hashlib.sha256()
    for array in arrays:
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()[:16]
