"""The bounds of docs/tolerances.md, worked by hand, and their edges."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest

from lsi_audit import Case, Subject
from lsi_audit.cases.truth import solve
from lsi_audit.core.rounding import growth
from lsi_audit.run.examine import examine
from lsi_audit.trial.tolerance import Tolerance
from tests.zoo.base import Index, svd

EPS = 2.0**-52

pytestmark = pytest.mark.filterwarnings("ignore:divide by zero")


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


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


@pytest.mark.parametrize(("p", "weight"), [(-1, 4), (0.5, 2**0.5), (1, 1), (1.5, 0.75**0.5), (2, 0.75)])
def test_the_scaling_enters_the_bounds(p, weight):
    t = Tolerance(*trial(np.diag([0.75, 0.5, 0.25]), 2, [0.5, 0, 0], scaling=p))
    relative = (2 + abs(p - 1)) * weight * 1e-9
    assert [*t.projections(1e-9), t.documents(1e-9)] == close([relative * 0.5] * 2)


def test_each_cosine_has_the_bound_of_its_own_query_and_document():
    t = Tolerance(*trial(np.diag([0.75, 0.5]), 2, [0.5, 0], scaling=1))
    found = t.cosines(np.array([[3.0, 4.0]]), np.array([[2.0, 0, 0], [0, 0.25, 1e-2]]), 1e-3)
    assert found[0] == close([1e-3 / 5 + 1e-3 / 2, 1e-3 / 5 + 1e-3 / 0.25, inf])


def test_cosines_in_another_format_get_its_rounding():
    t = Tolerance(*trial(np.diag([0.75, 0.5]), 1, [0.5, 0], similarity_precision="float32"))
    assert (t.rounding, t.cosine_rounding) == (200 * EPS, 200 * 2.0**-23)


def test_the_error_of_the_oracle_is_not_held_against_the_subject():
    case, truth, subject = trial(np.diag([0.5, 0.25]), 1, [1, 0])
    assert Tolerance(case, replace(truth, error=1e-6), subject).delta == close(1e-6 + 100 * EPS)


@pytest.mark.parametrize(("error", "decides"), [(0.049, True), (0.051, False)])
def test_a_first_order_bound_is_used_up_to_a_tenth(error, decides):
    case, truth, subject = trial([[0.5]], 1, [1])
    t = Tolerance(case, replace(truth, error=error), subject)
    assert (t.decides, t.theta < inf, t.values[0] < inf) == (decides,) * 3


def test_a_cut_below_rounding_needs_no_gap():
    assert Tolerance(*trial(np.diag([0.5, EPS, EPS]), 2, [1, 0, 0])).reconstruction == close(102 * EPS)


def test_the_numerical_rank_leaves_out_what_a_subject_may_take_for_zero():
    matrix = np.diag([0.5, 1e-6, 6e-13, 4e-13])
    assert [Tolerance(*trial(matrix, 1, np.ones(4), precision=p)).numerical_rank for p in ("float64", "float32")] == [
        3,
        1,
    ]


@pytest.mark.parametrize(
    ("top", "p", "huge"),
    [(1016.3, 0, False), (1016.4, 0, True), (508.1, 2, False), (508.2, 2, True), (-1016.4, -1, True), (-inf, 0, False)],
)
def test_the_factors_may_overflow_within_a_factor_of_50_n(top, p, huge):
    """The edge is 1024 − log₂ 200 = 1016.36."""
    assert Tolerance(*trial([[2.0**top]], 1, [1], scaling=p)).huge_matrix == huge


@pytest.mark.parametrize(
    ("top", "p", "query", "huge"),
    [
        (500, 0, 1015.5, False),  # the query itself, whose size is rounded up to a power of two
        (500, 0, 1016.5, True),
        (-500.3, 0, 515.5, False),  # Σ⁻¹Uᵀq
        (-500.4, 0, 515.5, True),
        (100.3, 2, 915.5, False),  # ΣUᵀq
        (100.4, 2, 915.5, True),
        (508.1, 2, 0, False),  # the documents, Σ²Vᵀ
        (508.2, 2, 0, True),
        (1016.4, 0, 0, True),  # σ₁, which every query needs
        (-inf, 2, 1015.5, False),
    ],
)
def test_so_may_a_query(top, p, query, huge):
    t = Tolerance(*trial([[2.0**top]], 1, [2.0**query], scaling=p))
    assert list(t.huge_queries(t.format)) == [huge]


def test_underflow_is_counted_where_coordinates_are_stored():
    t = Tolerance(*trial([[2.0**1001]], 1, [2.0**-51], scaling=0))  # Σ⁻¹Uᵀq is 2⁻¹⁰⁵² times as large as it is seen
    assert t.projections(0) == close([200 * 2.0**-22])
    assert Tolerance(*trial([[2.0**-1061]], 1, [1], scaling=1)).documents(0) == close(200 * 2.0**-14)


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
    found = examine(Subject("x", lambda matrix, k: int("no")), case, truth, ["answer.given"]).outcomes["answer.given"]
    assert found.status == status
