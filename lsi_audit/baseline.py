"""The baseline file: what passed, and what is known to fail."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from lsi_audit.files import storage
from lsi_audit.files.cases import SavedCase


class Known(Struct, frozen=True, forbid_unknown_fields=True):
    """A known failure. `size` is the worst observed / allowed, and `failed` the number of failing cases."""

    cause: str
    size: float
    failed: int
    case: str  # a key of Baseline.cases
    intermittent: bool = False
    reason: str = ""


class Standing(Struct, frozen=True, forbid_unknown_fields=True):
    """One subject's part of the baseline."""

    seed: int
    profile: str
    claims: dict[str, Any]
    erratic: list[str] = []  # families in which a failure may come and go
    known: dict[str, Known] = {}
    passed: dict[str, list[str]] = {}  # the families, by check


class Baseline(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["lsi-audit-baseline"] = "lsi-audit-baseline"
    version: Literal[1] = 1
    subjects: dict[str, Standing] = {}
    cases: dict[str, SavedCase] = {}


def read_baseline(path: Path, *, may_be_new: bool) -> Baseline:
    return Baseline() if may_be_new and not path.exists() else storage.load(path, Baseline, "baseline")


def write_baseline(path: Path, subjects: dict[str, Standing], cases: dict[str, SavedCase]) -> None:
    used = sorted({known.case for standing in subjects.values() for known in standing.known.values()} & set(cases))
    baseline = Baseline(subjects=dict(sorted(subjects.items())), cases={key: cases[key] for key in used})
    storage.write({path: storage.dumps(baseline)})
