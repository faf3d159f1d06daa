"""Make a failing case simpler by lowering the choices that its recipe made it from, or by cutting it down.

Hypothesis has no public way to shrink an example that it did not generate, and it needs a steady answer for each
input, which a subject may not give.
"""

from collections.abc import Callable, Iterator

import numpy as np

from lsi_audit.cases.recipes import Family
from lsi_audit.core.case import Array, Case


def shrink(family: Family, start: Case, fails: Callable[[Case], bool], budget: int) -> Case:
    """The simplest case found that `fails`, in at most `budget` tries."""
    assert start.origin
    best = start
    choices = start.origin[1]
    seen = {start.digest: True}

    def accept(candidate: list[int]) -> bool:
        nonlocal best, choices
        if len(seen) > budget:
            return False
        case = family.made(candidate)
        used = case.origin[1] if case.origin else []
        if (len(used), used) >= (len(choices), choices):
            return False
        if case.digest not in seen:
            seen[case.digest] = fails(case)
        if seen[case.digest]:
            best = case
            choices = used
        return seen[case.digest]

    before = None
    while before != choices:
        before = choices
        for at, width in _spans(len(choices)):
            if any(choices[at : at + width]):
                accept([*choices[:at], *[0] * width, *choices[at + width :]])
        at = 0
        while at < len(choices):
            # A smaller size leaves later choices unused, so the ones that matter may have to move up.
            for dropped in range(min(len(choices) - at, 16) if choices[at] and at < 4 else 0):
                if accept([*choices[:at], choices[at] - 1, *choices[at + 1 : 3], *choices[max(3, at + 1) + dropped :]]):
                    break
            low = -1
            while at < len(choices) and choices[at] - low > 1:
                middle = (low + choices[at]) // 2
                if not accept([*choices[:at], middle, *choices[at + 1 :]]):
                    low = middle
            at += 1
    return best


def shorten(start: Case, fails: Callable[[Case], bool]) -> Case:
    """A history without the steps that it can spare, or their documents."""
    for at in reversed(range(len(start.steps) - 1)):
        first, *batches = start.batches()
        matrix = np.hstack([first, *batches[:at], *batches[at + 1 :]])
        if fails(case := Case(matrix, start.k, start.queries, steps=start.steps[:at] + start.steps[at + 1 :])):
            return shorten(case, fails)
    return start


def cut_down(start: Case, fails: Callable[[Case], bool], budget: int) -> Case:
    """For a case that a seed made, where other choices give another matrix: drop documents, terms and components."""
    best = start
    tries = iter(range(budget))

    def accept(matrix: Array, queries: Array, k: int) -> bool:
        nonlocal best
        if not matrix.size or next(tries, None) is None:
            return False
        case = Case(matrix, min(k, *matrix.shape), queries)
        best = case if fails(case) else best
        return best is case

    before = None
    while before is not best:
        before = best
        any(accept(best.matrix, best.queries, k) for k in sorted({1, 2, best.k // 2} & set(range(1, best.k))))
        for axis in (1, 0):
            for at, width in _spans(best.matrix.shape[axis], start=0, least=1):
                gone = slice(at, at + width)
                if at < best.matrix.shape[axis]:
                    queries = best.queries if axis else np.delete(best.queries, gone, 1)
                    accept(np.delete(best.matrix, gone, axis), queries, best.k)
    return best


def _spans(length: int, start: int = 1, least: int = 2) -> Iterator[tuple[int, int]]:
    """Halves, then quarters and so on, the last first."""
    width = length // 2
    while width >= least:
        yield from ((at, width) for at in reversed(range(start, length, width)))
        width //= 2
