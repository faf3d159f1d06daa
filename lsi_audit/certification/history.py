"""Whether an index was fitted on the first documents alone, and what became of the others."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.inspection import Inspection, inspect
from lsi_audit.certification.residuals import follows_the_documents
from lsi_audit.core.case import Array
from lsi_audit.model.tracing import FITS
from lsi_audit.model.updates import Update
from oracles.corpus import Corpus, with_entries
from oracles.shards import Shard, joined


@dataclass(frozen=True)
class Past:
    """How an index came by the documents that it was not fitted on. If stale, it has no vectors for them."""

    update: Update
    first: int  # documents that it was fitted on
    exactly: bool = True

    def told(self, documents: int) -> str:
        if self.update is Update.CHANGED:
            return "the corpus has changed since the fit, as when documents are deleted or replaced"
        if self.update is Update.SVD:
            return f"it was updated with the last {documents - self.first:,} of the {documents:,} documents"
        count = f"{self.first:,}" if self.exactly else f"about {self.first:,}"
        fitted = f"it was fitted on {count} of the {documents:,} documents"
        return f"{fitted}, and the others were folded in" if self.update is Update.FOLD_IN else fitted


def history(seen: Inspection) -> Past | None:
    return _changed(seen) or _fitted_on_the_first(seen) or _updated(seen)


def as_fitted(seen: Inspection, first: int) -> Inspection:
    """U and s against the corpus as it was then."""
    corpus = Corpus(seen.matrix.values.mapped(partial(_emptied, first=first)), seen.corpus.on_pass)
    return inspect(seen.matrix, corpus, replace(seen.index, documents={}), seen.seed)


def holds_less_than_its_values(seen: Inspection) -> bool:
    """Every solver and update has UᵀAAᵀU ⪰ Σ² on what it was fitted on, and so on any corpus that contains that."""
    clear = seen.s > max(seen.floors.storage, seen.rounding.delta / CEILING)
    if not clear.any():
        return False
    s = seen.s[clear]
    of_s = seen.rounding_of(s[-1])
    of_u = seen.omega + seen.blurs["u"].of_unit(len(s))
    held = seen.alone.inside[np.ix_(clear, clear)] / s / s[:, None]
    return bool(np.linalg.eigvalsh(held)[0] < 1 - CEILING - 4 * (of_s + of_u * s[0] / s[-1]))


def _changed(seen: Inspection) -> Past | None:
    """Its vectors are those of this corpus, and its U is that of one with other documents."""
    inside = seen.alone.inside
    is_mixed = np.abs(inside - np.diag(inside.diagonal())).max() > (seen.rounding.relative + seen.omega) * inside.max()
    if len(seen.s) <= 2:  # too few to be mixed
        is_mixed = bool(seen.drift.max() > seen.rounding.delta)
    if not (seen.pairs and is_mixed and holds_less_than_its_values(seen)):
        return None
    for documents, _ in seen.sides:
        # A few vectors may be stale. But if many are off, or only slightly, it is U that is damaged.
        off = documents.unexplained
        if off.any() and (off.mean() > 0.5 or np.median(documents.turn[off]) < FITS):
            return None
    is_projected = not any(follows_the_documents(seen, name) for name in seen.pairs)
    return Past(Update.CHANGED, 0) if is_projected else None


def _fitted_on_the_first(seen: Inspection) -> Past | None:
    """Every solver gets its first components right, so for those UᵀAAᵀU = Σ² holds on what it saw and not on more."""
    s = seen.s
    n = seen.corpus.shape[1]
    delta = seen.rounding.delta
    if np.abs(seen.alone.held - s).max() <= min(delta, seen.rounding.noise):
        return None
    kind = Update.FOLD_IN if seen.pairs else Update.STALE
    said = seen.index.trained_on
    if 0 < said < n and s @ s <= (joined(seen.sums.kept)[:said] ** 2).sum() * (1 + seen.rounding.relative):
        return Past(kind, said)
    lead = s[: 2 + len(s) // 10]
    lead = lead[lead > seen.floors.storage]
    whole = seen.alone.inside[: len(lead), : len(lead)] / lead / lead[:, None]
    for energy, target in (
        ((joined(seen.sums.first), s[0] ** 2), (joined(seen.sums.kept) ** 2, s @ s)) if len(lead) else ()
    ):
        apart = np.abs(np.cumsum(energy) - target)
        count = int(apart.argmin()) + 1
        if count < len(lead) or not energy[count:].any():
            continue
        then = seen.corpus.total(_inside, seen.index.u[:, : len(lead)].copy(), count) / lead / lead[:, None]
        before, now = (np.abs(np.sqrt(x.diagonal()) - 1) * lead for x in (then, whole))
        mixed = float(np.linalg.norm(whole - np.diag(whole.diagonal())))
        if before.max() <= min(delta, CEILING * now.max()) and now.max() > seen.rounding.noise:
            return Past(kind, count)
        if np.linalg.norm(then - np.eye(len(lead))) < 0.2 * min(mixed, 0.25) and mixed > seen.rounding.relative:
            return Past(kind, count, bool(apart.min() < CEILING * energy.mean()))
    return None


def _updated(seen: Inspection) -> Past | None:
    """The SVD of [Aₖ D] keeps Av = σu, and keeps Aᵀu = σv for D alone."""
    if not seen.pairs:
        return None
    documents, terms = seen.sides[-1]
    off = documents.inexact
    n = seen.corpus.shape[1]
    first = n - int(off[::-1].argmax())
    if terms.inexact.any() or not documents.length[first:].any():
        return None
    return Past(Update.SVD, first) if off[:first][documents.length[:first] > 0].mean() > 0.95 else None


def _emptied(shard: Shard, first: int) -> Any:
    return with_entries(shard.rows, shard.rows.data * (shard.rows.indices < first - shard.start))


def _inside(shard: Shard, u: Array, first: int) -> Array:
    w = (shard.rows @ u)[: max(0, first - shard.start)]
    return w.T @ w
