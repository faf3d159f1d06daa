"""The answer that a report opens with: can this subject be shipped, and what would a user see of each cause?"""

from collections import Counter

from lsi_audit.records.report import Effect, Report, Result, by_cause, failing_cases

MEANING = {
    "wrong": "a user would see it on realistic data",
    "imprecise": "it shows on realistic data, in later digits only",
    "extreme": "it was found on no realistic data",
}


def headline(report: Report, subject: str) -> str:
    results = report.of(subject)
    groups = by_cause(results)
    worst = groups[0][0].severity if groups else None
    if groups and worst is None:  # a report of version 1
        return "It fails."
    wrong = [result for result in results if result.failure and result.severity == "wrong"]
    if wrong and all(result.by_route for result in wrong):
        routes = ", ".join(dict.fromkeys(result.check.removeprefix("route.") for result in wrong))
        return f"You can ship its main route, but not {routes}: only there are results on realistic data wrong."
    if wrong:
        return "Do not ship it as it is: results on realistic data are affected."
    if any(result.regressed for result in results):
        return "It does less than it did when the baseline was taken."
    if unjudged := next(record.unjudged for record in report.subjects if record.name == subject):
        return f"No fault was found, but {unjudged}."
    oracles = {check.name for check in report.checks if check.oracle}
    if not groups and not any(result.status == "pass" and result.check in oracles for result in results):
        return "No fault was found, but nothing was compared with a right answer."
    return {
        "imprecise": "You can ship it: on realistic data only later digits are affected.",
        "extreme": "You can ship it for realistic data: it fails only beyond that.",
        None: "You can ship it: no fault was found.",
    }[worst]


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
    symptom = next((check.symptom for check in report.checks if check.name == lead.check), "")
    seen = [*filter(None, [symptom]), *_effects(group)] or ["the answer is not right to rounding"]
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
    total = sum(family.cases for family in report.families)
    if total == 1:
        return "on this matrix"
    names = [name for name, _ in failed.most_common(4)]
    return f"in {failed.total():,} of {total:,} cases ({', '.join(names[:3] + ['…'] * (len(names) > 3))})"
