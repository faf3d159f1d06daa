"""Associative search: the exact oracle against hand derivations, and the reference against the oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lsi_audit.strategies import cases
from lsi_ref import associative_search
from oracles import associate, associative_limit
from tests.facts import BLOCKS

FAKES_FORGETTING = [[1, 2], [5, 2]]  # Aᵀ = [[1, 5], [2, 2]] has the eigenvector (3, −1), with λ = 2 against 32


def unit(vector):
    return np.array(vector) / np.linalg.norm(vector)


@pytest.mark.parametrize("search", [associate, associative_search])
def test_the_worked_example_turns_at_a_quarter_a_step(search):
    for steps in (0, 1, 5, 300):
        found, ratio = search(BLOCKS, [1, 1, 1, 1], steps), 0.25**steps
        assert_allclose(found.query, unit([1, ratio] * 2), rtol=1e-12)
        assert_allclose(found.scores, unit([2, ratio] * 2), rtol=1e-12)


@pytest.mark.parametrize("search", [associate, associative_search])
def test_a_search_vanishes_at_once_or_never(search):
    start, later, zero = (search([[1], [1]], query, t) for query, t in [([1, -1], 0), ([1, -1], 1), ([0, 0], 0)])
    assert_allclose(start.query, unit([1, -1]))
    assert start.scores is later.query is later.scores is zero.query is zero.scores is None


@pytest.mark.parametrize(
    ("matrix", "query", "limit", "rate", "share"),
    [
        (BLOCKS, [1, 1, 1, 1], [1, 0, 1, 0], 1 / 4, 0.5**0.5),
        (np.diag([2, 1]), [0, 1], [0, 1], 0, 1),
        ([[2, 1], [1, 2]], [1, -1], [1, -1], 0, 1),
        (np.eye(2), [3, 4], [3, 4], 0, 1),
        (np.diag([3, 2, 1]), [1, 2, 2], [1, 0, 0], 4 / 9, 1 / 3),
        (FAKES_FORGETTING, [3, -1], [3, -1], 0, 1),
        ([[3, 0, 0], [0, 2, 0], [0, 0, 1], [0, 0, 0]], [0, 3, 4, 12], [0, 1, 0, 0], 1 / 4, 3 / 13),
    ],
)
def test_the_limit_is_the_highest_eigenspace_touched(matrix, query, limit, rate, share):
    found = associative_limit(matrix, query)
    assert_allclose([*found.query, found.rate, found.share], [*unit(limit), rate, share], atol=1e-15)
    assert_allclose(found.scores, unit(np.transpose(matrix) @ limit), atol=1e-15)


def test_a_vanishing_search_has_no_limit():
    assert associative_limit([[1], [1]], [1, -1]) is None


def test_cancellation_is_measured():
    assert associate([[2, 1], [1, 2]], [1, -1], 2).cancellation == pytest.approx((81, 243))
    assert associate([[2, 1], [1, 2]], [1, 0], 2).cancellation == (1, 1)
    assert associate([[1], [1]], [1, -1], 1).cancellation == (np.inf, np.inf)


def test_rounding_is_not_passed_off_as_forgetting():
    assert_allclose(associative_search(FAKES_FORGETTING, [3, -1], 4).query, unit([3, -1]), atol=1e-8)
    with pytest.raises(FloatingPointError):
        associative_search(FAKES_FORGETTING, [3, -1], 15)


def test_without_cancellation_any_number_of_steps_is_fine():
    assert list(associative_search(np.diag([2, 1]), [0, 1], 3000).query) == [0, 1]
    assert list(associative_search(np.diag([2, 1]), [1, 1], 3000).query) == [1, 0]


def test_a_signed_search_that_converges_is_answered():
    matrix, query = [[3, -1, 2], [1, 2, -2], [2, 2, 1]], [1, 0, 0]
    assert_allclose(associative_search(matrix, query, 500).query, associate(matrix, query, 500).query, atol=1e-8)


def test_a_part_that_underflows_and_would_dominate_is_not_lost_in_silence():
    with pytest.raises(FloatingPointError):
        associative_search(np.diag([2, 1]), [1e-300, 1e300], 2000)


@pytest.mark.parametrize("steps", [-1, 1.0, True])
def test_steps_is_a_count(steps):
    with pytest.raises(ValueError, match="steps"):
        associative_search(BLOCKS, [1, 1, 1, 1], steps)


@given(cases("counts", "signed", "graded"), st.integers(0, 40))
def test_the_reference_is_right_or_raises(case, steps):
    query = case.queries[2]
    try:
        found = associative_search(case.matrix, query, steps)
    except FloatingPointError:
        assert min(case.matrix.min(), query.min()) < 0
        return
    exact = associate(case.matrix, query, steps)
    for x, y in [(found.query, exact.query), (found.scores, exact.scores)]:
        assert x is y is None or np.linalg.norm(x - y) <= 2e-8
