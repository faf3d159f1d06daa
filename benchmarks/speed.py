"""Speed, as ratios to a peer in one run.

python -m benchmarks.speed [enclose] [certify] [tenfold]
"""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import mpmath
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from lsi_audit import certify
from oracles import enclose_svd

TERMS, DOCUMENTS, PER_DOCUMENT, K = 100_000, 50_000, 60, 100


def timed(function, *arguments, **options):
    start = perf_counter()
    return function(*arguments, **options), perf_counter() - start


def enclose():
    assert mpmath.libmp.BACKEND == "gmpy"
    counts = np.random.default_rng(0).poisson(1.0, (100, 60))
    with mpmath.workdps(50):
        full = timed(mpmath.svd_r, mpmath.matrix(counts.tolist()))[1]
        values = timed(mpmath.svd_r, mpmath.matrix(counts.tolist()), compute_uv=False)[1]
    ours = np.median([timed(enclose_svd, counts, 50)[1] for _ in range(9)])
    print(f"enclose_svd: {ours * 1000:.0f} ms; {full / ours:.0f}× faster than svd_r ({full:.1f} s), ", end="")
    print(f"{values / ours:.0f}× faster than svd_r without vectors ({values:.1f} s)")


def corpus(documents):
    """Counts with Zipf's law over the terms, and exactly PER_DOCUMENT entries a document on average."""
    rng, entries = np.random.default_rng(0), documents * PER_DOCUMENT
    frequency = 1 / np.arange(10, TERMS + 10)
    terms = rng.choice(TERMS, entries * 5 // 4, p=frequency / frequency.sum())
    cells = rng.choice(np.unique(terms * documents + rng.integers(documents, size=len(terms))), entries, replace=False)
    where = [index.astype(np.int32) for index in np.divmod(cells, documents)]
    return sparse.csr_array((rng.geometric(0.6, entries).astype(float), where), shape=(TERMS, documents))


def fit(documents, folder):
    matrix = corpus(documents)
    (u, s, vt), seconds = timed(svds, matrix, K, rng=0)
    sparse.save_npz(folder / "matrix.npz", matrix, compressed=False)
    np.savez(folder / "index.npz", u=u, s=s, vt=vt)
    return seconds


def judge(folder):
    certificate, seconds = timed(certify, sparse.load_npz(folder / "matrix.npz"), dict(np.load(folder / "index.npz")))
    assert certificate.verdict == "exact", certificate
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, certificate


def at_size(documents):
    """Each step runs in a new process, so that the peak memory is that of certify and its inputs."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        peer = pool.submit(fit, documents, Path(folder)).result()
        seconds, memory, certificate = pool.submit(judge, Path(folder)).result()
    hidden = certificate.missed.hidden / certificate.smallest_value
    print(
        f"certify, {documents:,} documents: {seconds:.1f} s, {seconds / peer:.2f}× svds ({peer:.1f} s), "
        f"{memory:.2f} GiB; {certificate.missed.steps} Lanczos steps, nothing above {hidden:.5f} σₖ",
        flush=True,
    )
    return seconds, memory


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["enclose", "certify", "tenfold"]
    if "enclose" in wanted:
        enclose()
    if {"certify", "tenfold"} & set(wanted):
        base = at_size(DOCUMENTS)
    if "tenfold" in wanted:
        seconds, memory = at_size(10 * DOCUMENTS)
        print(f"ten times the documents: {seconds / base[0]:.1f}× the time, {memory / base[1]:.1f}× the memory")
