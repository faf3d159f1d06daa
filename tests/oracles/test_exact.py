"""Exact conversions, root isolation and eigenspaces, with the untrusted steps made to go wrong."""

from fractions import Fraction
from math import prod

import numpy as np
import pytest
from flint import arb, ctx, fmpz_poly
from mpmath import mp
from scipy import sparse

from oracles import Unproved
from oracles.exact import finite, fraction, integers, interval, query_for
from oracles.roots import isolate
from oracles.spectrum import Spectrum

X = fmpz_poly([0, 1])


@pytest.mark.parametrize(
    ("matrix", "whole", "exponent"),
    [([[12, -20, 0]], [3, -5, 0], 2), ([[0.75, -1]], [3, -4], -2), ([[3, 2]], [3, 2], 0), ([[0]], [0], 0)],
)
def test_a_matrix_is_the_smallest_integers_times_a_power_of_two(matrix, whole, exponent):
    z, e = integers(np.array(matrix, dtype=float))
    assert (z.entries(), e) == (whole, exponent)


def test_numbers_convert_exactly():
    assert [fraction(x) for x in (mp.mpf(-0.375), arb(0.375), arb(-12))] == [-0.375, 0.375, -12]
    low, high = interval(arb(-3, 0.5))
    assert (low + high, float(high - low)) == (-6, pytest.approx(1))


def test_sparse_input_is_taken():
    assert finite(sparse.eye_array(2), "a", 2).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ([1], "length 1"),
        ([1, np.inf], "infinity"),
        ([[1, 2]], "1-D"),
        ([], "empty"),
        ([1, 2**53 + 1], "exactly"),
        ([1, 1j], "real"),
    ],
)
def test_a_bad_query(query, cause):
    with pytest.raises(ValueError, match=cause):
        query_for(np.eye(2), query)


def assert_isolates(balls, roots, bits):
    for (low, high), root in zip(map(interval, balls), roots, strict=True):
        assert low <= root <= high <= low + Fraction(4 * root, 2**bits)


@pytest.mark.parametrize("guesses", [[9, 9.1, 2], [2, 5, 9], [1e30, 1e20, 2], [9, 5, 3.3], [0, 0, 0]])
def test_bad_guesses_cost_time_and_nothing_else(guesses):
    assert_isolates(isolate((X - 9) * (X - 5) * (X - 2), np.array(guesses, float), 0, 80), [9, 5, 2], 80)


def test_a_near_miss_is_not_taken_for_a_root(monkeypatch):
    monkeypatch.setattr("oracles.roots._newton", lambda *_: arb(7 + 2.0**-30, 2.0**-90))
    assert_isolates(isolate(X - 7, np.array([7.0]), 0, 80), [7], 80)


class WithoutFallback(fmpz_poly):
    complex_roots = None


@pytest.mark.parametrize("bits", [30, 200, 3000])
@pytest.mark.parametrize("roots", [[7], [9, 9, 5, 2, 2, 2], range(60, 0, -1), [10**30, 3 * 10**20, 1]])
def test_good_guesses_need_no_general_root_finder(roots, bits):
    distinct = sorted(set(roots), reverse=True)
    guesses = np.array(roots, dtype=float) * (1 + 1e-13) / 8
    assert_isolates(isolate(WithoutFallback(prod(X - r for r in distinct)), guesses, 3, bits), distinct, bits)


@pytest.mark.parametrize("scale", [2.0**-1000, 1, 2.0**1000])
def test_the_spectrum_hands_on_good_guesses(monkeypatch, scale):
    monkeypatch.setattr("oracles.spectrum.isolate", lambda p, *rest: isolate(WithoutFallback(p), *rest))
    spectrum = Spectrum(np.diag([12.0, 4, 12, 0, 8]) * scale)
    assert_isolates(spectrum.eigenvalues, [9, 4, 1], 64)
    assert (spectrum.multiplicities, spectrum.rank, spectrum.nullity) == ([2, 1, 1], 4, 1)


@pytest.mark.parametrize(
    ("k", "cause"), [(0, "not between"), (1, "cuts a tie"), (3, "cuts a tie"), (5, "not between"), (-1, "not between")]
)
def test_a_rank_without_a_kept_space(k, cause):
    with pytest.raises(ValueError, match=cause):
        Spectrum(np.diag([2.0, 2, 1, 1, 0])).kept(k)


@pytest.mark.parametrize(
    ("values", "place"),
    [
        ([32, 31, 1], 0),
        ([32, 31, 1], 1),
        ([999, 32, 31], 1),
        ([999, 3, 0], 1),
        ([3, 3, 1], 0),
        ([1, 0], 0),
        ([1e9, 9e8], 1),
    ],
)
def test_a_rough_basis_gets_a_wide_enough_projector(values, place):
    """At 42 bits the shift is 2⁻¹⁰ off, so one step of inverse iteration leaves a visible angle."""
    spectrum = Spectrum(np.diag(np.array(values, dtype=float)))
    with ctx.workprec(42):
        found = spectrum.projector(place)
    true = np.diag(np.array(values) == sorted(set(values), reverse=True)[place]).ravel()
    assert all(ball.contains(int(x)) and ball.rad() < 0.3 for ball, x in zip(found.entries(), true, strict=True))


def test_a_shift_that_hits_another_eigenvalue_proves_nothing():
    spectrum = Spectrum(np.array([[1.0, 1, 0], [0, 0, 1]]))
    spectrum.eigenvalues = [arb(2), arb(1)]
    with ctx.workprec(32), pytest.raises(Unproved):  # the shift is then twice the eigenvalue
        spectrum.projector(1)


def test_a_part_in_the_null_space_is_no_part_in_the_kept_space():
    spectrum, vectors = Spectrum(np.diag([2.0, 1, 0])), np.array([[0.0, 1], [1, 0], [1, 1]])
    assert spectrum.misses([0], vectors) == [True, False]
    spectrum.eigenvalues = [arb(4), arb(1)]  # a root may also be an end of its ball
    assert spectrum.misses([0], vectors) == [True, False]
