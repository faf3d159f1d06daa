"""How far up the ladder of sizes a subject goes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lsi_audit.cases.ladder import COUNTS, Count
from lsi_audit.core.case import Case
from lsi_audit.run.examine import Examination
from lsi_audit.run.processes import Died

SECONDS, MEMORY = 30, 2**32  # for a rung; the deep profile's get ten and three times as much


@dataclass
class Climb:
    timeout: float | None
    warm_up: float
    reach: dict[str, int]
    stops: dict[str, str]
    required: Mapping[str, int]  # the reach that a baseline asks for
    # By count: a size, and the seconds that it took
    last: dict[str, tuple[int, float]] = field(default_factory=dict)
    ended: set[str] = field(default_factory=set)

    def goes_on(self, case: Case, fits: bool) -> bool:
        """Not if the rung below says that this one would take too long, unless a baseline asks for it."""
        count, size = rung(case)
        below, seconds = self.last.get(count.noun, (size, 0))
        if not fits:
            self._stop(case, "need --input sparse")
        elif seconds * (size / below) ** count.cost > self._seconds(case) and not self.is_required(case):
            self._stop(case, f"would take over {self._seconds(case):g} s")
        return count.noun not in self.ended

    def is_required(self, case: Case) -> bool:
        count, size = rung(case)
        return size <= self.required.get(count.noun, 0)

    def limits(self, case: Case) -> dict[str, object]:
        return {"timeout": self._seconds(case) + self.warm_up, "memory": MEMORY * (3 if _deep(case) else 1)}

    def answered(self, case: Case, examination: Examination) -> Examination:
        count, size = rung(case)
        if not examination.seconds:  # it was not put to the subject
            return examination
        self.last[count.noun] = size, max(0, examination.seconds - self.warm_up)
        if examination.out_of_memory:  # which is no refusal by choice: the reach shows it
            self._stop(case, "need too much memory")
            return Examination()
        if examination.refused_fit:
            self.stops.setdefault(count.noun, f"{size:,} {count.noun} are refused")
        else:
            self.reach[count.noun] = max(size, self.reach.get(count.noun, 0))
        return examination

    def excuses(self, case: Case, died: Died) -> bool:
        """A process that the system kills has run out of memory."""
        excused = died.hung or died.killed
        slow = f"take over {self._seconds(case):g} s" if died.hung else "need too much memory"
        self._stop(case, slow if excused else "end its process")
        return excused

    def _seconds(self, case: Case) -> float:
        return self.timeout or SECONDS * (10 if _deep(case) else 1)

    def _stop(self, case: Case, why: str) -> None:
        count, size = rung(case)
        self.ended.add(count.noun)
        self.stops.setdefault(count.noun, f"{size:,} {count.noun} {why}")


def rung(case: Case) -> tuple[Count, int]:
    assert case.origin
    return COUNTS[case.origin[1][0]], case.origin[1][1]


def _deep(case: Case) -> bool:
    count, size = rung(case)
    return size >= count.rungs[-1]
