"""The choices that a sound model may make as it likes, and how strictly each command holds it to ours."""

from dataclasses import dataclass

import numpy as np

from lsi_audit.core.case import Array, lengths, shift

USUAL_SCALINGS = (0.0, 1.0, 0.5)  # the plainest first


@dataclass(frozen=True)
class Convention:
    scaling: float = 1.0  # p: document j is Σᵖvⱼ, and a query is Σᵖ⁻¹Uᵀq
    normalised: bool = False  # each stored vector is then divided by its length
    first_id: int = 0  # the number that a hit gives the first document
    raw_query: bool = False  # a score is the cosine of the query itself with a column of Aₖ

    def __str__(self) -> str:
        form = {0.0: "V", 1.0: "VΣ"}.get(self.scaling, f"VΣ^{self.scaling:g}")
        return f"{form}, normalised" if self.normalised else form

    def restored(self, stored: Array, parts: Array, s: Array, exponent: int = 0) -> Array:
        """The rows of VΣᵖ, for a corpus scaled by 2^-exponent. `parts` are the documents' Uᵀaⱼ.

        Normalising loses each length, so the corpus gives it back.
        """
        if not self.normalised:
            return shift(stored, -self.scaling * exponent)
        return stored * lengths(parts * power(s, self.scaling - 1), 1)[:, None]


@dataclass(frozen=True)
class Demands:
    """Where the two commands differ. An audit judges code against our interface, and a certificate judges data."""

    largest_first: bool  # or components may come in any order, as `svds` gives them
    documents_as_columns: bool  # or `vt` and `documents` may have a row for each document
    scalings: tuple[float, ...]  # those that need no claim


OF_CODE = Demands(largest_first=True, documents_as_columns=True, scalings=USUAL_SCALINGS)
OF_AN_INDEX = Demands(largest_first=False, documents_as_columns=False, scalings=(*USUAL_SCALINGS, -1.0, 2.0))


def power(s: Array, p: float) -> Array:
    """sᵖ, where a value of 0 gives 0 unless p is 0."""
    return np.where(s > 0, s**p, float(p == 0))
