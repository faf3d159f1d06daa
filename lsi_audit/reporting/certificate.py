"""A certificate in words."""

from lsi_audit.records.certificate import Certificate


def lines(certificate: Certificate) -> list[str]:
    """The verdict first, and then what a reader needs in order to weigh it."""
    c, found = certificate, [f"{certificate.verdict.capitalize()}: {certificate.cause}."]
    if c.error is not None and c.vector_errors:
        errors = c.errors or {"a singular value": c.error}
        worst = c.value_errors.index(max(c.value_errors)) + 1
        first, *others = (f"{error:.2g} in {name}" for name, error in errors.items())
        found.append(f"The relative errors are {', '.join([f'{first} (component {worst})', *others])}.")
    elif c.error is not None:
        found.append(f"The relative error of each of the first {len(c.value_errors)} values is at most {c.error:.2g}.")
    if c.verdict == "approximate":
        within = "within" if c.exit_code == 0 else "outside"
        found.append(
            f"That is {within} the accuracy of {c.accuracy:g}."
            if c.accuracy
            else f"To accept it, pass an --accuracy above {c.error:.2g}."
        )
    if c.missed and c.smallest_value is not None:
        how = "proved by a shifted Cholesky test"
        if c.missed.method == "Lanczos":
            how = f"by {c.missed.steps} Lanczos steps, wrong with probability at most {c.missed.failure_probability:g}"
        ratio = f" = {c.missed.hidden / c.smallest_value:.6g} σₖ" if c.smallest_value else ""
        found.append(
            f"The index leaves out a direction of size {c.missed.found:.6g}, and σₖ is {c.smallest_value:.6g}. "
            f"Nothing above {c.missed.hidden:.6g}{ratio} can hide: {how}."
        )
    if c.worst:
        worst_vectors = ", and ".join(f"{w.kind} {w.name} by {w.error:.2g}" for w in c.worst)
        found.append(f"Against their own lengths, the vectors that are most off are {worst_vectors}.")
    if r := c.rankings:
        undefined = f" {r.undefined} queries have no part in the kept space." if r.undefined else ""
        found.append(
            f"With scaling {r.scaling:g}, the top ten changes for {r.changed_top_tens} of {r.queries} queries, "
            f"and the worst cosine error is {r.worst_cosine_error:.2g}.{undefined}"
        )
    if c.checked:
        found.append(
            f"Checked: {'; '.join(c.checked)}." + f" Not checked: {', '.join(c.unchecked)}." * bool(c.unchecked)
        )
    return found + c.notes


def summary(certificate: Certificate) -> str:
    table = [f"  {'relative to σ₁, in ' + certificate.precision:34}{'observed':>10}{'if exact':>10}{'proved ≤':>10}"]
    for bound in certificate.bounds:
        proved = "" if bound.proved is None else f"{bound.proved:.1e}"
        table.append(
            f"{'✓' if bound.holds else '✗'} {bound.name:34}{bound.observed:10.1e}{bound.allowed:10.1e}{proved:>10}"
        )
    return "\n".join(["", *table, "", *lines(certificate)])
