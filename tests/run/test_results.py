"""From the verdicts on cases to a result, and from results to an exit code."""

import pytest

from lsi_audit.records.report import Agreement, Failure, Result
from lsi_audit.run.examine import Outcome
from lsi_audit.run.results import conclusion, summed


def result(*outcomes):
    return summed("mine", "check", "family", list(outcomes), size=lambda failure: len(failure.case))


def failed(margin, cause="cause", case="x"):
    fields = dict.fromkeys(Failure.__struct_fields__, "") | {
        "margin": margin,
        "cause": cause,
        "case": case,
        "severity": None,
    }
    return Outcome("fail", margin, failure=Failure(**fields))


@pytest.mark.parametrize(
    ("statuses", "status", "note"),
    [
        ("pass fail unsupported", "fail", ""),
        ("undecided pass unsupported", "pass", "why undecided"),
        ("refused undecided unsupported", "unsupported", "why unsupported"),
        ("undecided undecided refused", "undecided", "refused: why refused"),
        ("", "undecided", ""),
    ],
)
def test_one_failing_case_fails_a_result_and_only_a_passing_one_passes_it(statuses, status, note):
    found = result(*(Outcome(s, note=f"why {s}") for s in statuses.split()))
    assert (found.status, found.note) == (status, note)


def test_cases_are_counted():
    found = result(failed(3), *[Outcome("pass", 0.5)] * 2, *[Outcome("refused")] * 4, *[Outcome("undecided")] * 5)
    assert (found.name, found.margin) == ("check[family]", 3)
    assert (found.decided, found.failed, found.refused, found.undecided) == (3, 1, 4, 5)


@pytest.mark.parametrize(
    "failures",
    [
        [failed(999), failed(999), failed(1000, "rare", "chosen")],
        [failed(2, case="a larger case"), failed(2, case="chosen")],
    ],
)
def test_the_example_is_plain_and_then_small(failures):
    assert result(*failures).failure.case == "chosen"


@pytest.mark.parametrize(
    ("results", "code", "sentence"),
    [
        ("a oracle pass, b oracle pass, b other undecided", 0, "Passed: 2 pass, none fails."),
        ("a oracle pass, b oracle known", 0, "Passed: 1 pass, 1 known, none fails."),
        ("a oracle pass, b other fail", 1, "Failed: 1 of 2 results, for b."),
        (
            "a oracle pass, b oracle undecided, b other pass",
            3,
            "for b, nothing was decided.",
        ),
    ],
)
def test_exit_codes(results, code, sentence):
    found = [Result(s, "", check, "", status) for s, check, status in map(str.split, results.split(","))]
    gaps = {"b": "nothing was decided"} if "oracle undecided" in results else {}
    exit_code, verdict = conclusion(found, [Agreement("fine", 1, 0, 0, 0)], gaps)
    assert (exit_code, verdict.endswith(sentence)) == (code, True)


def test_oracles_that_disagree_accuse_nobody():
    failure, split = Result("a", "", "oracle", "", "fail"), [Agreement(name, 1, 1, 0, 1) for name in ("one", "two")]
    exit_code, verdict = conclusion([failure], split, {})
    assert (exit_code, "disagree (one)" in verdict) == (3, True)
