"""The eighteen facts about the worked example, and the rest of the reference's contract."""

import warnings
from dataclasses import FrozenInstanceError, replace
from itertools import product
from math import hypot, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

from lsi_audit import audit
from lsi_audit.cases.families import FAMILIES
from lsi_ref import LSI
from tests.facts import BLOCKS, COSINES, TIES

A = np.array(BLOCKS, dtype=float)
ONE, TWO = LSI.fit(A, 1), LSI.fit(A, 2)


def test_01_singular_values_and_rank():
    assert_allclose(TWO.singular_values, [4, 2, 0, 0], atol=1e-14)
    assert TWO.numerical_rank == 2


def test_02_rank_one_keeps_the_heavier_block():
    assert_allclose(ONE.reconstruct(), A * [[1], [0], [1], [0]], atol=1e-14)


def test_03_error_and_energy_at_rank_one():
    assert np.linalg.norm(A - ONE.reconstruct()) == approx(2, abs=1e-14)
    assert ((ONE.singular_values**2).sum(), (ONE.reconstruct() ** 2).sum()) == approx((20, 16), abs=1e-13)


def test_04_rank_two_is_the_matrix():
    assert_allclose(TWO.reconstruct(), A, atol=1e-14)


def test_05_both_bases_are_orthonormal():
    assert_allclose([TWO.u.T @ TWO.u, TWO.documents @ TWO.documents.T], [np.eye(2)] * 2, atol=1e-14)


def test_06_all_81_queries_match_the_closed_form():
    for a, b, c, d in product(range(3), repeat=4):
        x, y = (a + c) / (4 * sqrt(2)), (b + d) / (2 * sqrt(2))
        cosines = [x / hypot(x, y), y / hypot(x, y)] * 2 if x or y else [None] * 4
        assert np.abs(TWO.project([a, b, c, d])) == approx([x, y], abs=1e-12)
        assert TWO.similarities([a, b, c, d]) == approx(cosines, abs=1e-12)
    assert TWO.similarities([2, 1, 2, 1]) == approx([1 / sqrt(2)] * 4, abs=1e-12)


def test_07_a_training_document_projects_onto_itself():
    assert_allclose([TWO.project(document) for document in A.T], TWO.documents.T, atol=1e-14)


def test_08_no_cosine_outside_the_kept_space():
    assert ONE.similarities([0, 1, 0, 1]) == (None,) * 4
    assert ONE.similarities([2, 0, 2, 0]) == approx((1, None, 1, None), abs=1e-14)


def test_09_the_zero_query_has_no_cosine():
    assert TWO.similarities([0, 0, 0, 0]) == (None,) * 4


def test_10_an_empty_document_has_no_cosine():
    scores = LSI.fit(np.column_stack([A, np.zeros(4)]), 2).similarities([2, 1, 2, 1])
    assert scores == approx([1 / sqrt(2)] * 4 + [None], abs=1e-12)


def test_11_permuting_documents_permutes_scores():
    order, scores = [1, 2, 3, 0], np.array([1, 2, 1, 2]) / sqrt(5)
    assert LSI.fit(A[:, order], 2).similarities([1, 1, 0, 0]) == approx(scores[order], abs=1e-14)


@pytest.mark.parametrize("signs", [[-1, 1], [1, -1], [-1, -1]])
def test_12_flipping_an_axis_changes_nothing(signs):
    flipped = replace(TWO, u=TWO.u * signs, documents=(TWO.documents.T * signs).T)
    assert_allclose(flipped.reconstruct(), A, atol=1e-14)
    assert flipped.similarities([1, 1, 0, 0]) == approx(np.array([1, 2, 1, 2]) / sqrt(5), abs=1e-14)


def test_13_k_is_a_positive_integer_within_the_rank():
    assert LSI.fit(np.diag([1, 1e-14]), np.int64(1)).numerical_rank == 1
    for matrix, k in [(np.diag([1, 1e-14]), 2), (A, 3), (np.zeros((2, 2)), 1)]:
        with pytest.raises(ValueError, match="numerical rank"):
            LSI.fit(matrix, k)
    for k in [0, -1, True, 1.0]:
        with pytest.raises(ValueError, match="k must be an integer"):
            LSI.fit(A, k)


def test_14_bad_matrices_and_queries_are_refused_with_the_cause():
    matrices = [([], "empty"), ([[]], "empty"), ([[1, 2], [3]], "ragged"), ([[-1]], "negative"), ([[np.nan]], "finite")]
    matrices += [([[np.inf]], "finite"), ([[1j]], "complex"), ([[True]], "boolean"), ([["1"]], "string")]
    for matrix, cause in [*matrices, ([[1e7]], "limits=False")]:
        with pytest.raises(ValueError, match=cause):
            LSI.fit(matrix, 1)
    queries = [([1, 1], "length"), ([[1] * 4], "1-D"), ([1, 1, 1, -1], "negative"), (np.ones(4, bool), "boolean")]
    for (query, cause), method in product(queries, [TWO.project, TWO.similarities]):
        with pytest.raises(ValueError, match=cause):
            method(query)


def test_15_changing_the_input_leaves_the_model():
    matrix = A.copy()
    model = LSI.fit(matrix, 2)
    matrix[:] = 9
    assert_allclose(model.reconstruct(), A, atol=1e-14)


def test_16_huge_coordinates_give_right_cosines():
    assert LSI.fit([[1e-200]], 1).similarities([1]) == LSI.fit([[1e-100]], 1).similarities([1]) == (1,)
    assert LSI.fit(np.diag([1e-200, 2e-200]), 2).similarities([1, 1]) == approx((2 / sqrt(5), 1 / sqrt(5)), abs=1e-14)


@pytest.mark.parametrize("method", ["project", "similarities"])
def test_17_overflow_raises_without_a_warning(method):
    with warnings.catch_warnings(action="error"), pytest.raises(FloatingPointError):
        getattr(LSI.fit([[1e-320]], 1), method)([1])


@pytest.mark.parametrize("true", [True, np.True_])
def test_18_a_bool_among_numbers_is_refused(true):
    with pytest.raises(ValueError, match="boolean"):
        LSI.fit([[1.0, true]], 1)
    with pytest.raises(ValueError, match="boolean"):
        TWO.project([1, 2, 3, true])


@pytest.mark.parametrize("name", COSINES)
def test_cosines_known_from_high_precision(name):
    matrix, k, query, cosines = COSINES[name]
    assert LSI.fit(matrix, k).similarities(query) == approx(cosines, abs=1e-7 if name == "near tie" else 1e-12)


def test_a_tie_is_refused_with_the_nearest_ranks():
    for (matrix, k), ranks in zip(TIES, ["use k = 2$", "use k = 1 or k = 3$"], strict=True):
        with pytest.raises(ValueError, match=ranks):
            LSI.fit(matrix, k)


def test_the_limits_and_how_to_lift_them():
    LSI.fit(np.full((64, 64), 1e6), 1)
    for matrix in [np.ones((17, 241)), [[0] * 10**5] * 10**5]:
        with pytest.raises(ValueError, match=r"4,096 entries.*limits=False"):
            LSI.fit(matrix, 1)
    with pytest.raises(ValueError, match="limits=False"):
        TWO.project([1e7, 0, 0, 0])
    assert LSI.fit(np.full((5000, 1), 1e7), 1, limits=False).similarities([1e9] * 5000) == approx([1])


def test_odd_containers_are_refused():
    cyclic = []
    cyclic += [cyclic, cyclic]
    for matrix, cause in [(cyclic, "2-D"), (np.ma.masked_array(A), "masked"), ([[10**400]], "finite"), (5, "2-D")]:
        with pytest.raises(ValueError, match=cause):
            LSI.fit(matrix, 1)


def test_the_model_is_frozen():
    with pytest.raises(FrozenInstanceError):
        TWO.s = None
    for array in (TWO.u, TWO.s, TWO.documents, TWO.singular_values):
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)


def test_a_matrix_on_which_some_builds_of_lapack_give_up():
    matrix = FAMILIES["snippets"].sample(235300, 17).matrix
    assert audit("reference", matrix=matrix, rank=3, only=["spectrum.*", "factors.*"], jobs=0).exit_code == 0
