"""Judge an index and its service, from inputs that have been read."""

from dataclasses import dataclass

from lsi_audit.certification import naming, serving
from lsi_audit.certification.causes import malformed, unmatched
from lsi_audit.certification.findings import Findings, decide, measure, unmeasured
from lsi_audit.certification.index import Index, as_index, unordered_note
from lsi_audit.certification.inspection import Inspection, inspect
from lsi_audit.certification.methods import faulty_method
from lsi_audit.certification.rankings import Queries
from lsi_audit.certification.request import Request
from lsi_audit.certification.sources import Sources
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.files.labels import Labelled
from lsi_audit.files.matrices import as_queries
from lsi_audit.files.runs import read_run
from lsi_audit.model.hits import Hits, some_documents
from lsi_audit.model.reading import documents_of
from lsi_audit.records.certificate import Service
from oracles.corpus import Corpus

PASSES = "passes over the corpus"


@dataclass(frozen=True, eq=False)
class Judged:
    index: Index
    corpus: Corpus
    seen: Inspection | None  # None if the index is malformed
    findings: Findings
    service: Service | None
    was_asked: bool  # there were queries
    notes: list[str]


def judge(given: Sources, request: Request, progress: Progress) -> Judged:
    notes = list(given.corpus.notes)
    index, matrix = as_index(given.held, given.corpus, request.precision, notes)
    table = None if given.queries is None else as_queries(given.queries.table, matrix, notes)
    recorded = _recorded(request, table, matrix)
    corpus = Corpus(matrix.values, lambda: progress(PASSES, 0))
    scaling = 1 if request.scaling is None else request.scaling

    damage = malformed(index, corpus)
    seen = None if damage else inspect(matrix, corpus, index, request.seed, scaling)
    if refusal := unmatched(index, matrix, seen):
        raise UsageError(refusal)
    was_asked = table is not None or request.overlap is not None or request.has_service
    if seen is None:
        service = None
        findings = unmeasured(damage, naming.in_a_malformed_index(corpus, index))
    else:
        if request.search and table is None:
            table = _documents_as_queries(seen, given)
        queries = _queries(seen, table, request)
        answers = recorded or _asked(request, given, table, progress)
        if queries and answers:
            service = serving.service(seen, queries, answers, request.scaling, given.idf)
            scaling = service.scaling
        else:
            service = faulty_method(seen, given.held.members)
        findings = measure(seen, queries, request.accuracy, scaling, request.top)

    verdict, cause = decide(findings)
    if verdict == "wrong" and index.unordered:
        note = unordered_note(index.unordered[0])
        raise UsageError(f"{note} That does not fit ({cause}), so give the index as tables with labels")
    return Judged(index, corpus, seen, findings, service, was_asked, notes)


def _recorded(request: Request, table: Labelled | None, matrix: Labelled) -> list[Hits]:
    if request.results is None or table is None:
        return []
    lists = read_run(request.results, table, matrix, request.top)
    return [Hits.of(query, request.top, pairs[: request.top]) for query, pairs in enumerate(lists)]


def _asked(request: Request, given: Sources, table: Labelled | None, progress: Progress) -> list[Hits]:
    if request.search is None or table is None:
        return []
    items = given.queries.items if given.queries else None
    if items is None:
        items = (row.toarray().ravel() for row in table.values.T.tocsr())
    return serving.ask(request.search, items, table.shape[1], request.top, progress)


def _queries(seen: Inspection, table: Labelled | None, request: Request) -> Queries | None:
    if table is not None:
        return Queries.of(table)
    if request.overlap is not None:
        return Queries.sampled(seen.corpus, seen.seed)
    return None


def _documents_as_queries(seen: Inspection, given: Sources) -> Labelled:
    """To put to a service, in the user's own units."""
    if given.weighted:
        raise UsageError("search needs queries, as the model weights the corpus before we see it")
    corpus = seen.corpus
    return Labelled(documents_of(corpus, some_documents(corpus.shape[1], seen.seed)).T)
