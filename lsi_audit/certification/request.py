"""What `certify` is asked for, checked before any work is done."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lsi_audit.core.errors import UsageError
from lsi_audit.model.subject import Precision, check_claims

MAX_TOP = 10_000


@dataclass(frozen=True)
class Request:
    accuracy: float | None
    overlap: float | None
    top: int
    search: Callable[[Any, int], Any] | None
    results: Path | None
    precision: Precision | None
    scaling: float | None
    seed: int
    has_queries: bool

    def __post_init__(self) -> None:
        check_claims(self.scaling, self.accuracy, self.precision)
        if self.overlap is not None and not 0 < self.overlap <= 1:
            raise UsageError(f"the overlap is a share, above 0 and at most 1, not {self.overlap}")
        if not (isinstance(self.top, int | np.integer) and 1 <= self.top <= MAX_TOP):
            raise UsageError(f"top must be a whole number from 1 to {MAX_TOP:,}, not {self.top}")
        if self.search is not None and (self.results is not None or not callable(self.search)):
            raise UsageError("search is a function of a query and n, and stands in place of results")
        if self.results is not None and not self.has_queries:
            raise UsageError("--results needs the --queries that it answers")
        if not (isinstance(self.seed, int | np.integer) and self.seed >= 0):
            raise UsageError(f"the seed must be a whole number from 0, not {self.seed}")

    @property
    def has_service(self) -> bool:
        return self.search is not None or self.results is not None
