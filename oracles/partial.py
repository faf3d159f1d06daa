"""The k largest triplets of a corpus too large for a full SVD, with a bound on how far they are from exact."""

import numpy as np

from oracles.corpus import Corpus
from oracles.exact import Array
from oracles.remainder import lanczos_bound
from oracles.ritz import arpack_space
from oracles.verified import defect, gamma, size


def verified_top(corpus: Corpus, k: int) -> tuple[Array, Array, Array, float]:
    """(U, s, Vᵀ, e), where s has one more value, which bounds the rest from above.

    With Q and Z the orthonormal matrices nearest U and V, those are exact triplets of a matrix within
    ‖AZ − QΣ‖ + ‖AᵀQ − ZΣ‖ of A. That much is proved. That they are its largest rests on `lanczos_bound`.
    """
    u = arpack_space(corpus, k, 0)
    v, s, turn = np.linalg.svd(corpus.transposed_times(u), full_matrices=False)
    u = u @ turn.T
    skew = defect(u)[1] + defect(v)[1]
    residuals = size(corpus.times(v) - u * s) + size(corpus.transposed_times(u) - v * s)
    rounding = (corpus.error + corpus.transposed_error + 2 * gamma(2) * s[0]) * (size(u) + size(v)) / 2
    rest = lanczos_bound(corpus, u, lambda b: b.high <= b.low + max(s[-1] - b.low, s[-1] / 1000) / 10, 0).high
    top = max(s[0], rest)
    error = residuals + rounding + 2 * top * skew + max(0, rest - s[-1])
    return u, np.append(s, min(rest, s[-1])), v.T, float(error)
