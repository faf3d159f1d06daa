"""What can be shown about an index from products with the corpus, without knowing the right answer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from lsi_audit.certification.index import Index
from lsi_audit.certification.storage import Convention, convention
from lsi_audit.certification.sums import Member, Plan, Summed, Sums
from lsi_audit.certification.vectors import Vectors
from lsi_audit.core.case import Array, shift
from lsi_audit.core.digits import Blur, blur
from lsi_audit.core.factors import Basis, basis
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.rounding import Rounding
from lsi_audit.files.labels import Labelled
from lsi_audit.records.certificate import Bound, Missed
from oracles.corpus import Corpus
from oracles.krylov import ROUNDING
from oracles.remainder import FAILURE, Remainder, cholesky_bound, lanczos_bound
from oracles.ritz import PROVABLE_SIDE, Ritz, ritz, triplets
from oracles.shards import Shard, joined
from oracles.verified import defect, gamma, size

# δ is relative to σ₁, so in float32, or beside one huge entry, it can exceed σₖ. No index is called exact with
# a relative error above this in a value, in what it leaves out, or in a cosine.
CEILING = 1e-3
PATIENCE = 120  # Lanczos steps, after which it is enough that nothing missed is CEILING above σₖ
SAMPLE = 2000  # documents, from which the way that they are stored is read


class Inspection:
    """Quantities are in the units of the scaled corpus."""

    def __init__(self, matrix: Labelled, corpus: Corpus, index: Index, seed: int, scaling: float = 1) -> None:
        self.matrix, self.corpus, self.index, self.seed, self.scaling = (matrix, corpus, index, seed, scaling)
        self.s = shift(index.s, -corpus.exponent)
        self.defect, self.omega = defect(index.u)
        self.gram = np.eye(len(self.s)) + self.defect

    @cached_property
    def samples(self) -> tuple[Array, dict[str, Array]]:
        """Uᵀaⱼ for some documents, and what each member holds for them."""
        n = min(len(stored.values) for stored in self.index.documents.values())
        numbers = np.unique(np.linspace(0, n - 1, SAMPLE).astype(int))
        stored = {name: vectors.some(numbers) for name, vectors in self.index.documents.items()}
        return self.corpus.documents(numbers) @ self.index.u, stored

    @cached_property
    def conventions(self) -> dict[str, Convention]:
        return {
            name: convention(self.samples[1][name], self.samples[0], self.s, self.corpus.exponent, self.scaling)
            for name in self.index.documents
        }

    @cached_property
    def blurs(self) -> dict[str, Blur]:
        stored = {name: self.samples[1][name] for name in self.index.documents}
        return {name: blur(array) for name, array in ({"u": self.index.u, "s": self.index.s} | stored).items()}

    @cached_property
    def sums(self) -> Sums:
        members = [(how, self._v(how).vectors[0]) for how in self.conventions.values()]
        inverse = np.linalg.pinv(np.nan_to_num(self.gram), hermitian=True)
        plan = Plan(self.index.u, self.s, self.corpus.exponent, inverse, members)
        return self.corpus.total(Sums.of, plan, beside=list(self.index.documents.values()))

    @cached_property
    def kept(self) -> Array:
        """‖Uᵀaⱼ‖ for each document."""
        return joined(self.sums.kept)

    @cached_property
    def rounding(self) -> Rounding:
        """With a lower bound on σ₁, so that a wrong s cannot widen its own tolerance."""
        return self._rounding(np.nan_to_num(np.sqrt(self.sums.image.inside.diagonal() / self.gram.diagonal())).max())

    @cached_property
    def own(self) -> Rounding:
        """That of our own arithmetic."""
        return replace(self.rounding, format=np.finfo(np.float64))

    @cached_property
    def alone(self) -> Summed:
        return self._factors(None, None)

    @cached_property
    def pairs(self) -> dict[str, Summed]:
        """U with each member that holds documents."""
        return {
            name: self._factors(replace(self._v(how), summed=np.eye(len(self.s)) + member.gram.defect()[0]), member)
            for (name, how), member in zip(self.conventions.items(), self.sums.members, strict=True)
        }

    @cached_property
    def converged(self) -> bool:
        """Whether every triplet is a true one to rounding, by the measurements that an audit makes.

        Documents may instead be the right ones, rounded to fewer digits for storage.
        """

        def passes(factors: Summed, beyond: float) -> bool:
            measurements = [*map(factors.orthonormality, factors.bases), *factors.residuals(beyond)]
            return all(measurement.margin <= 1 for measurement in measurements)

        def alone() -> bool:  # what is left out takes long to find, and seldom matters
            return passes(self.alone, self.corpus.size) and passes(self.alone, self.missed.found)

        def only_rounded(name: str, documents: Vectors) -> bool:
            coarse = self.blurs[name].absolute > 0 or self.blurs[name].relative > self.rounding.format.eps
            return bool(coarse and not documents.inexact.any() and alone())

        if not self.pairs:
            return alone()
        pairs = zip(self.pairs.items(), self.sides, strict=True)
        return all(passes(factors, 0) or only_rounded(name, sides[0]) for (name, factors), sides in pairs)

    @cached_property
    def drift(self) -> Array:
        """For each column of U, how far ‖Aᵀu‖ may be from every true value."""
        return self.alone.outside / np.maximum(self.alone.held, 1e-150)

    @cached_property
    def blur_floor(self) -> float:
        """An error that rounding and storage explain, and that is no damage: none, unless U holds every document whole."""
        noise = self.rounding.noise
        if self.alone.orthonormality(self.alone.u).margin > 1:
            noise += 2 * self.rounding.top * self.blurs["u"].of_unit(self.corpus.shape[0])
        if max(self.sums.unheld.values()) > max(CEILING, noise / self.rounding.top) ** 2:
            return 0.0
        return noise

    @cached_property
    def floor(self) -> float:
        """The size below which a value of the index is only noise. It never reaches one that the corpus really has."""
        if not self.blur_floor:
            return 0.0
        # By interlacing, the corpus has values at least as large as those in the span of U.
        spanned = triplets(self.corpus, np.linalg.qr(self.index.u)[0])[1]
        least_real = spanned[spanned > self.rank_threshold].min(initial=np.inf)
        return float(min(self.blur_floor, max(least_real / 2, self.rank_threshold)))

    @cached_property
    def rank_threshold(self) -> float:
        """A true value up to this is past the rank: the rounding of the corpus's own entries could have made it."""
        if self.index.precision == "float32":
            beyond_float32, fractions = self.corpus.total(_count_entries, self.corpus.exponent)
            if fractions and not beyond_float32:
                return self.rounding.noise
        return self.own.noise

    def noise_in(self, values: Array) -> Array:
        """For each of those values, an error that does not count.

        Past the rank that is the floor. Just short of it, float64 cannot tell the true value itself to the ceiling.
        """
        if not self.floor:
            return np.zeros_like(values)
        unresolved = np.where(values * CEILING < self.own.noise, self.own.noise, 0)
        return np.where(values <= self.rank_threshold, self.floor, unresolved)

    @cached_property
    def limit(self) -> float:
        """The most that an exact index leaves out."""
        last = self.s[-1]
        noise = self.floor if last <= self.floor else min(self.floor, self.own.noise)
        return last + min(self.rounding.delta, max(CEILING * last, noise))

    @cached_property
    def missed(self) -> Missed:
        limit, small = self.limit, min(self.corpus.shape) <= PROVABLE_SIDE
        # Where the triplets are not true ones, β is part of the error, so it is wanted closely.
        rough = not (self.drift <= self.rounding.delta).all()

        def enough(bounds: Remainder) -> bool:
            if rough or bounds.low > limit:
                apart = bounds.low > limit or bounds.high <= (bounds.low + limit) / 2 or bounds.steps >= PATIENCE
                return bounds.high <= bounds.low * (1 + CEILING) and apart
            near = not small and bounds.steps >= PATIENCE and bounds.high <= limit * (1 + CEILING)
            return bounds.high <= limit or near

        found = (None if small else self._quickly(enough)) or lanczos_bound(
            self.corpus, self.index.u, enough, self.seed
        )
        if small:
            proved = cholesky_bound(self.corpus, self.index.u, self.sums.image, self.omega, found.high)
            # A Gram matrix cannot resolve values below about √ε · σ₁. There Lanczos says more.
            if proved <= (found.high if found.low > limit else limit) * (1 + CEILING):
                return Missed(min(found.low, proved), proved, "shifted Cholesky", 0, found.steps)
        return Missed(found.low, found.high, "Lanczos", FAILURE, found.steps)

    @property
    def complete(self) -> bool | None:
        """Whether nothing larger than σₖ is left out; None if that could not be settled."""
        if self.missed.found > self.limit:
            return False
        return True if self.missed.hidden <= self.limit * (1 + CEILING) else None

    @cached_property
    def ritz(self) -> Ritz:
        return ritz(self.corpus, self.index.u, self.s, self.sums.image, self.omega)

    @cached_property
    def sides(self) -> list[list[Vectors]]:
        """For each member with documents, they and the terms. With none, the terms against V = AᵀU/σ."""
        u, s, (terms, documents) = self.index.u, self.s, self.corpus.lengths
        in_u, in_s, noise = self.blurs["u"], self.blurs["s"], self.rounding.noise
        clear = s > max(self.own.noise, self.blur_floor)
        last = s[clear].min(initial=np.inf)
        of_s = in_s.relative + float(shift(in_s.absolute, -self.corpus.exponent)) / last
        of_u = in_u.of_unit(len(s))
        stored_u = in_u.absolute * np.linalg.norm(s) + self.blur_floor
        if not self.pairs:  # AAᵀ magnifies an error in a late component by σ₁/σₖ
            right = np.divide(self.alone.aatu, s, out=u * s, where=clear)
            explained = 2 * (stored_u + terms * (2 * of_s + of_u * self.rounding.top / last))
            return [[Vectors.of("term", self.matrix.rows, terms, right, u * s, explained, noise)]]
        found = []
        for name, factors in self.pairs.items():
            assert factors.v and factors.member  # noqa: PT018
            how, in_v = self.conventions[name], self.blurs[name]
            step = float(shift(in_v.absolute, -how.scaling * self.corpus.exponent)) / s[clear] ** how.scaling
            if how.normalised:
                step = in_v.absolute * (self.rounding.top / s[clear]) ** abs(how.scaling)
            share = 2 * (of_s + of_u + in_v.relative)
            for_documents = 2 * (np.linalg.norm(step * s[clear]) + self.blur_floor) + share * documents
            for_terms = 2 * stored_u + (share + 2 * np.linalg.norm(step)) * terms
            # Where V cannot be recovered from what was stored, its columns say nothing about the terms.
            scaled, lost = u * s, np.isinf(factors.v.lost)
            av = np.where(lost, scaled, factors.av) if lost.any() else factors.av
            sizes = (documents, self.kept, joined(factors.member.stored), joined(factors.member.error))
            found.append(
                [
                    Vectors("document", self.matrix.columns, *sizes, for_documents, noise),
                    Vectors.of("term", self.matrix.rows, terms, av, scaled, for_terms, noise),
                ]
            )
        return found

    def bounds(self) -> list[Bound]:
        """The measurements relative to σ₁ or its square, each with what is proved if our rounding is counted."""
        found, top, s = [], self.rounding.top, self.s
        for name, factors in (self.pairs or {"": self.alone}).items():
            prefix = f"{name}: " * (len(self.pairs) > 1)
            omegas = [self.omega, *([factors.member.gram.defect()[1]] if factors.member else [])]
            for of, omega in zip(factors.bases, omegas, strict=True):
                found.append(_bound(prefix, factors.orthonormality(of), 1, omega))
            if factors.v is None:
                values, outside, across = factors.invariance(self.missed.found)
                found += [_bound("", values, top), _bound("", outside, top**2, self.ritz.residual)]
                found.append(_bound("", across, top**2))
                continue
            for of, error in zip(factors.bases, (self.corpus.error, self.corpus.transposed_error), strict=True):
                proved = size(factors.misfits[of.name].max()) + (error + gamma(2) * s[0]) * (1 + max(omegas))
                found.append(_bound(prefix, factors.residual(of), top, proved))
        return found

    def _quickly(self, enough: Callable[[Remainder], bool]) -> Remainder | None:
        """The same chains in float32, if the gap at the cut is far wider than its rounding, which is relative to σ₁."""
        slack = ROUNDING * float(np.finfo(np.float32).eps) * self.rounding.top

        def widened(bounds: Remainder) -> Remainder:
            return replace(bounds, low=max(0.0, bounds.low - slack), high=bounds.high + slack)

        def done(bounds: Remainder) -> bool:
            return bounds.low + 5 * slack > self.limit or enough(widened(bounds))

        if not slack < self.limit * CEILING / 5:
            return None
        bounds = widened(lanczos_bound(self.corpus, self.index.u.astype(np.float32), done, self.seed))
        return bounds if bounds.high <= self.limit and enough(bounds) else None

    def _rounding(self, top: float) -> Rounding:
        return Rounding(self.corpus.shape, np.finfo(self.index.precision), float(max(top, 0.5)), self.corpus.exponent)

    def _v(self, how: Convention) -> Basis:
        """For one document of ones. It is needed before the pass, so it takes s₁ for σ₁, which is judged anyway."""
        rounding = self._rounding(self.s[0])
        null = (self.s <= rounding.noise) & (not how.normalised)
        return basis("V", np.ones((1, len(self.s))), self.s, how.scaling, rounding, null)

    def _factors(self, v: Basis | None, member: Member | None) -> Summed:
        u = basis("U", self.index.u, self.s, 0, self.rounding, self.s <= self.rounding.noise)
        return Summed(self.corpus, self.s, replace(u, summed=self.gram), v, self.rounding, self.sums.image, member)


def _bound(prefix: str, found: Measurement, unit: float, proved: float = np.inf) -> Bound:
    observed, allowed = (min(1e300, x / unit) for x in (found.observed, found.allowed))
    return Bound(prefix + found.what, observed, allowed, float(proved / unit) if proved < np.inf else None)


def _count_entries(shard: Shard, exponent: int) -> tuple[int, int]:
    """How many entries float32 cannot hold, and how many are not whole numbers."""
    entries = shard.rows.data
    return int(np.count_nonzero(entries != entries.astype(np.float32))), int(
        np.count_nonzero(shift(entries, exponent) % 1)
    )
