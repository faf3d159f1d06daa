"""Families of small or structured cases. They get every check, and mpmath or a closed form as their oracle."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from math import isqrt
from typing import Any

import numpy as np

from lsi_audit.cases.recipes import (
    Family,
    Pick,
    Recipe,
    block,
    closed,
    declared,
    grid,
    one_of,
    rank,
    small,
    with_queries,
)
from lsi_audit.core.case import Array, Case
from lsi_audit.core.rounding import RESOLUTION
from oracles import closed_form

FAMILIES: list[Family] = []
family = partial(declared, FAMILIES)


@family(32)
def counts(pick: Pick) -> Case:
    """Ordinary counts up to 10⁶: square, tall, wide, one row and one column."""
    shapes = [(4, 4, 5), (9, 3, 9), (3, 9, 9), (5, 5, 10**6), (6, 6, 3), (1, 6, 9), (6, 1, 9), (9, 8, 40)]
    terms, documents, top = one_of(pick, shapes)
    matrix = grid(pick, pick(min(terms, 2), terms), pick(min(documents, 2), documents), 0, top)
    return with_queries(pick, matrix, rank(pick, int(np.linalg.matrix_rank(matrix))))


@family(36)
def short(pick: Pick) -> Case:
    """Short texts: zeros and ones, where eliminations meet exact zeros. Often k keeps everything."""
    few = pick(2, 3)
    many = pick(4, 5)
    m, n = one_of(pick, [(few, many), (few, many), (many, few), (many + 1, many)])
    return with_queries(pick, grid(pick, m, n, 0, 1), min(m, n) if pick(0, 2) else pick(1, min(m, n) - 1))


@family(8)
def oblong(pick: Pick) -> Case:
    """Dense, and ten or more times as tall as wide or the reverse, where codes take shortcuts."""
    kinds: list[tuple[Any, int]] = [(np.array, 1), (_background, 1), (_twins, 0), (np.array, 0)]
    (change, spare), wide = one_of(pick, list(product(kinds, [False, True])))
    few = pick(3, 4)
    matrix = change(grid(pick, few * min(pick(1, 400), 12), few, 0, 9))
    return with_queries(pick, matrix.T.copy() if wide else matrix, few - spare)


def _background(matrix: Array) -> Array:
    return matrix + (10**6 - 9)


def _twins(matrix: Array) -> Array:
    return np.column_stack([matrix[:, :-1], matrix[:, 0]])


@family(16)
def weights(pick: Pick) -> Case:
    """Fractional weights, like tf-idf, that binary floating point must round."""
    top, divisor = one_of(pick, [(9, 10), (20, 7), (999, 1000), (10**5, 997)])
    return with_queries(pick, small(pick, 0, top) / divisor)


@family(16)
def signed(pick: Pick) -> Case:
    """Entries and queries of either sign."""
    divisor = one_of(pick, [1, 3])
    matrix = small(pick, -5, 5) / divisor
    return with_queries(pick, matrix, special=grid(pick, 1, len(matrix), -3, 3)[0])


@family(24)
def blocks(pick: Pick) -> Case:
    """Disjoint rank-one blocks, shuffled, so that rounding noise lands where the answer is exactly zero."""
    heavy = one_of(pick, [1, 100, 0.125])
    factors = [block(pick, heavy if i == 0 else 1) for i in range(pick(2, 5))]
    return closed(pick, ["blocks", *factors], rank(pick, len(factors)))


@family(18)
def structured(pick: Pick) -> Case:
    """Bidiagonal, circulant and Kronecker matrices with up to 60 documents, none of them on an axis."""
    form = one_of(pick, [_bidiagonal, _circulant, _kronecker])
    n = pick(3, 60)
    return closed(pick, form(pick, n), pick(1, min(8, 2 + n // 8)))


def _bidiagonal(pick: Pick, n: int) -> list[Any]:
    return ["bidiagonal", n]


def _circulant(pick: Pick, n: int) -> list[Any]:
    return ["circulant", n, pick(1, 2), 1]


def _kronecker(pick: Pick, n: int) -> list[Any]:
    pick(1, 2)  # unused, but users' baselines describe the cases that follow from it
    return ["kronecker", ["blocks", block(pick), block(pick)], ["bidiagonal", 1 + n // 8]]


@family(35)
def ties(pick: Pick) -> Case:
    """Equal singular values, inside the kept space and at the cut, and gaps down to 2⁻⁵⁰."""
    near = [partial(_near_tie, ring=True), _near_tie, partial(_near_tie, bits=(35, 50))]
    # It outgrows a Krylov method's usual 20 vectors
    long_ring = partial(_ring, sizes=(34, 41), least=3)
    kinds: list[Any] = [_identity, _equal_blocks, _ring, *near, long_ring]
    return one_of(pick, kinds)(pick)


def _identity(pick: Pick) -> Case:
    n = pick(2, 14)
    return closed(pick, ["blocks", *[[[1], [1]]] * n], rank(pick, n))


def _equal_blocks(pick: Pick) -> Case:
    factors = [block(pick)] * pick(2, 4) + [block(pick) for _ in range(pick(0, 2))]
    return closed(pick, ["blocks", *factors], rank(pick, len(factors)))


def _ring(pick: Pick, sizes: tuple[int, int] = (3, 30), least: int = 2) -> Case:
    n = pick(*sizes)
    return closed(pick, ["circulant", n, 1, 1], pick(least, min(n, 5)))


def _near_tie(pick: Pick, ring: bool = False, bits: tuple[int, int] = (8, 34)) -> Case:
    n = pick(2, 5)
    matrix = np.eye(n) + (np.roll(np.eye(n), 1, axis=0) if ring else pick(0, 2))
    matrix[-1, -1] += 2.0 ** -pick(*bits)
    return with_queries(pick, matrix)


@family(25)
def deficient(pick: Pick) -> Case:
    """Empty and duplicate documents, unused and duplicate terms, and low rank. k may pass the rank."""
    kinds: list[Any] = [partial(add, copy=copy) for add in (_extra_document, _extra_term) for copy in (False, True)]
    matrix, outside = one_of(pick, [*kinds, _low_rank])(pick, small(pick, 0, 4))
    return with_queries(pick, matrix, pick(1, min(matrix.shape)), outside)


def _extra_document(pick: Pick, matrix: Array, copy: bool) -> tuple[Array, Array | None]:
    matrix = np.insert(matrix, pick(0, matrix.shape[1]), matrix[:, 0] * copy, axis=1)
    matrix[:, -1] *= pick(0, 1)
    return matrix, None


def _extra_term(pick: Pick, matrix: Array, copy: bool) -> tuple[Array, Array | None]:
    """With a query outside the kept space: the unused term, or the difference of the two equal ones."""
    where = pick(0, len(matrix))
    terms = np.eye(len(matrix) + 1)
    return np.insert(matrix, where, matrix[0] * copy, axis=0), terms[where] - copy * terms[int(where == 0)]


def _low_rank(pick: Pick, matrix: Array) -> tuple[Array, Array | None]:
    return np.outer(matrix[:, 0], matrix[0]) + pick(0, 1), None


@family(24)
def graded(pick: Pick) -> Case:
    """Singular values many orders of magnitude apart: graded terms, graded documents, a common background."""
    kinds: dict[str, Callable[[Array, int], Array]] = {
        "diagonal": lambda a, step: _graded(0 * a, step),
        "background": lambda a, step: a + 10 ** (step // 2 + 1),
        "terms": lambda a, step: _graded(a.T, step).T.copy(),
        "documents": _graded,
    }
    return with_queries(pick, one_of(pick, list(kinds.values()))(small(pick, 0, 4), pick(2, 14)))


def _graded(matrix: Array, step: int) -> Array:
    return (matrix + np.eye(*matrix.shape)) * 2.0 ** (step * (1 - np.arange(matrix.shape[1])))


@family(14)
def thresholds(pick: Pick) -> Case:
    """Values and gaps on either side of 10⁻¹²σ₁, and parts in the kept space that are faint, or only noise."""
    sides = [0.7 * RESOLUTION, 1.4 * RESOLUTION]
    spectra = [[1, 0.25, x] for x in sides] + [[1, 0.5, 0.25, 0.25 - x, 0.25 - x] for x in sides]
    kinds: list[Recipe] = [partial(_spectrum, values=values) for values in spectra]
    kinds += [partial(_faint_part, bits=(20, 30)), partial(_faint_part, bits=(34, 41)), _magnified_noise]
    return one_of(pick, kinds)(pick)


def _spectrum(pick: Pick, values: list[float]) -> Case:
    terms, documents = pick(1, 2), pick(1, 2)  # σ₁ is up to twice the largest entry
    return closed(pick, ["blocks", *([[value] * terms, [1] * documents] for value in values)], 3)


def _faint_part(pick: Pick, bits: tuple[int, int]) -> Case:
    faint = 2.0 ** -pick(*bits)
    form = ["blocks", [[1, faint], [1, faint]], [[1 - one_of(pick, [0.75, 2.0**-8])], [1]]]
    return with_queries(pick, closed_form(form).matrix, 1, np.eye(3)[1], form)


def _magnified_noise(pick: Pick) -> Case:
    """k keeps everything, and the small σₖ magnifies the noise on an unused term."""
    n = pick(2, 3)
    matrix = np.vstack([np.zeros(n), grid(pick, n + 1, n, 0, 2) + 3 * np.eye(n + 1, n) + 10**6 - 5])
    return with_queries(pick, matrix, n, np.eye(n + 2)[0])


# Every fourth spans the range, for the quick profile. They include the edges of float32.
SCALES = [1e-4, 1e8, 1e-13, 1e160, 1e-200, 1.7e308, 1e-7, 1e20, 1e-310, 1e-25, 1e300, 1e-10, 3e38]
SCALES += [1e-161, 1e12, 1e-318, 1e-40, 1e100, 2e-323, 1e-300, 1e30, 1e-100, 1e200, 1e-17]


TINY = [1e-13, 1e-30, 1e-170, 1e-300, 1e-315]
HUGE = [1e10, 1e30, 1e160, 1e300]


@family(48)
def rescaled(pick: Pick) -> Case:
    """Counts times one factor, from 10⁻⁴ out to the subnormal numbers and the edge of overflow."""
    scale = one_of(pick, SCALES)
    matrix = small(pick, 0, 4) if pick(0, 3) else np.diag(np.arange(pick(2, 7), 0.0, -1))
    if scale in (1.7e308, 3e38):
        matrix[0, :2] = matrix.max()  # every entry fits the format, and σ₁ does not
    return _with_extreme_queries(pick, with_queries(pick, matrix / matrix.max() * scale))


@family(20)
def queries(pick: Pick) -> Case:
    """Ordinary matrices with tiny and huge queries, inside the kept space and outside it."""
    tiny = one_of(pick, TINY)
    case = blocks(pick) if pick(0, 1) else with_queries(pick, small(pick, 0, 4))
    return _with_extreme_queries(pick, case, tiny)


@family(4, inexact=True)
def large(pick: Pick) -> Case:
    """Hundreds of documents, k in the tens and slowly falling spectra, where randomized solvers are inexact."""
    forms: list[Callable[[int], list[Any]]] = [
        lambda size: ["kronecker", _falling(size, (1, 1), (2, 1)), ["bidiagonal", 13]],
        lambda size: _falling(12 * size, (1, 2), (2, 1), (1, 1)),
        lambda size: ["kronecker", _falling(size, (1, 1), (1, 2)), ["circulant", 12, 2, 1]],
        lambda size: ["bidiagonal", 13 * size],
    ]
    form = one_of(pick, forms)
    size = min(16, pick(2, 400))  # nearly always 16, yet it can shrink
    return closed(pick, form(size), pick(size * 3 // 4, 2 * size))


def _falling(count: int, *shapes: tuple[int, int]) -> list[Any]:
    """Blocks of those shapes in turn, whose values fall as 1/√i."""
    turns = enumerate((shapes * count)[:count], 2)
    return ["blocks", *([[isqrt(10**6 // i)] * terms, [1] * documents] for i, (terms, documents) in turns)]


@family(3)
def zero(pick: Pick) -> Case:
    """The zero matrix."""
    m, n = one_of(pick, [(3, 3), (4, 2), (2, 5)])
    return with_queries(pick, np.zeros((m, n)))


@family(12)
def symmetric(pick: Pick) -> Case:
    """Symmetric, and singular or indefinite, where an eigensolver may stand in. Often k passes the rank."""
    low = one_of(pick, [0, -2])
    n = pick(2, 4)
    half = grid(pick, n, n, low, 2)
    matrix = np.triu(half) + np.triu(half, 1).T if pick(0, 2) else np.outer(half[0], half[0])
    for where in [pick(0, n) for _ in range(pick(0, 5) % 3 or pick(0, 1))]:
        # an eigenvalue that is exactly 0
        matrix = np.insert(np.insert(matrix, where, 0, axis=0), where, 0, axis=1)
    return with_queries(pick, matrix, len(matrix) if pick(0, 3) else None)


def _with_extreme_queries(pick: Pick, case: Case, tiny: float = 0) -> Case:
    """Only two families have these, so that a weakness at extreme scales does not show in every result."""
    ordinary = case.queries[0]
    special = np.sign(case.queries[2])
    huge = one_of(pick, HUGE)
    extra = [(tiny or one_of(pick, TINY)) * ordinary, huge * ordinary, huge * special]
    return replace(case, queries=np.vstack([case.queries, extra]))
