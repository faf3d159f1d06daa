"""From what was found to the record of a certificate."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from lsi_audit.certification.accuracy import largest
from lsi_audit.certification.bounds import bounds
from lsi_audit.certification.findings import decide, outcomes
from lsi_audit.certification.inspection import Inspection
from lsi_audit.certification.judging import Judged
from lsi_audit.certification.request import Request
from lsi_audit.certification.residuals import can_tell
from lsi_audit.certification.storage import Stored
from lsi_audit.core.case import shift
from lsi_audit.core.stages import Stage
from lsi_audit.model import mistakes
from lsi_audit.model.updates import AS_DRIFT, Update
from lsi_audit.records.certificate import Certificate, Drift, Finding, Outcome, Verdict, Worst
from lsi_audit.records.environment import command, environment, now

SINGLE_ERRORS = (1e-9, 1e-5)  # those that float32 would leave in an index
# By the type of the model, or for any
FIXES = {
    mistakes.APPROXIMATE: {
        "TruncatedSVD": 'Raise n_iter, or use the exact solver: algorithm="arpack".',
        "LsiModel": "Raise power_iters and extra_samples.",
        "": "Give it more power steps (n_iter, power_iters), or use an exact solver such as svds.",
    },
    mistakes.ROUNDED: {"": "Store it with more digits or bits."},
    mistakes.SINGLE: {"": mistakes.SINGLE.advice},
}


def issued(judged: Judged, request: Request, **provenance: Any) -> Certificate:
    found = judged.findings
    verdict, index_cause = decide(found)
    past = found.past if verdict != "exact" else None
    if past and past.update is Update.CHANGED and verdict != "approximate":  # damage to U looks the same
        past = None
    if past and verdict == "approximate":
        index_cause = past.told(judged.corpus.shape[1])
    decided = outcomes(found, judged.service, request.accuracy, request.overlap)
    findings = list(_findings(judged, request, verdict, index_cause, decided))
    return Certificate(
        verdict=verdict,
        exit_code=_exit_code(decided),
        cause=findings[0].cause if findings else index_cause,
        stage=findings[0].stage if findings else None,
        findings=findings,
        index_cause=index_cause,
        outcomes=decided,
        error=found.error,
        least_error=largest(found.errors)[0] if found.errors else None,
        errors={name: high for name, (_, high) in found.errors.items()},
        accuracy=request.accuracy,
        least_overlap=request.overlap,
        shape=judged.corpus.shape,
        k=len(judged.index.s),
        precision=judged.index.precision,
        seed=request.seed,
        rankings=found.rankings,
        service=judged.service,
        drift=Drift(AS_DRIFT[past.update], past.first) if past else None,
        damaged=found.damage.names if found.damage else {},
        value_errors=found.value_errors,
        vector_errors=found.vector_errors,
        notes=[*judged.notes, *_notes(judged, verdict, request)],
        environment=environment(),
        created=now(),
        command=command(),
        **_evidence(judged),
        **provenance,
    )


def _exit_code(decided: dict[str, Outcome]) -> int:
    if "fail" in decided.values():
        return 1
    return 3 if "undecided" in decided.values() else 0


def _findings(
    judged: Judged, request: Request, verdict: Verdict, index_cause: str, decided: dict[str, Outcome]
) -> Iterator[Finding]:
    """What fails, by stage. A sketch's own vectors are named even where they pass, as queries do not match them."""
    found = judged.findings
    stages = []
    if found.damage:
        stages.append(found.damage.stage)
        yield Finding(found.damage.stage, found.damage.cause, found.damage.advice)
    elif verdict == "approximate" and (decided["index"] == "fail" or _costs_the_overlap(judged, request, decided)):
        inexact = _inexact(judged, index_cause)
        stages.append(inexact.stage)
        yield inexact
    later = [diagnosis for diagnosis in found.named if diagnosis.mistake.stage not in stages]
    service = judged.service
    if service and decided["service"] == "fail" and not stages:
        yield Finding(service.stage, service.cause, service.advice)
        service = None
    for diagnosis in later:
        yield Finding(diagnosis.mistake.stage, diagnosis.name_on_one_matrix, diagnosis.advice)
    if service and decided["service"] == "fail":
        yield Finding(service.stage, service.cause, service.advice)


def _costs_the_overlap(judged: Judged, request: Request, decided: dict[str, Outcome]) -> bool:
    """Not if the index would do, and the service makes a mistake."""
    rankings = judged.findings.rankings
    own = rankings.overlap if rankings else None
    would_do = own is not None and own.mean >= (request.overlap or 0)
    is_mistaken = judged.service is not None and judged.service.verdict == "wrong"
    return decided.get("overlap") == "fail" and not (would_do and is_mistaken)


def _inexact(judged: Judged, index_cause: str) -> Finding:
    """What an audit calls an index that is not exact and has no damage."""
    seen = judged.seen
    assert seen
    if judged.findings.past:
        return Finding(Stage.ADD, index_cause, "Fit it again on the corpus as it is now.")
    is_fit_exact = max(seen.drift.max(), abs(seen.alone.held - seen.s).max()) <= seen.rounding.delta
    stage = Stage.DOCUMENTS if is_fit_exact and seen.pairs and not seen.converged else Stage.FIT
    blurs = [seen.blurs[name] for name in (["u", "s"] if stage is Stage.FIT else seen.pairs)]
    is_single = judged.index.precision == "float64" and blurs[0].relative == 2.0**-24  # it has float32's bits
    is_rounded = any(blur.absolute > 1e-14 or blur.relative > 10 * seen.rounding.format.eps for blur in blurs)
    if stage is Stage.FIT and (_is_rougher_than_its_storage(seen) or not (is_single or is_rounded)):
        mistake = mistakes.APPROXIMATE
    elif is_single:
        mistake = mistakes.SINGLE
    elif is_rounded:
        mistake = mistakes.ROUNDED
    else:
        return Finding(stage, index_cause)
    return Finding(stage, f"{mistake.name}: {index_cause}", FIXES[mistake].get(judged.kind, FIXES[mistake][""]))


def _is_rougher_than_its_storage(seen: Inspection) -> bool:
    """Rounding moves a singular vector by some η, which AAᵀ − σ²I turns into a residual of at most σ₁²η."""
    top = seen.rounding.top
    moved = seen.blurs["u"].of_unit(seen.corpus.shape[0]) + seen.rounding.relative
    return bool(seen.alone.outside.max() > 2 * top**2 * moved)


def _notes(judged: Judged, verdict: Verdict, request: Request) -> Iterator[str]:
    found = judged.findings
    if judged.was_asked and found.rankings is None:
        if found.errors or verdict == "exact":
            yield "The queries were not compared: the cut is at a tie, so there is no one true ranking."
        else:
            yield "The queries were not compared: the index could not be measured."
    if request.has_service and not judged.service:
        yield "The service was not judged, as the index is too damaged to rank with."
    if found.past and found.past.update is Update.STALE:
        yield "If the other documents were folded in, give the stored vectors too, and it is approximate."
    if verdict == "approximate" and judged.seen and not can_tell(judged.seen):
        yield "With so few documents for each component, vectors of another weighting cannot be told from noise."
    low, high = SINGLE_ERRORS
    if verdict == "approximate" and judged.index.precision == "float64" and low < (found.error or 0) < high:
        yield "If it was computed or saved with about 7 digits, pass --precision float32."


def _evidence(judged: Judged) -> dict[str, Any]:
    index = judged.index
    seen = judged.seen
    missed = judged.findings.missed
    if seen is None or missed is None:
        unchecked = [*index.documents, *index.unchecked]
        return {"smallest_value": None, "bounds": [], "missed": None, "checked": ["u", "s"], "unchecked": unchecked}
    least, hidden = shift([missed.found, missed.hidden], seen.corpus.exponent).tolist()
    worst = [
        Worst(side.kind, side.axis.name(int(side.relative.argmax())), float(side.relative.max()))
        for sides in seen.sides
        for side in sides
    ]
    unchecked = index.unchecked if index.documents else [*index.unchecked, "document vectors, as none were given"]
    return {
        "smallest_value": float(index.s[-1]),
        "bounds": bounds(seen, missed),
        "missed": replace(missed, found=least, hidden=hidden),
        "worst": worst,
        "checked": [
            "u",
            "s",
            *(f"{name}, read as {how}{_units(seen.index.documents[name])}" for name, how in seen.conventions.items()),
        ],
        "unchecked": unchecked,
    }


def _units(stored: Stored) -> str:
    if not stored.is_decoded:
        return ""
    return ", on a grid for each component" if np.ndim(stored.scale) else f", times {1 / stored.scale:.4g}"
