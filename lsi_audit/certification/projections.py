"""The one question about stored vectors: is each its document's projection on U, up to the noise of storage?"""

from typing import Any, NamedTuple

import numpy as np

from lsi_audit.certification.accuracy import mismatch
from lsi_audit.certification.damage import GROSS, Damage
from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.index import Index
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.noise import FEW
from lsi_audit.certification.residuals import follows_the_documents, has_a_codebook
from lsi_audit.certification.scoring import Scorer, View
from lsi_audit.certification.vectors import LEAST, Vectors
from lsi_audit.core.case import Mask, lengths
from lsi_audit.core.stages import Stage
from lsi_audit.files.labels import Labelled
from lsi_audit.model import mistakes
from lsi_audit.model.convention import power
from lsi_audit.model.tracing import BETTER, FITS
from lsi_audit.model.undoing import misplacement

TRACED = 100  # documents, whose stored vectors are looked for among the others
NAMED = 1000  # damaged documents or terms
DISTINCT = 8  # components, with fewer than which a vector may be near another document's by chance
SAME_WEIGHTS = "Weight the stored documents as the corpus is weighted now, with the same idf."


def in_the_vectors(seen: Inspection, is_folded_in: bool = False) -> Damage | None:
    if not seen.pairs:
        terms = seen.sides[0][0]
        damaged = terms.beyond_storage if _is_skewed(seen) else _leave_a_trace(seen, terms)
        return _named([(terms, _zeroed_terms(seen, terms))]) or _named([(terms, damaged)])
    for name, (documents, terms) in zip(seen.pairs, seen.sides, strict=True):
        if _is_the_solvers_own(seen, terms):
            continue
        damage = _far_apart(seen, name, documents, terms) or _of_another_matrix(seen, name)
        damage = damage or _in_a_few(seen, documents, terms, is_folded_in)
        # Vectors that are out of place may pass for noise or looseness, until they are traced.
        if damage or documents.inexact_share > FEW or documents.beyond_storage.any():
            damage = misplaced(seen, name, documents, is_damaged=damage is not None) or damage
        if damage:
            return damage
    return None


def _is_the_solvers_own(seen: Inspection, terms: Vectors) -> bool:
    """Av = σu holds for every term, and far better than it would with the projections for V."""
    with_projections = np.linalg.norm(np.nan_to_num(seen.alone.outside / seen.s)[seen.s > seen.floor])
    return bool(np.linalg.norm(terms.error) < GROSS * with_projections and not terms.beyond_storage.any())


def _far_apart(seen: Inspection, name: str, documents: Vectors, terms: Vectors) -> Damage | None:
    factors = seen.pairs[name]
    assert factors.v
    # Noise leaves no component as far off as zeros would be, though a codebook may blur the weakest away.
    lost = (factors.misfits["V"] >= (1 - CEILING) * seen.alone.held)[seen.s > seen.floor]
    is_lost = lost.sum() > (FEW * len(lost) if has_a_codebook(seen, name) else 0)
    if is_lost and mismatch(seen, name, seen.floors.storage) > GROSS and documents.off.any() and terms.off.any():
        return Damage(_stage_of_a_mismatch(seen), f"{name} does not belong to U: neither Av = σu nor Aᵀu = σv holds")
    if all(measurement.margin <= 1 for measurement in [factors.orthonormality(factors.u), *factors.residuals(0)]):
        of_v = factors.orthonormality(factors.v)
        if of_v.margin > 1 and of_v.observed > GROSS:
            return Damage(Stage.DOCUMENTS, "V is not orthonormal")
    return None


def _of_another_matrix(seen: Inspection, name: str) -> Damage | None:
    if not follows_the_documents(seen, name):
        return None
    cause = f"the vectors in {name} are of another matrix: their errors follow the documents, and noise does not"
    return Damage(_stage_of_a_mismatch(seen), cause, advice=SAME_WEIGHTS)


class Marked(NamedTuple):
    """The vectors of one side that are damaged, in each of two ways."""

    side: Vectors
    zeroed: Mask
    beyond_noise: Mask


def _in_a_few(seen: Inspection, documents: Vectors, terms: Vectors, is_folded_in: bool) -> Damage | None:
    of_documents = _marked_documents(seen, documents, terms, is_folded_in)
    both = [of_documents, _marked_terms(seen, of_documents, terms)]
    return _named([(x.side, x.zeroed) for x in both]) or _named([(x.side, x.beyond_noise) for x in both])


def _marked_terms(seen: Inspection, of_documents: Marked, terms: Vectors) -> Marked:
    """Where the documents fit, U need not be this corpus's. Damage to a term shows in them, or in UᵀU."""
    documents = of_documents.side
    is_restored = _are_normalised(seen)  # and restored lengths break Av = σu
    do_not_fit = of_documents.beyond_noise.any() or (not is_restored and _is_not_noise(seen, documents, terms))
    beyond_noise = terms.beyond_storage & (do_not_fit or _is_skewed(seen))

    # A term of zeros is one that came after the fit, unless U holds just Σ and may have lost that much.
    allowed = seen.s * (seen.omega + seen.rounding_of(seen.s[-1])) + seen.rounding.noise
    is_of_this_corpus = (np.abs(seen.alone.held - seen.s) <= allowed).all()
    may_be_lost = (terms.kept / seen.s[0]) ** 2 < 2 * seen.omega
    zeroed = _zeroed_terms(seen, terms) & may_be_lost & is_of_this_corpus
    if documents.inexact_share > FEW:  # noise in V gives every term some length
        zeroed &= terms.beyond_storage
    return Marked(terms, zeroed, beyond_noise)


def _marked_documents(seen: Inspection, documents: Vectors, terms: Vectors, is_folded_in: bool) -> Marked:
    """Storage may hide that Av = σu. The residuals of a solver's own V have the norm by which U holds more than Σ."""
    surplus = 0 if is_folded_in else np.sqrt((seen.alone.held**2 - seen.s**2).clip(min=0).sum())
    # Lengths that had to be restored may add as much again, times any spread of the power of Σ that they lack.
    powers = [abs(1 - convention.scaling) for convention in seen.conventions.values() if convention.normalised]
    spread = (seen.s[0] / seen.s[seen.s > seen.floor].min(initial=np.inf)) ** max(powers, default=0)
    may_be_own = bool(np.linalg.norm(documents.error[documents.beyond_storage]) <= (1 + spread) * surplus)
    are_many_off = documents.inexact_share > FEW
    if not (are_many_off or documents.is_coarse or (may_be_own and documents.beyond_storage.any())):
        return Marked(documents, documents.zeroed, documents.beyond_storage)

    may_be_loose = may_be_own and (are_many_off or terms.inexact_share < FEW)
    # A codebook is on no grid, and may have no centre near a rare document.
    may_be_rare = not documents.is_coarse and any(has_a_codebook(seen, name) for name in seen.pairs)
    has_long_tails = may_be_loose or (may_be_rare and documents.inexact_share > 1 - FEW)
    beyond_noise = documents.beyond_looseness if has_long_tails else documents.beyond_storage
    # An update that truncates may turn a vector anywhere. In very few components, so may noise: it can change a sign
    # or hide the scaling, and a codebook's has long tails.
    if (may_be_own and seen.has_grown) or len(seen.s) < DISTINCT / 2:
        beyond_noise = np.zeros_like(beyond_noise)

    # A loose vector may be short enough to round to zero.
    may_have_faded = seen.has_grown or (documents.is_coarse and not _are_normalised(seen))
    rounds_to_zero = ~documents.beyond_storage & (may_be_own and may_have_faded and surplus > 0)
    return Marked(documents, documents.zeroed & ~rounds_to_zero, beyond_noise)


def _are_normalised(seen: Inspection) -> bool:
    return any(convention.normalised for convention in seen.conventions.values())


def _is_not_noise(seen: Inspection, documents: Vectors, terms: Vectors) -> bool:
    """Noise of e in each Σv would put every term off by e/σ₁ of its length or more."""
    if not (documents.inexact_share > 1 - FEW and terms.peers.any()):
        return False
    expected = np.quantile(documents.error[documents.peers], FEW) / seen.s[0]
    return bool(np.quantile(terms.relative[terms.peers], FEW) < expected / BETTER)


def _is_skewed(seen: Inspection) -> bool:
    """Every solver leaves U orthonormal, to its digits."""
    digits = seen.rounding.relative + 2 * seen.blurs["u"].of_unit(seen.corpus.shape[0])
    return bool(seen.alone.u.defect.max() > max(digits, LEAST))


def _leave_a_trace(seen: Inspection, terms: Vectors) -> Mask:
    """Mark the terms that are beyond looseness, and that show in a Gram matrix too.

    Changing row u of U by δ, or that row of the corpus, moves UᵀU or Σ⁻¹UᵀAAᵀUΣ⁻¹ by about uδᵀ + δuᵀ.
    A solver's looseness moves neither to first order, though all of it may lie in one rare term.
    """
    suspects = terms.beyond_looseness
    clear = seen.s > seen.floor
    u = seen.index.u[np.ix_(suspects, clear)]
    s = seen.s[clear]
    both = np.ix_(clear, clear)
    grams = [seen.alone.u.gram[both], seen.alone.inside[both] / s / s[:, None]]
    traces = [lengths(u @ (gram - np.eye(len(s))), 1) for gram in grams]
    marked = np.zeros_like(suspects)
    marked[suspects] = BETTER * np.maximum(*traces) > terms.turn[suspects] * lengths(u, 1) ** 3
    return marked


def _zeroed_terms(seen: Inspection, terms: Vectors) -> Mask:
    """On a coarse grid, a term that the solver all but lost is zero too."""
    return terms.zeroed & (seen.blurs["u"].absolute < LEAST)


def _named(marked: list[tuple[Vectors, Mask]]) -> Damage | None:
    """One damaged vector disturbs all that share a word or a document with it, but by less."""
    marked = [(side, damaged) for side, damaged in marked if damaged.any()]
    if not marked:
        return None
    side, damaged = max(marked, key=lambda pair: (np.median(pair[0].turn[pair[1]]), -pair[1].sum()))
    stage = Stage.DOCUMENTS if side.kind == "document" else Stage.FIT
    return Damage(stage, side.describe(damaged), _names(side, damaged))


def unmatched(index: Index, matrix: Labelled, seen: Inspection | None) -> str | None:
    """Why an index with too few vectors is refused, and which are missing."""
    n = matrix.shape[1]
    for at, (name, stored) in enumerate(index.documents.items()):
        if (count := len(stored.values)) < n:
            moved = misplaced(seen, name, seen.sides[at][0], is_damaged=True) if seen else None
            missing = f"none is there from document {matrix.columns.name(count)} on"
            why = moved.cause if moved else f"{missing}: was it fitted before some documents were added?"
            return f"{name} holds {count:,} vectors for {n:,} documents, and {why}"
    return None


def misplaced(seen: Inspection, name: str, documents: Vectors, is_damaged: bool) -> Damage | None:
    """Whether most of the vectors that are off are those of other documents."""
    off = documents.beyond_storage if documents.inexact_share < 1 - FEW else documents.off
    suspects = np.flatnonzero(off & (documents.stored > 0))
    owner_of = _owners(seen, name, suspects[:TRACED])
    if not owner_of or len(owner_of) < len(suspects[:TRACED]) / 2:
        return None
    by_chance = len(seen.s) < DISTINCT or not is_damaged
    detail = misplacement(owner_of, suspects.tolist(), documents.axis.name, by_chance)
    return Damage.named(mistakes.MISPLACED.found(detail), _names(documents, off)) if detail else None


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
    is_clear = (1 - best.scores < (1 - own) / BETTER)[:, 0]
    return dict(zip(suspects[is_clear].tolist(), best.numbers[is_clear, 0].tolist(), strict=True))


def _stage_of_a_mismatch(seen: Inspection) -> Stage:
    """The stored vectors are blamed unless U and s are themselves far from fitting the corpus."""
    is_fit_off = np.abs(seen.alone.held - seen.s).max() > FITS * seen.s[0] or seen.drift[0] > FITS * seen.s[0]
    return Stage.FIT if is_fit_off else Stage.DOCUMENTS


def _names(side: Vectors, damaged: Mask) -> dict[str, list[str]]:
    return {side.kind: [side.axis.name(at) for at in np.flatnonzero(damaged)[:NAMED].tolist()]}
