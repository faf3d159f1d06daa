"""Whether an index was fitted on the first documents alone, and what became of the others."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.core.case import Array
from oracles.corpus import Corpus, with_entries
from oracles.shards import Shard, joined


@dataclass(frozen=True)
class History:
    # Stale: it has no vectors, for the others or for any
    kind: Literal["folded in", "updated", "stale"]
    first: int  # documents that it was fitted on
    exactly: bool = True

    def told(self, documents: int) -> str:
        fitted = f"fitted on {'about ' * (not self.exactly)}{self.first:,} of the {documents:,} documents"
        if self.kind == "updated":
            return f"it was updated with the last {documents - self.first:,} of the {documents:,} documents"
        return f"it was {fitted}" + ", and the others were folded in" * (self.kind == "folded in")


def history(seen: Inspection) -> History | None:
    return _fitted_on_the_first(seen) or _updated(seen)


def as_fitted(seen: Inspection, first: int) -> Inspection:
    """U and s against the corpus as it was then."""
    corpus = Corpus(seen.matrix.values.mapped(partial(_emptied, first=first)), seen.corpus.on_pass)
    return Inspection(seen.matrix, corpus, replace(seen.index, documents={}), seen.seed)


def _fitted_on_the_first(seen: Inspection) -> History | None:
    """Every solver gets its first components right, so for those UᵀAAᵀU = Σ² holds on what it saw and not on more."""
    s, n, delta = seen.s, seen.corpus.shape[1], seen.rounding.delta
    if np.abs(seen.alone.held - s).max() <= min(delta, seen.rounding.noise):
        return None
    kind: Any = "folded in" if seen.pairs else "stale"
    said = seen.index.trained_on
    if 0 < said < n and s @ s <= (seen.kept[:said] ** 2).sum() * (1 + seen.rounding.relative):
        return History(kind, said)
    lead = s[: 2 + len(s) // 10]
    lead = lead[lead > seen.blur_floor]
    whole = seen.alone.inside[: len(lead), : len(lead)] / lead / lead[:, None]
    for energy, target in ((joined(seen.sums.first), s[0] ** 2), (seen.kept**2, s @ s)) if len(lead) else ():
        apart = np.abs(np.cumsum(energy) - target)
        count = int(apart.argmin()) + 1
        if count < len(lead) or not energy[count:].any():
            continue
        then = seen.corpus.total(_inside, seen.index.u[:, : len(lead)].copy(), count) / lead / lead[:, None]
        before, now = (np.abs(np.sqrt(x.diagonal()) - 1) * lead for x in (then, whole))
        mixed = float(np.linalg.norm(whole - np.diag(whole.diagonal())))
        if before.max() <= min(delta, CEILING * now.max()) and now.max() > seen.rounding.noise:
            return History(kind, count)
        if np.linalg.norm(then - np.eye(len(lead))) < 0.2 * min(mixed, 0.25) and mixed > seen.rounding.relative:
            return History(kind, count, bool(apart.min() < CEILING * energy.mean()))
    return None


def _updated(seen: Inspection) -> History | None:
    """The SVD of [Aₖ D] keeps Av = σu, and keeps Aᵀu = σv for D alone."""
    if not seen.pairs:
        return None
    documents, terms = seen.sides[-1]
    off, n = documents.inexact, seen.corpus.shape[1]
    first = n - int(off[::-1].argmax())
    if terms.inexact.any() or not documents.length[first:].any():
        return None
    return History("updated", first) if off[:first][documents.length[:first] > 0].mean() > 0.95 else None


def _emptied(shard: Shard, first: int) -> Any:
    return with_entries(shard.rows, shard.rows.data * (shard.rows.indices < first - shard.start))


def _inside(shard: Shard, u: Array, first: int) -> Array:
    w = (shard.rows @ u)[: max(0, first - shard.start)]
    return w.T @ w
