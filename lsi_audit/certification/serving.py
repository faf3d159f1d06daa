"""What a service answered, against the best documents of its own index. So a fault here is not one of fitting."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.rankings import Queries, overlap, own_view, resolution, scorer
from lsi_audit.certification.scoring import Formula
from lsi_audit.core.errors import UsageError, describe
from lsi_audit.core.hits import Hits
from lsi_audit.core.progress import Progress
from lsi_audit.records.certificate import Overlap, Service

SINGLE = 1e-5  # scores this close may be tied in float32, which services use
TRIED = 50  # queries, on which other formulas are tried
SLIPS = {
    Formula(0, 1): "it divides the query by Σ, and not the documents",
    Formula(1, 0): "it divides the documents by Σ, and not the query",
    Formula(2, 1): "it multiplies the query by Σ once too often",
    Formula(1, 1, cosine=False): "it ranks by dot products, so it does not divide by each document's length",
    Formula(0, 0, cosine=False): "it ranks by dot products with V, so it does not divide by each document's length",
}


@dataclass(frozen=True)
class Match:
    overlap: Overlap | None
    disordered: float  # the share of neighbouring hits that stand in the wrong order

    @property
    def exact(self) -> bool:
        return self.overlap is not None and self.overlap.worst == 1 and not self.disordered

    @property
    def mean(self) -> float:
        return self.overlap.mean if self.overlap else 1


def ask(
    search: Callable[[Any, int], Any], queries: Iterable[Any], count: int, top: int, progress: Progress
) -> list[list[int]]:
    answers = []
    for number, query in enumerate(queries):
        try:
            hits = Hits.of(number, top, search(query, top))
        except Exception as error:
            raise UsageError(f"search raised on query {number + 1}: {describe(error)}") from error
        if hits.problem:
            raise UsageError(f"search must return (document number, score) pairs, not {hits.problem}")
        answers.append(hits.numbers.tolist())
        progress("asking the service", count)
    return answers


def service(seen: Inspection, queries: Queries, answers: list[list[int]], scaling: float | None, top: int) -> Service:
    """With no `scaling` it is 1, unless the service is exactly right in another."""
    n, chosen = seen.corpus.shape[1], 1 if scaling is None else scaling
    numbers = np.array([[*hits[:top], *[-1] * (top - len(hits))] for hits in answers], dtype=np.int64)
    found = _match(seen, queries, numbers, Formula(chosen, chosen))
    stray = next(((query, j) for query, hits in enumerate(answers) for j in hits[:top] if not 0 <= j < n), None)
    if found.overlap is None and not stray:
        return Service("undecided", "no query has a part in the kept space, so any hits would do", chosen, None)
    if found.exact and not stray:
        return Service("exact", "it returns the best documents of its index, in order", chosen, found.overlap)

    some, first = Queries(queries.rows[:TRIED], queries.axis), numbers[:TRIED]
    consistent = [Formula(p, p) for p in dict.fromkeys([0, 0.5, 1, *(c.scaling for c in seen.conventions.values())])]
    tried = {
        f"it ranks with scaling {formula.query:g}, not {chosen:g}": (formula, first)
        for formula in consistent
        if formula.query != chosen
    }
    tried |= {cause: (formula, first) for formula, cause in SLIPS.items()}
    tried["its ids count from 1, not from 0"] = Formula(chosen, chosen), first - 1
    before = _match(seen, some, first, Formula(chosen, chosen))
    for cause, (formula, ids) in tried.items() if not before.exact else ():
        if _match(seen, some, ids, formula).exact:
            if scaling is None and formula in consistent and ids is first:
                return service(seen, queries, answers, formula.query, top)
            return Service("wrong", cause, chosen, found.overlap, tolerable=not stray)
    if stray:
        cause = f"for query {queries.axis.name(stray[0])} it returns document number {stray[1]}, which does not exist"
        return Service("wrong", cause, chosen, found.overlap)
    if found.disordered > 0.75:
        return Service("wrong", "it returns its hits with the best last", chosen, found.overlap)
    return Service("approximate", _shortfall(found, answers, top, n), chosen, found.overlap, tolerable=True)


def _shortfall(found: Match, answers: list[list[int]], top: int, documents: int) -> str:
    if found.mean == 1:
        return "it returns the best documents of its index, but some out of order"
    cause = "it misses some of the best documents of its index"
    if twice := sum(len(set(hits[:top])) < len(hits[:top]) for hits in answers):
        return f"{cause}, and repeats one for {twice:,} of {len(answers):,} queries"
    if short := sum(len(hits) < min(top, documents) for hits in answers):
        return f"{cause}, and has fewer than {top} hits for {short:,} of {len(answers):,} queries"
    return cause


def _match(seen: Inspection, queries: Queries, numbers: Any, formula: Formula) -> Match:
    view, tie = own_view(seen, formula), resolution(seen) + SINGLE
    x = view.queries(queries.rows)
    numbers = np.where(numbers < seen.corpus.shape[1], numbers.clip(min=-1), -1)
    (best,), _ = scorer(seen).tops([(view, x)], numbers.shape[1])
    scores = scorer(seen).scores(view, x, numbers)
    rises = np.diff(np.where(numbers >= 0, scores, np.nan))
    disordered = (rises > tie).sum() / max(1, (np.abs(rises) > tie).sum())
    return Match(overlap(seen, queries, best, numbers, scores, tie), float(disordered))
