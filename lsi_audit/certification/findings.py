"""Measure an index, and then decide."""

from dataclasses import dataclass, field, replace

import numpy as np

from lsi_audit.certification import accuracy, components, naming
from lsi_audit.certification.accuracy import Range
from lsi_audit.certification.damage import Damage
from lsi_audit.certification.floors import CEILING
from lsi_audit.certification.history import Past, history
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.noise import FEW
from lsi_audit.certification.rankings import Queries, rankings
from lsi_audit.certification.residuals import SURE, can_tell, has_a_codebook
from lsi_audit.certification.solving import Wanted, as_truth, solve
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.hits import Hits
from lsi_audit.model.mistakes import Diagnosis
from lsi_audit.model.tracing import FITS
from lsi_audit.model.updates import Update
from lsi_audit.records.certificate import Missed, Outcome, Rankings, Service, Verdict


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
    past: Past | None = None
    doubt: str = ""  # why it can be called neither wrong nor approximate
    missed: Missed | None = None  # None where the damage leaves nothing worth measuring
    named: list[Diagnosis] = field(default_factory=list)  # the mistakes of the catalogue that it shows

    @property
    def error(self) -> float | None:
        """At most."""
        return accuracy.largest(self.errors)[1] if self.errors else max(self.value_errors, default=None)


def decide(found: Findings) -> tuple[Verdict, str]:
    """The table of verdicts in docs/certify.md."""
    if found.damage:
        return "wrong", found.damage.cause
    if found.doubt:
        return "undecided", found.doubt
    if found.converged and found.complete and found.precise and found.faithful:
        return "exact", "it is the truncated SVD of the corpus, to rounding"
    if found.converged and found.complete is None:
        return ("undecided", "its components are exact, but a larger component could not be ruled out")
    if not found.errors:
        return ("undecided", "it is not shown to be exact, and the true values could not be certified to measure it")
    if found.converged and found.complete and found.precise:
        return ("approximate", f"its factors are exact to rounding, but cosines are off by over {CEILING:g}")
    return "approximate", "it is not the exact SVD of the corpus"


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
    for_users = found.rankings and (found.rankings.served or found.rankings.overlap)
    if least_overlap is not None and for_users:
        passes["overlap"] = reaches(for_users.mean)
    elif least_overlap is not None and verdict == "approximate":
        passes["overlap"] = None
    if service:
        reached = for_users or service.overlap  # at a tie there is only its index to go by
        tolerated = service.tolerable and reached is not None and reaches(reached.mean)
        passes["service"] = None if service.verdict == "undecided" else service.verdict == "exact" or tolerated
    return {name: "undecided" if x is None else "pass" if x else "fail" for name, x in passes.items()}


def unmeasured(damage: Damage | None, named: list[Diagnosis]) -> Findings:
    return Findings(_by_its_name(damage, named), named=named)


def measure(
    seen: Inspection,
    queries: Queries | None,
    most_error: float | None,
    scaling: float,
    top: int,
    served: list[Hits] | None = None,
) -> Findings:
    """Nothing is solved if the index's own residuals show it to be exact."""
    ceiling = min(most_error or CEILING, CEILING)
    precise = accuracy.precise(seen, ceiling)
    named = [] if precise and seen.converged else naming.in_an_inspected_index(seen)
    if named and named[0].mistake in (mistakes.TRANSPOSED, mistakes.WEIGHTED):
        return unmeasured(None, named)
    past = None if named and named[0].mistake.stage is Stage.FIT else history(seen)
    if past and queries is None:
        queries = Queries.sampled(seen.corpus, seen.seed)
    sound = seen.converged and bool(seen.complete)
    faithful = sound and accuracy.faithful(seen)
    is_plainly_exact = sound and precise and faithful
    truth = None if is_plainly_exact else solve(seen, Wanted(most_error, ceiling, queries is not None or sound))
    standard = as_truth(seen) if is_plainly_exact else truth
    findings = Findings(
        damage=_by_its_name(components.damage(seen, truth, past), named),
        converged=seen.converged,
        complete=seen.complete if seen.converged else None,
        precise=precise,
        faithful=faithful,
        rankings=rankings(seen, standard, queries, scaling, top, served) if standard and queries else None,
        past=past,
        doubt=_doubt(seen, past),
        missed=truth.missed if truth else seen.missed,
        named=named,
    )
    if truth is None:
        is_bounded = sound and not findings.damage
        return replace(findings, value_errors=accuracy.bounded_errors(seen, ceiling) if is_bounded else [])

    probed = rankings(seen, truth, Queries.probes(seen), scaling, top) if sound and not faithful else None
    if cosine_errors := [ranked.worst_cosine_error for ranked in (findings.rankings, probed) if ranked]:
        faithful = max(cosine_errors) <= CEILING
    elif not faithful:  # at a tie there are no true cosines, but each vector must still fit its own term or document
        faithful = not any(side.off.any() for sides in seen.sides for side in sides)
    errors = accuracy.errors(seen, truth)
    return replace(
        findings,
        precise=accuracy.largest(errors)[1] <= ceiling,
        faithful=faithful,
        errors=errors,
        value_errors=accuracy.value_errors(seen, truth)[0].tolist(),
        vector_errors=accuracy.vector_errors(seen, truth).tolist(),
    )


def _by_its_name(damage: Damage | None, named: list[Diagnosis]) -> Damage | None:
    """A named mistake is damage, and goes before what a rule saw of it. Only a sketch's own vectors are not."""
    if not named or named[0].mistake is mistakes.NOT_PROJECTED:
        return damage
    mistake = named[0].mistake
    if damage and damage.stage.place < mistake.stage.place and damage.advice:
        return damage
    is_of_the_matrix = mistake in (mistakes.TRANSPOSED, mistakes.WEIGHTED)
    detail = damage.cause if damage and not is_of_the_matrix else named[0].detail
    return Damage(mistake.stage, f"{mistake.name}: {detail}" if detail else mistake.name, advice=named[0].advice)


def _doubt(seen: Inspection, past: Past | None) -> str:
    if seen.index.doubtful:
        return (
            f"its {seen.index.doubtful[0]} has the shape of the documents' vectors, but does not look like them. "
            "If that is what it holds, name it documents, and if not, leave it out"
        )
    has_changed = past is not None and past.update is Update.CHANGED
    for name, (documents, terms) in zip(seen.pairs, seen.sides if seen.pairs else [], strict=True):
        is_far = np.median(np.nan_to_num(documents.turn)) > FITS
        is_unexplained = documents.off.mean() > FEW and terms.off.any() and not has_a_codebook(seen, name)
        if is_unexplained and (has_changed or is_far) and not can_tell(seen, SURE):
            return (
                "its stored vectors are not the documents' projections, and with so few documents for each "
                "component, another weighting cannot be told from a quantiser's noise"
            )
    return ""
