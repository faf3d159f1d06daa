"""Get a service's answers, from a run file or by asking it, and judge them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from lsi_audit.certification import serving
from lsi_audit.certification.absences import Absences, Unanswered
from lsi_audit.certification.asking import Asker
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.matching import Match
from lsi_audit.certification.rankings import Queries
from lsi_audit.certification.request import Request
from lsi_audit.certification.sources import Sources
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits
from lsi_audit.model.reading import documents_of
from lsi_audit.records.certificate import Service

NOT_ASKED_FOR = "Lost documents were not looked for, as the service could not be asked for one by its own text."


@dataclass(frozen=True)
class Served:
    service: Service
    answers: list[Hits]  # as they count for users: a document that stands in for a query does not find itself


def recorded(seen: Inspection, queries: Queries, answers: list[Hits], given: Sources, request: Request) -> Served:
    return Served(serving.service(seen, queries, answers, request.scaling, given.idf)[0], answers)


def asked(
    seen: Inspection, queries: Queries, given: Sources, request: Request, progress: Progress, notes: list[str]
) -> Served:
    assert request.search
    top = request.top
    documents = _documents_as_queries(seen, given)
    if queries.own is None:
        assert given.queries
        items = given.queries.items or (row.toarray().ravel() for row in queries.as_given)
    elif documents:
        items = documents(queries.own)
    else:
        raise UsageError("search needs queries, as the model weights the corpus before we see it")
    n = top if queries.own is None else top + 1
    asker = Asker(request.search, progress)
    replies = asker.replies(items, queries.rows.shape[0], n)
    readings = asker.readings(replies, seen.matrix.columns)
    if len(readings) > 1:
        readings.sort(key=lambda reading: -Match.of(seen, queries, reading.hits(replies, n), 1).mean)
    asker = readings[0]

    whole = asker.hits(replies, n)
    answers = [hits.first(top) for hits in whole]
    service, match = serving.service(seen, queries, answers, request.scaling, given.idf)
    if queries.own is not None:
        answers = [hits.without(own).first(top) for hits, own in zip(whole, queries.own.tolist(), strict=True)]
    if service.verdict != "exact" and not service.tolerable:
        return Served(service, answers)
    try:
        if documents is None:
            raise Unanswered
        absent = Absences(seen, asker, documents, service.scaling, [match]).find(None if queries.own is None else whole)
    except (UsageError, Unanswered):
        notes.append(NOT_ASKED_FOR)
        return Served(service, answers)
    if absent and service.verdict == "wrong":  # its named mistake may be why
        service = replace(service, tolerable=False)
    elif absent:
        service = serving.named_service(absent, Stage.SEARCH, service.scaling, service.overlap)
    return Served(service, answers)


def _documents_as_queries(seen: Inspection, given: Sources) -> Callable[[Any], list[Any]] | None:
    """From their numbers, in the form that the service takes. None if we do not have them so."""
    items = given.documents
    asked = given.queries.items if given.queries else None
    if items is not None:
        is_alike = not isinstance(asked, list) or isinstance(asked[0], str) == isinstance(items[0], str)
        return (lambda numbers: [items[number] for number in numbers]) if is_alike else None
    if given.weighted or asked is not None:
        return None
    return lambda numbers: [row.toarray().ravel() for row in documents_of(seen.corpus, numbers)]
