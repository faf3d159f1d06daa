"""Judge an index and its service, from inputs that have been read."""

from dataclasses import dataclass

from lsi_audit.certification import answers, naming
from lsi_audit.certification.damage import malformed
from lsi_audit.certification.decoding import with_decoded_u
from lsi_audit.certification.findings import Findings, decide, measure, unmeasured
from lsi_audit.certification.index import Index, as_index, unordered_note
from lsi_audit.certification.inspection import Inspection, inspect
from lsi_audit.certification.methods import faulty_method
from lsi_audit.certification.projections import unmatched
from lsi_audit.certification.rankings import Queries
from lsi_audit.certification.request import Request
from lsi_audit.certification.sources import Sources
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.files.labels import Labelled
from lsi_audit.files.matrices import as_queries
from lsi_audit.files.runs import read_run
from lsi_audit.model.hits import Hits
from lsi_audit.records.certificate import Service
from oracles.corpus import Corpus
from oracles.shards import blas_for

PASSES = "passes over the corpus"


@dataclass(frozen=True, eq=False)
class Judged:
    index: Index
    corpus: Corpus
    seen: Inspection | None  # None if the index is malformed
    findings: Findings
    service: Service | None
    was_asked: bool  # there were queries
    kind: str  # of the model, by its type
    notes: list[str]


def judge(given: Sources, request: Request, progress: Progress) -> Judged:
    notes = list(given.corpus.notes)
    index, matrix = as_index(given.held, given.corpus, request.precision, notes)
    table = None if given.queries is None else as_queries(given.queries.table, matrix, notes)
    recorded = _recorded(request, table, matrix)
    corpus = Corpus(matrix.values, lambda: progress(PASSES, 0))
    scaling = 1 if request.scaling is None else request.scaling
    index = with_decoded_u(index, corpus)

    damage = malformed(index, corpus)
    seen = None if damage else inspect(matrix, corpus, index, request.seed, scaling)
    if refusal := unmatched(index, matrix, seen):
        raise UsageError(refusal)
    was_asked = table is not None or request.overlap is not None or request.has_service
    if seen is None:
        service = None
        findings = unmeasured(damage, naming.in_a_malformed_index(corpus, index))
    else:
        queries = _queries(seen, table, request)
        hits = None
        if queries and request.has_service:
            if request.search:
                served = answers.asked(seen, queries, given, request, progress, notes)
            else:
                served = answers.recorded(seen, queries, recorded, given, request)
            service = served.service
            scaling = service.scaling
            hits = served.answers
        else:
            service = faulty_method(seen, given.held.members)
        with blas_for(index.u):
            findings = measure(seen, queries, request.accuracy, scaling, request.top, hits)

    verdict, cause = decide(findings)
    if verdict == "wrong" and index.unordered:
        note = unordered_note(index.unordered[0])
        raise UsageError(f"{note} That does not fit ({cause}), so give the index as tables with labels")
    return Judged(index, corpus, seen, findings, service, was_asked, given.held.kind, notes)


def _recorded(request: Request, table: Labelled | None, matrix: Labelled) -> list[Hits]:
    if request.results is None or table is None:
        return []
    lists = read_run(request.results, table, matrix, request.top)
    return [Hits.of(query, request.top, pairs[: request.top]) for query, pairs in enumerate(lists)]


def _queries(seen: Inspection, table: Labelled | None, request: Request) -> Queries | None:
    if table is not None:
        return Queries.of(table)
    if request.overlap is not None or request.search:
        return Queries.sampled(seen.corpus, seen.seed)
    return None
