"""Read from a few histories how a subject takes in documents."""

from dataclasses import replace
from functools import cache
from math import inf

import numpy as np

from lsi_audit.checks.updates import played
from lsi_audit.core.case import Array, Case, Step
from lsi_audit.core.measurement import judge
from lsi_audit.model.subject import Subject
from lsi_audit.model.updates import STEADY, Update

LATER = np.array([[0, 1, 0, 0, 6, 4], [1, 0, 0, 3, 2, 5], [0, 1, 0, 0, 6, 4]], float).T
# A larger corpus, more calls and documents added, and a larger share of new words than any generated history has
COPIES = 12
NEW_WORDS = 2
ROUGH = 1e8  # times δ: the margin of an approximate solver on so small a case


def kind_of_update(subject: Subject, step: Step, first: Array) -> Update | None:
    """The kind that it is nearest to. None if it fits none, and its weights may be to blame."""
    allowed = ROUGH if subject.accuracy else 1
    exact = replace(subject, scaling=subject.scaling or 0, accuracy=None, vectorizes=False)

    @cache
    def misfit(kind: Update, case: Case) -> float:
        found = judge(lambda: played(exact.assuming(kind), case, [step]))
        return found.worst.margin if found.worst else inf

    usual = _history(first, step, LATER)
    nearest = min(STEADY, key=lambda kind: max(misfit(kind, usual), 1))
    # A service that refits when enough has changed shows both of its ways between these.
    little_growth = _history(np.tile(first, COPIES), step, LATER[:, :1])
    with_fewer_words = first * (np.arange(len(first)) < len(first) - NEW_WORDS)[:, None]
    much_growth = _history(with_fewer_words, step, *[LATER] * COPIES)
    cases = [usual, little_growth, much_growth] if step is Step.ADD else [usual]
    for kind in (nearest, Update.PERIODIC):
        if all(misfit(kind, case) <= allowed for case in cases):
            return kind
    # Old weights in a refit would look like an inexact `svd`.
    return None if subject.corpus_weights and misfit(nearest, usual) > allowed else nearest


def _history(first: Array, step: Step, *batches: Array) -> Case:
    steps = [(step, batch.shape[1]) for batch in batches]
    return Case(np.hstack([first, *batches]), 2, np.ones((1, len(first))), steps=(*steps, (Step.QUERY, 0)))
