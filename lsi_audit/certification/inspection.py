"""What can be shown about an index from products with the corpus, without knowing the right answer."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from lsi_audit.certification.index import Index
from lsi_audit.certification.storage import Convention, blur, convention
from lsi_audit.certification.vectors import Vectors
from lsi_audit.core.case import Array, lengths, shift
from lsi_audit.core.factors import Basis, Factors, basis
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.rounding import Rounding
from lsi_audit.files.labels import Labelled
from lsi_audit.records.certificate import Bound, Missed
from oracles.corpus import Corpus
from oracles.remainder import FAILURE, PROVABLE_SIDE, Remainder, cholesky_bound, lanczos_bound
from oracles.ritz import Ritz, ritz
from oracles.verified import defect, gamma, size

# δ is relative to σ₁, so in float32, or beside one huge entry, it can exceed σₖ. No index is called exact with
# a relative error above this in a value, in what it leaves out, or in a cosine.
CEILING = 1e-3
PATIENCE = 300  # Lanczos steps, after which it is enough that nothing missed is CEILING above σₖ


class Inspection:
    """Quantities are in the units of the scaled corpus."""

    def __init__(self, matrix: Labelled, corpus: Corpus, index: Index, seed: int, scaling: float = 1) -> None:
        self.matrix, self.corpus, self.index, self.seed, self.scaling = matrix, corpus, index, seed, scaling
        self.s = shift(index.s, -corpus.exponent)
        self.defect, self.omega = defect(index.u)
        self.atu = corpus.transposed_times(index.u)
        # A lower bound on σ₁, so that a wrong s cannot widen its own tolerance.
        top = np.nan_to_num(lengths(self.atu) / lengths(index.u)).max()
        self.rounding = Rounding(corpus.shape, np.finfo(index.precision), float(max(top, 0.5)), corpus.exponent)
        self.own_noise = replace(self.rounding, format=np.finfo(np.float64)).noise
        self.alone = self._factors(None)

    @cached_property
    def conventions(self) -> dict[str, Convention]:
        stored = self.index.documents.items()
        return {name: convention(v, self.atu, self.s, self.corpus.exponent, self.scaling) for name, v in stored}

    @cached_property
    def restored(self) -> dict[str, Array]:
        """Each member's documents as VΣᵖ."""
        stored, exponent = self.index.documents, self.corpus.exponent
        return {name: c.restored(stored[name], self.atu, self.s, exponent) for name, c in self.conventions.items()}

    @cached_property
    def pairs(self) -> dict[str, Factors]:
        """U with each member that holds documents."""
        return {name: self._factors(self._basis("V", self.restored[name], c)) for name, c in self.conventions.items()}

    @cached_property
    def measurements(self) -> list[Measurement]:
        """Those that an audit makes on the same factors."""
        return [
            measurement
            for factors in self.pairs.values() or [self.alone]
            for measurement in [*map(factors.orthonormality, factors.bases), *factors.residuals(self.missed.found)]
        ]

    @cached_property
    def converged(self) -> bool:
        """Whether every triplet is a true one, to rounding."""
        return all(measurement.margin <= 1 for measurement in self.measurements)

    @cached_property
    def drift(self) -> Array:
        """For each column of U, how far ‖Aᵀu‖ may be from every true value."""
        return self.alone.outside / np.maximum(self.alone.held, 1e-150)

    @cached_property
    def lengths(self) -> tuple[Array, Array]:
        """Of the terms, and of the documents."""
        return self.corpus.lengths()

    @cached_property
    def floor(self) -> float:
        """The size below which a value is only noise: none, unless U holds every document whole."""
        noise, u = self.rounding.noise, self.index.u
        if self.alone.orthonormality(self.alone.u).margin > 1:
            noise += 2 * self.rounding.top * (blur(u).relative + blur(u).absolute * len(u) ** 0.5)
        kept = (self.atu @ np.linalg.inv(self.alone.u.gram) * self.atu).sum(axis=1)
        squares = self.lengths[1] ** 2
        whole = squares - kept <= max(CEILING, noise / self.rounding.top) ** 2 * squares
        return noise if whole.all() else 0.0

    @cached_property
    def limit(self) -> float:
        """The most that an exact index leaves out."""
        return self.s[-1] + min(self.rounding.delta, max(CEILING * self.s[-1], self.floor))

    @cached_property
    def missed(self) -> Missed:
        limit, small = self.limit, min(self.corpus.shape) <= PROVABLE_SIDE
        # Where the triplets are not true ones, β is part of the error, so it is wanted closely.
        rough = not (self.drift <= self.rounding.delta).all()

        def enough(bounds: Remainder) -> bool:
            if rough or bounds.low > limit:
                return bounds.high <= bounds.low * (1 + CEILING)
            near = not small and bounds.steps >= PATIENCE and bounds.high <= limit * (1 + CEILING)
            return bounds.high <= limit or near

        found = lanczos_bound(self.corpus, self.index.u, enough, self.seed)
        if small:
            proved = cholesky_bound(self.corpus, self.index.u, self.atu, self.omega, found.high)
            # A Gram matrix cannot resolve values below about √ε · σ₁. There Lanczos says more.
            if proved <= (found.high if found.low > limit else limit) * (1 + CEILING):
                return Missed(found.low, proved, "shifted Cholesky", 0, found.steps)
        return Missed(found.low, found.high, "Lanczos", FAILURE, found.steps)

    @property
    def complete(self) -> bool | None:
        """Whether nothing larger than σₖ is left out; None if that could not be settled."""
        if self.missed.found > self.limit:
            return False
        return True if self.missed.hidden <= self.limit * (1 + CEILING) else None

    @cached_property
    def ritz(self) -> Ritz:
        return ritz(self.corpus, self.index.u, self.s, self.omega)

    @cached_property
    def sides(self) -> list[list[Vectors]]:
        """For each member with documents, they and the terms. With none, the terms against V = AᵀU/σ."""
        u, s, (terms, documents) = self.index.u, self.s, self.lengths
        in_u, in_s, noise = blur(u), blur(self.index.s), self.rounding.noise
        clear = s > max(self.own_noise, self.floor)
        last = s[clear].min(initial=np.inf)
        of_s = in_s.relative + float(shift(in_s.absolute, -self.corpus.exponent)) / last
        of_u = in_u.relative + in_u.absolute * len(s) ** 0.5
        stored_u = in_u.absolute * np.linalg.norm(s) + self.floor
        if not self.pairs:  # AAᵀ magnifies an error in a late component by σ₁/σₖ
            right = np.divide(self.alone.aatu, s, out=u * s, where=clear)
            explained = 2 * (stored_u + terms * (2 * of_s + of_u * self.rounding.top / last))
            return [[Vectors.of("term", self.matrix.rows, terms, right, u * s, explained, noise)]]
        found = []
        for name, factors in self.pairs.items():
            assert factors.v
            how, in_v = self.conventions[name], blur(self.index.documents[name])
            step = float(shift(in_v.absolute, -how.scaling * self.corpus.exponent)) / s[clear] ** how.scaling
            if how.normalised:
                step = in_v.absolute * (self.rounding.top / s[clear]) ** abs(how.scaling)
            share = 2 * (of_s + of_u + in_v.relative)
            for_documents = 2 * (np.linalg.norm(step * s[clear]) + self.floor) + share * documents
            for_terms = 2 * stored_u + (share + 2 * np.linalg.norm(step)) * terms
            # Where V cannot be recovered from what was stored, its columns say nothing about the terms.
            av = np.where(np.isinf(factors.v.lost), u * s, factors.av)
            stored = self.restored[name] * np.where(s > 0, s ** (1 - how.scaling), float(how.scaling == 1))
            found.append(
                [
                    Vectors.of("document", self.matrix.columns, documents, self.atu, stored, for_documents, noise),
                    Vectors.of("term", self.matrix.rows, terms, av, u * s, for_terms, noise),
                ]
            )
        return found

    def bounds(self) -> list[Bound]:
        """The measurements relative to σ₁ or its square, each with what is proved if our rounding is counted."""
        found, top, s = [], self.rounding.top, self.s
        for name, factors in (self.pairs or {"": self.alone}).items():
            prefix = f"{name}: " * (len(self.pairs) > 1)
            omegas = [self.omega, *([defect(factors.v.vectors)[1]] if factors.v else [])]
            for of, omega in zip(factors.bases, omegas, strict=True):
                found.append(_bound(prefix, factors.orthonormality(of), 1, omega))
            if factors.v is None:
                values, outside, across = factors.invariance(self.missed.found)
                found += [_bound("", values, top), _bound("", outside, top**2, self.ritz.residual)]
                found.append(_bound("", across, top**2))
                continue
            for of, error in zip(factors.bases, (self.corpus.error, self.corpus.transposed_error), strict=True):
                residual = factors.residual(of)
                longest = size(lengths(residual.right - residual.given).max())
                found.append(_bound(prefix, residual, top, longest + (error + gamma(2) * s[0]) * (1 + max(omegas))))
        return found

    def _basis(self, name: str, stored: Array, how: Convention) -> Basis:
        null = (self.s <= self.rounding.noise) & (not how.normalised)
        return basis(name, stored, self.s, how.scaling, self.rounding, null)

    def _factors(self, v: Basis | None) -> Factors:
        u = self._basis("U", self.index.u, Convention(0, False))
        factors = Factors(self.corpus, self.s, u, v, self.rounding)
        vars(factors)["atu"] = self.atu  # known already
        return factors


def _bound(prefix: str, found: Measurement, unit: float, proved: float = np.inf) -> Bound:
    observed, allowed = (min(1e300, x / unit) for x in (found.observed, found.allowed))
    return Bound(prefix + found.what, observed, allowed, float(proved / unit) if proved < np.inf else None)
