"""Mistakes of text services that show little but their hits."""

import re
import time
from collections import Counter
from functools import partial

import numpy as np

from tests.zoo.base import unit
from tests.zoo.faulty.registry import fault
from tests.zoo.services import OwnWeights, Service, ShowsItsVectors, Sketched, UpdatesItsSvd, pickled, top

texts = partial(fault, input="texts", stage="search")


@texts("topics.hits[topics]")
class KeepsTwentyComponents(OwnWeights):
    def __init__(self, corpus, k):
        super().__init__(corpus, min(k, 20))


@texts("topics.hits[library]")
class NumbersItsDocumentsIn16Bits(OwnWeights):
    def __init__(self, corpus, k):
        if k > 60:
            raise ValueError("a dense SVD of so many topics would take minutes")
        super().__init__(corpus, k)

    def search(self, query, n):
        return [(j % 2**16, score) for j, score in super().search(query, n)]


@texts("topics.add[topics]", stage="add_documents")
class AddsDocumentsInFront(OwnWeights):
    def add_documents(self, corpus):
        self.index = np.vstack([self.embedded(corpus), self.index])


@texts("history.own_weights[snippets]", stage="add_documents")
class UpdatesWithoutItsValues(UpdatesItsSvd):
    def held(self):
        return self.basis


@texts("topics.merge[topics]", stage="merge")
class MergesInFront(OwnWeights):
    def merge(self, other):
        self.index = np.vstack([other.index, self.index])


@texts("vectorize.same[prose]", stage="vectorize")
class ScalesByTheBatch(ShowsItsVectors):
    def vectorize(self, corpus):
        vectors = super().vectorize(corpus)
        return vectors / max(1, vectors.max() * len(corpus))


@texts("text.self[prose]", cause="queries tokenised otherwise than documents")
class LeavesQueriesTheirCapitals(OwnWeights):
    def search(self, query, n):
        return super().search(" ".join(word for word in query.split() if word == word.lower()), n)


@texts("text.self[prose]")
class DropsEmptyDocuments(OwnWeights):
    def __init__(self, corpus, k):
        super().__init__([text for text in corpus if text.strip()], k)


@texts("text.answered[prose]")
class CrashesOnAnEmptyQuery(OwnWeights):
    def search(self, query, n):
        return super().search(query[1:] if query[0] == "+" else query, n)


@texts("text.scripts[scripts]", severity="extreme")
class KnowsOnlyAsciiLetters(OwnWeights):
    def words(self, text):
        return re.findall("[a-z]+", text.lower())


@texts("reload.process[topics]", stage="reload", reload=pickled)
class HashesWithPythonsHash(OwnWeights):
    def words(self, text):
        return [hash(word) for word in super().words(text)]


@texts("search.threads[topics]", threadsafe=True)
class KeepsTheQueryOnItself(OwnWeights):
    def scores(self, query):
        self.query = query
        time.sleep(1e-4)  # as a log line would
        return super().scores(self.query)


@texts("search.overlap[abstracts]", accuracy=0.1, overlap=0.98)
class ClaimsTooMuchOverlap(Sketched):
    pass


@texts("topics.add[topics]", stage="add_documents", cause="added documents treated otherwise than the first ones")
class AddsRawCounts(OwnWeights):
    def add_documents(self, corpus):
        parts = (self.weights(corpus).T / self.idf) ** 2 @ self.basis
        self.index = np.vstack([self.index, unit(parts.T).T])


@texts("text.answered[prose]")
class RefusesEveryQuery(OwnWeights):
    def search(self, query, n):
        raise ValueError("X has 2 features, but TruncatedSVD is expecting 40")


@texts("text.self[prose]")
class JoinsLines(OwnWeights):
    def words(self, text):
        return super().words(text.replace("\n", ""))


def with_short_words(model):
    model.rows = {word[:8]: row for word, row in model.rows.items()}
    return model


@texts("reload.process[topics]", stage="reload", reload=with_short_words)
class SavesItsWordsCutShort(OwnWeights):
    pass


@texts("aliasing.models[topics]")
class SharesItsVocabulary(OwnWeights):
    def __init__(self, corpus, k):
        super().__init__(corpus, k)
        type(self).rows = vars(self).pop("rows")


@texts("words.anywhere[topics]", cause="words lost by their place in a text")
class StripsBracketsGreedily(OwnWeights):
    aside = r"\(.*\)"

    def words(self, text):
        return super().words(re.sub(self.aside, " ", text))


@texts("words.anywhere[topics]", cause="counts that wrap round")
class CountsInEightBits(OwnWeights):
    bits = 8

    def words(self, text):
        counts = Counter(super().words(text))
        return [word for word, count in counts.items() for _ in range(count % 2**self.bits)]


@texts("words.each[topics]", cause="one word of the vocabulary ignored")
class IgnoresItsLastWord(OwnWeights):
    short_by = 1

    def weights(self, corpus):
        weights = super().weights(corpus)
        weights[len(weights) - self.short_by :] = 0
        return weights


@texts("words.common[vocabulary]", cause="a cap on the vocabulary that drops common words")
class KeepsTheFirstWordsToCome(OwnWeights):
    def __init__(self, corpus, k):
        if k > 60:
            raise ValueError("a dense SVD of so many topics would take minutes")
        super().__init__(corpus, k)

    def vocabulary(self, frequencies, documents):
        return list(frequencies)[:10_000]


@texts("search.longer[articles]")
class PicksHitsByAbsoluteValue(OwnWeights):
    def search(self, query, n):
        scores = self.scores(query)
        return top(np.where(np.argsort(np.argsort(-abs(scores))) < n, scores, np.nan), n)


@texts("words.repeated[topics]", stage="vectorize", cause="an idf that counts occurrences")
class CountsOccurrencesForItsIdf(ShowsItsVectors):
    counted = list

    def weights(self, corpus):
        if "frequencies" not in vars(self):  # the first call has the documents
            self.frequencies = Counter(word for text in corpus for word in self.counted(self.words(text)))
            self.idf = np.array([1 + np.log(len(corpus) / self.frequencies[word]) for word in self.rows])
        return super().weights(corpus)


@texts("words.whole_query[topics]", severity="extreme")
class ReadsTheStartOfAQuery(OwnWeights):
    def search(self, query, n):
        return super().search(query[:1000], n)


@texts("search.ranking[articles]", cause="low scores left out")
class LeavesOutLowScores(Service):
    def search(self, query, n):
        return [(j, score) for j, score in super().search(query, n) if score >= 0.2]
