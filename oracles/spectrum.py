"""The spectrum of a matrix by exact algebra: its rank, its ties, and which vectors miss an eigenspace."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile
from math import prod
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpz_mat, fmpz_poly

from oracles.errors import Unproved
from oracles.exact import Array, integers, interval
from oracles.roots import isolate
from oracles.separated import Separated

X = fmpz_poly([0, 1])
SMALL_SIDE = 60  # up to which the polynomial is quicker
BITS_A_SIDE = 10  # and beyond which it is


class Spectrum:
    """For A = Z · 2^exponent, the distinct nonzero eigenvalues of the smaller Gram matrix of Z.

    `eigenvalues` holds one proved ball for each, largest first, and `multiplicities` their exact counts.
    """

    def __init__(self, matrix: Array, bits: int = 64, on_slow: Callable[[], None] = lambda: None) -> None:
        self.z, self.exponent = integers(matrix)
        self.tall = matrix.shape[0] > matrix.shape[1]
        self.gram = self.z.transpose() * self.z if self.tall else self.z * self.z.transpose()
        self._matrix, self._on_slow, self._separated = matrix, on_slow, None
        side = min(matrix.shape)
        if side > max(SMALL_SIDE, bits / BITS_A_SIDE):
            with suppress(Unproved):
                self._separated = Separated(self.gram)
        self.rank = self._separated.rank if self._separated else sum(p.degree() * count for p, count in self._parts)
        self.nullity = side - self.rank
        self.refine(bits)
        self.multiplicities = [
            1 if self._separated else next(n for p, n in self._parts if len(self._parts) == 1 or _has_root(p, ball))
            for ball in self.eigenvalues
        ]

    def refine(self, bits: int) -> None:
        """Shrink the balls to a relative radius of about 2^-bits."""
        if self._separated:
            try:
                self.eigenvalues = self._separated.eigenvalues(bits)
                return
            except Unproved:
                self._separated = None
        top = int(np.frexp(np.abs(self._matrix).max())[1])
        with np.errstate(under="ignore"):
            guesses = np.linalg.svd(np.ldexp(self._matrix, -top), compute_uv=False)[: self.rank] ** 2
        self.eigenvalues = isolate(self._radical, guesses, 2 * (top - self.exponent), bits)

    def kept(self, k: int) -> range:
        """The places in `eigenvalues` of the k largest singular values."""
        cuts = np.cumsum(self.multiplicities).tolist()
        if k not in cuts:
            reason = "cuts a tie" if 0 < k < self.rank else f"is not between 1 and the rank, {self.rank}"
            raise ValueError(f"k = {k} {reason}, so there is no one right answer")
        return range(cuts.index(k) + 1)

    def misses(self, places: Collection[int], vectors: Array) -> list[bool]:
        """For each column of `vectors`, whether it has no part in any of those eigenspaces of AAᵀ.

        A rational vector touches the eigenspaces of all roots of an irreducible factor, or of none.
        So it misses those given exactly if the product of the other factors annihilates it.
        """
        block = self.on_small_side(vectors)
        zero = [not any(column) for column in block.transpose().tolist()]
        if self._separated and isinstance(places, range):  # most vectors plainly have a part there
            with suppress(Unproved):
                parts = (arb_mat(block).transpose() * self._separated.vectors(places)).tolist()
                if all(none or any(x != 0 for x in part) for none, part in zip(zero, parts, strict=True)):
                    return zero
        others = (f for f in self._factors if not any(_has_root(f, self.eigenvalues[i]) for i in places))
        image = fmpz_mat(block.nrows(), block.ncols())
        for coefficient in reversed(prod(others, start=X).coeffs()):
            image = self.gram * image + coefficient * block
        return [not any(column) for column in image.transpose().tolist()]

    def on_small_side(self, vectors: Array) -> fmpz_mat:
        """Term vectors as integer vectors on which `gram` acts, up to one positive factor."""
        block = integers(vectors)[0]
        return self.z.transpose() * block if self.tall else block

    def weighted(self, places: range, power: Any) -> arb_mat:
        """Σ λ^power · P over those eigenspaces of `gram`, at the working precision."""
        weights = [self.eigenvalues[place] ** power for place in places]
        if self._separated:
            x = self._separated.vectors(places)
            return arb_mat([[a * b for a, b in zip(row, weights, strict=True)] for row in x.tolist()]) * x.transpose()
        zero = arb_mat(self.gram.nrows(), self.gram.nrows())
        return sum((self.projector(place) * weight for place, weight in zip(places, weights, strict=True)), zero)

    def projector(self, place: int) -> arb_mat:
        """An enclosure of the projector on one eigenspace of `gram`, at the working precision.

        One step of inverse iteration gives a basis X, which is not trusted. For any shift μ, the sin Θ
        theorem bounds the angle of X by ‖(G − μ)X(XᵀX)^-½‖ over the distance from μ to the other eigenvalues.
        """
        size, ball = self.gram.nrows(), self.eigenvalues[place]
        shift = (ball.mid() * (1 + arb(2) ** (32 - ctx.prec))).mid()
        shifted = arb_mat(self.gram)
        for i in range(size):
            shifted[i, i] -= shift
        start = np.random.default_rng(ctx.prec).standard_normal((size, self.multiplicities[place]))
        try:
            x = shifted.solve(arb_mat(start.tolist()), algorithm="approx").mid()
            weight = (x.transpose() * x).inv()
        except ZeroDivisionError:
            raise Unproved("inverse iteration gave no basis") from None
        residual = shifted * x
        size_of_residual = (residual.transpose() * residual * weight).trace().abs_upper().sqrt()
        others = [*self.eigenvalues[:place], *self.eigenvalues[place + 1 :], *[arb(0)] * self.nullity]
        angle = size_of_residual / min((o - shift).abs_lower() for o in others) if others else arb(0)
        return x * weight * x.transpose() + arb_mat(size, size, [arb(0, 1) * angle] * size**2)

    @cached_property
    def _parts(self) -> list[tuple[fmpz_poly, int]]:
        """The square-free factors of the characteristic polynomial, less its zero roots."""
        self._on_slow()
        coefficients = self.gram.charpoly().coeffs()
        return fmpz_poly(list(dropwhile(lambda c: not c, coefficients))).factor_squarefree()[1]

    @cached_property
    def _radical(self) -> fmpz_poly:
        return prod((part for part, _ in self._parts), start=fmpz_poly([1]))

    @cached_property
    def _factors(self) -> list[fmpz_poly]:
        return [factor for factor, _ in self._radical.factor()[1]]


def _has_root(factor: fmpz_poly, ball: arb) -> bool:
    """The ball holds one simple root of the radical, so a factor has it exactly if it changes sign."""
    low, high = (factor(fmpq(end.numerator, end.denominator)) for end in interval(ball))
    return low * high <= 0
