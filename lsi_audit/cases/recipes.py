"""A family is a recipe that turns a run of integer choices into a case. These are the parts that recipes share.

Under Hypothesis a recipe is a strategy (`lsi_audit.strategies`), and lower choices give simpler cases.
An audit feeds it from a seeded stream instead, so that its cases depend on the seed and on nothing else.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from lsi_audit.core.case import Array, Case
from oracles import closed_form

Pick = Callable[[int, int], int]  # an integer from low to high, both included
Recipe = Callable[[Pick], Case]

PROFILES = {"quick": 0.25, "standard": 1.0, "deep": 10.0}
# A text service is slow to fit. Most of its faults are outside the solver, where its own families find them.
FEWER_FOR_TEXTS = 16
FEWER_HISTORIES = 2
LEAST_FOR_TEXTS = 4


class Audience(Enum):
    """The subjects that get a family."""

    ALL = "all"
    SPARSE = "those that take sparse input"
    TEXTS = "those that take texts"
    APPROXIMATE = "approximate ones"
    SERVICES = "those that take texts, are approximate or claim `threadsafe`"


@dataclass(frozen=True)
class Family:
    name: str
    description: str
    recipe: Recipe
    standard: int  # cases in the standard profile
    inexact: bool = False  # approximate solvers are so here, as on a real corpus
    one_fit: bool = False  # it gets only the checks that judge one answer, against a verified float64 oracle
    rungs: Sequence[list[int]] = ()  # for a ladder: the first choices of each case
    own_checks: bool = False  # it gets only the checks that name it
    audience: Audience = Audience.ALL
    fixed: bool = False  # it has one case of each kind, in every profile

    def size(self, profile: str, takes_texts: bool = False) -> int:
        if self.fixed:
            return self.standard
        if self.rungs:
            return len(self.rungs) * (1 + list(PROFILES).index(profile)) // len(PROFILES)
        standard = self.standard
        if takes_texts:
            fewer = FEWER_HISTORIES if self.own_checks else FEWER_FOR_TEXTS
            standard = min(standard, max(LEAST_FOR_TEXTS, standard // fewer))
        return max(1, int(standard * PROFILES[profile]))

    def sample(self, seed: int, index: int) -> Case:
        """The first choice, the kind of case, goes round in turn."""
        given = self.rungs[index] if self.rungs else []
        choices: list[int] = []
        at_random = seeded(f"{seed} {self.name} {index}")

        def pick(low: int, high: int) -> int:
            if len(choices) < len(given):
                choices.append(given[len(choices)])
            else:
                choices.append(at_random(0, high - low) if choices else (seed + index) % (high - low + 1))
            return low + choices[-1]

        return replace(self.recipe(pick), origin=(self.name, choices))

    def made(self, choices: Sequence[int]) -> Case:
        """The choices count from the lowest option. They are cut to their ranges, and are 0 where they run out."""
        used: list[int] = []

        def pick(low: int, high: int) -> int:
            used.append(min(choices[len(used)], high - low) if len(used) < len(choices) else 0)
            return low + used[-1]

        return replace(self.recipe(pick), origin=(self.name, used))


def declared(families: list[Family], standard: int, **traits: Any) -> Callable[[Recipe], Recipe]:
    def declare(recipe: Recipe) -> Recipe:
        families.append(Family(recipe.__name__, recipe.__doc__ or "", recipe, standard, **traits))
        return recipe

    return declare


def seeded(seed: str) -> Pick:
    """Of all Random's methods, only random() is promised to repeat across Python versions."""
    stream = random.Random(seed)
    return lambda low, high: low + int(stream.random() * (high - low + 1))


def one_of[T](pick: Pick, options: Sequence[T]) -> T:
    return options[pick(0, len(options) - 1)]


def grid(pick: Pick, m: int, n: int, low: int, high: int) -> Array:
    """A nonzero integer matrix. Large ranges mix magnitudes, as word counts do."""
    entries = [pick(low, high) // (10 ** pick(0, 6) if high >= 10**6 else 1) for _ in range(m * n)]
    entries[0] += not any(entries)
    return np.array(entries, dtype=np.float64).reshape(m, n)


def small(pick: Pick, low: int, high: int) -> Array:
    return grid(pick, pick(2, 5), pick(2, 5), low, high)


def block(pick: Pick, weight: float = 1) -> list[list[float]]:
    return [[pick(1, 4) * factor for _ in range(pick(1, 3))] for factor in (weight, 1)]


def rank(pick: Pick, most: int) -> int:
    """Mostly a real truncation, and sometimes everything."""
    return pick(1, max(1, most - 1)) if pick(0, 4) < 4 else most


def closed(pick: Pick, form: list[Any], k: int) -> Case:
    matrix = closed_form(form).matrix
    if order := pick(0, 999):
        stream = random.Random(order)
        terms, documents = (sorted(range(size), key=lambda _: stream.random()) for size in matrix.shape)
        form = ["shuffled", form, terms, documents]
        matrix = matrix[np.ix_(terms, documents)]
    # A term of the shortest document is the likeliest to lie outside the kept space.
    outside = np.zeros(len(matrix))
    outside[matrix[:, (matrix**2).sum(axis=0).argmin()].argmax()] = 1
    return with_queries(pick, matrix, k, outside, form)


def with_queries(
    pick: Pick, matrix: Array, k: int | None = None, special: Array | None = None, form: list[Any] | None = None
) -> Case:
    """Add the queries: ordinary, a document, special (by default one term), fractional and zero."""
    m, n = matrix.shape
    k = k or rank(pick, min(m, n))
    ordinary, single = np.zeros((2, m))
    fractional = (1 + np.arange(m) * pick(0, 28) % 29) / 10  # it uses every term
    for _ in range(min(m, 4)):
        ordinary[pick(0, m - 1)] = pick(1, 3)
    single[pick(0, m - 1)] = 1
    special = single if special is None else special
    special = special * one_of(pick, [1, 1e5])
    return Case(matrix, k, np.array([ordinary, matrix[:, pick(0, n - 1)], special, fractional, np.zeros(m)]), form)
