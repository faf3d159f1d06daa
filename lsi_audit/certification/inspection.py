"""What one pass over the corpus shows about an index, without knowing the right answer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lsi_audit.certification.decoding import decoded
from lsi_audit.certification.floors import CEILING, Floors
from lsi_audit.certification.index import Index
from lsi_audit.certification.readings import readings_of, sampled
from lsi_audit.certification.remainder import bracket
from lsi_audit.certification.storage import Stored
from lsi_audit.certification.sums import Member, Plan, Summed, Sums
from lsi_audit.certification.vectors import Vectors
from lsi_audit.core.case import Array, shift
from lsi_audit.core.digits import Blur, blur, on_any_grid
from lsi_audit.core.factors import Basis, basis
from lsi_audit.core.rounding import Rounding
from lsi_audit.files.labels import Labelled
from lsi_audit.model.convention import OF_AN_INDEX, Convention
from lsi_audit.model.inference import infer
from lsi_audit.model.reading import Reading
from lsi_audit.model.tracing import FITS
from lsi_audit.records.certificate import Missed
from oracles.corpus import Corpus
from oracles.ritz import Ritz, ritz
from oracles.shards import joined
from oracles.verified import defect


@dataclass(frozen=True, eq=False)
class Inspection:
    """Quantities are in the units of the scaled corpus. Members with documents go by their names."""

    matrix: Labelled
    corpus: Corpus
    index: Index
    seed: int
    s: Array
    omega: float  # at least ‖UᵀU − I‖
    readings: dict[str, Reading]  # on a sample of the documents, each with its convention
    blurs: dict[str, Blur]
    sums: Sums
    alone: Summed  # U and s
    pairs: dict[str, Summed]  # U with each member
    floors: Floors
    sides: list[list[Vectors]]  # for each member, the documents and the terms. With none, the terms against AᵀU/σ
    next_value: float = 0  # σₖ₊₁ as our own solver found it, where the index is ours

    @property
    def conventions(self) -> dict[str, Convention]:
        return {name: reading.convention for name, reading in self.readings.items()}

    @property
    def rounding(self) -> Rounding:
        return self.alone.rounding

    @property
    def own(self) -> Rounding:
        """That of our own arithmetic."""
        return replace(self.rounding, format=np.finfo(np.float64))

    @property
    def floor(self) -> float:
        return self.floors.index

    @property
    def drift(self) -> Array:
        """For each column of U, how far ‖Aᵀu‖ may be from every true value."""
        return self.alone.outside / np.maximum(self.alone.held, 1e-150)

    @property
    def limit(self) -> float:
        """The most that an exact index leaves out."""
        last = self.s[-1]
        noise = self.floor if last <= self.floor else self.floors.own
        return last + min(self.rounding.delta, max(CEILING * last, noise))

    @property
    def has_grown(self) -> bool:
        """Whether U holds far more of some component than its value, as when documents were added after the fit."""
        return bool((self.alone.held > (1 + FITS) * self.s)[self.s > self.floor].any())

    @cached_property
    def missed(self) -> Missed:
        """It takes many more passes, so it waits until it is wanted."""
        is_rough = not (self.drift <= self.rounding.delta).all()
        return bracket(self.corpus, self.alone, self.omega, self.limit, is_rough, self.seed, self.next_value)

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

    @property
    def complete(self) -> bool | None:
        """Whether nothing larger than σₖ is left out; None if that could not be settled."""
        if self.missed.found > self.limit:
            return False
        return True if self.missed.hidden <= self.limit * (1 + CEILING) else None

    def rounding_of(self, value: float) -> float:
        """The relative error that the stored digits of s allow in a value of that size."""
        stored = self.blurs["s"]
        return stored.relative + float(shift(stored.absolute, -self.corpus.exponent)) / value

    def ritz(self) -> Ritz:
        return ritz(self.corpus, self.index.u, self.s, self.sums.image, self.omega)


def inspect(matrix: Labelled, corpus: Corpus, index: Index, seed: int, scaling: float = 1) -> Inspection:
    """The documents may have been stored with that `scaling`, besides the usual ones."""
    s = shift(index.s, -corpus.exponent)
    departure, omega = defect(index.u)
    gram = np.eye(len(s)) + departure
    raw = readings_of(corpus, index, sampled(corpus, index)) if index.documents else {}
    index = replace(index, documents={name: decoded(index.documents[name], reading) for name, reading in raw.items()})
    readings = {name: _with_convention(reading, index.documents[name], scaling) for name, reading in raw.items()}
    blurs = {"u": on_any_grid(index.u), "s": blur(index.s)}
    for name, reading in raw.items():
        assert reading.documents is not None
        blurs[name] = on_any_grid(reading.documents.T, index.documents[name].scale)

    # The pass needs V before it has found σ₁, so s₁ stands in for that. It is judged anyway.
    unit_vs = {name: _unit_v(s, x.convention, _rounding(corpus, index, s[0])) for name, x in readings.items()}
    members = [(readings[name].convention, v.vectors[0]) for name, v in unit_vs.items()]
    plan = Plan(index.u, s, corpus.exponent, np.linalg.pinv(np.nan_to_num(gram), hermitian=True), members)
    sums = corpus.total(Sums.of, plan, beside=list(index.documents.values()))
    # A lower bound on σ₁, so that a wrong s cannot widen its own tolerance.
    rounding = _rounding(corpus, index, np.nan_to_num(np.sqrt(sums.image.inside.diagonal() / gram.diagonal())).max())
    u = replace(basis("U", index.u, s, 0, rounding, s <= rounding.noise), summed=gram)

    def factors(v: Basis | None, member: Member | None) -> Summed:
        return Summed(corpus, s, u, v, rounding, sums.image, member)

    alone = factors(None, None)
    pairs = {
        name: factors(replace(v, summed=np.eye(len(s)) + member.gram.defect()[0]), member)
        for (name, v), member in zip(unit_vs.items(), sums.members, strict=True)
    }
    floors = Floors.of(corpus, alone, sums, blurs["u"])
    seen = Inspection(matrix, corpus, index, seed, s, omega, readings, blurs, sums, alone, pairs, floors, sides=[])
    return replace(seen, sides=_sides(seen))


def _with_convention(raw: Reading, stored: Stored, scaling: float) -> Reading:
    assert raw.documents is not None
    reading = replace(raw, documents=(raw.documents.T * stored.scale + stored.offset).T) if stored.is_decoded else raw
    inferred = infer(reading, (*OF_AN_INDEX.scalings, scaling))
    assert inferred
    return replace(reading, convention=inferred.convention)


def _rounding(corpus: Corpus, index: Index, top: float) -> Rounding:
    """The largest entry of the scaled corpus is at least a half, and so is σ₁."""
    return Rounding(corpus.shape, np.finfo(index.precision), float(max(top, 0.5)), corpus.exponent)


def _unit_v(s: Array, convention: Convention, rounding: Rounding) -> Basis:
    """V for one stored vector of ones: its entries turn VΣᵖ into V."""
    null = (s <= rounding.noise) & (not convention.normalised)
    return basis("V", np.ones((1, len(s))), s, convention.scaling, rounding, null)


def _sides(seen: Inspection) -> list[list[Vectors]]:
    u = seen.index.u
    s = seen.s
    terms, documents = seen.corpus.lengths
    in_u = seen.blurs["u"]
    noise = seen.rounding.noise
    clear = s > max(seen.own.noise, seen.floors.storage)
    last = s[clear].min(initial=np.inf)
    of_s = seen.rounding_of(last)
    of_u = in_u.of_unit(len(s))
    stored_u = in_u.absolute * np.linalg.norm(s) + seen.floors.storage
    if not seen.pairs:  # AAᵀ magnifies an error in a late component by σ₁/σₖ
        right = np.divide(seen.alone.aatu, s, out=u * s, where=clear)
        explained = 2 * (stored_u + terms * (2 * of_s + of_u * seen.rounding.top / last))
        return [[Vectors.of_terms(seen.matrix.rows, terms, right, u * s, explained, noise)]]
    found = []
    for name, factors in seen.pairs.items():
        assert factors.v and factors.member  # noqa: PT018
        how = seen.conventions[name]
        in_v = seen.blurs[name]
        step = float(shift(in_v.absolute, -how.scaling * seen.corpus.exponent)) / s[clear] ** how.scaling
        if how.normalised:
            step = in_v.absolute * (seen.rounding.top / s[clear]) ** abs(how.scaling)
        share = 2 * (of_s + of_u + in_v.relative)
        grain = np.linalg.norm(step * s[clear])
        if how.normalised:  # the grid is then one of each vector's own length
            spread = (seen.rounding.top / last) ** abs(1 - how.scaling)
            grain = np.minimum(grain, in_v.absolute * len(s) ** 0.5 * spread * joined(seen.sums.kept))
        for_documents = 2 * (grain + seen.floors.storage) + share * documents
        for_terms = 2 * stored_u + (share + 2 * np.linalg.norm(step)) * terms
        # Where V cannot be recovered from what was stored, its columns say nothing about the terms.
        scaled = u * s
        lost = np.isinf(factors.v.lost)
        av = np.where(lost, scaled, factors.av) if lost.any() else factors.av
        of_documents = Vectors(
            kind="document",
            axis=seen.matrix.columns,
            length=documents,
            kept=joined(seen.sums.kept),
            stored=joined(factors.member.stored),
            unscaled=joined(factors.member.unscaled),
            error=joined(factors.member.error),
            by_component=factors.misfits["V"],
            blur=for_documents,
            rounding=noise,
        )
        of_terms = Vectors.of_terms(seen.matrix.rows, terms, av, scaled, for_terms, noise)
        found.append([of_documents, of_terms])
    return found
