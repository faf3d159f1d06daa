"""Find out as much of the truth as the verdict needs, and no more."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from lsi_audit.certification.accuracy import Range, Solution, errors, largest, precise, vector_errors
from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.index import Index
from lsi_audit.certification.inspection import Inspection, inspect
from lsi_audit.certification.remainder import SMALL_SIDE
from lsi_audit.core.case import Array, shift
from lsi_audit.records.certificate import Missed
from oracles import krylov
from oracles.errors import Unproved
from oracles.krylov import Brackets, Krylov
from oracles.remainder import FAILURE, Remainder, lanczos_bound
from oracles.ritz import PROVABLE_SIDE, arpack_space, gram_space, triplets

DENSE_SIDE = 2048  # up to which LAPACK on the smaller Gram matrix is quick enough
SMALL_CORPUS = 2_000_000  # entries, up to which ARPACK on a copy in memory beats a block method
ARPACK_ROOM = 10  # times k: on a smaller side LAPACK is faster
NARROW = 1.05  # a bracket's upper end over its lower
NEGLIGIBLE = 1e-10  # a width that needs no narrowing
NEAR = 0.01  # an index's drift, relative to each value
MAX_STEPS = 150
RESOLVED = 1e-3  # of σ₁: the square of such a value keeps ten digits in a Gram matrix


@dataclass(frozen=True)
class Wanted:
    accuracy: float | None
    ceiling: float  # on the error of an exact index
    space: bool  # the true vectors, for rankings


def as_truth(seen: Inspection) -> Solution:
    """An index that is exact."""
    return Solution(seen.index.u, seen.s, seen.s, seen.missed.found, (0, 0), seen.missed, float(seen.drift.max()))


def solve(seen: Inspection, wanted: Wanted) -> Solution | None:
    """None if nothing that we find passes the inspection that it is to be the standard for."""
    corpus = seen.corpus
    k = len(seen.s)
    side = min(corpus.shape)
    is_dense = side <= max(DENSE_SIDE, 2 * krylov.BLOCKS * (k + krylov.EXTRA))
    is_small = is_dense or corpus.entries <= SMALL_CORPUS

    def search_in(dtype: type) -> Search:
        return Search(seen, wanted, Krylov(corpus, seen.index.u, seen.sums.image, dtype, seen.seed))

    if is_small and seen.converged and (found := search_in(np.float64).run(0)):
        return found
    if is_small and side > max(SMALL_SIDE, ARPACK_ROOM * k):
        with suppress(Unproved):
            if found := _inspected(seen, arpack_space(corpus, k + 1, seen.seed), from_lapack=False):
                return found
    if is_dense:
        return _inspected(seen, gram_space(corpus, min(k + 1, side)), from_lapack=True)

    # float32 is twice as fast, where its rounding is far below the error that is to be measured.
    rounding = krylov.ROUNDING * np.finfo(np.float32).eps * (seen.s[0] / seen.s[-1]) ** 2
    if rounding < 0.1 * (seen.drift / seen.s).max() ** 2 and (found := search_in(np.float32).run(MAX_STEPS)):
        return found
    search = search_in(np.float64)
    if found := search.run(MAX_STEPS):
        return found
    return _inspected(seen, np.linalg.qr(search.space.vectors(k + 1))[0], from_lapack=False)


@dataclass
class Search:
    """Block Krylov steps from the index, until the error is known to two digits and the verdict is settled."""

    seen: Inspection
    wanted: Wanted
    space: Krylov
    beyond: float = inf  # bounds what the space leaves out
    chains: list[Remainder] = field(default_factory=list)

    def run(self, steps: int) -> Solution | None:
        seen = self.seen
        space = self.space
        k = len(self.seen.s)
        self.known = Brackets(np.zeros(k + 1), np.full(k + 1, inf), (0, inf))
        direct = min(seen.corpus.shape) <= PROVABLE_SIDE or bool((seen.drift <= NEAR * seen.s).all())
        for step in range(steps + 1):
            if direct := direct or not (space.whole or self._settled(self.known)):
                self.known = self.known.within(
                    Brackets(self.known.low, self.known.high, (seen.missed.found, seen.missed.hidden))
                )
            self.beyond = inf if not space.whole else min(self.beyond, self.known.left_out[1])
            self.known = self._with(self.beyond)
            if step and not self._settled(self.known) and self._settled(self._with(self._guess())):
                self._bound_the_rest()
            if self._settled(self.known) and (not self.wanted.space or self._resolved()):
                solution = self._solution(self.known, space.vectors(k).astype(np.float64, copy=False))
                if direct:
                    solution = replace(solution, missed=seen.missed)
                if self.wanted.space:
                    solution = replace(solution, noise=space.residual_vectors(k) / self._gaps())
                return solution
            if step == steps or (step > 1 and space.residuals[: k + 1].max() <= space.slack / krylov.ROUNDING):
                break
            space.step()
        return None

    def _with(self, beyond: float) -> Brackets:
        return self.known.within(self.space.brackets(min(beyond, self.seen.corpus.size)))

    def _guess(self) -> float:
        """What the space may leave out, at best: it seldom holds more than a third of its further blocks well."""
        k = len(self.seen.s)
        values = self.space.values
        return max(0.0, values[k + (len(values) - k) // 3]) ** 0.5

    def _bound_the_rest(self) -> None:
        def enough(bounds: Remainder) -> bool:
            return self._settled(self._with(bounds.high)) or not self._settled(self._with(bounds.low * 1.01))

        # Each run needs a start of its own, on which the space does not depend.
        self.chains.append(
            lanczos_bound(self.seen.corpus, self.space.q, enough, [self.seen.seed, 1 + len(self.chains)])
        )
        self.beyond = min(self.beyond, self.chains[-1].high)
        self.known = self._with(self.beyond)

    def _settled(self, known: Brackets) -> bool:
        low, high = largest(errors(self.seen, self._solution(known, self.seen.index.u)))
        if self.seen.converged and high <= self.wanted.ceiling:
            return True
        limits = [self.wanted.accuracy or inf, self.wanted.ceiling if self.seen.converged else inf]
        return high <= NARROW * low + NEGLIGIBLE and not any(low <= limit < high for limit in limits)

    def _next(self) -> float:
        """σₖ₊₁, nearly."""
        k = len(self.seen.s)
        space = self.space
        found = space.values[k] + space.residuals[k] if len(space.values) > k else self.known.left_out[0] ** 2
        return min(max(found, 0.0) ** 0.5, self.known.high[k])

    def _gaps(self) -> Array:
        return (self.space.values[: len(self.seen.s)] - self._next() ** 2).clip(min=1e-300)

    def _resolved(self) -> bool:
        """Whether its vectors are a hundred times nearer than the index's, by Davis and Kahan's residual over gap."""
        k = len(self.seen.s)
        space = self.space
        sine = (space.residuals[:k] / self._gaps()).max()
        if not CEILING / 10 < sine <= 0.01:
            return bool(sine <= 0.01)
        return bool(sine <= vector_errors(self.seen, self._solution(self.known, space.vectors(k))).max() / 100)

    def _solution(self, known: Brackets, u: Array) -> Solution:
        passes = sum(chain.steps for chain in self.chains)
        missed = Missed(*known.left_out, "Lanczos", FAILURE * len(self.chains), passes)
        return Solution(u, known.low[:-1], known.high[:-1], self._next(), self.space.excess(known), missed)


def _inspected(given: Inspection, guess: Array, from_lapack: bool) -> Solution | None:
    """The truth in the span of `guess`, which has a column to spare, if it passes as an exact index."""
    corpus = given.corpus
    k = len(given.s)
    u, s = triplets(corpus, guess)
    own = inspect(given.matrix, corpus, Index(u[:, :k].copy(), shift(s[:k], corpus.exponent)), given.seed + 1)
    least_next = float(np.append(s, 0)[k])
    own = replace(own, next_value=least_next)
    if not (own.omega < 0.5 and own.converged and own.complete and precise(own, CEILING)):
        return None
    most_next = least_next
    error = max(given.missed.found - least_next, np.abs(given.s - own.s)[-1])
    width = (NARROW - 1) / 2 * error if min(corpus.shape) > SMALL_SIDE else 0
    # A Gram matrix squares the values, so LAPACK finds σₖ₊₁'s vector only if its square is well above rounding.
    if not (from_lapack and least_next > RESOLVED * s[0]):
        least_left_out, most_next = _left_out(own, width)
        least_next = max(least_next, least_left_out)
    least, most = _left_out(given, width)
    excess = max(0.0, least - most_next), max(0.0, most - least_next)
    return Solution(own.index.u, own.s, own.s, least_next, excess, given.missed)


def _left_out(seen: Inspection, width: float) -> Range:
    """‖(I − P)A‖₂, to that width or so closely that its difference from σₖ₊₁ keeps its digits."""
    width = max(width, NEGLIGIBLE * abs(seen.s[-1]), float(seen.own.format.eps) * seen.own.top)
    if seen.missed.hidden - seen.missed.found <= width:
        return seen.missed.found, seen.missed.hidden

    def enough(bounds: Remainder) -> bool:
        return bounds.high - bounds.low <= width

    bounds = lanczos_bound(seen.corpus, seen.index.u, enough, seen.seed)
    most = min(bounds.high, seen.missed.hidden)
    return min(bounds.low, most), most
