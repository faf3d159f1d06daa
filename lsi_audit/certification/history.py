"""Whether an index was fitted on the first documents alone, and what became of the others."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.inspection import Inspection, inspect
from lsi_audit.certification.noise import FEW
from lsi_audit.core.case import Array
from lsi_audit.model.updates import Update
from oracles.corpus import Corpus, with_entries
from oracles.shards import Shard, joined

DIAGONAL = 0.01  # of the values' shortfall: a deletion that mixes the components less takes over 10⁴ documents


NEARER = 5  # times: values that are merely too small also add up at some document, but fit no better there


class Fit(Enum):
    EXACT = auto()
    LOOSE = auto()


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
    clear = seen.s > max(seen.floors.storage, seen.own.delta / CEILING, 2 * seen.rounding.delta)
    if not clear.any():
        return False
    s = seen.s[clear] - seen.rounding.delta
    of_s = seen.rounding_of(s[-1])
    of_u = seen.omega + seen.blurs["u"].of_unit(len(s))
    held = seen.alone.inside[np.ix_(clear, clear)] / s / s[:, None]
    return bool(np.linalg.eigvalsh(held)[0] < 1 - CEILING - 4 * (of_s + of_u * s[0] / s[-1]))


def _changed(seen: Inspection) -> Past | None:
    """A value that is too large leaves UᵀAAᵀU diagonal, and documents that have gone do not."""
    is_short = (seen.s - seen.alone.held > seen.rounding.delta + seen.s * seen.rounding_of(seen.s[-1])).any()
    if not (seen.pairs and (holds_less_than_its_values(seen) or (is_short and seen.omega <= seen.rounding.relative))):
        return None
    inside = seen.alone.inside
    mixed = np.abs(inside - np.diag(inside.diagonal())).max()
    shortfall = (seen.s**2 - inside.diagonal()).max()
    is_diagonal = mixed < min(seen.rounding.noise * seen.s[0] + seen.omega * inside.max(), DIAGONAL * shortfall)
    if len(seen.s) <= 2:  # too few to be mixed
        is_diagonal = seen.drift.max() <= seen.rounding.delta
    return None if is_diagonal else Past(Update.CHANGED, 0)


def _fitted_on_the_first(seen: Inspection) -> Past | None:
    """Every solver gets its first components right, so for those UᵀAAᵀU = Σ² holds on what it saw and not on more."""
    s = seen.s
    is_off = np.abs(seen.alone.held - s) > seen.rounding.noise
    if not is_off.any():
        return None
    kind = Update.FOLD_IN if seen.pairs else Update.STALE
    kept = joined(seen.sums.kept) ** 2
    said = seen.index.trained_on
    if 0 < said < len(kept) and s @ s <= kept[:said].sum() * (1 + seen.rounding.relative):
        return Past(kind, said)

    # The later documents may have left the very first components alone.
    lead = s[: max(2 + len(s) // 10, is_off.argmax() + 1)]
    lead = lead[lead > seen.floors.storage]
    if not len(lead):
        return None
    # The fit stopped where the documents' squares add up to σ₁², or to all the squared values.
    for squares, total in ((joined(seen.sums.first), s[0] ** 2), (kept, s @ s)):
        apart = np.abs(np.cumsum(squares) - total)
        count = int(apart.argmin()) + 1
        if count >= len(lead) and squares[count:].any() and (fit := _fit_of_the_first(seen, lead, count)):
            return Past(kind, count, exactly=fit is Fit.EXACT or bool(apart.min() < CEILING * squares.mean()))
    return None


def _fit_of_the_first(seen: Inspection, lead: Array, count: int) -> Fit | None:
    """Whether the leading components fit so many documents far better than they fit all."""
    k = len(lead)
    scale = np.outer(lead, lead)
    then = seen.corpus.total(_inside, seen.index.u[:, :k].copy(), count) / scale
    now = seen.alone.inside[:k, :k] / scale
    error_then, error_now = ((np.abs(np.sqrt(x.diagonal()) - 1) * lead).max() for x in (then, now))
    explained = seen.rounding.delta + seen.omega * lead[0]
    if error_then <= min(explained, CEILING * error_now) and error_now > seen.rounding.noise:
        return Fit.EXACT
    mixed = float(np.linalg.norm(now - np.diag(now.diagonal())))
    is_nearer = np.linalg.norm(then - np.eye(k)) < min(mixed, FEW) / NEARER
    return Fit.LOOSE if is_nearer and mixed > seen.rounding.relative else None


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
    return Past(Update.SVD, first) if off[:first][documents.length[:first] > 0].mean() > 1 - FEW else None


def _emptied(shard: Shard, first: int) -> Any:
    return with_entries(shard.rows, shard.rows.data * (shard.rows.indices < first - shard.start))


def _inside(shard: Shard, u: Array, first: int) -> Array:
    w = (shard.rows @ u)[: max(0, first - shard.start)]
    return w.T @ w
