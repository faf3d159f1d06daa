"""What users would see: the index's cosines and best documents against the true ones."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from lsi_audit.certification.accuracy import Solution
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.certification.scoring import Formula, Scorer, Top, View
from lsi_audit.core.case import Array, lengths
from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.records.certificate import Changed, Overlap, Rankings
from oracles.corpus import with_entries

SAMPLED = 500  # documents that stand in for queries
PROBES = 20
LISTED = 10  # queries


@dataclass(frozen=True, eq=False)
class Queries:
    rows: Any  # sparse, each with 1 as its largest entry
    axis: Axis
    own: Any = None  # the document that each is, if they are documents

    @classmethod
    def of(cls, table: Labelled, own: Any = None) -> Self:
        rows = table.values.T.tocsr()
        largest = np.repeat(abs(rows).max(axis=1).toarray().ravel(), np.diff(rows.indptr))
        return cls(with_entries(rows, rows.data / np.where(largest > 0, largest, 1)), table.columns, own)

    @classmethod
    def sampled(cls, seen: Inspection) -> Self:
        numbers = some_documents(seen.corpus.shape[1], seen.seed)
        return cls.of(Labelled(seen.corpus.documents(numbers).T), numbers)

    @classmethod
    def probes(cls, seen: Inspection) -> Self:
        """To find an index's worst cosines: some documents, and the terms whose vectors look worst."""
        (m, n), terms = seen.corpus.shape, seen.sides[0][-1]
        worst = np.argsort(-np.nan_to_num(terms.error / terms.kept))[:PROBES]
        documents = seen.corpus.documents(np.arange(0, n, -(-n // PROBES)))
        return cls.of(Labelled(sparse.vstack([documents, sparse.eye_array(m, format="csr")[worst]]).T))

    def name(self, number: int, documents: Axis) -> str:
        return self.axis.name(number) if self.own is None else documents.name(self.own[number])


def some_documents(count: int, seed: int) -> Any:
    return np.sort(np.random.default_rng(seed).choice(count, min(count, SAMPLED), replace=False))


def scorer(seen: Inspection) -> Scorer:
    """The last member is `documents`, if there are several."""
    return Scorer(seen.corpus, list(seen.index.documents.values())[-1:])


def own_view(seen: Inspection, formula: Formula) -> View:
    floor = seen.floor
    theta = min(seen.rounding.noise / seen.s[seen.s > floor].min(initial=np.inf), 1e-5)
    how = [None, *seen.conventions.values()][-1]
    return View(seen.index.u, seen.s, floor, theta, formula, how, seen.corpus.exponent)


def resolution(seen: Inspection) -> float:
    """Scores closer than this are tied, as the index's digits cannot tell them apart."""
    found, k = seen.rounding.noise / seen.rounding.top, len(seen.s)
    for name, array in {"u": seen.index.u, **(seen.samples[1] if seen.pairs else {})}.items():
        sizes = lengths(array, 1)
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1
        found += 2 * seen.blurs[name].relative + 4 * seen.blurs[name].absolute * k**0.5 / typical
    return min(found, CEILING)


def rankings(seen: Inspection, truth: Solution, queries: Queries, scaling: float, top: int) -> Rankings | None:
    """None if the cut is a tie, where there is no one right ranking. Components past the rank are left out."""
    rank = int((truth.s > seen.floor).sum())
    gap = truth.s[rank - 1] - np.append(truth.s, truth.beyond)[rank]
    if not (rank and seen.own.delta < CEILING * gap):
        return None
    theta, formula = max(seen.own.delta, truth.drift * CEILING) / gap, Formula(scaling, scaling)
    right, given = (View(truth.u, truth.s, seen.floor, theta, formula, noise=truth.noise), own_view(seen, formula))
    views = [(view, view.queries(queries.rows)) for view in (right, given)]
    (best, returned), apart = scorer(seen).tops(views, top, queries.own)
    numbers = np.where(returned.scores > -np.inf, returned.numbers, -1)
    tie = max(min(6 * theta, CEILING), resolution(seen))
    found = overlap(seen, queries, best, numbers, scorer(seen).scores(*views[0], numbers), tie)
    count = queries.rows.shape[0]
    return Rankings(
        queries=count,
        scaling=scaling,
        worst_cosine_error=apart,
        changed_top_tens=sum(found.counts[:-1]) if found else 0,
        undefined=count - sum(found.counts) if found else count,
        overlap=found,
        sampled=queries.own is not None,
        gap=float(gap / truth.s[rank - 1]),
    )


def overlap(seen: Inspection, queries: Queries, best: Top, returned: Any, scores: Array, tie: float) -> Overlap | None:
    """The share of each query's best documents that was returned. `scores` are the right ones of those returned.

    Any document that ties with the last of the best may stand for it, but not for a better one. A document whose
    score is noise may stand anywhere, and then only shortens the list, by up to half.
    """
    top, found = returned.shape[1], {}
    for query, (right, values) in enumerate(zip(best.numbers, best.scores, strict=True)):
        hits = {j: x for j, x in zip(returned[query].tolist(), scores[query].tolist(), strict=True) if j >= 0}
        count = min(int((values > -np.inf).sum()), top - min(top // 2, sum(x != x for x in hits.values())))
        if count:
            cut = values[count - 1]
            places = count - int((values > cut + tie).sum())
            tied = [j for j, x in hits.items() if abs(x - cut) <= tie]
            kept = min(count, sum(x > cut + tie for x in hits.values()) + min(len(tied), places))
            gained = [j for j, x in hits.items() if not x >= cut - tie] + tied[places:]
            found[query] = (kept / count, gained, [j for j in right[:count].tolist() if j not in hits][: count - kept])
    if not found:
        return None
    shares, documents = np.array([share for share, _, _ in found.values()]), seen.matrix.columns
    worst = sorted((query for query in found if found[query][0] < 1), key=lambda query: found[query][0])
    return Overlap(
        top=top,
        mean=float(shares.mean()),
        worst=float(shares.min()),
        counts=np.bincount(np.floor(shares * top + 1e-9).astype(int), minlength=top + 1).tolist(),
        changed=[
            Changed(queries.name(q, documents), found[q][0], *([documents.name(j) for j in x] for x in found[q][1:]))
            for q in worst[:LISTED]
        ],
    )
