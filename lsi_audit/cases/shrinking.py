"""Make a failing case simpler by lowering the choices that its recipe made it from.

Hypothesis has no public way to shrink an example that it did not generate, and it needs a steady answer for each
input, which a subject may not give.
"""

from collections.abc import Callable, Iterator

from lsi_audit.cases.recipes import Recipe
from lsi_audit.core.case import Case


def shrink(recipe: Recipe, start: Case, choices: list[int], fails: Callable[[Case], bool], budget: int) -> Case:
    """The simplest case found that `fails`, in at most `budget` tries. `choices` count from the lowest option."""
    best, seen = start, {start.digest: True}

    def accept(candidate: list[int]) -> bool:
        nonlocal best, choices
        if len(seen) > budget:
            return False
        case, used = made(recipe, candidate)
        if (len(used), used) >= (len(choices), choices):
            return False
        if case.digest not in seen:
            seen[case.digest] = fails(case)
        if seen[case.digest]:
            best, choices = case, used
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


def made(recipe: Recipe, choices: list[int]) -> tuple[Case, list[int]]:
    """The case, and the choices as it used them: cut to their ranges, and 0 where they ran out."""
    used: list[int] = []

    def pick(low: int, high: int) -> int:
        used.append(min(choices[len(used)], high - low) if len(used) < len(choices) else 0)
        return low + used[-1]

    return recipe(pick), used


def _spans(length: int) -> Iterator[tuple[int, int]]:
    """Halves, then quarters and so on, the last first."""
    width = length // 2
    while width > 1:
        yield from ((at, width) for at in reversed(range(1, length, width)))
        width //= 2
