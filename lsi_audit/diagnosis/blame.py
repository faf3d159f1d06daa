"""Blame each failure on one case on a stage: the first that disagrees with its own inputs."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from lsi_audit.checks import CORE, Check, factors
from lsi_audit.core.errors import Malformed
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.stages import Stage
from lsi_audit.diagnosis import experiments
from lsi_audit.diagnosis.readings import reading_of
from lsi_audit.diagnosis.stages import NUMERICAL, fails, stage_judged, without_documents
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.tracing import explanations, trace
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import Trial


class Blamed(NamedTuple):
    stage: Stage
    diagnoses: tuple[Diagnosis, ...] = ()  # each mistake that would explain this case
    is_inherited: bool = False  # the check is about a later stage


@dataclass(frozen=True, eq=False)
class Blame:
    trial: Trial
    wrong: dict[Stage, list[Diagnosis]] = field(default_factory=dict)  # the stages that are, in order

    @classmethod
    def of(cls, trial: Trial) -> Self:
        if trial.case.written:  # there are only its hits to go by
            return cls(trial)
        if not isinstance(trial.outcome, Answer):
            return cls(trial, _of_shapes(trial))
        first = next((stage for stage in trial.outcome.stages if fails(trial, stage)), None)
        reading = None if first is None else reading_of(trial)
        if first is None or reading is None:
            return cls(trial)
        wrong = trace(reading, first) if trial.known else {first: []}
        if not wrong[first]:
            wrong[first] = experiments.on_a_stage(trial, first)
        return cls(trial, wrong)

    def failure(self, check: Check, measurement: Measurement) -> Blamed:
        if check.route is not None:
            return self._of_route(check.route)
        judged = stage = stage_judged(self.trial, check, measurement)
        earlier = [other for other in self.wrong if other.place <= stage.place]
        if stage is not Stage.RECONSTRUCT and Stage.RECONSTRUCT in earlier:
            earlier.remove(Stage.RECONSTRUCT)  # no later stage takes its result
        if stage is Stage.DOCUMENTS and self._shows_only_in(check):
            earlier = [Stage.FIT]
        if check.indirect and self.wrong:
            stage = (earlier or list(self.wrong))[-1 if earlier else 0]
        elif earlier and not check.standalone:
            stage = earlier[-1]
        if stage is not judged and self.wrong[stage]:
            return _where_made(self.trial, Blamed(stage, tuple(self.wrong[stage]), is_inherited=True))
        diagnoses = experiments.on_a_check(self.trial, stage, check) if stage is judged else []
        if not check.topic:
            diagnoses += self.wrong.get(stage, [])
        if self.trial.case.written:
            return _where_made(
                self.trial, Blamed(stage, tuple(experiments.on_written_texts(self.trial, check, measurement)))
            )
        if not diagnoses and check in NUMERICAL and check.standalone:
            diagnoses = experiments.on_a_stage(self.trial, stage)
        if not diagnoses and check in NUMERICAL:
            diagnoses = experiments.on_scale(self.trial, check)
        return _where_made(self.trial, Blamed(stage, tuple(diagnoses), is_inherited=stage is not judged))

    def _shows_only_in(self, check: Check) -> bool:
        """Whether U is wrong beside values that are right, and that check on the factors shows it without V."""
        if Stage.FIT not in self.wrong or check.standalone or factors.values(self.trial).status == "fail":
            return False
        return check(without_documents(self.trial)).status == "fail"

    def _of_route(self, name: str) -> Blamed:
        """By the most basic check that fails there alone."""
        route = self.trial.by_route(name)
        for check in CORE:
            verdict = check(route)
            if verdict.status == "fail" and verdict.worst and check(self.trial).status != "fail":
                return Blame.of(route).failure(check, verdict.worst)
        return Blamed(Stage.FIT)


def _of_shapes(trial: Trial) -> dict[Stage, list[Diagnosis]]:
    fault = trial.outcome
    if not isinstance(fault, Malformed) or fault.stage not in (Stage.FIT, Stage.DOCUMENTS):
        return {}
    reading = reading_of(trial)
    if reading is None:
        return {}
    return {fault.stage: [diagnosis for diagnosis, _ in explanations(reading, fault.stage)]}


def _where_made(trial: Trial, blamed: Blamed) -> Blamed:
    """A query that gets another vector than a document would is a fault of `vectorize`, if the subject shows that."""
    is_in_the_vector = any(diagnosis.mistake.stage is Stage.VECTORIZE for diagnosis in blamed.diagnoses)
    if is_in_the_vector and trial.shows("vectorize"):
        return blamed._replace(stage=Stage.VECTORIZE)
    return blamed
