"""Documents that never come back, such as a lost batch or shard. Each is asked for by its own text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import bdtrc

from lsi_audit.certification.asking import Asker
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.matching import Match
from lsi_audit.certification.noise import CHANCE
from lsi_audit.certification.rankings import Queries
from lsi_audit.model import mistakes
from lsi_audit.model.hits import Hits, some_documents
from lsi_audit.model.mistakes import Diagnosis

FOLLOWED_UP = 250  # documents that a query has missed, beside the sample
DEEPER = 10  # times the hits, when a document is asked for once more
UNREACHABLE = 0.01  # of the documents, which a graph such as HNSW may lose at random
SHOWN = 3


class Unanswered(Exception):
    """The service does not find documents by their own text."""


@dataclass
class Absences:
    seen: Inspection
    asker: Asker
    items: Callable[[Any], list[Any]]  # those documents, as the service takes a query
    scaling: float
    matches: list[Match]  # all that it was asked so far
    neighbours: dict[int, int] = field(default_factory=dict)  # of each document that its own text should have found

    def find(self, sample_answers: list[Hits] | None) -> Diagnosis | None:
        """Raises UsageError if the service does, or Unanswered."""
        sample = some_documents(self.seen.corpus.shape[1], self.seen.seed)
        self._ask_for(sample, sample_answers)
        tested = [number for number in sample.tolist() if number in self.neighbours]
        if tested and np.isin(tested, self.matches[-1].numbers).mean() < 1 / DEEPER:
            raise Unanswered
        self._ask_for(np.setdiff1d(np.setdiff1d(self._missed(), self._returned()), sample)[:FOLLOWED_UP])
        absent = self._still_absent(np.setdiff1d(list(self.neighbours), self._returned()))
        is_absent = np.isin(tested, absent)
        # A search that misses no other document is an exact one.
        is_exact_otherwise = not np.isin(self._missed(), self._returned()).any()
        if not len(absent) or not (is_exact_otherwise or self._is_beyond_chance(is_absent)):
            return None
        name = self.seen.matrix.columns.name
        listed = ", ".join(map(name, absent[:SHOWN].tolist())) + f", … {name(absent[-1])}" * (len(absent) > SHOWN)
        return mistakes.ABSENT.found(f"{len(absent):,} of the {len(self.neighbours):,} that were asked for: {listed}")

    def _ask_for(self, numbers: Any, answers: list[Hits] | None = None) -> None:
        if not len(numbers):
            return
        answers = answers or self.asker.ask(self.items(numbers), max(2, self.matches[0].answers[0].n))
        match = Match.of(self.seen, Queries.documents(self.seen.corpus, numbers), answers, self.scaling)
        self.matches.append(match)
        for number, best, is_due in zip(numbers.tolist(), match.best.numbers, match.is_due, strict=True):
            if number in best[is_due]:
                self.neighbours[number] = next((other for other in best.tolist() if other != number), number)

    def _still_absent(self, suspects: Any) -> Any:
        """From a longer list, for the text of its nearest neighbour."""
        if not len(suspects):
            return suspects
        neighbours = np.unique([self.neighbours[number] for number in suspects.tolist()])
        longer = self.asker.ask(self.items(neighbours), DEEPER * self.matches[-1].answers[0].n)
        return np.setdiff1d(suspects, np.concatenate([hits.numbers for hits in longer]))

    def _returned(self) -> Any:
        return np.concatenate([match.numbers.ravel() for match in self.matches])

    def _missed(self) -> Any:
        return np.concatenate([match.best.numbers[match.is_missed] for match in self.matches])

    def _is_beyond_chance(self, is_absent: Any) -> bool:
        """Too many of the sample, or too many in a row, for a search that has missed each of them twice by chance."""
        loss = len(self._missed()) / sum(match.is_due.sum() for match in self.matches)
        chance = min(1, loss**2 + UNREACHABLE)
        longest = max((len(list(run)) for absent, run in groupby(is_absent) if absent), default=0)
        by_count = bdtrc(is_absent.sum() - 1, len(is_absent), chance)
        return bool(min(by_count, len(is_absent) * chance**longest) < CHANCE)
