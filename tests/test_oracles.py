"""Closed forms, mpmath and Gram algebra, against derivations and against one another."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_poly
from hypothesis import given
from mpmath import mp

import oracles
from lsi_audit.strategies import cases
from oracles import agreement, bidiagonal, blocks, circulant, closed_form, cross_check, kronecker, mpmath_svd, shuffled
from tests.facts import BLOCKS, COSINES, TIES

FORMS = {
    "blocks": blocks(([1, 2], [3]), ([0.5], [1, 0, -2]), ([0], [1])),
    "even circulant": circulant(6),
    "odd circulant": circulant(5, 2, -3),
    "bidiagonal": bidiagonal(5),
    "kronecker": kronecker(blocks(([1, 2], [1]), ([3], [1, 1])), circulant(3, 2, 1)),
    "shuffled": shuffled(bidiagonal(3), [2, 0, 3, 1], [1, 2, 0]),
}


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(70):
        yield


@pytest.mark.parametrize("name", FORMS)
def test_a_closed_form_is_an_svd_of_its_matrix(name):
    svd = FORMS[name]
    u, s, vt = svd.factors(svd.rank)
    for error in (svd.reconstruct(svd.rank) - svd.matrix, u.T @ u - np.eye(len(s)), vt @ vt.T - np.eye(len(s))):
        assert max(abs(error.ravel())) < 1e-65
    assert list(svd.values) == sorted(svd.values, reverse=True)
    assert len(svd.values) == min(svd.matrix.shape)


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


def test_a_matrix_that_float64_would_round_is_refused():
    with pytest.raises(ValueError, match="not exact"):
        blocks(([0.1], [3]))
    for entry in (2**53 + 1, Fraction(1, 3)):
        with pytest.raises(ValueError, match="not exactly a float64"):
            mpmath_svd([[entry]])


@pytest.mark.parametrize(
    "form", [["sphere"], ["circulant", 1, 1, 1], ["bidiagonal", 0], ["shuffled", ["bidiagonal", 1], [0, 0], [0]]]
)
def test_a_bad_form_is_refused(form):
    with pytest.raises(ValueError, match=r"closed form|needs|permutations"):
        closed_form(form)


def test_kronecker_products_that_coincide_are_tied():
    svd = kronecker(bidiagonal(2), bidiagonal(2))  # {√3, 1} twice: 3, √3, √3, 1
    assert [svd.determined(k) for k in range(1, 5)] == [True, False, True, True]


@pytest.mark.parametrize("name", COSINES)
def test_mpmath_gives_the_known_cosines(name):
    matrix, k, query, cosines = COSINES[name]
    assert [x and float(x) for x in mpmath_svd(matrix).cosines(k, query)] == pytest.approx(cosines, abs=2e-16)


@pytest.mark.parametrize(("matrix", "k"), [*TIES, (BLOCKS, 3)])
def test_there_is_no_one_answer_at_a_tie_or_past_the_rank(matrix, k):
    with pytest.raises(ValueError, match="no one right answer"):
        mpmath_svd(matrix).cosines(k, np.ones(len(matrix)))


def test_rank_and_ties_need_no_threshold():
    wide_apart = mpmath_svd([[1e300, 1e300], [0, 1e-300]])  # σ₁σ₂ is the determinant
    assert wide_apart.rank == 2
    assert abs(wide_apart.values[0] * wide_apart.values[1] / (mp.mpf(1e300) * mp.mpf(1e-300)) - 1) < 1e-50
    assert mpmath_svd([[1, 1e-90], [0, 1]]).determined(1)
    assert blocks(([1, 1e-90], [1]), ([1], [1])).determined(1)
    assert mpmath_svd([[1, 2], [2, 4]]).values[1] == 0


def test_a_zero_projection_needs_no_threshold():
    svd = mpmath_svd([[2, 1], [1, 2]])
    assert svd.vanishing(1, np.array([[1.0, -1], [1, -1 + 2**-52]])) == ([False, False], [True, False])
    coupled = mpmath_svd([[2, 1e-200], [0, 1]])
    assert coupled.vanishing(1, np.array([[0.0, 1]])) == ([False, False], [False])
    with pytest.raises(oracles.Unproved):
        coupled.cosines(1, [0, 1])


def test_gram_polynomials_of_a_small_matrix():
    x = fmpq_poly([0, 1])
    assert oracles.gram_polynomials([[0.5, 1, 0]]) == (x**2 * (x - fmpq(5, 4)), x - fmpq(5, 4))
    documents, terms = oracles.gram_eigenvalues([[3, 0, 0], [0, 0, 2]])
    assert (documents, terms) == ([9, 4, 0], [9, 4])


@given(cases("counts", "weights", "deficient", "rescaled", "blocks", "graded"))
def test_the_oracles_agree(case):
    svd = closed_form(case.form) if case.form else mpmath_svd(case.matrix)
    assert [c for c in cross_check(svd, case.k, case.scaled_queries[0]) if not c.agrees] == []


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
