"""The answer that a report opens with: did it pass, and what would a user see of each finding?"""

from collections import Counter

from lsi_audit.model.subject import UNKNOWN
from lsi_audit.records.report import (
    GIVEN,
    TEXT_LIKE,
    Effect,
    Report,
    Result,
    SubjectRecord,
    by_cause,
    failing_cases,
    shows_on_text,
)

WORDS = {0: "Passed", 1: "Failed", 3: "Undecided"}  # by exit code
MEANING = {
    "wrong": "a user would see it on realistic data",
    "imprecise": "it shows on realistic data, in later digits only",
    "extreme": "it was found on no realistic data",
}


def opening(report: Report) -> str:
    """As the exit code says, with one sentence."""
    if report.partial:
        red = by_cause([result for result in report.results if result.red])
        so_far = f"So far {_failure(report, red[0])}" if red else "Nothing had failed so far"
        return f"{report.verdict} {so_far}."
    word = WORDS[report.exit_code]
    if any(comparison.disagreements for comparison in report.agreement):
        return f"{word}: lsi-audit's own right answers disagree, so nothing was judged."
    if len(report.subjects) == 1:
        return f"{word}: {_outcome(report, report.subjects[0])}."
    failing = {result.subject for result in report.results if result.red}
    return f"{word}: {len(failing) or 'none'} of the {len(report.subjects)} subjects failed."


def headline(report: Report, subject: SubjectRecord) -> str:
    """For one subject among several."""
    if report.partial and subject is report.subjects[-1]:
        return "Interrupted."
    code = 1 if any(result.red for result in report.of(subject.name)) else 3 if subject.unjudged else 0
    return f"{WORDS[code]}: {_outcome(report, subject)}."


def _outcome(report: Report, subject: SubjectRecord) -> str:
    results = report.of(subject.name)
    if red := by_cause([result for result in results if result.red]):
        first = _failure(report, red[0])
        return f"{first} ({plural(len(red), 'finding')} in all)" if red[1:] else first
    if regressed := [result for result in results if result.regressed]:
        return f"it is worse than when the baseline was taken ({regressed[0].note})"
    if subject.unjudged or report.exit_code == 3:
        hides_its_matrix = subject.claims.get("weighting") == UNKNOWN and not subject.claims.get("vectorizes")
        advice = ". Give the model vectorize(texts)" if hides_its_matrix else ""
        return f"no fault was found, but {subject.unjudged or 'too little could be decided'}{advice}"
    known = by_cause([result for result in results if result.status == "known"])
    milder = by_cause([result for result in results if result.waived])
    reservations = []
    if known:
        reservations.append(f"the baseline holds {plural(len(known), 'known finding')}")
    if milder:
        where = "in later digits" if milder[0][0].severity == "imprecise" else "on extreme input"
        reservations.append(f"it has {plural(len(milder), 'milder finding')}, {where}")
    if subject.stops:
        reservations.append("it was not checked at every size")
    if report.only or report.skip:
        reservations.append("only some checks were run")
    found = "nothing fails the run" if known or milder else "no fault was found"
    return f"{found}, but {' and '.join(reservations)}" if reservations else found


def _failure(report: Report, group: list[Result]) -> str:
    lead = group[0]
    if lead.family == GIVEN:
        where = "on your corpus"
    elif lead.severity == "extreme":
        where = "only on extreme input"
    elif shows_on_text(group):
        where = "on text-like input"
    else:
        where = "only on special input, such as an exact tie or a zero matrix"
    if lead.by_route:
        where += f" and by the route {lead.check.removeprefix('route.')}"
    seen = "later digits are off" if lead.severity == "imprecise" else _seen(report, group)[0]
    return f"{where}, {seen}"


def _seen(report: Report, group: list[Result]) -> list[str]:
    symptom = next((check.symptom for check in report.checks if check.name == group[0].check), "")
    return [*filter(None, [symptom]), *_effects(group)] or ["the answer is not right to rounding"]


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def title(group: list[Result]) -> str:
    """Its severity, its name and its stage, and whether the baseline knows it."""
    failure = group[0].failure
    assert failure
    words = failure.cause if failure.severity is None else f"{failure.severity}: {failure.cause}"
    if failure.stage:
        words += f", in the stage {failure.stage}"
    if all(result.status == "known" for result in group):
        words += " (known)"
    return words


def sentence(report: Report, group: list[Result]) -> str:
    """What a user would see, and where it begins."""
    lead = group[0]
    assert lead.failure
    seen = _seen(report, group)
    said = seen[0] if len(seen) == 1 else f"{', '.join(seen[:-1])}, and {seen[-1]}"
    return f"{said[0].upper()}{said[1:]}; {lead.failure.onset or _where(report, group)}."


def _effects(group: list[Result]) -> list[str]:
    """Results of one family judge the same cases, so each family counts once."""
    by_family: dict[str, Effect] = {}
    for result in sorted(group, key=lambda result: result.effect.queries if result.effect else 0):
        by_family |= {result.family: result.effect} if result.effect else {}
    total = sum(by_family.values(), Effect())
    least = 1e-6 if group[0].severity == "wrong" else 1e-14
    found = []
    if total.values > least and not total.scores > least:
        found.append(f"singular values are off by up to {total.values:.2g} of the largest")
    if total.scores > least:
        found.append(f"scores are off by up to {total.scores:.2g}")
        share = total.changed / total.queries
        often = "under 1%" if share < 0.01 else f"{share:.0%}"
        found.append(f"the best hit changes for {often} of the queries there" if share else "no best hit changes")
    return found


def _where(report: Report, group: list[Result]) -> str:
    failed = Counter(failing_cases(group))
    if sum(family.cases for family in report.families) == 1:
        return "on this matrix"
    on_text = sum(count for family, count in failed.items() if family in TEXT_LIKE)
    if on_text:
        tried: Counter[str] = Counter()  # another subject of the report may have had more of a family
        for result in report.of(group[0].subject):
            tried[result.family] = max(tried[result.family], result.decided + result.undecided + result.refused)
        total = sum(count for family, count in tried.items() if family in TEXT_LIKE)
        return f"in {on_text:,} of {total:,} text-like cases"
    names = ", ".join(name for name, _ in failed.most_common(3))
    return f"in {plural(failed.total(), 'special case')} ({names})"
