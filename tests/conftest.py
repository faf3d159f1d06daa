import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from mpmath import mp

settings.register_profile("project", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("project")

ROOT = Path(__file__).parent.parent


@pytest.fixture
def cli(tmp_path):
    """Run the command as a user does, in an empty directory."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "lsi_audit", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240, **options)
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def subject_file(tmp_path):
    """Write mine.py, whose `fit` runs the given lines between an SVD and its return."""

    def write(*lines):
        body = ["u, s, vt = np.linalg.svd(a, full_matrices=False)", "u, s, vt = u[:, :k], s[:k], vt[:k]", *lines]
        source = "import os, sys, time\nimport numpy as np\n\ndef fit(a, k, factor=1):\n"
        (tmp_path / "mine.py").write_text(source + "".join(f"    {line}\n" for line in [*body, "return u, s, vt"]))
        return "mine.py:fit"

    return write


@pytest.fixture
def many_digits():
    with mp.workdps(70):
        yield
