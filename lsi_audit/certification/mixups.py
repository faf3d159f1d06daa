"""An index that belongs to another form of the matrix, and vectors that belong to other documents."""

from collections import Counter
from typing import Any

import numpy as np

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.scoring import Formula, Scorer, View
from lsi_audit.certification.storage import power
from lsi_audit.certification.vectors import Vectors
from lsi_audit.core.case import Array, lengths
from oracles.corpus import terms_of, with_entries
from oracles.shards import Shard
from oracles.weights import WEIGHTINGS, Usage

FITS = 0.05  # ‖AAᵀu − σ²u‖/σ²
TRACED = 100  # documents


def other_matrix(seen: Inspection) -> str | None:
    """The first component, which any solver gets right, fits not this matrix but its transpose or a known weighting."""
    u, s = seen.index.u[:, :1].copy(), seen.index.s[:1]

    def misfit(image: Array, values: Array) -> float:
        return float(np.fmin(lengths(image / values**2 - u), np.inf).max())

    corpus, shards = seen.corpus, seen.matrix.values
    plain = misfit(seen.alone.aatu[:, :1], seen.s[:1])
    if not (plain > FITS and s[-1] > 0):
        return None
    corpus.on_pass()
    images = zip(WEIGHTINGS, corpus.total(_weighted, u, shards.total(_usage), corpus.exponent), strict=True)
    found = {f"it was fitted on this matrix with the weighting {name}": misfit(image, s) for name, image in images}
    if corpus.shape[0] == corpus.shape[1]:
        image = corpus.transposed_times(corpus.times(u))
        found["it fits the transposed matrix, so add or drop --rows documents, or pass X.T"] = misfit(image, seen.s[:1])
    best = min(found, key=found.__getitem__)
    return best if found[best] < min(FITS, plain / 5) else None


def misplaced(seen: Inspection, name: str, side: Vectors, damaged: Any) -> str | None:
    """Whose vectors the damaged documents hold, if they are swapped or shifted."""
    suspects = np.flatnonzero(damaged & (side.stored > 0))
    if not len(suspects):
        return None
    traced, how, s = suspects[:TRACED], seen.conventions[name], seen.s
    given = seen.index.documents[name].some(traced) * power(s, 1 - how.scaling)
    given /= lengths(given, 1)[:, None]
    view, scorer = View(seen.index.u, s, 0, 0, Formula(1, 1)), Scorer(seen.corpus, [])
    (best,), _ = scorer.tops([(view, given)], 1)
    own = np.nan_to_num(scorer.scores(view, given, traced[:, None]))
    clear = (1 - best.scores < (1 - own) / 10)[:, 0]
    owners = dict(zip(traced[clear].tolist(), best.numbers[clear, 0].tolist(), strict=True))
    if not owners or len(owners) < len(traced) / 2:
        return None
    first, axis = min(owners), side.axis
    offset, count = Counter(owner - j for j, owner in owners.items()).most_common(1)[0]
    if owners.get(owners[first]) == first:
        more = f", and {len(suspects) - 2:,} more are out of place" * (len(suspects) > 2)
        return f"the vectors of documents {axis.name(first)} and {axis.name(owners[first])} are swapped{more}"
    if count >= max(3, 0.8 * len(owners)):
        return (
            f"the vectors are shifted: from document {axis.name(int(suspects[0]))} to {axis.name(int(suspects[-1]))}, "
            f"each holds that of the document {abs(offset):,} {'after' if offset > 0 else 'before'} it"
        )
    if len(s) >= 8:  # with fewer components, some document is near by chance
        more = f", and {len(suspects) - 1:,} more are out of place" * (len(suspects) > 1)
        return f"document {axis.name(first)} holds the vector of document {axis.name(owners[first])}{more}"
    return None


def _usage(shard: Shard) -> Usage:
    documents, terms = shard.rows.shape
    return Usage.of(documents, terms, terms_of(shard.rows), shard.rows.data)


def _weighted(shard: Shard, u: Array, usage: Usage, exponent: int) -> tuple[Array, ...]:
    """AAᵀU under each weighting."""
    images, counts = [], np.ldexp(shard.rows.data, exponent)
    for weighting in WEIGHTINGS.values():
        rows = with_entries(shard.rows, weighting.local(counts))
        squares = np.ones(rows.shape[0])
        if weighting.weights:
            rows = with_entries(rows, rows.data * weighting.weights(usage)[terms_of(rows)])
            squares = with_entries(rows, rows.data**2) @ np.ones(len(u))
        images.append(rows.T @ (rows @ u / np.where(squares > 0, squares, 1)[:, None]))
    return tuple(images)
