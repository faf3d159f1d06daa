from dataclasses import dataclass

from lsi_audit import Subject

# The stage of a fault that declares none, by the start of the first result that must catch it
STAGES = {
    "reconstruction.consistent": "reconstruct",
    "query.": "project",
    "contract.query": "project",
    "cosine.": "similarities",
    "search.": "search",
    "associate.": "search",
    "contract.search": "search",
    "history.add": "add_documents",
    "history.merge": "merge",
    "history.reload": "reload",
    "": "fit",
}


@dataclass(frozen=True)
class Fault:
    subject: Subject
    caught_by: tuple[str, ...]  # results, such as "spectrum.values[ties]"
    cause: str | None
    severity: str
    stage: str


FAULTS = {}


def fault(*caught_by, cause=None, severity="wrong", stage=None, name=None, **claims):
    def register(fit):
        subject = Subject(name or fit.__name__, fit, **claims)
        usual = next(stage for start, stage in STAGES.items() if caught_by[0].startswith(start))
        FAULTS[subject.name] = Fault(subject, caught_by, cause, severity, stage or usual)
        return fit

    return register
