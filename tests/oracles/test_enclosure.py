"""An enclosure must hold the truth, and be tight."""

import json
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given
from mpmath import mp

from lsi_audit.strategies import cases
from oracles import Unproved, bidiagonal, circulant, enclose_svd
from oracles.enclosure import tighten
from oracles.exact import fraction
from oracles.spectrum import Spectrum
from tests.facts import BLOCKS, COSINES, TIES


def assert_encloses(found, values, slack):
    assert len(found.values) == len(values)
    top = fraction(values[0])
    for (low, high), value in zip(found.values, values, strict=True):
        assert low - slack * top <= fraction(value) <= high + slack * top
        assert 0 <= high - low <= top / 10**found.digits


@given(cases("counts", "weights", "signed", "deficient", "graded", "rescaled", "short"))
def test_values_hold_those_of_plain_mpmath_at_higher_precision(case):
    with mp.workdps(120):
        values = sorted(mp.svd_r(mp.matrix(case.matrix.tolist()), compute_uv=False), reverse=True)
    assert_encloses(enclose_svd(case.matrix), values[: min(case.matrix.shape)], Fraction(1, 10**110))


@pytest.mark.parametrize("svd", [circulant(40), bidiagonal(90)], ids=["ties and a zero", "close values"])
def test_values_hold_closed_forms(svd):
    assert_encloses(enclose_svd(svd.matrix, 60), svd.values, Fraction(1, 10**78))


def test_a_cluster_beyond_float64_is_split():
    e = Fraction(2) ** -200  # σ = √(1 + e²/4) ± e/2
    (low, _), (_, high) = enclose_svd([[1, float(e)], [0, 1]], 100).values
    assert abs(low - high - e) < Fraction(1, 10**99)


def test_many_digits():
    low, high = enclose_svd([[1, 1]], 1000).values[0]
    assert low**2 <= 2 <= high**2
    assert high - low < Fraction(1, 10**1000)


def test_zeros_are_exact():
    assert enclose_svd(np.zeros((2, 3))).values == ((0, 0), (0, 0))
    assert enclose_svd(BLOCKS).values[2:] == ((0, 0), (0, 0))


@pytest.mark.parametrize(("matrix", "k"), [([[1], [2], [2]], 1), ([[1, 2, 0, 0], [2, 4, 0, 0], [2, 4, 0, 0]], 1)])
def test_a_projector_holds_its_closed_form(matrix, k):
    for row, x in zip(enclose_svd(matrix).projector(k), (1, 2, 2), strict=True):
        for (low, high), y in zip(row, (1, 2, 2), strict=True):
            assert low <= Fraction(x * y, 9) <= high <= low + Fraction(1, 10**50)


def test_a_projector_on_a_repeated_value():
    """Without the value 2 and the zero, the circulant of order 4 keeps √2 twice; k = 3 lacks (1, −1, 1, −1)."""
    for i, row in enumerate(enclose_svd(circulant(4).matrix).projector(3)):
        for j, (low, high) in enumerate(row):
            assert low <= (i == j) - Fraction((-1) ** (i + j), 4) <= high


@pytest.mark.parametrize("name", COSINES)
def test_cosines(name):
    matrix, k, query, cosines = COSINES[name]
    found = enclose_svd(matrix).cosines(k, query)
    assert [ends and float(ends[0]) for ends in found] == pytest.approx(cosines, abs=2e-16)
    assert all(high - low <= Fraction(1, 10**50) for low, high in filter(None, found))


def test_a_part_far_below_the_digits_asked_for_still_has_its_cosine():
    assert all(low <= 1 <= high for low, high in enclose_svd([[2, 1e-200], [0, 1]], 20).cosines(1, [0, 1]))


@pytest.mark.parametrize(("matrix", "k"), TIES)
def test_a_tie_has_no_projector(matrix, k):
    with pytest.raises(ValueError, match="cuts a tie"):
        enclose_svd(matrix).projector(k)


@pytest.mark.parametrize(("scaling", "first"), [(0, 1), (0.5, 2), (2, 16)])
@pytest.mark.parametrize("terms", [2, 3])
def test_the_scaling_weighs_the_axes(scaling, first, terms):
    """The query (1, 1) lies at (4ᵖ⁻¹, 1), and each document on an axis."""
    found = enclose_svd(np.eye(terms, 2) * [4, 1]).cosines(2, np.ones(terms), scaling)
    assert all(
        low**2 <= Fraction(x * x, first**2 + 16) <= high**2 for (low, high), x in zip(found, (first, 4), strict=True)
    )


def test_the_precision_rises_until_the_answer_is_tight_or_its_limit_is_met():
    spectrum, tried = Spectrum(np.eye(1)), []

    def entries(needed):
        tried.append(ctx.prec)
        if len(tried) == 1:
            raise Unproved("a singular basis")
        return [arb(0), arb(1, 0.0049 if ctx.prec >= needed else 0.0051)]

    low, high = tighten(spectrum, lambda: entries(400), 2)[1]
    assert (high - low < 0.01, tried) == (True, [tried[0], 2 * tried[0], 4 * tried[0]])
    with pytest.raises(Unproved, match="131,072 bits"):
        tighten(spectrum, lambda: entries(np.inf), 2)


def test_a_loose_root_is_not_passed_on(monkeypatch):
    monkeypatch.setattr("oracles.spectrum.isolate", lambda *_: [arb(9, 0.1)])  # σ = 3 ± 1/60
    assert enclose_svd([[3]], 1).rank == 1
    with pytest.raises(Unproved, match="tightly"):
        enclose_svd([[3]], 2)


@pytest.mark.parametrize("digits", [0, 10_001])
def test_the_range_of_digits(digits):
    assert enclose_svd([[1]], 10_000).digits == 10_000
    with pytest.raises(ValueError, match="digits"):
        enclose_svd([[1]], digits)


@pytest.mark.parametrize("shape", [(4, 4), (2, 10), (10, 2)])
def test_the_limits_on_size(monkeypatch, shape):
    monkeypatch.setattr("oracles.enclosure.MAX_SIDE", 3)
    monkeypatch.setattr("oracles.enclosure.MAX_ENTRIES", 18)
    assert enclose_svd(np.ones((3, 6))).rank == enclose_svd(np.ones((6, 3))).rank == 1
    with pytest.raises(Unproved, match=f"{shape[0]} × {shape[1]} is beyond"):
        enclose_svd(np.ones(shape))


def test_could_not_prove_is_an_answer():
    with pytest.raises(Unproved, match="beyond exact algebra"):
        enclose_svd(np.ones((501, 501)))


@pytest.mark.parametrize("matrix", [[[np.nan]], [1, 2], [[]], [[1j]]])
def test_bad_input(matrix):
    with pytest.raises(ValueError, match="matrix"):
        enclose_svd(matrix)


def test_the_exact_command(cli, tmp_path):
    np.save(tmp_path / "a.npy", [[2, 0, 0], [0, 1, 1]])
    np.save(tmp_path / "q.npy", [1, 0])
    text = cli("exact", "a.npy", "--digits", 20, "--rank", 1, "--queries", "q.npy").stdout
    assert "σ2 = 1.4142135623730950488\n" in text
    assert "document 1: 1.00000000000000000000\n  document 2: undefined" in text
    record = json.loads(cli("exact", "a.npy", "--json", "--rank", 1).stdout)
    low, high = map(Fraction, record["values"][1])
    assert low**2 < 2 < high**2 < (low + Fraction(1, 10**50)) ** 2
    assert Fraction(record["projector"][0][0][0]) <= 1 <= Fraction(record["projector"][0][0][1])
    assert cli("exact", "a.npy", "--rank", 3).returncode == 2


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("kind", ["full", "deficient", "tied", "apart"])
def test_corrected_vectors_prove_what_the_polynomial_does(monkeypatch, kind, transpose):
    matrix = np.random.default_rng(0).random((14, 9))
    matrix = {
        "full": matrix,
        "deficient": np.hstack([matrix, matrix[:, :2], np.zeros((14, 1))]),
        "tied": np.kron(np.eye(2), matrix[:5, :4]),
        "apart": np.kron(np.diag([1, 0.01]), matrix[:5, :4]),  # some documents miss the kept space
    }[kind]
    matrix, slow = matrix.T if transpose else matrix, []

    def intervals():
        found = enclose_svd(matrix, 30, lambda: slow.append(1))
        return [*found.values, *found.projector(2)[0], *found.cosines(2, np.ones(len(matrix)), 0.5)]

    right = intervals()
    monkeypatch.setattr("oracles.spectrum.SMALL_SIDE", 0)
    monkeypatch.setattr("oracles.spectrum.BITS_A_SIDE", 1000)
    for ours, theirs in zip(intervals(), right, strict=True):
        assert ours is theirs is None or max(ours[0], theirs[0]) <= min(ours[1], theirs[1])
    assert len(slow) == 1 + (kind in ("tied", "apart"))
