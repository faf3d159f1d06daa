"""The baseline file: what passed, and what is known to fail."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from lsi_audit.core.errors import UsageError
from lsi_audit.files import storage
from lsi_audit.records.case import SavedCase
from lsi_audit.records.report import Severity, Share


class Known(Struct, frozen=True, forbid_unknown_fields=True):
    """A known failure. `size` is the worst observed / allowed, and `failed` the most failing cases in a pass."""

    cause: str
    size: float
    failed: int
    case: str  # a key of Baseline.cases
    intermittent: bool = False
    reason: str = ""
    severity: Severity | UnsetType = UNSET
    # In an erratic family:
    cases: list[int] | UnsetType = UNSET  # the numbers of all the cases that were seen to fail
    failures: int | UnsetType = UNSET  # their total over the family's `passes`


class Standing(Struct, frozen=True, forbid_unknown_fields=True):
    """One subject's part of the baseline. Version 1 has none of the fields after `passed`."""

    seed: int
    profile: str
    claims: dict[str, Any]
    erratic: list[str] = []  # families in which a failure may come and go
    known: dict[str, Known] = {}
    passed: dict[str, list[str]] = {}  # the families, by check
    passes: dict[str, int] | UnsetType = UNSET  # by erratic family: how many its rates rest on
    refused: dict[str, list[str]] | UnsetType = UNSET  # by family or route: "7" is a case, and "7.2" one of its queries
    unsteady: list[str] | UnsetType = UNSET  # the erratic families in which two calls differed
    found: list[str] | UnsetType = UNSET  # what exploring found: keys of Baseline.cases
    fickle: bool | UnsetType = UNSET  # whether its refusals come and go
    reach: dict[str, int] | UnsetType = UNSET  # the largest size answered on the ladder, by what that counts
    overlap: Share | UnsetType = UNSET


class Baseline(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["lsi-audit-baseline"] = "lsi-audit-baseline"
    version: Literal[1, 2, 3] = 3
    subjects: dict[str, Standing] = {}
    cases: dict[str, SavedCase] = {}


def read_baseline(path: Path, *, may_be_new: bool) -> Baseline:
    return Baseline() if may_be_new and not path.exists() else storage.load(path, Baseline)


@contextmanager
def changing(path: Path) -> Iterator[Baseline]:
    """The file as it is now, to be changed in place and written. Its folder is locked, so no update is lost."""
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.resolve().parent, os.O_RDONLY)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield (now := read_baseline(path, may_be_new=True))
        used = {known.case for standing in now.subjects.values() for known in standing.known.values()}
        used |= {key for standing in now.subjects.values() for key in standing.found or []}
        cases = {key: now.cases[key] for key in sorted(used & set(now.cases))}
        storage.write({path: storage.dumps(Baseline(subjects=dict(sorted(now.subjects.items())), cases=cases))})
    finally:
        os.close(folder)
