"""Indexes whose truth is known by construction, on both the proved and the large path."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import svds

from lsi_audit import UsageError, certify
from lsi_audit.certification.findings import Findings, decide, outcomes
from lsi_ref import LSI
from oracles import circulant
from tests.facts import BLOCKS, DEERWESTER
from tests.zoo.base import randomized

A = np.random.default_rng(0).poisson(8 / np.arange(3, 203)[:, None], (200, 120)).astype(float)
U, S, VT = np.linalg.svd(A, full_matrices=False)
K = 10


def components(kept):
    return U[:, kept], S[kept], VT[kept]


RIGHT = components(np.arange(K))
ROUGH = randomized(A, K, extra=5, iterations=2)


@pytest.mark.parametrize(
    "index",
    [RIGHT, RIGHT[:2], svds(A, K, rng=0), [x.astype(np.float32) for x in RIGHT], LSI.fit(A, K, limits=False)],
    ids=["factors", "no vt", "ascending", "float32", "model"],
)
def test_an_exact_index(index):
    found = certify(sparse.csc_array(A), index)
    assert (found.verdict, found.exit_code, found.missed.method) == ("exact", 0, "shifted Cholesky")
    assert S[K] * (1 - 1e-6) <= found.missed.hidden <= S[K - 1] * 1.001


@pytest.mark.parametrize(
    "matrix",
    [
        BLOCKS,
        np.eye(5),
        circulant(8).matrix,
        np.zeros((3, 2)),
        [[5]],
        DEERWESTER.T * 1e300,
        DEERWESTER * 1e-300,
        np.diag(1e-4 ** np.arange(6)),
    ],
    ids=["past the rank", "identity", "ties", "zero", "one entry", "huge", "tiny", "graded"],
)
def test_lapack_is_exact_at_every_rank(matrix):
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    for k in range(1, len(s) + 1):
        assert certify(matrix, (u[:, :k], s[:k], vt[:k])).verdict == "exact"
        assert certify(matrix, (u[:, :k], s[:k]), queries=np.ones(len(u))).verdict == "exact"


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (components([0, 1, 2, 3, 5, 6]), "component 5 is missing"),
        (components([0, 1, 2, 3, 5])[:2], "component 5 is missing"),
        (components([1, 2]), "component 1 is missing"),
        (components([0, 1, 1, 2]), "component 3 duplicates component 2"),
        ((U[:, :K] * S[:K], S[:K]), "column 1 of U does not have length 1"),
        ((U[:, :K], -S[:K]), "negative"),
        ((U[:, :K], S[:K] * 1.001), "is not its vector's"),
        ((U[:, :K], S[:K] * 1e300), "larger than the whole corpus"),
        ((U[:, :K], S[:K], -VT[:K]), "neither"),
        ((np.eye(200)[:, 100:110], S[:K]), "more than its vector holds"),
        (svds(A[:, :110], K, rng=0)[:2], "fitted on 110 of the 120 documents"),
    ],
)
def test_a_wrong_index_at_any_accuracy(index, cause):
    found = certify(A, index, accuracy=0.9)
    assert (found.verdict, found.exit_code) == ("wrong", 1)
    assert cause in found.cause


def test_an_approximate_index_passes_only_within_its_accuracy():
    error = np.abs(ROUGH[1] / S[:K] - 1).max()
    found = certify(A, ROUGH)
    assert (found.verdict, found.exit_code, found.error) == ("approximate", 1, pytest.approx(error))
    assert [certify(A, ROUGH, accuracy=error * factor).exit_code for factor in (0.99, 1.01)] == [1, 0]


def test_a_small_component_is_not_hidden_by_its_square():
    matrix, u = np.diag([1, 1e-8, 1e-9, 0]), np.array([[1, 0], [0, np.cos(0.6)], [0, np.sin(0.6)], [0, 0]])
    assert certify(matrix, (u, np.linalg.norm(matrix @ u, axis=0))).exit_code != 0


def test_the_wide_tolerance_of_float32_neither_hides_an_error_nor_invents_a_cause():
    values = np.append(100, np.linspace(1, 0.5, 1999))
    matrix = sparse.diags_array(values)
    inflated = certify(matrix, (np.eye(2000, 5, dtype=np.float32), values[:5] * [1, 1.02, 1.02, 1.02, 1.02]))
    assert (inflated.verdict, inflated.error) == ("approximate", pytest.approx(0.02))
    rough = [factor.astype(np.float32) for factor in randomized(matrix.toarray(), 5, extra=10, iterations=5)]
    assert certify(matrix, rough, accuracy=0.1).exit_code == 0


def test_what_users_would_see():
    queries = np.random.default_rng(1).poisson(0.05, (200, 30)) * (np.arange(30) > 0)

    def scores(u, s, vt):
        x, documents = queries[:, 1:].T @ u, vt.T * s
        return x @ documents.T / np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(documents, axis=1))

    true, given = scores(*RIGHT), scores(*ROUGH)
    changed = sum(set(np.argsort(x)[-10:]) != set(np.argsort(y)[-10:]) for x, y in zip(true, given, strict=True))
    found = certify(A, ROUGH, queries=queries).rankings
    assert (found.changed_top_tens, found.undefined) == (changed, 1)
    assert found.worst_cosine_error == pytest.approx(np.abs(true - given).max())
    assert changed > 0


def test_tied_scores_and_empty_documents_change_no_top_ten():
    matrix = np.hstack([A[:, :15]] * 7 + [np.zeros((200, 3))])
    assert certify(matrix, svds(matrix, 5, rng=0), queries=A[:, :20]).rankings.changed_top_tens == 0


def test_the_large_path_never_makes_the_corpus_dense(monkeypatch):
    monkeypatch.setattr(sparse.csr_array, "toarray", None)
    values = 1 / np.sqrt(np.arange(1, 20001))
    matrix, basis = sparse.diags_array(values, shape=(30000, 20000)), np.eye(30000, 6)
    right = certify(matrix, (basis[:, :5], values[:5]))
    assert (right.verdict, right.missed.method, right.missed.failure_probability) == ("exact", "Lanczos", 1e-9)
    assert values[5] <= right.missed.hidden <= values[4]
    kept = [0, 1, 3, 4, 5]
    assert certify(matrix, (basis[:, kept], values[kept])).cause == "component 3 is missing"


def test_the_inputs_are_left_alone():
    matrix = sparse.csr_array(([1.0, 1, 2], [0, 0, 1], [0, 2, 3]))
    assert certify(matrix, (np.eye(2), [2, 2])).verdict == "exact"
    assert list(matrix.data) == [1, 1, 2]


@pytest.mark.parametrize(
    ("matrix", "index", "message"),
    [
        (A.T, RIGHT, "--rows documents"),
        (A, (U[:, :3], S[:4]), "u has shape"),
        (A, (*RIGHT[:2], VT[:K, :100]), "before some documents were added"),
        (A * np.nan, RIGHT, "NaN"),
        (A, "model.pkl", "not an index"),
    ],
)
def test_bad_input(matrix, index, message):
    with pytest.raises(UsageError, match=message):
        certify(matrix, index)


def test_the_command_with_one_file_and_with_three(cli, tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array(A.T))
    np.savez(tmp_path / "index.npz", u=ROUGH[0], s=ROUGH[1])
    for name, factor in zip("usv", (RIGHT[0], RIGHT[1], RIGHT[2].T), strict=True):
        np.savetxt(tmp_path / f"{name}.csv", factor, delimiter=",", fmt="%.15g")
    assert "--rows documents" in cli("certify", "a.npz", "index.npz").stderr
    assert cli("certify", "a.npz", "u.csv", "s.csv", "v.csv", "--rows", "documents").returncode == 0
    done = cli("certify", "a.npz", "index.npz", "--rows", "documents")
    assert (done.returncode, "200 terms × 120 documents" in done.stdout) == (1, True)
    assert json.loads((tmp_path / "reports/latest/certificate.json").read_text())["verdict"] == "approximate"
    assert "<svg" in (tmp_path / "reports/latest/certificate.html").read_text()


@pytest.mark.parametrize("seed", range(20))
def test_unused_terms_at_and_past_the_rank(seed):
    """Lanczos breaks down at once there, and what its rounding leaves may lie along the first component."""
    rng, matrix = np.random.default_rng(seed), np.zeros((30, 20))
    matrix[rng.choice(30, 4, replace=False)] = rng.poisson(1, (4, 20))
    u, s, vt = np.linalg.svd(matrix)
    assert [certify(matrix, (u[:, :k], s[:k], vt[:k])).verdict for k in (4, 6)] == ["exact"] * 2


def test_values_of_one_do_not_hide_the_scaling():
    matrix = np.zeros((40, 60))
    matrix[2, :4] = 0.5
    u, s, _ = np.linalg.svd(matrix)
    assert certify(matrix, {"u": u[:, :2], "s": s[:2], "documents": matrix.T @ u[:, :2]}).verdict == "exact"


def test_rounding_the_first_vector_is_not_taken_for_a_missing_component():
    s = np.append(1e5, 0.9 ** np.arange(119))
    assert certify(U * s @ VT, (U[:, :K].round(4), s[:K], VT[:K].round(4))).verdict != "wrong"


def test_normalised_noise_and_a_corpus_of_one_term():
    index = {"u": [[1.0], [0]], "s": [3.0], "documents": [[1.0], [-1]]}  # the second document has no part
    assert certify(np.diag([3.0, 1]), index).verdict == "exact"
    assert certify([[3.0, 4]], ([[1.0]], [5.0]), queries=[[1, 2, 3]]).rankings.queries == 3


@pytest.mark.parametrize(
    ("converged", "complete", "precise", "words"),
    [(True, True, True, "cosines"), (True, True, False, "not the exact"), (False, None, True, "not the exact")],
)
def test_the_table_of_verdicts(converged, complete, precise, words):
    found = Findings(None, converged, complete, precise, False, {"a singular value": (0.01, 0.02)})
    assert (decide(found)[0], words in decide(found)[1]) == ("approximate", True)
    assert [outcomes(found, None, most, None)["index"] for most in (0.015, 0.02)] == ["fail", "pass"]


def test_only_an_exact_index_has_its_values_bounded_by_its_residuals():
    exact = certify(A, RIGHT)
    assert (len(exact.value_errors), 0 < exact.error < 1e-9) == (K, True)


@pytest.mark.parametrize("name", ["doc_vectors", "embeddings", "_index"])
def test_vectors_under_another_name_never_pass_unread(name):
    def code(vectors):
        return certify(A, SimpleNamespace(u=RIGHT[0], s=RIGHT[1], **{name: vectors}), overlap=0.9).exit_code

    vectors = RIGHT[2].T * RIGHT[1]
    assert code(vectors) == 0
    assert code(vectors[[1, 0, *range(2, 120)]]) == 1
    assert code(np.roll(vectors, 1, axis=0)) == (1 if name == "doc_vectors" else 3)


@pytest.mark.parametrize("number", [np.nan, np.inf])
@pytest.mark.parametrize("member", range(3))
def test_an_index_that_is_not_finite_is_wrong(member, number):
    factors = [factor.copy() for factor in RIGHT]
    factors[member].flat[4] = number
    found = certify(A, factors, queries=A[:, :3], search=lambda query, n: [(0, 1)])
    assert (found.verdict, found.exit_code, "holds NaN or infinity" in found.cause) == ("wrong", 1, True)


def test_nan_in_a_table_is_a_fault_of_the_index(cli, tmp_path):
    np.save(tmp_path / "a.npy", A)
    for name, factor in zip(
        "usv", (RIGHT[0], RIGHT[1], RIGHT[2].T * np.where(np.arange(120) == 4, np.nan, 1)[:, None]), strict=True
    ):
        np.savetxt(tmp_path / f"{name}.csv", factor, delimiter=",")
    assert cli("certify", "a.npy", "u.csv", "s.csv", "v.csv").returncode == 1


@pytest.mark.parametrize("mistake", [["absent.npz"], ["i.npz", "--accuracy", "high"], ["i.npz", "--acuracy", "0.1"]])
def test_no_exit_leaves_an_earlier_certificate(cli, tmp_path, mistake):
    np.save(tmp_path / "a.npy", A)
    np.savez(tmp_path / "i.npz", u=RIGHT[0], s=RIGHT[1])
    certify(A, RIGHT, out=tmp_path / "out")
    (tmp_path / "out/mine.txt").write_text("mine")
    assert cli("certify", "a.npy", *mistake, "--out", "out").returncode == 2
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("shape", [(700, 560), (560, 700)])
def test_a_corpus_of_middling_size_is_proved_and_measured(shape):
    random = np.random.default_rng(0)
    matrix = random.poisson(3 / np.arange(5, shape[0] + 5)[:, None], shape).astype(float)
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    exact = certify(matrix, (u[:, :K], s[:K], vt[:K]))
    assert (exact.verdict, exact.missed.method) == ("exact", "shifted Cholesky")
    assert s[K] * (1 - 1e-3) < exact.missed.found <= s[K] * (1 + 1e-12) <= exact.missed.hidden < s[K] * (1 + 1e-3)
    assert certify(matrix, (u[:, 1 : K + 1], s[1 : K + 1])).cause == "component 1 is missing"

    rough = randomized(matrix, K, extra=3, iterations=1)
    errors = certify(matrix, rough).errors
    excess = (np.linalg.norm(matrix - rough[0] @ (rough[0].T @ matrix), 2) - s[K]) / s[K - 1]
    assert errors["a singular value"] == pytest.approx((1 - rough[1] / s[:K]).max())
    assert excess <= errors["what is left out"] <= excess + 0.05 * max(errors.values())
