"""Judge one fitted index against its corpus. docs/certify.md explains the verdicts."""

from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from msgspec.structs import replace

from lsi_audit.certification import serving
from lsi_audit.certification.accuracy import largest
from lsi_audit.certification.causes import malformed, unmatched
from lsi_audit.certification.findings import Findings, decide, measure, outcomes
from lsi_audit.certification.index import UNORDERED, as_index
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.rankings import Queries, some_documents
from lsi_audit.certification.sources import Sources, sources
from lsi_audit.core.case import shift
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.core.subject import Precision, check_claims
from lsi_audit.files.labels import Labelled
from lsi_audit.files.matrices import as_queries, digests
from lsi_audit.files.runs import read_run
from lsi_audit.model.members import is_text
from lsi_audit.records.certificate import Certificate, Drift, Verdict, Worst
from lsi_audit.records.environment import command, environment, now
from lsi_audit.reporting.certificate import check_directory, summary, withdraw, write
from oracles.corpus import Corpus

__all__ = ["Certificate", "certify", "summary"]

MAX_TOP = 10_000


@np.errstate(all="ignore")
def certify(
    matrix: Any,
    model: Any,
    *,
    queries: Any = None,
    accuracy: float | None = None,
    overlap: float | None = None,
    top: int = 10,
    search: Callable[[Any, int], Any] | None = None,
    results: str | Path | None = None,
    precision: Precision | None = None,
    scaling: float | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress = lambda stage, total: None,
) -> Certificate:
    """Say whether `model` is the truncated SVD of `matrix`, and whether its users get the right hits.

    `matrix` is terms × documents (sparse, dense, pandas or Dask), texts, or a gensim corpus; `queries` are alike.
    `model` is (u, s), (u, s, vt), a mapping or object with those names or `documents`, or a fitted model or
    pipeline of scikit-learn or gensim. Bad input raises `UsageError`.
    """
    started, passes, served = perf_counter(), count(), search is not None or results is not None
    if out is not None:
        withdraw(Path(out))
    _check(accuracy, overlap, top, precision, scaling, search, results, queries)
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise UsageError(f"the seed must be a whole number from 0, not {seed}")
    if out is not None:
        check_directory(Path(out))
    if search and queries is None and is_text(matrix):
        queries = np.asarray(matrix, dtype=object)[some_documents(len(matrix), seed)]
    given = sources(matrix, model, queries, progress)
    notes = list(given.corpus.notes)
    index, labelled = as_index(given.held, given.corpus, precision, notes)
    table = None if given.queries is None else as_queries(given.queries.table, labelled, notes)
    answers = read_run(Path(results), table, labelled, top) if results and table else None

    def on_pass() -> None:
        next(passes)
        progress("passes over the corpus", 0)

    corpus = Corpus(labelled.values, on_pass)
    seen = Inspection(labelled, corpus, index, seed, 1 if scaling is None else scaling)
    if refusal := unmatched(seen):
        raise UsageError(refusal)
    if search:
        table = table or _sampled(seen, given)
        vectors = (row.toarray().ravel() for row in table.values.T.tocsr())
        answers = serving.ask(search, (given.queries and given.queries.items) or vectors, table.shape[1], top, progress)
    asked = Queries.of(table) if table else None if overlap is None else Queries.sampled(seen)
    service = None
    if asked and answers and not malformed(seen):
        service = serving.service(seen, asked, answers, scaling, top)
    found = measure(seen, asked, accuracy, service.scaling if service else seen.scaling, top)

    verdict, cause = decide(found)
    guess = {UNORDERED.format(kind) for kind in ("terms", "documents")} & set(notes)
    if verdict == "wrong" and guess:
        raise UsageError(f"{min(guess)} That does not fit ({cause}), so give the index as tables with labels")
    past = found.past if verdict != "exact" else None
    decided = outcomes(found, service, accuracy, overlap)
    evidence = _evidence(seen, found)
    notes += _notes(found, verdict, index.precision, asked is not None, served and not service)
    members = model.values() if isinstance(model, Mapping) else []
    certificate = Certificate(
        verdict=verdict,
        exit_code=1 if "fail" in decided.values() else 3 if "undecided" in decided.values() else 0,
        cause=past.told(corpus.shape[1]) if past and verdict == "approximate" else cause,
        outcomes=decided,
        error=found.error,
        least_error=largest(found.errors)[0] if found.errors else None,
        errors={name: high for name, (_, high) in found.errors.items()},
        accuracy=accuracy,
        least_overlap=overlap,
        shape=corpus.shape,
        k=len(index.s),
        precision=index.precision,
        seed=seed,
        rankings=found.rankings,
        service=service,
        drift=Drift(past.kind, past.first) if past else None,
        damaged=found.damage.names if found.damage else {},
        value_errors=found.value_errors,
        vector_errors=found.vector_errors,
        notes=notes,
        digests={"matrix": given.digest, "index": index.digest},
        environment=environment(),
        created=now(),
        command=command(),
        files=digests(matrix, *members, queries, results and Path(results)),
        passes=next(passes),
        seconds=round(perf_counter() - started, 3),
        **evidence,
    )
    if out is not None:
        write(certificate, Path(out))
    return certificate


def _check(
    accuracy: float | None,
    overlap: float | None,
    top: int,
    precision: Any,
    scaling: float | None,
    search: Any,
    results: Any,
    queries: Any,
) -> None:
    check_claims(scaling, accuracy, precision)
    if overlap is not None and not 0 < overlap <= 1:
        raise UsageError(f"the overlap is a share, above 0 and at most 1, not {overlap}")
    if not (isinstance(top, int | np.integer) and 1 <= top <= MAX_TOP):
        raise UsageError(f"top must be a whole number from 1 to {MAX_TOP:,}, not {top}")
    if search is not None and (results is not None or not callable(search)):
        raise UsageError("search is a function of a query and n, and stands in place of results")
    if results is not None and queries is None:
        raise UsageError("--results needs the --queries that it answers")


def _sampled(seen: Inspection, given: Sources) -> Labelled:
    """Documents to put to a service, in the user's own units."""
    if given.weighted:
        raise UsageError("search needs queries, as the model weights the corpus before we see it")
    corpus = seen.corpus
    rows = corpus.documents(some_documents(corpus.shape[1], seen.seed))
    return Labelled(rows.T * 2.0**corpus.exponent)


def _notes(found: Findings, verdict: Verdict, precision: str, asked: bool, unjudged: bool) -> list[str]:
    notes = []
    if asked and found.rankings is None:
        tied = found.errors or verdict == "exact"
        why = "the cut is at a tie, so there is no one true ranking" if tied else "the index could not be measured"
        notes.append(f"The queries were not compared: {why}.")
    if unjudged:
        notes.append("The service was not judged, as the index is too damaged to rank with.")
    if found.past and found.past.kind == "stale":
        notes.append("If the other documents were folded in, give the stored vectors too, and it is approximate.")
    if verdict == "approximate" and precision == "float64" and 1e-9 < (found.error or 0) < 1e-5:
        notes.append("If it was computed or saved with about 7 digits, pass --precision float32.")
    return notes


def _evidence(seen: Inspection, found: Findings) -> dict[str, Any]:
    index, exponent = seen.index, seen.corpus.exponent
    if not found.measured:
        unchecked = [*index.documents, *index.unchecked]
        return {"smallest_value": None, "bounds": [], "missed": None, "checked": ["u", "s"], "unchecked": unchecked}
    least, hidden = shift([seen.missed.found, seen.missed.hidden], exponent).tolist()
    sides = [side for sides in seen.sides for side in sides]
    return {
        "smallest_value": float(index.s[-1]),
        "bounds": seen.bounds(),
        "missed": replace(seen.missed, found=least, hidden=hidden),
        "worst": [Worst(x.kind, x.axis.name(int(x.relative.argmax())), float(x.relative.max())) for x in sides],
        "checked": ["u", "s", *(f"{name}, read as {how}" for name, how in seen.conventions.items())],
        "unchecked": index.unchecked + ["document vectors, as none were given"] * (not index.documents),
    }
