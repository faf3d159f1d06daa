"""Models as scikit-learn, gensim and pandas hold them, and corpora on a Dask cluster."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from lsi_audit import UsageError, audit, certify
from tests.certification.test_damage import SKETCH, VT, A, K, S, U
from tests.certification.test_large import INDEXES, judged, read, same, save_shards
from tests.certification.test_served import QUERIES, searcher

for library in ("sklearn", "gensim", "pandas", "distributed"):
    pytest.importorskip(library)


def words(matrix):
    return [[f"w{i:03}" for i in np.repeat(np.arange(len(x)), x.astype(int))] for x in matrix.T]


TEXTS, ASKED = ([" ".join(x) for x in words(matrix)] for matrix in (A, QUERIES))


def pipeline(**settings):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer

    return make_pipeline(TfidfVectorizer(), TruncatedSVD(K, random_state=0, **settings), Normalizer())


def test_a_pipeline_with_its_texts_and_its_service(tmp_path):
    model = pipeline(algorithm="arpack")
    served = model.fit_transform(TEXTS)

    def search(text, n):
        return [(j, 0) for j in np.argsort(-served @ model.transform([text])[0])[:n]]

    for queries in (ASKED, None):
        found = certify(TEXTS, model, queries=queries, search=search, overlap=1, out=tmp_path)
        assert (found.verdict, found.exit_code, found.checked[-1]) == ("exact", 0, "documents, read as VΣ, normalised")
    assert not any("w0" in file.read_text() for file in tmp_path.glob("*.json"))
    assert certify(TEXTS, pipeline().fit(TEXTS[:240])).drift.fitted_on == 240
    assert "weighting tfidf" in certify(A, model[1]).cause
    with pytest.raises(UsageError, match="starts with a vectoriser"):
        certify(TEXTS, model[1])


def test_a_pipeline_that_starts_from_counts():
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(TfidfTransformer(), pipeline(algorithm="arpack")[1]).fit(A.T)
    assert certify(A, model, queries=QUERIES).verdict == "exact"


@pytest.mark.parametrize("kind", ["matrix", "sharded"])
def test_gensims_chain_on_a_stream(tmp_path, kind):
    from gensim import corpora, models, similarities

    dictionary = corpora.Dictionary(words(A))
    counts = [dictionary.doc2bow(x) for x in words(A)]
    tfidf = models.TfidfModel(counts)
    lsi = models.LsiModel(tfidf[counts], K, id2word=dictionary, random_seed=0, extra_samples=300)

    def stored(corpus):
        if kind == "matrix":
            return similarities.MatrixSimilarity(lsi[tfidf[corpus]], num_features=K)
        return similarities.Similarity(str(tmp_path / "shard"), lsi[tfidf[corpus]], K, shardsize=70)

    index = stored(counts)
    for corpus, model, queries in [
        (iter(counts), (tfidf, lsi, index), counts[:9]),
        (words(A), (dictionary, tfidf, lsi, index), words(QUERIES)),
        (tfidf[counts], {"model": lsi, "documents": index}, None),
    ]:
        found = certify(corpus, model, queries=queries, overlap=1)
        assert (found.verdict, found.exit_code, found.checked[-1]) == ("exact", 0, "documents, read as VΣ, normalised")
    assert "tfidf-gensim" in certify(counts, lsi).cause
    assert "shifted" in certify(counts, (tfidf, lsi, stored(counts[1:] + counts[:1]))).cause


def test_frames_are_lined_up_by_their_labels():
    import pandas as pd

    terms, documents = [f"t{i}" for i in range(len(A))], [f"d{j}" for j in range(A.shape[1])]
    vectors = pd.DataFrame(VT.T * S, documents)[::-1]
    index = {"u": pd.DataFrame(U, terms)[::-1], "s": pd.Series(S), "documents": vectors}
    frame = pd.DataFrame(A, terms, documents)
    assert certify(frame, index, queries=pd.DataFrame(QUERIES, terms)[::-1], search=searcher()).exit_code == 0
    vectors.loc["d7"] = 0.0
    assert certify(frame, index).cause == "the vector of document “d7” is zero"


def test_the_example_mends_its_overlap(tmp_path):
    example = Path(__file__).parents[2] / "examples/certify_pipeline.py"
    lines = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert [line.split()[-1] for line in lines.splitlines() if "n_iter" in line] == ["fails", "passes"]


def blocked(matrix):
    import dask.array

    return dask.array.from_array(matrix, chunks=(250, 80)).map_blocks(sparse.csr_array)


def test_a_dask_array_without_a_cluster():
    same(judged(blocked(A), SKETCH), judged(A, SKETCH))


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
        Client(cluster) as found,
    ):
        yield found


@pytest.mark.parametrize("name", ["exact", "sketch", "swapped", "folded"])
def test_a_cluster_gives_the_same_verdict(client, tmp_path, name):
    right = judged(A, INDEXES[name])
    corpus = read(save_shards(tmp_path / "shards", step=100), scheduler=client.scheduler.address)
    same(judged(blocked(A) if name == "sketch" else corpus, INDEXES[name]), right)


def test_the_command_with_a_scheduler(client, cli, tmp_path):
    save_shards(tmp_path / "shards", step=150)
    np.savez(tmp_path / "index.npz", u=U, s=S, vt=VT)
    done = cli("certify", "shards", "index.npz", "--scheduler", client.scheduler.address)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("at", [2, 6])
def test_also_when_a_worker_is_killed(client, at):
    steps = []

    def progress(stage, total):
        steps.append(stage)
        if steps.count("passes over the corpus") == at:
            client.wait_for_workers(2)
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    same(certify(blocked(A), SKETCH, queries=QUERIES, accuracy=0.1, progress=progress), judged(A, SKETCH))


def test_a_gensim_model_past_the_rank_with_bags_from_json():
    from gensim import models, similarities

    bags = [[], *([(int(i), x[i]) for i in np.flatnonzero(x)] for x in A.T[:20])]
    lsi = models.LsiModel(bags, 50, id2word={i: str(i) for i in range(len(A))}, random_seed=0)
    model = lsi, similarities.MatrixSimilarity(lsi[bags], num_features=50)
    assert certify([[list(pair) for pair in bag] for bag in bags], model).verdict == "exact"


@pytest.mark.parametrize("seed", [89, 99, 100, 128, 139])
def test_short_texts_with_a_tie_past_the_cut(seed):
    rng = np.random.default_rng(seed)
    texts = [" ".join(f"w{x}" for x in rng.integers(0, 600, rng.integers(1, 5))) for _ in range(80)]
    model = pipeline()[:2].set_params(truncatedsvd__n_components=20)
    assert certify(texts, model.fit(texts), accuracy=0.5).exit_code == 0


def test_pandas_output_changes_nothing():
    import pandas as pd

    texts = pd.Series(TEXTS).sample(frac=1, random_state=0)
    model = pipeline(algorithm="arpack")
    model[1:].set_output(transform="pandas")
    assert certify(texts, model.fit(texts)).verdict == "exact"
    assert audit(model, only="*[counts]", profile="quick", jobs=0).exit_code == 0


def test_a_frame_whose_terms_are_in_another_order_than_at_the_fit():
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.pipeline import make_pipeline

    frame = pd.DataFrame(A, [f"t{i}" for i in range(len(A))])
    svd = pipeline(algorithm="arpack")[1:]
    for model in (svd[0], svd, make_pipeline(TfidfTransformer(), svd)):
        assert certify(frame[::-1], model.fit(frame.T), queries=frame[::-1].iloc[:, :5], overlap=1).exit_code == 0


@pytest.mark.parametrize("form", ["words", "bytes", "series of words"])
def test_other_forms_of_text(form):
    import pandas as pd

    model = pipeline(algorithm="arpack")
    texts = [text.encode() for text in TEXTS]
    if form != "bytes":
        model[0].set_params(analyzer=list)
        texts = [[], *words(A)] if form == "words" else pd.Series(words(A))
    assert certify(texts, model.fit(texts), queries=texts[:5]).verdict == "exact"


@pytest.mark.parametrize("form", ["dok", "nullable", "sparse frame"])
def test_other_forms_of_matrix(form, monkeypatch):
    import pandas as pd

    matrix = {
        "dok": sparse.dok_array(A),
        "nullable": pd.DataFrame(A).convert_dtypes(),
        "sparse frame": pd.DataFrame.sparse.from_spmatrix(sparse.csc_array(A)),
    }[form]
    if form == "sparse frame":
        monkeypatch.setattr(pd.DataFrame, "to_numpy", None)
    assert certify(matrix, (U, S, VT), queries=matrix).verdict == "exact"


def test_a_search_stands_for_its_best_estimator():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(pipeline(algorithm="arpack"), LogisticRegression())
    search = GridSearchCV(model, {"logisticregression__C": [1, 2]}, cv=2).fit(TEXTS, np.arange(len(TEXTS)) % 2)
    assert certify(TEXTS, search).verdict == "exact"
    assert audit(search, only="*[counts]", profile="quick", jobs=0).exit_code == 0


def test_a_column_transformer_is_a_step_like_any_other():
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline

    records = pd.DataFrame({"title": [text[:30] for text in TEXTS], "body": TEXTS})
    columns = make_column_transformer((pipeline()[0], "title"), (pipeline()[0], "body"))
    model = make_pipeline(columns, pipeline(algorithm="arpack")[1:]).fit(records)
    assert certify(records, model, queries=records[:5], overlap=1).verdict == "exact"


def approximate_index(kind, vectors):
    """A function of a unit query and n, which gives numbers and scores or distances."""
    if kind == "hnswlib":
        graph = pytest.importorskip("hnswlib").Index("ip", vectors.shape[1])
        graph.init_index(len(vectors), M=6, ef_construction=30)
        graph.add_items(vectors, num_threads=1)
        return lambda query, n: graph.knn_query(query, n)
    faiss = pytest.importorskip("faiss")
    faiss.omp_set_num_threads(1)
    index = faiss.index_factory(vectors.shape[1], kind)
    index.train(vectors)
    index.add(vectors)
    return lambda query, n: index.search(query, n)[::-1]


@pytest.mark.parametrize("kind", ["HNSW6", "IVF16,Flat", "PQ6x5np", "IVF8,PQ4x5np", "SQ4", "hnswlib"])
def test_a_real_approximate_search_passes_and_one_that_lacks_a_batch_does_not(kind):
    from tests.certification.test_served import QUERIES, VT, A, S, U, unit

    vectors = np.ascontiguousarray(unit(VT.T * S), np.float32)

    def cause(stored):
        nearest = approximate_index(kind, stored)

        def search(query, n):
            (numbers,), (scores,) = nearest(np.float32([unit(query @ U)]), n)
            return [(j, score) for j, score in zip(numbers, scores, strict=True) if j >= 0]

        found = certify(A, (U, S), queries=QUERIES, search=search, overlap=0.3)
        return found.cause if found.exit_code else ""

    assert cause(vectors) == ""
    assert cause(vectors[:-40]).startswith("documents that never come back")
