"""A user's corpus and secrets stay out of all that is written or printed."""

import hashlib
import json
import shlex
import sys
from functools import partial

import numpy as np
import pytest

from lsi_audit import audit
from lsi_audit.core.masking import masked_value, masked_word
from tests.run.test_processes import PROGRAM


def everything(tmp_path, *runs):
    files = [tmp_path / "b.json", *(tmp_path / "reports").rglob("*.*")]
    return "".join([path.read_text() for path in files] + [run.stdout + run.stderr for run in runs])


def test_no_entry_of_a_matrix_or_query_is_written_and_the_failure_replays(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np, warnings\nclass Mine:\n"
        "    def __init__(self, a, k):\n"
        "        warnings.warn(f'got {a}')\n"
        "        self.u, self.s, self.documents = np.linalg.svd(a, full_matrices=False)\n"
        "        self.a, a[0, 0] = a.copy(), 0\n"
        "    def reconstruct(self): return self.a.clip(0, 80000)\n"
        "    def project(self, q): return q\n"
        "    def similarities(self, q): raise ValueError(f'bad {q}')\n"
    )
    entries = [[71171, 12021, 93393], [54145, 86268, 35053], [27372, 48484, 69096]]
    np.save(tmp_path / "a.npy", np.transpose(entries)), np.save(tmp_path / "q.npy", [77577, 0, 31713])
    reading = ["--matrix", "a.npy", "--queries", "q.npy", "--rows", "documents"]
    done = cli("run", "mine.py:Mine", *reading, "--rank", 3, "--baseline", "b.json", "--update-baseline", "--jobs", 0)
    text = everything(tmp_path, done, cli("run", "mine.py:Mine", *reading, "--rank", 3, "--jobs", 0))
    assert [x for x in [*np.ravel(entries), 77577, 31713] if str(x) in text] == []
    assert hashlib.sha256((tmp_path / "a.npy").read_bytes()).hexdigest() in (tmp_path / "b.json").read_text()

    results = json.loads((tmp_path / "reports/latest/report.json").read_text())["results"]
    replay = shlex.split(next(result["failure"]["replay"] for result in results if result["failure"]))[1:]
    assert cli(*replay).returncode == 1
    assert "holds no entry" in cli(*replay[:3]).stderr
    np.save(tmp_path / "a.npy", entries)
    assert "another matrix" in cli(*replay).stderr


def test_secrets_are_masked_and_are_no_part_of_a_name(cli, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM % "reply = {'error': str((sys.argv, request['options']))}")

    def run(secret, *more):
        command = f"cmd:{sys.executable} program.py -p {secret}1 https://me:{secret}2@db.test/x"
        options = ["--option", f"dbpwd={secret}3", "--option", f'db={{"password": "{secret}4"}}']
        return cli(
            "run",
            command,
            *options,
            "--only",
            "*.given[weights]",
            "--only",
            "*.values[weights]",
            "--baseline",
            "b.json",
            *more,
        )

    runs = run("hunter", "--update-baseline"), run("tiger")
    assert [done.returncode for done in runs] == [0, 0]
    assert [word in everything(tmp_path, *runs) for word in ("hunter", "tiger", "***")] == [False, False, True]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("sh --k 5 -p abc", "sh --k 5 -p ***"),
        ("env DB='a b' sh --apiKey=xyz --tol=1e-8", "env *** sh --apiKey=*** --tol=1e-8"),
        ("sh -pabc https://bob:a/b@h.test/ 'Authorization: Bearer xyz'", "sh *** *** ***"),
        (f"sh {shlex.quote(__file__)} absent.py", f"sh {__file__} ***"),
    ],
)
def test_only_what_is_harmless_is_shown(given, shown):
    assert " ".join(map(masked_word, shlex.split(given))) == shown


def test_options_are_shown_if_they_are_numbers_or_a_built_ins():
    assert masked_value({"a": [2, "abc"], "b": None, "c": True}) == {"a": [2, "***"], "b": None, "c": True}
    report = audit("scipy-arpack", options={"which": "LM"}, only="answer.shape[zero]", jobs=0)
    assert report.subjects[0].options == {"which": "LM"}


def test_entries_that_were_stored_unmasked_still_match_and_stay_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "program.py").write_text(PROGRAM % "reply['s'][0] *= 1 + (sys.argv[-1] == 'rough')")
    commands = [f"cmd:{sys.executable} program.py --solver {solver}" for solver in ("exact", "rough")]
    run = partial(audit, only="spectrum.values[weights]", profile="quick", jobs=0, baseline="b.json")
    for number, command in enumerate(commands):
        run(command, name=f"entry {number}", update_baseline=True)
    stored = (tmp_path / "b.json").read_text()
    (tmp_path / "b.json").write_text(stored.replace("entry 0", commands[0]).replace("entry 1", commands[1]))
    for settings in ({}, {"update_baseline": True}, {}):
        assert [run(command, **settings).results[0].status for command in commands] == ["pass", "known"]
