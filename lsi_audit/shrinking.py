"""Hand one failing case to Hypothesis's shrinker, through a backend that replays its choices."""

import random
from collections.abc import Callable
from typing import Any, NoReturn
from uuid import uuid4

from hypothesis import Phase, Verbosity, find, settings
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

from lsi_audit.case import Case
from lsi_audit.strategies import cases


def shrink(family: str, start: Case, choices: list[int], fails: Callable[[Case], bool], budget: int) -> Case:
    """The simplest case found that `fails`, from `start`, which `choices` makes, in at most `budget` tries."""

    class Replay(PrimitiveProvider):
        lifetime = "test_case"

        def __init__(self, data: Any, /) -> None:
            super().__init__(data)
            self.choices = iter(choices)

        def draw_integer(self, *_: Any, **__: Any) -> int:
            return next(self.choices)

        def draw_boolean(self, *_: Any, **__: Any) -> NoReturn:
            raise NotImplementedError("recipes draw integers only")

        draw_float = draw_string = draw_bytes = draw_boolean

    # Hypothesis needs a steady answer for each input, and the subject may not give one.
    seen = {start.digest: True}

    def remembered(case: Case) -> bool:
        if case.digest not in seen:
            seen[case.digest] = len(seen) <= budget and fails(case)
        return seen[case.digest]

    backend = f"replay-{uuid4()}"
    AVAILABLE_PROVIDERS[backend] = Replay
    try:
        chosen = settings(
            backend=backend,
            database=None,
            deadline=None,
            max_examples=5,
            phases=[Phase.generate, Phase.shrink],
            verbosity=Verbosity.quiet,
        )
        return find(cases(family), remembered, settings=chosen, random=random.Random(0))
    finally:
        del AVAILABLE_PROVIDERS[backend]
