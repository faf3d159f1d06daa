"""A subject may crash, hang, exit or flood. The audit records it, goes on, and leaves no process behind."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from lsi_audit.run.processes import Workers

NARROW = ["--only", "spectrum.values[weights]", "--profile", "quick", "--timeout", "2", "--jobs", 1]
PROGRAM = """
import json, sys, time
import numpy as np
for line in sys.stdin:
    request = json.loads(line)
    a, k, queries = np.array(request["matrix"]), request["k"], np.array(request["queries"])
    u, s, vt = np.linalg.svd(a)
    u, s, vt = u[:, :k], s[:k], vt[:k]
    reply = {"u": u.tolist(), "s": s.tolist(), "vt": vt.tolist(), "projections": (queries @ u).tolist()}
    if a.max() < 1:
        %s
    print(json.dumps(reply), flush=True)
"""


def outcome(tmp_path):
    record = json.loads((tmp_path / "reports/latest/report.json").read_text())
    return {result["check"]: result for result in record["results"]}, record["cases"]


def survivors(tmp_path):
    """Processes started in that directory. Killing is not instant, so they get a moment."""
    for _ in range(100):
        found = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(tmp_path)]
        if not found:
            break
        time.sleep(0.1)
    return found


def assert_survived(tmp_path, done, how):
    results, cases = outcome(tmp_path)
    failure = results["answer.survives"]["failure"]
    assert (done.returncode, results["spectrum.values"]["status"]) == (1, "pass")
    assert how in failure["given"]
    assert max(map(max, cases[failure["case"]]["matrix"])) < 1
    assert len(done.stdout + done.stderr) < 5000
    assert survivors(tmp_path) == []


@pytest.mark.parametrize(
    ("statement", "how"),
    [
        ("import ctypes; ctypes.string_at(0)", "SIGSEGV"),
        ("os._exit(0)", "EXIT(0)"),
        ("sys.exit(0)", "SystemExit"),
        ("sum(range(10**13))", "hung"),
        ("os.system('sleep 600')", "hung"),
        ("[print('x' * 1000) for _ in iter(int, 1)]", "hung"),
    ],
)
def test_a_function_that_misbehaves(cli, tmp_path, subject_file, statement, how):
    assert_survived(tmp_path, cli("run", subject_file(f"if a.max() < 1: {statement}"), *NARROW), how)


@pytest.mark.parametrize(
    ("statement", "how"),
    [
        ("print('{oops')", "broken"),
        ("reply['s'] = 'many'", "broken"),
        ("raise KeyError('gone')", "KeyError: 'gone'"),
        ("time.sleep(600)", "hung"),
        ("[sys.stdout.write('x' * 1000) for _ in iter(int, 1)]", "more than"),
    ],
)
def test_a_program_that_misbehaves(cli, tmp_path, statement, how):
    (tmp_path / "program.py").write_text(PROGRAM % statement)
    assert_survived(tmp_path, cli("run", f"cmd:{sys.executable} program.py", *NARROW), how)


@pytest.mark.parametrize(
    ("statement", "failing"),
    [
        ("print('noise' * 10**5, file=sys.stderr)", set()),
        ("reply['s'][0] = 'NaN'", {"answer.finite"}),
        ("reply = {'error': 'no'}", {"answer.given"}),
        ("reply['s'][0] = 'Infinity'", {"answer.given"}),
        ("reply['u'].pop()", {"answer.shape"}),
    ],
)
def test_the_protocol(cli, tmp_path, statement, failing):
    (tmp_path / "program.py").write_text(PROGRAM % statement)
    cli(
        "run",
        f"cmd:{sys.executable} program.py",
        "--only",
        "answer.*[weights]",
        "--only",
        "query.projection[weights]",
        "--jobs",
        0,
    )
    results = outcome(tmp_path)[0]
    assert {check for check, result in results.items() if result["status"] == "fail"} == failing
    assert results["query.projection"]["status"] == "pass"


def test_a_crash_in_one_check_does_not_cost_the_others(cli, tmp_path, subject_file):
    cli("run", subject_file("if a.min() < 0: os.abort()"), "--only", "*[weights]", "--profile", "quick", "--jobs", 1)
    results = outcome(tmp_path)[0]
    assert "property.negate_" in results["answer.survives"]["failure"]["what"]
    assert (results["spectrum.values"]["decided"], results["property.transpose"]["status"]) == (4, "pass")


def test_a_subject_that_keeps_dying_is_given_up(cli, tmp_path, subject_file):
    name = subject_file("if a.shape != (5, 4): os.abort()")  # the shape of the probe
    assert cli("run", name, "--only", "spectrum.values[counts]", *NARROW[2:]).returncode == 1
    assert outcome(tmp_path)[0]["answer.survives"]["failed"] == 6


@pytest.mark.parametrize(
    ("statement", "error"), [("raise TypeError('no AnnData')", "no AnnData"), ("os.abort()", "SIGABRT")]
)
def test_a_subject_that_answers_no_call_is_wrong_usage(cli, subject_file, statement, error):
    done = cli("run", subject_file(statement), *NARROW)
    assert (done.returncode, error in done.stderr, "realistic" in done.stdout) == (2, True, False)


def test_a_hang_that_does_not_recur_is_only_noted(cli, subject_file):
    name = subject_file("if a.max() < 1 and not os.path.exists('stalled'): os.system('touch stalled; sleep 60')")
    done = cli("run", name, *NARROW)
    assert (done.returncode, "did not recur" in done.stdout) == (0, True)


def test_a_subject_that_hangs_now_and_then_is_still_caught(cli, subject_file):
    name = subject_file("fit.calls = getattr(fit, 'calls', 0) + 1", "if fit.calls == 7: time.sleep(60)")
    assert cli("run", name, "--only", "spectrum.values[weights]", "--timeout", 1, "--jobs", 1).returncode == 1


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_no_baseline(tmp_path, subject_file, interruption):
    """The sum holds the GIL."""
    name = subject_file("if a.max() < 1: os.system('touch started; sleep 600 &'); sum(range(10**11))")
    command = [sys.executable, "-m", "lsi_audit", "run", name, *NARROW[:4], "--baseline", "b.json", "--update-baseline"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.05)
        os.killpg(run.pid, interruption)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == (-9 if interruption == signal.SIGKILL else 130)
    assert survivors(tmp_path) == []
    assert {path.name for path in tmp_path.iterdir()} <= {"mine.py", "started", "__pycache__", "reports"}


def test_a_first_call_that_warms_up_is_no_hang(cli, subject_file):
    name = subject_file("if not hasattr(fit, 'warm'): fit.warm = time.sleep(2)")
    assert cli("run", name, *NARROW, "--timeout", 1, "--scaling", 0).returncode == 0


@pytest.mark.parametrize("jobs", ["0", "2"])
def test_a_finding_is_shown_at_once_and_an_interrupted_audit_reports_it(tmp_path, subject_file, jobs):
    name = subject_file("s = s**2", "if a.max() > 1e20: time.sleep(600)")
    only = ["--only", "spectrum.values[counts]", "--only", "spectrum.values[snippets]", "--only", "*[rescaled]"]
    with subprocess.Popen(
        [
            sys.executable,
            "-m",
            "lsi_audit",
            "run",
            name,
            *only,
            "--profile",
            "quick",
            "--jobs",
            jobs,
            "--timeout",
            "600",
        ],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        alert = next(line for line in run.stderr if line.startswith("✗"))
        run.terminate()
        said = run.communicate(timeout=60)[0]
    assert "mine.py:fit fails spectrum.values" in alert
    assert (run.returncode, said.split(":")[0], "partial" in said, "σ² for σ" in said) == (130, "Undecided", True, True)
    report = json.loads((tmp_path / "reports/latest/report.json").read_text())
    assert (report["partial"], report["exit_code"]) == (True, 130)
    assert not any(result["failed"] for result in report["results"] if result["check"] == "answer.survives")
    assert "<error" in (tmp_path / "reports/latest/junit.xml").read_text()


def test_a_file_elsewhere_goes_by_its_folder_and_keeps_its_baseline(cli, tmp_path, tmp_path_factory, subject_file):
    subject_file()
    far = tmp_path_factory.mktemp("far") / "code"
    far.mkdir()
    (tmp_path / "mine.py").rename(far / "mine.py")
    arguments = ["run", f"{far}/mine.py:fit", *NARROW, "--baseline", "b.json"]
    assert "\ncode/mine.py:fit\n" in cli(*arguments, "--update-baseline").stdout
    assert cli(*arguments).returncode == 0
    baseline = tmp_path / "b.json"  # as release 0.3.0 named it
    baseline.write_text(baseline.read_text().replace('"code/', f'"{os.path.relpath(far, tmp_path)}/'))
    assert cli(*arguments).returncode == 0


@pytest.mark.parametrize(
    "code", ["raise SystemExit('no_such_module')", "import sys; print('no_such_module', file=sys.stderr); print(1)"]
)
def test_a_program_that_answers_nothing_is_wrong_usage(cli, tmp_path, code):
    (tmp_path / "program.py").write_text(code)
    done = cli("run", f"cmd:{sys.executable} program.py")
    assert (done.returncode, "no_such_module" in done.stderr, (tmp_path / "reports").exists()) == (2, True, False)


def test_a_worker_that_grows_is_not_replaced():
    def grow():
        time.sleep(1.1)  # loky looks once a second
        sys.ballast = b"x" * 400_000_000
        return os.getpid()

    with Workers(1) as workers:
        (lane,) = workers.lanes
        assert lane.call(os.getpid) == lane.call(grow) == lane.call(os.getpid)


@pytest.mark.parametrize("code", [0, 1])
@pytest.mark.parametrize("command", ["run", "certify"])
def test_a_reader_that_goes_away_changes_no_verdict(tmp_path, subject_file, command, code):
    matrix = np.diag([3.0, 2.0, 1.0])
    np.save(tmp_path / "a.npy", matrix)
    np.savez(tmp_path / "index.npz", u=np.eye(3, 2), s=np.array([3.0, 2.0 + code]))
    words = {
        "run": [subject_file(f"s = s + {code}"), "--matrix", "a.npy", "--rank", "2"],
        "certify": ["a.npy", "index.npz"],
    }
    read_end, write_end = os.pipe()
    os.close(read_end)
    arguments = [sys.executable, "-m", "lsi_audit", command, *words[command], "--out", "out"]
    done = subprocess.run(arguments, cwd=tmp_path, stdout=write_end, stderr=write_end)
    os.close(write_end)
    (record,) = (tmp_path / "out").glob("*.json")
    assert (done.returncode, json.loads(record.read_text())["exit_code"]) == (code, code)


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
@pytest.mark.parametrize("words", ["exact a.npy", "certify a.npy index.npz", "list"])
def test_a_terminal_that_lacks_our_symbols_changes_no_verdict(tmp_path, words, encoding):
    np.save(tmp_path / "a.npy", np.diag([3.0, 2.0, 1.0]))
    np.savez(tmp_path / "index.npz", u=np.eye(3, 2), s=np.array([3.0, 2.0]))
    arguments = [sys.executable, "-m", "lsi_audit", *words.split()]
    done = subprocess.run(arguments, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True)
    assert done.returncode == 0, done.stderr
