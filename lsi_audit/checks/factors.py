"""The singular values, the singular vectors and their product."""

from dataclasses import replace
from math import inf

import numpy as np

from lsi_audit.case import Array, lengths
from lsi_audit.checks.declaration import Measurements, check
from lsi_audit.errors import Unsupported
from lsi_audit.trial import Trial, offered
from lsi_audit.verdict import Measurement, worst


@check("spectrum.values", "δ (Weyl), plus accuracy · σᵢ for an approximate solver", oracle=True)
def values(trial: Trial) -> Measurements:
    """The values are the k largest singular values."""
    yield _values(trial, trial.tolerance.values)


@check("spectrum.order", "δ", role="symptom")
def order(trial: Trial) -> Measurements:
    """The values are not negative, and the largest comes first."""
    s, t = offered(trial.answer.s, "s"), trial.tolerance
    rises, allowed = np.diff(s, append=0).clip(min=0), t.delta if t.decides else inf
    right = np.sort(np.abs(s))[::-1]
    yield worst("order of the values", rises, allowed, right=right, given=s, exponent=trial.case.exponent)


@check("spectrum.complete", "2√k · δ (Kahan's bound for a block of residuals)", oracle=True)
def complete(trial: Trial) -> Measurements:
    """If both residuals are at rounding level, no component was skipped. This holds at any accuracy."""
    offered(trial.answer.s, "s")
    if converged(trial):
        yield _values(trial, 2 * trial.case.k**0.5 * trial.tolerance.delta)


@check("factors.orthonormal", "50·N·ε, plus δ/σᵢ where Vᵀ is recovered from `documents`")
def orthonormal(trial: Trial) -> Measurements:
    """UᵀU = I and VᵀV = I. An approximate solver's documents may be folded in, and are then exempt."""
    for name, basis, slack in _bases(trial):
        if name == "U" or trial.subject.accuracy is None or trial.answer.vt is not None:
            gram, identity = basis.T @ basis, np.eye(trial.case.k)
            allowed = trial.tolerance.rounding + slack + slack[:, None]
            yield worst(f"{name}ᵀ{name}", np.abs(gram - identity), allowed, right=identity, given=gram)


@check("factors.residuals", "δ (backward stability); 2δσ₁ with one basis only")
def residuals(trial: Trial) -> Measurements:
    """Av = σu and Aᵀu = σv; an approximate solver owes one of the two. With one basis, AAᵀu = σ²u."""
    t, bases = trial.tolerance, _bases(trial)
    if not t.decides:
        return
    if len(bases) == 1:
        yield _one_sided(trial, *bases[0])
        return
    both = _residuals(trial, bases[0][1], *bases[1][1:])
    yield from both if trial.subject.accuracy is None else [min(both, key=lambda m: m.margin)]


@check("factors.subspace", "θ = δ/g (Wedin)", oracle=True)
def subspace(trial: Trial) -> Measurements:
    """U and V span the true kept spaces."""
    trial.exact()
    for name, basis, slack in _bases(trial):
        true = trial.truth.u if name == "U" else trial.truth.vt.T
        projected, allowed = basis @ (basis.T @ true), trial.tolerance.theta + 2 * slack.max()
        what = f"the true {name}, projected on the {name} given"
        yield worst(what, lengths(projected - true), allowed, right=true, given=projected)


@check("reconstruction.values", "δ + θσₖ₊₁ (Wedin); δ past the rank", oracle=True)
def reconstruction(trial: Trial) -> Measurements:
    """UΣVᵀ, and `reconstruct()`, give the true matrix of rank k."""
    trial.exact()
    right, allowed = trial.truth.reconstruction(), trial.tolerance.reconstruction
    for name, given in _reconstructions(trial).items():
        yield worst(name, lengths(given - right), allowed, right=right, given=given, exponent=trial.case.exponent)


@check("reconstruction.optimal", "2√min(m, n) · δ (Eckart–Young, Mirsky)", oracle=True)
def optimal(trial: Trial) -> Measurements:
    """The Frobenius error of the reconstruction is the least that rank k allows, also at a tie."""
    trial.exact()
    t, s = trial.tolerance, trial.truth.s
    best, allowed = np.linalg.norm(s[trial.case.k :]), 2 * len(s) ** 0.5 * t.delta if t.decides else inf
    for name, given in _reconstructions(trial).items():
        error = np.linalg.norm(trial.case.scaled - given)
        evidence = {"right": best, "given": error, "exponent": trial.case.exponent}
        yield worst(f"Frobenius error of {name}", abs(error - best), allowed, **evidence)


@check("reconstruction.consistent", "2δ")
def consistent(trial: Trial) -> Measurements:
    """`reconstruct()` is the subject's own UΣVᵀ, or its own UUᵀA."""
    answer, t = trial.answer, trial.tolerance
    given, u = offered(answer.reconstruction, "reconstruct()"), offered(answer.u, "u")
    candidates = [offered(answer.product, "s and documents"), u @ (u.T @ trial.case.scaled)]
    error = np.min([lengths(given - own).max() for own in candidates])
    evidence = {"right": candidates[0], "given": given, "exponent": trial.case.exponent}
    yield worst("reconstruct() against its own factors", error, 2 * t.delta if t.decides else inf, **evidence)


def converged(trial: Trial) -> bool:
    """Whether the subject's triplets are true triplets of the matrix, though perhaps not the largest."""
    bases = _bases(trial)
    if len(bases) < 2 or not trial.tolerance.decides or np.isinf(bases[1][2]).any():
        return False
    both = _residuals(trial, bases[0][1], bases[1][1], np.zeros(trial.case.k))
    return all(m.margin <= 1 for m in [*both, *orthonormal.measure(trial)])


def _values(trial: Trial, allowed: Array | float) -> Measurement:
    given, right = offered(trial.answer.s, "s"), trial.truth.s[: trial.case.k]
    errors = np.abs(np.sort(given)[::-1] - right)
    return worst("singular values", errors, allowed, right=right, given=given, exponent=trial.case.exponent)


def _bases(trial: Trial) -> list[tuple[str, Array, Array]]:
    """U and V as far as they are offered, each with the slack of its columns."""
    bases = [] if trial.answer.u is None else [("U", trial.answer.u, np.zeros(trial.case.k))]
    if trial.right_vectors is not None:
        bases.append(("V", trial.right_vectors[0].T, trial.right_vectors[1]))
    if not bases:
        raise Unsupported("the subject offers neither u nor documents")
    return bases


def _residuals(trial: Trial, u: Array, v: Array, slack: Array) -> list[Measurement]:
    a, s, t = trial.case.scaled, trial.values, trial.tolerance
    sides = [("Av against σu", a @ v, u * s, np.full(len(s), t.top)), ("Aᵀu against σv", a.T @ u, v * s, np.abs(s))]
    return [
        replace(worst(what, lengths(x - y), t.delta + slack * size), right=x, given=y, exponent=trial.case.exponent)
        for what, x, y, size in sides
    ]


def _one_sided(trial: Trial, name: str, basis: Array, slack: Array) -> Measurement:
    a = trial.case.scaled if name == "U" else trial.case.scaled.T
    t, squares, image = trial.tolerance, trial.values**2, a.T @ basis
    allowed, exponent = t.top * (2 * t.delta + t.top * slack), 2 * trial.case.exponent
    if trial.subject.accuracy is None:
        x, y = a @ image, basis * squares
        return worst(f"the Gram matrix times {name}", lengths(x - y), allowed, right=x, given=y, exponent=exponent)
    # Either residual implies ‖Aᵀu‖ ≥ σ.
    held = lengths(image) ** 2
    excess = (squares - held).clip(min=0)
    return worst(f"σ² against what {name} holds", excess, allowed, right=held, given=squares, exponent=exponent)


def _reconstructions(trial: Trial) -> dict[str, Array]:
    return offered(trial.answer.reconstructions or None, "reconstruct(), nor all three factors")
