"""A user's corpus and secrets stay out of all that is written or printed."""

import hashlib
import json
import shlex
import sys

import numpy as np
import pytest

from lsi_audit.core.masking import masked_value, masked_words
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
        command = f"cmd:{sys.executable} program.py --api-key {secret}1 https://me:{secret}2@db.test/x"
        options = ["--option", f"token={secret}3", "--option", f'db={{"password": "{secret}4"}}']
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
        ("serve --token abc --k 5", "serve --token *** --k 5"),
        ("env DB_PASSWORD='a b' serve --apiKey=xyz", "env DB_PASSWORD=*** serve --apiKey=***"),
        ("serve 'https://h.test/?a=1&access_token=xyz&b=2'", "serve https://h.test/?a=1&access_token=***&b=2"),
        ("serve -H 'Authorization: Bearer xyz'", "serve -H Authorization: Bearer ***"),
        ("serve --tokens abc --user bob:abc DB_PW=abc", "serve --tokens *** --user *** DB_PW=***"),
        ("serve https://bob:a/b@h.test/ 'password = abc'", "serve https://***@h.test/ password = ***"),
        ("serve --tokenizer porter --keywords k.txt --max-tokens=5", None),
    ],
)
def test_what_looks_like_a_secret(given, shown):
    assert " ".join(masked_words(shlex.split(given))) == (shown or given)


def test_other_options_are_shown():
    assert masked_value("headers", [["X-Api-Key", "abc"]]) == [["X-Api-Key", "***"]]
    assert [masked_value(*pair) for pair in [("solver", "arpack"), ("passes", 2), ("KEY", 7)]] == ["arpack", 2, "***"]
