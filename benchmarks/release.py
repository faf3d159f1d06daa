"""Commands' wall times against another installation's, in turns, in one run.

python -m benchmarks.release OTHER/bin/lsi-audit [ROUNDS [COMMAND ARGUMENTS]]

With no command, it times those of docs/figures.md. Give files by their absolute paths.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from benchmarks.corpora import tfidf
from benchmarks.speed import DOCUMENTS, K

OURS = Path(sys.executable).with_name("lsi-audit")
EXAMPLE = Path(__file__).resolve().parent.parent / "examples/service.py"


def seconds(program, arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        start = perf_counter()
        done = subprocess.run([program, *arguments], cwd=folder, env=environment, capture_output=True)
        assert done.returncode in (0, 1, 3), done.stderr
        return perf_counter() - start


def compare(name, other, rounds, arguments):
    pairs = [(seconds(OURS, arguments), seconds(other, arguments)) for _ in range(rounds)]
    now, then = map(median, zip(*pairs, strict=True))
    print(f"{name}: {now:.1f} s against {then:.1f} s, {median(x / y for x, y in pairs):.2f}×", flush=True)


def usual_commands(folder):
    from sklearn.decomposition import TruncatedSVD

    for subject in ("reference", "sklearn-pipeline", "gensim-texts"):
        yield subject, ["run", subject]
    yield "a user's text service", ["run", f"{EXAMPLE}:Service", "--input", "texts"]

    rows = tfidf(DOCUMENTS)
    sparse.save_npz(folder / "a.npz", rows.T, compressed=False)
    u, s, vt = svds(rows.T, K, rng=0)
    np.savez(folder / "exact.npz", u=u, s=s, vt=vt)
    yield "a large exact index", ["certify", folder / "a.npz", folder / "exact.npz"]
    model = TruncatedSVD(K, random_state=0).fit(rows)
    np.savez(folder / "sketch.npz", u=model.components_.T, s=model.singular_values_)
    yield "a large approximate index", ["certify", folder / "a.npz", folder / "sketch.npz"]


def main(other, rounds=3, *arguments):
    with tempfile.TemporaryDirectory() as scratch:
        commands = [(arguments[0], arguments)] if arguments else usual_commands(Path(scratch))
        for name, words in commands:
            compare(name, other, int(rounds), words)


if __name__ == "__main__":
    main(*sys.argv[1:])
