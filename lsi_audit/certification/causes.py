"""Why an index is wrong: something that singles out damage. An index that is only inexact has no such cause."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from lsi_audit.certification.accuracy import Solution, errors, mismatch, value_errors, vector_errors
from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.history import Past, as_fitted, holds_less_than_its_values
from lsi_audit.certification.index import Index
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.residuals import follows_the_documents
from lsi_audit.certification.scoring import Scorer, View
from lsi_audit.certification.vectors import Vectors
from lsi_audit.core.case import Mask, lengths, shift
from lsi_audit.core.errors import printable
from lsi_audit.core.stages import Stage
from lsi_audit.files.labels import Labelled
from lsi_audit.model import mistakes
from lsi_audit.model.convention import power
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.tracing import FITS
from lsi_audit.model.undoing import doubled_component, misplacement
from lsi_audit.model.updates import Update
from oracles.corpus import Corpus

GROSS = 0.5  # a relative error that no solver's looseness explains
GROWN = 1.01  # times σ₁, which any solver gets closer than that
TRACED = 100  # documents, whose stored vectors are looked for among the others
NAMED = 1000  # damaged documents or terms
SAME_WEIGHTS = "Weight the stored documents as the corpus is weighted now, with the same idf."


@dataclass(frozen=True)
class Damage:
    stage: Stage
    cause: str
    names: dict[str, list[str]] = field(default_factory=dict)  # of the damaged vectors, by kind
    advice: str = ""

    @classmethod
    def named(cls, diagnosis: Diagnosis, names: dict[str, list[str]] | None = None) -> Self:
        return cls(diagnosis.mistake.stage, diagnosis.name_on_one_matrix, names or {}, diagnosis.mistake.advice)


def malformed(index: Index, corpus: Corpus) -> Damage | None:
    """A fault that leaves nothing else worth measuring."""
    if index.not_finite:
        name = index.not_finite[0]
        stage = Stage.DOCUMENTS if name in index.documents else Stage.FIT
        return Damage(stage, f"{printable(name, 60)} holds NaN or infinity")
    signed = index.u.T @ index.u - np.eye(len(index.s))
    departure = np.abs(np.nan_to_num(signed, nan=np.inf))
    if not np.linalg.norm(signed) < GROSS:
        if detail := doubled_component(index.u):
            return Damage.named(mistakes.DOUBLED.found(detail))
        if departure.diagonal().max() > max(np.triu(departure, 1).max(), GROSS):
            return _in_the_fit(f"column {departure.diagonal().argmax() + 1} of U does not have length 1")
        return _in_the_fit(f"U is not orthonormal: UᵀU − I reaches {departure.max():.2g}")
    if index.s[-1] < 0:
        return _in_the_fit("a singular value is negative")
    if not shift(index.s[0], -corpus.exponent) <= 2 * corpus.size:
        return _in_the_fit("σ₁ is larger than the whole corpus, in Frobenius norm")
    return None


def unmatched(index: Index, matrix: Labelled, seen: Inspection | None) -> str | None:
    """Why an index with too few vectors is refused, and which are missing."""
    n = matrix.shape[1]
    for at, (name, stored) in enumerate(index.documents.items()):
        if (count := len(stored.values)) < n:
            moved = _misplaced(seen, name, seen.sides[at][0]) if seen else None
            missing = f"none is there from document {matrix.columns.name(count)} on"
            why = moved.cause if moved else f"{missing}: was it fitted before some documents were added?"
            return f"{name} holds {count:,} vectors for {n:,} documents, and {why}"
    return None


def damage(seen: Inspection, truth: Solution | None, past: Past | None) -> Damage | None:
    """The first cause that the numbers bear out. Documents that have come or gone since are not held against U."""
    if past and past.update is Update.STALE:
        return _in_the_fit(past.told(seen.corpus.shape[1]))
    documents_alone = [sides[:1] for sides in seen.sides]
    if past and past.update is Update.CHANGED:
        return _vectors(seen, documents_alone, 0) or _unpaired(seen)
    if past and past.update is Update.SVD:  # Av = σu holds for every term, and truncation may have lost a whole topic
        return _unpaired(seen) or _in_the_fit(_values(seen))
    if past and past.update is Update.FOLD_IN:
        then = as_fitted(seen, past.first)
        accuracy = _accuracy(then, None)
        return (
            _unpaired(seen)
            or _vectors(seen, documents_alone, accuracy)
            or _other_weights(seen)
            or (damage(then, None, None) if past.exactly else None)
        )
    return (
        _unpaired(seen)
        or _in_the_fit(_values(seen))
        or (_other_weights(seen) if seen.pairs else _of_another_corpus(seen))
        or _vectors(seen, seen.sides, _accuracy(seen, truth))
        or _missing(seen, truth)
        or _of_another_corpus(seen)
    )


def _other_weights(seen: Inspection) -> Damage | None:
    for name in seen.pairs:
        if follows_the_documents(seen, name):
            cause = (
                f"the vectors in {name} are of another matrix: their errors follow the documents, and noise does not"
            )
            return Damage(_stage_of_a_mismatch(seen), cause, advice=SAME_WEIGHTS)
    return None


def _in_the_fit(cause: str | None) -> Damage | None:
    return Damage(Stage.FIT, cause) if cause else None


def _unpaired(seen: Inspection) -> Damage | None:
    for (name, factors), sides in zip(seen.pairs.items(), seen.sides, strict=False):
        assert factors.v
        if mismatch(seen, name, seen.floors.storage) > GROSS and all(side.unexplained.any() for side in sides):
            cause = f"{name} does not belong to U: neither Av = σu nor Aᵀu = σv holds"
            return _misplaced(seen, name, sides[0]) or Damage(_stage_of_a_mismatch(seen), cause)
        others = [factors.orthonormality(factors.u), *factors.residuals(0)]
        if all(m.margin <= 1 for m in others):
            found = factors.orthonormality(factors.v)
            if found.margin > 1 and found.observed > GROSS:
                return Damage(Stage.DOCUMENTS, "V is not orthonormal")
    return None


def _accuracy(seen: Inspection, truth: Solution | None) -> float:
    """Every solver keeps one side to its own rounding. The other is only as good as this."""
    accuracy = np.max(seen.drift / seen.s, initial=0, where=seen.s > seen.floors.storage)
    if truth:
        accuracy = np.max(np.abs(seen.s / truth.s - 1), initial=0, where=truth.s > seen.floors.storage)
        if (seen.s <= seen.alone.held * (1 + seen.omega + CEILING)).all():
            # a sketch that missed a direction
            accuracy = np.maximum(accuracy, (errors(seen, truth)["what is left out"][0] / 2) ** 2)
    return float(accuracy + seen.blurs["s"].relative)


def _vectors(seen: Inspection, members: list[list[Vectors]], accuracy: float) -> Damage | None:
    for name, sides in zip(seen.pairs or [""], members, strict=True):
        if len(sides) == 2 and sides[1].holds_closely and sides[0].unexplained.mean() > 0.5:
            continue  # they are a solver's own V, for which Av = σu
        if name and not sides[0].unexplained.any() and seen.alone.held[0] > GROWN * seen.s[0]:
            sides = sides[:1]  # documents were added since the fit, and may have terms that it never saw
        broken = len(sides) == 2 and all(side.unexplained.any() for side in sides)
        # Folding in is exact, so where most documents are, an inexact U excuses none.
        exact = len(sides) == 1 and name and sides[0].unexplained.mean() < 0.25
        for marked in (
            [(side, side.zeroed) for side in sides],
            [(side, side.outliers(0 if broken or exact else accuracy, seen.s[-1]) | side.astray) for side in sides],
        ):
            # One damaged vector disturbs all that share a word or a document with it, but by less.
            if found := [(side, damaged) for side, damaged in marked if damaged.any()]:
                side, damaged = max(found, key=lambda pair: (np.median(pair[0].turn[pair[1]]), -pair[1].sum()))
                moved = _misplaced(seen, name, sides[0]) if name else None
                stage = Stage.DOCUMENTS if side.kind == "document" else Stage.FIT
                return moved or Damage(stage, side.describe(damaged), _names(side, damaged))
    return None


def _misplaced(seen: Inspection, name: str, documents: Vectors) -> Damage | None:
    """Among those that are far more wrong than the best tenth, or else wrong by a third."""
    turn = np.nan_to_num(documents.turn)
    damaged = documents.unexplained & (turn > min(0.3, 10 * np.quantile(turn, 0.1)))
    suspects = np.flatnonzero(damaged & (documents.stored > 0))
    owner_of = _owners(seen, name, suspects[:TRACED])
    if not owner_of or len(owner_of) < len(suspects[:TRACED]) / 2:
        return None
    detail = misplacement(owner_of, suspects.tolist(), documents.axis.name, by_chance=len(seen.s) < 8)
    return Damage.named(mistakes.MISPLACED.found(detail), _names(documents, damaged)) if detail else None


def _owners(seen: Inspection, name: str, suspects: Any) -> dict[int, int]:
    """For each suspect whose stored vector is far nearer to another document than to its own: that document."""
    if not len(suspects):
        return {}
    stored = seen.index.documents[name].some(suspects) * power(seen.s, 1 - seen.conventions[name].scaling)
    stored /= lengths(stored, 1)[:, None]
    view = View(seen.index.u, seen.s, floor=0, theta=0, scaling=1)
    scorer = Scorer(seen.corpus, [])
    (best,), _ = scorer.tops([(view, stored)], 1)
    own = np.nan_to_num(scorer.scores(view, stored, suspects[:, None]))
    is_clear = (1 - best.scores < (1 - own) / 10)[:, 0]
    return dict(zip(suspects[is_clear].tolist(), best.numbers[is_clear, 0].tolist(), strict=True))


def _stage_of_a_mismatch(seen: Inspection) -> Stage:
    """The stored vectors are blamed unless U and s are themselves far from fitting the corpus."""
    is_fit_off = np.abs(seen.alone.held - seen.s).max() > FITS * seen.s[0] or seen.drift[0] > FITS * seen.s[0]
    return Stage.FIT if is_fit_off else Stage.DOCUMENTS


def _names(side: Vectors, damaged: Mask) -> dict[str, list[str]]:
    return {side.kind: [side.axis.name(at) for at in np.flatnonzero(damaged)[:NAMED].tolist()]}


def _values(seen: Inspection) -> str | None:
    """A value may exceed what its vector holds by as much as storage is inexact."""
    s = seen.s
    held = seen.alone.held
    delta = seen.rounding.delta
    stored = seen.blurs["s"]
    explained = delta + 2 * (shift(stored.absolute, -seen.corpus.exponent) + stored.relative * s)
    of_vectors = [seen.alone.orthonormality(seen.alone.u), *seen.alone.invariance(seen.s[-1])[1:]]
    # An update that was truncated on the way may keep a true vector and lose some of its value.
    off = np.maximum(s - held, GROSS * held - s) - explained
    if off.max() > 0 and all(measurement.margin <= 1 for measurement in of_vectors):
        return f"the vectors are singular vectors, but value {off.argmax() + 1} is not its vector's"
    return None


def _of_another_corpus(seen: Inspection) -> Damage | None:
    if not holds_less_than_its_values(seen):
        return None
    return _in_the_fit("a value is more than its vector holds of this corpus: was it fitted on another?")


def _missing(seen: Inspection, truth: Solution | None) -> Damage | None:
    """A larger direction is left out though the triplets are true ones, or one is lost among others that are kept."""
    held = seen.alone.held
    last = seen.s[-1]
    in_u = seen.blurs["u"]  # whose rounding lets that much of the first component out
    leak = 2 * held.max() * in_u.of_unit(seen.corpus.shape[0])
    left_out = (truth.missed if truth else seen.missed).found
    excess = left_out - max(last, held[-1])
    by_rounding = seen.converged and excess > seen.rounding.delta + 2 * seen.drift.max()
    looseness = np.max(seen.drift * last / held, initial=0, where=held > 0)
    leaked = np.hypot(last, leak) - last
    if by_rounding or excess > max(100 * looseness, CEILING * last, seen.floors.storage, leaked):
        return _skipped(int(np.count_nonzero(held > left_out * (1 - 1e-9))) + 1)
    if truth is None or value_errors(seen, truth)[0].max() < CEILING:
        return None
    sines = vector_errors(seen, truth)
    kept_later = np.append(np.minimum.accumulate(sines[::-1])[-2::-1] < 0.3, False)
    lost = (sines > 0.95) & kept_later & (truth.s > 1.01 * truth.beyond + seen.floors.storage)
    return _skipped(int(lost.argmax()) + 1) if lost.any() else None


def _skipped(component: int) -> Damage:
    return Damage.named(mistakes.SKIPPED.found(f"component {component} is missing"))
