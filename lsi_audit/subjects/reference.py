"""The only place where the auditor touches `lsi_ref`."""

from dataclasses import replace
from functools import partial
from typing import Any

from lsi_audit.core.case import Array
from lsi_audit.model.subject import Subject
from lsi_audit.subjects.forms import check_options
from lsi_ref import LSI, associative_search


def subject(name: str, options: dict[str, Any]) -> Subject:
    check_options(LSI.fit, options)
    fit = partial(LSI.fit, **{"limits": False} | options)
    features: dict[str, Any] = {"associate": associative_search, "flip": flip}
    limited = None if options.get("limits") else LSI.fit
    return Subject(name, fit, scaling=0, strict=True, seeded=True, limited=limited, **features)


def flip(model: LSI, signs: Array) -> LSI:
    return replace(model, u=model.u * signs, documents=model.documents * signs[:, None])
