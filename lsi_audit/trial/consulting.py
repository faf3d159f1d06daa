"""Put any queries to a fitted model, and take its best documents from the last stage that it shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lsi_audit.core.case import Array, cosines
from lsi_audit.core.errors import Malformed, Unsupported
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits
from lsi_audit.model.subject import Subject
from lsi_audit.trial import watchdog
from lsi_audit.trial.answer import numbers, subject_code
from lsi_audit.trial.reader import asking_for, judged_members
from lsi_audit.trial.trial import Trial, fitted


@dataclass(frozen=True, eq=False)
class Service:
    subject: Subject
    model: Any
    members: dict[str, Any]  # by role

    @classmethod
    def of(cls, subject: Subject, model: Any) -> Self:
        members = judged_members(model, subject)[0]
        if not ({"search", "similarities"} & set(members) or {"project", "documents"} <= set(members)):
            raise Unsupported("the subject offers no search(), similarities(), nor project() and documents")
        return cls(subject, model, members)

    @classmethod
    def fitted(cls, subject: Subject, corpus: Any, k: int, queries: Sequence[Any], n: int) -> Self:
        """A program can then be asked only those queries, for n hits."""
        return cls.of(subject, fitted(subject, corpus, k, list(queries), n))

    @classmethod
    def of_trial(cls, trial: Trial, queries: Sequence[Any], n: int) -> Self:
        if trial.remote:
            return cls.fitted(trial.subject, trial.handed(), trial.case.k, queries, n)
        return cls.of(trial.subject, trial.model)

    @property
    def stage(self) -> Stage:
        return next(stage for stage in (Stage.SEARCH, Stage.SIMILARITIES, Stage.PROJECT) if stage in self.members)

    def hits(self, query: Any, n: int) -> Hits:
        with watchdog.timed(), asking_for(self.stage):
            return self.untimed_hits(query, n)

    def untimed_hits(self, query: Any, n: int) -> Hits:
        query = query.copy() if isinstance(query, np.ndarray) else query
        if self.stage is not Stage.SEARCH:
            scores = self._scores(query)
            best = np.argsort(-np.nan_to_num(scores, nan=-np.inf), kind="stable")[:n]
            best = best[~np.isnan(scores[best])]
            return Hits(0, n, best, scores[best])
        with subject_code():
            pairs = self.members["search"](query, n)
            pairs = list(pairs) if isinstance(pairs, Iterator) else pairs
        return Hits.of(0, n, pairs)

    def _scores(self, query: Any) -> Array:
        with subject_code():
            value = self.members[self.stage](query)
        row = numbers(self.stage, value)
        if row.ndim != 1:
            raise Malformed(f"{self.stage} has shape {row.shape}")
        if self.stage is Stage.SIMILARITIES:
            return row
        documents = numbers("documents", self.members["documents"])
        if documents.ndim != 2 or len(documents) != len(row):
            raise Malformed(f"documents has shape {documents.shape}")
        return cosines(row[None], documents)[0]


def scores_of(hits: Hits, documents: int) -> Array:
    """For each document, with 0 for one that is not among the hits."""
    scores = np.zeros(documents)
    exists = (hits.numbers >= 0) & (hits.numbers < documents)
    scores[hits.numbers[exists]] = np.nan_to_num(hits.scores[exists])
    return scores


def are_alike(first: Hits, second: Hits, allowed: float) -> bool:
    """Whether they have the same scores, in the same documents but for ties with the last."""
    ours, theirs = (
        dict(zip(x.numbers.tolist(), np.nan_to_num(x.scores).tolist(), strict=True)) for x in (first, second)
    )
    lowest = [min(scores.values()) if len(scores) >= first.n else 0 for scores in (ours, theirs)]
    differences = [abs(ours.get(j, lowest[0]) - theirs.get(j, lowest[1])) for j in ours.keys() | theirs.keys()]
    return first.problem == second.problem and max(differences, default=0) <= allowed
