"""From texts to a certified scikit-learn pipeline. Run it with `python examples/certify_pipeline.py`."""

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from lsi_audit import certify

rng = np.random.default_rng(0)
topics = rng.integers(3000, size=(80, 150))


def text(length):
    """Made-up words from two topics. Put your own texts and queries in place of these."""
    return " ".join(f"word{i}" for i in rng.choice(topics[rng.integers(80, size=2)].ravel(), length))


texts, queries = [text(60) for _ in range(1500)], [text(8) for _ in range(200)]

for n_iter in (5, 30):  # 5 is scikit-learn's default
    pipeline = make_pipeline(TfidfVectorizer(), TruncatedSVD(50, n_iter=n_iter, random_state=0), Normalizer())
    certificate = certify(texts, pipeline.fit(texts), queries=queries, overlap=0.95, out=f"reports/n_iter-{n_iter}")
    overlap, outcome = certificate.rankings.overlap.mean, "fails" if certificate.exit_code else "passes"
    print(
        f"n_iter={n_iter}: an error of {certificate.error:.2g}, and {overlap:.1%} of the true top ten, so it {outcome}"
    )
