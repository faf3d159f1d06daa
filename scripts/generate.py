"""Rewrite the files that are drawn from the code: the JSON Schemas and the list of checks."""

import json
from pathlib import Path

import msgspec

from lsi_audit.cases.families import FAMILIES
from lsi_audit.checks import checks_for
from lsi_audit.records.baseline import Baseline
from lsi_audit.records.case import SavedCase
from lsi_audit.records.certificate import Certificate
from lsi_audit.records.report import Report
from lsi_audit.records.vectors import Vectors
from lsi_audit.subjects.messages import Reply, Request

ROOT = Path(__file__).parent.parent
RECORDS = {"report": Report, "baseline": Baseline, "case": SavedCase, "certificate": Certificate}
RECORDS |= {"request": Request, "reply": Reply, "vectors": Vectors}

INTRODUCTION = """# Checks and families

<!-- Written by scripts/generate.py from the declarations in the code. -->

A result is one check on one family, such as `spectrum.values[ties]`. [Tolerances](tolerances.md) defines the symbols.
Checks marked ● compare the answer with an oracle's, and one of them must pass for a run to exit 0.
A check that needs fits of its own may run on fewer cases, but always on a family's first.
"""
FAMILY_NOTE = """`--profile quick` takes the first quarter of the standard cases, and `deep` ten times as many.
On the [ladder](auditing.md#size) they stop lower and go higher. "One fit" means the checks that judge one answer,
from `answer.survives` to `cosine.self`.

"""


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def generated():
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    files = {
        f"lsi_audit/schemas/{name}.json": json.dumps(dialect | msgspec.json.schema(kind), indent=1, ensure_ascii=False)
        + "\n"
        for name, kind in RECORDS.items()
    }
    checks = [
        [f"`{c.name}`" + " ●" * c.oracle, c.statement, c.tolerance, ", ".join(c.families or ["all"]), c.cases]
        for c in checks_for(["NAME"])
    ]
    families = [
        [
            f"`{f.name}`",
            f.description,
            str(f.standard),
            "its own" if f.own_checks else "one fit" if f.one_fit else "all",
        ]
        for f in FAMILIES.values()
    ]
    files["docs/checks.md"] = (
        f"{INTRODUCTION}\n## Checks\n\n"
        + table(["check", "statement", "tolerance", "families", "cases"], checks)
        + "\n## Families\n\n"
        + FAMILY_NOTE
        + table(["family", "cases", "standard count", "checks"], families)
    )
    return {ROOT / name: text for name, text in files.items()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
