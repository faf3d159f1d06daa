"""Measure an index, and then decide."""

from dataclasses import dataclass, field

from lsi_audit.certification import accuracy, causes
from lsi_audit.certification.accuracy import Range
from lsi_audit.certification.causes import Damage
from lsi_audit.certification.history import History, history
from lsi_audit.certification.inspection import CEILING, Inspection
from lsi_audit.certification.mixups import other_matrix
from lsi_audit.certification.rankings import Queries, rankings
from lsi_audit.certification.solving import Wanted, as_truth, solve
from lsi_audit.records.certificate import Outcome, Rankings, Service, Verdict


@dataclass(frozen=True)
class Findings:
    damage: Damage | None
    converged: bool = False  # every triplet is a true one to δ
    complete: bool | None = None  # nothing larger is left out
    precise: bool | None = None  # no value has a relative error above the ceiling
    faithful: bool | None = None  # and no cosine has
    errors: dict[str, Range] = field(default_factory=dict)
    value_errors: list[float] = field(default_factory=list)
    vector_errors: list[float] = field(default_factory=list)
    rankings: Rankings | None = None
    past: History | None = None
    doubtful: list[str] = field(default_factory=list)  # as `Index.doubtful`
    measured: bool = True  # False where the damage leaves nothing worth measuring

    @property
    def error(self) -> float | None:
        """At most."""
        return accuracy.largest(self.errors)[1] if self.errors else max(self.value_errors, default=None)


def decide(found: Findings) -> tuple[Verdict, str]:
    """The table of verdicts in docs/certify.md."""
    if found.damage:
        return "wrong", found.damage.cause
    if found.doubtful:
        return "undecided", (
            f"its {found.doubtful[0]} has the shape of the documents' vectors, but does not look like them. "
            "If that is what it holds, name it documents, and if not, leave it out"
        )
    if found.converged and found.complete and found.precise and found.faithful:
        return "exact", "it is the truncated SVD of the corpus, to rounding"
    if found.converged and found.complete is None:
        return ("undecided", "its triplets are true ones, but a larger component could not be ruled out")
    if not found.errors:
        return ("undecided", "it is not shown to be exact, and the true values could not be certified to measure it")
    if found.converged and found.complete and found.precise:
        return ("approximate", f"its triplets are true ones to rounding, but cosines are off by over {CEILING:g}")
    return "approximate", "its triplets are not true ones to rounding"


def outcomes(
    found: Findings, service: Service | None, most_error: float | None, least_overlap: float | None
) -> dict[str, Outcome]:
    """Of each thing that was asked. An index that is approximate passes by `--accuracy`, `--overlap` or both."""

    def reaches(mean: float) -> bool:
        # A mean of tenths is rounded
        return least_overlap is not None and mean >= least_overlap - 1e-12

    verdict = decide(found)[0]
    passes: dict[str, bool | None] = {"index": None if verdict == "undecided" else verdict == "exact"}
    if verdict == "approximate":
        passes["index"] = least_overlap is not None if most_error is None else (found.error or 0) <= most_error
    if least_overlap is not None and found.rankings and found.rankings.overlap:
        passes["overlap"] = reaches(found.rankings.overlap.mean)
    elif least_overlap is not None and verdict == "approximate":
        passes["overlap"] = None
    if service:
        tolerated = service.tolerable and service.overlap is not None and reaches(service.overlap.mean)
        passes["service"] = None if service.verdict == "undecided" else service.verdict == "exact" or tolerated
    return {name: "undecided" if x is None else "pass" if x else "fail" for name, x in passes.items()}


def measure(seen: Inspection, queries: Queries | None, most_error: float | None, scaling: float, top: int) -> Findings:
    """Nothing is solved if the index's own residuals show it to be exact."""
    if cause := causes.malformed(seen) or other_matrix(seen):
        return Findings(Damage(cause), measured=False)
    past = history(seen)
    if past and queries is None:
        queries = Queries.sampled(seen)
    ceiling = min(most_error or CEILING, CEILING)
    sound = seen.converged and bool(seen.complete)
    precise, faithful = accuracy.precise(seen, ceiling), sound and accuracy.faithful(seen)
    plain = sound and precise and faithful
    truth = None if plain else solve(seen, Wanted(most_error, ceiling, queries is not None or sound))
    damage = causes.damage(seen, truth, past)
    standard = as_truth(seen) if plain else truth
    asked = rankings(seen, standard, queries, scaling, top) if standard and queries else None
    complete = seen.complete if seen.converged else None
    if truth is None:
        bounded = accuracy.bounded_errors(seen, ceiling) if sound and not damage else []
        return Findings(
            damage, seen.converged, complete, precise, faithful, {}, bounded, [], asked, past, seen.index.doubtful
        )

    errors = accuracy.errors(seen, truth)
    tried = rankings(seen, truth, Queries.probes(seen), scaling, top) if sound and not faithful else None
    if compared := [ranked.worst_cosine_error for ranked in (asked, tried) if ranked]:
        faithful = max(compared) <= CEILING
    elif not faithful:  # at a tie there are no true cosines, but each vector must still fit its own term or document
        faithful = not any(side.unexplained.any() for sides in seen.sides for side in sides)
    return Findings(
        damage,
        seen.converged,
        complete,
        accuracy.largest(errors)[1] <= ceiling,
        faithful,
        errors,
        accuracy.value_errors(seen, truth)[0].tolist(),
        accuracy.vector_errors(seen, truth).tolist(),
        asked,
        past,
        seen.index.doubtful,
    )
