"""Speed, as ratios to a peer in one run.

python -m benchmarks.speed [small] [certify] [shards] [dask] [millions] [market] [enclose]
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter

import mpmath
import numpy as np
from scipy import io, sparse
from scipy.sparse.linalg import svds

from benchmarks.corpora import tfidf
from lsi_audit import certify
from lsi_audit.files.matrices import read_matrix
from oracles import enclose_svd

DOCUMENTS, K = 50_000, 100


def timed(function, *arguments, **options):
    start = perf_counter()
    return function(*arguments, **options), perf_counter() - start


def against(name, peer, rounds, *arguments, **options):
    """In turns, as the machine's speed drifts."""
    pairs = []
    for _ in range(rounds):
        theirs = timed(peer)[1]
        found, ours = timed(certify, *arguments, **options)
        pairs.append((ours, theirs))
    report(f"{name}: {found.verdict} in {found.passes} passes", pairs)


def report(name, pairs):
    ours, peer = map(median, zip(*pairs, strict=True))
    print(f"{name}, {ours:.2f} s against {peer:.2f} s, {median(x / y for x, y in pairs):.2f}×", flush=True)


def in_memory(_):
    from sklearn.decomposition import TruncatedSVD

    rows = tfidf(DOCUMENTS)
    propack = partial(svds, rows.T, K, solver="propack", maxiter=20 * K, rng=0)  # which is faster than ARPACK
    against("an exact index with V", propack, 3, rows.T, svds(rows.T, K, rng=0))
    fit = partial(TruncatedSVD(K, random_state=0).fit, rows)
    model = fit()
    against("scikit-learn's index", fit, 3, rows.T, model)
    against("the same with 1,000 queries", fit, 1, rows.T, model, queries=tfidf(1000, 1, words=8).T)


def small(_):
    from sklearn.decomposition import TruncatedSVD

    for documents in (1800, 2500, 3200, 4000, 6000, 12_000):
        rows = tfidf(documents, terms=30_000, words=100)
        rows = rows[:, np.flatnonzero(np.bincount(rows.indices) > 1)]
        fit = partial(svds, rows.T, K, rng=0)
        against(f"{documents:,} documents, exact", fit, 5, rows.T, fit())
        model = TruncatedSVD(K, random_state=0).fit(rows)
        against("  scikit-learn's, with an overlap", fit, 5, rows.T, model, overlap=0.5)


def write(folder, shards):
    """Shards of 25,000 documents, and an approximate index with a float32 vector for each.

    U is that of the first two shards, after one power step on them all.
    """
    (folder / "shards").mkdir(parents=True)
    parts = [folder / f"shards/{i:03}.npz" for i in range(shards)]
    for seed, path in enumerate(parts):
        sparse.save_npz(path, tfidf(25_000, seed, words=90).T.astype(np.float32), compressed=False)
    u = svds(sparse.hstack([sparse.load_npz(path) for path in parts[:2]]), K, solver="propack", maxiter=20 * K, rng=0)[
        0
    ]
    u = np.linalg.qr(sum((a := sparse.load_npz(path)) @ (a.T @ u) for path in parts).astype(float))[0]
    squares, turn = np.linalg.eigh(sum((w := sparse.load_npz(path).T @ u).T @ w for path in parts))
    np.save(folder / "u.npy", u @ turn)
    np.save(folder / "s.npy", np.sqrt(squares))
    vectors = np.lib.format.open_memmap(folder / "v.npy", "w+", np.float32, (25_000 * shards, K))
    for i, path in enumerate(parts):
        vectors[25_000 * i : 25_000 * (i + 1)] = sparse.load_npz(path).T @ u @ turn


def prepared(folder, shards):
    """In a new process, as a child's peak memory starts from its parent's."""
    folder /= str(shards)
    if not folder.exists():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write, folder, shards).result()
    return folder


def command(folder, *options):
    """Seconds and gigabytes."""
    words = [sys.executable, "-m", "lsi_audit", "certify", "shards", "u.npy", "s.npy", "v.npy", "--accuracy", "0.5"]
    start = perf_counter()
    with subprocess.Popen([*words, *options], cwd=folder, stdout=subprocess.PIPE) as child:
        lines = child.stdout.read().decode().splitlines()
        _, status, usage = os.wait4(child.pid, 0)
    seconds, memory = perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
    assert status == 0, lines
    said = [
        line[:60] for line in lines if line.startswith(("Read shards", "Approx", "Wrong", "The relative", "It took"))
    ]
    print(f"  {seconds:.1f} s, {memory:.2f} GB:", *said, flush=True)
    return seconds, memory


def shards(folder, counts=(4, 40)):
    few, many = (command(prepared(folder, count)) for count in counts)
    print(f"ten times the documents: {many[0] / few[0]:.1f}× the time, {many[1] / few[1]:.2f}× the memory")


def millions(folder):
    shards(folder, (8, 80))


def dask(folder):
    from distributed import LocalCluster

    seconds, folder = [], prepared(folder, 40)
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    for workers in (1, 2):
        with LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster:
            seconds.append(command(folder, "--scheduler", cluster.scheduler_address)[0])
    print(f"two workers: {seconds[0] / seconds[1]:.2f}× faster than one")


def market(folder):
    path = folder / "a.mtx"
    io.mmwrite(path, tfidf(DOCUMENTS // 2).T)
    pairs = [(timed(read_matrix, path)[1], timed(lambda: io.mmread(path, spmatrix=False).tocsr())[1]) for _ in range(5)]
    report("reading .mtx", pairs)


def enclose(_):
    assert mpmath.libmp.BACKEND == "gmpy"
    counts = np.random.default_rng(0).poisson(1.0, (100, 60))
    with mpmath.workdps(50):
        peer = timed(mpmath.svd_r, mpmath.matrix(counts.tolist()), compute_uv=False)[1]
    ours = median(timed(enclose_svd, counts, 50)[1] for _ in range(9))
    print(f"enclose_svd: {ours * 1000:.0f} ms, {peer / ours:.0f}× faster than svd_r without vectors")


if __name__ == "__main__":
    known = {
        "shards": shards,
        "millions": millions,
        "dask": dask,
        "small": small,
        "certify": in_memory,
        "market": market,
        "enclose": enclose,
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name in (name for name in known if name in sys.argv[1:] or not sys.argv[1:]):
            known[name](Path(scratch))
