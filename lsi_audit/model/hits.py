"""What `search(query, n)` returned, for which n it is asked, and how it compares with the right list."""

from dataclasses import dataclass, field, replace
from operator import index
from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.core.errors import printable
from lsi_audit.core.measurement import worst

SHOWN = 4


@dataclass(frozen=True, eq=False)
class Hits:
    query: int
    n: int
    numbers: Any = field(default_factory=lambda: np.zeros(0, int))
    scores: Array = field(default_factory=lambda: np.zeros(0))  # NaN for None
    problem: str = ""  # what it returned instead of pairs

    @classmethod
    def of(cls, query: int, n: int, pairs: Any) -> "Hits":
        try:
            whole = [(_number(number), np.nan if score is None else float(score)) for number, score in pairs]
            numbers, scores = zip(*whole, strict=True) if whole else ((), ())
            return cls(query, n, np.array(numbers, dtype=int), np.array(scores, dtype=float))
        except (TypeError, ValueError, OverflowError):
            return cls(query, n, problem=printable(repr(pairs), 100))

    def first(self, n: int) -> "Hits":
        return replace(self, n=n, numbers=self.numbers[:n], scores=self.scores[:n])

    def without(self, document: int) -> "Hits":
        others = self.numbers != document
        return replace(self, numbers=self.numbers[others], scores=self.scores[others])

    def shown(self, other: "Hits | None" = None) -> str:
        """A few pairs, from just before the first that differs from the other's."""
        common = min(len(self.numbers), len(other.numbers)) if other else 0
        same = self.numbers[:common] == (other or self).numbers[:common]
        start = max(0, int(np.append(same, False).argmin()) - 1) if other and len(self.numbers) > SHOWN else 0
        pairs = [f"({j}, {x:.6g})" for j, x in zip(self.numbers[start:][:SHOWN], self.scores[start:], strict=False)]
        return f"[{', '.join(['…'] * bool(start) + pairs + ['…'] * (len(self.numbers) > start + SHOWN))}]"


def sizes(query: int, queries: int, documents: int) -> list[int]:
    """From 1 to past the corpus. A model with many queries gets one size for each."""
    pool = [documents + 2, 1, 3, documents // 2 + 1, 10, 2, documents]
    pool += [size for size in (101, 1013) if size < documents]
    count = 1 if queries > 16 else 3 if queries > 2 else 5
    return [pool[(query * (count + 1) + i + documents * (query > 0)) % len(pool)] for i in range(count)]


def _number(value: Any) -> int:
    """Rows of a float array carry their numbers as floats."""
    return int(value) if isinstance(value, float | np.floating) and value == int(value) else index(value)


@dataclass(frozen=True, eq=False)
class Scored:
    """Documents with their right scores, each known to within its `slack`. NaN is for a score that is only noise."""

    numbers: Any
    scores: Array
    slack: Array

    @classmethod
    def of(cls, numbers: Any, scores: Array, slack: Array | float) -> "Scored":
        return cls(np.asarray(numbers), scores, np.broadcast_to(slack, scores.shape))

    def __getitem__(self, chosen: Any) -> "Scored":
        return Scored(self.numbers[chosen], self.scores[chosen], self.slack[chosen])


@dataclass(frozen=True)
class Comparison:
    """A list of hits against the right one."""

    share: float  # of the right top n that it holds
    gained: list[int]
    lost: list[int]
    omission: tuple[float, float]  # how far the worst document left out is above its last hit, and may be
    inversions: int  # neighbours that stand in the wrong order
    pairs: int  # neighbours that have a right order, as they are not tied


def compare(returned: Scored, candidates: Scored, n: int) -> Comparison | None:
    """The one comparison of two top-n lists. `candidates` holds at least the best n. None if no hit is due.

    Two scores are tied if their ranges meet. Any document that ties with the last of the best may stand for it, but
    not for a better one. A hit whose score is noise may stand anywhere, and only shortens the list, by up to half.
    """
    is_noise = np.isnan(returned.scores)
    candidates = candidates[np.isfinite(candidates.scores)]
    count = min(len(candidates.numbers), n - min(n // 2, int(is_noise.sum())))
    if count == 0:
        return None
    best = candidates[np.argsort(-candidates.scores, kind="stable")[:count]]
    hits = returned[np.sort(np.unique(returned.numbers, return_index=True)[1])]  # each once

    cut = best.scores[-1]
    clear_places = int((best.scores - cut > best.slack + best.slack[-1]).sum())
    is_tied = np.abs(hits.scores - cut) <= hits.slack + best.slack[-1]
    is_above = (hits.scores > cut) & ~is_tied
    tied = hits.numbers[is_tied].tolist()
    tied_places = count - clear_places
    kept = min(count, int(is_above.sum()) + min(len(tied), tied_places))

    among_hits = set(hits.numbers.tolist())
    rises = np.diff(returned.scores)
    is_ordered = np.abs(rises) > returned.slack[:-1] + returned.slack[1:]
    return Comparison(
        share=kept / count,
        gained=hits.numbers[~is_above & ~is_tied].tolist() + tied[tied_places:],
        lost=[number for number in best.numbers.tolist() if number not in among_hits][: count - kept],
        omission=_omission(returned, candidates[~np.isin(candidates.numbers, hits.numbers, kind="sort")], n),
        inversions=int((is_ordered & (rises > 0)).sum()),
        pairs=int(is_ordered.sum()),
    )


def _omission(returned: Scored, left_out: Scored, n: int) -> tuple[float, float]:
    if len(returned.numbers) < n:
        # There was room for it, so it was taken to have no score, or 0.
        found = worst("", np.abs(left_out.scores), left_out.slack)
    elif np.isnan(returned.scores).all():
        return 0.0, np.inf
    else:
        last = np.nanargmin(returned.scores + returned.slack)
        found = worst("", (left_out.scores - returned.scores[last]).clip(min=0), left_out.slack + returned.slack[last])
    return found.observed, found.allowed


def some_documents(count: int, seed: int, most: int = 500) -> Any:
    """The numbers of those that stand in for queries."""
    return np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))
