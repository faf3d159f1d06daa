"""One audit, from subjects to report. The command line and pytest both call `audit`."""

import dataclasses
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

from loky import cpu_count
from msgspec.structs import replace

from lsi_audit import reporting
from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.given import given_case
from lsi_audit.cases.recipes import PROFILES
from lsi_audit.checks import checks_for
from lsi_audit.checks.declaration import ORACLE
from lsi_audit.core import masking
from lsi_audit.core.case import Case
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.core.subject import Subject
from lsi_audit.files.labels import Labelled
from lsi_audit.files.matrices import digests
from lsi_audit.records.case import SavedCase
from lsi_audit.records.environment import command, environment, now
from lsi_audit.records.report import FOUND, GIVEN, CheckRecord, Report, Result, SubjectRecord, gravity
from lsi_audit.run import tasks
from lsi_audit.run.examples import with_examples
from lsi_audit.run.ledger import Ledger
from lsi_audit.run.preparation import introduce, solved, wanted
from lsi_audit.run.processes import Lane, Workers
from lsi_audit.run.results import conclusion
from lsi_audit.run.runner import Runner
from lsi_audit.run.selection import Selection, agreement, families_for, family_records
from lsi_audit.subjects.catalogue import BUILT_IN
from lsi_audit.subjects.loading import Target

FAIL_ON = {"wrong": 0, "imprecise": 1, "any": 2}  # the mildest severity that is red
SIGNS = "Its signs vary from call to call, so vectors from two fits cannot be compared or mixed."


def audit(
    *subjects: Subject | str,
    profile: str = "standard",
    seed: int = 0,
    name: str | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    claims: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    matrix: Any = None,
    rank: int | None = None,
    queries: Any = None,
    repeat: int = 1,
    explore: float = 0,
    fail_on: str = "any",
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
    if out is not None:
        reporting.withdraw(Path(out))
    masking.forget()
    jobs = min(cpu_count(), 8) if jobs is None else jobs
    selection = Selection.of(only, skip)
    if profile not in PROFILES:
        raise UsageError(f"no profile is named {profile!r}; there are {', '.join(PROFILES)}")
    if update_baseline and baseline is None:
        raise UsageError("--update-baseline needs --baseline FILE")
    if matrix is None and (rank is not None or queries is not None):
        raise UsageError("--rank and --queries need --matrix")
    if fail_on not in FAIL_ON:
        raise UsageError(f"fail_on must be one of {', '.join(FAIL_ON)}")
    if explore and matrix is not None:
        raise UsageError("--explore searches the generated families, so it cannot go with --matrix")
    if jobs < 0 or not (timeout is None or 0 < timeout < 1e6):
        raise UsageError("jobs must not be negative, and timeout must be a positive number of seconds")
    if name is not None and (len(subjects) > 1 or not name.strip()):
        raise UsageError("--name takes a name that is not empty, for one subject")
    targets = [Target.of(s, claims or {}, options or {}, isolated=jobs > 0) for s in subjects or ["reference"]]
    targets = [dataclasses.replace(target, name=name) for target in targets]
    notes: list[str] = []
    given = matrix if matrix is None or isinstance(matrix, Case) else given_case(matrix, rank, queries, notes)
    ledger = None if baseline is None else Ledger(Path(baseline), update_baseline, seed, profile, notes)
    inputs = digests(matrix, queries, Path(baseline) if baseline and Path(baseline).is_file() else None)
    if out is not None:
        reporting.check_directory(Path(out), baseline)
    if given and given.files is None and (out or baseline):
        given = dataclasses.replace(given, files={})

    results: list[Result] = []
    saved: dict[str, SavedCase] = {}
    threaded = bool(given and given.cells > 10**6)
    # Without isolation a subject may change the directory, which must not move the reports.
    with chdir("."), Workers(min(jobs, 1) if given else jobs, threaded) as workers:
        workers.start()
        introduced = introduce(targets, jobs, timeout)
        os.chdir(targets[0].home)
        records = [
            ledger.entered(one.record, target.command) if ledger else one.record
            for one, target in zip(introduced, targets, strict=True)
        ]
        if twice := [r.name for r in records if sum(r.name == other.name for other in records) > 1]:
            raise UsageError(f"two subjects are named {twice[0]!r}: audit them one at a time, each with its --name")
        families = wanted(records, selection, given)
        cases = {GIVEN: workers.map(solve, [given])} if given else solved(workers, families, profile, seed, progress)
        agreed = agreement(cases)
        for i, target in enumerate(targets if not any(a.disagreements for a in agreed) else []):
            own = {name: cases[name] for name in families if given or name in families_for(records[i].claims)}
            if ledger and not given and (findings := ledger.findings(records[i])):
                own[FOUND] = workers.map(solve, findings)
            runner = Runner(
                target,
                records[i],
                workers,
                own,
                selection,
                timeout,
                progress,
                2 * introduced[i].seconds,
                answered=introduced[i].answers,
                required=ledger.reach(records[i]) if ledger else {},
            )
            found = _judged(runner, ledger, repeat, explore, seed, notes)
            results += [replace(r, waived=r.status == "fail" and gravity(r.severity) > FAIL_ON[fail_on]) for r in found]
            saved |= {r.failure.case: SavedCase.of(runner.known_cases[r.failure.case].case) for r in found if r.failure}
            if FOUND in own:
                cases[FOUND] = cases.get(FOUND, []) + own[FOUND]
            records[i] = replace(
                records[i],
                value_error=max(runner.value_errors, default=None),
                remarks=records[i].remarks + [SIGNS] * (runner.signs_vary and not records[i].claims["signs"]),
                reach=runner.reach,
                stops=sorted(runner.stops.values()),
            )
            if runner.stalls:
                places = ", ".join(dict.fromkeys(runner.stalls))
                notes.append(
                    f"{records[i].name}: a hang in {places} did not recur in a fresh worker, and does not count."
                )
            workers.refresh()

    checks = checks_for(dict.fromkeys(route for record in records for route in record.routes))
    # A replay asks about one check, which need not be one against an oracle.
    deciding = {check.name for check in checks if check.oracle or isinstance(matrix, Case)}
    exit_code, verdict = conclusion([record.name for record in records], results, agreed, deciding)
    if ledger and update_baseline and exit_code != 3:
        ledger.write(saved)
    if out is not None:
        results = [_with_replay(result, records, Path(out), _reading(given, matrix, queries)) for result in results]
    report = Report(
        exit_code=exit_code,
        verdict=verdict,
        created=now(),
        seed=seed,
        profile=profile,
        only=list(selection.only),
        skip=list(selection.skip),
        environment=environment(),
        notes=notes,
        subjects=records,
        families=family_records(cases),
        checks=[
            CheckRecord(
                c.name, c.statement, c.tolerance, c.oracle, ORACLE if c.oracle else c.against, c.own_inputs, c.symptom
            )
            for c in checks
        ],
        agreement=agreed,
        results=results,
        cases=saved,
        fail_on=fail_on,
        command=command(built_in=all(target.label in BUILT_IN for target in targets)),
        files=inputs,
    )
    if out is not None:
        reporting.write(report, Path(out))
    return report


def solve(lane: Lane, case: Case) -> tasks.Solved:
    return lane.call(
        tasks.solve_case, case, True, FAMILIES[case.origin[0]].one_fit if case.origin else case.cells > 2_000_000
    )


def _judged(
    runner: Runner, ledger: Ledger | None, repeat: int, seconds: float, seed: int, notes: list[str]
) -> list[Result]:
    first = runner.run()
    if runner.first_error and not runner.answered:
        raise UsageError(
            f"{runner.record.name} answers no call of fit(matrix, k), so it cannot be judged: {runner.first_error}"
        )
    for attempt in range(1, repeat):
        first = first if any(result.red for result in first.results) else runner.run(attempt)
    if seconds:
        from lsi_audit.run.explore import explore

        ((findings, tried),) = runner.workers.map(lambda lane, _: explore(lane, runner, first, seconds, seed), [0])
        notes.append(f"{runner.record.name}: exploring tried {tried:,} more cases, and kept {len(findings)} that fail.")
        first = first.replacing(runner.add(FOUND, findings)) if findings else first
    shrink = partial(with_examples, runner, first)
    if ledger is None:
        return shrink(first.results)

    def selected(check: str, family: str) -> bool:
        return family in runner.cases and runner.selection.includes(check, family)

    ledger.keep(runner.record, [item.case for item in runner.cases.get(FOUND, [])])
    return ledger.judged(runner.record, first, runner.run, shrink, selected)


def _reading(given: Case | None, matrix: Any, queries: Any) -> str:
    """The options that let a replay read a user's own matrix again."""
    if given is None or given.files is None:
        return ""
    words: list[str] = []
    for option, table in (("--matrix", matrix), ("--queries", queries)):
        if table is not None:
            read = isinstance(table, Labelled) and table.path
            words += [option, str(table.path), *table.options] if read else [option, "FILE"]
    return " " + shlex.join(words)


def _with_replay(result: Result, records: list[SubjectRecord], out: Path, reading: str) -> Result:
    if result.failure is None:
        return result
    arguments = next(record.arguments for record in records if record.name == result.subject)
    path = shlex.quote(str(reporting.case_path(out, result.failure.case)))
    command = f"lsi-audit replay {path} {arguments}{reading} --only {result.check}"
    return replace(result, failure=replace(result.failure, replay=command))
