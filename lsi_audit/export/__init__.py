"""`lsi-audit export`: cases of the audit, with their answers and tolerances written out."""

import json
from collections.abc import Callable
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.truth import Truth, solve, trivially_zero
from lsi_audit.checks.cosines import required, true_cosines
from lsi_audit.core.case import Array, Case, shift, within
from lsi_audit.core.factors import basis
from lsi_audit.core.progress import Progress
from lsi_audit.diagnosis.severity import HIGH, LOW, realistic
from lsi_audit.files import storage
from lsi_audit.model.subject import Precision, Subject
from lsi_audit.records.vectors import Tolerances, Vector, Vectors
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.trial import MAX_ENTRIES, Trial, everyday, in_range

SCALINGS = (0, 0.5, 1)
SMALL = 600  # cells, beyond which a case has no reconstruction and two queries
FILES = ["vectors.json", "vectors.schema.json"]


def export(directory: Path, progress: Progress = lambda stage, total: None) -> int:
    """Write the files, and give the number of cases. scripts/choose_vectors.py chose them."""
    storage.check_ours(directory, FILES[:1], "lsi-audit-vectors")
    storage.check_ours(directory, FILES[1:], "$defs/Vectors")
    chosen = json.loads(resources.files(__name__).joinpath("chosen.json").read_text("utf-8"))
    cases = []
    for family, number, finds in chosen:
        cases.append(vector(family, number, finds))
        progress("solving", len(chosen))
    found = Vectors(generator=f"lsi-audit {metadata.version('lsi-audit')}", cases=[case for case in cases if case])
    # A line for each case
    text = msgspec.json.encode(found).decode().replace('{"id":', '\n{"id":') + "\n"
    schema = resources.files("lsi_audit").joinpath("schemas/vectors.json").read_text("utf-8")
    storage.write({directory / FILES[0]: text, directory / FILES[1]: schema})
    return len(found.cases)


@np.errstate(all="ignore")
def vector(family: str, number: int, finds: str) -> Vector | None:
    """None if a sound implementation could overflow on that case, or nothing about it is decided."""
    case = FAMILIES[family].sample(0, number)
    ordinary = [within(query, LOW, HIGH) for query in case.queries]
    if within(case.entries, LOW, HIGH) and family != "queries" and any(ordinary):
        # so that it has one severity
        case = Case(case.matrix, case.k, case.queries[ordinary][: 4 if case.cells <= SMALL else 2], case.form)
    truth = solve(case, compare=False, quick=case.form is None and case.cells > SMALL)[0]
    formats: list[Precision] = ["float64", "float32"]
    trials = {
        form: [
            Trial.of_outcome(Subject("any", _unused, scaling=p, precision=form), case, truth, Answer(p))
            for p in SCALINGS
        ]
        for form in formats
    }
    tolerances = {form: _tolerances(some) for form, some in trials.items() if _holds(some[0])}
    if "float64" not in tolerances:
        return None
    plain = all(map(everyday, case.queries)) and case.cells <= MAX_ENTRIES
    whole = tolerances["float64"].reconstruction is not None
    return Vector(
        id=f"{family}-{number}",
        finds=finds,
        severity="wrong" if all(realistic(case, truth, query) for query in case.queries) else "extreme",
        may_refuse=not (plain and trials["float64"][0].ordinary),
        matrix=case.matrix.tolist(),
        k=case.k,
        queries=case.queries.tolist(),
        values=shift(truth.s[: case.k], case.exponent).tolist(),
        reconstruction=shift(truth.reconstruction, case.exponent).tolist() if whole else None,
        cosines={f"{x.tolerance.p:g}": np.nan_to_num(true_cosines(x)).tolist() for x in trials["float64"]},
        tolerances={str(form): found for form, found in tolerances.items()},
    )


def _holds(trial: Trial) -> bool:
    t = trial.tolerance
    return in_range(trial.case.entries, t.format) and t.decides and not t.huge_matrix


def _tolerances(trials: list[Trial]) -> Tolerances:
    """The audit's, as if either basis were folded in. A bound on a column's length holds for its entries."""
    case = trials[0].case
    truth = trials[0].truth
    t = trials[0].tolerance
    s = truth.s[: case.k]
    slack = basis("U", truth.u, s, 0, t.model, null=s <= truth.error).slack
    whole = t.reconstruction if case.cells <= SMALL else np.inf
    return Tolerances(
        values=_bounds(shift(t.delta, case.exponent)),
        orthonormality=_bounds(t.rounding / 2 + slack),
        residuals=_bounds(shift(t.delta + t.top * slack, case.exponent)),
        reconstruction=_bounds(shift(whole, case.exponent)),
        cosines={f"{trial.tolerance.p:g}": _bounds(_cosines(trial, truth)) for trial in trials},
    )


def _cosines(trial: Trial, truth: Truth) -> Array:
    """Where a cosine is required, or is known not to exist."""
    case = trial.case
    t = trial.tolerance
    zero = truth.zero if t.theta < np.inf else trivially_zero(case) & ~case.queries.any(axis=1, keepdims=True)
    allowed = np.where(
        zero, t.cosine_rounding, np.where(required(trial, truth.parts, truth.vt), t.true_cosines, np.inf)
    )
    usable = [in_range(query, t.format) for query in case.queries] & ~t.huge_queries(t.format)
    return np.where(usable[:, None], allowed, np.inf)


def _bounds(bounds: Array) -> Any:
    """Rounded up to three digits, and None where there is none."""
    rounded: Callable[[Array], Any] = np.vectorize(
        lambda x: float(f"{x * 1.005:.3g}") if x < np.inf else None, [object]
    )
    return rounded(bounds).tolist()


def _unused(*_: Any) -> None:
    """The tolerances need a subject's claims, and no answer."""
