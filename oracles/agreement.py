"""The oracles check one another wherever two apply. A disagreement is our fault, never a subject's."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from flint import fmpq_poly
from mpmath import mp

from oracles.associative import associate
from oracles.enclosure import enclose_svd
from oracles.exact import Array, fraction
from oracles.gram import gram_eigenvalues, gram_polynomials
from oracles.multiprecision import mpmath_svd
from oracles.svd import Svd

DIGITS = 45  # every oracle works to 50 or more
MPMATH_SIDE = 6  # mpmath is too slow to repeat on longer sides
ALGEBRA_SIDE = 64


@dataclass(frozen=True)
class Comparison:
    """Two oracles' answers to one question: how far apart they are, relatively, and may be."""

    name: str
    difference: float
    allowed: float = 10.0**-DIGITS

    @property
    def agrees(self) -> bool:
        return self.difference <= self.allowed


def cross_check(svd: Svd, k: int, query: Array) -> list[Comparison]:
    """Compare `svd` with every other oracle that reaches its matrix."""
    side = max(svd.matrix.shape)
    with mp.workdps(svd.digits):
        found = [_definition(svd, k)]
        if side <= ALGEBRA_SIDE:
            found += [_polynomials(svd.matrix), _enclosed(svd)]
        if side <= MPMATH_SIDE:
            found += [*_eigenvalues(svd), _search(svd, query)]
        if side <= MPMATH_SIDE and svd.source != "mpmath":
            found += _second_opinion(svd, k)
    return found


def _apart(first: Any, second: Any, scale: Any) -> float:
    pairs = zip_longest(np.ravel(first), np.ravel(second), fillvalue=0)
    return float(max(abs(x - y) for x, y in pairs) / (scale or 1))


def _definition(svd: Svd, k: int) -> Comparison:
    """Av = σu and Aᵀu = σv for the last kept triplet, and Σσ² = ‖A‖²."""
    u, s, vt = svd.factors(k)
    rows, columns = np.nonzero(svd.matrix)
    entries = np.array([mp.mpf(x) for x in svd.matrix[rows, columns].tolist()], dtype=object)
    energy = mp.fdot(entries, entries)
    worst = _apart(mp.fdot(svd.values, svd.values), energy, energy)
    if len(s):
        for x, y, inner, outer in ((u[:, -1], vt[-1], columns, rows), (vt[-1], u[:, -1], rows, columns)):
            image = np.zeros(len(x), dtype=object)
            np.add.at(image, outer, entries * y[inner])
            worst = max(worst, _apart(image, x * s[-1], s[0]), _apart(mp.fdot(x, x), 1, 1))
    return Comparison(f"{svd.source}: Av = σu, Aᵀu = σv and Σσ² = ‖A‖²", worst)


def _polynomials(matrix: Array) -> Comparison:
    (m, n), (first, second), x = matrix.shape, gram_polynomials(matrix), fmpq_poly([0, 1])
    shape = "n > m" if n > m else "n = m" if n == m else "n < m"
    return Comparison(f"F₁(λ) = λⁿ⁻ᵐF₂(λ) exactly, {shape}", float(x**m * first != x**n * second), 0)


def _enclosed(svd: Svd) -> Comparison:
    proved = enclose_svd(svd.matrix, DIGITS + 5).values
    worst = max(abs(fraction(value) - low) for value, (low, _) in zip(svd.values, proved, strict=True))
    return Comparison(f"{svd.source} and proved enclosures: values", float(worst / (proved[0][0] or 1)))


def _eigenvalues(svd: Svd) -> Iterator[Comparison]:
    squares = [value**2 for value in svd.values]
    for name, eigenvalues in zip(("CCᵀ", "CᵀC"), gram_eigenvalues(svd.matrix), strict=True):
        yield Comparison(f"σ² and mpmath's eigenvalues of {name}", _apart(squares, eigenvalues, squares[0]))


def _search(svd: Svd, query: Array) -> Comparison:
    """Q² = UΣ⁴UᵀQ⁰. The exact iterate is rounded to float64, so they agree to that precision only."""
    exact = associate(svd.matrix, query, 2).query
    u, s, _ = svd.factors(svd.rank)
    spectral = u @ (s**4 * svd.part(svd.rank, query)) if len(s) else np.zeros(len(query))
    expected = np.zeros(len(query)) if exact is None else exact.astype(object) * mp.norm(spectral.tolist())
    difference = _apart(spectral, expected, svd.values[0] ** 4 * mp.norm(query.tolist()))
    return Comparison("exact associative search and UΣ⁴Uᵀq", difference, 8 * float(np.finfo(np.float64).eps))


def _second_opinion(svd: Svd, k: int) -> Iterator[Comparison]:
    other, top = mpmath_svd(svd.matrix), svd.values[0]
    yield Comparison("closed form and mpmath: values", _apart(svd.values, other.values, top))
    yield Comparison("closed form and mpmath: ties", float(svd.determined(k) != other.determined(k)), 0)
    if svd.determined(k):
        difference = _apart(svd.reconstruct(k), other.reconstruct(k), top)
        yield Comparison("closed form and mpmath: reconstruction", difference)
