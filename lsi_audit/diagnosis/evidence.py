"""Turn a failed measurement into something that a person can read, in the user's own units."""

import re
from math import ceil, isfinite, log10
from typing import Any

import numpy as np

from lsi_audit.cases.truth import Truth
from lsi_audit.cases.words import text
from lsi_audit.checks.declaration import Staged
from lsi_audit.core.case import Array, Case, shift
from lsi_audit.core.errors import one_line, printable
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.stages import Stage
from lsi_audit.diagnosis.calls import own_frames
from lsi_audit.records.report import Failure, Plot

PLOTTED = 40
TEXTS = 8  # shown of a case
WIDTH = 6  # entries shown of a long vector


def failure(
    case: Case,
    truth: Truth,
    s: Array | None,
    measurement: Measurement,
    cause: str,
    stage: Stage,
    warning: str = "",
    takes_texts: bool = False,
) -> Failure:
    """`s` is the subject's singular values, if it gave any."""
    right, given = _side_by_side(measurement)
    plot = _plot(measurement)
    if right == given:  # such as NaN against NaN, which shows nothing
        right = given = ""
    number = next((i for i, row in enumerate(case.queries) if np.array_equal(row, np.asarray(measurement.query))), None)
    query = _shown_query(case, measurement, number, takes_texts)
    texts = _some_texts(case.source, measurement) if takes_texts else []
    if case.files is not None:
        # Any array but the singular values may be, or give away, the user's own entries.
        if measurement.given is not s or s is None:
            plot = None
            right, given = (_private_value(value, case) for value in (measurement.right, measurement.given))
        query = "" if number is None else f"number {number + 1}"
        warning = private(warning, case)
        texts = []
    observed, allowed = _listed(np.array([measurement.observed, measurement.allowed]), measurement.exponent)
    return Failure(
        cause=cause,
        advice="",
        stage=stage,
        calls=list(measurement.calls) if isinstance(measurement, Staged) else [],
        texts=texts,
        frames=own_frames(measurement.given),
        what=one_line(measurement.what),
        observed=observed,
        allowed=allowed,
        margin=measurement.margin,
        right=right,
        given=given,
        query=query,
        warning=warning,
        true_values=[] if case.written else _listed(truth.s[: case.k + 3], case.exponent),
        given_values=[] if s is None else _listed(s, case.exponent),
        case=case.digest,
        plot=plot,
    )


def private(words: str, case: Case) -> str:
    """A subject's own words about a user's corpus, which may quote its entries or its texts."""
    if case.files is None or not words:
        return words
    if case.source.written:
        kind = re.match(r"(?:(?:project|similarities|search): )?[A-Z]\w*(?:Error|Exception)\b", words)
        return f"{kind[0]}, whose message may quote your texts" if kind else "(it may quote your texts)"
    return re.sub(r"(?<![A-Za-z\d])\d[\d.]*(e[-+]?\d+)?", "#", words)


def _private_value(value: Any, case: Case) -> str:
    """A single float is a score or a share, and no entry."""
    if isinstance(value, np.ndarray | None):
        return ""
    return _text(value, 6) if type(value) is float else private(printable(value), case)


def _shown_query(case: Case, measurement: Measurement, number: int | None, takes_texts: bool) -> str:
    if isinstance(measurement, Staged) and measurement.asked:
        return _quoted(measurement.asked)
    if measurement.query is None:
        return ""
    if number is None:
        return _query(measurement.query)
    source = case.source
    if takes_texts:
        return _quoted(source.written.queries[number] if source.written else text(source.queries[number]))
    return _query(source.queries[number])


def _some_texts(case: Case, measurement: Measurement) -> list[str]:
    """The first few, or the one that the failure is about with the first."""
    n = case.matrix.shape[1]
    about = measurement.text if isinstance(measurement, Staged) else None
    numbers = range(min(n, TEXTS)) if about is None or about >= n else sorted({0, about})
    return [
        f"{j + 1}: {_quoted(case.written.documents[j] if case.written else text(case.matrix[:, j]))}" for j in numbers
    ]


def _quoted(words: str) -> str:
    """As Python, with the middle of a long one left out."""
    return repr(words) if len(words) <= 130 else f"{words[:60]!r} … {words[-60:]!r}"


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
