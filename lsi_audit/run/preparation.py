"""Before any subject is judged: load each one, and find the right answers to the cases."""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from lsi_audit.cases.families import FAMILIES
from lsi_audit.core.case import Case
from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.records.case import MAX_DENSE
from lsi_audit.records.report import GIVEN, SubjectRecord
from lsi_audit.run import tasks
from lsi_audit.run.processes import Died, Lane, SecondTry, Workers
from lsi_audit.run.runner import default_timeout
from lsi_audit.run.selection import Cases, Selection, families_for
from lsi_audit.subjects.loading import Target

PARTS = 4  # of a family, each solved in one call


@dataclass(frozen=True)
class Introduction:
    record: SubjectRecord
    seconds: float  # that its first calls took
    answers: bool  # it answered some call of the probe


def introduce(workers: Workers, targets: list[Target], timeout: float | None) -> list[Introduction]:
    """Load each subject in a process of its own, before any other work. Read its claims, and time its first calls."""

    def one(lane: Lane, target: Target) -> Introduction:
        try:
            record = lane.call(tasks.introduce, target)
        except Died as died:
            raise UsageError(f"cannot load {target.label}: {died}") from None
        try:
            probe = partial(lane.call, tasks.probe, target, timeout or default_timeout(0))
            read, seconds = SecondTry("the probe", []).after_a_hang(probe)
        except Died:  # the checks will meet the same end, and record it
            read = {"claims": record.claims | {"scaling": float(record.claims["scaling"] or 0)}}
            seconds = 0
        if len(targets) > 1:
            lane.stop()
        answers = read.pop("answers", False)
        return Introduction(replace(record, arguments=target.arguments, **read), seconds, answers)

    return workers.map(one, targets)


def wanted(records: list[SubjectRecord], selection: Selection, given: Case | None) -> list[str]:
    """The families that the selection leaves for any of these subjects."""
    routes = {route for record in records for route in record.routes}
    offered = {name for record in records for name in families_for(record.claims)}
    everything = [GIVEN] if given else [name for name in FAMILIES if name in offered]
    families = [family for family in everything if selection.checks(routes, family)]
    idle = [glob for glob in selection.only if not any(Selection([glob]).checks(routes, f) for f in everything)]
    if idle or not families:
        what = f"--only {idle[0]!r} gives" if idle else "--only and --skip leave"
        raise UsageError(f"{what} nothing to run; `lsi-audit list` shows the names")
    if (
        given
        and given.written
        and given.asked is not None
        and (others := [r.name for r in records if r.claims["input"] != "texts"])
    ):
        raise UsageError(f"{others[0]} takes a matrix, and --matrix holds texts. If it takes texts, pass --input texts")
    if given and given.cells > MAX_DENSE and (dense := [r.name for r in records if r.claims["input"] != "sparse"]):
        raise UsageError(
            "{} gets its matrix dense, and {:,} × {:,} is over the limit of {:,} entries: pass --input sparse, "
            "or fit the index yourself and use `lsi-audit certify`".format(dense[0], *given.matrix.shape, MAX_DENSE)
        )
    return families


def solved(
    workers: Workers, families: list[str], profile: str, seed: int, progress: Progress, only_texts: bool
) -> Cases:
    """The cases and their right answers, once for all subjects and in processes that hold none of them."""
    sizes = {name: FAMILIES[name].size(profile, only_texts) for name in families}
    todo = []
    for name in reversed(families):  # the slowest first
        step = 1 if FAMILIES[name].rungs else min(-(-sizes[name] // PARTS), PARTS * tasks.BATCH)
        todo += [(name, range(start, min(start + step, sizes[name]))) for start in range(0, sizes[name], step)]

    def solve(lane: Lane, item: tuple[str, range]) -> list[tasks.Solved]:
        found = lane.call(tasks.solve_samples, item[0], seed, item[1])
        for _ in found:
            progress("oracles", sum(sizes.values()))
        return found

    cases: Cases = {name: [] for name in families}
    for (name, _), found in zip(todo, workers.map(solve, todo), strict=True):
        cases[name] += found
    return cases
