"""What `search(query, n)` returned, and for which n it is asked."""

from dataclasses import dataclass, field
from operator import index
from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.core.errors import printable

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
