from dataclasses import dataclass

from lsi_audit import Subject


@dataclass(frozen=True)
class Fault:
    subject: Subject
    caught_by: tuple[str, ...]  # results, such as "spectrum.values[ties]"
    cause: str | None
    severity: str


FAULTS = {}


def fault(*caught_by, cause=None, severity="wrong", name=None, **claims):
    def register(fit):
        subject = Subject(name or fit.__name__, fit, **claims)
        FAULTS[subject.name] = Fault(subject, caught_by, cause, severity)
        return fit

    return register
