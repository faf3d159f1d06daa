"""The one test that tells chance from change: does something happen more often now than when the baseline was taken?"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import ceil

CHANCE = 1e-4  # that one look at an unchanged result finds it worse
# The looks come after so many further passes. Each goes on to the next only if the p-value is below this.
LOOKS = {0: 1.0, 4: 0.3, 12: 0.05, 36: 0.0}


class Decision(Enum):
    WORSE = auto()
    UNCHANGED = auto()
    TOO_SOON = auto()


@dataclass(frozen=True)
class Rate:
    """How often one thing happened, now and then."""

    what: str
    count: int
    trials: int
    count_before: float
    trials_before: float

    @property
    def p_value(self) -> float:
        """Fisher's exact test: the chance of a rate this much above the earlier one, if nothing has changed."""
        from scipy.stats import hypergeom

        if not self.count:
            return 1.0
        before = ceil(self.count_before)
        earlier = max(ceil(self.trials_before), before)
        return float(hypergeom.sf(self.count - 1, self.trials + earlier, self.count + before, self.trials))

    def __str__(self) -> str:
        before = self.count_before / self.trials_before
        return f"{self.what} in {before:.1%} of its trials, and now in {self.count / self.trials:.1%}"


def decide(groups: Sequence[Sequence[Rate]], passes: int) -> tuple[Decision, Rate | None]:
    """With the rate that is most surely higher. The groups share the chance of a false alarm, as do a group's rates."""
    if passes not in LOOKS:
        return Decision.TOO_SOON, None
    groups = [group for group in groups if group]
    p_values = {rate: rate.p_value for group in groups for rate in group}
    shares = {rate: p_values[rate] * len(groups) * len(group) for group in groups for rate in group}
    highest = min(shares, key=shares.__getitem__)
    if shares[highest] < CHANCE:
        return Decision.WORSE, highest
    if passes == 0 or min(p_values.values()) < LOOKS[passes]:
        return Decision.TOO_SOON, None
    return Decision.UNCHANGED, None
