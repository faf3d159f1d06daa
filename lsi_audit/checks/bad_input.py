"""Input that a strict subject must refuse, and how a refusal is measured."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lsi_audit.checks.declaration import Share, check
from lsi_audit.core.case import Array, within
from lsi_audit.core.errors import Refusal, Unsupported, printable
from lsi_audit.core.measurement import Measurement, holds
from lsi_audit.model.subject import Subject
from lsi_audit.trial.trial import MAX_VALUE, Trial, called

clause = partial(
    check,
    topic="the contract",
    standalone=True,
    any_matrix=True,
    against="the contract",
    symptom="it breaks the contract",
)
fixed_clause = partial(clause, families=("counts",), cases=Share.FIRST, own_inputs=True)


def strict(trial: Trial) -> Subject:
    if not trial.subject.strict:
        raise Unsupported("the subject does not claim to be strict")
    return trial.subject


def spoiled(good: Array, signed: bool = False) -> dict[str, Any]:
    """Bad versions of a good array, each bad in one way."""

    def holding(value: Any) -> Any:
        copy = good.astype(object)
        copy.flat[-1] = value
        return copy.tolist()

    cyclic: list[Any] = []
    cyclic.append(cyclic)
    floats = {"NaN": np.nan, "infinity": np.inf} | ({} if signed else {"a negative number": -0.5})
    others = {"a bool": True, "a NumPy bool": np.True_, "None": None, "a string": "1", "a complex number": 1j}
    others |= {"a list": [1.0], "an integer beyond float64": 10**400}
    return {
        **{f"a list holding {name}": holding(value) for name, value in (floats | others).items()},
        **{f"an array holding {name}": np.array(holding(value)) for name, value in floats.items()},
        **{f"a {dtype.__name__} array": good.astype(dtype) for dtype in (bool, complex, str)},
        "masked": np.ma.masked_array(good),
        "too deep": good[None].copy(),
        "too shallow": good[0].copy(),
        "cyclic": cyclic,
        "a scalar": 1.0,
        "an empty list": [],
        "an empty array": good[:0].copy(),
    }


def refusal(function: Callable[..., Any], *arguments: Any) -> Refusal | None:
    try:
        called(function, *arguments)
    except Refusal as error:
        return error
    return None


def rejects(what: str, function: Callable[..., Any], *arguments: Any) -> Measurement:
    error = refusal(function, *arguments)
    cause = error and error.__cause__
    # LinAlgError is a ValueError, but it means that bad input got as far as LAPACK.
    met = isinstance(cause, ValueError) and not isinstance(cause, np.linalg.LinAlgError)
    return holds(what, met and bool(printable(cause)), right="ValueError, with a message", given=error or "an answer")


def answers(what: str, function: Callable[..., Any], *arguments: Any) -> Measurement:
    error = refusal(function, *arguments)
    return holds(what, error is None, right="an answer", given=error)


def overflows(what: str, function: Callable[..., Any], array: Array, *rest: Any) -> Measurement:
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn", under="ignore"):
        warnings.simplefilter("always")
        error = refusal(function, array.copy(), *rest)
    # A subject with the default limits may refuse huge entries before it computes anything.
    expected = FloatingPointError if within(array, 0, MAX_VALUE) else (FloatingPointError, ValueError)
    met = error is not None and isinstance(error.__cause__, expected) and not caught
    given = f"a warning: {printable(caught[0].message)}" if caught else error or "an answer"
    return holds(what, met, right="FloatingPointError", given=given, query=array if array.ndim == 1 else None)
