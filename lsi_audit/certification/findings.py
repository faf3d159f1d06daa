"""Measure an index, and then decide."""

from dataclasses import dataclass, field
from typing import Any

from lsi_audit.certification import accuracy, causes
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.certification.rankings import probes, rankings
from lsi_audit.records.certificate import Rankings, Verdict


@dataclass(frozen=True)
class Findings:
    damage: str | None
    converged: bool = False  # every triplet is a true one to δ
    complete: bool | None = None  # nothing larger is left out
    precise: bool | None = None  # no value has a relative error above the ceiling
    faithful: bool | None = None  # and no cosine has
    errors: dict[str, float] = field(default_factory=dict)
    value_errors: list[float] = field(default_factory=list)
    vector_errors: list[float] = field(default_factory=list)
    rankings: Rankings | None = None


def decide(found: Findings) -> tuple[Verdict, str]:
    """The table of verdicts in docs/certify.md."""
    if found.damage:
        return "wrong", found.damage
    if found.converged and found.complete and found.precise and found.faithful:
        return "exact", "it is the truncated SVD of the corpus, to rounding"
    if found.converged and found.complete is None:
        return "undecided", "its triplets are true ones, but a larger component could not be ruled out"
    if not found.errors:
        return "undecided", "it is not shown to be exact, and the true values could not be certified to measure it"
    if found.converged and found.complete and found.precise:
        return "approximate", f"its triplets are true ones to rounding, but cosines are off by over {CEILING:g}"
    return "approximate", "its triplets are not true ones to rounding"


def measure(seen: Inspection, queries: Any, ceiling: float) -> Findings:
    """The problem is solved afresh only for queries, or if the index's own residuals do not show it to be exact."""
    if cause := causes.malformed(seen):
        return Findings(cause)
    sound = seen.converged and bool(seen.complete)
    precise, faithful = accuracy.precise(seen, ceiling), accuracy.faithful(seen)
    truth = accuracy.solve(seen) if queries is not None or not (sound and precise and faithful) else None
    damage = causes.damage(seen, truth)
    if truth is None:
        bounded = accuracy.bounded_errors(seen) if sound and not damage else []
        return Findings(damage, seen.converged, seen.complete, precise, faithful, value_errors=bounded)

    errors = accuracy.errors(seen, truth)
    asked = None if queries is None else rankings(seen, truth, queries, seen.scaling)
    tried = rankings(seen, truth, probes(seen), seen.scaling) if sound and not faithful else None
    if compared := [ranked.worst_cosine_error for ranked in (asked, tried) if ranked]:
        faithful = max(compared) <= CEILING
    elif not faithful:  # at a tie there are no true cosines, but each vector must still fit its own term or document
        faithful = not any(side.unexplained.any() for sides in seen.sides for side in sides)
    return Findings(
        damage,
        seen.converged,
        seen.complete,
        max(errors.values()) <= ceiling,
        faithful,
        errors,
        accuracy.value_errors(seen, truth).tolist(),
        accuracy.vector_errors(seen, truth).tolist(),
        asked,
    )
