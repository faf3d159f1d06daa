"""From measurements to verdicts, and the bounds at their edges."""

from math import inf, nan

import numpy as np
import pytest

from lsi_audit import Case, Subject
from lsi_audit.errors import Malformed, Refusal, Unsupported
from lsi_audit.examination import examine
from lsi_audit.tolerance import Tolerance, growth
from lsi_audit.truth import solve
from lsi_audit.verdict import Measurement, holds, judge, worst
from tests.zoo.base import Index, svd

EPS = 2.0**-52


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


def trial(matrix, k, query, **claims):
    case = Case(np.array(matrix, dtype=float), k, np.array([query], dtype=float))
    return case, solve(case)[0], Subject("x", Index, **claims)


def test_the_bounds_are_those_of_the_manual():
    t = Tolerance(*trial(np.diag([0.75, 0.5, 0.25]), 2, [0.5, 0, 0], scaling=0, accuracy=0.1))
    delta, theta = 200 * EPS * 0.75, 600 * EPS
    found = [t.delta, t.theta, t.own_theta, t.reconstruction, *t.projections(t.theta), t.documents(t.theta)]
    assert found == pytest.approx([delta, theta, 2 * delta, 2 * delta, 3 * theta, 3 * theta], rel=1e-12, abs=0)
    assert list(t.values - [0.075, 0.05]) == pytest.approx([delta] * 2, rel=0.01, abs=0)
    assert t.true_cosines[0] == pytest.approx([7.5 * theta + 200 * EPS] * 2 + [inf], rel=1e-12, abs=0)
    assert [growth(shape) for shape in [(1, 1), (5, 64), (1000, 3)]] == pytest.approx([200, 3200, 8000])


def test_underflow_enters_the_bounds():
    t = Tolerance(*trial([[2.0**-1061]], 1, [2.0**-1051], scaling=1))
    assert t.delta == pytest.approx(200 * 2.0**-14, rel=1e-6)
    assert t.projections(0) == pytest.approx([400 * 2.0**-24])


def test_a_bound_that_says_nothing_decides_nothing():
    tie, noise = Tolerance(*trial(np.eye(2), 1, [1, 0])), Tolerance(*trial([[5e-324]], 1, [1]))
    assert (tie.theta, tie.reconstruction, noise.values[0]) == (inf, inf, inf)
    assert Tolerance(*trial(np.diag([0.5, 0]), 2, [1, 0])).reconstruction == 100 * EPS


@pytest.mark.parametrize(("planted", "status"), [(190, "pass"), (210, "fail")])
def test_a_planted_error_is_caught_from_delta_upwards(planted, status):
    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (1 + planted * EPS), vt

    case, truth, _ = trial(np.diag([2, 1]), 1, [1, 0])
    assert examine(Subject("x", fit), case, truth, ["spectrum.values"]).outcomes["spectrum.values"].status == status


@pytest.mark.parametrize(
    ("matrix", "k", "status"),
    [
        (np.diag([1e6, 1e-3]), 1, "fail"),
        (np.diag([1, 1 - 2e-6]), 1, "fail"),
        (np.diag([1, 1 - 5e-7]), 1, "refused"),
        (np.diag([2e6, 1]), 1, "refused"),
        (np.diag([1, 5e-4]), 1, "refused"),
        (np.diag([2, -1]), 1, "refused"),
        (np.diag([2, 1]), 2, "refused"),
        (np.diag(np.arange(1, 65)), 1, "fail"),
        (np.diag(np.arange(1, 66)), 1, "refused"),
    ],
)
def test_an_exception_is_a_fault_on_ordinary_cases_only(matrix, k, status):
    case, truth, _ = trial(matrix, k, np.ones(len(matrix)))
    found = examine(Subject("x", lambda matrix, k: 1 / 0), case, truth, ["answer.given"]).outcomes["answer.given"]
    assert found.status == status
