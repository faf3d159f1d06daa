"""Phrases that the terminal, the pages and pytest share."""

from collections.abc import Iterator

from lsi_audit.core.case import Step
from lsi_audit.model.subject import UNKNOWN
from lsi_audit.records.case import SavedCase
from lsi_audit.records.report import REFUSED, STATUSES, Report, Result, Scaling, SubjectRecord
from lsi_audit.reporting.answer import plural, title

SHOWN = 12  # rows and columns of a matrix
COUNTED = {
    "a side": "of both terms and documents",
    "a side in a sparse array": "of both in a sparse array",
    "documents in topics": "texts",
}


def claims(subject: SubjectRecord) -> str:
    return ", ".join([*_claims(subject), *(f"{key}={value}" for key, value in subject.options.items())])


def _claims(subject: SubjectRecord) -> Iterator[str]:
    stated = subject.claims
    is_moot = subject.scaling_source == Scaling.ASSUMED and stated.get("weighting") == UNKNOWN
    if subject.scaling_source != Scaling.NONE and not is_moot:
        yield f"scaling {stated['scaling']:g} ({subject.scaling_source})"
    yield f"{stated['precision']} ({Scaling.PROBED})" if "precision" in subject.probed else stated["precision"]
    if stated["similarity_precision"]:
        yield f"{stated['similarity_precision']} cosines"
    yield f"approximate, to {stated['accuracy']:g}" if stated["accuracy"] else "right to rounding"
    if stated.get("overlap"):
        yield f"overlap {stated['overlap']:g}"
    if stated.get("min_score") is not None:
        yield f"no hits below {stated['min_score']:g}"
    if stated.get("query_words"):
        yield f"queries of up to {stated['query_words']:,} words ({Scaling.PROBED})"
    yield from (claim for claim in ("strict", "seeded", "threadsafe") if stated.get(claim))
    if stated.get("input", "matrix") != "matrix":
        yield f"{stated['input']} input"
    if stated.get("vectorizes"):
        yield "judged on its own matrix"
    for claim in ("weighting", "update", "signs"):
        if stated.get(claim) and claim in subject.probed:
            yield f"{claim} {stated[claim]} ({Scaling.PROBED})"
        elif stated.get(claim):
            yield f"{claim} {stated[claim]}"
    if stated.get("merges") not in (None, stated.get("update")):
        yield f"merges by {stated['merges']}"
    if stated.get("raw_query"):
        yield "cosines of the raw query with Aₖ"


def reached(subject: SubjectRecord) -> str:
    if subject.value_error is None:
        return subject.note
    return f"Worst relative error reached in a singular value: {subject.value_error:.2g}. {subject.note}".strip()


def climbed(subject: SubjectRecord) -> str:
    sentences = []
    if subject.reach:
        sizes = ", ".join(f"{size:,} {COUNTED.get(noun, noun)}" for noun, size in subject.reach.items())
        sentences.append(f"The largest cases that it answered had {sizes}.")
    if subject.stops:
        sentences.append(f"Not checked further: {'; '.join(subject.stops)}.")
    return " ".join(sentences)


def overlap(subject: SubjectRecord) -> str:
    if subject.overlap is None:
        return ""
    return f"Overlap with the true top 10: {subject.overlap.mean:.3f}, over {subject.overlap.queries:,} queries."


def about(report: Report, subject: SubjectRecord) -> list[str]:
    """What it was judged by, and how far."""
    results = report.of(subject.name)
    lines = [
        f"Judged as: {claims(subject)}.",
        reached(subject),
        overlap(subject),
        climbed(subject),
        *subject.remarks,
    ]
    if refused := refusing(results):
        most = max(refused, key=lambda result: result.refused)
        count = plural(sum(result.refused for result in refused), "unusual case")
        lines.append(f"It refused {count}, which is no fault, such as: {most.refusal[:100]}")
    if subject.commit:
        lines.append(f"Its code is at commit {subject.commit}.")
    return [line for line in lines if line]


def files(report: Report) -> dict[str, str]:
    return {name: digest for subject in report.subjects for name, digest in subject.files.items()} | report.files


def tally(report: Report, subject: str) -> str:
    count = report.tally(subject)
    return ", ".join(f"{count[status]} {status}" for status in STATUSES if count[status]) or "not run"


def passes(results: list[Result]) -> str:
    passed = [result for result in results if result.status == "pass"]
    if not passed:
        return "No result passes."
    top = max(passed, key=lambda result: result.margin or 0)
    decided = sum(result.decided for result in passed)
    return f"The passes rest on {plural(decided, 'decided case')}; worst margin {top.margin:.2g} of 1, in {top.name}."


def counts(result: Result) -> str:
    numbers = {"decided": result.decided, "failed": result.failed}
    numbers |= {"undecided": result.undecided, "refused": result.refused}
    words = [f"{count} {name}" for name, count in numbers.items() if count]
    if result.margin is not None:
        words.append(f"worst margin {result.margin:.2g}")
    return "; ".join(filter(None, [", ".join(words), result.note])) or result.status


def matrix_lines(case: SavedCase, most: int = SHOWN) -> list[str]:
    m, n = case.shape
    size = f"{case.shape[0]} terms × {case.shape[1]} documents, k = {case.k}"
    if case.matrix is None:
        return [f"{size}: {'made again by its recipe' if case.recipe else 'your own, which is not shown'}"]
    if isinstance(case.matrix, list):
        rows = case.matrix
    else:
        entries = dict(zip(zip(case.matrix.rows, case.matrix.columns, strict=True), case.matrix.values, strict=True))
        rows = [[entries.get((i, j), 0.0) for j in range(min(n, SHOWN))] for i in range(min(m, most))]
    cells = [[f"{x:.6g}" if float(f"{x:.6g}") == x else repr(x) for x in row[:SHOWN]] for row in rows[:most]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in cells]
    if n > SHOWN:
        lines = [f"{line}  …" for line in lines]
    if m > most:
        lines.append("…")
    return [size, *lines]


def history_lines(report: Report, result: Result) -> list[str]:
    """A history, or the earlier calls that a failure needs, as Python. A is the matrix above."""
    assert result.failure
    case = report.cases[result.failure.case]
    if not case.steps:
        return result.failure.calls
    texts = any(s.name == result.subject and s.claims.get("input") == "texts" for s in report.subjects)
    part = "texts[{}:{}]" if texts else "A[:, {}:{}]"
    end = case.shape[1] - sum(count for _, count in case.steps)
    lines = [f"model = fit({part.format(0, end)}, {case.k})"]
    for step, count in case.steps:
        documents = part.format(end, end + count)
        end = end + count
        lines.append(
            {
                Step.ADD: f"model.add_documents({documents})",
                Step.MERGE: f"model.merge(fit({documents}, {case.k}))",
                Step.RELOAD: "model = reload(model)",
                Step.QUERY: "# read the model, and put the queries to it",
            }[step]
        )
    return lines


def text_lines(report: Report, result: Result) -> list[str]:
    assert result.failure
    case = report.cases[result.failure.case]
    return [f"{plural(case.shape[1], 'text')}, k = {case.k}", *result.failure.texts]


def evidence(report: Report, result: Result, most: int = SHOWN) -> list[tuple[str, str]]:
    """A failure as labelled lines."""
    failure = result.failure
    assert failure
    first, *rest = matrix_lines(report.cases[failure.case], most)
    lines = [("check", f"{result.name}: {failure.what}; {failure.against}")]
    if not any(check.own_inputs for check in report.checks if check.name == result.check):
        lines += (
            _labelled("texts", text_lines(report, result)) if failure.texts else _labelled("matrix", [first, *rest])
        )
    lines += _labelled("steps", history_lines(report, result))
    lines += _labelled("raised", failure.frames)
    optional = {"query": failure.query, "right": failure.right, "given": failure.given, "warned": failure.warning}
    optional |= {"advice": failure.advice, "note": "" if result.refusal else result.note}
    return lines + [(label, text) for label, text in (optional | {"replay": failure.replay}).items() if text]


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if i else label, line) for i, line in enumerate(lines)]


def explanation(report: Report, result: Result) -> str:
    """All that is known about one result, as plain text."""
    if result.failure is None:
        return f"{result.name}: {counts(result)}"
    lines = [("cause", title([result])), *evidence(report, result), ("cases", counts(result))]
    return "\n".join(f"{label:7}{text}" for label, text in lines)


def gaps(report: Report, results: list[Result]) -> list[str]:
    """What a run did not show, and why."""
    lines = [f"Left out by --only: all but {', '.join(report.only)}."] if report.only else []
    lines += [f"Left out by --skip: {', '.join(report.skip)}."] if report.skip else []
    groups: dict[str, dict[str, list[str]]] = {}
    for result in results:
        if result.status in ("undecided", "unsupported"):
            why = "every case was refused" if result.status == "undecided" and not result.undecided else result.note
            why = "no case fell within reach of the bound" if not why or why.startswith(REFUSED) else why
            heading = f"{'Regressed to ' + result.status if result.regressed else result.status.capitalize()} ({why})"
            groups.setdefault(heading, {}).setdefault(result.check, []).append(result.family)
    for heading, checks in groups.items():
        by_families: dict[str, list[str]] = {}
        for check, families in checks.items():
            everywhere = len(families) == sum(result.check == check for result in results)
            by_families.setdefault("" if everywhere else f" on {', '.join(families)}", []).append(check)
        lines.append(f"{heading}: {'; '.join(', '.join(names) + where for where, names in by_families.items())}.")
    return lines + [f"In {r.family}, {r.refused} of the cases were {r.note}" for r in refusing(results)]


def refusing(results: list[Result]) -> list[Result]:
    """For each family with refusals, the most basic result that has them."""
    return list({r.family: r for r in reversed(results) if r.refusal and not r.by_route}.values())[::-1]


def versions(report: Report) -> str:
    found = report.environment | {key: value for s in report.subjects for key, value in s.versions.items()}
    return ", ".join(f"{name} {version}" for name, version in found.items())
