"""The reference's contract on inputs and errors, for subjects that claim to be strict."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from lsi_audit import watchdog
from lsi_audit.answer import MEMBERS, Answer, subject_code
from lsi_audit.case import Array, within
from lsi_audit.checks.answers import overflowing
from lsi_audit.checks.declaration import Measurements, check
from lsi_audit.checks.properties import agree
from lsi_audit.errors import Refusal, Unsupported
from lsi_audit.trial import Trial, offered
from lsi_audit.verdict import Measurement, holds

RESOLUTION = 1e-12  # of σ₁: the contract's threshold for a zero value and for a tie


@check("contract.matrix", families=("counts",))
def matrix(trial: Trial) -> Measurements:
    """A matrix that is not a 2-D, non-empty, real, finite, non-negative array raises ValueError."""
    fit, rows = _strict(trial), trial.case.matrix.tolist()
    shapes = {
        "1-D": rows[0],
        "ragged": [*rows, [*rows[0], 1.0]],
        "without columns": [[]],
        "short": [*rows, []],
    }
    for flaw, bad in (_spoiled(trial.case.matrix) | shapes).items():
        yield _raises(f"a matrix that is {flaw}", ValueError, fit, bad, 1)


@check("contract.query", families=("counts",))
def query(trial: Trial) -> Measurements:
    """A query that is not m real, finite, non-negative numbers raises ValueError."""
    _strict(trial)
    good = np.ones(len(trial.case.matrix))
    shapes = {"short": good[1:], "long": np.append(good, 1), "a column": good[:, None]}
    for name, method in _methods(trial).items():
        for flaw, bad in (_spoiled(good) | shapes).items():
            yield _raises(f"{name} of a query that is {flaw}", ValueError, method, bad)


@check("contract.rank", "2δ around the threshold", families=("counts", "deficient", "graded"))
def rank(trial: Trial) -> Measurements:
    """A k that is not a positive integer, or exceeds the numerical rank, raises ValueError."""
    fit, t = _strict(trial), trial.tolerance
    beyond = int(np.count_nonzero(trial.truth.s > max(0, RESOLUTION * t.top - 2 * t.delta))) + 1
    for k in (0, -1, True, np.True_, 1.0, 1.5, "1", None, beyond, len(trial.truth.s) + 1):
        yield _raises(f"k = {k!r}", ValueError, fit, trial.case.matrix.copy(), k)
    yield _raises("k = 1 for a zero matrix", ValueError, fit, 0 * trial.case.matrix, 1)


@check("contract.ties", "2δ around the threshold", families=("ties",))
def ties(trial: Trial) -> Measurements:
    """A cut with σₖ − σₖ₊₁ ≤ 10⁻¹² σ₁ raises ValueError."""
    fit, t = _strict(trial), trial.tolerance
    for k in np.flatnonzero(-np.diff(trial.truth.s) <= max(0, RESOLUTION * t.top - 2 * t.delta))[:3]:
        yield _raises(f"k = {k + 1}, which cuts a tie", ValueError, fit, trial.case.matrix.copy(), int(k) + 1)


@check("contract.overflow", families=("rescaled",))
def overflow(trial: Trial) -> Measurements:
    """Coordinates beyond the format raise FloatingPointError, with no warning."""
    _strict(trial)
    for name, method in _methods(trial).items():
        for q in trial.case.queries[overflowing(trial)]:
            # A subject with the default limits may refuse a huge query before it computes anything.
            expected = FloatingPointError if within(q, 0, 1e6) else (FloatingPointError, ValueError)
            yield _raises(f"{name} when the coordinates overflow", expected, method, q.copy(), query=q)


@check("contract.accepts", "2δ around the threshold")
def accepts(trial: Trial) -> Measurements:
    """Valid input within the default limits is answered, as arrays or lists, with a NumPy integer k too."""
    fit, case, t = _strict(trial), trial.case, trial.tolerance
    if case.matrix.size > 4096 or not within(case.matrix, 0, 1e6):
        return
    if trial.truth.gap <= RESOLUTION * t.top + 2 * t.rounding * t.top:
        return
    forms: dict[str, tuple[Any, Any]] = {"lists": (case.matrix.tolist(), np.int64(case.k))}
    if (case.matrix == case.matrix.round()).all():
        forms["an integer array"] = case.matrix.astype(np.int32), case.k
    for name, arguments in forms.items():
        try:
            with watchdog.timed(), subject_code():
                model = fit(*arguments)
            answer: Answer = trial.read(model)
        except Refusal as refusal:
            yield holds(f"valid input as {name} is answered", False, right="an answer", given=refusal)
            return
        safe = ~t.huge_queries(t.format)
        refused = [why for i, why in answer.refusals if safe[i] and within(case.queries[i], 0, 1e6)]
        yield holds("valid queries are answered", not refused, given="; ".join(refused))
        yield from agree(trial, trial, answer, f"passing {name}")


def _strict(trial: Trial) -> Callable[..., Any]:
    if not trial.subject.strict:
        raise Unsupported("the subject does not claim to be strict")
    return trial.subject.fit


def _methods(trial: Trial) -> dict[str, Callable[..., Any]]:
    model = trial.fit()
    with subject_code():
        methods = {name: getattr(model, name, None) for name in MEMBERS[-2:]}
    return offered({name: f for name, f in methods.items() if f} or None, "project() or similarities()")


def _spoiled(good: Array) -> dict[str, Any]:
    """Bad versions of a good array, each bad in one way."""

    def holding(value: Any) -> Any:
        copy = good.astype(object)
        copy.flat[-1] = value
        return copy.tolist()

    cyclic: list[Any] = []
    cyclic.append(cyclic)
    entries = {"NaN": np.nan, "infinity": np.inf, "a negative number": -0.5, "a bool": True, "None": None}
    entries |= {"a NumPy bool": np.True_, "a string": "1", "a complex number": 1j, "a list": [1.0]}  # type: ignore[dict-item]
    spoiled: dict[str, Any] = {f"a list holding {name}": holding(value) for name, value in entries.items()}
    for name, value in list(entries.items())[:3]:
        spoiled[f"an array holding {name}"] = np.array(holding(value))
    for dtype in (bool, complex, str):
        spoiled[f"a {dtype.__name__} array"] = good.astype(dtype)
    others = {"masked": np.ma.masked_array(good), "too deep": good[None].copy(), "cyclic": cyclic}
    return spoiled | others | {"a scalar": 1.0, "an empty list": [], "an empty array": good[:0].copy()}


def _raises(
    what: str, expected: Any, function: Callable[..., Any], *arguments: Any, query: Array | None = None
) -> Measurement:
    given, met = "an answer", False
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn", under="ignore"):
        warnings.simplefilter("always")
        try:
            with watchdog.timed(), subject_code():
                function(*arguments)
        except Refusal as refusal:
            # LinAlgError is a ValueError, but it means that bad input got as far as LAPACK.
            cause = refusal.__cause__
            given, met = (
                str(refusal),
                isinstance(cause, expected) and not isinstance(cause, np.linalg.LinAlgError),
            )
    if caught and expected is not ValueError:
        given, met = f"a warning: {caught[0].message}", False
    right = "ValueError" if expected is ValueError else "FloatingPointError"
    return holds(what, met, right=right, given=given, query=query)
