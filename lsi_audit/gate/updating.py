"""A subject's new entry in the baseline, and what has changed in it."""

from collections.abc import Iterator
from typing import Any

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from lsi_audit.core.errors import UsageError
from lsi_audit.gate.passes import Pass, refuser, split
from lsi_audit.gate.recorded import GLANCE, WORSE, Recorded
from lsi_audit.gate.survey import Survey
from lsi_audit.records.baseline import Known, Standing
from lsi_audit.records.report import Result, Share

LISTED = 8  # results, for each kind of change


def updated(old: Standing | None, new: Standing, found: Survey, results: list[Result]) -> Standing:
    """`new` has the seed, the profile and the claims. Reasons are kept, and so are results that were not run."""
    before = old or new
    erratic = found.erratic
    ran = {result.name for result in results}
    families = {result.family for result in results}
    known = {name: entry for name, entry in before.known.items() if name not in ran}
    passed = {name for name in Recorded.of(before).passed if name not in ran}
    if (known or passed) and (before.seed, before.profile) != (new.seed, new.profile):
        raise UsageError(
            f"the baseline has seed {before.seed} and profile {before.profile}: use those, or update all of it"
        )
    for result in results:
        entry = before.known.get(result.name)
        if result.failure:
            known[result.name] = _known(result, entry.reason if entry else "", found, result.family in erratic)
        elif entry and entry.intermittent and result.family in found.unsteady:
            known[result.name] = entry  # its absence may be chance
        elif result.status == "pass":
            passed.add(result.name)
    erratic |= {split(name)[1] for name, entry in known.items() if entry.intermittent}
    erratic |= set(before.erratic) - families
    passes = {family: n for family, n in (before.passes or {}).items() if family in erratic or family not in families}
    passes |= {family: len(x) for family, x in found.later.items() if family in found.erratic or len(x) != GLANCE}
    by_check: dict[str, list[str]] = {}
    for check, family in sorted(map(split, passed)):
        by_check.setdefault(check, []).append(family)

    refused = dict(before.refused or {})
    fickle = bool(before.fickle) and bool(passed - ran)
    for result in found.first.results:
        first, *later = (one.refused.get(refuser(result), set()) for one in found.seen(result))
        refused[refuser(result)] = sorted(first.union(*later), key=float)
        fickle |= any(cases - first for cases in later)
    return replace(
        new,
        erratic=sorted(erratic),
        known=dict(sorted(known.items())),
        passed=by_check,
        passes=dict(sorted(passes.items())),
        refused=dict(sorted(refused.items())),
        unsteady=sorted((found.unsteady | (set(before.unsteady or ()) - families)) & erratic),
        fickle=fickle,
        reach=_reach(before, found.first),
        overlap=_rounded(found.first.overlap) or before.overlap,
    )


def changes(old: Standing | None, new: Standing) -> Iterator[str]:
    """What an update does to a subject's entry."""
    now = Recorded.of(new)
    if old is None:
        yield f"is new to the baseline, with {len(now.passed)} passes and {len(now.known)} known failures"
        return
    then = Recorded.of(old)
    worse = {
        name
        for name, before in then.known.items()
        if (after := now.known.get(name))
        and (
            after.size > WORSE * before.size
            or after.failed > 2 * before.failed + 2
            or before.is_milder_than(after.severity)
        )
    }
    groups = {
        "no longer pass": then.passed - now.passed,
        "are new known failures": now.known.keys() - then.known.keys(),
        "are worse": worse,
        "refuse more cases": {
            key for key, cases in now.refused.items() if set(cases) - set(then.refused.get(key, cases))
        },
        "no longer fail": then.known.keys() - now.known.keys(),
        "are new passes": now.passed - then.passed - then.known.keys(),
    }
    for what, names in groups.items():
        if names:
            more = ", …" if len(names) > LISTED else ""
            yield f"has {len(names)} results that {what}: {', '.join(sorted(names)[:LISTED])}{more}"
    if then.overlap and now.overlap and then.overlap.mean != now.overlap.mean:
        yield f"has an overlap of {now.overlap.mean}, and had {then.overlap.mean}"
    for noun, size in (then.reach or {}).items():
        if (reached := (now.reach or {}).get(noun, 0)) < size:
            yield f"now answers up to {reached:,} {noun}, and answered {size:,}"
    if claims := [claim for claim, value in old.claims.items() if new.claims.get(claim) != value]:
        yield f"has other claims: {', '.join(claims)}"


def _known(result: Result, reason: str, found: Survey, erratic: bool) -> Known:
    assert result.failure
    failing = [one.failing(result.name) for one in found.seen(result)]
    rates: dict[str, Any] = {"cases": sorted(set().union(*failing)), "failures": sum(map(len, failing[1:]))}
    return Known(
        result.failure.cause,
        float(f"{result.margin:.2g}"),
        result.failed,
        result.failure.case,
        found.varies(result),
        reason,
        result.severity or UNSET,
        **(rates if erratic else {}),
    )


def _reach(before: Standing, first: Pass) -> dict[str, int] | UnsetType:
    """That of this run, and the recorded one for a ladder that was not run."""
    if not first.rungs:
        return before.reach
    climbed = {rung.noun for rung in first.rungs}
    reach = {noun: size for noun, size in (before.reach or {}).items() if noun not in climbed}
    for rung in first.rungs:
        if rung.reached:
            reach[rung.noun] = max(rung.size, reach.get(rung.noun, 0))
    return dict(sorted(reach.items()))


def _rounded(share: Share | None) -> Share | None:
    return share and Share(round(share.mean, 3), round(share.error, 4), share.queries)
