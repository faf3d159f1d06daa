"""How much a failure matters: its severity, its sentence, `fail_on`, and what the evidence is about."""

import hashlib
import json
import subprocess
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest

from lsi_audit import Subject, audit
from lsi_audit.records.report import by_cause
from lsi_audit.reporting import answer
from tests.zoo.base import Index, svd
from tests.zoo.faulty import FAULTS

run = partial(audit, only=["spectrum.values[counts]", "spectrum.values[rescaled]"], jobs=0)


def off(size, when=lambda top: True):
    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (1 - size * when(np.abs(matrix).max())), vt

    return Subject("mine", fit)


SUBJECTS = {"wrong": off(2e-6), "imprecise": off(5e-7), "extreme": off(0.5, lambda top: top > 1e77)}


@pytest.mark.parametrize(
    ("severity", "codes"), [("wrong", [1, 1, 1]), ("imprecise", [0, 1, 1]), ("extreme", [0, 0, 1])]
)
def test_fail_on_is_the_mildest_severity_that_is_red(severity, codes):
    reports = [run(SUBJECTS[severity], fail_on=level, profile="quick") for level in ("wrong", "imprecise", "any")]
    assert [report.exit_code for report in reports] == codes
    assert by_cause(reports[0].results)[0][0].severity == severity


def test_a_failure_on_an_extreme_case_is_tried_again_nearer():
    """No fixed case has its largest entry between 2 · 10⁸ and 10⁹."""
    report = run(off(0.5, lambda top: top > 2e8))
    (group,) = by_cause(report.results)
    assert (group[0].severity, 2e8 < np.max(report.cases[group[0].failure.case].matrix) <= 1e9) == ("wrong", True)


def test_a_cause_says_between_which_scales_it_is_right():
    report = run(off(0.5, lambda top: not 2e-150 < top < 2e77))
    assert "right for entries from 10⁻¹⁴⁹ to 10⁷⁷" in answer.sentence(report, by_cause(report.results)[0])
    assert answer.opening(report).startswith(
        "Passed: nothing fails the run, but it has 1 milder finding, on extreme input"
    )


def test_a_cause_says_what_a_user_would_see():
    class Reversed(Index):
        def scores(self, x):
            return super().scores(x)[::-1]

    matrix = np.diag([3.0, 2, 1])
    report = audit(Subject("x", Reversed, scaling=0), matrix=matrix, rank=3, only="cosine.values", jobs=0)
    # Of the query of all terms and the three documents, only the middle document keeps its best hit.
    assert "off by up to 1, and the best hit changes for 75%" in answer.sentence(report, by_cause(report.results)[0])


def test_a_known_failure_that_becomes_more_severe_is_red(tmp_path):
    gate = partial(run, only="spectrum.values[counts]", baseline=tmp_path / "b.json")
    gate(off(6e-7), update_baseline=True)
    assert gate(off(9e-7)).exit_code == 0
    assert gate(off(2e-6)).results[0].note == "worse: it was imprecise and is wrong"


def test_dropping_rare_terms_is_not_put_down_to_scale():
    report = run(FAULTS["drops_rare_terms"].subject, only=["spectrum.*[short]", "spectrum.*[rescaled]"])
    assert {(r.failure.cause, r.failure.advice) for r in report.results if r.failure} == {("spectrum.values", "")}


def test_a_report_says_what_was_judged(cli, tmp_path, subject_file):
    name = subject_file("s = s * 2")
    for words in ("init -q", "add mine.py", "-c user.name=a -c user.email=a@a.test commit -qm a"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    np.save(tmp_path / "a.npy", np.diag([2, 1]))
    done = cli("run", name, "--matrix", "a.npy", "--rank", 1, "--only", "spectrum.*", "--jobs", 0)
    out = tmp_path / "reports/latest"
    report = json.loads((out / "report.json").read_text())
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=tmp_path, capture_output=True, text=True).stdout.strip()
    assert (report["subjects"][0]["commit"], report["command"][:25]) == (head, "lsi-audit run mine.py:fit")
    for file in ("mine.py", "a.npy"):
        line = f"{hashlib.sha256((tmp_path / file).read_bytes()).hexdigest()}  {file}"
        assert all(line in (out / page).read_text() for page in ("report.html", "report.md"))
    case = next(ElementTree.parse(out / "junit.xml").iter("testcase"))
    assert (float(case.get("time")) >= 0, case[0].get("type")) == (True, "wrong")
    assert done.stdout.splitlines()[1].startswith("Failed: on your corpus, ")
