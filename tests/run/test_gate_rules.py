"""Each rule of docs/gate.md at its edge, with scripted passes in place of a subject."""

import random
from collections import Counter
from math import comb

import pytest
from msgspec.structs import replace

from lsi_audit import UsageError
from lsi_audit.gate.chance import Decision, Rate, decide
from lsi_audit.gate.passes import Pass, Rung
from lsi_audit.gate.recorded import Recorded
from lsi_audit.gate.rules import Gate
from lsi_audit.gate.survey import survey
from lsi_audit.gate.updating import changes, updated
from lsi_audit.records.baseline import Known, Standing
from lsi_audit.records.report import Result, Share
from tests.run.test_results import failed

CASES = 32


def one(failing=None, status="pass", refused=(), unsteady=False, cases=CASES):
    """A pass over the one result c[f]. `failing` has the margin of each case that fails."""
    failing = failing or {}
    margin = max(failing.values(), default=0)
    failure = failed(margin).failure if failing else None
    result = Result("mine", "c[f]", "c", "f", "fail" if failing else status, 0, len(failing), 0, 0, margin, "", failure)
    return Pass([result], {"c[f]": dict.fromkeys(range(cases), 0) | failing}, {"f": set(refused)}, set("f" * unsteady))


def first(count, margin=10):
    return dict.fromkeys(range(count), margin)


def known(size=10, count=1, **more):
    return Known("cause", size, count, "x", **more)


def standing(profile="standard", seed=0, **parts):
    return Standing(seed, profile, {"scaling": 1}, **parts)


def judged(before, now, later=lambda attempt: one(), profile="standard", seed=0):
    return Gate(Recorded.of(before), seed, profile, now, lambda attempt, names: later(attempt)).results()[0]


def recorded(script, old=None):
    found = survey(script(0), lambda attempt, names: script(attempt))
    return updated(old, standing(), found, [found.worst(result) for result in found.first.results])


def erratic(family="f", size=10):
    return standing(erratic=[family], known={f"d[{family}]": known(size, intermittent=True)}, passes={family: 12})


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
    found = judged(standing(then, known={"c[f]": known(10, 3)}), one(first(count, margin)), profile=now)
    assert (found.status, found.note.startswith("worse")) == ("fail" if red else "known", red)


def test_only_a_recorded_pass_can_be_lost():
    lost = [judged(standing(passed={"c": [family]}), one(status="undecided")).red for family in "fg"]
    assert lost == [True, False]


@pytest.mark.parametrize(
    ("now", "settings", "red"),
    [
        (["3", "5.1"], {}, False),
        (["3.2"], {}, False),
        (["5.2"], {}, True),
        (["5"], {}, True),
        (["5"], {"seed": 1}, False),
        (list("1234567"), {"seed": 1}, True),
        (["2"], {"profile": "deep"}, True),
        (["4"], {"profile": "deep"}, False),
    ],
)
def test_a_refusal_is_new_if_the_baseline_answered_that_case(now, settings, red):
    assert judged(standing(refused={"f": ["3", "5.1"]}), one(refused=now), **settings).red == red


@pytest.mark.parametrize(("period", "red"), [(2, False), (99, True)])
def test_where_things_come_and_go_a_lost_pass_or_a_refusal_must_last(period, red):
    before = standing(erratic=["g"], passed={"c": ["f"]}, refused={"f": []}, fickle=True)
    for now in (one(status="undecided"), one(refused=["1"])):
        assert judged(before, now, lambda attempt, now=now: now if attempt % period else one()).red == red


@pytest.mark.parametrize(
    ("size", "margin", "absent", "red"),
    [(10, 1000, 1, False), (10, 1000, 99, True), (10, 1001, 1, True), (1e10, 1e16, 1, False), (0.99e10, 1e16, 1, True)],
)
def test_in_an_erratic_family_a_new_failure_must_last_or_be_far_larger(size, margin, absent, red):
    now = one({7: margin})
    assert judged(erratic(size=size), now, lambda attempt: now if attempt < absent else one()).red == red


@pytest.mark.parametrize(("times", "unsteady", "red"), [(8, False, False), (99, False, True), (0, True, True)])
def test_in_a_stable_family_of_an_erratic_subject_it_must_come_back(times, unsteady, red):
    found = judged(erratic("g"), one({0: 5}, unsteady=unsteady), lambda n: one({0: 5} if n <= times else {}))
    assert (found.status, found.red) == ("fail" if red else "known", red)


def test_a_failure_on_many_more_cases_is_red_at_once():
    """Of 32 cases against none of 384 before, the chance is 4 · 10⁻⁴ for three, and 3 · 10⁻⁵ for four."""
    assert [judged(erratic(), one(first(count))).red for count in (3, 4)] == [False, True]


def test_fishers_test():
    assert Rate("", 3, 10, 0, 20).p_value == pytest.approx(comb(10, 3) / comb(30, 3))
    assert Rate("", 0, 10, 5, 20).p_value == 1


@pytest.mark.parametrize(("before", "added", "low", "high"), [(0.05, 0, 0, 0), (0.2, 0, 0, 0), (0.02, 0.1, 37, 40)])
def test_the_chance_of_each_kind_of_error(before, added, low, high):
    dice = random.Random(0)

    def at(rate):
        return lambda attempt: one({i: 10 for i in range(CASES) if dice.random() < rate}, unsteady=True)

    now = at(before + added * (1 - before))
    assert low <= sum(judged(recorded(at(before)), now(0), now).red for _ in range(40)) <= high


def test_the_notes_say_what_differs():
    def notes(entry):
        gate = Gate(Recorded.of(standing(seed=3, known={"c[f]": entry})), 0, "standard", one(refused=["1"]), None)
        return list(gate.notes(gate.results(), {"scaling": 0}))

    seed, claims, gone, refusals = notes(known())
    assert ("seed 3" in seed, claims[-7:], gone[-4:], "refus" in refusals) == (True, "scaling", "c[f]", True)
    assert notes(known(intermittent=True))[2].endswith("did not show in this run: 1")


@pytest.mark.parametrize(
    ("script", "passes", "varies"),
    [
        (lambda n: one(), 0, False),
        (lambda n: one({1: 10}), 4, False),
        (lambda n: one({} if n else {1: 10}), 4, False),
        (lambda n: one({} if n else {1: 10}, unsteady=True), 12, True),
        (lambda n: one({1: 10, 2: 10} if n == 4 else {1: 10}), 12, True),
        (lambda n: one({1: 16 if n == 2 else 10}), 12, True),
        (lambda n: one({n % 4: 10}, cases=4), 12, True),
    ],
)
def test_a_survey_goes_on_only_where_failures_vary(script, passes, varies):
    found = survey(script(0), lambda attempt, names: script(attempt))
    assert (len(found.later.get("f", [])), found.erratic) == (passes, set("f" * varies))


def test_a_survey_records_the_worst_pass_and_the_total():
    after = recorded(
        lambda n: one([{}, first(3, 5), {9: 123}][n] if n < 3 else {}, refused=["1"] * (n == 2), unsteady=True)
    )
    assert after.known == {"c[f]": known(120, 3, intermittent=True, cases=[0, 1, 2, 9], failures=4)}
    assert (after.erratic, after.passes, after.refused, after.fickle) == (["f"], {"f": 12}, {"f": ["1"]}, True)


def test_an_update_replaces_what_ran_and_keeps_the_rest():
    before = standing(known={"c[f]": known(reason="why"), "c[g]": known()}, passed={"d": ["f", "g"]}, erratic=["g"])
    after = recorded(lambda n: one(first(4, 123)), before)
    assert after.known == {"c[f]": known(120, 4, reason="why"), "c[g]": known()}
    assert (after.passed, after.erratic) == ({"d": ["f", "g"]}, ["g"])
    assert list(changes(before, after)) == ["has 1 results that are worse: c[f]"]


@pytest.mark.parametrize("unsteady", [True, False])
def test_an_intermittent_failure_is_dropped_only_once_its_family_is_steady(unsteady):
    after = recorded(
        lambda n: one(unsteady=unsteady), standing(erratic=["f"], known={"c[f]": known(intermittent=True)})
    )
    assert (list(after.known), after.erratic) == ((["c[f]"], ["f"]) if unsteady else ([], []))


def test_only_a_full_update_may_change_the_seed():
    assert recorded(lambda n: one(), standing(seed=1, passed={"c": ["f"]})).seed == 0
    with pytest.raises(UsageError, match="seed 1"):
        recorded(lambda n: one(), standing(seed=1, passed={"d": ["f"]}))


def test_a_large_family_gets_few_passes_and_a_steady_new_failure_in_it_is_still_red():
    before = recorded(lambda attempt: one({attempt: 10}, cases=200))
    assert (before.erratic, before.passes) == (["f"], {"f": 3})

    def now(attempt):
        return one({attempt: 10, 150: 10}, cases=200)

    assert judged(before, now(0), now).red
    assert not judged(before, one({50: 10}, cases=200), lambda attempt: one({50 + attempt: 10}, cases=200)).red


@pytest.mark.parametrize(
    ("shares", "red"),
    [([0.885] * 4, False), ([0.87] * 4, True), ([0.77, 0.97] * 2, False), ([0.59, 0.61] * 2, True), ([], True)],
    ids=["under 0.02", "over 0.02", "within its error", "beyond its error", "not measured"],
)
def test_an_overlap_may_fall_by_two_hundredths_or_four_standard_errors(shares, red):
    results = [Result("mine", f"{check}[f]", check, "f", "pass") for check in ("search.overlap", "c")]
    gate = Gate(
        Recorded.of(standing(overlap=Share(0.9, 0.001, 300))), 0, "standard", Pass(results, shares=shares), None
    )
    assert [result.red for result in gate.results()] == [red, False]


@pytest.mark.parametrize(("size", "reached", "red"), [(100, True, False), (100, False, True), (101, False, False)])
def test_only_a_size_that_was_reached_must_be_reached_again(size, reached, red):
    now = Pass(one().results, rungs=[Rung("f", "terms", size, reached)])
    assert judged(standing(reach={"terms": 100}), now).red == red


def test_the_chance_of_a_false_alarm_is_shared_among_the_rates():
    rate = Rate("", 8, 8, 0, 8)  # whose p-value is 1/12,870
    other = Rate("other", 0, 8, 0, 8)
    decisions = [decide(groups, 36)[0] for groups in ([[rate]], [[rate, other]], [[rate], [other]])]
    assert decisions == [Decision.WORSE, Decision.UNCHANGED, Decision.UNCHANGED]
    assert str(rate) == " in 0.0% of its trials, and now in 100.0%"


@pytest.mark.parametrize(("passes", "goes_on"), [(0, True), (3, True), (4, True), (12, False), (35, True), (36, False)])
def test_a_slight_rise_is_looked_at_again_only_so_often(passes, goes_on):
    assert (decide([[Rate("", 2, 8, 0, 8)]], passes)[0] is Decision.TOO_SOON) == goes_on  # p = 7/30


def passes_needed(before, now, later):
    attempts = []
    judged(before, now, lambda attempt: attempts.append(attempt) or later(attempt))
    return attempts


def test_a_failure_that_does_not_come_back_takes_four_further_passes_and_a_quiet_result_none():
    assert passes_needed(erratic(), one({7: 10}), lambda attempt: one()) == [1, 2, 3, 4]
    assert passes_needed(erratic(), one(), lambda attempt: one()) == []
    assert passes_needed(erratic(), one(status="unsupported", unsteady=True), lambda attempt: one()) == []


def test_a_far_larger_failure_in_a_later_pass_is_red():
    found = judged(erratic(), one({7: 10}), lambda attempt: one({3: 1e6} if attempt == 2 else {}))
    assert (found.red, found.margin) == (True, 1e6)


@pytest.mark.parametrize(("margin", "red"), [(4e6, False), (4.1e6, True)])
def test_a_steady_failure_of_an_erratic_subject_may_be_four_times_its_own_size(margin, red):
    before = replace(erratic(), known=erratic().known | {"c[f]": known(1e6, cases=[0], failures=12)})
    now = one({0: 1e6}, unsteady=True)
    assert judged(before, now, lambda attempt: one({0: margin}) if attempt == 1 else now).red == red


@pytest.mark.parametrize(
    ("case", "settings", "red"),
    [(1, {}, False), (2, {}, True), (2, {"seed": 1}, False), (2, {"profile": "deep"}, False)],
)
def test_a_steady_failure_on_another_case_is_new_only_where_the_cases_are_the_same(case, settings, red):
    entry = known(intermittent=True, cases=[1], failures=12)
    before = standing(erratic=["f"], known={"c[f]": entry}, passes={"f": 12})
    now = one({case: 10})
    assert judged(before, now, lambda attempt: now, **settings).red == red


@pytest.mark.parametrize(
    ("fickle", "erratic_families", "reds"), [(True, [], [True, False]), (False, ["g"], [False, True])]
)
def test_a_lost_pass_and_a_refusal_are_each_excused_only_by_their_own_kind(fickle, erratic_families, reds):
    before = standing(erratic=erratic_families, passed={"c": ["f"]}, refused={"f": []}, fickle=fickle)
    assert [judged(before, now).red for now in (one(status="undecided"), one(refused=["1"]))] == reds


@pytest.mark.parametrize(("case", "profile", "red"), [(31, "standard", True), (2, "deep", True), (3, "deep", False)])
def test_a_refusal_is_compared_on_all_of_the_cases_that_the_baseline_had(case, profile, red):
    assert judged(standing(refused={"f": []}), one(refused=[str(case)]), profile=profile).red == red


@pytest.mark.parametrize(("count", "red"), [(6, False), (7, True)])
def test_under_another_seed_twice_as_many_cases_and_two_may_be_refused(count, red):
    assert judged(standing(refused={"f": ["1", "2"]}), one(refused=map(str, range(count))), seed=1).red == red


@pytest.mark.parametrize(("errors", "red"), [(3.9, False), (4.1, True)])
def test_an_overlap_may_fall_by_just_four_standard_errors(errors, red):
    now = Pass([Result("mine", "search.overlap[f]", "search.overlap", "f", "pass")], shares=[0.9 - 0.02 * errors])
    assert judged(standing(overlap=Share(0.9, 0.02, 300)), now).red == red


def test_a_shorter_climb_turns_a_passing_result_red_and_says_why():
    results = [Result("mine", f"{status}[f]", status, "f", status) for status in ("unsupported", "pass")]
    now = Pass(results, rungs=[Rung("f", "terms", 100, False, "100 terms hang")])
    found = Gate(Recorded.of(standing(reach={"terms": 100})), 0, "standard", now, None).results()
    assert [(x.check, x.note[-14:]) for x in found if x.red] == [("pass", "100 terms hang")]


@pytest.mark.parametrize(("parts", "count"), [({}, 1), ({"reach": {}}, 0)])
def test_only_a_baseline_without_a_reach_is_said_to_lack_one(parts, count):
    now = Pass(one().results, rungs=[Rung("f", "terms", 100, False)])
    gate = Gate(Recorded.of(standing(**parts)), 0, "standard", now, None)
    assert ["reach" in note for note in gate.notes(gate.results(), {"scaling": 1})] == [True] * count


def test_each_further_pass_of_a_survey_runs_just_the_families_that_lack_one():
    def both(attempt):
        """The family f is erratic, and g is steady."""
        varying = one({attempt: 10})
        steady = Result("mine", "c[g]", "c", "g", "pass")
        return Pass([*varying.results, steady], varying.margins)

    asked = Counter()
    found = survey(both(0), lambda attempt, names: asked.update(names) or both(attempt))
    assert asked == {"c[f]": 12, "c[g]": 4}
    assert {family: len(passes) for family, passes in found.later.items()} == {"f": 12, "g": 4}


@pytest.mark.parametrize(("margin", "passes"), [(0.5, 0), (0.6, 4)])
def test_a_pass_near_its_bound_is_surveyed(margin, passes):
    near = Pass([Result("mine", "c[f]", "c", "f", "pass", margin=margin)], {"c[f]": {0: margin}})
    assert len(survey(near, lambda attempt, names: near).later.get("f", [])) == passes


def test_a_failure_that_every_nudge_brings_varies():
    assert survey(one({1: 10}), lambda attempt, names: one({1: 10, 2: 10})).erratic == {"f"}


@pytest.mark.parametrize(("cases", "passes"), [(99, 12), (100, 3)])
def test_a_family_is_large_from_a_hundred_cases(cases, passes):
    assert recorded(lambda attempt: one({attempt: 10}, cases=cases)).passes == {"f": passes}


def test_a_rate_is_shown_as_two_shares():
    assert str(Rate("it failed", 1, 4, 1, 10)) == "it failed in 10.0% of its trials, and now in 25.0%"
