"""The histories as a Hypothesis state machine, on a live model."""

from collections.abc import Callable, Iterator

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from lsi_audit.cases import histories
from lsi_audit.cases.drawing import drawn
from lsi_audit.checks.updates import judged, stepped
from lsi_audit.core.case import Array, Step
from lsi_audit.core.errors import Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, judge
from lsi_audit.model.subject import Subject
from lsi_audit.trial.history import History


def machine_for(subject: Callable[[], Subject]) -> type[RuleBasedStateMachine]:
    class Machine(RuleBasedStateMachine):
        @initialize(start=drawn(histories.start))
        def fit(self, start: tuple[histories.Corpus, Array]) -> None:
            self.corpus, first = start
            try:
                self.history = History(subject(), first, self.corpus.k, histories.queries(first))
            except (Refusal, Unsupported):
                assume(False)

        @rule(data=st.data())
        def add_documents(self, data: st.DataObject) -> None:
            self._take(Step.ADD, data.draw(drawn(lambda pick: histories.added(pick, self.corpus))))

        @rule(data=st.data())
        def merge(self, data: st.DataObject) -> None:
            self._take(Step.MERGE, data.draw(drawn(lambda pick: histories.merged(pick, self.corpus))))

        @rule()
        def reload(self) -> None:
            self._take(Step.RELOAD, np.zeros((histories.TERMS, 0)))

        @rule()
        def query(self) -> None:
            _require(judged(self.history))

        def _take(self, step: Step, documents: Array) -> None:
            _require(stepped(self.history, step, documents))

    return Machine


@np.errstate(all="ignore")
def _require(measurements: Iterator[Measurement]) -> None:
    found = judge(lambda: measurements)
    assume(found.status not in ("refused", "unsupported"))  # the model may now be in any state
    if found.status == "fail" and (m := found.worst):
        raise AssertionError(f"{m.what}: observed {m.observed:.3g}, allowed {m.allowed:.3g}\n{m.right}\n{m.given}")
