"""One audit, from subjects to report. The command line and pytest both call `audit`."""

import dataclasses
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from loky import cpu_count
from msgspec.structs import replace

from lsi_audit import reporting
from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.given import given_case
from lsi_audit.checks import Check, checks_for
from lsi_audit.checks.declaration import ORACLE
from lsi_audit.core import masking
from lsi_audit.core.case import Case
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.files.labels import Labelled
from lsi_audit.files.matrices import digests
from lsi_audit.files.texts import Texts
from lsi_audit.gate.ledger import Ledger
from lsi_audit.model.subject import Subject
from lsi_audit.records.environment import command, environment, now
from lsi_audit.records.report import FOUND, GIVEN, CheckRecord, Report, Result, SubjectRecord
from lsi_audit.run import tasks
from lsi_audit.run.alerts import Alerts
from lsi_audit.run.judging import Judged, judge, judged_so_far
from lsi_audit.run.preparation import Introduction, introduce, solved, wanted
from lsi_audit.run.processes import Lane, Workers
from lsi_audit.run.results import conclusion, unjudged
from lsi_audit.run.runner import Runner
from lsi_audit.run.selection import Cases, Selection, agreement, family_records, share_of
from lsi_audit.run.settings import FAIL_ON, Settings
from lsi_audit.subjects.catalogue import BUILT_IN
from lsi_audit.subjects.loading import Target

MOST_JOBS = 8
PARTIAL = "Undecided: the audit was interrupted, so this report is partial."


class Interrupted(KeyboardInterrupt):
    """An audit was, and `report` has what it had found."""

    def __init__(self, report: Report) -> None:
        self.report = report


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
    fail_on: str | None = None,
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress = lambda stage, total: None,
    alert: Callable[[str], None] = lambda sentence: None,
) -> Report:
    """Audit each subject: a `Subject`, or a name as on the command line. The default is the reference.

    The arguments are the options of `lsi-audit run`, except that `matrix` and `queries` (terms × queries) are
    arrays or texts, and that nothing is written unless `out` is given. `matrix` may also be a `Case`.
    The cases are tried up to `repeat` times, until something fails.
    `alert` is told of a failure as soon as it is certain. Wrong usage raises `UsageError`.
    A `KeyboardInterrupt` goes on as `Interrupted`, once the partial report is written.
    """
    masking.forget()
    if out is not None:
        reporting.withdraw(Path(out))
        reporting.check_directory(Path(out), baseline)
    settings = Settings(
        profile=profile,
        seed=seed,
        selection=Selection.of(only, skip),
        repeat=repeat,
        explore=explore,
        fail_on=fail_on,
        baseline=None if baseline is None else Path(baseline),
        update_baseline=update_baseline,
        out=None if out is None else Path(out),
        jobs=min(cpu_count(), MOST_JOBS) if jobs is None else jobs,
        timeout=timeout,
        progress=progress,
        alert=alert,
    )
    notes: list[str] = []
    targets = _targets(subjects or ["reference"], name, claims or {}, options or {}, isolated=settings.jobs > 0)
    given = _given(matrix, rank, queries, settings, notes)
    ledger = None if baseline is None else Ledger(Path(baseline), update_baseline, seed, profile, notes)
    inputs = digests(matrix, queries, settings.baseline if settings.baseline and settings.baseline.is_file() else None)

    judged, cases, is_partial = _judge_all(targets, given, settings, ledger, notes)
    report = _report(judged, cases, settings, notes, is_replay=isinstance(matrix, Case))
    if is_partial:
        report = replace(report, partial=True, exit_code=130, verdict=PARTIAL)
    if ledger and update_baseline and report.exit_code in (0, 1):
        ledger.write(report.cases)
    report = replace(report, files=inputs, command=command(all(target.label in BUILT_IN for target in targets)))
    if settings.out is not None:
        reading = _reading(given, matrix, queries)
        results = [_with_replay(result, report.subjects, settings.out, reading) for result in report.results]
        report = replace(report, results=results)
        reporting.write(report, settings.out)
    if is_partial:
        raise Interrupted(report)
    return report


def _targets(
    subjects: Sequence[Subject | str],
    name: str | None,
    claims: Mapping[str, Any],
    options: Mapping[str, Any],
    isolated: bool,
) -> list[Target]:
    if name is not None and (len(subjects) > 1 or not name.strip()):
        raise UsageError("--name takes a name that is not empty, for one subject")
    return [dataclasses.replace(Target.of(subject, claims, options, isolated), name=name) for subject in subjects]


def _given(matrix: Any, rank: int | None, queries: Any, settings: Settings, notes: list[str]) -> Case | None:
    """The user's own case, if there is one."""
    if matrix is None:
        if rank is not None or queries is not None:
            raise UsageError("--rank and --queries need --matrix")
        return None
    if settings.explore:
        raise UsageError("--explore searches the generated families, so it cannot go with --matrix")
    case = matrix if isinstance(matrix, Case) else given_case(matrix, rank, queries, notes)
    if case.files is None and (settings.out or settings.baseline):
        return dataclasses.replace(case, files={})  # so that its entries are not written
    return case


def _judge_all(
    targets: list[Target], given: Case | None, settings: Settings, ledger: Ledger | None, notes: list[str]
) -> tuple[list[Judged], Cases, bool]:
    """Each subject's results, the cases, and whether that was interrupted."""
    jobs = min(settings.jobs, 1) if given else settings.jobs
    # Without isolation a subject may change the directory, which must not move the reports.
    with (
        chdir("."),
        Workers(jobs, threaded=bool(given and given.cells > 10**6)) as workers,
        Workers(min(settings.jobs, len(targets))) as probers,
    ):
        workers.start()
        # The right answers are found in processes that hold no subject, unless it is one of our own.
        is_ours = len(targets) == 1 and targets[0].label in BUILT_IN and isinstance(targets[0].source, str) and jobs > 1
        introduced = _introduced(workers if is_ours else probers, targets, settings, ledger)
        records = [one.record for one in introduced]
        families = wanted(records, settings.selection, given)
        if given:
            cases = {GIVEN: workers.map(_solve, [given])}
        else:
            only_texts = all(record.claims["input"] == "texts" for record in records)
            cases = solved(workers, families, settings.profile, settings.seed, settings.progress, only_texts)
        if any(comparison.disagreements for comparison in agreement(cases)):
            return [Judged(record, [], {}) for record in records], cases, False

        # Importing a subject may take seconds. Another lane still sees its first call in a process.
        if len(targets) == 1 and jobs > 1 and not is_ours:
            workers.swap_a_lane(probers)
        probers.refresh()

        judged = []
        for target, one in zip(targets, introduced, strict=True):
            own = dict(cases) if given else share_of(cases, one.record.claims, settings.profile)
            if ledger and not given and (found_before := ledger.findings(one.record)):
                own[FOUND] = workers.map(_solve, found_before)
            runner = Runner(
                target,
                one.record,
                workers,
                own,
                settings.selection,
                settings.timeout,
                settings.progress,
                warm_up=2 * one.seconds,
                answered=one.answers,
                required=ledger.reach(one.record) if ledger else {},
                on_failure=Alerts(one.record, settings, ledger),
            )
            try:
                judged.append(judge(runner, settings, ledger, notes))
            except KeyboardInterrupt:  # before the workers are ended, which would look like crashes
                return [*judged, judged_so_far(runner, settings, ledger)], cases | own, True
            if FOUND in own:
                cases[FOUND] = cases.get(FOUND, []) + own[FOUND]
            workers.refresh()
    return judged, cases, False


def _introduced(
    probers: Workers, targets: list[Target], settings: Settings, ledger: Ledger | None
) -> list[Introduction]:
    """Each subject, under its name in the baseline."""
    introduced = introduce(probers, targets, settings.timeout)
    os.chdir(targets[0].home)
    if ledger:
        introduced = [
            dataclasses.replace(one, record=ledger.entered(one.record, target.spellings(one.record.name)))
            for one, target in zip(introduced, targets, strict=True)
        ]
    names = [one.record.name for one in introduced]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two subjects are named {twice[0]!r}: audit them one at a time, each with its --name")
    return introduced


def _solve(lane: Lane, case: Case) -> tasks.Solved:
    quick = FAMILIES[case.origin[0]].one_fit if case.origin else case.cells > 2_000_000
    return lane.call(tasks.solve_case, case, True, quick)


def _report(judged: list[Judged], cases: Cases, settings: Settings, notes: list[str], is_replay: bool) -> Report:
    records = [one.record for one in judged]
    results = [result for one in judged for result in one.results]
    checks = checks_for(dict.fromkeys(route for record in records for route in record.routes))
    agreed = agreement(cases)
    by_name = {check.name: check for check in checks}
    gaps = {one.record.name: why for one in judged if (why := unjudged(one.record, one.results, by_name, is_replay))}
    exit_code, verdict = conclusion(results, agreed, gaps)
    return Report(
        exit_code=exit_code,
        verdict=verdict,
        created=now(),
        seed=settings.seed,
        profile=settings.profile,
        only=list(settings.selection.only),
        skip=list(settings.selection.skip),
        environment=environment(),
        notes=notes,
        subjects=[replace(record, unjudged=gaps.get(record.name, "")) for record in records],
        families=family_records(cases),
        checks=[_record(check) for check in checks],
        agreement=agreed,
        results=results,
        cases={digest: case for one in judged for digest, case in one.examples.items()},
        fail_on=max((settings.fails_on(record) for record in records), key=FAIL_ON.__getitem__),
    )


def _record(check: Check) -> CheckRecord:
    against = ORACLE if check.oracle else check.against
    return CheckRecord(
        check.name,
        check.statement,
        check.tolerance,
        check.oracle,
        against,
        check.own_inputs,
        check.symptom,
        check.stage,
    )


def _reading(given: Case | None, matrix: Any, queries: Any) -> str:
    """The options that let a replay read a user's own matrix again."""
    if given is None or given.files is None:
        return ""
    words: list[str] = []
    for option, table in (("--matrix", matrix), ("--queries", queries)):
        if table is not None:
            is_from_a_file = isinstance(table, Labelled | Texts) and table.path
            words += [option, str(table.path) if is_from_a_file else "FILE", *getattr(table, "options", ())]
    return " " + shlex.join(words)


def _with_replay(result: Result, records: list[SubjectRecord], out: Path, reading: str) -> Result:
    if result.failure is None:
        return result
    arguments = next(record.arguments for record in records if record.name == result.subject)
    path = shlex.quote(str(reporting.case_path(out, result.failure.case)))
    command = f"lsi-audit replay {path} {arguments}{reading} --only {result.check}"
    return replace(result, failure=replace(result.failure, replay=command))
