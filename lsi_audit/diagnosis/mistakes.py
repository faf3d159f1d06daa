"""Known mistakes. Each is a hypothesis about the answer given, and is named only if the numbers bear it out."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product

import numpy as np

from lsi_audit.checks import Check, answers, declared, factors, queries, search, updates
from lsi_audit.checks import cosines as scores
from lsi_audit.checks.cosines import true_cosines
from lsi_audit.checks.factors import converged
from lsi_audit.core.case import Array, cosines, lengths, shift
from lsi_audit.core.errors import Broken, Malformed, Refusal, Unsupported
from lsi_audit.diagnosis.queries import NO_IDF, REFITTED, Diagnosis, misweighted, refitted, stale
from lsi_audit.model.members import members
from lsi_audit.trial.trial import Trial, called, offered

SCALE = "it depends on scale"
# On some cases the first mistake looks like the second.
BRINGS = {
    "the smallest triplets": "a skipped component",
    "a squared condition number": SCALE,
    "mixed scalings": "another scaling",
    "small coordinates dropped": SCALE,
    REFITTED[0]: NO_IDF[0],
}
Hypothesis = Callable[[Trial, Check], Diagnosis | None]


def diagnose(trial: Trial, failed: Check) -> Diagnosis | None:
    """The first known mistake that explains the failure of that check."""
    for checks, hypothesis in HYPOTHESES:
        if failed in checks and trial.case.dense:
            with suppress(Unsupported, Refusal, Malformed, Broken):
                if found := hypothesis(trial, failed):
                    return found
    return None


def _other_values(trial: Trial, _: Check) -> Diagnosis | None:
    s, true, k, t = (np.sort(offered(trial.answer.s, "s"))[::-1], trial.truth.s, trial.case.k, trial.tolerance)
    if _match(s, true[:k], t.delta):
        return None
    if s.all() and converged(trial):
        missing = int(np.argmax(true[:k] - s > t.delta)) + 1
        if 1 < k < len(true) - 1 and _match(s, true[-k:], t.delta):
            return ("the smallest triplets", "These are the k smallest. Sort by value before you truncate.")
        return "a skipped component", (
            f"Every triplet is a true one, but component {missing} is missing. Check the sort and the slice; "
            "a single-vector Lanczos method can miss a repeated value, where a block method does not."
        )
    if s.all() and _match(s**2, true[:k] ** 2, 2 * t.delta * t.top) and t.last < 1e-3 * t.top:
        return "a squared condition number", (
            "σ² is right to rounding but small σ are not, as when AᵀA or AAᵀ is formed. Factor A itself."
        )
    return None


def _unpaired_signs(trial: Trial, _: Check) -> Diagnosis | None:
    image, scaled = (trial.factors.atu, offered(trial.factors.v, "u or documents").vectors * trial.values)
    signs = np.sign((image * scaled).sum(axis=0))
    if (signs < 0).any() and _match(image, scaled * signs, 2 * trial.tolerance.delta):
        return ("unpaired signs", "A column of U was flipped without its row of Vᵀ, or the reverse. Flip both.")
    return None


def _other_scaling(trial: Trial, failed: Check) -> Diagnosis | None:
    truth, t, answer = trial.truth, trial.tolerance, trial.answer
    if failed in SCORES:
        # With one axis, or equal values, every scaling gives the same cosines.
        pairs = [
            (a, b)
            for a, b in product((-1, 0, 1, -0.5), (0, 1, 0.5))
            if _cosines_match(trial, cosines(truth.projections(a + 1), truth.documents(b)))
        ]
    else:
        given = lengths(offered(answer.projections, "project()").rows, 1)[0]
        # Its own U, if it has one, also serves at a tie.
        part = truth.parts[0] if answer.u is None else trial.case.scaled_queries[0] @ answer.u
        pairs = [
            (a, t.p)
            for a in (-1, 0, 1, -0.5)
            if (t.theta if answer.u is None else t.own_theta) < 1e-3
            and (right := lengths(part * truth.s[: len(part)] ** a)) > 0
            and abs(shift(given, (t.p - 1 - a) * trial.case.exponent) / right - 1) < 1e-6
        ]
    if not pairs or (t.p - 1, t.p) in pairs:
        return None
    a, b = next((pair for pair in pairs if pair[1] == t.p), pairs[0])
    found = f"Queries are scaled as Σ^{a:g}·Uᵀq and documents as Σ^{b:g}·Vᵀ."
    if b - a == 1:
        return ("another scaling", f"{found} That is scaling {b:g}, not {t.p:g}: use one scaling throughout.")
    return "mixed scalings", f"{found} Documents Σ^{b:g}·Vᵀ need queries Σ^{b - 1:g}·Uᵀq."


def _other_documents(trial: Trial, _: Check) -> Diagnosis | None:
    """Only for exact answers to this case, where row i of ΣᵇVᵀ has length σᵢᵇ."""
    exponent, p = trial.case.exponent, trial.tolerance.p
    rows = shift(lengths(offered(trial.answer.documents, "documents"), 1), p * exponent)
    fitting = [b for b in (p, 0, 1, 0.5) if _match(rows / shift(trial.values, exponent) ** b, np.ones(1), 1e-6)]
    if fitting and fitting[0] != p:
        return (
            "documents of another scaling",
            f"They are Σ^{fitting[0]:g}·Vᵀ, where the scaling is {p:g}. Claim --scaling {fitting[0]:g}.",
        )
    return None


def _dropped(trial: Trial, _: Check) -> Diagnosis | None:
    answer, t = trial.answer, trial.tolerance
    weighted = offered(answer.u, "u") * trial.values ** (t.p - 1)
    given = np.vstack([offered(answer.documents, "documents").T, offered(answer.projections, "project()").rows])
    own = np.vstack([trial.case.scaled.T, trial.case.scaled_queries]) @ weighted
    off = np.abs(given - own) > t.documents(t.own_theta) + 4 * t.own_theta * t.weight
    powers = np.append(np.full(trial.case.matrix.shape[1], t.p * trial.case.exponent), t.projection_exponents)
    if off.any() and not given[off].any() and (largest := np.abs(shift(own, powers[:, None]))[off].max()) < 1e-6:
        return "small coordinates dropped", (
            f"Coordinates up to {largest:.1e} are given as 0 and the others are right. Drop that cut-off."
        )
    return None


def _other_score(trial: Trial, _: Check) -> Diagnosis | None:
    true, x = true_cosines(trial), trial.truth.projections(trial.tolerance.p)
    documents = shift(trial.truth.documents(trial.tolerance.p), trial.tolerance.p * trial.case.exponent)
    candidates = {
        ("absolute cosines", "The sign of each cosine is lost. Do not take its absolute value."): np.abs(true),
        ("clipped cosines", "Negative cosines are given as 0. Keep their sign."): true.clip(min=0),
        ("cosine distances", "These are 1 − cosine. Return the cosine."): 1 - true,
        ("unnormalised documents", "Divide by each document's length too."): x / lengths(x, 1)[:, None] @ documents,
    }
    if _cosines_match(trial, true):
        return None
    return next((found for found, other in candidates.items() if _cosines_match(trial, other)), None)


def _noise(trial: Trial, _: Check) -> Diagnosis | None:
    given = offered(trial.answer.similarities, "similarities()").rows
    if (np.abs(given) > trial.tolerance.cosine_rounding)[trial.truth.zero].any():
        return "a score where there is no cosine", (
            "The query or the document has exactly no part in the kept space, so what was scored is rounding "
            "noise. Return None or 0 when that part is below about 25·max(m, n)·ε·σ₁/gap of the vector's length. "
            "Where that share is above 0.05, as at a tie, use √ε in its place."
        )
    return None


def _too_few(trial: Trial, _: Check) -> Diagnosis | None:
    values = called(members, trial.model).get("s")
    if values is not None and np.ndim(values) == 1 and 0 < len(values) < trial.case.k:
        return ("weak components dropped", "It returns fewer than k components, though the rank allows k. Keep all k.")
    return None


def _by_magnitude(trial: Trial, _: Check) -> Diagnosis | None:
    lists = [hits.scores for hits in offered(trial.answer.hits, "search()")]
    if all((np.diff(np.abs(x)) <= 1e-6).all() for x in lists) and any((np.diff(x) > 1e-3).any() for x in lists):
        return (
            "hits ranked by magnitude",
            "A score of −1 counts as high as 1. Sort by the score itself, in every shard too.",
        )
    return None


def _scale_dependent(trial: Trial, failed: Check) -> Diagnosis | None:
    case = trial.case
    tamed = trial.varied(case.scaled, case.scaled_queries)
    if max(abs(case.exponent), *np.abs(case.query_exponents)) < 8 or failed(tamed).status != "pass":
        return None
    if failed(trial.varied(case.matrix, case.queries)).status != "fail":
        return None
    return SCALE, (
        "It is right once the matrix and the query are scaled to about 1. "
        "Scale them so before you compute, and look for an absolute threshold or for squares that overflow."
    )


def _cosines_match(trial: Trial, right: Array) -> bool:
    """On the queries of everyday size, wherever the true cosine is well determined."""
    given = offered(trial.answer.similarities, "similarities()").rows
    usable = (trial.tolerance.true_cosines < 1e-3) & ~np.isnan(given)
    usable &= np.abs(trial.case.query_exponents)[:, None] < 20
    return bool(usable.any()) and _match(given[usable], right[usable], 100 * trial.tolerance.true_cosines[usable])


def _match(given: Array, right: Array, allowed: Array | float) -> bool:
    return bool((np.abs(given - right) <= allowed).all())


SCORES, QUERIES = declared(scores), declared(queries)
BASES = [factors.orthonormal, factors.residuals, factors.vectors, factors.subspace]
NUMERICAL = declared(factors) + QUERIES + SCORES
HYPOTHESES: list[tuple[list[Check], Hypothesis]] = [
    ([answers.given], refitted),
    ([answers.shape], _too_few),
    (declared(search), _by_magnitude),
    ([*QUERIES, *SCORES, *declared(search)], misweighted),
    ([updates.add, updates.merge], stale),
    ([scores.undefined], _noise),
    ([factors.values, factors.order, factors.complete, *BASES], _other_values),
    ([factors.residuals], _unpaired_signs),
    (BASES, _other_documents),
    ([factors.residuals, factors.vectors, scores.past_rank, *QUERIES], _dropped),
    ([*QUERIES, scores.values, scores.consistent], _other_scaling),
    (SCORES, _other_score),
    ([answers.finite, *NUMERICAL], _scale_dependent),
]
