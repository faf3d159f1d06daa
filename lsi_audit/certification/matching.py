"""A service's lists beside those of its own index."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.rankings import Queries, compared, numbers_of, own_view, resolution, scorer
from lsi_audit.certification.scoring import Top
from lsi_audit.core.case import Array, Mask
from lsi_audit.model.hits import Comparison, Hits
from lsi_audit.model.misfits import TIED


@dataclass(frozen=True, eq=False)
class Match:
    """Each array has a row for each query, and a column for each place in its list."""

    answers: list[Hits]
    numbers: Any  # of the hits, and −1 for none
    scores: Array  # that the index gives those
    best: Top  # of the index
    beyond: Array  # the score of the first document that is left out of those
    tie: float

    @classmethod
    def of(cls, seen: Inspection, queries: Queries, answers: list[Hits], scaling: float) -> Self:
        top = answers[0].n
        numbers = numbers_of(answers, seen.corpus.shape[1])
        view = own_view(seen, scaling)
        coordinates = view.queries(queries.rows)
        (longer,), _ = scorer(seen).tops([(view, coordinates)], top + 1)
        beyond = longer.scores[:, top:].max(axis=1, initial=-np.inf)
        scores = np.where(numbers >= 0, scorer(seen).scores(view, coordinates, numbers), np.nan)
        return cls(answers, numbers, scores, longer.best(top), beyond, resolution(seen) + TIED)

    @cached_property
    def comparisons(self) -> dict[int, Comparison]:
        return compared(self.best, self.numbers, self.scores, self.tie)

    @property
    def mean(self) -> float:
        return float(np.mean([comparison.share for comparison in self.comparisons.values()] or [1]))

    @property
    def exact(self) -> bool:
        return bool(self.comparisons) and all(x.share == 1 and not x.inversions for x in self.comparisons.values())

    @cached_property
    def is_due(self) -> Mask:
        """Of the index's best: those that no other document could stand for, and that score above 0."""
        return self.best.scores > self.beyond.clip(min=0)[:, None] + self.tie

    @cached_property
    def is_missed(self) -> Mask:
        returned = np.array([np.isin(best, hits) for best, hits in zip(self.best.numbers, self.numbers, strict=True)])
        return self.is_due & ~returned
