"""Rewrite reports/: the reference with its baseline, and all built-in subjects side by side."""

import os
import shutil
from pathlib import Path

from lsi_audit import audit
from lsi_audit.subjects.catalogue import BUILT_IN

REPORTS = Path(__file__).resolve().parent.parent / "reports"


def keep(name, *subjects, **settings):
    """Only the two pages are kept. Their replay commands work after the same run with the default --out."""
    (REPORTS / name).mkdir(parents=True, exist_ok=True)
    print(audit(*subjects, out="reports/latest", **settings).verdict)
    for page in ("report.md", "report.html"):
        shutil.copy(Path("reports/latest", page), REPORTS / name)


if __name__ == "__main__":
    os.chdir(REPORTS.parent)
    keep("reference", "reference", baseline="reports/reference/baseline.json", update_baseline=True)
    keep("comparison", *BUILT_IN)
