"""What can be measured on U, Σ and V from products with the matrix. A check and a certificate both use these."""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, Mask, lengths
from lsi_audit.core.measurement import Measurement, worst
from lsi_audit.core.rounding import SMALL, Rounding
from oracles.corpus import Products


@dataclass(frozen=True, eq=False)
class Plain:
    """The products of an array."""

    matrix: Any

    def times(self, block: Array) -> Array:
        return self.matrix @ block

    def transposed_times(self, block: Array) -> Array:
        return self.matrix.T @ block


@dataclass(frozen=True, eq=False)
class Basis:
    """U or V. Folded in, as AᵀU/σ or AV/σ, each column may be off by its `slack`."""

    name: str
    vectors: Array
    slack: Array
    lost: Array | float = 0.0  # the part of the slack that comes from storing it times a power of Σ
    summed: Array | None = None  # its Gram matrix, if that is known already

    @cached_property
    def gram(self) -> Array:
        return self.vectors.T @ self.vectors if self.summed is None else self.summed

    @cached_property
    def defect(self) -> Array:
        return np.fmin(np.abs(self.gram - np.eye(len(self.gram))), inf)  # which a NaN becomes

    def less_its_span(self, block: Array) -> Array:
        """(I − P) times the block, where P projects on the span of these vectors."""
        inverse = np.linalg.pinv(np.nan_to_num(self.gram), hermitian=True)
        inside = self.vectors @ (inverse @ (self.vectors.T @ block))
        return np.subtract(block, inside, out=inside)


def basis(name: str, stored: Array, s: Array, power: float, rounding: Rounding, null: Mask) -> Basis:
    """From its columns times σ to that power. As they stand, they are owed as null vectors where `null`."""
    with np.errstate(all="ignore"):
        s = np.abs(s)
        lost = rounding.underflow(power * rounding.exponent) / s**power if power else np.zeros(len(s))
        slack = rounding.delta / s + lost
        slack[~(slack < SMALL)] = inf
        if power == 0:
            return Basis(name, stored, np.where(null, 0, slack))
        return Basis(name, np.where(slack < inf, stored / s**power, 0), slack, np.where(slack < inf, lost, inf))


@dataclass(frozen=True, eq=False)
class Factors:
    """With one basis only it is `u`, and for V alone `a` is the transpose."""

    a: Products
    s: Array
    u: Basis
    v: Basis | None
    rounding: Rounding

    @cached_property
    def atu(self) -> Array:
        return self.a.transposed_times(self.u.vectors)

    @cached_property
    def av(self) -> Array:
        assert self.v
        return self.a.times(self.v.vectors)

    @cached_property
    def inside(self) -> Array:
        return self.atu.T @ self.atu

    @cached_property
    def held(self) -> Array:
        """‖Aᵀu‖ for each column: its singular value, if it is a singular vector."""
        return np.sqrt(self.inside.diagonal())

    @cached_property
    def aatu(self) -> Array:
        return self.a.times(self.atu)

    @cached_property
    def outside(self) -> Array:
        """For each column, the length of the part of AAᵀu that leaves the span of U."""
        rest = self.u.less_its_span(self.aatu)
        if not self.held.max() < 100 * self.held.min():
            # The first pass leaves rounding of its own, which would hide values far below the largest.
            rest = self.u.less_its_span(rest)
        return lengths(rest)

    @property
    def bases(self) -> list[Basis]:
        return [self.u, self.v] if self.v else [self.u]

    @cached_property
    def folded(self) -> Basis | None:
        """A solver may find one basis and fold the other in. That is the less orthonormal one."""
        if self.v is None:
            return self.u if self.u.name == "V" else None
        return self.v if np.any(self.v.lost) or self.v.defect.max() >= self.u.defect.max() else self.u

    def slack(self, of: Basis) -> Array:
        return of.slack if of is self.folded else np.zeros(len(self.s))

    def orthonormality(self, of: Basis) -> Measurement:
        allowed = self.rounding.relative + self.slack(of) + self.slack(of)[:, None]
        return worst(f"{of.name}ᵀ{of.name} − I", of.defect, allowed, right=np.eye(len(self.s)), given=of.gram)

    def equation(self, of: Basis) -> tuple[Array, Array]:
        """Both sides of the one that would fold this basis in: Av = σu for U, and Aᵀu = σv for V."""
        return self.av if of is self.u else self.atu, of.vectors * self.s

    def residual(self, of: Basis) -> Measurement:
        assert self.v
        what, other = ("Av − σu", self.v) if of is self.u else ("Aᵀu − σv", self.u)
        r = self.rounding
        image, scaled = self.equation(of)
        allowed = r.delta + r.top * self.slack(other) + np.fmin(of.lost * np.abs(self.s), inf)
        return worst(what, lengths(image - scaled), allowed, right=image, given=scaled, **r.as_values)

    def invariance(self, beyond: float) -> list[Measurement]:
        """What one basis alone shows of the two residuals. `beyond` is the largest value that it leaves out."""
        r, held, slack = self.rounding, self.held, self.slack(self.u)
        name, gram = (self.u.name, "AAᵀ" if self.u.name == "U" else "AᵀA")
        mixed = np.abs(self.inside - np.diag(self.inside.diagonal()))
        outside = r.delta * (held + max(beyond, held.min()) + r.delta) + r.top**2 * slack
        across = 2 * r.delta * (held + held[:, None] + r.delta) + r.top**2 * (slack + slack[:, None])
        values = {"right": held, "given": self.s} | r.as_values
        return [
            worst(f"σ against what {name} holds", np.abs(held - self.s), r.delta + r.top * slack, **values),
            worst(
                f"{gram}{name} outside the span of {name}",
                self.outside,
                outside,
                exponent=2 * r.exponent,
                unit=r.top * held.min(),
            ),
            worst(
                f"{name}ᵀ{gram}{name} off the diagonal", mixed, across, exponent=2 * r.exponent, unit=r.top * held.min()
            ),
        ]

    def residuals(self, beyond: float) -> list[Measurement]:
        return [self.residual(of) for of in self.bases] if self.v else self.invariance(beyond)
