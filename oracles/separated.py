"""Proved eigenvalues of an integer Gram matrix whose nonzero ones stand apart, without its polynomial.

LAPACK's eigenvectors are corrected against exact residuals, which gains a dozen digits a step. None of that is
trusted. The proof is in `_enclose`, and needs three exact dot products for each vector.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpz_mat

from oracles.errors import Unproved

APART = 1e-11  # of the largest eigenvalue, for the corrections to converge
BITS = 62  # that a correction is rounded to


class Separated:
    """Raises Unproved at a tie, or at anything near enough to look like one in float64."""

    def __init__(self, gram: fmpz_mat) -> None:
        self.gram = gram
        rounded, self._power = _floats(_objects(gram))
        values, vectors = np.linalg.eigh(rounded)
        self._values, self._basis = values[::-1], vectors[:, ::-1]
        self.rank = int((values > APART * values[-1]).sum())
        if (np.diff(values[-self.rank - 1 :]) <= APART * values[-1]).any() or not self.rank:
            raise Unproved("two values are too near each other")
        if self.rank < len(values) and self.rank != gram.rank():
            raise Unproved("a value is too near zero")
        self._x, self._scale = _integers(self._basis[:, : self.rank], BITS), BITS
        self._measure()

    def eigenvalues(self, bits: int) -> list[arb]:
        """Largest first, with a relative radius of at most 2^-bits."""
        with ctx.workprec(bits + 32):
            while not ((found := self._enclose()) and all(ball.rel_accuracy_bits() > bits for ball in found[0])):
                self._correct()
        return found[0]

    def vectors(self, places: range) -> arb_mat:
        """Enclosures of those unit eigenvectors, as columns, at the working precision."""
        while not ((found := self._enclose()) and all(found[1][i] < arb(2) ** -ctx.prec for i in places)):
            self._correct()
        columns = [(self._x[:, i], 1 / arb(self._squares[i]).sqrt(), arb(0, 2) * found[1][i]) for i in places]
        return arb_mat([[entry * unit + error for entry in x] for x, unit, error in columns]).transpose()

    def _enclose(self) -> tuple[list[arb], list[arb]] | None:
        """The eigenvalues, and bounds on the sine of each vector's angle. None if they are not yet told apart.

        With ρ the Rayleigh quotient and ε = ‖Gx − ρx‖/‖x‖, some eigenvalue is within ε of ρ. As many disjoint
        positive intervals as the rank hold one each. If the others are a gap from ρ, that one is within ε²/gap
        (Kato and Temple), and the sine is at most ε/gap (Davis and Kahan).
        """
        sums = list(zip(self._squares, self._forms, self._images, strict=True))
        quotients = [arb(form) / square for square, form, _ in sums]
        residuals = [arb(image * square - form * form).sqrt() / square for square, form, image in sums]
        rough = [rho + arb(0, 1) * epsilon for rho, epsilon in zip(quotients, residuals, strict=True)] + [arb(0)]
        if not all(above > below for above, below in pairwise(rough)):
            return None
        gaps = [min((rough[j] - rho).abs_lower() for j in (i - 1, i + 1)) for i, rho in enumerate(quotients)]
        sines = [(epsilon / gap).abs_upper() for epsilon, gap in zip(residuals, gaps, strict=True)]
        return [rho + arb(0, 1) * e * sine for rho, e, sine in zip(quotients, residuals, sines, strict=True)], sines

    def _measure(self) -> None:
        self._image = image = _objects(self.gram * fmpz_mat(self._x.tolist()))
        self._squares, self._forms, self._images = (
            (x * y).sum(axis=0) for x, y in ((self._x, self._x), (self._x, image), (image, image))
        )

    def _correct(self) -> None:
        """x −= (G − ρ)⁺(Gx − ρx), with the residual exact and the inverse in float64."""
        quotients = (self._forms << self._scale) // self._squares
        residuals, power = _floats((self._image << self._scale) - self._x * quotients)
        gaps = self._values[:, None] - self._values[: self.rank]
        np.fill_diagonal(gaps, np.inf)
        step = self._basis @ (self._basis.T @ residuals / gaps)
        size = int(np.frexp(np.abs(step).max())[1])
        below = self._power + 2 * self._scale - power - size  # the step is about 2^-below of a unit vector
        if not step.any() or below + BITS < self._scale + 4:
            raise Unproved("the eigenvectors did not converge")
        self._x = (self._x << (below + BITS - self._scale)) - _integers(step, BITS - size)
        self._scale = below + BITS
        self._measure()


def _objects(matrix: fmpz_mat) -> Any:
    return np.array(list(map(int, matrix.entries())), dtype=object).reshape(matrix.nrows(), -1)


def _floats(whole: Any) -> tuple[Any, int]:
    """(x, p), with x at most 1 and x · 2ᵖ about those integers."""
    power = int(max(whole.max(), -whole.min())).bit_length()
    dropped = max(0, power - 200)
    return np.ldexp((whole >> dropped).astype(np.float64), dropped - power), power


def _integers(array: Any, bits: int) -> Any:
    return np.ldexp(array, bits).astype(np.int64).astype(object)
