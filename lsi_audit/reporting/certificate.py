"""A certificate in words, and as files. Each format is drawn from the record alone."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from pathlib import Path

from lsi_audit.files import storage
from lsi_audit.records.certificate import Certificate, Overlap
from lsi_audit.reporting import stages
from lsi_audit.reporting.answer import WORDS
from lsi_audit.reporting.pages import render

MARK = "lsi-audit-certificate"
FILES = ["certificate.json", "certificate.html", "certificate.md", "certificate.xml"]
FRAGILE = 0.002  # a gap at the cut, relative to σₖ
SHOWN = 3  # queries, in the terminal


def check_directory(directory: Path) -> None:
    storage.check_ours(directory, FILES, MARK)


def withdraw(directory: Path) -> None:
    storage.withdraw(directory, FILES, MARK)


def write(certificate: Certificate, directory: Path) -> None:
    context = {
        "certificate": certificate,
        "lines": lines(certificate, 0),
        "outcome": _outcome(certificate, 0),
        "evidence": _evidence(certificate, in_full=True),
        "overlaps": overlaps(certificate),
        "at_most": at_most,
    }
    files = {directory / name: render(name, **context) for name in FILES[1:]}
    storage.write(files | {directory / FILES[0]: storage.dumps(certificate)})


def overlaps(c: Certificate) -> dict[str, Overlap]:
    found = {
        "what users get against the truth": c.rankings.served if c.rankings else None,
        "the index against the truth": c.rankings.overlap if c.rankings else None,
        "the service against its index": c.service.overlap if c.service else None,
    }
    return {name: overlap for name, overlap in found.items() if overlap}


def opening(c: Certificate) -> str:
    """As the exit code says, with one sentence on what users get."""
    hits = c.rankings and (c.rankings.served or c.rankings.overlap)
    service = c.service
    if c.verdict in ("wrong", "undecided"):
        state = "is wrong" if c.verdict == "wrong" else "could not be judged"
        said = f"the index {state}: {c.index_cause or c.cause}"
    elif service and c.outcomes.get("service") != "pass" and not (service.tolerable and c.least_overlap):
        said = f"the service is {service.verdict}: {service.cause}"
    elif c.outcomes.get("overlap") == "undecided":
        said = "the overlap could not be measured, as at a tie between the last value kept and the next"
    elif c.outcomes.get("index") == "fail" and c.error is not None:
        limit = f"over the accuracy of {c.accuracy:g}" if c.accuracy else "and no error was allowed"
        said = f"the index has a relative error of up to {at_most(c.error)}, {limit}"
    elif hits and (c.least_overlap or c.verdict != "exact"):
        said = f"users get {at_least(round(100 * hits.mean, 10), 3)}% of the true top {hits.top}"
        said += f", where {100 * c.least_overlap:g}% was asked for" if c.least_overlap else ""
    elif c.verdict == "exact":
        said = "the index is the truncated SVD of its corpus, to rounding"
    else:
        said = "the index is approximate" + (f", with a relative error of up to {at_most(c.error)}" if c.error else "")
    if c.exit_code == 0 and service and service.verdict == "wrong":
        said += f", but the service makes a mistake ({service.cause})"
    return f"{WORDS[c.exit_code]}: {said}."


def lines(c: Certificate, shown: int = SHOWN) -> list[str]:
    """The verdicts first, then what users would see, and then what a reader needs in order to weigh it."""
    return [opening(c), *_outcome(c, shown), *_evidence(c, in_full=False)]


def _outcome(c: Certificate, shown: int) -> list[str]:
    cause = c.index_cause or c.cause
    found = [] if c.verdict in ("wrong", "undecided") else [f"The index is {c.verdict}: {cause}."]
    if c.service:
        is_advised = any(finding.cause == c.service.cause for finding in c.findings)
        advice = "" if is_advised else c.service.advice
        found.append(f"The service is {c.service.verdict}: {c.service.cause}. {advice}".rstrip())
    for finding in c.findings:
        what = "" if finding.cause in (cause, c.cause) else f": {finding.cause}"
        found.append(f"Look at the stage {finding.stage}{what}. {finding.advice}".rstrip())
    for kind, names in c.damaged.items():
        if len(names) > 10:
            found.append(
                f"The damaged {kind}s are {', '.join(names[:10])}, and more: certificate.json names {len(names):,}."
            )
        elif len(names) > 1:
            found.append(f"The damaged {kind}s are {', '.join(names)}.")
    if c.drift and c.error is not None:
        kept = f", and keeps {c.rankings.overlap.mean:.1%} of its hits" if c.rankings and c.rankings.overlap else ""
        found.append(f"Drift: against a refit on all the documents, it has an error of {at_most(c.error)}{kept}.")
    return [*found, *_errors(c), *_rankings(c, shown), *c.notes]


def _errors(c: Certificate) -> list[str]:
    if c.error is None:
        return []
    if not c.vector_errors:
        return [f"The relative error of each of the first {len(c.value_errors)} values is at most {at_most(c.error)}."]
    worst = c.value_errors.index(max(c.value_errors)) + 1
    first, *others = (
        f"{at_most(error)} in {name}" for name, error in (c.errors or {"a singular value": c.error}).items()
    )
    listed = ", ".join([f"{first} (component {worst})", *others])
    found = [f"The relative errors are {listed}."]
    if c.least_error is not None and c.least_error < c.error * (1 - 1e-4):
        bracket = f"between {at_least(c.least_error, 3)} and {at_most(c.error, 3)}"
        found = [f"The relative error is {bracket}: at most {listed}."]
    if c.verdict == "approximate" and c.accuracy:
        found.append(f"That is {'within' if c.error <= c.accuracy else 'outside'} the accuracy of {c.accuracy:g}.")
    elif c.verdict == "approximate" and c.least_overlap is None:
        found.append(f"To accept it, pass --accuracy {at_most(c.error)} or more, or an --overlap.")
    return found


def _rankings(c: Certificate, shown: int) -> list[str]:
    found = []
    if r := c.rankings:
        asked = f"{r.queries:,} {'documents as queries' if r.sampled else 'queries'}"
        top = "ten" if not r.overlap or r.overlap.top == 10 else r.overlap.top
        undefined = f" {r.undefined:,} have no part in the kept space." if r.undefined else ""
        found.append(
            f"In the index, with scaling {r.scaling:g}, the top {top} "
            f"changes for {r.changed_top_tens:,} of {asked}, and the worst cosine error is "
            f"{r.worst_cosine_error:.2g}.{undefined}"
        )
        outcome = c.outcomes.get("overlap")
        found += _overlap("of what users get with the true top", r.served, outcome, c.least_overlap, shown)
        if r.served:
            found += _overlap("of the index alone with the true top", r.overlap, None, None, 0)
        else:
            found += _overlap("with the true top", r.overlap, outcome, c.least_overlap, shown)
        if r.gap is not None and r.gap < FRAGILE:
            found.append(
                f"The true ranking is fragile, as the cut is nearly a tie: σₖ is only {100 * r.gap:.2g}% above σₖ₊₁. "
                "A change of that size in the corpus could swap them, so another k may serve better."
            )
    if s := c.service:
        is_gated = s.tolerable and not (r and r.served)
        outcome = c.outcomes["service"] if is_gated else None
        found += _overlap("of the service with its index's top", s.overlap, outcome, c.least_overlap, shown * is_gated)
    return found


def _overlap(what: str, overlap: Overlap | None, outcome: str | None, least: float | None, shown: int) -> list[str]:
    if overlap is None:
        return []
    mean = at_least(round(overlap.mean, 12), 3)  # a mean of tenths is off in its last bits
    gate = (
        f" That is {'enough for' if outcome == 'pass' else 'short of'} --overlap {least:g}."
        if outcome and least
        else ""
    )
    return [f"The overlap {what} {overlap.top} is {mean} on average, and {at_least(overlap.worst)} at worst.{gate}"] + [
        f"  Query {x.query} gains {', '.join(x.gained[:10]) or 'nothing'} and loses {', '.join(x.lost[:10])}."
        for x in overlap.changed[:shown]
    ]


def _evidence(c: Certificate, in_full: bool) -> list[str]:
    """A summary has only what its verdict rests on."""
    found = []
    if c.missed and c.smallest_value is not None and (in_full or c.verdict != "approximate"):
        how = "proved by a shifted Cholesky test"
        if c.missed.method == "Lanczos":
            how = f"by {c.missed.steps} Lanczos steps, wrong with probability at most {c.missed.failure_probability:g}"
        ratio = f" = {at_most(c.missed.hidden / c.smallest_value, 6)} σₖ" if c.smallest_value else ""
        found.append(
            f"The index leaves out a direction of size {at_least(c.missed.found, 6)}, "
            f"and σₖ is {c.smallest_value:.6g}. "
            f"Nothing above {at_most(c.missed.hidden, 6)}{ratio} can hide: {how}."
        )
    if c.worst and (in_full or c.verdict == "wrong"):
        worst_vectors = ", and ".join(f"{w.kind} {w.name} by {w.error:.2g}" for w in c.worst)
        found.append(f"Against their own lengths, the vectors that are most off are {worst_vectors}.")
    if c.checked:
        unchecked = f" Not checked: {', '.join(c.unchecked)}." if c.unchecked else ""
        found.append(f"Checked: {'; '.join(c.checked)}.{unchecked}")
    if c.passes:
        found.append(f"It took {c.passes} passes over the corpus.")
    return found


def at_most(bound: float, digits: int = 2) -> str:
    """An upper bound, rounded up so that it stays one."""
    return _rounded(bound, ROUND_CEILING, digits)


def at_least(bound: float, digits: int = 2) -> str:
    """A lower bound, rounded down."""
    return _rounded(bound, ROUND_FLOOR, digits)


def _rounded(number: float, rounding: str, digits: int) -> str:
    # From its shortest decimal form, so that 0.9 stays 0.9.
    rounded = Context(digits, rounding).create_decimal(repr(float(number)))
    return f"{float(rounded):.{digits}g}"


def summary(certificate: Certificate) -> str:
    first, *rest = lines(certificate)
    table = [f"  {line}" for line in stages.as_text(stages.of_certificate(certificate))]
    return "\n".join([first, "", *table, "", *rest])
