"""Text services: what is asked of them, their overlap, and a user's own texts."""

import json
import sys
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from lsi_audit import Subject, audit, certify
from lsi_audit.cases.services import PLAIN_TOPICS, UNUSUAL
from lsi_audit.cases.words import word
from lsi_audit.files.texts import read_jsonl
from lsi_audit.testing import audit_tests
from oracles import disjoint_topics
from tests.conftest import ROOT
from tests.zoo.base import offering, randomized
from tests.zoo.faulty import FAULTS
from tests.zoo.services import TEXT_SERVICES, OwnWeights, ShowsItsVectors, Sketched, StoresFloat32, UpdatesItsSvd

run = partial(audit, jobs=0)
SKETCHED = replace(TEXT_SERVICES[2], overlap=None)


def texts(count, length, seed):
    """On ten mixed topics. Every word has `secret` in it."""
    random = np.random.default_rng(seed)
    topics = np.random.default_rng(0).dirichlet(np.full(400, 0.1), 10)
    mixtures = random.dirichlet(np.full(10, 0.3), count) @ topics
    return [" ".join(f"secret{term}" for term in random.choice(400, length, p=mixture)) for mixture in mixtures]


def saved(path, lines):
    path.write_text("".join(json.dumps({"_id": f"d{j}", "text": text}) + "\n" for j, text in enumerate(lines)))
    return path


def test_a_service_that_shows_its_vectors_is_held_to_their_svd():
    class OneShort(ShowsItsVectors):
        def solve(self, matrix, k):
            return super().solve(matrix, max(1, k - 1))

    codes = [
        run(Subject("x", fit, input="texts"), only="search.*[articles]").exit_code
        for fit in (ShowsItsVectors, OneShort)
    ]
    assert codes == [0, 1]


def test_pruning_that_shows_only_in_a_large_corpus_leaves_the_weighting_unknown():
    text = pytest.importorskip("sklearn.feature_extraction.text")
    from sklearn.decomposition import TruncatedSVD

    class Limited:
        def __init__(self, corpus, k):
            self.words = text.TfidfVectorizer(max_features=50_000)
            self.svd = TruncatedSVD(k, random_state=0)
            self.documents = self.svd.fit_transform(self.words.fit_transform(corpus)).T

        def project(self, query):
            return self.svd.transform(self.words.transform([query]))[0]

    report = run(Subject("x", Limited, input="texts", accuracy=0.1), only="topics.hits[topics]")
    assert (report.subjects[0].claims["weighting"], report.exit_code) == ("unknown", 0)


@pytest.mark.parametrize("lost", [(0, 1), (1, 2), (2, 3)], ids=str)
def test_a_vocabulary_that_loses_whole_topics_is_not_accused(lost):
    """As a small `max_features` does."""
    corpus = disjoint_topics(PLAIN_TOPICS + len(UNUSUAL))
    dropped = {word(term) for topic in lost for half in (0, 1) for term in corpus.document(topic, half)}

    class Capped(OwnWeights):
        def words(self, text):
            return [token for token in super().words(text) if token not in dropped]

    assert run(Subject("x", Capped, input="texts"), only="text.self[prose]").exit_code != 1


def test_a_tokeniser_that_joins_the_topics_is_not_accused():
    class Trigrams(OwnWeights):
        def words(self, text):
            return [text[at : at + 3] for at in range(len(text) - 2)]

    assert run(Subject("x", Trigrams, input="texts"), only="topics.*[topics]").exit_code != 1


def test_histories_alone_do_not_pass_a_service():
    subject = Subject("x", offering(OwnWeights, "search", "add_documents"), input="texts")
    report = run(subject, only=["topics.add", "search.ranking[articles]"], profile="quick")
    assert (report.exit_code, "last stage, search" in report.verdict) == (3, True)


def on_topics(fit, accuracy):
    (result,) = run(Subject("x", fit, input="texts", accuracy=accuracy), only="topics.hits[topics]").results
    return result.status


def test_a_loose_sketch_that_keeps_its_claim_is_not_accused_on_disjoint_topics():
    errors = []

    class Loose(Sketched):
        def solve(self, matrix, k):
            basis, values, _ = randomized(matrix, k, extra=30, iterations=0)
            true_values = np.linalg.svd(matrix, compute_uv=False)[:k]
            if true_values[-1] > 1e-6 * true_values[0]:
                errors.append(np.max(1 - values / true_values))
            return basis

    assert [on_topics(Loose, accuracy) for accuracy in (0.1, 0.4, 0.5)] == ["fail", "pass", "undecided"]
    assert 0.1 < max(errors) <= 0.4


def test_a_loose_claim_does_not_excuse_lost_topics():
    assert on_topics(FAULTS["KeepsTwentyComponents"].subject.fit, 0.4) == "fail"


def test_a_fall_in_overlap_is_red_and_another_sketch_is_not(tmp_path):
    class Rough(Sketched):
        power_steps = 0

    class Longer(Sketched):
        power_steps = 5

    def gate(fit, **more):
        return run(
            replace(SKETCHED, fit=fit),
            only=["search.overlap", "topics.hits[topics]"],
            baseline=tmp_path / "b.json",
            **more,
        )

    gate(Sketched, update_baseline=True)
    assert [any(result.red for result in gate(fit).results) for fit in (Sketched, Longer, Rough)] == [
        False,
        False,
        True,
    ]


def test_on_a_users_texts_the_overlap_is_that_of_certify_and_no_text_is_written(tmp_path):
    corpus = texts(300, 40, 1)
    queries = texts(30, 6, 2)
    report = run(replace(SKETCHED, overlap=1.0), matrix=corpus, queries=queries, rank=30, out=tmp_path / "out")

    model = Sketched(corpus, 30)
    matrix = model.weights(corpus)
    index = {"u": model.basis, "documents": model.basis.T @ matrix}
    index["s"] = np.linalg.norm(index["documents"], axis=1)
    certificate = certify(matrix, index, queries=model.weights(queries), accuracy=0.1)
    assert report.exit_code == 1
    assert report.subjects[0].overlap.mean == pytest.approx(certificate.rankings.overlap.mean, abs=0.005)
    assert not [path for path in (tmp_path / "out").rglob("*.*") if "secret" in path.read_text()]


def test_an_overlap_that_is_only_measured_decides_nothing_and_says_what_to_claim():
    given = {"matrix": texts(300, 40, 1), "queries": texts(30, 6, 2), "rank": 30}
    unclaimed = run(SKETCHED, **given)
    assert (unclaimed.exit_code, "pass --overlap" in unclaimed.verdict) == (3, True)
    assert run(replace(SKETCHED, overlap=0.1), **given).exit_code == 0


def test_a_users_text_in_an_exception_is_not_written(tmp_path):
    class Quoting(OwnWeights):
        def search(self, query, n):
            return {}[query]

    report = run(Subject("x", Quoting, input="texts"), matrix=texts(60, 20, 1), rank=5, out=tmp_path)
    assert report.exit_code == 1
    assert not [path for path in tmp_path.rglob("*.*") if "secret" in path.read_text()]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"_id": "b", "text": "cut', "line 3: it is not JSON"),
        ('["b", "text"]', "line 3: it is not a JSON object"),
        ('{"text": "two"}', 'line 3: it has no "_id"'),
        ('{"_id": "b", "text": null}', 'line 3: it has no "text"'),
        ('{"_id": "a", "text": "two"}', "line 3: it has the same id as line 1"),
    ],
)
def test_a_bad_line_is_named(cli, tmp_path, line, message):
    (tmp_path / "c.jsonl").write_text(f'{{"_id": "a", "text": "one"}}\n\n{line}\n')
    done = cli("run", "--matrix", "c.jsonl", "--rank", 1)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_texts_come_from_a_file_or_from_python(cli, tmp_path):
    saved(tmp_path / "c.jsonl", texts(80, 20, 1))
    (tmp_path / "mine.py").write_text(f"QUERIES = {texts(5, 4, 2)!r}")
    options = ["--matrix", "c.jsonl", "--queries", "mine.py:QUERIES", "--rank", 5, "--input", "texts"]
    done = cli("run", "tests.zoo.services:ShowsItsVectors", *options, env={"PYTHONPATH": str(ROOT)})
    assert (done.returncode, "secret" in done.stdout) == (0, False)


def test_a_line_ends_only_at_a_line_feed(tmp_path):
    path = tmp_path / "c.jsonl"
    path.write_bytes('\ufeff{"id": 7, "title": "A", "contents": "b\u2028c"}\r\n{"_id": "x", "text": ""}'.encode())
    found = read_jsonl(path)
    assert (found.ids, found.texts) == (["7", "x"], ["A b\u2028c", ""])


def test_a_failure_is_shown_as_texts(cli):
    done = cli(
        "run",
        "tests.zoo.faulty.texts:LeavesQueriesTheirCapitals",
        "--input",
        "texts",
        "--only",
        "text.self",
        env={"PYTHONPATH": str(ROOT)},
    )
    assert (done.returncode, "capitals" in done.stdout, "texts  " in done.stdout) == (1, True, True)


def test_an_extreme_failure_fails_the_run_only_if_asked():
    subject = FAULTS["KnowsOnlyAsciiLetters"].subject
    codes = [
        run(subject, only=["text.scripts", "topics.hits[topics]"], **more).exit_code
        for more in ({}, {"fail_on": "any"})
    ]
    assert codes == [0, 1]


@pytest.mark.parametrize(("rank", "code"), [("r['k']", 0), ("max(1, r['k'] - 1)", 1)])
def test_a_program_may_show_its_vectors(cli, tmp_path, rank, code):
    (tmp_path / "serve.py").write_text(f"""
import json, sys
sys.path.insert(0, {str(ROOT)!r})
from tests.zoo.services import OwnWeights

def vectors(model, texts):
    return [[[term, x] for term, x in enumerate(column) if x] for column in model.weights(texts).T.tolist()]

for line in sys.stdin:
    r = json.loads(line)
    try:
        model = OwnWeights(r['texts'], {rank})
        reply = {{'vectors': vectors(model, r['texts']), 'query_vectors': vectors(model, r['queries'])}}
        reply['hits'] = [[(int(j), x) for j, x in model.search(q, n)] for q, n in zip(r['queries'], r['top'])]
    except ValueError as error:
        reply = {{'error': str(error)}}
    print(json.dumps(reply), flush=True)
""")
    done = cli("run", f"cmd:{sys.executable} serve.py", "--input", "texts", "--only", "search.*[articles]", "--jobs", 1)
    assert (done.returncode, "judged on its own matrix" in done.stdout) == (code, True)


def test_a_fault_is_named_where_bigrams_give_a_higher_rank_than_the_words():
    class Bigrams(ShowsItsVectors):
        def words(self, text):
            return [*text.split(), *map(" ".join, pairwise(text.split()))]

        def solve(self, matrix, k):
            return super().solve(matrix, k + 1)[:, 1:]

    assert run(Subject("x", Bigrams, input="texts"), only="search.*[articles]").exit_code == 1


def test_a_family_that_cannot_be_written_as_texts_has_no_tests():
    test = audit_tests(f"{ROOT}/examples/service.py:Service", profile="quick", claims={"input": "texts"}, jobs=0)
    names = test.pytestmark[0].args[1]
    assert ("search.hits[snippets]" in names, [name for name in names if name.endswith("[weights]")]) == (True, [])


def test_a_users_texts_are_not_cut_into_batches():
    subject = Subject("mine", UpdatesItsSvd, input="texts")
    report = run(subject, matrix=texts(60, 30, 1), rank=5)
    statuses = {result.status for result in report.results if result.check == "history.own_weights"}
    assert (report.exit_code, statuses) == (0, {"unsupported"})


class RefitsAfterEachThird(ShowsItsVectors):
    def __init__(self, corpus, k):
        super().__init__(corpus, k)
        self.corpus = list(corpus)
        self.k = k

    def add_documents(self, corpus):
        for text in corpus:
            super().add_documents([text])
            self.corpus.append(text)
            if len(self.corpus) % 3 == 0:
                self.__init__(self.corpus, self.k)


def test_a_service_with_its_own_weights_may_refit_partway_through_a_batch():
    report = run(Subject("mine", RefitsAfterEachThird, input="texts"), only="history.own_weights")
    statuses = {result.family: result.status for result in report.results}
    assert (statuses["snippets"], "fail" in statuses.values()) == ("pass", False)


class LosesAnUnreadBatch(ShowsItsVectors):
    waiting = ()

    def add_documents(self, corpus):
        self.waiting = corpus

    def scores(self, query):
        if self.waiting:
            super().add_documents(self.waiting)
            self.waiting = ()
        return super().scores(query)


def test_two_batches_are_added_with_no_query_between_them():
    assert run(Subject("mine", LosesAnUnreadBatch, input="texts"), only="history.own_weights").exit_code == 1


class StoresFloat16(ShowsItsVectors):
    def embedded(self, corpus):
        return super().embedded(corpus).astype(np.float16)


@pytest.mark.parametrize(
    ("fit", "claimed", "judged_as", "code"),
    [
        (ShowsItsVectors, None, "float64", 0),
        (StoresFloat32, None, "float32", 0),
        (StoresFloat32, "float64", "float64", 1),
        (StoresFloat16, None, "float64", 1),
    ],
)
def test_float32_is_read_from_a_probe_unless_a_precision_is_claimed(fit, claimed, judged_as, code):
    report = run(Subject("mine", fit, input="texts", precision=claimed), only="search.*[snippets]", profile="quick")
    assert (report.subjects[0].claims["precision"], report.exit_code) == (judged_as, code)


def test_a_baseline_holds_a_service_to_float64(tmp_path):
    gated = partial(run, only="search.*[snippets]", profile="quick", baseline=tmp_path / "lsi.json")
    gated(Subject("mine", ShowsItsVectors, input="texts"), update_baseline=True)
    assert gated(Subject("mine", StoresFloat32, input="texts")).exit_code == 1


def test_added_documents_with_wrong_numbers_are_not_said_to_be_weighted_otherwise():
    (result,) = run(FAULTS["AddsDocumentsInFront"].subject, only="topics.add").results
    assert (result.status, result.failure.advice) == ("fail", "")
