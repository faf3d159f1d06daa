"""Families of cases. Each is a recipe that turns a run of integer choices into a case.

Under Hypothesis a recipe is a strategy (`lsi_audit.strategies`), and lower choices give simpler cases.
An audit feeds it from a seeded stream instead, so that its cases depend on the seed and on nothing else.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, TypeVar

import numpy as np

from lsi_audit.case import Array, Case
from oracles import closed_form

Pick = Callable[[int, int], int]  # an integer from low to high, both included
Recipe = Callable[[Pick], Case]
T = TypeVar("T")

PROFILES = {"quick": 0.25, "standard": 1.0, "deep": 10.0}


@dataclass(frozen=True)
class Family:
    name: str
    description: str
    recipe: Recipe
    standard: int  # cases in the standard profile

    def size(self, profile: str) -> int:
        return max(1, int(self.standard * PROFILES[profile]))

    def sample(self, seed: int, index: int) -> tuple[Case, list[int]]:
        """One case and the choices that made it. The first choice, the kind of case, goes round in turn."""
        stream = random.Random(f"{seed} {self.name} {index}")
        choices: list[int] = []

        def pick(low: int, high: int) -> int:
            count = high - low + 1
            # Of all Random's methods, only random() is promised to repeat across Python versions.
            choices.append(low + (int(stream.random() * count) if choices else (seed + index) % count))
            return choices[-1]

        return self.recipe(pick), choices


FAMILIES: dict[str, Family] = {}


def family(standard: int) -> Callable[[Recipe], Recipe]:
    def declare(recipe: Recipe) -> Recipe:
        FAMILIES[recipe.__name__] = Family(recipe.__name__, recipe.__doc__ or "", recipe, standard)
        return recipe

    return declare


@family(32)
def counts(pick: Pick) -> Case:
    """Ordinary counts up to 10⁶: square, tall, wide, one row and one column."""
    shapes = [(4, 4, 5), (9, 3, 9), (3, 9, 9), (5, 5, 10**6), (6, 6, 3), (1, 6, 9), (6, 1, 9), (9, 8, 40)]
    terms, documents, top = _one_of(pick, shapes)
    matrix = _grid(pick, pick(min(terms, 2), terms), pick(min(documents, 2), documents), 0, top)
    return _case(pick, matrix, _rank(pick, int(np.linalg.matrix_rank(matrix))))


@family(36)
def short(pick: Pick) -> Case:
    """Short texts: zeros and ones, where eliminations meet exact zeros. Often k keeps everything."""
    few, many = pick(2, 3), pick(4, 5)
    m, n = _one_of(pick, [(few, many), (few, many), (many, few), (many + 1, many)])
    return _case(pick, _grid(pick, m, n, 0, 1), min(m, n) if pick(0, 2) else pick(1, min(m, n) - 1))


@family(8)
def oblong(pick: Pick) -> Case:
    """Dense, and ten or more times as tall as wide or the reverse, where codes take shortcuts."""
    kind, few = pick(0, 7), pick(3, 4)
    matrix = _grid(pick, few * min(pick(1, 400), 12), few, 0, 9)
    if kind // 2 == 1:
        matrix += 10**6 - 9  # a common background
    elif kind // 2 == 2:
        matrix[:, -1] = matrix[:, 0]
    return _case(pick, matrix.T.copy() if kind % 2 else matrix, few - (kind < 4))


@family(16)
def weights(pick: Pick) -> Case:
    """Fractional weights, like tf-idf, that binary floating point must round."""
    top, divisor = _one_of(pick, [(9, 10), (20, 7), (999, 1000), (10**5, 997)])
    return _case(pick, _small(pick, 0, top) / divisor)


@family(16)
def signed(pick: Pick) -> Case:
    """Entries and queries of either sign."""
    divisor = _one_of(pick, [1, 3])
    matrix = _small(pick, -5, 5) / divisor
    return _case(pick, matrix, special=_grid(pick, 1, len(matrix), -3, 3)[0])


@family(24)
def blocks(pick: Pick) -> Case:
    """Disjoint rank-one blocks, shuffled, so that rounding noise lands where the answer is exactly zero."""
    heavy = _one_of(pick, [1, 100, 0.125])
    factors = [_block(pick, heavy if i == 0 else 1) for i in range(pick(2, 5))]
    return _closed(pick, ["blocks", *factors], _rank(pick, len(factors)))


@family(18)
def structured(pick: Pick) -> Case:
    """Bidiagonal, circulant and Kronecker matrices with up to 60 documents, none of them on an axis."""
    kind, n = pick(0, 2), pick(3, 60)
    form: list[Any] = ["bidiagonal", n] if kind == 0 else ["circulant", n, pick(1, 2), 1]
    if kind == 2:
        form = ["kronecker", ["blocks", _block(pick), _block(pick)], ["bidiagonal", 1 + n // 8]]
    return _closed(pick, form, pick(1, min(8, 2 + n // 8)))


@family(35)
def ties(pick: Pick) -> Case:
    """Equal singular values, inside the kept space and at the cut, and gaps down to 2⁻⁵⁰."""
    kind = pick(0, 6)
    if kind == 0:
        n = pick(2, 14)
        return _closed(pick, ["blocks", *[[[1], [1]]] * n], _rank(pick, n))
    if kind == 1:
        factors = [_block(pick)] * pick(2, 4) + [_block(pick) for _ in range(pick(0, 2))]
        return _closed(pick, ["blocks", *factors], _rank(pick, len(factors)))
    if kind in (2, 6):  # the long ones outgrow a Krylov method's usual basis of 20 vectors
        n = pick(3, 30) if kind == 2 else pick(34, 41)
        return _closed(pick, ["circulant", n, 1, 1], pick(2 + (kind == 6), min(n, 5)))
    n = pick(2, 5)
    matrix = np.eye(n) + (np.roll(np.eye(n), 1, axis=0) if kind == 3 else pick(0, 2))
    matrix[-1, -1] += 2.0 ** -(pick(8, 34) if kind < 5 else pick(35, 50))
    return _case(pick, matrix)


@family(25)
def deficient(pick: Pick) -> Case:
    """Empty and duplicate documents, unused and duplicate terms, and low rank. k may pass the rank."""
    kind = pick(0, 4)
    matrix = _small(pick, 0, 4)
    m, n = matrix.shape
    outside = np.zeros(m + (kind in (2, 3)))
    if kind < 2:
        matrix = np.insert(matrix, pick(0, n), matrix[:, 0] * kind, axis=1)
        matrix[:, -1] *= pick(0, 1)
    elif kind < 4:
        where = pick(0, m)
        matrix = np.insert(matrix, where, matrix[0] * (kind - 2), axis=0)
        outside[where] = 1
        outside[int(where == 0)] = 2 - kind  # the difference of two equal terms
    else:
        matrix = np.outer(matrix[:, 0], matrix[0]) + pick(0, 1)
    return _case(pick, matrix, pick(1, min(matrix.shape)), special=outside if outside.any() else None)


@family(24)
def graded(pick: Pick) -> Case:
    """Singular values many orders of magnitude apart: graded terms, graded documents, a common background."""
    kind = pick(0, 3)
    matrix, step = _small(pick, 0, 4), pick(2, 14)
    m, n = matrix.shape
    if kind == 0:
        matrix = np.eye(m, n) * 2.0 ** (step * (1 - np.arange(n)))
    elif kind == 1:
        matrix += 10 ** (step // 2 + 1)
    else:
        grades = 2.0 ** (step * (1 - np.arange((m, n)[kind - 2])))
        matrix = (matrix + np.eye(m, n)) * (grades[:, None] if kind == 2 else grades)
    return _case(pick, matrix)


# Every fourth spans the range, for the quick profile. They include the edges of float32.
SCALES = [1e-4, 1e8, 1e-13, 1e160, 1e-200, 1.7e308, 1e-7, 1e20, 1e-310, 1e-25, 1e300, 1e-10, 3e38]
SCALES += [1e-161, 1e12, 1e-318, 1e-40, 1e100, 2e-323, 1e-300, 1e30, 1e-100, 1e200, 1e-17]


TINY = [1e-13, 1e-30, 1e-170, 1e-300, 1e-315]
HUGE = [1e10, 1e30, 1e160, 1e300]


@family(48)
def rescaled(pick: Pick) -> Case:
    """Counts times one factor, from 10⁻⁴ out to the subnormal numbers and the edge of overflow."""
    scale = _one_of(pick, SCALES)
    matrix = _small(pick, 0, 4) if pick(0, 3) else np.diag(np.arange(pick(2, 7), 0.0, -1))
    return _with_extreme_queries(pick, _case(pick, matrix / matrix.max() * scale))


@family(20)
def queries(pick: Pick) -> Case:
    """Ordinary matrices with tiny and huge queries, inside the kept space and outside it."""
    tiny = _one_of(pick, TINY)
    case = blocks(pick) if pick(0, 1) else _case(pick, _small(pick, 0, 4))
    return _with_extreme_queries(pick, case, tiny)


@family(4)
def large(pick: Pick) -> Case:
    """Hundreds of documents, k in the tens and slowly falling spectra, where randomized solvers are inexact."""
    kind = pick(0, 3)
    size = min(16, pick(2, 400))  # nearly always 16, yet it can shrink
    k = pick(size * 3 // 4, 2 * size)
    count = size * (12 if kind == 1 else 1)
    shapes = [(1, 2), (2, 1), (1, 1)] if kind == 1 else [(1, 1), (1, 2) if kind == 2 else (2, 1)]
    factors = [
        [[isqrt(10**6 // (i + 2))] * terms, [1] * documents]
        for i, (terms, documents) in zip(range(count), shapes * count, strict=False)
    ]
    forms: list[list[Any]] = [
        ["kronecker", ["blocks", *factors], ["bidiagonal", 13]],
        ["blocks", *factors],
        ["kronecker", ["blocks", *factors], ["circulant", 12, 2, 1]],
        ["bidiagonal", 13 * size],
    ]
    return _closed(pick, forms[kind], k)


def _one_of(pick: Pick, options: Sequence[T]) -> T:
    return options[pick(0, len(options) - 1)]


def _grid(pick: Pick, m: int, n: int, low: int, high: int) -> Array:
    """A nonzero integer matrix. Large ranges mix magnitudes, as word counts do."""
    entries = [pick(low, high) // (10 ** pick(0, 6) if high >= 10**6 else 1) for _ in range(m * n)]
    entries[0] += not any(entries)
    return np.array(entries, dtype=np.float64).reshape(m, n)


def _small(pick: Pick, low: int, high: int) -> Array:
    return _grid(pick, pick(2, 5), pick(2, 5), low, high)


def _block(pick: Pick, weight: float = 1) -> list[list[float]]:
    return [[pick(1, 4) * factor for _ in range(pick(1, 3))] for factor in (weight, 1)]


def _rank(pick: Pick, most: int) -> int:
    """Mostly a real truncation, and sometimes everything."""
    return pick(1, max(1, most - 1)) if pick(0, 4) < 4 else most


def _closed(pick: Pick, form: list[Any], k: int) -> Case:
    matrix = closed_form(form).matrix
    if order := pick(0, 999):
        stream = random.Random(order)
        terms, documents = (sorted(range(size), key=lambda _: stream.random()) for size in matrix.shape)
        form, matrix = ["shuffled", form, terms, documents], matrix[np.ix_(terms, documents)]
    # A term of the shortest document is the likeliest to lie outside the kept space.
    outside = np.zeros(len(matrix))
    outside[matrix[:, (matrix**2).sum(axis=0).argmin()].argmax()] = 1
    return _case(pick, matrix, k, outside, form)


def _case(
    pick: Pick,
    matrix: Array,
    k: int | None = None,
    special: Array | None = None,
    form: list[Any] | None = None,
) -> Case:
    """Add the queries: ordinary, a document, special (by default one term), fractional and zero."""
    m, n = matrix.shape
    k = k or _rank(pick, min(m, n))
    ordinary, single = np.zeros((2, m))
    fractional = (1 + np.arange(m) * pick(0, 28) % 29) / 10  # it uses every term
    for _ in range(min(m, 4)):
        ordinary[pick(0, m - 1)] = pick(1, 3)
    single[pick(0, m - 1)] = 1
    special = single if special is None else special
    special = special * _one_of(pick, [1, 1e5])
    return Case(matrix, k, np.array([ordinary, matrix[:, pick(0, n - 1)], special, fractional, np.zeros(m)]), form)


def _with_extreme_queries(pick: Pick, case: Case, tiny: float = 0) -> Case:
    """Only two families have these, so that a weakness at extreme scales does not show in every result."""
    ordinary, special = case.queries[0], np.sign(case.queries[2])
    huge = _one_of(pick, HUGE)
    extra = [(tiny or _one_of(pick, TINY)) * ordinary, huge * ordinary, huge * special]
    return replace(case, queries=np.vstack([case.queries, extra]))
