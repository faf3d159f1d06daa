"""Audits and certificates as pytest tests."""

import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.recipes import Audience
from lsi_audit.certification import Certificate, certify
from lsi_audit.checks.answers import survives
from lsi_audit.core.errors import UsageError
from lsi_audit.gate.passes import split
from lsi_audit.model.subject import Subject
from lsi_audit.records.report import GIVEN, Report
from lsi_audit.reporting.certificate import lines
from lsi_audit.reporting.wording import explanation
from lsi_audit.run.audit import audit
from lsi_audit.run.machine import machine_for
from lsi_audit.run.preparation import introduce
from lsi_audit.run.probe import Probe
from lsi_audit.run.processes import Workers
from lsi_audit.run.selection import Selection, families_for
from lsi_audit.subjects.loading import Target

VERDICT = "verdict"
PLAIN = ["*[counts]", "history.*[histories]"]


def audit_tests(subject: Subject | str, **settings: Any) -> Callable[..., None]:
    """A parametrised test function: give it a name that starts with `test_`. `settings` go to `audit`.

    The audit runs once, for the results that pytest has selected. A known failure is an xfail, and an undecided
    result a skip. A check that does not apply to the subject has no tests.
    The last test, `verdict`, fails if nothing at all could be decided.
    """
    selection = Selection.of(settings.pop("only", ()), settings.pop("skip", ()))
    jobs = 0 if settings.get("jobs") == 0 else 1
    target = Target.of(subject, settings.get("claims", {}), settings.get("options", {}), isolated=jobs > 0)
    with Workers(jobs) as workers:
        record = introduce(workers, [target], settings.get("timeout"))[0].record
    routes = record.routes
    claims = record.claims
    families = families_for(claims) if settings.get("matrix") is None else [GIVEN]
    names = [f"{check}[{family}]" for family in families for check in selection.checks(routes, family)]
    if settings.get("matrix") is None:
        takes_counts = claims["input"] == "texts" or claims["weighting"] is not None
        inapplicable = _inapplicable(subject, settings, jobs, families if takes_counts else [])
        names = [name for name in names if inapplicable.isdisjoint(split(name))]
    reports: list[Report | Exception] = []
    chosen: list[str] = []

    def run(request: pytest.FixtureRequest) -> Report | Exception:
        items: list[Any] = [item for item in request.session.items if getattr(item, "function", None) is test]
        chosen.extend(item.callspec.params["result"] for item in items)
        store = getattr(request.config, "cache", None)
        out = Path(store.mkdir("lsi-audit"), request.node.originalname) if store else None
        only = selection.only if VERDICT in chosen else chosen
        try:
            report = audit(subject, only=only, skip=selection.skip, out=settings.pop("out", out), **settings)
        except Exception as error:  # kept, so that it is not met again by each test
            return error
        for note in report.notes:
            warnings.warn(note, stacklevel=1)
        return report

    @pytest.mark.parametrize("result", [*sorted(names), VERDICT])
    def test(result: str, request: pytest.FixtureRequest) -> None:
        if not reports:
            reports.append(run(request))
        report = reports[0]
        if isinstance(report, Exception):
            pytest.fail(f"{type(report).__name__}: {report}", pytrace=False)
        found = next((r for r in report.results if r.name == result), None)
        # A red result may have no test: a route that is gone, or a crash outside the selection.
        strays = [explanation(report, r) for r in report.results if r.red and r.name not in chosen]
        if found is None or (strays and VERDICT not in chosen):
            if report.exit_code == 3 or strays:
                pytest.fail("\n".join([report.verdict, *strays]), pytrace=False)
        elif found.red:
            pytest.fail(explanation(report, found), pytrace=False)
        elif found.waived:
            pytest.xfail(f"{found.severity}, which is milder than fail_on")
        elif found.status == "known":
            pytest.xfail(found.note or "in the baseline")
        elif found.status != "pass":
            pytest.skip(f"{found.status}: {explanation(report, found)}")

    return test


def _inapplicable(subject: Subject | str, settings: dict[str, Any], jobs: int, families: list[str]) -> set[str]:
    """The checks that a few plain cases show not to apply, and those of the families that have no case for it.

    If such a check does fail on other cases, `verdict` fails.
    """
    kept = {name: settings[name] for name in ("claims", "options", "timeout", "seed") if name in settings}
    small = [name for name in families if FAMILIES[name].audience is Audience.ALL and not FAMILIES[name].own_checks]
    fits = [f"{survives.name}[{name}]" for name in small if not FAMILIES[name].rungs]
    profile = settings.get("profile", "standard") if fits else "quick"
    try:
        results = audit(subject, only=PLAIN + fits, profile=profile, jobs=jobs, **kept).results
    except UsageError:  # the audit itself will say so
        return set()
    checks = {result.check for result in results} - {result.check for result in results if result.applies}
    return checks | {result.family for result in results if result.name in fits and not result.applies}


def assert_certified(matrix: Any, model: Any, **settings: Any) -> Certificate:
    """Fail the test, with the certificate's summary, unless `certify` with these arguments would exit 0."""
    __tracebackhide__ = True
    certificate = certify(matrix, model, **settings)
    if certificate.exit_code:
        raise AssertionError("\n".join(lines(certificate)))
    return certificate


def history_machine(subject: Subject | str, **claims: Any) -> Any:
    """A Hypothesis state machine that adds documents, merges, reloads and queries, in this process.

    Give its `TestCase` a name that starts with `Test`.
    """

    @cache
    def probed() -> Subject:
        probe = Probe(Target.of(subject, claims, {}, isolated=False).load())
        probe.read()
        return probe.subject

    return machine_for(probed)
