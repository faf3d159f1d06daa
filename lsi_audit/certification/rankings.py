"""What users would see: the index's cosines and best documents against the true ones."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from lsi_audit.certification.accuracy import Solution
from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.scoring import Scorer, Top, View
from lsi_audit.core.case import Array, lengths
from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.model.hits import Comparison, Hits, Scored, compare, some_documents
from lsi_audit.model.misfits import TIED
from lsi_audit.records.certificate import Changed, Overlap, Rankings
from oracles.corpus import Corpus, with_entries

PROBES = 20
LISTED = 10  # queries


@dataclass(frozen=True, eq=False)
class Queries:
    rows: Any  # sparse, each with 1 as its largest entry
    axis: Axis
    own: Any = None  # the document that each is, if they are documents
    as_given: Any = None  # the rows in the user's own units

    @classmethod
    def of(cls, table: Labelled, own: Any = None) -> Self:
        rows = table.values.T.tocsr()
        largest = np.repeat(abs(rows).max(axis=1).toarray().ravel(), np.diff(rows.indptr))
        return cls(with_entries(rows, rows.data / np.where(largest > 0, largest, 1)), table.columns, own, rows)

    @classmethod
    def sampled(cls, corpus: Corpus, seed: int) -> Self:
        return cls.documents(corpus, some_documents(corpus.shape[1], seed))

    @classmethod
    def documents(cls, corpus: Corpus, numbers: Any) -> Self:
        return cls.of(Labelled(corpus.documents(numbers).T), numbers)

    @classmethod
    def probes(cls, seen: Inspection) -> Self:
        """To find an index's worst cosines: some documents, and the terms whose vectors look worst."""
        m, n = seen.corpus.shape
        terms = seen.sides[0][-1]
        worst = np.argsort(-np.nan_to_num(terms.error / terms.kept))[:PROBES]
        documents = seen.corpus.documents(np.arange(0, n, -(-n // PROBES)))
        return cls.of(Labelled(sparse.vstack([documents, sparse.eye_array(m, format="csr")[worst]]).T))

    def name(self, number: int, documents: Axis) -> str:
        return self.axis.name(number) if self.own is None else documents.name(self.own[number])


def scorer(seen: Inspection) -> Scorer:
    """The last member is `documents`, if there are several."""
    return Scorer(seen.corpus, list(seen.index.documents.values())[-1:])


def own_view(seen: Inspection, scaling: float) -> View:
    floor = seen.floor
    theta = min(seen.rounding.noise / seen.s[seen.s > floor].min(initial=np.inf), 1e-5)
    how = [None, *seen.conventions.values()][-1]
    return View(seen.index.u, seen.s, floor, theta, scaling, how, seen.corpus.exponent)


def resolution(seen: Inspection) -> float:
    """Scores closer than this are tied, as the index's digits cannot tell them apart."""
    found = seen.rounding.noise / seen.rounding.top
    k = len(seen.s)
    stored = {name: reading.documents.T for name, reading in seen.readings.items() if reading.documents is not None}
    for name, array in ({"u": seen.index.u} | stored).items():
        sizes = lengths(array, 1)
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1
        found += 2 * seen.blurs[name].relative + 4 * seen.blurs[name].absolute * k**0.5 / typical
    return min(found, CEILING)


def rankings(
    seen: Inspection, truth: Solution, queries: Queries, scaling: float, top: int, served: list[Hits] | None = None
) -> Rankings | None:
    """None if the cut is a tie, where there is no one right ranking. Components past the rank are left out."""
    rank = int((truth.s > seen.floor).sum())
    gap = truth.s[rank - 1] - np.append(truth.s, truth.beyond)[rank]
    if not (rank and seen.own.delta < CEILING * gap):
        return None
    theta = max(seen.own.delta, truth.drift * CEILING) / gap
    right = View(truth.u, truth.s, seen.floor, theta, scaling, noise=truth.noise)
    given = own_view(seen, scaling)
    views = [(view, view.queries(queries.rows)) for view in (right, given)]
    (best, returned), apart = scorer(seen).tops(views, top, queries.own)
    tie = max(min(6 * theta, CEILING), resolution(seen))

    def with_the_truth(numbers: Any, tie: float) -> Overlap | None:
        return overlap(seen, queries, compared(best, numbers, scorer(seen).scores(*views[0], numbers), tie), top)

    found = with_the_truth(np.where(returned.scores > -np.inf, returned.numbers, -1), tie)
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
        served=with_the_truth(numbers_of(served, seen.corpus.shape[1]), tie + TIED) if served else None,
    )


def numbers_of(answers: list[Hits], documents: int) -> Any:
    """A row for each list, with −1 where it has no hit, or one that does not exist."""
    numbers = np.full((len(answers), answers[0].n), -1)
    for row, hits in zip(numbers, answers, strict=True):
        row[: len(hits.numbers)] = np.where(hits.numbers < documents, hits.numbers.clip(min=-1), -1)
    return numbers


def compared(best: Top, returned: Any, scores: Array, tie: float) -> dict[int, Comparison]:
    """By query, for those that have hits due. `scores` are the right ones of those returned, and −1 is no hit."""
    comparisons = {}
    for query, numbers in enumerate(returned):
        hits = Scored.of(numbers, scores[query], tie / 2)[numbers >= 0]
        if comparison := compare(hits, Scored.of(best.numbers[query], best.scores[query], tie / 2), len(numbers)):
            comparisons[query] = comparison
    return comparisons


def overlap(seen: Inspection, queries: Queries, comparisons: dict[int, Comparison], top: int) -> Overlap | None:
    """The share of each query's best documents that was returned."""
    if not comparisons:
        return None
    top = min(top, seen.corpus.shape[1])
    documents = seen.matrix.columns
    shares = np.array([comparison.share for comparison in comparisons.values()])
    changed = [
        Changed(
            queries.name(query, documents),
            x.share,
            list(map(documents.name, x.gained)),
            list(map(documents.name, x.lost)),
        )
        for query, x in sorted(comparisons.items(), key=lambda pair: pair[1].share)[:LISTED]
        if x.share < 1
    ]
    return Overlap(
        top=top,
        mean=float(shares.mean()),
        worst=float(shares.min()),
        counts=np.bincount(np.floor(shares * top + 1e-9).astype(int), minlength=top + 1).tolist(),
        changed=changed,
    )
