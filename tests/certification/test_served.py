"""What is shipped: stored vectors, rankings, a service's answers, and an index that has drifted."""

from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.linalg import block_diag

from lsi_audit import UsageError, certify
from lsi_audit.certification import summary
from lsi_audit.files.labels import Axis, Labelled
from lsi_audit.model import mistakes
from lsi_audit.testing import assert_certified
from oracles.weights import WEIGHTINGS
from tests.certification.test_damage import SKETCH, VT, A, K, S, U
from tests.zoo.base import randomized, svd

N = A.shape[1]
QUERIES = np.random.default_rng(1).poisson(0.01, (len(A), 40)) + np.eye(len(A), 40)
ROUGH = randomized(A, K, extra=2, iterations=1)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def searcher(factors=(U, S, VT), query=1, documents=1, normalise=unit):
    u, s, vt = factors

    def search(q, n):
        scores = normalise(vt.T * s**documents) @ unit(q @ u * s ** (query - 1.0))
        return [(j, scores[j]) for j in np.argsort(-scores)[:n]]

    return search


def hits(search, n=10):
    return [[j for j, _ in search(q, n)] for q in QUERIES.T]


def run_file(lists, first=0):
    return "".join(f"{q} Q0 {j + first} {r} {-r} mine\n" for q, some in enumerate(lists) for r, j in enumerate(some, 1))


@pytest.mark.parametrize("store", [np.float64, np.float32, np.float16, lambda x: x.round(5)])
@pytest.mark.parametrize("documents", [VT, VT.T * S, unit(VT.T * S), unit(VT.T).T], ids=["Vᵀ", "VΣ", "unit", "unit Vᵀ"])
def test_exact_factors_pass_in_each_stored_form(documents, store):
    found = certify(A, {"u": U, "s": S, "documents": store(documents)}, queries=QUERIES)
    assert (found.verdict, found.rankings.overlap.worst) == ("exact", 1)


@pytest.mark.parametrize("documents", [VT.T, unit(VT.T * S).astype(np.float16)], ids=["V", "unit float16"])
@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (np.roll(np.arange(N), 1), f"shifted: from document 1 to {N}, each holds that of the document 1 before it"),
        (np.r_[:200, 201:N, 200], f"shifted: from document 201 to {N}, each holds that of the document 1 after it"),
        (np.r_[:7, 90, 8:N], "document 8 holds the vector of document 91"),
    ],
)
def test_misplaced_vectors_are_traced(documents, order, cause):
    found = certify(A, {"u": U, "s": S, "documents": documents[order]}, accuracy=0.9, overlap=0.01)
    assert (found.exit_code, cause in found.cause) == (1, True)
    moved = {str(j + 1) for j in np.flatnonzero(order != np.arange(N))}
    assert set(found.damaged["document"]) <= moved
    assert len(found.damaged["document"]) > 0.99 * len(moved)  # one may be much like its neighbour


def test_stale_and_missing_vectors_are_named():
    edited = A.copy()
    edited[:, [5, 50]] = np.random.default_rng(0).permuted(A[:, [5, 50]], axis=0)
    assert certify(edited, (U, S, VT)).damaged == {"document": ["6", "51"]}
    with pytest.raises(UsageError, match="from document 101 to"):
        certify(A, (U, S, np.delete(VT, 100, axis=1)))


@pytest.mark.parametrize("name", ["binary", "tfidf", "tfidf-gensim", "log-entropy"])
def test_an_index_of_another_weighting_is_told_so(name):
    found = certify(A, randomized(WEIGHTINGS[name](A, A), K, extra=10, iterations=4), accuracy=0.99)
    assert (found.verdict, found.cause.endswith(f"with the weighting {name}")) == ("wrong", True)


def test_an_index_of_the_transpose_is_told_so():
    assert "transposed" in certify(A[:N], svd(A[:N].T, K)).cause


@pytest.mark.parametrize("top", [1, 10, 25])
def test_the_overlap_is_that_of_a_direct_count(top):
    true, given = hits(searcher(), top), hits(searcher(ROUGH), top)
    shares = np.array([len(set(x) & set(y)) / top for x, y in zip(true, given, strict=True)])
    found = certify(A, ROUGH, queries=QUERIES, top=top).rankings.overlap
    assert (found.mean, found.worst, found.counts[-1]) == (pytest.approx(shares.mean()), shares.min(), sum(shares == 1))
    worst, q = found.changed[0], shares.argmin()
    assert worst.query == str(q + 1)
    assert (set(worst.gained), set(worst.lost)) == tuple(
        {str(j + 1) for j in set(x[q]) - set(y[q])} for x, y in [(given, true), (true, given)]
    )


def test_overlap_and_accuracy_gate_alone_and_together():
    found = certify(A, ROUGH, queries=QUERIES)
    mean, error = found.rankings.overlap.mean, found.error

    def code(**limits):
        return certify(A, ROUGH, queries=QUERIES, **limits).exit_code

    assert [code(overlap=mean), code(overlap=mean + 0.001)] == [0, 1]
    assert [code(overlap=mean, accuracy=error * x) for x in (1.01, 0.99)] == [0, 1]
    assert code(overlap=mean + 0.001, accuracy=0.9) == 1
    sampled = certify(A, ROUGH, overlap=0.999)
    assert (sampled.exit_code, sampled.rankings.sampled, sampled.rankings.queries) == (1, True, N)


def test_a_tie_at_the_cut_decides_no_overlap_and_a_near_tie_is_called_fragile():
    u, s, vt = svd(A, K + 1)
    for gap, code, words in [(0, 3, "no one true ranking"), (1e-4, 0, "fragile")]:
        s[-1] = s[-2] * (1 - gap)
        found = certify(u * s @ vt, [x.round(5) for x in (U, S)], queries=QUERIES, overlap=0.5)
        assert (found.exit_code, words in summary(found)) == (code, True)
    assert "fragile" not in summary(certify(A, (U, S), queries=QUERIES))


@pytest.mark.parametrize("factors", [(U, S, VT), ROUGH], ids=["exact", "rough"])
@pytest.mark.parametrize("scaling", [0, 0.5, 1])
def test_a_sound_service_is_cleared_whatever_its_index(factors, scaling):
    found = certify(A, factors, queries=QUERIES, search=searcher(factors, scaling, scaling), accuracy=0.9)
    assert (found.exit_code, found.service.verdict, found.rankings.scaling) == (0, "exact", scaling)
    assert certify(A, factors, search=searcher(factors, scaling, scaling), scaling=1).service.verdict == (
        "exact" if scaling == 1 else "wrong"
    )


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        (searcher(query=0), "divides the query by Σ"),
        (searcher(documents=0), "divides the documents by Σ"),
        (searcher(normalise=lambda rows: rows), "dot products"),
        (lambda q, n: [(j + 1, x) for j, x in searcher()(q, n)], "count from 1"),
        (lambda q, n: searcher()(q, n)[::-1], "best last"),
        (lambda q, n: searcher()(q, n - 1), "fewer than 10 hits"),
        (lambda q, n: searcher()(q, 1) * n, "repeats one"),
        (lambda q, n: [*searcher()(q, n - 1), (-1, 0)], "does not exist"),
    ],
)
def test_a_faulty_service_is_blamed_and_its_index_cleared(search, cause):
    found = certify(A, (U, S, VT), queries=QUERIES, search=search)
    assert (found.verdict, found.outcomes) == ("exact", {"index": "pass", "service": "fail"})
    assert cause in found.service.cause


def test_a_last_hit_just_past_the_corpus_fails_at_any_overlap():
    def search(query, n):
        *best, (_, score) = searcher()(query, n)
        return [*best, (N, score)]

    found = certify(A, (U, S, VT), queries=QUERIES, search=search, overlap=0.01)
    assert (found.exit_code, found.cause.startswith(mistakes.STRAY.name)) == (1, True)


def test_a_service_that_leaves_the_idf_out_of_its_queries_is_told_so():
    text = pytest.importorskip("sklearn.feature_extraction.text")
    from sklearn.decomposition import TruncatedSVD
    from sklearn.pipeline import make_pipeline

    weighting = text.TfidfTransformer()
    solver = TruncatedSVD(K, algorithm="arpack", random_state=0)
    model = make_pipeline(weighting, solver)
    stored = unit(model.fit_transform(A.T))

    def search(counts, n):
        scores = stored @ unit(solver.components_ @ counts)
        return [(j, scores[j]) for j in np.argsort(-scores)[:n]]

    found = certify(A, model, queries=QUERIES, search=search)
    assert found.service.cause.startswith("a query without idf")


def test_a_service_that_is_not_exact_passes_by_its_overlap():
    def nearly(q, n):
        found = searcher()(q, n + 1)
        return found[:4] + found[5:]

    codes = [certify(A, (U, S), queries=QUERIES, search=nearly, overlap=x).exit_code for x in (None, 0.9, 0.91)]
    assert codes == [1, 0, 1]


def test_a_service_may_break_ties_as_it_likes():
    matrix = np.hstack([A[:, :20]] * 4 + [np.zeros((len(A), 2))])
    u, s, vt = svd(matrix, 5)

    def search(q, n):
        scores = unit(vt.T[:80] * s) @ unit(q @ u)
        return [(j, 0) for j in np.lexsort([-np.arange(80), -scores.round(9)])[:n]]

    assert certify(matrix, (u, s, vt), queries=QUERIES, search=search).service.verdict == "exact"


def test_a_run_file_by_numbers_and_by_labels(tmp_path):
    run, lists = tmp_path / "run.txt", hits(searcher())
    lines = run_file(lists).splitlines()
    run.write_text("\ufeff" + "\r\n".join(reversed(lines)) + "\r\n\r\n", encoding="utf-8")
    assert certify(A, (U, S), queries=QUERIES, results=run).outcomes["service"] == "pass"
    named = Labelled(A, columns=Axis([f"doc {j}" for j in range(N)]))
    run.write_text("".join("{}\t{}\tdoc {}\t{}\t{}\t{}\n".format(*line.split()) for line in lines))
    assert certify(named, (U, S), queries=QUERIES, results=run).outcomes["service"] == "pass"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no hits"),
        ("0 Q0 1 1 0.5 mine\n0 Q0 2", "line 2: it has 3 fields"),
        ("0 Q0 1 1 high mine", "line 1"),
        (f"0 Q0 {N} 1 0.5 mine", "numbers from 0"),
        ("q7 Q0 1 1 0.5 mine", "no query “q7”"),
        ("0 Q0 1 1 0.5 mine", "pass --top 1"),
        ("0 Q0 1 1.5 0.5 mine", "not a whole number"),
        ("".join(f"0 Q0 {j} {j} {j / 10} mine\n" for j in range(10)), "contradict"),
    ],
)
def test_a_damaged_run_file(tmp_path, text, message):
    (tmp_path / "run.txt").write_text(text)
    with pytest.raises(UsageError, match=message):
        certify(A, (U, S), queries=QUERIES, results=tmp_path / "run.txt")


@pytest.mark.parametrize("fit", [svd, lambda a, k: randomized(a, k, extra=10, iterations=4)], ids=["exact", "sketch"])
def test_folding_in_is_named_and_measured(fit):
    u, s, _ = fit(A[:, :240], K)
    folded = u, s, (A.T @ u / s).T
    found = certify(A, folded, queries=QUERIES, accuracy=0.5)
    assert (found.verdict, found.exit_code, found.drift.kind, found.drift.fitted_on) == (
        "approximate",
        0,
        "folded in",
        240,
    )
    assert found.errors["a singular value"] == pytest.approx((1 - s / S).max())
    shares = [len(set(x) & set(y)) / 10 for x, y in zip(hits(searcher()), hits(searcher(folded)), strict=True)]
    assert found.rankings.overlap.mean == pytest.approx(np.mean(shares))
    folded[2][:, [250, 260]] = folded[2][:, [260, 250]]
    assert certify(A, folded, accuracy=0.9).cause == "the vectors of documents 251 and 261 are swapped"


def test_an_update_is_named_and_a_sketch_is_not_taken_for_one():
    u, s, vt = svd(A[:, :240], K)
    found = certify(A, svd(np.hstack([u * s @ vt, A[:, 240:]]), K))
    assert (found.drift.kind, found.drift.fitted_on, found.rankings.sampled) == ("updated", 240, True)
    assert [certify(A, x).drift for x in (SKETCH, ROUGH, (U, 0.9 * S, VT))] == [None] * 3


def test_the_files_of_a_gate(cli, tmp_path):
    np.save(tmp_path / "a.npy", A)
    np.save(tmp_path / "q.npy", QUERIES)
    np.savez(tmp_path / "index.npz", u=U, s=S)
    (tmp_path / "load.py").write_text("import numpy as np\ndef index():\n    return dict(np.load('index.npz'))\n")
    (tmp_path / "run.txt").write_text(run_file(hits(searcher(query=0))))
    done = cli("certify", "a.npy", "load.py:index", "--queries", "q.npy", "--results", "run.txt", "--overlap", "0.99")
    out = tmp_path / "reports/latest"
    assert (done.returncode, "The index is exact" in done.stdout) == (1, True)
    assert "The service is wrong: mixed scalings: it divides the query" in (out / "certificate.md").read_text()
    cases = ElementTree.parse(out / "certificate.xml").iter("testcase")
    assert {x.get("name"): x[0].tag for x in cases} == {
        "index": "system-out",
        "overlap": "failure",
        "service": "failure",
    }


def test_one_line_of_pytest():
    assert assert_certified(A, ROUGH, overlap=0.5).verdict == "approximate"
    with pytest.raises(AssertionError, match=r"short of --overlap 0\.999"):
        assert_certified(A, ROUGH, overlap=0.999)


def test_a_service_is_not_cleared_by_answers_that_cannot_be_scored():
    matrix = block_diag(A, 0.01 * np.eye(10))
    index, queries = svd(matrix, K), np.pad(QUERIES, ((0, 10), (0, 0)))
    noise = certify(matrix, index, queries=queries, search=lambda q, n: [(N + j, 1) for j in range(n)], overlap=0.5)
    unasked = certify(matrix, index, queries=0 * queries, search=lambda q, n: [], overlap=0.5)
    assert (noise.exit_code, unasked.exit_code) == (1, 3)


def test_a_service_that_takes_texts():
    queries = {f"secret {i}": q for i, q in enumerate(QUERIES.T)}
    found = certify(A, (U, S), queries=queries, search=lambda text, n: searcher()(queries[text], n - 1))
    assert (found.service.overlap.mean, "secret" in repr(found)) == (pytest.approx(0.9), False)


@pytest.mark.parametrize("line", ["{q} Q0 {j} 0 {score} t", "{q} Q0 {j} {rank}.0 1 t"], ids=["scores", "ranks"])
def test_a_run_goes_by_score_and_then_by_rank(tmp_path, line):
    lines = [
        line.format(q=q, j=j, rank=r, score=-r) for q, some in enumerate(hits(searcher())) for r, j in enumerate(some)
    ]
    (tmp_path / "run.txt").write_text("\n".join(reversed(lines)))
    assert certify(A, (U, S), queries=QUERIES, results=tmp_path / "run.txt").outcomes["service"] == "pass"
