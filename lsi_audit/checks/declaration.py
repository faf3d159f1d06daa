"""A check is declared once: its name, its statement (the docstring) and the theorem behind its tolerance."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from lsi_audit.core.measurement import Judgement, Measurement, judge
from lsi_audit.core.stages import Stage
from lsi_audit.model.mistakes import Mistake
from lsi_audit.trial.trial import Trial

Measurements = Iterator[Measurement]
Measure = Callable[[Trial], Measurements]

EXACT = "none: it holds or it does not"
LADDERS = ("ladder", "vast")
ORACLE = "an oracle"
GOLDEN = (5**0.5 - 1) / 2


class Share(StrEnum):
    """Of a family's cases. A check that needs fits of its own runs on fewer."""

    ALL = "all"
    THIRD = "a third"
    FIRST = "the first"


@dataclass(frozen=True, eq=False)
class Staged(Measurement):
    """From a check that spans several stages."""

    stage: Stage | None = None
    calls: tuple[str, ...] = ()  # as Python, if it takes more than a fit and a query to see
    asked: str = ""  # the query, if it is a text and none of the case's
    mistake: Mistake | None = None  # that the check's own calls have borne out, if it fails
    text: int | None = None  # the document to show, if they are texts


def at(stage: Stage | None, measurement: Measurement, calls: tuple[str, ...] = (), **shown: Any) -> Staged:
    fields: dict[str, Any] = vars(measurement) | {"stage": stage, "calls": calls} | shown
    return Staged(**fields)


class Holds(Enum):
    """For which subjects that weight their own counts."""

    ALWAYS = auto()
    IF_KNOWN = auto()  # its matrix, from its weighting or from `vectorize`
    IF_NAMED = auto()  # its weighting, so that we know what another corpus would get
    NEVER = auto()


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    statement: str
    tolerance: str
    measure: Measure
    stage: Stage  # that it judges, unless a measurement names another
    oracle: bool = False  # it compares the answer with an oracle's, and its passing decides a run
    against: str = "the matrix and its own answers"  # if not
    families: tuple[str, ...] | None = None  # None: all, and a user's own matrix
    cases: Share = Share.ALL
    own_inputs: bool = False  # it makes no use of the case
    topic: str = ""  # failures with a topic are a finding of their own, whatever else is wrong in their stage
    standalone: bool = False  # no fault in an earlier stage can make it fail
    on_any_texts: bool = False  # it runs on the families of services too, as it is about the form of any answer
    relative: bool = False  # it holds its stage against the stage before, which an oracle may have judged
    indirect: bool = False  # it only shows that something is wrong, which another check may show directly
    holds: Holds = Holds.IF_KNOWN
    realistic: bool = True  # a real corpus could give what it makes of a realistic case
    any_matrix: bool = False  # it is about the code and not the data, so on a dear case a corner will do
    symptom: str = ""  # what a user would see, if that is not a number that is off
    route: str | None = None

    def __call__(self, trial: Trial) -> Judgement:
        if self.holds is Holds.NEVER and trial.subject.weights:
            return Judgement("unsupported", note="it does not hold for texts, or under a weighting")
        is_named = trial.subject.has_a_named_weighting
        if (self.holds is Holds.IF_KNOWN and not trial.known) or (self.holds is Holds.IF_NAMED and not is_named):
            return Judgement("undecided", note="the weighting is unknown")
        return judge(lambda: self.measure(trial.corner if self.any_matrix and trial.dear else trial))

    def due(self, index: int) -> bool:
        """Whether it runs on that case of a family. The golden ratio keeps a third clear of the period of its kinds."""
        if self.cases == Share.ALL or index == 0:
            return True
        return self.cases == Share.THIRD and int(index * GOLDEN % 1 * 3) == zlib.crc32(self.name.encode()) % 3


def check(name: str, tolerance: str = EXACT, *, stage: Stage, **traits: Any) -> Callable[[Measure], Check]:
    def declare(measure: Measure) -> Check:
        return Check(name, " ".join((measure.__doc__ or "").split()), tolerance, measure, stage, **traits)

    return declare
