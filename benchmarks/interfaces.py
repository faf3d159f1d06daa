"""Each job through each interface, as a whole process, against a process that fits the service once.

python -m benchmarks.interfaces [DOCUMENTS ...]
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.corpora import counts, language

SIZES = (1200, 12_000, 120_000)
K = 100
IMPORTS = "from lsi_audit import *; from lsi_audit.testing import *; from production import *"
FIT = f"""
import pickle
from production import *
service = Service(texts("corpus").values(), {K})
Path("service.pickle").write_bytes(pickle.dumps(service))
"""


def write_texts(folder, documents):
    common, own, _ = language(60_000)

    def written(count, words, prefix):
        rows = counts(count, common, own, words, np.random.default_rng([2, words]))
        lines = []
        for j in range(count):
            row = slice(rows.indptr[j], rows.indptr[j + 1])
            terms = np.repeat(rows.indices[row], rows.data[row].astype(int))
            lines.append(json.dumps({"_id": f"{prefix}{j}", "text": " ".join(f"w{term}" for term in terms)}))
        return lines

    corpus = written(documents, 120, "d")
    (folder / "corpus.jsonl").write_text("\n".join(corpus))
    (folder / "fewer.jsonl").write_text("\n".join(line for j, line in enumerate(corpus) if j % 20))
    (folder / "queries.jsonl").write_text("\n".join(written(200, 6, "q")))


def measured(folder, *words):
    """Seconds, the gigabytes of the largest process, and the exit code."""
    start = perf_counter()
    with subprocess.Popen([sys.executable, *words], cwd=folder, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    return perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, os.waitstatus_to_exitcode(status)


def command(line):
    return ["-m", "lsi_audit", *shlex.split(line)]


def pytest_of(folder, code):
    (folder / "test_it.py").write_text(f"{IMPORTS}\n{code}\n")
    return ["-m", "pytest", "-q", "test_it.py"]


def auditing(folder, flags="", arguments=""):
    flags += " --input texts --accuracy 0.1 --overlap 0.1"
    arguments = f"'production.py:Service', claims=dict(input='texts', accuracy=0.1, overlap=0.1), {arguments}"
    yield "command line", command(f"run production.py:Service {flags}")
    yield "Python", ["-c", f"{IMPORTS}; raise SystemExit(audit({arguments}).exit_code)"]
    yield "pytest", pytest_of(folder, f"test_it = audit_tests({arguments})")
    yield "cmd:", command(f"run 'cmd:{sys.executable} production.py' {flags}")


def certifying(folder, corpus, index, is_live=False):
    flags = f"{corpus}.jsonl production.py:{index} --queries queries.jsonl --overlap 0.1"
    arguments = f"texts('{corpus}'), {index}(), queries=texts('queries'), overlap=0.1"
    if is_live:
        flags += " --search production.py:search"
        arguments += ", search=search"
    yield "command line", command(f"certify {flags}")
    yield "Python", ["-c", f"{IMPORTS}; raise SystemExit(certify({arguments}).exit_code)"]
    yield "pytest", pytest_of(folder, f"def test_it(): assert_certified({arguments})")


def jobs(folder):
    flags = f"--matrix corpus.jsonl --queries queries.jsonl --rank {K}"
    arguments = f"matrix=texts('corpus'), queries=texts('queries'), rank={K}"
    return {
        "certify": certifying(folder, "corpus", "index"),
        "with a live search": certifying(folder, "corpus", "index", is_live=True),
        "with int8 vectors": certifying(folder, "corpus", "quantised"),
        "with 5% deleted": certifying(folder, "fewer", "after_a_deletion"),
        "audit on these texts": auditing(folder, flags, arguments),
    }


def show(folder, job, interfaces, fit):
    for interface, words in interfaces:
        seconds, memory, code = measured(folder, *words)
        print(f"  {job}, {interface}: {seconds:.1f} s, {seconds / fit:.1f}×, {memory:.2f} GB, exit {code}", flush=True)


def main(*sizes):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(Path(__file__).with_name("production.py"), folder)
        for place, documents in enumerate(sizes or SIZES):
            # In a new process, as a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(write_texts, folder, documents).result()
            fit, memory, _ = measured(folder, "-c", FIT)
            print(f"{documents:,} documents are fitted in {fit:.1f} s and {memory:.2f} GB", flush=True)
            if place == 0:
                show(folder, "audit on generated cases", auditing(folder), fit)
            for job, interfaces in jobs(folder).items():
                show(folder, job, interfaces, fit)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
