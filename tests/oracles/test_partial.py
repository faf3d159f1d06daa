"""The leading triplets of a sparse corpus, against a closed form."""

import numpy as np
import pytest
from scipy import sparse

from oracles import bidiagonal, circulant
from oracles.corpus import Corpus
from oracles.partial import verified_top


@pytest.mark.parametrize("form", [bidiagonal(60), circulant(40, 2, 1)], ids=["distinct", "tied"])
@pytest.mark.parametrize("k", [1, 4, 35])
def test_the_error_holds_the_truth(form, k):
    corpus = Corpus.of(sparse.csr_array(form.matrix))
    true = np.ldexp(np.array(form.values, dtype=float), -corpus.exponent)
    u, s, vt, error = verified_top(corpus, k)
    assert np.abs(s[:k] - true[:k]).max() <= error
    assert true[k] <= s[k] + error
    assert np.linalg.norm(corpus.times(vt.T) - u * s[:k], 2) <= error
    assert error < 1e-11 or len(set(form.values)) < len(true)
