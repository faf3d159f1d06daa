"""Proved isolation of the roots of an integer polynomial whose roots are simple and positive."""

from itertools import pairwise

import numpy as np
from flint import arb, arb_poly, ctx, fmpz_poly

from oracles.exact import Array


def isolate(polynomial: fmpz_poly, guesses: Array, exponent: int, bits: int) -> list[arb]:
    """Disjoint balls, largest first, that hold one root each and have a relative radius of about 2^-bits.

    `guesses` · 2^exponent approximates the roots, largest first and with repeats. It only saves time.
    """
    degree = polynomial.degree()
    if degree < 1:
        return []
    # Evaluating near a root cancels a few bits for each other root.
    with ctx.workprec(bits + 4 * degree + 64):
        p = arb_poly(polynomial)
        slope = p.derivative()
        starts = (arb(guess) * arb(2) ** exponent for guess in _distinct(guesses, degree))
        balls = [_newton(p, slope, start, bits) for start in starts]
        # As many disjoint sign changes as the degree: each ball holds exactly one root.
        if all(p(b.lower()) * p(b.upper()) < 0 for b in balls) and all(a > b for a, b in pairwise(balls)):
            return balls
    with ctx.workprec(bits + 2):
        balls = [root.real for root, _ in polynomial.complex_roots()]
    return sorted(balls, key=arb.mid, reverse=True)


def _distinct(guesses: Array, count: int) -> list[float]:
    """Split the guesses at their count − 1 widest gaps, and take one from each part."""
    cuts = np.sort(np.argsort(np.diff(guesses))[: count - 1]) + 1
    return guesses[[0, *cuts]].tolist()


def _newton(p: arb_poly, slope: arb_poly, x: arb, bits: int) -> arb:
    """A candidate ball around a root. Nothing here is trusted."""
    share = arb(2) ** -bits
    for _ in range(bits.bit_length() + 2):
        step = (p(x) / slope(x)).mid()
        x = (x - step).mid()
        if step * step * 2**30 < share * x * x:  # the next step would be about step² / gap
            break
    return x + arb(0, 1) * x * share
