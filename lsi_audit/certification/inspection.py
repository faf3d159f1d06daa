"""What can be shown about an index from products with the corpus, without knowing the right answer."""

from functools import cached_property

import numpy as np

from lsi_audit.case import Array
from lsi_audit.certification.index import Index
from lsi_audit.certification.record import Bound, Missed
from lsi_audit.tolerance import growth
from lsi_audit.verdict import worst
from oracles.corpus import Corpus
from oracles.remainder import FAILURE, PROVABLE_SIDE, Remainder, cholesky_bound, lanczos_bound
from oracles.ritz import Ritz, ritz
from oracles.verified import defect, gamma, size

NEAR = 1e-3  # on the large path, settle for showing that nothing missed is this much above σₖ …
PATIENCE = 300  # … after so many steps


class Inspection:
    """Quantities are in the units of the scaled corpus, and bounds are relative to σ₁ or its square."""

    def __init__(self, corpus: Corpus, index: Index, seed: int) -> None:
        self.corpus, self.index, self.seed = corpus, index, seed
        self.eps = float(np.finfo(index.precision).eps)
        self.rounding = growth(corpus.shape) * self.eps
        self.defect, self.omega = defect(index.u)
        self.orthonormal = _bound("UᵀU − I", np.abs(self.defect), self.rounding, self.omega)

    @cached_property
    def ritz(self) -> Ritz:
        return ritz(self.corpus, self.index.u, self.index.s, self.omega)

    @cached_property
    def held(self) -> Array:
        """‖Aᵀu‖ for each column: its singular value, if it is a singular vector."""
        return np.sqrt(self.ritz.inside.diagonal())

    @cached_property
    def top(self) -> float:
        """A lower bound on σ₁, so that a wrong s cannot widen its own tolerance."""
        return float(max(self.held.max(), 0.5))

    @cached_property
    def delta(self) -> float:
        """The audit's δ, plus the rounding in our own products."""
        form = np.finfo(self.index.precision)
        underflow = growth(self.corpus.shape) * np.ldexp(float(form.smallest_subnormal), -self.corpus.exponent)
        return self.rounding * self.top + underflow + self.corpus.error + self.corpus.transposed_error

    @cached_property
    def resolution(self) -> float:
        """The least excess over σₖ that counts as a missed component: δ, or less if the index is that good."""
        last = self.index.s[-1]
        return min(self.delta, 200 * self.eps * self.top + 2 * self.ritz.residual / last) if last else self.delta

    @cached_property
    def invariant(self) -> list[Bound]:
        """Whether the columns of U are singular vectors, of whatever values."""
        held, delta = self.held, self.delta
        reach = held + max(self.missed.found, held.min()) + delta
        mixed = np.abs(self.ritz.inside - np.diag(held**2))
        return [
            _bound("AAᵀu outside the span of U", self.ritz.outside, delta * reach, self.ritz.residual, self.top**2),
            _bound("UᵀAAᵀU off the diagonal", mixed, 2 * delta * (held + held[:, None] + delta), None, self.top**2),
        ]

    @cached_property
    def values(self) -> Bound:
        return _bound("‖Aᵀu‖ − σ", np.abs(self.held - self.index.s), 2 * self.delta, None, self.top)

    @cached_property
    def with_v(self) -> list[Bound]:
        """Aᵀu = σv, Av = σu and VᵀV = I. Where V was found as AᵀU/σ, its columns carry an error of δ/σ."""
        u, s, v, corpus = self.index.u, self.index.s, self.index.v, self.corpus
        if v is None:
            return []
        slack = np.divide(self.delta, s, out=np.zeros_like(s), where=s > 10 * self.delta)
        errors, omega = defect(v)
        sides: list[tuple[str, Array, Array, Array | float, float]] = [
            ("Aᵀu − σv", self.ritz.w, v, self.delta, corpus.transposed_error * (1 + self.omega)),
            ("Av − σu", corpus.times(v), u, self.delta + self.top * slack, corpus.error * (1 + omega)),
        ]
        bounds = []
        for name, image, basis, allowed, rounding in sides:
            residual = basis * s
            residual -= image
            lengths = np.sqrt(np.einsum("ij,ij->j", residual, residual))
            proved = size(lengths.max()) + rounding + gamma(2) * s[0] * (1 + max(omega, self.omega))
            bounds.append(_bound(name, lengths, allowed, proved, self.top))
        return [*bounds, _bound("VᵀV − I", np.abs(errors), self.rounding + slack + slack[:, None], omega)]

    @cached_property
    def missed(self) -> Missed:
        limit, small = self.index.s[-1] + self.resolution, min(self.corpus.shape) <= PROVABLE_SIDE

        def enough(bounds: Remainder) -> bool:
            if bounds.low > limit:
                return bounds.high <= bounds.low * (1 + NEAR)
            near = not small and bounds.steps >= PATIENCE and bounds.high <= limit * (1 + NEAR)
            return bounds.high <= limit or near

        found = lanczos_bound(self.corpus, self.index.u, enough, self.seed)
        if small:
            proved = cholesky_bound(self.corpus, self.index.u, self.ritz.w, self.omega, found.high)
            # A Gram matrix cannot resolve values below about √ε · σ₁. There Lanczos says more.
            if proved <= (found.high if found.low > limit else limit) * (1 + NEAR):
                return Missed(found.low, proved, "shifted Cholesky", 0, found.steps)
        return Missed(found.low, found.high, "Lanczos", FAILURE, found.steps)

    @property
    def converged(self) -> bool:
        """Whether every triplet is a true one, to rounding."""
        return all(bound.holds for bound in [*self.invariant, self.values, *self.with_v])

    @property
    def skipping(self) -> bool:
        """Whether a larger component is left out, by more than the index's own residuals could explain."""
        own = 2 * (self.ritz.outside / (self.held + self.delta)).max() + np.abs(self.held - self.index.s).max()
        return self.converged and self.missed.found - self.index.s[-1] > max(self.resolution, own)

    @property
    def complete(self) -> bool | None:
        """Whether nothing larger than σₖ is left out; None if that could not be settled."""
        limit = self.index.s[-1] + self.resolution
        return False if self.missed.found > limit else True if self.missed.hidden <= limit * (1 + NEAR) else None


def _bound(name: str, observed: Array, allowed: Array | float, proved: float | None, unit: float = 1) -> Bound:
    found = worst(name, observed, allowed)
    finite = float(proved / unit) if proved is not None and proved < np.inf else None
    return Bound(name, min(1e300, found.observed / unit), found.allowed / unit, finite)
