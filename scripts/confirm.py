"""Each kind of failure in reports/comparison, shown by calling the library directly, without lsi-audit.

    python scripts/confirm.py

Each function returns whether the fault shows in the installed version. The right answers are closed forms.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds


@dataclass(frozen=True)
class Finding:
    shows: Callable[[], bool]
    subject: str
    result: str | None  # a result that fails for it in every default audit, if the fault is steady enough
    options: dict

    def present(self):
        """Each fault is a wrong answer, so a version that raises instead no longer has it."""
        try:
            return self.shows()
        except (np.linalg.LinAlgError, ValueError, ArithmeticError, RuntimeError):
            return False


FINDINGS = []


def finding(subject, result=None, **options):
    return lambda shows: FINDINGS.append(Finding(shows, subject, result, options)) or shows


def values(matrix, k, solver, rng=0):
    return np.sort(svds(np.array(matrix, dtype=float), k, solver=solver, rng=rng)[1])[::-1]


def off(given, right):
    return np.abs(np.divide(given, right) - 1).max()


def residual(matrix, k, solver):
    u, s, vt = svds(matrix, k, solver=solver, rng=0)
    return max(np.abs(matrix @ vt.T - u * s).max(), np.abs(matrix.T @ u - vt.T * s).max()) / s.max()


def circle(n, a=1):
    return a * np.eye(n) + np.roll(np.eye(n), 1, axis=0)


def path(n):
    return np.eye(n + 1, n) + np.eye(n + 1, n, -1)


@finding("scipy-arpack", "spectrum.values[ties]")
def arpack_misses_a_repeated_value():
    return any(off(values(circle(40), 3, "arpack", rng)[2], 2 * np.cos(np.pi / 40)) > 1e-3 for rng in range(20))


@finding("scipy-arpack", "spectrum.values[rescaled]")
def arpack_underflows():
    return off(values(np.diag([1e-161, 5e-162]), 1, "arpack"), 1e-161) > 1e-6


@finding("scipy-arpack")
def arpack_does_not_repeat_itself_with_a_seed():
    return np.ptp([np.abs(svds(np.eye(5), 1, rng=0)[0]) for _ in range(100)], axis=0).max() > 0.1


@finding("scipy-lobpcg", "spectrum.values[rescaled]")
def lobpcg_is_wrong_at_a_small_scale():
    return off(values(np.diag([5e-4, 4e-4, 3e-4, 2e-4, 1e-4]), 1, "lobpcg"), 5e-4) > 0.1


@finding("scipy-lobpcg", "factors.residuals[structured]")
def lobpcg_stops_short_of_rounding():
    return residual(path(9), 1, "lobpcg") > 1e-9


@finding("scipy-lobpcg", "spectrum.values[graded]")
def lobpcg_squares_the_condition_number():
    matrix = np.full((4, 4), 1e7) + np.diag([1, 0, 0, 0])
    return off(values(matrix, 2, "lobpcg")[1], 0.75) > 1e-6


@finding("scipy-lobpcg", "answer.shape[rescaled]")
def lobpcg_returns_nothing_at_a_huge_scale():
    return len(values(np.diag([1e160, 5e159]), 1, "lobpcg")) == 0


@finding("scipy-propack", "spectrum.values[ties]")
def propack_is_wrong_on_the_identity():
    return off(values(np.eye(12), 2, "propack"), 1) > 0.1


@finding("scipy-propack", "spectrum.values[deficient]")
def propack_invents_a_value():
    return values(np.ones((2, 2)), 2, "propack")[1] > 0.1


@finding("scipy-propack", "spectrum.complete[ties]")
def propack_misses_a_repeated_value():
    return any(off(*values(circle(18, 2), 3, "propack", rng)[1:]) > 1e-3 for rng in range(20))


@finding("scipy-propack", "factors.orthonormal[large]")
def propack_keeps_its_vectors_only_semi_orthogonal():
    u = svds(np.diag(1 / np.sqrt(np.arange(1, 200))), 20, solver="propack", rng=0)[0]
    return np.abs(u.T @ u - np.eye(20)).max() > 1e-11


@finding("scipy-propack")
def propack_returns_unconverged_vectors():
    return any(residual(path(n), 6, "propack") > 1e-6 for n in range(50, 61) if not _raises(path(n), 6))


@finding("scipy-propack")
def propack_gives_up_on_an_ordinary_matrix():
    return _raises(np.kron(np.eye(2), np.full((2, 2), 3.0)), 2) or _raises(np.kron(np.eye(2), np.ones((3, 2))), 2)


@finding("scipy-propack", "factors.orthonormal[rescaled]")
def propack_loses_subnormal_vectors():
    return off(np.linalg.norm(svds(np.diag([2e-323, 1e-323]), 1, solver="propack", rng=0)[2]), 1) > 0.01


def _raises(matrix, k):
    try:
        values(matrix, k, "propack")
    except np.linalg.LinAlgError:
        return True
    return False


@finding("sklearn", "cosine.consistent[queries]")
def cosine_similarity_depends_on_scale():
    from sklearn.metrics.pairwise import cosine_similarity

    return min(cosine_similarity([[1e-30], [1e160]], [[1.0]])) < 0.5


@finding("sklearn", "route.term-cosines[graded]")
def cosine_similarity_miscounts_duplicates():
    from sklearn.metrics.pairwise import cosine_similarity

    return cosine_similarity(sparse.csr_matrix(([1.0, 1.0], [0, 0], [0, 2])))[0, 0] > 1.5


@finding("sklearn-arpack", "cosine.undefined[blocks]")
def noise_is_scored_as_similarity():
    from sklearn.decomposition import TruncatedSVD
    from sklearn.metrics.pairwise import cosine_similarity

    counts = sparse.csr_matrix([[200.0, 0, 100], [100, 0, 200], [0, 100, 0]])
    fits = (TruncatedSVD(1, algorithm="arpack", random_state=seed).fit_transform(counts) for seed in range(20))
    return any(abs(cosine_similarity(documents)[0, 2]) > 0.5 for documents in fits)


def lsi(corpus, k, **options):
    from gensim.models import LsiModel

    return LsiModel(corpus, num_topics=k, id2word=dict.fromkeys(range(3), ""), random_seed=0, **options)


@finding("gensim", "answer.shape[graded]")
def gensim_drops_a_topic_below_a_thousandth():
    return len(lsi([[(0, 1024)], [(1, 1)]], 2).projection.s) == 1


@finding("gensim", "answer.shape[graded]", chunksize=1)
def gensim_drops_a_topic_when_it_merges():
    return len(lsi([[(0, 40)], [(1, 1)]], 2, chunksize=1).projection.s) == 1


@finding("gensim")
def gensim_merges_lose_more_than_a_tenth():
    return off(lsi([[(0, 4)], [(1, 5)], [(0, 4)]], 1, chunksize=2).projection.s, 32**0.5) > 0.1


@finding("gensim", "search.hits[signed]")
def gensim_ranks_hits_by_their_absolute_value():
    from tempfile import TemporaryDirectory

    from gensim.similarities import Similarity

    with TemporaryDirectory() as folder:
        index = Similarity(f"{folder}/shard", [[(0, -1.0)], [(0, 1.0), (1, 1.0)]], 2, num_best=1)
        return index[[(0, 1.0)]][0][0] == 0  # the opposite document, whose cosine is −1


@finding("gensim", "query.consistent[queries]")
def gensim_drops_small_coordinates():
    return lsi([[(0, 1)]], 1)[[(0, 1e-10)]] == []


@finding("gensim", "route.scaled[counts]")
def gensim_ignores_scaled_for_a_corpus():
    corpus = [[(0, 3), (1, 1)], [(0, 1), (1, 3)]]
    return abs(next(iter(lsi(corpus, 2).__getitem__(corpus, scaled=True)))[0][1]) > 2


@finding("gensim", "route.csc[ties]")
def gensim_ignores_its_seed_for_sparse_input():
    return np.ptp([np.abs(lsi(sparse.csc_matrix(np.eye(3)), 2).projection.u) for _ in range(20)], axis=0).max() > 0.1


def compressed(matrix, k, chunks, **options):
    import dask.array as da

    return da.linalg.svd_compressed(da.from_array(matrix, chunks), k, seed=0, **options)[1].compute()


@finding("dask-compressed", "spectrum.values[large]")
def dask_is_off_by_more_than_a_tenth_without_power_iterations():
    true = 1 / np.sqrt(np.arange(1, 200))
    return off(compressed(np.diag(true), 20, 200), true[:20]) > 0.1


@finding("dask-compressed", "spectrum.values[oblong]", n_power_iter=4, chunks=[3, 3])
def dask_power_iterations_lose_small_values():
    return off(compressed(1000 + np.eye(6, 3), 2, 3, n_power_iter=4)[1], 1) > 0.1


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for found in FINDINGS:
        print("shows" if found.present() else "fixed", found.subject, found.shows.__name__.replace("_", " "), sep="\t")
