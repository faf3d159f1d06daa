"""A service that drops words on purpose, or takes only short queries, is not told that it is wrong."""

import re

import numpy as np
import pytest

from lsi_audit import Subject, audit
from lsi_audit.cases.words import spelled
from tests.zoo.keeper import results
from tests.zoo.services import OwnWeights, Service


def keeping(ranks):
    """The words at those places in the order of frequency."""

    class Pruned(OwnWeights):
        def vocabulary(self, frequencies, documents):
            return [word for word, _ in frequencies.most_common()][ranks(len(frequencies))]

    return Pruned


def cleaning(clean):
    class Cleaned(OwnWeights):
        def words(self, text):
            return super().words(clean(text))

    return Cleaned


SOUND = {
    "all but the commonest word": keeping(lambda count: slice(1, None)),
    "all but the rarest word": keeping(lambda count: slice(-1)),
    "all but the commonest hundredth": keeping(lambda count: slice(count // 100, None)),
    "the commonest 1,000": keeping(lambda count: slice(1000)),
    "1,000 after the commonest 45": keeping(lambda count: slice(45, 1045)),
    "the first 256 characters": cleaning(lambda text: text[:256]),
    "the first 32 words": cleaning(lambda text: " ".join(text.split()[:32])),
    "nothing of a long text": cleaning(lambda text: text if len(text.split()) <= 256 else ""),
    "no asides": cleaning(lambda text: re.sub(r"\(.*?\)", " ", text)),
    "the first line five times": cleaning(lambda text: (text.partition("\n")[0] + " ") * 4 + text),
}


@pytest.mark.parametrize("choice", SOUND)
def test_a_choice_of_words_is_no_fault(choice):
    found = results(Subject("mine", SOUND[choice], input="texts"), ["words.*"])
    statuses = {result.status for result in found if result.severity != "extreme"}
    assert "fail" not in statuses
    assert "pass" in statuses


def test_a_service_that_cuts_words_up_loses_none():
    class Fragments(OwnWeights):
        def vocabulary(self, frequencies, documents):
            return [part for part, count in frequencies.items() if count <= documents / 2]

        def words(self, text):
            return list({word[at : at + 3] for word in text.split() for at in range(len(word))})

    assert not any(result.failure for result in results(Subject("mine", Fragments, input="texts"), ["words.*"]))


def cutting_queries_to(words):
    """Its weighting is one that we know, so it gets every check."""

    class Limited(Service):
        def search(self, query, n):
            return super().search(" ".join(query.split()[:words]), n)

    return Limited


def test_a_limit_on_queries_is_the_only_finding_and_is_extreme():
    found = results(Subject("mine", cutting_queries_to(40), input="texts"), profile="quick")
    assert {(x.check, x.severity) for x in found if x.failure} == {("words.whole_query", "extreme")}
    assert any(x.check == "search.ranking" and x.status == "pass" for x in found)


def test_a_users_long_documents_are_not_put_as_queries_past_that_limit():
    corpus = [spelled(row) for row in np.random.default_rng(0).zipf(1.5, (80, 60)) % 200]

    class Shown(cutting_queries_to(40)):
        def vectorize(self, texts):
            return self.weighted(self.parsed(texts))

    assert audit(Subject("mine", Shown, input="texts"), matrix=corpus, rank=5, jobs=0).exit_code == 0


def test_a_query_that_is_cut_to_a_few_words_is_wrong():
    found = results(Subject("mine", cutting_queries_to(5), input="texts"), ["text.self"])
    assert [result.severity for result in found] == ["wrong"]


def test_a_step_that_takes_a_vector_is_not_given_texts():
    class WithAStep(Service):
        def project(self, vector):
            return self.index.u.T @ vector

    report = audit(Subject("mine", WithAStep, input="texts"), only="*[articles]", profile="quick", jobs=0)
    assert (report.exit_code, report.subjects[0].claims["ignored"]) == (0, ["project"])
