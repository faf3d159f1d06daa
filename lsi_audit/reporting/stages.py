"""The table of stages, for an audit and for a certificate: what was found, against what, and how far."""

from collections import Counter
from typing import NamedTuple

from lsi_audit.core.stages import Stage, as_shown
from lsi_audit.records.certificate import Certificate
from lsi_audit.records.report import Report, Result, SubjectRecord, by_cause
from lsi_audit.reporting.answer import plural

NOT_CHECKED = "not checked"
# What a user can add to get a stage checked. The stages between are judged with the next one that is shown.
TO_CHECK = {
    Stage.VECTORIZE: "give the model vectorize(texts)",
    Stage.SEARCH: "give the model search(query, n)",
    Stage.ADD: "give the model add_documents",
    Stage.MERGE: "give the model merge",
    Stage.RELOAD: "pass Subject(reload=f)",
}


class Row(NamedTuple):
    stage: str
    found: str
    against: str = ""
    extent: str = ""  # or, for a stage that was not checked, what to add


HEADINGS = Row("stage", "found", "against", "how far")


def of_audit(report: Report, subject: SubjectRecord) -> list[Row]:
    if not subject.stages:  # a report of version 1 or 2, or a subject that answered no probe
        return []
    checks = {check.name: check for check in report.checks}
    results = report.of(subject.name)
    judged: dict[Stage, list[Result]] = {}
    for result in results:
        if result.decided and result.check in checks and (stage := checks[result.check].stage):
            is_own = stage is Stage.VECTORIZE and subject.claims.get("vectorizes")
            judged.setdefault(stage if is_own else as_shown(stage, subject.stages), []).append(result)
    findings = by_cause(results)

    rows = []
    for stage in Stage:
        blamed = [group for group in findings if group[0].failure and group[0].failure.stage is stage]
        if blamed or stage in judged:
            decided = judged.get(stage, [])
            is_oracle = any(checks[result.check].oracle for result in decided)
            rows.append(
                Row(stage, _found(stage, blamed, decided), "the truth" if is_oracle else "itself", _cases(decided))
            )
        elif stage in subject.stages:
            rows.append(Row(stage, NOT_CHECKED, extent="no check on it was run and decided"))
        elif stage in TO_CHECK and (stage is not Stage.VECTORIZE or subject.claims.get("input") == "texts"):
            is_left_out = bool(report.only or report.skip) and stage.place > Stage.SEARCH.place
            rows.append(Row(stage, NOT_CHECKED, extent="run all the checks" if is_left_out else TO_CHECK[stage]))
    return rows


def _found(stage: Stage, blamed: list[list[Result]], decided: list[Result]) -> str:
    if not blamed:
        sources = [result.failure.stage for result in decided if result.failure and result.failure.stage]
        return "off, by an earlier stage" if any(source.place < stage.place for source in sources) else "no fault"
    is_known = all(result.status == "known" for group in blamed for result in group)
    return f"{blamed[0][0].severity} (known)" if is_known else str(blamed[0][0].severity)


def _cases(decided: list[Result]) -> str:
    by_family: Counter[str] = Counter()
    for result in decided:
        by_family[result.family] = max(by_family[result.family], result.decided)
    return plural(by_family.total(), "case")


def of_certificate(certificate: Certificate) -> list[Row]:
    faulty = {finding.stage for finding in certificate.findings}
    verdict = certificate.verdict
    terms, documents = certificate.shape

    def found(stage: Stage) -> str:
        if verdict != "wrong":
            return verdict
        return "wrong" if stage in faulty or not faulty else "not blamed"

    rows = [Row(Stage.FIT, found(Stage.FIT), "the corpus", f"{plural(certificate.k, 'component')}, {terms:,} terms")]
    if any(vector.kind == "document" for vector in certificate.worst):
        rows.append(Row(Stage.DOCUMENTS, found(Stage.DOCUMENTS), "the corpus and U", plural(documents, "document")))
    elif verdict == "wrong":
        rows.append(Row(Stage.DOCUMENTS, NOT_CHECKED, extent="fix the fit first"))
    else:
        rows.append(Row(Stage.DOCUMENTS, NOT_CHECKED, extent="give the stored vectors as documents"))
    if service := certificate.service:
        asked = f"{sum(service.overlap.counts):,} queries" if service.overlap else ""
        rows.append(Row(service.stage, service.verdict, "its own index", asked))
    else:
        rows.append(Row(Stage.SEARCH, NOT_CHECKED, extent="pass --search or --results"))
    return rows


def as_text(rows: list[Row]) -> list[str]:
    table = [HEADINGS, *rows] if rows else []
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
