"""The ladder of sizes, sparse input, and exploring."""

import json
import shlex
import time

import numpy as np
import pytest
from scipy import sparse

from lsi_audit import Subject, UsageError, audit
from lsi_audit.cases.ladder import COUNTS, SPARSE
from tests.zoo.base import svd
from tests.zoo.faulty import FAULTS
from tests.zoo.keeper import results, solved

LADDER = ["--only", "spectrum.values[ladder]", "--profile", "quick", "--jobs", 1]


def test_the_ladder_crosses_each_count_and_everything_on_it_matters():
    rungs = solved("ladder", 0, "standard")
    matrices = [item.case.matrix for item in rungs]
    assert min(max(a.shape[axis] for a in matrices) for axis in (0, 1)) > 2**16
    assert max(min(a.shape) for a in matrices) > 1000
    assert min(max(np.count_nonzero(a, axis).max() for a in matrices) for axis in (0, 1)) > 1000
    assert max(map(np.count_nonzero, matrices)) > 2**20
    assert max(item.case.k for item in rungs) > 300
    assert max(len(item.case.queries) - len(np.unique(item.case.queries, axis=0)) for item in rungs) > 100
    assert min(np.abs(x).max(axis=1).min() for item in rungs for x in (item.truth.u, item.truth.vt.T)) > 1e-6
    assert COUNTS[SPARSE[0]].rungs[1] ** 2 > 2**32


def test_a_failure_at_size_says_where_it_begins_and_is_saved_as_its_recipe(cli, tmp_path, subject_file):
    done = cli("run", subject_file("s = s * (1 + (a.shape[1] > 1234))"), *LADDER)
    assert "right with 1,234 documents, wrong with 1,235" in done.stdout
    (saved,) = (tmp_path / "reports/latest/cases").iterdir()
    assert saved.stat().st_size < 500
    replay = shlex.split(
        json.loads((tmp_path / "reports/latest/report.json").read_text())["results"][0]["failure"]["replay"]
    )
    assert cli(*replay[1:]).returncode == 1
    saved.write_text(saved.read_text().replace("1235,", "1236,"))
    assert "digest" in cli(*replay[1:]).stderr


@pytest.mark.parametrize(
    ("statement", "stop"),
    [
        ("time.sleep(60 * (a.shape[1] > 2000))", "2,503 documents take over 2 s"),
        ("np.empty((a.shape[1] > 2000) * 2**30)", "2,503 documents need too much memory"),
        ("if a.shape[1] > 2000: raise ValueError('too large')", "2,503 documents are refused"),
    ],
)
def test_a_subject_that_cannot_climb_is_not_accused(cli, subject_file, statement, stop):
    done = cli("run", subject_file(statement), *LADDER, "--timeout", 2)
    assert (done.returncode, stop in done.stdout, "had 2,503 terms" in done.stdout) == (0, True, True)


def test_a_rung_that_would_take_too_long_is_not_tried():
    def fit(matrix, k):
        assert matrix.shape[1] < 70_000
        time.sleep(0.5 * (matrix.shape[1] > 2000))
        return svd(matrix, k)

    found = audit(Subject("slow", fit), only="answer.shape[ladder]", jobs=0, timeout=5)
    assert "70,001 documents would take over 5 s" in found.subjects[0].stops


def test_a_mid_sized_example_is_cut_down():
    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (1 + (np.count_nonzero(matrix, axis=1).max() > 4)), vt

    found = audit(Subject("x", fit), only="spectrum.values[snippets]", profile="quick", jobs=0)
    assert found.cases[found.results[0].failure.case].shape == (1, 5)


def test_a_sparse_subject_takes_a_corpus_of_any_size():
    corpus = sparse.diags_array(1 / np.arange(1, 20_001), shape=(30_000, 20_000))

    def fit(matrix, k, skip=0):
        assert isinstance(matrix, sparse.csr_array)
        return np.eye(30_000, k + skip)[:, skip:], matrix.diagonal()[skip : k + skip], np.eye(k + skip, 20_000)[skip:]

    def run(**settings):
        return audit(Subject("x", fit, input="sparse"), matrix=corpus, rank=3, jobs=0, **settings)

    assert [run(options={"skip": skip}).exit_code for skip in (0, 1)] == [0, 1]
    with pytest.raises(UsageError, match="--input sparse"):
        audit("numpy", matrix=corpus, rank=3, jobs=0)


def test_only_a_sparse_subject_climbs_past_the_dense_ladder():
    found = audit("scipy-arpack", "numpy", only=["spectrum.values[vast]", "*.values[zero]"], profile="quick", jobs=0)
    assert [(r.subject, r.status) for r in found.results if r.family == "vast"] == [("scipy-arpack", "pass")]


def test_a_fault_on_one_sparse_matrix_in_200_is_found_99_times_in_100():
    assert (1 - 1 / 200) ** len(solved("snippets", 0, "standard")) < 0.01
    assert results(FAULTS["wrong_on_one_sparse_matrix_in_200"].subject, ["spectrum.values[snippets]"], 1)[0].failed


def test_what_exploring_finds_is_shrunk_and_tried_again_after_it_is_mended(tmp_path):
    def rare(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (1 + (matrix.shape == (2, 2) and matrix[1, 1] > 0 == matrix[0, 1])), vt

    def run(fit, **settings):
        only = "spectrum.values[counts]"
        return audit(Subject("x", fit), only=only, profile="quick", jobs=0, baseline=tmp_path / "b.json", **settings)

    assert [result.status for result in run(rare, update_baseline=True).results] == ["pass"]
    explored = run(rare, explore=120)
    (failure,) = [result.failure for result in explored.results if result.red]
    assert explored.cases[failure.case].matrix == [[0, 0], [0, 1]]
    run(rare, explore=120, update_baseline=True)
    assert [result.status for result in run(svd, update_baseline=True).results] == ["pass", "pass"]
    assert [result.name for result in run(rare).results if result.red] == ["spectrum.values[found]"]


@pytest.mark.parametrize("faulty", [False, True])
def test_a_dear_matrix_gets_its_changes_in_one_fit_and_a_failure_is_still_told_apart(faulty):
    matrix, sizes = np.random.default_rng(0).poisson(0.3, (300, 200)).astype(float), []

    def fit(a, k):
        sizes.append(a.size)
        u, s, vt = svd(a, k)
        return u, s * (1 + (faulty and not a.any(axis=0).all())), vt

    found = audit(Subject("mine", fit), matrix=matrix, rank=5, jobs=0)
    assert [result.check for result in found.results if result.red] == ["property.empty_document"] * faulty
    assert faulty or sum(size > 50_000 for size in sizes) == 3
