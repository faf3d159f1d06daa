"""One audit, from subjects to report. The command line and pytest both call `audit`."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from loky import cpu_count
from msgspec.structs import replace

from lsi_audit import reporting, worker
from lsi_audit.baseline import Baseline, Standing, read_baseline, write_baseline
from lsi_audit.case import Case
from lsi_audit.checks import checks_for
from lsi_audit.environment import environment
from lsi_audit.errors import UsageError
from lsi_audit.families import FAMILIES
from lsi_audit.files.cases import SavedCase
from lsi_audit.gate import Gate
from lsi_audit.isolation import Died, Lane, Workers
from lsi_audit.plan import GIVEN, Cases, Selection, agreement, family_records, given_case
from lsi_audit.recipes import PROFILES
from lsi_audit.record import CheckRecord, Report, Result, SubjectRecord
from lsi_audit.runner import Progress, Runner, default_timeout
from lsi_audit.subject import Subject
from lsi_audit.subjects.loading import Target
from lsi_audit.summary import conclusion


def audit(
    *subjects: Subject | str,
    profile: str = "standard",
    seed: int = 0,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    claims: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    matrix: Any = None,
    rank: int | None = None,
    queries: Any = None,
    repeat: int = 1,
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress = lambda stage, total: None,
) -> Report:
    """Audit each subject: a `Subject`, or a name as on the command line. The default is the reference.

    The arguments are the options of `lsi-audit run`, except that `matrix` and `queries` (terms × queries) are
    arrays, and that nothing is written unless `out` is given. `matrix` may also be a `Case`.
    The cases are tried up to `repeat` times, until something fails.
    Wrong usage raises `UsageError`.
    """
    jobs = min(cpu_count(), 8) if jobs is None else jobs
    selection = Selection.of(only, skip)
    if profile not in PROFILES:
        raise UsageError(f"no profile is named {profile!r}; there are {', '.join(PROFILES)}")
    if update_baseline and baseline is None:
        raise UsageError("--update-baseline needs --baseline FILE")
    if matrix is None and (rank is not None or queries is not None):
        raise UsageError("--rank and --queries need --matrix")
    if jobs < 0 or not (timeout is None or 0 < timeout < 1e6):
        raise UsageError("jobs must not be negative, and timeout must be a positive number of seconds")
    targets = [Target.of(s, claims or {}, options or {}, isolated=jobs > 0) for s in subjects or ["reference"]]
    given = matrix if matrix is None or isinstance(matrix, Case) else given_case(matrix, rank, queries)
    old = Baseline() if baseline is None else read_baseline(Path(baseline), may_be_new=update_baseline)
    if out is not None:
        reporting.check_directory(Path(out), baseline)

    results: list[Result] = []
    saved: dict[str, SavedCase] = {}
    notes: list[str] = []
    standings = dict(old.subjects)
    with Workers(min(jobs, 1) if given else jobs, threaded=bool(given and given.matrix.size > 10**6)) as workers:
        records = introduce(targets, jobs, timeout)
        cases = _solved(workers, records, selection, given, profile, seed, progress)
        agreed = agreement(cases)
        for i, target in enumerate(targets if not any(a.disagreements for a in agreed) else []):
            runner = Runner(target, records[i], workers, cases, selection, timeout, progress)
            gate = None if baseline is None else Gate(runner, seed, profile)
            found = _judged(runner, repeat, gate, standings, update_baseline, notes)
            results += found
            saved |= {r.failure.case: SavedCase.of(runner.known_cases[r.failure.case].case) for r in found if r.failure}
            records[i] = replace(runner.record, value_error=max(runner.value_errors, default=None))
            workers.refresh()

    checks = checks_for(dict.fromkeys(route for record in records for route in record.routes))
    # A replay asks about one check, which need not be one against an oracle.
    deciding = {check.name for check in checks if check.oracle or isinstance(matrix, Case)}
    exit_code, verdict = conclusion([record.name for record in records], results, agreed, deciding)
    report = Report(
        exit_code=exit_code,
        verdict=verdict,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=seed,
        profile=profile,
        only=list(selection.only),
        skip=list(selection.skip),
        environment=environment(),
        notes=notes,
        subjects=records,
        families=family_records(cases),
        checks=[CheckRecord(c.name, c.statement, c.tolerance, c.oracle) for c in checks],
        agreement=agreed,
        results=results if out is None else [_with_replay(result, records, Path(out)) for result in results],
        cases=saved,
    )
    if baseline is not None and update_baseline and exit_code != 3:
        write_baseline(Path(baseline), standings, old.cases | saved)
    if out is not None:
        reporting.write(report, Path(out))
    return report


def introduce(targets: list[Target], jobs: int, timeout: float | None) -> list[SubjectRecord]:
    """Load each subject in a process of its own, before any other work, and read its claims."""

    def one(lane: Lane, target: Target) -> SubjectRecord:
        try:
            record = lane.call(worker.introduce, target)
        except Died as died:
            raise UsageError(f"cannot load {target.label}: {died}") from None
        try:
            scaling, source = lane.call(worker.probe, target, timeout or default_timeout(0))
        except Died:
            scaling, source = 0.0, record.scaling_source  # the checks will meet the same end, and record it
        lane.stop()
        claims = record.claims | {"scaling": float(scaling)}
        return replace(record, claims=claims, scaling_source=source, arguments=target.arguments)

    with Workers(min(jobs, len(targets))) as workers:
        records = workers.map(one, targets)
    names = [record.name for record in records]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two subjects are named {twice[0]!r}")
    return records


def _solved(
    workers: Workers,
    records: list[SubjectRecord],
    selection: Selection,
    given: Case | None,
    profile: str,
    seed: int,
    progress: Progress,
) -> Cases:
    """The cases and their right answers, once for all subjects and in processes that hold none of them."""
    routes = {route for record in records for route in record.routes}
    everything = [GIVEN] if given else list(FAMILIES)
    families = [family for family in everything if selection.checks(routes, family)]
    idle = [glob for glob in selection.only if not any(Selection([glob]).checks(routes, f) for f in everything)]
    if idle or not families:
        what = f"--only {idle[0]!r} gives" if idle else "--only and --skip leave"
        raise UsageError(f"{what} nothing to run; `lsi-audit list` shows the names")
    if given:
        return {GIVEN: workers.map(lambda lane, case: lane.call(worker.solve_case, case), [given])}
    todo = [(family, index) for family in families for index in range(FAMILIES[family].size(profile))]

    def solve(lane: Lane, item: tuple[str, int]) -> worker.Solved:
        solved = lane.call(worker.solve_sample, item[0], seed, item[1])
        progress("oracles", len(todo))
        return solved

    cases: Cases = {family: [] for family in families}
    for (family, _), solved in zip(todo, workers.map(solve, todo), strict=True):
        cases[family].append(solved)
    return cases


def _judged(
    runner: Runner, repeat: int, gate: Gate | None, standings: dict[str, Standing], update: bool, notes: list[str]
) -> list[Result]:
    """One subject's results. An update also changes its entry in `standings`."""
    name = runner.record.name
    if gate and name in standings and not update:
        gate.hold_scaling(standings[name])
    results = runner.run()
    for attempt in range(1, repeat):
        results = results if any(result.red for result in results) else runner.run(attempt)
    if gate and update:
        results, varying = gate.survey(results)
        results = runner.shrink(results)
        standings[name] = gate.updated(standings.get(name), results, varying)
    if gate and name in standings:
        results, remarks = gate.apply(standings[name], results)
        notes += remarks
    elif gate:
        notes.append(f"{name} is not in the baseline, which has: {', '.join(standings) or 'no subject'}.")
    return runner.shrink(results)


def _with_replay(result: Result, records: list[SubjectRecord], out: Path) -> Result:
    if result.failure is None:
        return result
    arguments = next(record.arguments for record in records if record.name == result.subject)
    path = shlex.quote(str(reporting.case_path(out, result.failure.case)))
    command = f"lsi-audit replay {path} {arguments} --only {result.check}"
    return replace(result, failure=replace(result.failure, replay=command))
