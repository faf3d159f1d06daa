"""Turn a failed measurement into something that a person can read, in the user's own units."""

import re
from math import ceil, isfinite, log10
from typing import Any

import numpy as np

from lsi_audit.cases.truth import Truth
from lsi_audit.checks.declaration import Staged
from lsi_audit.core.case import Array, Case, shift
from lsi_audit.core.errors import one_line, printable
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.stages import Stage
from lsi_audit.diagnosis.calls import own_frames
from lsi_audit.records.report import Failure, Plot

PLOTTED = 40
WIDTH = 6  # entries shown of a long vector


def failure(
    case: Case, truth: Truth, s: Array | None, measurement: Measurement, cause: str, stage: Stage, warning: str = ""
) -> Failure:
    """`s` is the subject's singular values, if it gave any."""
    right, given = _side_by_side(measurement)
    plot = _plot(measurement)
    if right == given:  # such as NaN against NaN, which shows nothing
        right = given = ""
    at = [i for i, q in enumerate(case.queries) if np.array_equal(q, np.asarray(measurement.query))][:1]
    query = "" if measurement.query is None else _query(case.source.queries[at[0]] if at else measurement.query)
    if case.files is not None:
        # any array but the singular values may be, or give away, the user's own entries
        if measurement.given is not s or s is None:
            both = (measurement.right, measurement.given)
            plot = None
            right, given = ("" if isinstance(x, np.ndarray | None) else without_numbers(printable(x)) for x in both)
        query = "".join(f"number {i + 1}" for i in at)
        warning = without_numbers(warning)
    observed, allowed = _listed(np.array([measurement.observed, measurement.allowed]), measurement.exponent)
    return Failure(
        cause=cause,
        advice="",
        stage=stage,
        calls=list(measurement.calls) if isinstance(measurement, Staged) else [],
        frames=own_frames(measurement.given),
        what=one_line(measurement.what),
        observed=observed,
        allowed=allowed,
        margin=measurement.margin,
        right=right,
        given=given,
        query=query,
        warning=warning,
        true_values=_listed(truth.s[: case.k + 3], case.exponent),
        given_values=[] if s is None else _listed(s, case.exponent),
        case=case.digest,
        plot=plot,
    )


def without_numbers(text: str) -> str:
    """A subject's own words about a user's matrix, which may quote its entries."""
    return re.sub(r"(?<![A-Za-z\d])\d[\d.]*(e[-+]?\d+)?", "#", text)


def _plot(measurement: Measurement) -> Plot | None:
    right = measurement.right
    given = measurement.given
    if not (
        isinstance(right, np.ndarray)
        and isinstance(given, np.ndarray)
        and right.shape == given.shape
        and right.ndim
        and right.size
    ):
        return None
    apart = _apart(right, given)
    row, *column = np.unravel_index(apart.argmax(), apart.shape)
    start = max(0, min(int(row) - PLOTTED // 2, len(right) - PLOTTED))
    shown: Any = (slice(start, start + PLOTTED), *column)
    return Plot(start + 1, _listed(right[shown], measurement.exponent), _listed(given[shown], measurement.exponent))


def _apart(right: Array, given: Array) -> Array:
    """Where there is no right number, any but NaN or 0 is off."""
    apart = np.nan_to_num(np.abs(np.nan_to_num(right) - given), nan=np.inf)
    return np.where(np.isnan(right) & np.isnan(given), 0, apart)


def _listed(array: Array, exponent: float) -> list[float | None]:
    return [x if isfinite(x) else None for x in shift(array, exponent).tolist()]


def _query(query: Array) -> str:
    if len(query) <= 12:
        return _text(query, 6)
    terms = np.flatnonzero(query)
    return printable(", ".join(f"term {i + 1}: {query[i]:g}" for i in terms) or "all zero", 120)


def _side_by_side(measurement: Measurement) -> tuple[str, str]:
    """The right and the given answer, cut down to where they differ most, with digits enough to show it."""
    both = [measurement.right, measurement.given]
    place = ""
    digits = 6
    if all(isinstance(x, np.ndarray | float) for x in both) and np.shape(both[0]) == np.shape(both[1]):
        right, given = (np.atleast_1d(x) for x in both)
        apart = _apart(right, given)
        row, *column = np.unravel_index(apart.argmax(), apart.shape)
        if 0 < apart.max() < (size := np.abs(np.nan_to_num(right)).max()) < np.inf:
            digits = min(17, max(6, 2 + ceil(log10(size) - log10(apart.max()))))
        if column and right.size > WIDTH:
            right = right[:, column[0]]
            given = given[:, column[0]]
            place = f" column {column[0] + 1}"
        if len(right) > WIDTH:
            start = max(0, min(int(row) - 2, len(right) - WIDTH))
            right = right[start : start + WIDTH]
            given = given[start : start + WIDTH]
            place += f" entries {start + 1}–{start + WIDTH}"
        both = [right, given]
    first, second = (_text(shift(x, measurement.exponent) if isinstance(x, np.ndarray) else x, digits) for x in both)
    suffix = f" ({place.strip()})" if place else ""
    return first + suffix, second + suffix


def _text(value: Any, digits: int) -> str:
    if isinstance(value, np.ndarray):
        shown = [_text(x, digits) for x in value[:12]]
        return printable(f"[{', '.join(shown + ['…'] * (len(value) > 12))}]")
    if isinstance(value, float):
        return "None/NaN" if value != value else f"{value + 0.0:.{digits}g}"
    return "" if value is None else printable(value)
