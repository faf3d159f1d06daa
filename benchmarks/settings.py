"""False alarms on documented settings: python -m benchmarks.settings [COUNT] [FIRST_SEED] [PROFILE].

Each combination is audited twice: as it stands, and hidden behind `search`.
"""

import random
import sys
from collections import Counter
from functools import partial
from unittest.mock import patch

import numpy as np
from gensim import corpora, matutils, models, utils
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from lsi_audit import Subject, audit
from lsi_audit.run import tasks
from tests.zoo.keeper import solve_sample

SCIKIT_LEARN = {
    "min_df": [1, 2, 5, 0.01],
    "max_df": [1.0, 0.9, 0.5],
    "max_features": [None, 100, 1000, 10_000],
    "stop_words": [None, "english"],
    "ngram_range": [(1, 1), (1, 1), (1, 2), (1, 3), (2, 2)],
    "analyzer": ["word"] * 7 + ["char_wb"],
    "strip_accents": [None, "ascii", "unicode"],
    "lowercase": [True, True, False],
    "binary": [False, False, True],
    "norm": ["l2", "l2", "l1", None],
    "use_idf": [True, True, False],
    "smooth_idf": [True, False],
    "sublinear_tf": [False, True],
}
GENSIM = {
    "no_below": [1, 2, 5],
    "no_above": [1.0, 0.9, 0.5],
    "keep_n": [100_000, 1000],
    "smartirs": [None, "nfc", "lfc", "afn", "bnc", "dpc", "Ltc"],
    "deacc": [False, True],
}


class Gensim:
    def __init__(self, texts, k, smartirs, deacc, **pruning):
        self.words = partial(utils.simple_preprocess, deacc=deacc)
        self.dictionary = corpora.Dictionary(map(self.words, texts))
        self.dictionary.filter_extremes(**pruning)
        if len(self.dictionary) < k:
            raise ValueError("too few words are left")
        self.tfidf = models.TfidfModel(dictionary=self.dictionary, smartirs=smartirs)
        weights = self.vectorize(texts)
        lsi = models.LsiModel(weights, k, id2word=self.dictionary, power_iters=4, random_seed=0)
        self.basis = lsi.projection.u[:, :k]
        self.index = self.embedded(weights)

    def vectorize(self, texts):
        bags = (self.dictionary.doc2bow(self.words(text)) for text in texts)
        return matutils.corpus2csc([self.tfidf[bag] if bag else [] for bag in bags], len(self.dictionary))

    def embedded(self, weights):
        parts = weights.T @ self.basis
        lengths = np.linalg.norm(parts, axis=1, keepdims=True)
        return parts / np.where(lengths > 1e-9, lengths, np.inf)

    def search(self, query, n):
        return best(self.index @ self.embedded(self.vectorize([query]))[0], n)


class HiddenGensim:
    def __init__(self, texts, k, **settings):
        self.search = Gensim(texts, k, **settings).search


class HiddenPipeline:
    def __init__(self, texts, k, pipeline):
        self.pipeline = clone(pipeline).set_params(truncatedsvd__n_components=k)
        self.index = self.pipeline.fit_transform(texts)

    def search(self, query, n):
        return best(self.index @ self.pipeline.transform([query])[0], n)


def best(scores, n):
    return [(j, scores[j]) for j in np.argsort(-scores, kind="stable")[:n]]


def subjects(seed):
    """Every fourth is gensim's."""
    stream = random.Random(seed)
    is_gensim = seed % 4 == 3
    settings = {name: stream.choice(values) for name, values in (GENSIM if is_gensim else SCIKIT_LEARN).items()}
    service = partial(Subject, "service", input="texts", accuracy=0.1)
    if is_gensim:
        return settings, [service(partial(fit, **settings)) for fit in (Gensim, HiddenGensim)]
    pipeline = make_pipeline(TfidfVectorizer(**settings), TruncatedSVD(random_state=0), Normalizer())
    return settings, [pipeline, service(partial(HiddenPipeline, pipeline=pipeline))]


def main(count="100", first_seed="0", profile="quick"):
    codes = Counter()
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        settings, both = subjects(seed)
        for form, subject in zip(("shown", "hidden"), both, strict=True):
            with patch.object(tasks, "solve_sample", solve_sample):
                report = audit(subject, profile=profile, jobs=0)
            codes[form, report.exit_code] += 1
            red = [f"{result.name}: {result.failure.what}" for result in report.results if result.red]
            print(seed, form, report.exit_code, *([settings, red] if report.exit_code else []), flush=True)
    print(dict(codes))
    return codes["shown", 1] + codes["hidden", 1]


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
