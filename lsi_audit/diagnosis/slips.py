"""The usual slips. Each is undone or claimed, and is named only if the answer is then right."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from lsi_audit.cases.truth import solve
from lsi_audit.checks import CORE, Check, answers, factors
from lsi_audit.checks.cosines import undefined
from lsi_audit.core.case import Case, shift
from lsi_audit.core.digits import blur
from lsi_audit.core.errors import Broken, Malformed, Refusal, Unsupported
from lsi_audit.diagnosis.queries import Diagnosis
from lsi_audit.model.members import members
from lsi_audit.trial.trial import Trial, offered, trial_for

Members = dict[str, Any]
ROWS = ("s", "vt", "documents")  # the members with a row for each component
JUDGES = [check for check in CORE if check.families is None]
ACCURACIES = (1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class Slip:
    cause: str
    advice: str
    undone: Callable[[Trial], Trial]
    shows: Callable[[Trial], bool] = lambda trial: True  # evidence that some failing case must give
    judges: list[Check] | None = None  # those that apply once it is undone, if not all


def explaining(trials: list[Trial]) -> Diagnosis | None:
    """The first slip without which each of these failing trials would be right."""
    failed = [{check for check in CORE if check(trial).status == "fail"} for trial in trials]
    for slip in _slips() if all(failed) else ():
        with suppress(Unsupported, Refusal, Malformed, Broken):
            if any(_shown(slip, trial) for trial in trials) and _mends(slip, trials, failed):
                return slip.cause, slip.advice
    return None


def _mends(slip: Slip, trials: list[Trial], failed: list[set[Check]]) -> bool:
    """Nothing that it can be judged by fails any more, and something that failed now passes."""
    mended = False
    for trial, before in zip(trials, failed, strict=True):
        other = slip.undone(trial)
        for check in slip.judges or JUDGES:
            status = check(other).status
            if status == "fail":
                return False
            mended |= status == "pass" and (
                check in before or (check.oracle and bool(before & {answers.shape, factors.residuals}))
            )
    return mended


def _shown(slip: Slip, trial: Trial) -> bool:
    try:
        return slip.shows(trial)
    except (Unsupported, Refusal, Malformed):
        return False


def _changing(change: Callable[[Members, int], Members]) -> Callable[[Trial], Trial]:
    """The subject, with that done to what it returns."""

    def undone(trial: Trial) -> Trial:
        def model() -> Any:
            given = members(trial.model)
            return SimpleNamespace(**given | change(given, trial.case.k))

        def fit(*_: Any) -> Any:
            return model()

        fit.remote = trial.remote  # type: ignore[attr-defined]
        return Trial(replace(trial.subject, fit=fit), trial.case, trial.truth)

    return undone


def _claiming(**claims: Any) -> Callable[[Trial], Trial]:
    def undone(trial: Trial) -> Trial:
        other = Trial(replace(trial.subject, **claims), trial.case, trial.truth)
        other.outcome = trial.outcome
        return other

    return undone


def _as_single(trial: Trial) -> Trial:
    """Without the queries that float32 cannot hold, as an audit with that claim would be."""
    if trial.subject.weights:
        return _claiming(precision="float32")(trial)
    return trial_for(replace(trial.subject, precision="float32"), trial.case, trial.truth)


def _components(given: Members, kept: slice) -> Members:
    found = {name: np.asarray(given[name])[kept] for name in ROWS if name in given}
    found |= {"u": np.asarray(given["u"])[:, kept]} if "u" in given else {}
    return found | ({"project": lambda query: np.asarray(given["project"](query))[kept]} if "project" in given else {})


def _transposing(name: str) -> Callable[[Trial], Trial]:
    return _changing(lambda given, k: {name: np.asarray(given[name]).T} if name in given else {})


def _square_v(trial: Trial) -> bool:
    """Rows of V cannot be turned into rows of Vᵀ unless all are kept, so ask for all of a square matrix's."""
    case = Case(np.array([[4.0, 1, 0], [2, 5, 1], [0, 3, 9]]), 3, np.ones((1, 3)))
    square = Trial(trial.subject, case, solve(case, quick=True)[0])
    return factors.residuals(square).status == "fail" and factors.residuals(_transposing("vt")(square)).status == "pass"


def _fitted_transposed(trial: Trial) -> Trial:
    if trial.remote or trial.subject.input == "texts":
        raise Unsupported("its input has no transpose")
    fit = trial.subject.fit
    return Trial(replace(trial.subject, fit=lambda matrix, k: fit(matrix.T, k)), trial.case, trial.truth)


def _centred(axis: int) -> Callable[[Trial], Trial]:
    def undone(trial: Trial) -> Trial:
        if not trial.case.dense or trial.tolerance.huge_matrix:
            raise Unsupported("centring would make it dense, or overflow")
        matrix = trial.case.matrix
        case = replace(
            trial.case.varied(matrix - matrix.mean(axis, keepdims=True), trial.case.queries),
            handed_as=trial.case.source,
        )
        truth = solve(case, compare=False, quick=True)[0]
        # The subtraction rounds as much as the matrix was large.
        lost = float(shift(trial.tolerance.delta, trial.case.exponent - case.exponent))
        return Trial(trial.subject, case, replace(truth, error=truth.error + lost))

    return undone


def _has_values(trial: Trial) -> bool:
    """Centring leaves nothing of some matrices, so zeros are no evidence of it."""
    return bool(offered(trial.answer.s, "s").any())


def _is_single(trial: Trial) -> bool:
    """Some result is made of float32 numbers, or the values are those of the matrix rounded to float32."""
    answer, claimed = trial.answer, trial.subject.similarity_precision
    arrays = [x for name, _, x in answer.handed if name != "similarities" or claimed is None]
    if any(
        np.array_equal(x, x.astype(np.float32), equal_nan=True)
        and ((np.frexp(x)[0] * 2**16 % 1 > 0) & (x % 1 > 0)).any()
        for x in arrays
    ):
        return True
    rounded = trial.case.scaled.astype(np.float32).astype(np.float64)
    if answer.s is None or not trial.case.dense or factors.values(trial).status != "fail":
        return False
    return bool(
        np.abs(answer.s - np.linalg.svd(rounded, compute_uv=False)[: trial.case.k]).max() <= trial.tolerance.delta
    )


def _is_sketch(trial: Trial) -> bool:
    """Its values are off, by more than squaring them would lose, though every term and every document took part."""
    s, t = offered(trial.answer.s, "s"), trial.tolerance
    if (np.abs(s**2 - trial.truth.s[: len(s)] ** 2) <= 2 * t.delta * t.top).all():
        return False
    used = [(trial.case.matrix != 0).sum(axis=axis) > 0 for axis in (1, 0)]
    present = all(of.vectors[used[of.name == "V"]].any(axis=1).all() for of in trial.factors.bases)
    return present and factors.values(trial).status == "fail" and factors.coverage(trial).status != "fail"


def _is_rounded(trial: Trial) -> bool:
    """Its values lie on a grid that the true ones do not, and that is not float32's."""
    s, exponent, delta = offered(trial.answer.s, "s"), trial.case.exponent, trial.tolerance.delta
    given, errors = shift(s, exponent), np.abs(s - trial.truth.s[: trial.case.k])
    off = errors > delta
    if not (np.isfinite(given).all() and (given[off] != given[off].astype(np.float32)).any()):
        return False
    step = blur(given[off])
    return bool((shift(errors - delta, exponent) <= step.absolute + step.relative * given).all())


def _with_blur(trial: Trial) -> Trial:
    """δ grows by what rounding its answer to those digits can do."""
    answer, (m, n) = trial.answer, trial.case.matrix.shape
    steps = [blur(np.nan_to_num(x).ravel()) for _, _, x in answer.handed]
    absolute, relative = (max(getattr(step, kind) for step in steps) for kind in ("absolute", "relative"))
    top = trial.tolerance.top
    error = 4 * ((absolute * max(m, n) ** 0.5 + relative) * top + float(shift(absolute, -trial.case.exponent)))
    other = Trial(trial.subject, trial.case, replace(trial.truth, error=trial.truth.error + error))
    other.outcome = answer
    return other


def _slips() -> Iterator[Slip]:
    yield Slip(
        "full matrices",
        "Every component is returned. Keep the first k of u, s and vt.",
        _changing(lambda given, k: _components(given, slice(k))),
    )
    yield Slip(
        "rising order",
        "The values are right, but the smallest comes first. Reverse u, s and vt.",
        _changing(lambda given, k: _components(given, slice(None, None, -1))),
    )
    yield Slip(
        "σ² for σ",
        "These are the eigenvalues of AᵀA. Take their square roots.",
        _changing(lambda given, k: {"s": np.sqrt(offered(given.get("s"), "s"))}),
    )
    transpose_v = "The last factor is V, with a row for each document. Transpose it, and then take its first k rows."
    yield Slip("V for Vᵀ", transpose_v, _transposing("vt"))
    yield Slip("V for Vᵀ", transpose_v, _changing(lambda given, k: {"vt": None}), _square_v)
    yield Slip(
        "documents as rows",
        "`documents` has a row for each document. Transpose it, to k × n.",
        _transposing("documents"),
    )
    yield Slip(
        "documents as rows",
        "It takes the rows of its matrix for documents, and here they are terms. Hand it the transpose.",
        _fitted_transposed,
    )
    for axis in (0, 1):
        advice = "These are the values after subtracting means, as PCA does. LSI does not centre."
        yield Slip("centred data", advice, _centred(axis), _has_values, [factors.values, factors.residuals])
    yield Slip(
        "rounded output",
        "It is right to the digits that it gives. Do not round: 17 significant digits keep a float64.",
        _with_blur,
        _is_rounded,
        [factors.values, factors.residuals],
    )
    yield Slip(
        "single precision",
        "It is right to float32 only. Compute in float64, or claim --precision float32.",
        _as_single,
        _is_single,
        [check for check in JUDGES if check is not undefined],
    )
    for accuracy, roomy in pairwise(ACCURACIES):  # other cases may be somewhat worse
        advice = f"It keeps the promises of an approximate solver. Iterate longer, or claim --accuracy {roomy:g}."
        yield Slip(
            "an approximate solver", advice, _claiming(accuracy=accuracy), _is_sketch, [*JUDGES, factors.coverage]
        )
