"""Judge one fitted index against its corpus. docs/certify.md explains the verdicts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from lsi_audit.certification.causes import malformed
from lsi_audit.certification.findings import decide, measure
from lsi_audit.certification.index import UNORDERED, as_index, digest
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.core.case import shift
from lsi_audit.core.errors import UsageError
from lsi_audit.core.subject import Precision, check_claims
from lsi_audit.files import storage
from lsi_audit.files.matrices import as_matrix, as_queries, digests
from lsi_audit.records.certificate import Certificate, Worst
from lsi_audit.records.environment import command, environment, now
from lsi_audit.reporting.certificate import lines, summary
from lsi_audit.reporting.pages import render
from oracles.corpus import InMemory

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

    `model` is (u, s), (u, s, vt), a mapping or object with those names or `v`, `vh` or `documents`,
    or a fitted scikit-learn
    `TruncatedSVD` or gensim `LsiModel`. `queries` is terms × queries. Bad input raises `UsageError`.
    """
    check_claims(scaling, accuracy, precision)
    if out is not None:
        storage.check_ours(Path(out), FILES, "lsi-audit-certificate")
    notes: list[str] = []
    index, labelled = as_index(model, as_matrix(matrix, "the matrix"), precision, notes)
    asked = None if queries is None else as_queries(queries, labelled, notes)
    corpus = InMemory(labelled.values)
    seen = Inspection(labelled, corpus, index, seed, scaling)
    found = measure(seen, asked, min(accuracy or CEILING, CEILING))
    verdict, cause = decide(found)

    error = max(found.errors.values() or found.value_errors, default=None)
    accepted = verdict == "approximate" and accuracy is not None and error is not None and error <= accuracy
    if asked is not None and found.rankings is None:
        why = "the cut is at a tie or a zero" if found.errors else "the index or the true answer could not be measured"
        notes.append(f"The queries were not compared: {why}.")
    if verdict == "approximate" and index.precision == "float64" and 1e-9 < (error or 0) < 1e-5:
        notes.append("If it was computed or saved with about 7 digits, pass --precision float32.")
    if verdict == "wrong" and (guess := {UNORDERED.format(kind) for kind in ("terms", "documents")} & set(notes)):
        raise UsageError(f"{min(guess)} That does not fit ({cause}), so give the index as tables with labels")
    certificate = Certificate(
        verdict=verdict,
        exit_code=0 if verdict == "exact" or accepted else 3 if verdict == "undecided" else 1,
        cause=cause,
        error=error,
        errors=found.errors,
        accuracy=accuracy,
        shape=corpus.shape,
        k=len(index.s),
        precision=index.precision,
        seed=seed,
        rankings=found.rankings,
        value_errors=found.value_errors,
        vector_errors=found.vector_errors,
        notes=notes,
        digests={"matrix": digest(labelled), "index": index.digest},
        environment=environment(),
        created=now(),
        command=command(),
        files=digests(matrix, *(model.values() if isinstance(model, Mapping) else []), queries),
        **_evidence(seen),
    )
    if out is not None:
        page = render(FILES[1], certificate=certificate, lines=lines(certificate))
        storage.write({Path(out) / FILES[0]: storage.dumps(certificate), Path(out) / FILES[1]: page})
    return certificate


def _evidence(seen: Inspection) -> dict[str, Any]:
    index, exponent = seen.index, seen.corpus.exponent
    if malformed(seen):
        unchecked = [*index.documents, *index.unchecked]
        return {"smallest_value": None, "bounds": [], "missed": None, "checked": ["u", "s"], "unchecked": unchecked}
    found, hidden = shift([seen.missed.found, seen.missed.hidden], exponent).tolist()
    sides = [side for sides in seen.sides for side in sides]
    return {
        "smallest_value": float(index.s[-1]),
        "bounds": seen.bounds(),
        "missed": replace(seen.missed, found=found, hidden=hidden),
        "worst": [Worst(x.kind, x.axis.name(int(x.relative.argmax())), float(x.relative.max())) for x in sides],
        "checked": ["u", "s", *(f"{name}, read as {how}" for name, how in seen.conventions.items())],
        "unchecked": index.unchecked + ["document vectors, as none were given"] * (not index.documents),
    }
