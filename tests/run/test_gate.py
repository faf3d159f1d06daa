"""Baselines: green today, red when anything gets worse, and no flicker."""

import json
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lsi_audit import Subject, UsageError, audit
from tests.zoo.base import Index, offering, svd
from tests.zoo.sound import FoldedIn

STORED = Path(__file__).parent.parent / "stored"
ONLY = ["spectrum.values[counts]", "spectrum.values[weights]", "factors.orthonormal[counts]"]


def erring(size, when=lambda matrix: matrix.max() > 100):
    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (1 + size * when(matrix)), vt

    return fit


@pytest.fixture
def gate(tmp_path):
    def run(fit, name="mine", routes=None, **settings):
        subject = Subject(name, fit, scaling=0, routes=routes or {})
        return audit(subject, **{"only": ONLY, "jobs": 0, "baseline": run.path} | settings)

    run.path = tmp_path / "baseline.json"
    run.entries = lambda name="mine": json.loads(run.path.read_text())["subjects"][name]["known"]
    return run


def red(report):
    return {result.name: result.note.partition(":")[0] for result in report.results if result.red}


def test_known_failures_pass_and_new_or_worse_ones_do_not(gate):
    assert gate(erring(1e-8), update_baseline=True).exit_code == 0
    again = gate(erring(3e-8))
    assert (again.exit_code, again.results[0].status) == (0, "known")
    assert red(gate(erring(5e-8))) == {"spectrum.values[counts]": "worse"}
    everywhere = gate(erring(1e-8, lambda matrix: True))
    assert red(everywhere) == {"spectrum.values[counts]": "worse", "spectrum.values[weights]": "new"}
    assert everywhere.exit_code == 1


def test_a_failure_that_no_longer_shows_is_pointed_out_and_then_dropped(gate):
    gate(erring(1e-8), update_baseline=True)
    fixed = gate(svd)
    assert (fixed.exit_code, "no longer show" in fixed.notes[0], "spectrum.values[counts]" in fixed.notes[0]) == (
        0,
        True,
        True,
    )
    gate(svd, update_baseline=True)
    assert (gate.entries(), json.loads(gate.path.read_text())["cases"]) == ({}, {})


def test_a_pass_that_is_lost_is_red(gate):
    gate = partial(
        gate, only=["spectrum.values[weights]", "*[counts]"], skip=["property.*", "aliasing.*"], profile="quick"
    )
    gate(svd, routes={"other": svd}, update_baseline=True)
    assert "factors.orthonormal[counts]" in red(gate(lambda matrix, k: SimpleNamespace(s=svd(matrix, k)[1])))
    assert set(red(gate(svd))) == {"route.other[counts]"}
    refusing = gate(lambda matrix, k: svd(matrix, k) if (matrix % 1 == 0).all() else 1 / 0, routes={"other": svd})
    assert (refusing.exit_code, set(red(refusing))) == (1, {"spectrum.values[weights]"})


def test_an_update_is_stable_and_keeps_reasons_and_entries_that_were_not_run(gate):
    fit = erring(1e-8, lambda matrix: True)
    gate(fit, update_baseline=True)
    gate.path.write_text(text := gate.path.read_text().replace('"reason": ""', '"reason": "upstream"'))
    gate(fit, update_baseline=True)
    assert gate.path.read_text() == text
    before = gate.entries()
    gate(fit, only=ONLY[:1], update_baseline=True)
    gate(svd, name="another", update_baseline=True)
    assert gate.entries() == before
    assert {entry["case"] for entry in before.values()} == set(json.loads(gate.path.read_text())["cases"])
    assert gate(fit).results[0].note == "upstream"


def test_a_partial_update_cannot_relabel_the_rest(gate):
    gate(svd, update_baseline=True)
    with pytest.raises(UsageError, match="seed 0 and profile standard"):
        gate(svd, only=ONLY[:1], seed=1, update_baseline=True)


def test_a_probed_scaling_is_held_to_the_baseline(gate):
    def run(index, **settings):
        subject = Subject("mine", offering(index, "similarities"))
        return audit(subject, only="cosine.values[weights]", jobs=0, baseline=gate.path, **settings).exit_code

    assert [run(Index, update_baseline=True), run(FoldedIn), run(FoldedIn, update_baseline=True)] == [0, 1, 0]


@pytest.mark.parametrize("rate", [0.2, 0.05])
def test_a_fault_in_some_calls_does_not_flicker(gate, rate):
    dice, only = random.Random(1), ["spectrum.values[short]", "property.repeat[short]", "property.scale[short]"]
    flaky = erring(1e-6, lambda matrix: dice.random() < rate * dice.random() * 2)
    gate(flaky, only=only, update_baseline=True)
    assert [gate(flaky, only=only).exit_code for _ in range(5)] == [0] * 5
    assert gate(erring(1e-6, lambda matrix: True), only=only).exit_code == 1
    assert gate(erring(0.5, lambda matrix: dice.random() < 0.02), only=only).exit_code == 1


def test_a_new_fault_in_some_calls_is_red(gate):
    dice = random.Random(1)
    gate(svd, update_baseline=True)
    assert gate(erring(1e-6, lambda matrix: dice.random() < 0.2)).exit_code == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "lsi-audit-baseline", "version": 1, "subj', "truncated"),
        ('{"format": "lsi-audit-baseline", "version": 99}', "newer"),
        ('{"format": "lsi-audit-baseline", "version": 1, "subjects": []}', "subjects"),
        ('{"format": "lsi-audit-baseline", "version": 1, "comment": "mine"}', "comment"),
        ("{}", "lacks"),
    ],
)
@pytest.mark.parametrize("update", [False, True])
def test_a_bad_baseline_is_refused_and_left_alone(gate, content, message, update):
    gate.path.write_text(content)
    with pytest.raises(UsageError, match=message):
        gate(svd, update_baseline=update)
    assert gate.path.read_text() == content


def test_a_missing_baseline_is_an_error(gate):
    with pytest.raises(UsageError, match="No such file"):
        gate(svd)


def test_a_baseline_of_version_1_opens_whole_even_from_windows(gate):
    text = (STORED / "baseline-1.json").read_text()
    gate.path.write_text("\ufeff" + text, newline="\r\n")
    assert gate(erring(1e-8)).results[0].note == "a reason"
    gate(svd, name="another", update_baseline=True)
    assert json.loads(gate.path.read_text())["subjects"]["mine"] == json.loads(text)["subjects"]["mine"]


def test_three_lines_of_pytest(tmp_path, subject_file):
    name = subject_file("s = s * (1 + 1e-8 * (a.max() > 100))")
    (tmp_path / "test_it.py").write_text(
        "from lsi_audit import Subject\nfrom lsi_audit.testing import audit_tests\nfrom mine import fit\n"
        f"test_lsi = audit_tests(Subject('mine', fit), baseline='b.json', jobs=0)\n"
        f"test_bare = audit_tests({name!r}, jobs=1)\n"
    )
    shutil.copy(STORED / "baseline-1.json", tmp_path / "b.json")

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-q", *arguments], cwd=tmp_path, capture_output=True, text=True
        ).stdout

    assert "1 passed, 1 xfailed" in run("-n2", "-k", "test_lsi and counts and (spectrum.values or order or range)")
    failed = run("-k", "test_bare and counts and spectrum.values")
    assert ("1 failed" in failed, "lsi-audit replay" in failed) == (True, True)
    subject_file("sys.exit()")
    assert "1 failed" in run("-k", "test_bare and counts and spectrum.values")


def test_a_subject_that_the_baseline_lacks_is_wrong_usage(gate):
    gate(svd, update_baseline=True)
    with pytest.raises(UsageError, match="renamed is not in the baseline, which holds: mine"):
        gate(svd, name="renamed")
    assert audit(Subject("renamed", svd), name="mine", only=ONLY, jobs=0, baseline=gate.path).exit_code == 0


def test_one_file_is_one_subject_however_it_is_spelled(tmp_path, subject_file, monkeypatch):
    def run(name, **settings):
        found = audit(name, only=ONLY, jobs=1, baseline=tmp_path / "b.json", **settings)
        return found.subjects[0].name, found.results[0].status

    monkeypatch.chdir(tmp_path)
    subject_file("s = s * (1 + 1e-8 * (a.max() > 100))")
    (tmp_path / "sub").mkdir(), (tmp_path / "link.py").symlink_to("mine.py")
    found = [run(f"{tmp_path}/mine.py:fit", update_baseline=True), run("link.py:fit"), run("mine:fit")]
    monkeypatch.chdir("sub")
    assert {*found, run("../mine.py:fit")} == {("mine.py:fit", "known")}


def test_cases_and_queries_that_were_answered_may_not_be_refused(gate):
    class Choosy(Index):
        def project(self, query):
            return super().project(query) if query.max() < 1e100 else 1 / 0

    gate = partial(gate, only=["spectrum.values[rescaled]"], profile="quick")
    gate(Index, update_baseline=True)
    for fit in (lambda matrix, k: Index(matrix, k) if matrix.max() < 1e100 else 1 / 0, Choosy):
        found = gate(fit)
        assert (found.exit_code, found.results[0].status, "refuses" in found.results[0].note) == (1, "pass", True)
    assert "refuse more cases" in gate(Choosy, update_baseline=True).notes[0]
    assert (gate(Choosy).exit_code, gate(Index).exit_code) == (0, 0)


@pytest.mark.parametrize("where", ["the same result", "another"])
def test_a_new_fault_in_one_call_of_ten_is_red_in_an_erratic_family(gate, where):
    dice = random.Random(2)
    flaky = erring(1e-6, lambda matrix: dice.random() < 0.03)

    def worse(matrix, k):
        u, s, vt = flaky(matrix, k)
        factor = 1 + 1e-6 * (dice.random() < 0.1)
        return (u, s * factor, vt) if where == "the same result" else (u * factor, s, vt)

    gate = partial(gate, only=["spectrum.values[short]", "factors.orthonormal[short]", "property.repeat[short]"])
    gate(flaky, update_baseline=True)
    assert [gate(worse).exit_code for _ in range(3)] == [1] * 3


def test_other_rounding_does_not_turn_the_gate_red(gate):
    """Which cases fail, and by how much, depends on the last bits of a sum, as it does for a Krylov method."""

    def on(machine):
        def fit(matrix, k):
            noise = np.random.default_rng(machine).uniform(-2e-16, 2e-16, matrix.shape)
            u, s, vt = svd(matrix * (1 + noise), k)
            dice = random.Random(u.tobytes() + s.tobytes())
            return u, s * (1 + (dice.random() < 0.04) * 10 ** dice.uniform(-11, -7)), vt

        return fit

    gate = partial(gate, only=["spectrum.values[counts]", "spectrum.values[weights]", "spectrum.values[signed]"])
    gate(on(0), update_baseline=True)
    assert [gate(on(machine)).exit_code for machine in range(1, 7)] == [0] * 6
    assert gate(erring(1e-8)).exit_code == 1


def test_an_update_says_what_it_changes(gate):
    assert "is new to the baseline, with 3 passes" in gate(svd, update_baseline=True).notes[0]
    assert gate(svd, update_baseline=True).notes == ["mine is unchanged in the baseline."]
    notes = gate(lambda matrix, k: SimpleNamespace(s=svd(matrix, k)[1]), update_baseline=True).notes
    assert notes == ["mine has 1 results that no longer pass: factors.orthonormal[counts]."]


def test_an_update_that_another_overtakes_loses_neither(gate):
    others = ["second"]

    def slow(matrix, k):
        if others and matrix.max() > 100:
            gate(svd, name=others.pop(), update_baseline=True)
        return svd(matrix, k)

    gate(slow, name="first", update_baseline=True)
    assert list(json.loads(gate.path.read_text())["subjects"]) == ["first", "second"]


def test_a_baseline_of_a_matrix_does_not_gate_the_generated_cases(gate):
    gate(svd, matrix=np.diag([2, 1]), rank=1, only=(), update_baseline=True)
    with pytest.raises(UsageError, match="taken with --matrix"):
        gate(svd)


def test_an_update_keeps_the_files_mode(gate):
    gate(svd, update_baseline=True)
    gate.path.chmod(0o640)
    gate(erring(1e-8), update_baseline=True)
    assert gate.path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("statement", ["time.sleep(60 * (a.shape[1] > 2000))", "np.empty((a.shape[1] > 2000) * 2**30)"])
def test_a_gated_run_must_climb_as_far_as_its_baseline(cli, tmp_path, subject_file, statement):
    words = ["--only", "spectrum.values[ladder]", "--profile", "quick", "--jobs", 1, "--baseline", "b.json"]
    assert cli("run", subject_file(), *words, "--update-baseline").returncode == 0
    done = cli("run", subject_file(statement), *words, "--timeout", 1)
    assert (done.returncode, "it answered 2,503 documents in the baseline" in done.stdout) == (1, True)
    (tmp_path / "test_it.py").write_text(
        "from lsi_audit.testing import audit_tests\n"
        "test_lsi = audit_tests('mine.py:fit', profile='quick', baseline='b.json', jobs=1, timeout=1)\n"
    )
    command = [sys.executable, "-m", "pytest", "-q", "-k", "spectrum.values and ladder"]
    assert "1 failed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_being_slower_does_not_hide_a_cap(gate):
    def capped(matrix, k):
        time.sleep(0.5 * (matrix.shape[1] > 2000))
        return svd(matrix * (np.arange(matrix.shape[1]) < 10_000), k)

    gate(svd, only="spectrum.values[ladder]", update_baseline=True)
    assert red(gate(capped, only="spectrum.values[ladder]", timeout=5)) == {"spectrum.values[ladder]": "new"}
