"""The report as files. Each format is drawn from the record alone."""

from pathlib import Path

from lsi_audit.core.errors import UsageError
from lsi_audit.files import storage
from lsi_audit.records.report import Report
from lsi_audit.reporting.pages import render

MARK = "lsi-audit-report"  # near the start of each file, so that we replace only our own
FILES = ["report.json", "report.html", "report.md", "junit.xml"]


def case_path(directory: Path, digest: str) -> Path:
    return directory / "cases" / f"{digest}.json"


def check_directory(directory: Path, baseline: str | Path | None = None) -> None:
    storage.check_ours(directory, FILES, MARK)
    storage.check_ours(directory / "cases", [], MARK)
    if baseline and Path(baseline).resolve() in [(directory / name).resolve() for name in FILES]:
        raise UsageError(f"the report would replace the baseline {baseline}: choose another name")


def withdraw(directory: Path) -> None:
    storage.withdraw(directory, FILES, MARK)


def write(report: Report, directory: Path) -> None:
    """Cases from earlier runs stay, so that their replay commands keep working."""
    check_directory(directory)
    files = {case_path(directory, digest): storage.dumps(case) for digest, case in report.cases.items()}
    files |= {directory / name: render(name, report=report) for name in FILES[1:]}
    storage.write(files | {directory / FILES[0]: storage.dumps(report)})
