"""The built-in subjects, by name. No library is imported until its subject is wanted."""

from dataclasses import dataclass

ACCURACY = 0.1
ANY_ACCURACY = 0.5  # for a subject that claims an overlap, and so is approximate, but no accuracy
OUR_CHOICE = f"An accuracy of {ACCURACY} is lsi-audit's choice: the library promises none."


@dataclass(frozen=True)
class Entry:
    description: str
    factory: str  # module:function in this package; it takes the name and the options
    package: str


BUILT_IN = {
    "reference": Entry("lsi_ref.LSI, strict, with associative search", "reference:subject", "lsi-audit"),
    "numpy": Entry("numpy.linalg.svd, truncated", "with_numpy:subject", "numpy"),
    "scipy-arpack": Entry("scipy.sparse.linalg.svds, the default solver", "with_scipy:subject", "scipy"),
    "scipy-lobpcg": Entry("svds with solver='lobpcg'", "with_scipy:subject", "scipy"),
    "scipy-propack": Entry("svds with solver='propack'", "with_scipy:subject", "scipy"),
    "sklearn": Entry(
        "TruncatedSVD's defaults, transform and cosine_similarity", "with_sklearn:subject", "scikit-learn"
    ),
    "sklearn-arpack": Entry("the same with algorithm='arpack'", "with_sklearn:subject", "scikit-learn"),
    "sklearn-pipeline": Entry("TfidfVectorizer, TruncatedSVD and Normalizer", "estimators:pipeline", "scikit-learn"),
    "gensim": Entry("LsiModel, model[bow] and MatrixSimilarity", "with_gensim:subject", "gensim"),
    "gensim-texts": Entry("Dictionary, TfidfModel, LsiModel and Similarity, on texts", "with_gensim:texts", "gensim"),
    "dask": Entry("dask.array.linalg.svd, truncated", "with_dask:exact", "dask"),
    "dask-compressed": Entry("dask.array.linalg.svd_compressed", "with_dask:compressed", "dask"),
}
