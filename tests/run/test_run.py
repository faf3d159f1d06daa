"""`lsi-audit run` and `audit()`, from the outside."""

import itertools
import json
import shlex
import subprocess
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
from scipy import sparse

from lsi_audit import Case, Subject, UsageError, audit
from lsi_audit.cases import truth
from lsi_audit.core.errors import AuditorError
from lsi_audit.trial.answer import numbers
from oracles import bidiagonal
from tests.zoo.base import Index, offering, svd
from tests.zoo.sound import FoldedIn, Halfway

NARROW = ["--only", "spectrum.values[counts]", "--profile", "quick", "--jobs", 1]


def report(tmp_path):
    return json.loads((tmp_path / "reports/latest/report.json").read_text())


def test_the_reference_passes_and_its_report_holds_the_evidence(cli, tmp_path):
    done = cli("run", "--profile", "quick")
    record = report(tmp_path)
    assert (done.returncode, record["seed"], record["subjects"][0]["claims"]["strict"]) == (0, 0, True)
    assert done.stdout.startswith("Passed: ")
    assert len(done.stdout.splitlines()) <= 24
    assert {"numpy", "blas", "python"} <= set(record["environment"])
    assert sum("F₁" in entry["name"] for entry in record["agreement"]) == 3
    passed = {result["check"] for result in record["results"] if result["status"] == "pass"}
    assert {"property.flip_axes", "associate.limit", "contract.matrix", "cosine.values"} <= passed


def test_a_failure_is_shrunk_shown_and_replayed(cli, tmp_path, subject_file):
    name = subject_file("s = s * factor if a.max() >= 4 else s")
    done = cli("run", name, *NARROW, "--option", "factor=2")
    failure = report(tmp_path)["results"][0]["failure"]
    assert done.returncode == 1
    assert np.sum(report(tmp_path)["cases"][failure["case"]]["matrix"]) == 4
    assert all(text in done.stdout for text in ["right  [4]", "given  [8]", "observed 4, allowed", failure["replay"]])
    command = shlex.split(failure["replay"])[1:]
    assert cli(*command).returncode == 1
    subject_file()
    assert cli(*command).returncode == 0


def test_a_replay_of_a_check_without_an_oracle_can_pass():
    case = Case(np.diag([2.0, 1]), 1, np.ones((1, 2)))
    assert audit("numpy", matrix=case, only="aliasing.input", jobs=0).exit_code == 0


def test_the_same_seed_gives_the_same_cases_whatever_the_subject(cli, tmp_path, subject_file):
    """Hypothesis would draw these constants from an imported module."""
    seen = []
    for constants, seed in [("", 0), ("c = [123, 4567, 89012, 0.5, 333333]", 0), ("", 1)]:
        log = tmp_path / f"log{len(seen)}"
        name = subject_file(constants, f"print(a.tolist(), k, file=open({str(log)!r}, 'a'))")
        assert cli("run", name, *NARROW, "--seed", seed, "--jobs", 0).returncode == 0
        seen.append(log.read_text())
    assert seen[0] == seen[1] != seen[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["numpi"], "Did you mean numpy"),
        (["nowhere:fit"], "No module named 'nowhere'"),
        (["absent.py:fit"], "no file absent.py"),
        (["mine.py:other"], "no attribute 'other'"),
        (["mine.py:np"], "callable"),
        (["broken.py:fit"], "SyntaxError"),
        (["dies.py:fit"], "its process ended"),
        (["cmd:no-such-program"], "no program"),
        (["numpy", "--option", "colour=red"], "colour"),
        (["numpy", "--only", "nothing*"], "nothing to run"),
        (["numpy", "--only", "spectrum.*", "--only", "cosines.*"], "cosines"),
        (["os:getcwd"], "fit(matrix, k"),
        (["numpy", "numpy"], "two subjects"),
        (["numpy", "--accuracy", "2"], "between 0 and 1"),
        (["numpy", "--matrix", "absent.mtx", "--rank", "1"], "No such file"),
        (["numpy", "--matrix", "absent.mtx"], "--rank"),
    ],
)
def test_wrong_usage_gets_a_short_message(cli, tmp_path, subject_file, arguments, message):
    subject_file()
    (tmp_path / "broken.py").write_text("def")
    (tmp_path / "dies.py").write_text("import os; os._exit(3)")
    done = cli("run", *arguments)
    assert (done.returncode, message in done.stderr, len(done.stderr.strip().splitlines())) == (2, True, 1)


def test_a_missing_library_gets_the_command_that_installs_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "lsi_audit.subjects.with_gensim", raising=False)
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(UsageError, match="pip install gensim"):
        audit("gensim", jobs=0)


def test_a_run_that_decides_nothing_does_not_pass():
    refuses = Subject(
        "refuses", lambda matrix, k: svd(matrix, k) if matrix.shape == (5, 4) and matrix.max() > 9 else 1 / 0
    )
    assert audit(refuses, only="*[signed]", profile="quick", jobs=0).exit_code == 3
    assert audit("numpy", only="answer.shape[counts]", profile="quick", jobs=0).exit_code == 3
    assert audit("numpy", refuses, only="spectrum.values[signed]", profile="quick", jobs=0).exit_code == 3


def test_oracles_that_disagree_blame_no_subject(monkeypatch):
    solve = truth.mpmath_svd
    monkeypatch.setattr(
        truth, "mpmath_svd", lambda a: replace(svd := solve(a), values=tuple(2 * x for x in svd.values))
    )
    found = audit("numpy", only="*[counts]", profile="quick", jobs=0)
    assert (found.exit_code, found.results) == (3, [])
    assert "oracles disagree" in found.verdict


@pytest.mark.parametrize(("index", "scaling"), [(Index, 0), (Halfway, 0.5), (FoldedIn, 1)])
@pytest.mark.parametrize("member", ["documents", "project", "similarities"])
def test_the_scaling_is_read_from_a_probe(index, scaling, member):
    found = audit(Subject("x", offering(index, member)), only="answer.shape[weights]", profile="quick", jobs=0)
    assert found.subjects[0].claims["scaling"] == scaling


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import numpy as np\nfrom lsi_audit import Subject, audit\n"
        "def fit(a, k):\n    u, s, vt = np.linalg.svd(a)\n    return u[:, :k], s[:k], vt[:k]\n"
        "print(audit(Subject('mine', fit), only='spectrum.*[weights]').exit_code)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_several_subjects_share_the_oracles_work(monkeypatch):
    calls, solve = [], truth.mpmath_svd
    monkeypatch.setattr(truth, "mpmath_svd", lambda matrix: calls.append(1) or solve(matrix))
    subjects = [Subject(name, svd, scaling=0) for name in "abc"]
    found = audit(*subjects, only="spectrum.values[weights]", jobs=0)
    assert (len(calls), len(found.results)) == (found.families[0].cases, 3)


def test_a_matrix_too_large_for_mpmath_is_still_decided(cli, tmp_path, subject_file):
    scipy.io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(bidiagonal(150).matrix))
    done = cli("run", "reference", subject_file("s = s * (1 + 1e-9)"), "--matrix", "a.mtx", "--rank", 20)
    status = {(r["subject"], r["check"]): r["status"] for r in report(tmp_path)["results"]}
    assert (done.returncode, "151 terms × 150 documents" in done.stdout) == (1, True)
    assert status["reference", "cosine.values"] == status["reference", "factors.subspace"] == "pass"
    assert status["mine.py:fit", "spectrum.values"] == "fail"
    assert "fail" not in {found for (subject, _), found in status.items() if subject == "reference"}


def test_list_names_subjects_checks_and_families(cli):
    assert {"scipy-propack", "cosine.undefined", "graded"} <= set(cli("list").stdout.split())


def test_help_imports_no_numerical_library():
    code = "import sys, lsi_audit.cli; print('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def as_vt(matrix, k, spoil=1):
    u, s, vt = svd(matrix, k)
    return SimpleNamespace(u=u, s=s, vt=vt[:, ::spoil])


@pytest.mark.parametrize(("spoil", "code"), [(1, 0), (-1, 1)])
def test_an_objects_vt_is_judged(spoil, code):
    assert audit(Subject("x", partial(as_vt, spoil=spoil)), only="factors.*[counts]", jobs=0).exit_code == code


@pytest.mark.parametrize("calls", [2, 3, 7, 20])
def test_a_failure_that_was_seen_is_reported_though_it_cannot_be_shrunk(calls):
    count = itertools.count(1)

    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (1 + (next(count) % calls == 0)), vt

    found = audit(Subject("x", fit), only="spectrum.values[counts]", jobs=0)
    assert (found.exit_code, found.results[0].failure.case in found.cases) == (1, True)


def test_a_subject_that_changes_directory_does_not_move_the_reports(cli, tmp_path, subject_file):
    (tmp_path / "elsewhere").mkdir()
    name = subject_file(f"os.chdir({str(tmp_path / 'elsewhere')!r})")
    assert cli("run", name, *NARROW, "--jobs", 0, "--baseline", "b.json", "--update-baseline").returncode == 0
    assert (report(tmp_path)["exit_code"], list((tmp_path / "elsewhere").iterdir())) == (0, [])


def test_none_is_read_as_nan():
    assert np.array_equal([numbers("x", None), *numbers("x", [None, 1])], [np.nan, np.nan, 1], equal_nan=True)


def test_an_accident_of_our_own_is_no_finding(monkeypatch):
    monkeypatch.setattr("lsi_audit.model.members.ARRAYS", None)
    with pytest.raises(AuditorError, match="TypeError"):
        audit("numpy", only="*[counts]", jobs=0)


def test_no_exit_leaves_an_earlier_report(cli, tmp_path):
    audit("numpy", only="spectrum.values[zero]", jobs=0, out=tmp_path / "reports/latest")
    assert cli("run", "absent.py:fit").returncode == 2
    assert list((tmp_path / "reports/latest").iterdir()) == []
