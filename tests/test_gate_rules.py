"""Each rule of docs/gate.md at its edge, with scripted results in place of a subject."""

from types import SimpleNamespace

import pytest

from lsi_audit import UsageError
from lsi_audit.baseline import Known, Standing
from lsi_audit.gate import Gate
from lsi_audit.plan import Selection
from lsi_audit.probe import PROBED
from lsi_audit.record import Result, SubjectRecord
from tests.test_summary import failed


def result(status, margin=None, count=1, check="c", family="f"):
    failure, count = (failed(margin).failure, count) if status == "fail" else (None, 0)
    return Result("mine", f"{check}[{family}]", check, family, status, failed=count, margin=margin, failure=failure)


def known(size=10, count=1, **more):
    return Known("cause", size, count, "x", **more)


def standing(profile="standard", seed=0, **parts):
    return Standing(seed, profile, {"scaling": 1}, **parts)


def gate(later=lambda attempt: [], profile="standard", unsteady=(), scaling=1, source="claimed", skip=()):
    """`later(attempt)` scripts the passes after the first."""

    def run(attempt, names):
        runner.asked.append((attempt, names))
        return [r for r in later(attempt) if r.name in names]

    record = SubjectRecord("mine", {"scaling": scaling}, source, [], {}, {}, "")
    runner = SimpleNamespace(
        record=record, run=run, asked=[], unsteady=set(unsteady), cases={"f": []}, selection=Selection(skip=skip)
    )
    return Gate(runner, 0, profile)


@pytest.mark.parametrize(
    ("margin", "count", "then", "now", "red"),
    [
        (40, 8, "standard", "standard", False),
        (41, 3, "standard", "standard", True),
        (10, 9, "standard", "standard", True),
        (10, 8, "standard", "quick", False),
        (10, 9, "standard", "quick", True),
        (10, 26, "quick", "standard", False),
        (10, 27, "quick", "standard", True),
    ],
)
def test_worse_is_four_times_the_size_or_more_than_twice_the_cases_and_two(margin, count, then, now, red):
    (found,), _ = gate(profile=now).apply(standing(then, known={"c[f]": known(10, 3)}), [result("fail", margin, count)])
    assert (found.status, found.note.startswith("worse")) == ("fail" if red else "known", red)


def test_only_a_recorded_pass_can_be_lost():
    results = [result("undecided"), result("pass", check="d"), result("unsupported", family="g")]
    found, notes = gate().apply(standing(passed={"c": ["f"], "d": ["f"]}), results)
    assert ([r.red for r in found], found[0].note.endswith("now undecided"), notes) == ([True, False, False], True, [])


def test_a_route_that_is_gone_is_red_wherever_it_would_have_run():
    passed = {"route.gone": ["f", "not run"], "route.here": ["f"], "route.skipped": ["f"], "c": ["f"]}
    found, _ = gate(skip=["route.skipped"]).apply(standing(passed=passed), [result("pass", check="route.here")])
    assert [(r.name, r.red) for r in found] == [("route.here[f]", False), ("route.gone[f]", True)]


@pytest.mark.parametrize(
    ("family", "size", "margin", "absent", "red"),
    [
        ("f", 10, 1000, 1, False),
        ("f", 10, 1000, 11, False),
        ("f", 10, 1000, 12, True),
        ("f", 10, 1001, 1, True),
        ("g", 10, 2, 1, True),
        ("f", 1e10, 1e16, 1, False),
        ("f", 0.99e10, 1e16, 1, True),
    ],
)
def test_in_an_erratic_family_a_new_failure_must_persist_or_be_far_larger(family, size, margin, absent, red):
    """It shows in the first pass, number 0, and in every later one but `absent`."""
    new = result("fail", margin, family=family)
    before = standing(erratic=["f"], known={"d[f]": known(size, intermittent=True), "e[f]": known(1e16)})
    (found,), _ = gate(lambda attempt: [new] * (attempt != absent)).apply(before, [new])
    assert (found.status, found.red) == ("fail" if red else "known", red)


def test_a_pass_may_come_and_go_there_too():
    before = standing(erratic=["f"], passed={"c": ["f"], "d": ["f"]})
    found, _ = gate().apply(before, [result("undecided"), result("pass", 0, check="d")])
    assert [(r.status, r.red, bool(r.note)) for r in found] == [("undecided", False, True), ("pass", False, False)]


def test_the_notes_say_what_differs():
    entries = {"c[f]": known(), "d[f]": known(intermittent=True), "e[f]": known()}
    results = [result("pass"), result("pass", check="d"), result("fail", 10, check="e")]
    seed, claims, gone, quiet = gate(scaling=0).apply(standing(seed=3, known=entries), results)[1]
    assert ("seed 3" in seed, claims.endswith(": scaling."), gone.endswith(": c[f]."), "1 known" in quiet) == (
        True,
    ) * 4


@pytest.mark.parametrize(("source", "scaling", "held"), [(PROBED, 0, 1), (PROBED, 1, 1), ("claimed", 0, 0)])
def test_only_a_probed_scaling_is_held(source, scaling, held):
    (mine := gate(scaling=scaling, source=source)).hold_scaling(standing())
    record = mine.runner.record
    assert (record.claims["scaling"], record.scaling_source == source) == (held, held == scaling)


def test_a_steady_failure_is_looked_at_twice_and_a_steady_pass_once():
    first = [result("fail", 10), result("pass", 0.5, family="g")]
    mine = gate(lambda attempt: first)
    assert (mine.survey(first), mine.runner.asked) == ((first, set()), [(1, ["c[f]"])])


def test_one_difference_is_a_variation():
    assert gate(lambda attempt: [result("fail", 11)]).survey([result("fail", 10)])[1] == {"c[f]"}


def test_a_survey_records_the_worst_of_five_passes():
    script = [
        result("pass", 0.5),
        result("fail", 5, 3),
        result("fail", 9, 1),
        result("undecided"),
        result("fail", 7, 2),
    ]
    mine = gate(lambda attempt: [script[attempt]], unsteady="f")
    (worst,), varying = mine.survey(script[:1])
    assert (worst.margin, worst.failed, varying, len(mine.runner.asked)) == (9, 3, {"c[f]"}, 4)


def test_an_update_replaces_what_ran_and_keeps_the_rest():
    entries = {"c[f]": known(reason="why"), "fixed[f]": known(), "c[g]": known(), "route.gone[f]": known()}
    before = standing(known=entries, passed={"d": ["f", "g"]})
    results = [result("fail", 123, 4), result("pass", check="fixed"), result("undecided", check="d")]
    after = standing(known={"c[f]": known(120, 4, reason="why"), "c[g]": known()}, passed={"d": ["g"], "fixed": ["f"]})
    assert gate(unsteady="f").updated(before, results, set()) == after


@pytest.mark.parametrize(("unsteady", "kept"), [("f", True), ("", False)])
def test_an_intermittent_failure_is_dropped_only_once_its_family_is_steady(unsteady, kept):
    before = standing(erratic=["f"], known={"c[f]": known(intermittent=True)})
    after = gate(unsteady=unsteady).updated(before, [result("pass")], set())
    assert after == (before if kept else standing(passed={"c": ["f"]}))


def test_a_failure_that_varies_marks_the_unsteady_families_as_erratic():
    results = [result("fail", 10), result("pass", family="g"), result("pass", family="calm now")]
    after = gate(unsteady="g").updated(standing(erratic=["calm now", "not run"]), results, {"c[f]"})
    assert (after.erratic, after.known["c[f]"].intermittent) == (["f", "g", "not run"], True)


def test_only_a_full_update_may_change_the_seed():
    before = standing(seed=1, passed={"c": ["f"]})
    assert gate().updated(before, [result("pass")], set()).seed == 0
    with pytest.raises(UsageError, match="seed 1"):
        gate().updated(before, [], set())


def test_a_scaling_that_was_only_assumed_is_not_recorded():
    assert gate(source="factors only").updated(None, [], set()).claims == {}
