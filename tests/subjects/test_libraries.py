"""The adapters translate faithfully. These tests keep passing when a library fixes a bug."""

from importlib.util import find_spec

import numpy as np
import pytest

from lsi_audit import audit, certify
from lsi_audit.cases.words import text, word
from lsi_audit.subjects.catalogue import BUILT_IN
from oracles.weights import WEIGHTINGS
from scripts.confirm import FINDINGS
from tests.facts import DEERWESTER
from tests.zoo.keeper import results


def needs(subject):
    module = subject.partition("-")[0].replace("reference", "lsi_ref")
    return pytest.mark.skipif(not find_spec(module), reason=f"{module} is not installed")


@pytest.mark.parametrize("name", [pytest.param(name, marks=needs(name)) for name in BUILT_IN])
def test_an_adapter_passes_on_an_easy_matrix(name):
    """Left out: gensim's hits and two routes, and the vectors of PROPACK and LOBPCG, which stop short of rounding."""
    skip = ["route.scaled", "route.chunks", "search.*"]
    only = ["spectrum.*", "answer.*"] if name in ("scipy-propack", "scipy-lobpcg") else []
    report = audit(name, matrix=DEERWESTER, rank=2, only=only, skip=skip, jobs=0)
    assert report.exit_code == 0, [result.failure for result in report.results if result.red]


@pytest.mark.parametrize(
    "finding", [pytest.param(f, id=f.shows.__name__, marks=needs(f.subject)) for f in FINDINGS if f.result]
)
def test_a_fault_that_a_direct_call_shows_is_found_by_generation(finding):
    if not finding.present():
        pytest.skip("the library has fixed it")
    assert [result.status for result in results(finding.subject, [finding.result], options=finding.options)] == ["fail"]


@needs("sklearn")
def test_an_approximate_default_reads_as_approximate():
    report = audit("sklearn", only=["spectrum.*[large]", "factors.*[large]"], jobs=0)
    assert (report.exit_code, "lsi-audit's choice" in report.subjects[0].note) == (0, True)
    assert report.subjects[0].value_error < 0.1


@needs("sklearn")
@needs("gensim")
def test_fitted_models_can_be_certified():
    from gensim.matutils import Dense2Corpus
    from gensim.models import LsiModel
    from sklearn.decomposition import TruncatedSVD

    assert certify(DEERWESTER, TruncatedSVD(2, random_state=0).fit(DEERWESTER.T)).verdict == "exact"
    model = LsiModel(Dense2Corpus(DEERWESTER), num_topics=2, random_seed=0)
    assert certify(DEERWESTER, model).verdict == "exact"
    assert "9 of the 10 documents" in certify(np.column_stack([DEERWESTER, np.ones(12)]), model).cause


@needs("sklearn")
@needs("gensim")
def test_each_named_weighting_agrees_with_its_library_on_our_words():
    from gensim.corpora import Dictionary
    from gensim.matutils import corpus2csc
    from gensim.models import LogEntropyModel, TfidfModel
    from gensim.parsing.preprocessing import preprocess_string
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    counts = np.random.default_rng(0).poisson(0.7, (40, 12)).astype(float)
    counts[0], counts[1, :9] = 2, 0  # a term that is everywhere, and one that only queries use
    corpus, words = counts[:, :9], [word(term) for term in range(40)]
    texts, used = [text(column) for column in counts.T], corpus.any(axis=1)
    given = {}
    for name, vectoriser in {"binary": CountVectorizer(binary=True), "tfidf": TfidfVectorizer()}.items():
        rows = vectoriser.set_params(stop_words="english").fit(texts[:9]).transform(texts).toarray().T
        given[name] = rows[[vectoriser.vocabulary_[w] for w in np.array(words)[used]]]
    dictionary = Dictionary(map(preprocess_string, texts[:9]))  # which drops stop words, and stems
    bags = [dictionary.doc2bow(preprocess_string(one)) for one in texts]
    for name, model in {"tfidf-gensim": TfidfModel, "log-entropy": LogEntropyModel}.items():
        rows = corpus2csc(model(bags[:9])[bags], len(dictionary)).toarray()
        given[name] = rows[[dictionary.token2id[w] for w in np.array(words)[used]]]
    for name, rows in given.items():
        assert WEIGHTINGS[name](corpus, counts)[used] == pytest.approx(rows, abs=1e-15), name


@needs("sklearn")
def test_an_estimator_is_a_subject_as_it_stands(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.decomposition import PCA, TruncatedSVD\nfrom sklearn.pipeline import make_pipeline\n"
        "from sklearn.feature_extraction.text import CountVectorizer\n"
        "pipeline, centred = make_pipeline(CountVectorizer(binary=True), TruncatedSVD(100)), PCA()\n"
    )
    done = cli("run", "mine.py:pipeline", "--only", "*[counts]", "--profile", "quick")
    assert (done.returncode, "weighting binary" in done.stdout) == (0, True)
    assert "centred data" in cli("run", "mine.py:centred", "--only", "*[counts]", "--profile", "quick").stdout
