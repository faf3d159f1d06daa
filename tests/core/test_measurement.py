"""From measurements to verdicts."""

from math import inf, nan

import pytest

from lsi_audit.core.errors import Malformed, Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds, judge, worst


@pytest.mark.parametrize(
    ("pairs", "status", "margin"),
    [
        ([(1, 2), (1, 4)], "pass", 0.5),
        ([(2, 2)], "pass", 1),
        ([(0, 0)], "pass", 0),
        ([(1, 2), (2.002, 2)], "fail", 1.001),
        ([(1e-300, 0)], "fail", 1e16),
        ([(1, 2), (nan, 2)], "fail", 1e16),
        ([(inf, 2)], "fail", 1e16),
        ([(5, inf), (0, nan)], "undecided", None),
        ([], "undecided", None),
    ],
)
def test_verdicts(pairs, status, margin):
    verdict = judge(lambda: [Measurement("", *pair) for pair in pairs])
    assert (verdict.status, verdict.worst and verdict.worst.margin) == (status, margin)


@pytest.mark.parametrize(
    ("error", "status"), [(Refusal, "refused"), (Unsupported, "unsupported"), (Malformed, "undecided")]
)
@pytest.mark.parametrize("true", [True, False])
def test_an_interruption_spoils_a_pass_but_not_a_failure(error, status, true):
    def measure():
        yield holds("", true)
        raise error

    assert judge(measure).status == (status if true else "fail")


def test_the_worst_entry_is_the_worst_of_those_with_a_bound():
    assert worst("", [9, 1, 3, 0], [inf, 2, 4, 0]).margin == 0.75
    assert worst("", [9, nan], [1, 1]).margin == 1e16
    assert worst("", [nan, 0], [inf, 1]).margin == 0
    assert worst("", [], []).allowed == inf


def test_the_worst_entry_is_the_one_that_uses_most_of_its_bound():
    assert worst("", [1, 3], [2, 30]).observed == 1


def test_a_plain_statement_has_no_tolerance_and_no_unit():
    assert [(m.observed, m.allowed, m.exponent) for m in (holds("", True), holds("", False))] == [(0, 0, 0), (1, 0, 0)]
