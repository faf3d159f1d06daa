"""The singular values, the singular vectors and their product."""

from dataclasses import replace
from math import inf

import numpy as np

from lsi_audit.checks.declaration import LADDERS, Holds, Measurements, check
from lsi_audit.core.case import Array, lengths
from lsi_audit.core.errors import Unsupported
from lsi_audit.core.measurement import Measurement, holds, worst
from lsi_audit.core.stages import Stage
from lsi_audit.trial.trial import Trial, offered


@check("spectrum.values", "δ (Weyl), plus accuracy · σᵢ for an approximate solver", stage=Stage.FIT, oracle=True)
def values(trial: Trial) -> Measurements:
    """The values are the k largest singular values."""
    found = _values(trial, trial.tolerance.values)
    yield replace(found, unit=0) if trial.tolerance.accuracy else found


@check("spectrum.order", "δ", stage=Stage.FIT, holds=Holds.ALWAYS, symptom="the values are out of order")
def order(trial: Trial) -> Measurements:
    """The values are not negative, and the largest comes first."""
    s = offered(trial.answer.s, "s")
    t = trial.tolerance
    rises = np.diff(s, append=0).clip(min=0)
    allowed = t.delta if t.decides else inf
    right = np.sort(np.abs(s))[::-1]
    yield worst("order of the values", rises, allowed, right=right, given=s, **trial.tolerance.model.as_values)


@check("spectrum.complete", "2√k · δ (Kahan); accuracy · σₖ + δ for what is left out", stage=Stage.FIT, oracle=True)
def complete(trial: Trial) -> Measurements:
    """No component is skipped. True triplets are the largest, and an approximate space leaves out little over σₖ₊₁."""
    t = trial.tolerance
    answer = trial.answer
    if t.accuracy and t.decides and answer.arrays().keys() & {"u", "vt", "documents"}:
        beta = left_out(trial)
        evidence = {"right": t.next, "given": beta, "exponent": trial.case.exponent, "unit": 0}
        yield worst("the largest value left out", max(beta - t.next, 0), t.accuracy * t.last + t.delta, **evidence)
    found = _values(trial, 2 * trial.case.k**0.5 * t.delta)
    if (found.margin <= 1 and t.decides and not t.accuracy) or converged(trial):
        yield found


@check(
    "factors.orthonormal",
    "50·N·ε, plus δ/σᵢ for a basis that may be folded in",
    stage=Stage.DOCUMENTS,
    symptom="its vectors are not orthonormal",
)
def orthonormal(trial: Trial) -> Measurements:
    """UᵀU = I and VᵀV = I. One of the two may be folded in, and an approximate solver's is then exempt."""
    for f in trial.pairs:
        yield from (f.orthonormality(of) for of in f.bases if of is not f.folded or not trial.tolerance.accuracy)


@check("factors.residuals", "δ (backward stability); about 2δσ with one basis only", stage=Stage.DOCUMENTS)
def residuals(trial: Trial) -> Measurements:
    """Av = σu and Aᵀu = σv; an approximate solver must meet one of the two. With one basis, AAᵀu = σ²u."""
    t = trial.tolerance
    for f in trial.pairs if t.decides else []:
        if not t.accuracy:
            yield from f.residuals(t.next)
        elif f.v is None:  # either residual implies ‖Aᵀu‖ ≥ σ
            evidence = {"right": f.held, "given": trial.values, **trial.tolerance.model.as_values}
            allowed = t.delta + t.top * f.slack(f.u)
            yield worst(f"σ above what {f.u.name} holds", (f.s - f.held).clip(min=0), allowed, **evidence)
        elif f.folded and f.orthonormality(f.folded).margin > 1:  # only folding in excuses that
            yield f.residual(f.folded)
        else:
            yield min(f.residuals(t.next), key=lambda measurement: measurement.margin)


@check(
    "factors.vectors",
    "δ for the smallest matrix, plus half the vector's own length",
    stage=Stage.DOCUMENTS,
    symptom="some terms or documents get wrong vectors",
)
def vectors(trial: Trial) -> Measurements:
    """No document or term has a vector that is lost or wholly wrong, however short it is beside σ₁."""
    for f in trial.pairs:
        if f.v and f.folded and trial.tolerance.decides:
            kind, image = ("document", f.atu) if f.folded is f.v else ("term", f.av)
            known = np.isfinite(f.folded.lost + f.s)
            right = image * known
            given = f.folded.vectors * f.s * known
            size = np.maximum(lengths(right, 1), lengths(given, 1))
            # An approximate solver may be far off on the side that it does not keep, but not exactly zero.
            errors = lengths(right - given, 1) * (~given.any(axis=1) if trial.tolerance.accuracy else 1)
            allowed = f.rounding.noise + size / 2 + np.linalg.norm(np.where(known, f.folded.lost * f.s, 0))
            at = int((errors / allowed).argmax())
            evidence = {"right": right[at], "given": given[at], "exponent": trial.case.exponent, "unit": size[at]}
            yield worst(f"the vector of {kind} {at + 1}, times Σ", errors[at], allowed[at], **evidence)


@check(
    "factors.coverage",
    "a millionth of what the matrix gives",
    stage=Stage.DOCUMENTS,
    families=LADDERS,
    symptom="terms or documents are lost",
)
def coverage(trial: Trial) -> Measurements:
    """Every term and document with a part in the first component has a vector. This holds at any accuracy."""
    f = trial.factors
    true = trial.truth
    t = trial.tolerance
    for of in f.bases if np.append(true.s, 0)[1] < 0.99 * t.top else []:
        kind, first = ("term", np.abs(true.u[:, 0])) if of.name == "U" else ("document", np.abs(true.vt[0]))
        required = first * t.top > 10 * t.model.noise
        lost = np.flatnonzero(required & (lengths(of.vectors, 1) < 1e-6 * first))
        if required.any() and np.isfinite(np.ravel(of.lost)[0]):
            given = f"{len(lost):,} have none, from {kind} {lost[0] + 1:,}" if len(lost) else ""
            yield holds(f"every {kind} has a vector", not len(lost), given=given)


@check("factors.subspace", "θ = δ/g (Wedin)", stage=Stage.DOCUMENTS, oracle=True)
def subspace(trial: Trial) -> Measurements:
    """U and V span the true kept spaces."""
    trial.exact()
    for of in trial.factors.bases:
        true = trial.truth.u if of.name == "U" else trial.truth.vt.T
        projected = of.vectors @ (of.vectors.T @ true)
        allowed = trial.tolerance.theta + 2 * trial.factors.slack(of).max()
        what = f"the true {of.name}, projected on the {of.name} given"
        yield worst(what, lengths(projected - true), allowed, right=true, given=projected)


@check("reconstruction.values", "δ + θσₖ₊₁ (Wedin); δ past the rank", stage=Stage.RECONSTRUCT, oracle=True)
def reconstruction(trial: Trial) -> Measurements:
    """UΣVᵀ, and `reconstruct()`, give the true matrix of rank k."""
    trial.exact()
    for name, given in _reconstructions(trial).items():
        right = trial.truth.reconstruction
        allowed = trial.tolerance.reconstruction
        yield worst(name, lengths(given - right), allowed, right=right, given=given, **trial.tolerance.model.as_values)


@check("reconstruction.optimal", "2√min(m, n) · δ (Eckart–Young, Mirsky)", stage=Stage.RECONSTRUCT, oracle=True)
def optimal(trial: Trial) -> Measurements:
    """The Frobenius error of the reconstruction is the least that rank k allows, also at a tie."""
    trial.exact()
    t = trial.tolerance
    s = trial.truth.s
    if len(s) < min(trial.case.matrix.shape):
        raise Unsupported("the oracle has only the leading values of so large a case")
    best = np.linalg.norm(s[trial.case.k :])
    allowed = 2 * len(s) ** 0.5 * t.delta if t.decides else inf
    for name, given in _reconstructions(trial).items():
        error = np.linalg.norm(trial.case.scaled - given)
        evidence = {"right": best, "given": error, **trial.tolerance.model.as_values}
        yield worst(f"Frobenius error of {name}", abs(error - best), allowed, **evidence)


@check(
    "reconstruction.consistent",
    "2δ, in proportion if its own product is larger than the matrix",
    stage=Stage.RECONSTRUCT,
)
def consistent(trial: Trial) -> Measurements:
    """`reconstruct()` is the subject's own UΣVᵀ, or its own UUᵀA."""
    answer = trial.answer
    t = trial.tolerance
    given = offered(answer.reconstruction, "reconstruct()")
    u = offered(answer.u, "u")
    candidates = [offered(answer.product, "s and documents"), u @ (u.T @ trial.case.scaled)]
    error = np.min([lengths(given - own).max() for own in candidates])
    evidence = {"right": candidates[0], "given": given, **trial.tolerance.model.as_values}
    growth = max(1.0, float(np.nan_to_num(lengths(candidates[0]).max() / (t.top or 1))))
    yield worst("reconstruct() against its own factors", error, 2 * t.delta * growth if t.decides else inf, **evidence)


def converged(trial: Trial) -> bool:
    """Whether the subject's triplets are true triplets of the matrix, though perhaps not the largest."""
    f = trial.factors
    t = trial.tolerance
    if f.v is None or not t.decides or np.isinf(f.v.lost).any():
        return False
    small = all(lengths(m.right - m.given).max() <= t.delta for m in f.residuals(t.next))
    return small and all(f.orthonormality(of).margin <= 1 for of in f.bases)


def left_out(trial: Trial) -> float:
    """‖(I − P)A‖₂, where P projects on the span of U."""
    f = trial.factors
    a = trial.case.scaled if f.u.name == "U" else trial.case.scaled.T
    if not np.isfinite(f.u.vectors).all():
        return inf
    q = np.linalg.qr(f.u.vectors)[0]
    if trial.case.cells < 100_000:
        return float(np.linalg.norm(a - q @ (q.T @ a), 2))
    from scipy.sparse import csr_array

    from oracles.corpus import Corpus
    from oracles.remainder import lanczos_bound

    return lanczos_bound(Corpus.of(csr_array(a)), q, lambda b: b.high <= 1.01 * b.low, 0).low


def _values(trial: Trial, allowed: Array | float) -> Measurement:
    given = offered(trial.answer.s, "s")
    right = trial.truth.s[: trial.case.k]
    errors = np.abs(np.sort(given)[::-1] - right)
    return worst("singular values", errors, allowed, right=right, given=given, **trial.tolerance.model.as_values)


def _reconstructions(trial: Trial) -> dict[str, Array]:
    if not trial.case.dense:
        raise Unsupported("the matrix is too large to be made dense")
    return offered(trial.answer.reconstructions or None, "reconstruct(), nor all three factors")
