"""The same verdicts from brackets as from a dense solution, and from shards as from memory."""

import json

import numpy as np
import pytest
from scipy import io, sparse
from scipy.sparse.linalg import svds

from lsi_audit import UsageError, certify
from lsi_audit.files.factors import read_factors
from lsi_audit.files.folders import read_corpus
from tests.certification.test_damage import SKETCH, VT, A, K, S, U, swapped, without
from tests.certification.test_served import QUERIES, ROUGH, unit
from tests.zoo.base import svd

OLD = svd(A[:, :240], K)
INDEXES = {
    "exact": (U, S, VT),
    "float32": [x.astype(np.float32) for x in (U, S, VT)],
    "rising": (U[:, ::-1], S[::-1], unit(VT.T * S)[:, ::-1]),
    "rounded": [x.round(4) for x in (U, S, VT)],
    "sketch": SKETCH,
    "rough": ROUGH[:2],
    "swapped": (U, S, swapped(VT.T, 3, 200)),
    "lacking": without(svd(A, K + 1), 4),
    "folded": (*OLD[:2], A.T @ OLD[0]),
}


def same(found, right, rel=1e-6):
    assert (found.verdict, found.cause, found.exit_code) == (right.verdict, right.cause, right.exit_code)
    assert found.rankings.overlap.mean == pytest.approx(right.rankings.overlap.mean, abs=rel / 5)
    assert found.error == pytest.approx(right.error, rel=rel, abs=1e-4 * rel + 1e-9)


def judged(matrix, index):
    return certify(matrix, index, queries=QUERIES, accuracy=0.1)


@pytest.fixture
def large(monkeypatch):
    for name in ("solving.DENSE_SIDE", "solving.SMALL_CORPUS", "solving.PROVABLE_SIDE", "remainder.PROVABLE_SIDE"):
        monkeypatch.setattr(f"lsi_audit.certification.{name}", 0)
    monkeypatch.setattr("oracles.corpus.Corpus.gram", None)


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr("oracles.shards.DOCUMENTS", 70)
    monkeypatch.setattr("oracles.shards.ENTRIES", 5000)
    monkeypatch.setattr("lsi_audit.files.folders.STREAMED", 0)
    monkeypatch.setattr("lsi_audit.files.disk.LARGE", 0)


def read(path, rows="terms", scheduler=None):
    return read_corpus(path, rows, lambda _: None, scheduler, lambda *_: None)


def save_shards(folder, matrix=A, step=27):
    folder.mkdir()
    for i, start in enumerate(range(0, matrix.shape[1], step)):
        sparse.save_npz(folder / f"part-{i}.npz", sparse.csr_array(matrix[:, start : start + step]))
    return folder


@pytest.mark.parametrize("name", INDEXES)
def test_a_bracket_holds_the_error_to_two_digits(name, request):
    right = judged(A, INDEXES[name])
    request.getfixturevalue("large")
    found = judged(A, INDEXES[name])
    same(found, right, rel=0.05 if right.verdict != "exact" else 10)
    if right.verdict != "exact":
        assert found.least_error <= right.error * (1 + 1e-9) <= found.error * (1 + 2e-9) <= 1.0501 * found.least_error


def test_a_bracket_is_narrowed_until_the_accuracy_is_settled(request):
    error = certify(A, ROUGH).error
    request.getfixturevalue("large")
    assert [certify(A, ROUGH, accuracy=error * x).exit_code for x in (1 - 1e-7, 1 + 1e-7)] == [1, 0]


def test_an_exact_index_is_not_solved_again(large, monkeypatch):
    monkeypatch.setattr("oracles.krylov.Krylov.step", None)
    assert [judged(A, INDEXES[name]).verdict for name in ("exact", "float32", "rising")] == ["exact"] * 3


@pytest.mark.parametrize("name", INDEXES)
def test_shards_and_stored_vectors_on_disk(name, tmp_path, request):
    right = judged(A, INDEXES[name])
    request.getfixturevalue("small_shards")
    np.savez_compressed(tmp_path / "index.npz", **dict(zip(["u", "s", "documents"], INDEXES[name], strict=False)))
    same(judged(read(save_shards(tmp_path / "shards")), read_factors([tmp_path / "index.npz"], lambda _: None)), right)


@pytest.mark.parametrize("rows", ["terms", "documents"])
def test_one_large_file_in_any_order(tmp_path, small_shards, monkeypatch, rows):
    monkeypatch.setattr("lsi_audit.files.text.BLOCK", 10_000)
    entries = sparse.coo_array(A if rows == "terms" else A.T)
    order = np.random.default_rng(0).permutation(entries.nnz)
    io.mmwrite(
        tmp_path / "a.mtx", sparse.coo_array((entries.data[order], [x[order] for x in entries.coords]), entries.shape)
    )
    corpus = read(tmp_path / "a.mtx", rows)
    assert len(corpus.values.starts) > 3
    same(judged(corpus, SKETCH), judged(A, SKETCH))


def test_a_folder_through_the_command(cli, tmp_path):
    (save_shards(tmp_path / "shards") / "README").write_text("ours")
    np.savez(tmp_path / "index.npz", u=U, s=S, vt=VT)
    done = cli("certify", "shards", "index.npz")
    assert (done.returncode, "not read as shards: “README”" in done.stdout, "passes" in done.stdout) == (0, True, True)
    assert "shards/part-10.npz" in json.loads((tmp_path / "reports/latest/certificate.json").read_text())["files"]


def test_bad_folders(tmp_path):
    with pytest.raises(UsageError, match="holds no shards"):
        read(tmp_path)
    np.save(save_shards(tmp_path / "shards") / "part-99.npy", A[:50, :5])
    with pytest.raises(UsageError, match=r"part-99\.npy has 50 terms"):
        read(tmp_path / "shards")


@pytest.mark.parametrize("store", [lambda x: x.round(5), np.float32])
def test_documents_outside_the_kept_space_are_no_true_hits(large, store):
    matrix = sparse.block_diag([A, sparse.diags_array(np.linspace(0.1, 0.9, 300) * S[-1])])
    u, s, vt = svds(matrix, K, rng=0)
    found = certify(matrix, (store(u), s, store(vt)), overlap=0.999)
    assert (found.exit_code, found.rankings.worst_cosine_error < 0.01) == (0, True)


@pytest.mark.parametrize("name", ["idf.npy", "idf2.npy", "README.txt", "notes-2024.txt", "queries.npz"])
def test_a_stray_file_is_named_as_no_shard(tmp_path, name):
    stray = save_shards(tmp_path / "shards") / name
    if name.endswith(".txt"):
        stray.write_text("Counts of our corpus.\nMade on Monday, by a script.\n")
    elif name.endswith(".npy"):
        np.save(stray, np.ones(len(A)))
    else:
        sparse.save_npz(stray, sparse.csr_array(QUERIES))
    with pytest.raises(UsageError, match=f"{name} is no shard"):
        read(tmp_path / "shards")
