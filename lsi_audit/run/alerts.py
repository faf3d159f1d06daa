"""Tell of a failure while the audit goes on, as soon as it is certain to fail the run."""

from dataclasses import dataclass, field

from lsi_audit.checks import Check
from lsi_audit.core.stages import Stage
from lsi_audit.gate.ledger import Ledger
from lsi_audit.records.report import Failure, SubjectRecord
from lsi_audit.run.settings import Settings


@dataclass
class Alerts:
    """One for each stage. Its name, advice and example need all the cases, and come with the summary."""

    record: SubjectRecord
    settings: Settings
    ledger: Ledger | None
    told: set[Stage | None] = field(default_factory=set)

    def __call__(self, check: Check, family: str, failure: Failure) -> None:
        name = f"{check.name}[{family}]"
        if failure.stage in self.told or self.settings.waives(self.record, failure.severity):
            return
        if self.ledger and not self.ledger.surely_fails(self.record, name):
            return
        self.told.add(failure.stage)
        symptom = check.symptom or "the answer is not right"
        self.settings.alert(f"{self.record.name} fails {name}: {symptom}.")
