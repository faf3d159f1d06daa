"""A scikit-learn search service as its owner would write it, for `benchmarks.interfaces`.

Run as a program, it speaks the `cmd:` protocol.
"""

import json
import pickle
import sys
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer


class Service:
    def __init__(self, texts, k):
        self.pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), TruncatedSVD(k, random_state=0), Normalizer())
        self.stored = self.pipeline.fit_transform(texts)

    def vectorize(self, texts):
        return self.pipeline[0].transform(texts).T

    def search(self, query, n):
        scores = self.stored @ self.pipeline.transform([query])[0]
        best = np.argpartition(-scores, min(n, len(scores)) - 1)[:n]
        return [(j, scores[j]) for j in best[np.argsort(-scores[best])].tolist()]


def texts(name):
    records = map(json.loads, Path(f"{name}.jsonl").read_text().splitlines())
    return {record["_id"]: record["text"] for record in records}


@cache
def deployed():
    return pickle.loads(Path("service.pickle").read_bytes())


def index():
    return {"model": deployed().pipeline, "documents": deployed().stored}


def quantised():
    return index() | {"documents": np.round(127 * deployed().stored).astype(np.int8)}


def after_a_deletion():
    return index() | {"documents": np.delete(deployed().stored, np.s_[::20], axis=0)}


def search(query, n):
    return [(f"d{j}", score) for j, score in deployed().search(query, n)]


def reply(request):
    service = Service(request["texts"], request["k"])

    def pairs(some_texts):
        rows = service.vectorize(some_texts).T.tolil()
        return [list(zip(terms, weights, strict=True)) for terms, weights in zip(rows.rows, rows.data, strict=True)]

    queries = request["queries"]
    return {
        "hits": [service.search(query, n) for query, n in zip(queries, request["top"], strict=True)],
        "vectors": pairs(request["texts"]),
        "query_vectors": pairs(queries) if queries else [],
    }


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            answer = reply(json.loads(line))
        except ValueError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)
