"""What no approximate search does: it loses hits at every rank about alike, and lists those that it finds in order."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from lsi_audit.certification.matching import Match
from lsi_audit.certification.noise import CHANCE
from lsi_audit.core.case import Array, Mask
from lsi_audit.model import mistakes
from lsi_audit.model.mistakes import Diagnosis

SIGMAS = 3  # standard errors of the disorder, by which it must pass its threshold
OFTENER = 2  # times: a sound search loses its best hit less often than the others, as that is the nearest
# Chance gives a disorder of 0.5. Scores so noisy that half of the hits are lost give about 0.25.
DISORDERED = 0.33
ORDERED = 50  # places of a list, whose pairs are compared


class Disorder(NamedTuple):
    """Of the gaps in score between any two hits of a list, the share that go the wrong way."""

    share: float
    error: float


def symptoms(match: Match, queries: list[str]) -> Iterator[Diagnosis]:
    yield from _out_of_order(match)
    yield from _empty(match, queries)
    yield from _best_hit_lost(match)


def _out_of_order(match: Match) -> Iterator[Diagnosis]:
    count = len(match.answers)
    inverted = [match.answers[query] for query, comparison in match.comparisons.items() if comparison.inversions]
    disorder = _disorder(match)
    least = disorder.share - SIGMAS * disorder.error
    # Scores may be distances, which rise.
    unsorted = [hits for hits in inverted if _both_ways(np.diff(hits.scores), match.tie)]
    is_disordered = least > DISORDERED or (disorder.share > 0 and _are_sorted_by_number(match))
    if least > 1 - DISORDERED or disorder.share == 1:
        yield mistakes.REVERSED.found()
    elif unsorted or (is_disordered and match.mean > 0.5):
        if all((np.diff(hits.numbers) > 0).all() for hits in inverted):
            yield mistakes.UNORDERED.found("they come in the order of the corpus")
        else:
            yield mistakes.UNORDERED.found(f"for {len(unsorted or inverted):,} of {count:,} queries")


def _both_ways(steps: Array, tie: float) -> bool:
    return bool((steps > tie).any() and (steps < -tie).any())


def _are_sorted_by_number(match: Match) -> bool:
    """All of the lists, and more than chance would sort. A few queries show that, where the disorder needs many."""
    if not all((np.diff(hits.numbers) > 0).all() for hits in match.answers):
        return False
    distinct = {hits.numbers.tobytes(): len(hits.numbers) for hits in match.answers}
    log_of_orders = sum(math.lgamma(length + 1) for length in distinct.values())
    return log_of_orders > -math.log(CHANCE)


def _disorder(match: Match) -> Disorder:
    wrong, total = np.zeros((2, len(match.answers)))
    has_scores = any(np.ptp(hits.scores) > 0 for hits in match.answers if len(hits.scores))
    for query, hits in enumerate(match.answers):
        given = hits.scores[:ORDERED]
        right = match.scores[query, : len(given)]
        rises = np.triu(np.nan_to_num(right - right[:, None]))
        rises[np.abs(rises) <= match.tie] = 0
        if has_scores:  # a quantiser may give two documents one code
            rises[given == given[:, None]] = 0
        wrong[query] = rises.clip(min=0).sum()
        total[query] = np.abs(rises).sum()
    if np.count_nonzero(wrong) < 2:
        return Disorder(0, 0)
    share = wrong.sum() / total.sum()
    return Disorder(share, float(np.linalg.norm(wrong - share * total) / total.sum()))


def _empty(match: Match, queries: list[str]) -> Iterator[Diagnosis]:
    is_empty = np.array([not len(hits.numbers) for hits in match.answers]) & (match.best.scores[:, 0] > match.tie)
    if is_empty.any():
        first = queries[is_empty.argmax()]
        yield mistakes.EMPTY.found(f"{is_empty.sum():,} of {len(is_empty):,}, such as query {first}")


def _best_hit_lost(match: Match) -> Iterator[Diagnosis]:
    """Far more often than the hits of the other ranks."""
    for fate, is_off in (("lost", match.is_missed), ("behind a worse one", _is_overtaken(match))):
        count = int(is_off[:, 0].sum())
        due = int(match.is_due[:, 0].sum())
        others = (is_off[:, 1:].sum() + 1) / (match.is_due[:, 1:].sum() + 1)
        if count and OFTENER * others < 1 and bdtrc(count - 1, due, OFTENER * others) < CHANCE:
            yield mistakes.BEST_LOST.found(f"it is {fate} for {count:,} of {due:,} queries")


def _is_overtaken(match: Match) -> Mask:
    """For each of the index's best: whether it is returned after a worse document."""
    is_overtaken = np.zeros_like(match.is_due)
    worst_so_far = np.fmin.accumulate(match.scores, axis=1)
    for query, is_late in enumerate(match.scores > worst_so_far + match.tie):
        is_overtaken[query] = np.isin(match.best.numbers[query], match.numbers[query, is_late])
    return is_overtaken & match.is_due
