"""What users get, from query to hit: one overlap, a service's faults, ids, any storage and a changed corpus."""

import json
import zlib

import numpy as np
import pytest

from lsi_audit import certify
from lsi_audit.certification import summary
from lsi_audit.files.labels import Axis, Labelled
from tests.certification.test_damage import SKETCH, TOPICS, VT, A, K, S, U, swapped
from tests.certification.test_served import QUERIES, ROUGH, N, hits, run_file, searcher, unit
from tests.zoo.base import randomized, svd
from tests.zoo.indexes import STORAGES, drawn, grid, uint8
from tests.zoo.sound import transposed

SEARCH = searcher()
ONCE_ACCUSED = [71598, 71810, 100472, 104696, 105612, 106590, 109452, 200470, 201652, 204224, 206202]
ONCE_ACCUSED += [300016, 303640, 306452, 308134, 308172, 707328, 101296, 807750, 902306, 11186, 901320, 908326]
UNIT = unit(VT.T * S)


def served(search, factors=(U, S, VT), overlap=0.01, matrix=A, **more):
    return certify(matrix, factors, **{"queries": QUERIES} | more, search=search, overlap=overlap)


def lossy(search, loss):
    def approximate(query, n):
        random = np.random.default_rng(zlib.crc32(query.tobytes()))
        return [hit for hit in search(query, 4 * n) if random.random() > loss][:n]

    return approximate


def without(lost, search=SEARCH):
    return lambda query, n: [hit for hit in search(query, N) if hit[0] not in lost][:n]


def noisy(size):
    """It ranks by quantised vectors, and gives their scores."""
    vectors = unit(UNIT + size * np.random.default_rng(0).standard_normal(UNIT.shape))

    def search(query, n):
        scores = vectors @ unit(query @ U)
        return [(j, scores[j]) for j in np.argsort(-scores)[:n]]

    return search


def test_the_overlap_is_that_of_the_last_stage_with_the_truth():
    search = lossy(searcher(ROUGH), 0.1)
    right = np.mean([len(set(x) & set(y)) / 10 for x, y in zip(hits(SEARCH), hits(search), strict=True)])
    found = served(search, ROUGH, overlap=right + 0.01)
    assert found.rankings.served.mean == pytest.approx(right)
    assert min(found.rankings.overlap.mean, found.service.overlap.mean) > right + 0.01
    assert (found.exit_code, served(search, ROUGH, overlap=right).exit_code) == (1, 0)


def test_a_document_that_stands_in_for_a_query_does_not_count_as_its_own_hit():
    found = served(searcher(ROUGH), ROUGH, queries=None)
    assert found.rankings.served.mean == pytest.approx(certify(A, ROUGH, overlap=0.01).rankings.overlap.mean, abs=1e-3)


def by_id_with_the_scores_in_place(query, n):
    numbers, scores = zip(*SEARCH(query, n), strict=True)
    return list(zip(sorted(numbers), scores, strict=True))


def first_two_swapped(query, n):
    numbers = [j for j, _ in SEARCH(query, n)]
    return [(j, None) for j in [numbers[1], numbers[0], *numbers[2:]]]


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        (lambda q, n: sorted(SEARCH(q, n)), "hits out of order: they come in the order of the corpus"),
        (lambda q, n: sorted(lossy(SEARCH, 0.1)(q, n)), "hits out of order"),
        (by_id_with_the_scores_in_place, "hits out of order"),
        (lambda q, n: SEARCH(q, n)[::2] + SEARCH(q, n)[1::2], "hits out of order"),
        (lambda q, n: SEARCH(q, n + 1)[1:], "the best hit goes wrong more often than others: it is lost"),
        (first_two_swapped, "the best hit goes wrong more often than others: it is behind"),
        (lambda q, n: [] if np.array_equal(q, QUERIES[:, 7]) else SEARCH(q, n), "queries that get nothing: 1 of 40"),
        (without({123}), "documents that never come back: 1 of the"),
        (without(range(0, N, 4), lossy(SEARCH, 0.05)), "documents that never come back"),
        (without(range(100, 108), lossy(SEARCH, 0.05)), "documents that never come back"),
    ],
)
def test_a_fault_in_serving_fails_at_any_overlap(search, cause):
    found = served(search)
    assert (found.exit_code, found.verdict, found.cause[: len(cause)]) == (1, "exact", cause)


@pytest.mark.parametrize(
    "search",
    [
        *(lossy(SEARCH, loss) for loss in (0.02, 0.1, 0.4)),
        *(noisy(size) for size in (0.003, 0.03, 0.1, 0.3)),
        lambda q, n: [(j, 1 - score) for j, score in lossy(SEARCH, 0.1)(q, n)],
        without({3, 150}, lossy(SEARCH, 0.02)),
    ],
)
@pytest.mark.parametrize("queries", [QUERIES, None], ids=["queries", "documents"])
def test_an_approximate_search_passes(search, queries):
    assert served(search, queries=queries).exit_code == 0


def test_the_calls_to_a_service_are_limited():
    calls = []
    matrix = np.hstack([A, np.roll(A, 1, axis=0)] * 2 + [np.roll(A, shift, axis=0) for shift in range(2, 9)])
    factors = svd(matrix, K)
    search = lossy(searcher(factors), 0.4)
    served(lambda query, n: calls.append(n) or search(query, n), factors, matrix=matrix)
    assert 500 < len(calls) - QUERIES.shape[1] <= 1500


def test_a_service_that_knows_only_its_queries_is_not_accused():
    answers = {query.tobytes(): SEARCH(query, 10) for query in QUERIES.T}
    for search in (lambda q, n: answers[q.tobytes()], lambda q, n: answers.get(q.tobytes(), [])):
        found = served(search)
        assert (found.exit_code, "were not looked for" in summary(found)) == (0, True)


@pytest.mark.parametrize("ids", [[f"doc {j}" for j in range(N)], list(range(1, N + 1)), list(range(N))[::-1]])
def test_hits_may_be_ids_or_numbers(ids):
    named = Labelled(A, columns=Axis(list(map(str, ids))))
    by_id = served(lambda q, n: [(ids[j], x) for j, x in SEARCH(q, n)], matrix=named)
    assert by_id.service.verdict == served(SEARCH, matrix=named).service.verdict == "exact"


def test_a_hit_that_was_deleted_is_a_fault():
    named = Labelled(A[:, :-20], columns=Axis([f"doc {j}" for j in range(N - 20)]))
    index = {"u": U, "s": S, "documents": UNIT[:-20]}
    found = served(lambda q, n: [(f"doc {j}", x) for j, x in SEARCH(q, n)], index, matrix=named)
    assert (found.verdict, found.exit_code, "does not exist" in found.cause) == ("approximate", 1, True)


def test_a_live_service_on_the_command_line(cli, tmp_path):
    np.save(tmp_path / "a.npy", A)
    np.savez(tmp_path / "index.npz", u=U, s=S, documents=UNIT)
    (tmp_path / "live.py").write_text(
        "import numpy as np\nindex = dict(np.load('index.npz'))\n"
        "def search(query, n):\n    scores = index['documents'][:-30] @ (query @ index['u'])\n"
        "    return [(j, scores[j]) for j in np.argsort(-scores)[:n]]\n"
    )
    assert cli("certify", "a.npy", "index.npz", "--search", "live.py:search", "--overlap", 0.5).returncode == 1
    cause = json.loads((tmp_path / "reports/latest/certificate.json").read_text())["cause"]
    assert cause.startswith("documents that never come back: 30 of")
    assert "must name a function" in cli("certify", "a.npy", "index.npz", "--search", "live.py:index").stderr


@pytest.mark.parametrize("factors", [(U, S, VT), SKETCH], ids=["exact", "sketch"])
def test_a_changed_corpus_is_measured_against_a_refit(factors):
    u, s, _ = factors
    replaced = np.hstack([A[:, :-30], A[::-1, -30:]])
    for now in (A[:, :-30], replaced):
        found = certify(now, {"u": u, "s": s, "documents": now.T @ u}, overlap=0.5)
        assert (found.verdict, found.exit_code, found.drift.kind) == ("approximate", 0, "changed")
        assert found.errors["a singular value"] >= np.abs(s / svd(now, K)[1] - 1).max() * (1 - 1e-9)
    stale = replaced.T @ u
    stale[-1] = A[:, -1] @ u
    assert certify(replaced, {"u": u, "s": s, "documents": stale}, overlap=0.01).damaged == {"document": [str(N)]}


@pytest.mark.parametrize("storage", ["int8", "uint8", "8 bits by column", "8 bits by row", "5 bits by column"])
@pytest.mark.parametrize("documents", [UNIT, VT.T * S], ids=["unit", "VΣ"])
def test_a_grid_is_approximate_and_a_swap_on_it_is_found(storage, documents):
    stored = STORAGES[storage](documents)
    assert certify(A, {"u": U, "s": S, "documents": stored}).verdict == "approximate"
    longest = np.argsort(-np.linalg.norm(documents, axis=1) * np.linalg.norm(A, axis=0))[:2]
    assert certify(A, {"u": U, "s": S, "documents": swapped(stored, *longest)}).verdict == "wrong"


@pytest.mark.parametrize("store", [grid(127, 0), grid(127, None), grid(127, 1), STORAGES["int8"], uint8])
def test_u_on_a_grid_is_approximate(store):
    assert [certify(A, index).verdict for index in ((store(U), S), (store(U), S, VT))] == ["approximate"] * 2


@pytest.mark.parametrize("documents", [UNIT, VT.T, VT.T * S])
@pytest.mark.parametrize("factor", [127, 1e-3])
def test_a_common_factor_changes_nothing(documents, factor):
    assert certify(A, {"u": U, "s": S, "documents": factor * documents}).verdict == "exact"


@pytest.mark.parametrize("size", [0.003, 0.3])
def test_weights_that_we_do_not_know_are_wrong(size):
    other = A * np.random.default_rng(0).lognormal(0, size, (len(A), 1))
    u, s, vt = svd(other, K)
    for index in ((u, s, vt), {"u": U, "s": S, "documents": other.T @ U}, *[(u, s)] * (size > 0.1)):
        found = certify(A, index)
        assert (found.verdict, "--accuracy" in summary(found)) == ("wrong", False)


@pytest.mark.parametrize("stored", [np.asarray, lambda x: x.round(6), lambda x: np.float64(np.float32(x))])
def test_the_fix_is_advised_before_the_waiver_however_a_sketch_is_stored(stored):
    said = summary(certify(A, tuple(map(stored, ROUGH))))
    assert 0 < said.index("power_iters") < said.index("--accuracy")


def test_more_digits_are_advised_where_they_would_help():
    assert "more digits" in summary(certify(A, (U.round(4), S, VT)))


@pytest.mark.parametrize("seed", [*range(0, 200, 2), *ONCE_ACCUSED])
def test_no_sound_index_of_the_soak_is_called_wrong(seed):
    index = drawn(seed, is_damaged=False)
    assert index.damage or certify(index.matrix, index.index).verdict != "wrong", index.about


def test_lost_documents_among_close_scores_are_not_put_down_to_rounding():
    factors = svd(A, 3)
    found = served(without(range(N - 15, N), searcher(factors)), factors)
    assert found.cause.startswith("documents that never come back")


def test_a_run_file_with_a_deleted_document_is_a_finding(tmp_path):
    lists = hits(SEARCH)
    lists[3][5] = N + 7
    (tmp_path / "run.txt").write_text(run_file(lists))
    found = certify(A, (U, S), queries=QUERIES, results=tmp_path / "run.txt", overlap=0.01)
    assert (found.exit_code, found.stage, "does not exist" in found.cause) == (1, "search", True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "kept",
    [slice(1, None), slice(None, 36_000), slice(None, None, 2), slice(None)],
    ids=["one", "tenth", "half", "added"],
)
def test_a_change_to_a_large_corpus_is_no_damage(kept, dtype):
    """One document moves no value visibly, and many move them all by nearly one factor."""
    random = np.random.default_rng(0)
    whole = random.poisson(TOPICS[:150, :8] @ random.dirichlet(np.full(8, 0.1), 40_000).T * 30).astype(float)
    whole[-1] = np.eye(1, 40_000) * 3  # a word of the first document alone
    fitted = whole[:, 4000:] if kept == slice(None) else whole
    squares, u = np.linalg.eigh(fitted @ fitted.T)
    u, now = u[:, :-7:-1], whole[:, kept]
    index = {"u": u.astype(dtype), "s": np.sqrt(squares[:-7:-1]), "documents": (now.T @ u).astype(dtype)}
    found = certify(now, index)
    assert found.verdict in ("approximate", "exact"), found.cause  # one document is within float32's rounding


def test_one_component_of_another_scale_follows_the_documents():
    found = certify(A, {"u": U, "s": S, "documents": VT.T * S * np.where(np.arange(K) == 4, 1.1, 1)})
    assert (found.verdict, found.stage) == ("wrong", "documents")


def test_another_weighting_is_undecided_where_there_are_too_few_documents_to_tell():
    few = A[:, : 2 * K]
    found = certify(few, svd(few * np.random.default_rng(0).lognormal(0, 0.02, (len(A), 1)), K), accuracy=0.9)
    assert (found.verdict, found.exit_code) == ("undecided", 3)


@pytest.mark.parametrize("storage", ["int8", "times 127"])
def test_a_shift_of_all_the_vectors_is_traced_in_any_units(storage):
    found = certify(A, {"u": U, "s": S, "documents": STORAGES[storage](np.roll(UNIT, 1, axis=0))})
    assert found.cause.startswith("the vectors are shifted")


def test_a_named_mistake_in_serving_is_said_first_and_is_not_put_down_to_the_fit():
    search = searcher(SKETCH, query=0)
    passing = summary(served(search, SKETCH)).splitlines()
    assert (passing[0].startswith("Passed"), "mixed scalings" in passing[0]) == (True, True)
    assert any("use one scaling" in line for line in passing)
    own = served(searcher(SKETCH), SKETCH).rankings.overlap.mean
    assert [finding.stage for finding in served(search, SKETCH, overlap=own).findings] == ["search"]


@pytest.mark.parametrize("storage", ["float32", "int8"])
def test_another_weighting_is_found_by_short_documents_where_there_are_few_for_each_component(storage):
    short = np.random.default_rng(0).binomial(A.astype(int), 0.3).astype(float)
    u, s, _ = svd(short, 120)
    sound, other = ({"u": u, "s": s, "documents": STORAGES[storage](x.T @ u)} for x in (short, short**0.5))
    assert (certify(short, sound).verdict != "wrong", certify(short, other).verdict) == (True, "wrong")


@pytest.mark.parametrize("older", ["model", "weights"])
def test_a_third_of_the_store_from_an_older_fit_is_not_taken_for_a_solvers_own(older):
    random = np.random.default_rng(0)
    matrix = random.poisson(TOPICS @ random.dirichlet(np.full(30, 0.1), 1500).T * 50).astype(float)
    u, s, _ = transposed(lambda a, k: randomized(a, k, extra=5, iterations=1))(matrix, K)
    stale = matrix.T @ u[:, ::-1] if older == "model" else matrix.T * random.lognormal(0, 0.02, len(matrix)) @ u
    documents = np.vstack([stale[:500], (matrix.T @ u)[500:]])
    assert certify(matrix, {"u": u, "s": s, "documents": unit(documents)}).verdict == "wrong"


@pytest.mark.parametrize("count", [3, 12, 24])
def test_a_few_queries_show_that_hits_without_scores_are_in_the_order_of_the_corpus(count):
    def by_id(query, n):
        return sorted(by_score(query, n))

    def by_score(query, n):
        return [(number, None) for number, _ in SEARCH(query, n)]

    assert served(by_id, queries=QUERIES[:, :count]).exit_code == 1
    assert served(by_score, queries=QUERIES[:, :count]).exit_code == 0
