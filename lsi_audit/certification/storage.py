"""An index's document vectors, wherever they are stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lsi_audit.core.case import Array
from oracles.shards import DOCUMENTS


@dataclass(frozen=True, eq=False)
class Stored:
    """A row for each document, in memory or on disk, in whatever format. Rows are read as they are needed."""

    values: Any
    order: Any = None  # of the components
    # A stored entry x stands for scale · x + offset. Each is one number, or one for each component.
    scale: Any = 1.0
    offset: Any = 0.0

    @property
    def is_decoded(self) -> bool:
        return bool(np.any(self.scale != 1))

    def __getitem__(self, span: slice) -> Array:
        """With zeros for documents past its end."""
        rows = np.zeros((span.stop - span.start, self.values.shape[1]))
        found = self.values[span]
        rows[: len(found)] = found if self.order is None else found[:, self.order]
        if self.is_decoded:
            rows[: len(found)] = rows[: len(found)] * self.scale + self.offset
        return rows

    def some(self, numbers: Any) -> Array:
        """Those rows, which are in rising order."""
        starts = np.unique(numbers // DOCUMENTS) * DOCUMENTS
        parts = np.split(numbers, np.searchsorted(numbers, starts[1:]))
        return np.vstack([self[part[0] : part[-1] + 1][part - part[0]] for part in parts])
