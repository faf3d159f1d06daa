"""A summary opens with what its exit code says, and a table of stages."""

from functools import partial

import numpy as np
import pytest

from lsi_audit import Subject, audit, certify
from lsi_audit.cases.families import FAMILIES
from lsi_audit.certification import summary
from lsi_audit.records.report import GIVEN, TEXT_LIKE, by_cause
from lsi_audit.reporting import answer, stages
from tests.certification.test_served import ROUGH, VT, A, S, U
from tests.zoo.base import svd
from tests.zoo.faulty import FAULTS

run = partial(audit, profile="quick", jobs=0, only=["*[counts]"])
MIXED = FAULTS["MixedScalings"].subject


def test_a_green_gate_with_known_failures_opens_with_passed(tmp_path):
    assert answer.opening(run(MIXED)).startswith("Failed: on text-like input, ")
    run(MIXED, baseline=tmp_path / "b.json", update_baseline=True)
    green = answer.opening(run(MIXED, baseline=tmp_path / "b.json"))
    assert green.startswith("Passed: nothing fails the run, but the baseline holds 1 known finding")


def test_a_run_that_decides_nothing_opens_with_undecided():
    assert answer.opening(run(Subject("x", svd), only="answer.*[counts]")).startswith("Undecided: no fault was found")


def test_the_table_blames_one_stage_and_says_what_to_add():
    report = run(MIXED)
    rows = {row.stage: row for row in stages.of_audit(report, report.subjects[0])}
    assert [rows[stage].found for stage in ("fit", "documents", "project")] == ["no fault", "no fault", "wrong"]
    assert (rows["search"].found, "search(query, n)" in rows["search"].extent) == ("not checked", True)


def test_a_finding_that_needs_a_zero_matrix_says_so():
    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (1 if matrix.any() else np.nan), vt

    report = run(Subject("x", fit), only=["*[zero]", "*[counts]"])
    assert "only on special input" in answer.opening(report)
    assert "special case" in answer.sentence(report, by_cause(report.results)[0])
    assert TEXT_LIKE - {GIVEN} <= set(FAMILIES)


@pytest.mark.parametrize(
    ("index", "limits", "opening"),
    [
        ((U, S, VT), {}, "Passed: the index is the truncated SVD"),
        (ROUGH, {"overlap": 0.5}, "Passed: users get "),
        (ROUGH, {"overlap": 1}, "Failed: users get "),
        (ROUGH, {}, "Failed: the index has a relative error of up to"),
        ((U, S, VT[:, ::-1]), {}, "Failed: the index is wrong"),
        ({"u": U, "s": S, "other": VT.T[::-1]}, {}, "Undecided: the index could not be judged: "),
    ],
)
def test_a_certificate_opens_with_its_outcome(index, limits, opening):
    text = summary(certify(A, index, **limits))
    assert (text.startswith(opening), "pass --search or --results" in text) == (True, True)
