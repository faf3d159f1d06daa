"""From failing results to findings: one for each stage that is blamed, or more if several mistakes are named there."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from lsi_audit.checks import Check
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.mistakes import Diagnosis, Mistake
from lsi_audit.records.report import GIVEN, SEVERITIES, TEXT_LIKE, Failure, Result, gravity
from lsi_audit.run.examine import Outcome
from lsi_audit.run.results import PLAIN

COMMON = 3  # a stage is common in a result if at least one case blames it for so many that blame any other
RARE = 20  # times fewer failing cases


@dataclass(frozen=True, eq=False)
class Failing:
    """A result, with those of its failing cases that are as grave as it is and blame the stage that it does."""

    result: Result
    check: Check
    stage: Stage
    cases: list[Outcome]

    @classmethod
    def options(cls, result: Result, check: Check, evidence: list[Outcome]) -> list[Self]:
        """One for each stage that many of its cases blame, the latest first."""
        by_stage: dict[Stage, list[Outcome]] = {}
        as_grave = [case for case in evidence if _failure(case).severity == result.severity]
        for case in as_grave:
            by_stage.setdefault(_failure(case).stage or check.stage, []).append(case)
        votes = Counter(_failure(case).stage or check.stage for case in _telling(as_grave))
        most = max(votes.values())
        common = {stage for stage in votes if COMMON * votes[stage] >= most}
        if check.topic:  # its own mistake is a finding, however often an earlier one fails it too
            own = [case for case in _telling(as_grave) if case.diagnoses and not case.is_inherited]
            common |= {_failure(case).stage or check.stage for case in own}
        return [cls(result, check, stage, by_stage[stage]) for stage in sorted(common, key=lambda x: -x.place)]

    @property
    def topic(self) -> str:
        """A check has none where it only shows an earlier stage's fault."""
        is_inherited = all(case.is_inherited for case in self.cases)
        return "" if is_inherited and not self.check.route else self.check.topic

    @property
    def is_indirect(self) -> bool:
        """Unless it bears out a mistake of its own."""
        return self.check.indirect and not self.showing(mistakes.TOKENISED)

    def showing(self, mistake: Mistake | None) -> list[Outcome]:
        return [case for case in self.cases if any(diagnosis.mistake is mistake for diagnosis in case.diagnoses)]


@dataclass
class Finding:
    stage: Stage
    topic: str
    mistake: Mistake | None
    members: list[Failing]
    strays: list[Failing] = field(default_factory=list)  # which only follow from it, or which nothing else explains

    @property
    def gravity(self) -> int:
        return min(gravity(member.result.severity) for member in self.members)

    @property
    def failed(self) -> int:
        return sum(one.result.failed for one in self.members + self.strays)


def with_findings(
    results: list[Result],
    checks: Mapping[str, Check],
    evidence: Mapping[str, list[Outcome]],
    size: Callable[[Failure], int],
) -> list[Result]:
    """The results, each failing one with the stage, the cause and the advice of its finding."""
    failing = _one_stage_each([Failing.options(x, checks[x.check], evidence[x.name]) for x in results if x.failure])
    groups: dict[tuple[Stage, str], list[Failing]] = {}
    failing.sort(key=lambda one: one.stage.place)
    for one in failing:
        if not one.is_indirect:
            groups.setdefault((one.stage, one.topic), []).append(one)
    findings = _joined([finding for group in groups.values() for finding in _named(group)])
    for one in failing:
        if one.is_indirect:
            _attach(one, findings)
    labelled = {result.name: result for finding in findings for result in _labelled(finding, size)}
    return [labelled.get(result.name, result) for result in results]


def _one_stage_each(options: list[list[Failing]]) -> list[Failing]:
    """A result has one stage. It takes its latest, unless an earlier one would then have no result at all."""
    chosen = [stages[0] for stages in options]
    for at, stages in enumerate(options):
        taken = Counter(one.stage for one in chosen)
        if taken[chosen[at].stage] > 1:
            chosen[at] = next((one for one in stages if not taken[one.stage]), chosen[at])
    return chosen


def _named(group: list[Failing]) -> list[Finding]:
    """At each severity, a mistake is named if it explains most of the cases. It takes each result that it is in."""
    stage = group[0].stage
    topic = group[0].topic
    findings: list[Finding] = []
    for severity in SEVERITIES:
        as_grave = [one for one in group if one.result.severity == severity]
        if not as_grave:
            continue
        mistake = _commonest(as_grave)
        if mistake is not None:
            findings.append(Finding(stage, topic, mistake, [one for one in group if one.showing(mistake)]))
            group = [one for one in group if not one.showing(mistake)]
        elif not findings:
            findings.append(Finding(stage, topic, None, as_grave))
            group = [one for one in group if one not in as_grave]
    findings[0].strays += group
    return findings


def _commonest(group: list[Failing]) -> Mistake | None:
    cases: dict[str, set[Mistake]] = {}
    for case in _telling([case for one in group for case in one.cases]):
        cases.setdefault(_failure(case).case, set()).update(diagnosis.mistake for diagnosis in case.diagnoses)
    votes = Counter(mistake for explaining in cases.values() for mistake in explaining)
    best = max(mistakes.CATALOGUE, key=votes.__getitem__)
    return best if 2 * votes[best] > len(cases) else None


def _telling(cases: list[Outcome]) -> list[Outcome]:
    """With one component, many mistakes look alike and some cannot be seen."""
    return [case for case in cases if case.k > 1] or cases


def _joined(findings: list[Finding]) -> list[Finding]:
    kept: list[Finding] = []
    for finding in findings:
        hosts = [other for other in kept if _is_part_of(finding, other)]
        if hosts:
            hosts[0].strays += finding.members + finding.strays
        else:
            kept.append(finding)
    return kept


def _is_part_of(finding: Finding, earlier: Finding) -> bool:
    if finding.members[0].check.route != earlier.members[0].check.route:
        return False
    is_pervasive = earlier.mistake is not None and earlier.mistake.pervasive
    if finding.mistake and finding.mistake is earlier.mistake:
        return is_pervasive or finding.stage is earlier.stage
    if finding.topic:
        return False
    # A solver makes U and V together. On a few cases its fault may leave U right by chance.
    is_of_the_solver = (earlier.stage, finding.stage) == (Stage.FIT, Stage.DOCUMENTS) and not earlier.topic
    if is_of_the_solver and RARE * finding.failed < earlier.failed:
        return True
    if finding.mistake is not None:
        # Advice for a stage's extreme cases would mislead while its ordinary ones are unexplained.
        return finding.stage is earlier.stage and earlier.mistake is None and not earlier.topic
    if is_pervasive and finding.stage is earlier.stage:
        return True
    # At the ends of the range, one stage's fault may stay within its own bound and show only in the next.
    is_extreme = finding.gravity == gravity("extreme")
    return is_extreme and not earlier.topic and not any(member.check.standalone for member in finding.members)


def _attach(indirect: Failing, findings: list[Finding]) -> None:
    """To the nearest finding at or before its stage, if there is one."""
    earlier = [
        finding
        for finding in findings
        if finding.stage.place <= indirect.stage.place and finding.gravity <= gravity(indirect.result.severity)
    ]
    if not earlier:
        findings.append(Finding(indirect.stage, "", None, [indirect]))
        return
    host = max(earlier, key=lambda finding: (finding.stage.place, not finding.topic))
    (host.members if host.members[0].is_indirect else host.strays).append(indirect)


def _labelled(finding: Finding, size: Callable[[Failure], int]) -> list[Result]:
    def example(one: Failing) -> Failure:
        """Of the mistake if it has one, then plain, then small."""
        failures = [_failure(case) for case in one.showing(finding.mistake) or one.cases]
        return min(failures, key=lambda failure: (failure.margin < PLAIN, size(failure)))

    everything = finding.members + finding.strays
    gravest = min(gravity(one.result.severity) for one in everything)
    candidates = [one for one in finding.members if gravity(one.result.severity) == gravest]
    candidates = _most_widespread(candidates or [one for one in everything if gravity(one.result.severity) == gravest])
    lead = min(
        candidates,
        key=lambda one: (example(one).margin < PLAIN, one.result.family not in TEXT_LIKE, size(example(one))),
    )
    cause, advice = _cause(finding, lead)
    return [
        replace(
            one.result,
            failure=replace(example(one), stage=finding.stage, cause=cause, advice=advice, leads=one is lead),
        )
        for one in everything
    ]


def _most_widespread(candidates: list[Failing]) -> list[Failing]:
    """The results of the most basic check that fails on at least half as many cases as any."""
    failed: Counter[str] = Counter()
    for one in candidates:
        failed[one.check.name] += one.result.failed
    chosen = next(name for name, count in failed.items() if 2 * count >= max(failed.values()))
    return [one for one in candidates if one.check.name == chosen]


def _cause(finding: Finding, lead: Failing) -> tuple[str, str]:
    """Its name and its advice. With no known mistake it goes by the check of its example."""
    if finding.mistake is None:
        return lead.check.name, ""
    diagnoses = Counter(
        diagnosis
        for one in finding.members
        for case in one.cases
        for diagnosis in case.diagnoses
        if diagnosis.mistake is finding.mistake
    )
    diagnosis: Diagnosis = max(diagnoses, key=lambda diagnosis: (diagnosis.size, diagnoses[diagnosis]))
    name = diagnosis.name_on_one_matrix if lead.result.family == GIVEN else finding.mistake.name
    return f"{lead.check.name}: {name}" if lead.check.route else name, diagnosis.advice


def _failure(case: Outcome) -> Failure:
    assert case.failure
    return case.failure
