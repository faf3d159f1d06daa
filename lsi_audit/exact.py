"""`lsi-audit exact`: proved answers as text, or as JSON for golden values."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.core.errors import UsageError
from lsi_audit.core.progress import Progress
from lsi_audit.files import storage
from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.files.matrices import as_queries
from oracles import enclose_svd

VERSION = 1  # of the JSON
MAX_PROJECTOR = 200  # terms


def answers(
    matrix: Labelled,
    queries: Any,
    digits: int,
    rank: int | None,
    scaling: float,
    with_projector: bool,
    notes: list[str],
    progress: Progress,
) -> dict[str, Any]:
    """Intervals with two spare digits, so that rounding them outwards keeps the promised width."""
    if queries is not None and rank is None:
        raise UsageError("--queries needs --rank K")
    asked = [] if queries is None else as_queries(queries, matrix, notes).values.T.tocsr()
    progress("proving the values", 0)
    slow = partial(progress, "settling ties by the exact polynomial, which takes minutes at 500 a side", 0)
    enclosure = enclose_svd(matrix.values, digits + 2, slow)
    found = {"format": "lsi-audit-exact", "version": VERSION, "shape": matrix.shape, "digits": digits}
    found |= {"rank": enclosure.rank, "values": enclosure.values}
    if rank is None:
        return found
    try:
        enclosure.check_rank(rank)
    except ValueError as error:
        raise UsageError(str(error)) from None
    found |= {"k": rank, "scaling": scaling}
    if with_projector and matrix.shape[0] <= MAX_PROJECTOR:
        found["projector"] = enclosure.projector(rank)
    cosines = []
    for query in asked:
        cosines.append(enclosure.cosines(rank, query.toarray().ravel(), scaling))
        progress("proving cosines", np.shape(asked)[0])
    return found | {"cosines": cosines}


def as_json(found: dict[str, Any]) -> str:
    def outwards(value: Any) -> Any:
        if isinstance(value, tuple) and isinstance(value[0], Fraction):
            ends = zip(value, (ROUND_FLOOR, ROUND_CEILING), strict=True)
            return [str(_decimal(end, found["digits"] + 3, rounding)) for end, rounding in ends]
        return [outwards(item) for item in value] if isinstance(value, list | tuple) else value

    return storage.dumps({key: outwards(value) for key, value in found.items()}).rstrip()


def as_text(found: dict[str, Any], documents: Axis) -> str:
    digits = found["digits"]
    lines = [f"Rank {found['rank']}. Each figure is proved to within one unit of its last digit."]
    for i, (low, high) in enumerate(found["values"], 1):
        lines.append(f"σ{i} = {_decimal((low + high) / 2, digits, ROUND_HALF_EVEN)}")
    for i, cosines in enumerate(found.get("cosines", []), 1):
        lines.append(f"Query {i}, k = {found['k']}, scaling {found['scaling']:g}:")
        for j, ends in enumerate(cosines):
            middle = ends and _decimal((ends[0] + ends[1]) / 2, digits + 3, ROUND_HALF_EVEN)
            text = "undefined" if middle is None else f"{middle:z.{digits}f}"
            lines.append(f"  document {documents.name(j)}: {text}")
    return "\n".join(lines)


def _decimal(value: Fraction, digits: int, rounding: str) -> Decimal:
    return Context(digits, rounding).divide(Decimal(value.numerator), Decimal(value.denominator))
