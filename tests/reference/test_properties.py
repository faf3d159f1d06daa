"""The reference's four properties, in the public strategies that a user would write them with."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mpmath import mp

from lsi_audit.strategies import cases, permutations, scalings, sign_flips, views
from lsi_audit.subjects.reference import flip
from lsi_ref import LSI
from oracles import mpmath_svd

TOLERANCE = 1e-8  # δ/g, and the cosines' errors, are far below it where the gap and the parts are clear


@st.composite
def clear_cases(draw):
    case = draw(cases("counts", "weights"))
    s = np.append(np.linalg.svd(case.matrix, compute_uv=False), 0)
    assume(s[case.k - 1] - s[case.k] > 1e-2 * s[0])
    return case


def scores(model, query):
    """Those of the documents that lie clearly in the kept space, for a query that does."""
    assume(np.linalg.norm(model.u.T @ query) > 1e-2 * np.linalg.norm(query))
    return np.where(np.linalg.norm(model.documents, axis=0) > 1e-2, np.array(model.similarities(query), float), 0)


@given(clear_cases(), st.data())
def test_permutation_covariance(case, data):
    terms, documents = (data.draw(permutations(size)) for size in case.matrix.shape)
    model, moved = LSI.fit(case.matrix, case.k), LSI.fit(case.matrix[np.ix_(terms, documents)], case.k)
    assert moved.s == pytest.approx(model.s, abs=TOLERANCE * model.s[0])
    right = model.reconstruct()[np.ix_(terms, documents)]
    assert moved.reconstruct() == pytest.approx(right, abs=TOLERANCE * model.s[0])
    query = case.queries[3]
    assert scores(moved, query[terms]) == pytest.approx(scores(model, query)[documents], abs=TOLERANCE)


@given(clear_cases(), st.data())
def test_sign_invariance(case, data):
    model = LSI.fit(case.matrix, case.k)
    signs = data.draw(sign_flips(case.k))
    flipped, query = flip(model, signs), case.queries[3]
    assert flipped.project(query) == pytest.approx(signs * model.project(query))
    assert flipped.reconstruct() == pytest.approx(model.reconstruct(), abs=TOLERANCE * model.s[0])
    assert scores(flipped, query) == pytest.approx(scores(model, query), abs=TOLERANCE)


@given(clear_cases(), st.data())
def test_no_aliasing(case, data):
    matrix, query = data.draw(views(case.matrix)), data.draw(views(case.queries[3]))
    model = LSI.fit(matrix, case.k)
    results = [model.u, model.s, model.documents, model.reconstruct(), model.project(query)]
    assert (np.array_equal(matrix, case.matrix), np.array_equal(query, case.queries[3])) == (True, True)
    assert not any(np.shares_memory(result, given) for result in results for given in (matrix, query))
    before = [result.copy() for result in results]
    matrix[...], query[...], results[3][...] = 7, 7, 7
    after = [model.u, model.s, model.documents, model.reconstruct(), model.project(case.queries[3])]
    assert all(map(np.array_equal, before, after))


@given(clear_cases(), st.data())
def test_overflow_policy(case, data):
    """σ₁ is right wherever it fits in a float, and raises wherever it does not."""
    matrix = np.ldexp(case.matrix, data.draw(scalings(case.matrix)))
    share = mpmath_svd(matrix).values[0] / mp.mpf(2) ** 1024
    assume(abs(share - 1) > TOLERANCE)
    if share > 1:
        with pytest.raises(FloatingPointError):
            LSI.fit(matrix, case.k, limits=False)
    else:
        assert LSI.fit(matrix, case.k, limits=False).s[0] / mp.mpf(2) ** 1024 / share == pytest.approx(1)
