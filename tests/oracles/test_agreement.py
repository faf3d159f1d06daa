"""The oracles agree, and each comparison between them can fail."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from flint import fmpq_poly
from hypothesis import given
from mpmath import mp

import oracles
from lsi_audit.strategies import cases
from oracles import agreement, bidiagonal, blocks, closed_form, cross_check, mpmath_svd
from tests.oracles.test_closed_forms import FORMS

pytestmark = pytest.mark.usefixtures("many_digits")


def test_a_wrong_value_is_seen_by_every_oracle_that_can_see_it():
    svd = bidiagonal(3)
    spoiled = replace(svd, values=(svd.values[0] * (1 + mp.mpf(10) ** -40), *svd.values[1:]))
    agreeing = [c.name for c in cross_check(spoiled, 1, np.ones(4)) if c.agrees]
    assert agreeing == [
        "F₁(λ) = λⁿ⁻ᵐF₂(λ) exactly, n < m",
        "exact associative search and UΣ⁴Uᵀq",
        "closed form and mpmath: ties",
    ]


def test_the_other_comparisons_can_fail_too(monkeypatch):
    monkeypatch.setattr(agreement, "gram_polynomials", lambda _: (fmpq_poly([1, 1]), fmpq_poly([2, 1])))
    svd = bidiagonal(3)
    found = cross_check(replace(svd, values=(svd.values[1], *svd.values[1:])), 1, np.arange(4.0))
    assert not any(comparison.agrees for comparison in found)


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])
def test_differences_are_relative(scale):
    """σ = 3, 1 is given as 3(1 + e), 1."""
    svd, e = blocks(([3], [scale]), ([1], [scale])), mp.mpf(10) ** -10
    found = cross_check(replace(svd, values=(svd.values[0] * (1 + e), svd.values[1])), 1, np.array([0, scale]))
    assert [c.difference / 1e-10 for c in found] == pytest.approx([1.8, 0, 1, 2, 2, 0, 1, 0, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("spoil", "difference"),
    [(lambda u, v: (u, -v), 2 / 3), (lambda u, v: (2 * u, 2 * v), 3), (lambda u, v: (u[::-1], v[::-1]), 1 / 3)],
)
def test_wrong_vectors_break_the_definition(spoil, difference):
    """The values are 3, 2, 1. Reversed, the vectors of 1 are those of 2."""
    svd = blocks(([3], [1]), ([2], [1]), ([1, 0], [1, 0]))
    spoiled = replace(svd, pair=lambda i: spoil(*svd.pair(i)) if i == 2 else svd.pair(i))
    assert cross_check(spoiled, 3, np.ones(4))[0].difference == pytest.approx(difference)


def test_a_wrong_search_is_seen(monkeypatch):
    svd, query = blocks(([4], [1]), ([2], [1])), np.array([3.0, 0])
    monkeypatch.setattr(agreement, "associate", lambda *_: SimpleNamespace(query=np.array([1, 1e-14])))
    found = cross_check(svd, 1, query)[5]
    assert (found.agrees, found.difference) == (False, pytest.approx(1e-14, rel=1e-6, abs=0))


@pytest.mark.parametrize(("side", "count"), [(6, 9), (7, 3), (64, 3), (65, 1)])
def test_each_oracle_is_asked_as_far_as_it_reaches(side, count):
    assert len(cross_check(blocks(([1] * side, [1])), 1, np.ones(side))) == count


@pytest.mark.parametrize(("shape", "name"), [((1, 2), "n > m"), ((2, 2), "n = m"), ((2, 1), "n < m")])
def test_a_zero_matrix_of_each_shape(shape, name):
    found = cross_check(mpmath_svd(np.zeros(shape)), 1, np.ones(shape[0]))
    assert [c.difference for c in found] == [0] * 6
    assert found[1].name.endswith(name)


@pytest.mark.parametrize("name", FORMS)
def test_closed_forms_mpmath_and_enclosures_give_the_same_cosines(name):
    svd = FORMS[name]
    other, proved, query = mpmath_svd(svd.matrix), oracles.enclose_svd(svd.matrix), np.eye(len(svd.matrix))[-1]
    for k in range(1, len(svd.values) + 1):
        assert all(comparison.agrees for comparison in cross_check(svd, k, query))
        if svd.determined(k):
            for x, y, ends in zip(*(o.cosines(k, query, 0.5) for o in (svd, other, proved)), strict=True):
                assert (
                    x is y is ends is None
                    or max(abs(x - y), abs(x - mp.mpf(ends[0].numerator) / ends[0].denominator)) < 1e-48
                )


def test_closed_forms_reach_any_size():
    svd = bidiagonal(2000)
    assert abs(svd.values[0] - 2 * mp.cos(mp.pi / 4002)) < 1e-65
    assert all(comparison.agrees for comparison in cross_check(svd, 3, np.ones(2001)))


@given(cases("counts", "weights", "deficient", "rescaled", "blocks", "graded"))
def test_the_oracles_agree(case):
    svd = closed_form(case.form) if case.form else mpmath_svd(case.matrix)
    assert [c for c in cross_check(svd, case.k, case.scaled_queries[0]) if not c.agrees] == []
