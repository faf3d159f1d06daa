"""Is this LSI, or this truncated SVD, right? `audit` judges an implementation and `certify` one index."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsi_audit.core.errors import UsageError
from lsi_audit.model.subject import Subject

if TYPE_CHECKING:
    from lsi_audit.certification import certify
    from lsi_audit.core.case import Case
    from lsi_audit.records.report import Report
    from lsi_audit.run.audit import audit

__all__ = ["Case", "Report", "Subject", "UsageError", "audit", "certify"]

_HOMES = {"Case": "core.case", "Report": "records.report", "audit": "run.audit", "certify": "certification"}


def __getattr__(name: str) -> Any:
    """Import the numerical stack on first use, so that `--help` is instant."""
    if name not in _HOMES:
        raise AttributeError(f"module 'lsi_audit' has no attribute {name!r}")
    return getattr(import_module(f"lsi_audit.{_HOMES[name]}"), name)
