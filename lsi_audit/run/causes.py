"""One mistake, one finding: decide which failing results share a cause."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from lsi_audit.checks import CORE
from lsi_audit.checks.answers import given
from lsi_audit.checks.declaration import Role
from lsi_audit.checks.properties import repeat
from lsi_audit.diagnosis.mistakes import BRINGS, SCALE
from lsi_audit.diagnosis.severity import realistic
from lsi_audit.records.report import SEVERITIES, Result
from lsi_audit.run import tasks
from lsi_audit.run.passes import Pass
from lsi_audit.run.processes import Died
from lsi_audit.run.runner import Runner

TRIED = 5  # failing cases of each family, on which a slip is undone
OVERLAP = 0.3  # of its failing cases, that a finding must share with another to be taken for its consequence


@dataclass
class Finding:
    cause: str
    advice: str
    results: list[Result]
    cases: set[tuple[str, int]]
    areas: set[str]
    symptom: bool  # its checks only show that something is wrong elsewhere

    @property
    def extreme(self) -> bool:
        return all(result.severity == "extreme" for result in self.results)


def with_causes(runner: Runner, first: Pass, results: list[Result]) -> list[Result]:
    failing = [result for result in results if result.failure]
    main = [result for result in failing if not result.by_route]
    causes = (
        {result.name: slip for result in failing}
        if (slip := _slip(runner, first, main))
        else _merged(runner, first, failing)
    )
    return [
        replace(r, failure=replace(r.failure, cause=causes[r.name][0], advice=causes[r.name][1])) if r.failure else r
        for r in results
    ]


def _slip(runner: Runner, first: Pass, failing: list[Result]) -> tuple[str, str] | None:
    """One that explains every example of the gravest severity, and so the milder ones too."""
    gravest = min((result.severity for result in failing if result.severity), key=SEVERITIES.index, default=None)
    one_answer = [r for r in failing if r.severity == gravest and runner.checks[r.check] in CORE]
    digests = [result.failure.case for result in one_answer if result.failure]
    # And some realistic cases of each family, with the worst, so that a claim which we advise covers them too.
    for result in {result.family: result for result in reversed(one_answer)}.values():
        cases, margins = runner.cases[result.family], first.margins[result.name]
        real = [i for i in first.failing(result.name) if realistic(cases[i].case, cases[i].truth)]
        real.sort(key=margins.__getitem__, reverse=True)
        digests += [cases[i].case.digest for i in real[:: -(-len(real) // TRIED) or 1]]
    solved = sorted((runner.known_cases[x] for x in dict.fromkeys(digests)), key=lambda item: item.case.cells)
    if not solved:
        return None
    with suppress(Died):
        (slip,) = runner.workers.map(lambda lane, job: lane.call(tasks.find_slip, job, solved), [runner.job(solved)])
        return slip
    return None


def _merged(runner: Runner, first: Pass, failing: list[Result]) -> dict[str, tuple[str, str]]:
    """Results come with the most basic check first, and so do the findings."""
    found: dict[str, Finding] = {}
    for result in failing:
        assert result.failure
        check, failure = runner.checks[result.check], result.failure
        finding = found.setdefault(failure.cause, Finding(failure.cause, failure.advice, [], set(), set(), True))
        finding.results.append(result)
        finding.cases |= {(result.family, case) for case in first.failing(result.name)}
        # An exception explains no wrong number
        finding.areas.add(check.name if check is given else check.area)
        finding.symptom &= check.role is Role.SYMPTOM
    # A finding can only join one that stands before it.
    aliasing = any(finding.areas == {"aliasing"} for finding in found.values())
    ranked = sorted(found.values(), key=lambda f: _rank(f, _vouched(f, found), aliasing))
    kept: list[Finding] = []
    for finding in ranked:
        host = next((other for other in kept if _follows(finding, other, _vouched(finding, found))), None)
        if host is None:
            kept.append(finding)
            continue
        host.results += finding.results
        host.cases |= finding.cases
    return {result.name: (finding.cause, finding.advice) for finding in kept for result in finding.results}


def _rank(finding: Finding, named: bool, beside_aliasing: bool) -> tuple[bool, ...]:
    scale = finding.cause == SCALE
    return (
        finding.extreme,
        scale and not finding.extreme,
        finding.symptom,
        len(finding.cases) <= 2 and not finding.advice and beside_aliasing,
        not named,
        scale,
        bool(finding.advice) and not named,
        finding.cause not in BRINGS,
    )


def _vouched(finding: Finding, found: dict[str, Finding]) -> bool:
    """Whether its diagnosis stands: no rival in its area has several times as many results."""
    rivals = [len(other.results) for other in found.values() if other.areas & finding.areas and not other.extreme]
    return bool(finding.advice) and (finding.extreme or 3 * len(finding.results) >= max(rivals, default=0))


def _is_echo(finding: Finding, host: Finding) -> bool:
    """Of a fault that shows again by a route, after an update or on extreme cases, or that spoils other calls."""
    checks = {result.check for result in host.results}
    seen = tuple(result.failure.what for result in host.results if result.failure)
    again = all(result.failure and result.failure.what.endswith(seen) for result in finding.results)
    if finding.cause.endswith(f": {host.cause}") or (finding.areas == {"updates"} and again):
        return True
    if finding.areas == {"aliasing"} and repeat.name in checks and host.areas != {"aliasing"}:
        return len(finding.cases) < len(host.cases)
    if host.areas == {"aliasing"}:
        return not finding.advice and len(finding.cases) <= 2
    return finding.extreme and finding.areas == host.areas and finding.results[0].by_route


def _follows(finding: Finding, host: Finding, named: bool) -> bool:
    shared = len(finding.cases & host.cases) / (len(finding.cases) or 1)
    if BRINGS.get(host.cause) == finding.cause:
        return True
    if _is_echo(finding, host):
        return True
    if finding.cause == SCALE and not host.advice:
        # it is not the scale, if ordinary cases fail in the same way
        return bool(finding.areas & host.areas) or shared >= OVERLAP
    if named:
        return shared >= 2 * OVERLAP
    if host.cause == SCALE and not finding.extreme and not finding.symptom:
        return False
    return (
        bool(finding.areas & host.areas)
        or shared >= OVERLAP
        or finding.symptom
        or (finding.extreme and not host.advice)
    )
