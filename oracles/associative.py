"""Associative search in exact arithmetic: Qᵗ = (AAᵀ)ᵗQ⁰ and Rᵗ = AᵀQᵗ."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat, fmpz_mat
from numpy.typing import ArrayLike

from oracles.enclosure import tighten
from oracles.exact import Array, finite, integers, query_for
from oracles.spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class Iterate:
    """Qᵗ and Rᵗ as unit vectors, rounded only at the end, or None where they are exactly zero.

    `cancellation` is, for each, its length without any minus signs over its true length: 1 if nothing cancels.
    """

    query: Array | None
    scores: Array | None
    cancellation: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Limit:
    """Where the search ends. Each step shrinks the rest of the query, relative to that part, by `rate`."""

    query: Array
    scores: Array
    rate: float
    share: float  # the length of that part of Q⁰, over the length of Q⁰


def associate(matrix: ArrayLike, query: ArrayLike, steps: int) -> Iterate:
    a = finite(matrix, "matrix", 2)
    q = query_for(a, query)
    signed = _iterate(a, q, steps)
    unsigned = _iterate(np.abs(a), np.abs(q), steps) if min(a.min(), q.min()) < 0 else signed
    first, second = (_length_ratio(*pair) for pair in zip(unsigned, signed, strict=True))
    return Iterate(_direction(signed[0]), _direction(signed[1]), (first, second))


def associative_limit(matrix: ArrayLike, query: ArrayLike) -> Limit | None:
    """Q⁰'s part in the highest eigenspace that it touches, or None if the search vanishes."""
    a = finite(matrix, "matrix", 2)
    q = query_for(a, query)[:, None]
    spectrum = Spectrum(a)
    touched = [i for i in range(len(spectrum.eigenvalues)) if not spectrum.misses([i], q)[0]]
    if not touched:
        return None
    z, start = arb_mat(spectrum.z), arb_mat(integers(q)[0])

    def entries() -> list[arb]:
        top, *rest = (spectrum.eigenvalues[i] for i in touched)
        part = spectrum.projector(touched[0]) * spectrum.on_small_side(q)
        part = z * part / top if spectrum.tall else part
        scores = z.transpose() * part
        rate, share = rest[0] / top if rest else arb(0), _length(part) / _length(start)
        return [rate, share, *(part / _length(part)).entries(), *(scores / _length(scores)).entries()]

    rate, share, *both = (float(sum(ends) / 2) for ends in tighten(spectrum, entries, 25))
    return Limit(np.array(both[: len(a)]), np.array(both[len(a) :]), rate, share)


def _iterate(a: Array, q: Array, steps: int) -> tuple[list[int], list[int]]:
    z, x = integers(a)[0], integers(q[:, None])[0]
    gram: fmpz_mat = z * z.transpose()
    for _ in range(steps):
        x = gram * x
    return [int(e) for e in x.entries()], [int(e) for e in (z.transpose() * x).entries()]


def _direction(vector: list[int]) -> Array | None:
    if not any(vector):
        return None
    largest = max(map(abs, vector))
    scaled = np.array([x / largest for x in vector])
    return scaled / np.linalg.norm(scaled)


def _length_ratio(above: list[int], below: list[int]) -> float:
    if above == below:
        return 1.0
    top, bottom = (sum(x * x for x in vector) for vector in (above, below))
    return float(Fraction(top, bottom)) ** 0.5 if top < bottom << 200 else float("inf")


def _length(vector: arb_mat) -> arb:
    return (vector.transpose() * vector)[0, 0].sqrt()
