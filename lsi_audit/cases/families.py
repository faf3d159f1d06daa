"""The families of cases. Each docstring goes into the reports and the manual."""

from collections.abc import Callable
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from lsi_audit.cases.recipes import Family, Pick, Recipe, block, closed, grid, one_of, rank, small, with_queries
from lsi_audit.core.case import Case
from lsi_audit.core.rounding import RESOLUTION
from oracles import closed_form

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
    terms, documents, top = one_of(pick, shapes)
    matrix = grid(pick, pick(min(terms, 2), terms), pick(min(documents, 2), documents), 0, top)
    return with_queries(pick, matrix, rank(pick, int(np.linalg.matrix_rank(matrix))))


@family(36)
def short(pick: Pick) -> Case:
    """Short texts: zeros and ones, where eliminations meet exact zeros. Often k keeps everything."""
    few, many = pick(2, 3), pick(4, 5)
    m, n = one_of(pick, [(few, many), (few, many), (many, few), (many + 1, many)])
    return with_queries(pick, grid(pick, m, n, 0, 1), min(m, n) if pick(0, 2) else pick(1, min(m, n) - 1))


@family(8)
def oblong(pick: Pick) -> Case:
    """Dense, and ten or more times as tall as wide or the reverse, where codes take shortcuts."""
    kind, few = pick(0, 7), pick(3, 4)
    matrix = grid(pick, few * min(pick(1, 400), 12), few, 0, 9)
    if kind // 2 == 1:
        matrix += 10**6 - 9  # a common background
    elif kind // 2 == 2:
        matrix[:, -1] = matrix[:, 0]
    return with_queries(pick, matrix.T.copy() if kind % 2 else matrix, few - (kind < 4))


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
    kind, n = pick(0, 2), pick(3, 60)
    form: list[Any] = ["bidiagonal", n] if kind == 0 else ["circulant", n, pick(1, 2), 1]
    if kind == 2:
        form = ["kronecker", ["blocks", block(pick), block(pick)], ["bidiagonal", 1 + n // 8]]
    return closed(pick, form, pick(1, min(8, 2 + n // 8)))


@family(35)
def ties(pick: Pick) -> Case:
    """Equal singular values, inside the kept space and at the cut, and gaps down to 2⁻⁵⁰."""
    kind = pick(0, 6)
    if kind == 0:
        n = pick(2, 14)
        return closed(pick, ["blocks", *[[[1], [1]]] * n], rank(pick, n))
    if kind == 1:
        factors = [block(pick)] * pick(2, 4) + [block(pick) for _ in range(pick(0, 2))]
        return closed(pick, ["blocks", *factors], rank(pick, len(factors)))
    if kind in (2, 6):  # the long ones outgrow a Krylov method's usual basis of 20 vectors
        n = pick(3, 30) if kind == 2 else pick(34, 41)
        return closed(pick, ["circulant", n, 1, 1], pick(2 + (kind == 6), min(n, 5)))
    n = pick(2, 5)
    matrix = np.eye(n) + (np.roll(np.eye(n), 1, axis=0) if kind == 3 else pick(0, 2))
    matrix[-1, -1] += 2.0 ** -(pick(8, 34) if kind < 5 else pick(35, 50))
    return with_queries(pick, matrix)


@family(25)
def deficient(pick: Pick) -> Case:
    """Empty and duplicate documents, unused and duplicate terms, and low rank. k may pass the rank."""
    kind = pick(0, 4)
    matrix = small(pick, 0, 4)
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
    return with_queries(pick, matrix, pick(1, min(matrix.shape)), special=outside if outside.any() else None)


@family(24)
def graded(pick: Pick) -> Case:
    """Singular values many orders of magnitude apart: graded terms, graded documents, a common background."""
    kind = pick(0, 3)
    matrix, step = small(pick, 0, 4), pick(2, 14)
    m, n = matrix.shape
    if kind == 0:
        matrix = np.eye(m, n) * 2.0 ** (step * (1 - np.arange(n)))
    elif kind == 1:
        matrix += 10 ** (step // 2 + 1)
    else:
        grades = 2.0 ** (step * (1 - np.arange((m, n)[kind - 2])))
        matrix = (matrix + np.eye(m, n)) * (grades[:, None] if kind == 2 else grades)
    return with_queries(pick, matrix)


@family(14)
def thresholds(pick: Pick) -> Case:
    """Values and gaps on either side of 10⁻¹²σ₁, and parts in the kept space that are faint, or only noise."""
    kind = pick(0, 6)
    if kind == 6:  # k keeps everything, and the small σₖ magnifies the noise on an unused term
        n = pick(2, 3)
        matrix = np.vstack([np.zeros(n), grid(pick, n + 1, n, 0, 2) + 3 * np.eye(n + 1, n) + 10**6 - 5])
        return with_queries(pick, matrix, n, np.eye(n + 2)[0])
    if kind >= 4:
        faint, gap = 2.0 ** -(pick(20, 30) if kind == 4 else pick(34, 41)), one_of(pick, [0.75, 2.0**-8])
        form = ["blocks", [[1, faint], [1, faint]], [[1 - gap], [1]]]
        return with_queries(pick, closed_form(form).matrix, 1, np.eye(3)[1], form)
    near = RESOLUTION * (1.4 if kind % 2 else 0.7)
    values = [1, 0.25, near] if kind < 2 else [1, 0.5, 0.25, 0.25 - near, 0.25 - near]
    terms, documents = pick(1, 2), pick(1, 2)  # σ₁ is up to twice the largest entry
    return closed(pick, ["blocks", *([[value] * terms, [1] * documents] for value in values)], 3)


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
    return closed(pick, forms[kind], k)


def _with_extreme_queries(pick: Pick, case: Case, tiny: float = 0) -> Case:
    """Only two families have these, so that a weakness at extreme scales does not show in every result."""
    ordinary, special = case.queries[0], np.sign(case.queries[2])
    huge = one_of(pick, HUGE)
    extra = [(tiny or one_of(pick, TINY)) * ordinary, huge * ordinary, huge * special]
    return replace(case, queries=np.vstack([case.queries, extra]))
