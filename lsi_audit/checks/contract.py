"""The reference's contract on inputs and errors, for subjects that claim to be strict."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from lsi_audit.checks.answers import overflowing, overflowing_value
from lsi_audit.checks.bad_input import answers, clause, fixed_clause, overflows, rejects, spoiled, strict
from lsi_audit.checks.declaration import Measurements, Share, at
from lsi_audit.checks.properties import agree
from lsi_audit.core.case import Array, shift, within
from lsi_audit.core.errors import Malformed, Refusal, Unsupported, printable
from lsi_audit.core.measurement import holds, worst
from lsi_audit.core.rounding import RESOLUTION
from lsi_audit.core.stages import Stage
from lsi_audit.trial.answer import numbers
from lsi_audit.trial.trial import MAX_ENTRIES, MAX_VALUE, Trial, called, offered

NEAR = "2δ around the threshold"


@clause("contract.matrix", stage=Stage.FIT, families=("counts",), cases=Share.THIRD)
def matrix(trial: Trial) -> Measurements:
    """A matrix that is not a 2-D, non-empty, real, finite, non-negative array raises ValueError."""
    fit = strict(trial).fit
    rows = trial.case.matrix.tolist()
    shapes = {"ragged": [*rows, [*rows[0], 1.0]], "without columns": [[]], "short": [*rows, []]}
    for flaw, bad in (spoiled(trial.case.matrix) | shapes).items():
        yield rejects(f"a matrix that is {flaw}", fit, bad, 1)


@clause("contract.query", stage=Stage.PROJECT, families=("counts",), cases=Share.THIRD)
def query(trial: Trial) -> Measurements:
    """A query that is not m real, finite, non-negative numbers raises ValueError."""
    strict(trial)
    good = np.ones(len(trial.case.matrix))
    shapes = {"short": good[1:], "long": np.append(good, 1), "a column": good[:, None]}
    for name, method in _methods(trial.fit()).items():
        for flaw, bad in (spoiled(good) | shapes).items():
            yield rejects(f"{name} of a query that is {flaw}", method, bad)


@clause("contract.rank", NEAR, stage=Stage.FIT, families=("counts", "deficient", "graded", "thresholds"))
def rank(trial: Trial) -> Measurements:
    """A k that is not a positive integer, or exceeds the numerical rank, raises ValueError."""
    fit = strict(trial).fit
    below, _ = _threshold(trial)
    beyond = int(np.count_nonzero(trial.truth.s > below)) + 1
    for k in (0, -1, True, np.True_, 1.0, 1.5, "1", None, beyond, len(trial.truth.s) + 1):
        yield rejects(f"k = {k!r}", fit, trial.case.matrix.copy(), k)
    yield rejects("k = 1 for a zero matrix", fit, 0 * trial.case.matrix, 1)


@clause("contract.spectrum", f"δ; {NEAR}", stage=Stage.FIT, families=("deficient", "thresholds"))
def spectrum(trial: Trial) -> Measurements:
    """Where offered, `singular_values` are all the true ones and `numerical_rank` counts those above 10⁻¹² σ₁."""
    fit = strict(trial).fit
    case = trial.case
    true = trial.truth.s
    below, above = _threshold(trial)
    model = called(fit, case.matrix.copy(), 1)  # the case's own k may be past the rank
    values, count = (called(getattr, model, name, None) for name in ("singular_values", "numerical_rank"))
    offered(count if values is None else values, "singular_values or numerical_rank")
    if count is not None:
        least = int((true > above).sum())
        most = int((true > below).sum())
        right = isinstance(count, int | np.integer) and least <= count <= most
        yield holds("numerical_rank", right, right=least, given=count)
    if values is not None and not trial.tolerance.accuracy:
        given = np.empty(0)
        with suppress(Malformed):
            given = shift(numbers("singular_values", values), -case.exponent)
        errors = np.abs(given - true) if given.shape == true.shape else np.inf
        yield worst(
            "singular_values",
            errors,
            trial.tolerance.delta,
            right=true,
            given=given.ravel(),
            **trial.tolerance.model.as_values,
        )


@clause("contract.ties", NEAR, stage=Stage.FIT, families=("ties", "thresholds"))
def ties(trial: Trial) -> Measurements:
    """A cut with σₖ − σₖ₊₁ ≤ 10⁻¹² σ₁ raises a ValueError that names the nearest ranks that work."""
    fit = strict(trial).fit
    s = trial.truth.s
    below, above = _threshold(trial)
    gaps = -np.diff(s, append=0)
    tied = np.flatnonzero(gaps <= below) + 1
    cuts = np.flatnonzero(gaps > above) + 1
    for k in tied[:3].tolist():
        yield (refused := rejects(f"k = {k}, which cuts a tie", fit, trial.case.matrix.copy(), k))
        if len(tied) + len(cuts) == len(s) and s[k - 1] > above:
            nearest = [*cuts[cuts < k][-1:].tolist(), *cuts[cuts > k][:1].tolist()]
            message = printable(getattr(refused.given, "__cause__", ""), 10**5)
            named = set(map(str, nearest)) <= set(re.findall(r"\d+(?:\.\d+)?", message))
            yield holds(f"the ranks offered in place of k = {k}", named, right=nearest, given=refused.given)


@clause("contract.overflow", stage=Stage.FIT, families=("rescaled",))
def overflow(trial: Trial) -> Measurements:
    """Singular values or a query's coordinates beyond the format raise FloatingPointError, with no warning."""
    fit = strict(trial).fit
    if overflowing_value(trial):
        yield overflows("fit when σ₁ overflows", fit, trial.case.matrix, trial.case.k)
        return
    for name, method in _methods(trial.fit()).items():
        for q in trial.case.queries[overflowing(trial)]:
            yield at(Stage(name), overflows(f"{name} when the coordinates overflow", method, q))


@clause("contract.accepts", NEAR, stage=Stage.FIT)
def accepts(trial: Trial) -> Measurements:
    """Valid input is answered: within the default limits or, if there is a `limited`, wherever nothing overflows."""
    strict(trial)
    if not _valid(trial):
        return
    yield holds("valid input is answered", not isinstance(trial.outcome, Refusal), given=trial.outcome)
    safe = ~trial.tolerance.huge_queries(trial.tolerance.format)
    refused = [str(why) for i, why in trial.answer.refusals if safe[i] and _admitted(trial, trial.case.queries[i])]
    yield holds("valid queries are answered", not refused, given="; ".join(refused))


@clause("contract.forms", "that of a second call", stage=Stage.FIT, families=("counts", "weights"), cases=Share.THIRD)
def forms(trial: Trial) -> Measurements:
    """Lists, tuples, an integer array and a NumPy integer k give the same answer as float64 arrays."""
    fit = strict(trial).fit
    case = trial.case
    if not _valid(trial):
        return
    first = trial.answer
    others: dict[str, tuple[Any, Any]] = {
        "lists": (case.matrix.tolist(), np.int64(case.k)),
        "tuples of NumPy numbers": (tuple(map(tuple, case.matrix)), case.k),
    }
    if (case.matrix == case.matrix.round()).all():
        others["an integer array"] = case.matrix.astype(np.int32), case.k
    for name, arguments in others.items():
        try:
            yield from agree(trial, trial, trial.read(called(fit, *arguments)), f"passing {name}", first=first)
        except (Refusal, Malformed) as error:
            yield holds(f"valid input as {name} is answered", False, right="an answer", given=error)
    with suppress(Unsupported):
        for name, method in _methods(trial.fit()).items():
            for form in (list, tuple):
                yield answers(f"{name} of a {form.__name__}", method, form([1] * len(case.matrix)))


@fixed_clause("contract.limits", stage=Stage.FIT)
def limits(trial: Trial) -> Measurements:
    """`limited` takes 4,096 entries of up to 10⁶ and raises ValueError beyond, where `fit` still answers."""
    fit = strict(trial).fit
    limited = offered(trial.subject.limited, "limited")
    above = np.nextafter(MAX_VALUE, np.inf)
    for shape in [(64, 64), (MAX_ENTRIES, 1), (1, MAX_ENTRIES), (2, MAX_ENTRIES // 2)]:
        yield answers(f"a {shape} matrix of 10⁶, within limits", limited, np.full(shape, MAX_VALUE), 1)
    for beyond in [
        np.ones((17, 241)),
        np.ones((MAX_ENTRIES + 1, 1)),
        np.ones((1, MAX_ENTRIES + 1)),
        np.array([[above]]),
    ]:
        what = f"a {beyond.shape} matrix of {beyond.max()}"
        yield rejects(f"{what}, within limits", limited, beyond.copy(), 1)
        yield answers(f"{what}, with the limits lifted", fit, beyond.copy(), 1)
    bounded, lifted = (called(function, np.ones((1, 1)), 1) for function in (limited, fit))
    for name, method in _methods(bounded).items():
        yield answers(f"{name} of 10⁶, within limits", method, np.array([MAX_VALUE]))
        yield rejects(f"{name} of more than 10⁶, within limits", method, np.array([above]))
    for name, method in _methods(lifted).items():
        yield answers(f"{name} of more than 10⁶, with the limits lifted", method, np.array([above]))


def _threshold(trial: Trial) -> tuple[float, float]:
    """A true value or gap up to the first is seen as zero, and one above the second is not."""
    t = trial.tolerance
    return RESOLUTION * t.top - 2 * t.delta, (RESOLUTION + 2 * t.rounding) * t.top


def _valid(trial: Trial) -> bool:
    clear = not trial.tolerance.huge_matrix and trial.truth.gap > _threshold(trial)[1]
    return clear and _admitted(trial, trial.case.matrix)


def _admitted(trial: Trial, array: Array) -> bool:
    small = array.size <= MAX_ENTRIES and within(array, 0, MAX_VALUE)
    return small or (trial.subject.limited is not None and bool(array.min() >= 0))


def _methods(model: Any) -> dict[str, Callable[..., Any]]:
    methods = {name: f for name in ("project", "similarities") if (f := called(getattr, model, name, None))}
    return offered(methods or None, "project() or similarities()")
