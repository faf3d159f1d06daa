"""From the verdicts on single cases to results, and from results to the verdict on a run."""

from collections import Counter
from collections.abc import Callable, Mapping

from lsi_audit.checks import Check
from lsi_audit.core.stages import Stage, as_shown
from lsi_audit.model.tracing import QUERY_STAGES
from lsi_audit.records.report import REFUSED, Agreement, Effect, Failure, Result, Status, SubjectRecord, gravity
from lsi_audit.run.examine import Outcome

PLAIN = 1000  # a margin that needs no second look: an example keeps it if it can


def summed(subject: str, check: str, family: str, outcomes: list[Outcome], size: Callable[[Failure], int]) -> Result:
    """One check on one family. Its example is grave and plain, on the smallest case."""
    count = Counter(outcome.status for outcome in outcomes)
    precedence: list[Status] = ["fail", "pass", "unsupported"]
    status: Status = next((status for status in precedence if count[status]), "undecided")
    explaining = "refused" if count["refused"] else "undecided"
    if status == "unsupported":
        explaining = status
    notes = Counter(outcome.note for outcome in outcomes if outcome.status == explaining and outcome.note)
    note = max(notes, key=notes.__getitem__, default="")
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    effects = [outcome.effect for outcome in outcomes if outcome.effect]
    return Result(
        subject=subject,
        name=f"{check}[{family}]",
        check=check,
        family=family,
        status=status,
        decided=count["pass"] + count["fail"],
        failed=count["fail"],
        undecided=count["undecided"],
        refused=count["refused"],
        margin=max((outcome.margin for outcome in outcomes if outcome.margin is not None), default=None),
        note=REFUSED + note if explaining == "refused" else note,
        failure=min(failures, key=lambda f: (gravity(f.severity), f.margin < PLAIN, size(f)), default=None),
        effect=sum(effects, Effect()) if effects else None,
        seconds=round(sum(outcome.seconds for outcome in outcomes), 3),
    )


def unjudged(subject: SubjectRecord, results: list[Result], checks: Mapping[str, Check], is_replay: bool) -> str | None:
    """Why a pass would mean nothing: what users get, the last stage, was held against no right answer."""
    decided = [checks[x.check] for x in results if x.status in ("pass", "known", "fail") and x.check in checks]
    if is_replay and decided:  # it asks about one check, which need not be one against an oracle
        return None
    if not any(check.oracle for check in decided):
        if subject.overlap and subject.claims.get("overlap") is None:
            return f"an overlap of {subject.overlap.mean:.3f} was measured, and none is claimed: pass --overlap"
        return "none of its answers could be held against a right one"

    def stage(check: Check) -> Stage:
        return as_shown(check.stage, subject.stages)

    # With --only, that is the last of the stages that were asked about.
    applying = [checks[x.check] for x in results if x.check in checks and (x.applies or x.undecided)]
    asked = {stage(check) for check in applying if check.oracle}
    last = next((one for one in reversed(QUERY_STAGES) if one in asked and one in subject.stages), None)
    if last is None:
        return None
    on_factors = any(check.oracle and check.stage.place < last.place for check in decided)
    if any(stage(check) is last and (check.oracle or (check.relative and on_factors)) for check in decided):
        return None
    return f"its last stage, {last}, was held against no right answer"


def conclusion(results: list[Result], agreed: list[Agreement], gaps: Mapping[str, str]) -> tuple[int, str]:
    """The exit code and its sentence. `gaps` says why a subject was not judged."""
    if split := [a.name for a in agreed if a.disagreements]:
        return 3, f"The oracles disagree ({split[0]}). That is a fault in lsi-audit, so no subject was judged."
    if red := [result for result in results if result.red]:
        names = ", ".join(dict.fromkeys(result.subject for result in red))
        return 1, f"Failed: {len(red)} of {len(results)} results, for {names}."
    if gaps:
        return 3, f"Undecided: nothing fails, but {'; '.join(f'for {name}, {why}' for name, why in gaps.items())}."
    count = Counter(result.status for result in results)
    if mild := count["fail"]:
        return 0, f"Passed: {count['pass']} pass, and {mild} fail more mildly than --fail-on."
    known = f" {count['known']} known," if count["known"] else ""
    return 0, f"Passed: {count['pass']} pass,{known} none fails."
