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

A result is one check on one family, such as `spectrum.values[ties]`. Checks marked ● compare with an oracle.
One that needs fits of its own may run on a third of a family's cases, or on its first alone. Each report gives
every check's tolerance, and [Tolerances](tolerances.md) derives them.
"""
FAMILY_NOTE = """`--profile quick` takes a quarter of these cases, and `deep` ten times as many.
A text service gets fewer of the numeric ones.
A family marked † gets only the checks that need one fit, and one marked ‡ only those that name it.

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
        [
            f"`{c.name}`" + (" ●" if c.oracle else ""),
            c.statement + (f" On {', '.join(c.families)}." if c.families else ""),
        ]
        for c in checks_for(["NAME"])
    ]
    families = [
        [f"`{f.name}`" + ("‡" if f.own_checks else "†" if f.one_fit else ""), str(f.standard), f.description]
        for f in FAMILIES.values()
    ]
    files["docs/checks.md"] = (
        f"{INTRODUCTION}\n## Checks\n\n"
        + table(["check", "statement"], checks)
        + "\n## Families\n\n"
        + FAMILY_NOTE
        + table(["family", "cases", "what they are"], families)
    )
    return {ROOT / name: text for name, text in files.items()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
