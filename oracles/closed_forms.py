"""Matrices of any size whose SVD is a formula. The stored float64 matrix is exactly the one described."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np
from mpmath import mp
from numpy.typing import ArrayLike

from oracles.exact import Array, finite
from oracles.svd import Pair, Precise, Svd

DIGITS = 80
Triplet = tuple[Any, Callable[[], Pair]]  # a value, and its vectors when they are wanted


def blocks(*factors: tuple[ArrayLike, ArrayLike]) -> Svd:
    """Disjoint rank-one blocks xyᵀ down the diagonal. Each has σ = ‖x‖‖y‖, u = x/‖x‖ and v = y/‖y‖."""
    xs, ys = ([finite(pair[side], "a block's factor", 1) for pair in factors] for side in (0, 1))
    rows, columns = (np.cumsum([0, *map(len, side)]) for side in (xs, ys))
    matrix = np.zeros((rows[-1], columns[-1]))
    for i, (x, y) in enumerate(zip(xs, ys, strict=True)):
        matrix[rows[i] : rows[i + 1], columns[i] : columns[i + 1]] = _product(x[:, None], y[None])

    def pair(i: int) -> Pair:
        u = np.pad(xs[i], (rows[i], rows[-1] - rows[i + 1]))
        v = np.pad(ys[i], (columns[i], columns[-1] - columns[i + 1]))
        return _unit(_precise(u)), _unit(_precise(v))

    squares = [_energy(x) * _energy(y) for x, y in zip(xs, ys, strict=True)]
    # Enough digits to hold each σ² exactly, so that unequal values stay unequal.
    digits = DIGITS + max(square.numerator.bit_length() for square in squares) // 3
    with mp.workdps(digits):
        values = [mp.sqrt(mp.mpf(square.numerator) / square.denominator) for square in squares]
    return _sorted(matrix, [(value, partial(pair, i)) for i, value in enumerate(values)], digits)


def circulant(n: int, a: int = 1, b: int = 1) -> Svd:
    """aI + bS, where S shifts n terms round a circle. σⱼ² = a² + b² + 2ab·cos(2πj/n), nearly all twice."""
    if n < 2 or not all(isinstance(x, int) and abs(x) <= 2**26 for x in (a, b)):
        raise ValueError("a circulant needs n ≥ 2 and integer weights of at most 2²⁶")
    matrix = a * np.eye(n) + b * np.roll(np.eye(n), 1, axis=0)
    cosine, sine = (cache(lambda t, wave=wave: wave(mp.mpf(2 * t) / n)) for wave in (mp.cospi, mp.sinpi))

    def pair(j: int) -> Pair:
        v = _unit(np.array([(cosine if 2 * j <= n else sine)(j * t % n) for t in range(n)]))
        return _unit(a * v + b * np.roll(v, 1)), v

    with mp.workdps(DIGITS):
        values = [mp.sqrt(a * a + b * b + 2 * a * b * cosine(min(j, n - j))) for j in range(n)]
    return _sorted(matrix, [(value, partial(pair, j)) for j, value in enumerate(values)], DIGITS)


def bidiagonal(n: int) -> Svd:
    """n documents, each sharing one of its two terms with the next. σⱼ = 2cos(jπ / (2n + 2))."""
    if n < 1:
        raise ValueError("a bidiagonal matrix needs n ≥ 1")
    matrix = np.eye(n + 1, n) + np.eye(n + 1, n, -1)
    sine = cache(lambda t: mp.sinpi(mp.mpf(t) / (n + 1)))

    def pair(j: int) -> Pair:
        v = _unit(np.array([sine(j * t % (2 * n + 2)) for t in range(1, n + 1)]))
        return _unit(np.append(v, 0) + np.append(0, v)), v

    with mp.workdps(DIGITS):
        triplets = [(2 * mp.cospi(mp.mpf(j) / (2 * n + 2)), partial(pair, j)) for j in range(1, n + 1)]
    return _sorted(matrix, triplets, DIGITS)


def kronecker(first: Svd, second: Svd) -> Svd:
    """A ⊗ B, with triplets (σᵢτⱼ, uᵢ ⊗ xⱼ, vᵢ ⊗ yⱼ). Products equal in all but 10 digits count as tied."""
    digits = min(first.digits, second.digits)
    one, other = cache(first.pair), cache(second.pair)

    def pair(i: int, j: int) -> Pair:
        (u, v), (x, y) = one(i), other(j)
        return np.kron(u, x), np.kron(v, y)

    triplets: list[Triplet] = []
    with mp.workdps(digits):
        products = [(first.values[i] * second.values[j], i, j) for i in range(first.rank) for j in range(second.rank)]
        for value, i, j in sorted(products, reverse=True):
            tied = triplets and triplets[-1][0] - value <= value * mp.mpf(10) ** (10 - digits)
            triplets.append((triplets[-1][0] if tied else value, partial(pair, i, j)))
    matrix = _product(first.matrix, second.matrix)
    return _sorted(matrix, triplets, digits, first.exact_zeros and second.exact_zeros)


def shuffled(svd: Svd, terms: Sequence[int], documents: Sequence[int]) -> Svd:
    """The same matrix with its rows and columns in the given orders."""
    if [sorted(terms), sorted(documents)] != [list(range(size)) for size in svd.matrix.shape]:
        raise ValueError("terms and documents must be permutations of the rows and the columns")

    def pair(i: int) -> Pair:
        u, v = svd.pair(i)
        return u[list(terms)], v[list(documents)]

    return Svd(svd.matrix[np.ix_(terms, documents)], svd.values, pair, svd.digits, svd.source, svd.exact_zeros)


def closed_form(form: Sequence[Any]) -> Svd:
    """Build a closed form from its description as data, such as ["kronecker", ["bidiagonal", 3], ...]."""
    match form:
        case ["blocks", *factors]:
            return blocks(*factors)
        case ["circulant", n, a, b]:
            return circulant(n, a, b)
        case ["bidiagonal", n]:
            return bidiagonal(n)
        case ["kronecker", first, second]:
            return kronecker(closed_form(first), closed_form(second))
        case ["shuffled", inner, terms, documents]:
            return shuffled(closed_form(inner), terms, documents)
    raise ValueError(f"not a closed form: {form!r:.80}")


def _sorted(matrix: Array, triplets: Sequence[Triplet], digits: int, exact_zeros: bool = True) -> Svd:
    ordered = sorted((t for t in triplets if t[0]), key=lambda t: t[0], reverse=True)
    values = (*(value for value, _ in ordered), *[mp.zero] * (min(matrix.shape) - len(ordered)))
    return Svd(matrix, values, lambda i: ordered[i][1](), digits, "closed form", exact_zeros)


def _product(a: Array, b: Array) -> Array:
    """a ⊗ b, refused if float64 would round it."""
    for x in np.unique(a).tolist():
        for y in np.unique(b).tolist():
            if x * y != Fraction(x) * Fraction(y):
                raise ValueError(f"{x!r} × {y!r} is not exact in float64")
    return np.kron(a, b).astype(np.float64)


def _energy(vector: Array) -> Fraction:
    return sum((Fraction(x) ** 2 for x in vector.tolist()), Fraction(0))


def _precise(vector: Array) -> Precise:
    return np.array([mp.mpf(x) if x else mp.zero for x in vector.tolist()])


def _unit(vector: Precise) -> Precise:
    return vector * (1 / mp.sqrt(mp.fdot(vector, vector)))
