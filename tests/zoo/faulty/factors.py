"""Mistakes in the factors."""

import itertools
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np

from tests.zoo.base import randomized, svd
from tests.zoo.faulty.registry import fault
from tests.zoo.sound import Single


@fault("spectrum.values[counts]", "factors.orthonormal[counts]", "reconstruction.optimal[ties]")
def all_zero(matrix, k):
    return [0 * factor for factor in svd(matrix, k)]


@fault("spectrum.order[counts]", cause="rising order")
def ascending(matrix, k):
    u, s, vt = svd(matrix, k)
    return u[:, ::-1], s[::-1], vt[::-1]


@fault("spectrum.values[structured]", cause="the smallest triplets")
def smallest(matrix, k):
    u, s, vt = svd(matrix, min(matrix.shape))
    return u[:, -k:], s[-k:], vt[-k:]


@fault("spectrum.values[counts]", cause="σ² for σ")
def eigenvalues(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s**2, vt


@fault("spectrum.values[counts]", cause="centred data")
def centred(matrix, k):
    return svd(np.asarray_chkfinite(matrix - matrix.mean(axis=1, keepdims=True)), k)


@fault("spectrum.values[graded]", cause="a squared condition number")
def through_the_gram_matrix(matrix, k):
    u, _, vt = svd(matrix, k)
    return u, np.sqrt(np.abs(np.linalg.eigvalsh(matrix.T @ matrix)[::-1][:k])), vt


@fault("spectrum.values[oblong]", cause="a squared condition number")
def a_shortcut_for_tall_matrices(matrix, k):
    return (through_the_gram_matrix if len(matrix) >= 10 * matrix.shape[1] else svd)(matrix, k)


@fault("spectrum.values[weights]")
def truncates_to_integers(matrix, k):
    return svd(np.trunc(matrix), k)


@fault(
    "factors.residuals[signed]",
    "property.negate_terms[counts]",
    "property.negate_documents[counts]",
    severity="extreme",
)
def drops_signs(matrix, k):
    return svd(np.abs(matrix), k)


@fault("spectrum.values[rescaled]", "property.scale[rescaled]", cause="it depends on scale", severity="extreme")
def absolute_cut_off(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, np.where(s > 1e-10, s, 0), vt


@fault("spectrum.complete[ties]", cause="a skipped component", accuracy=0.5)
def skips_a_repeated_value(matrix, k):
    u, s, vt = svd(matrix, min(matrix.shape))
    order = np.argsort(np.diff(s, prepend=np.inf) > -1e-9 * s[0], kind="stable")[:k]
    order.sort()
    return u[:, order], s[order], vt[order]


@fault("spectrum.complete[counts]", "spectrum.complete[large]", accuracy=0.9, cause="a skipped component")
def a_sketch_without_its_first_component(matrix, k):
    u, s, vt = randomized(matrix, min(k + 1, *matrix.shape), iterations=1)
    return u[:, -k:], s[-k:], vt[-k:]


@fault("factors.residuals[counts]", "reconstruction.values[counts]", cause="unpaired signs", stage="documents")
def flips_only_u(matrix, k):
    u, s, vt = svd(matrix, k)
    return u * np.where(u[0] < 0, -1, 1), s, vt


@fault(
    "factors.subspace[counts]",
    "property.permute_documents[counts]",
    "property.transpose[counts]",
    cause="V for Vᵀ",
    stage="documents",
)
def v_for_vt(matrix, k):
    u, s, vt = np.linalg.svd(matrix)
    return u[:, :k], s[:k], vt.T[:k]


@fault("property.permute_terms[counts]", "property.unused_term[counts]")
def loses_the_last_term_of_even_vocabularies(matrix, k):
    matrix = matrix.copy()
    matrix[-1] *= len(matrix) % 2
    return svd(matrix, k)


@fault("property.empty_document[counts]", "reconstruction.values[deficient]", stage="documents")
def moves_empty_documents_last(matrix, k):
    return svd(matrix[:, np.argsort(~matrix.any(axis=0), kind="stable")], k)


@fault("factors.orthonormal[deficient]")
def zero_vectors_past_the_rank(matrix, k):
    u, s, vt = svd(matrix, k)
    return u * (s > 1e-14 * s[0]), s, vt


@fault("answer.finite[deficient]")
def nan_past_the_rank(matrix, k):
    """As svd-js 1.1.1 does for [[1, 1], [0, 0]]."""
    u, s, vt = svd(matrix, k)
    return u, np.where(s > 1e-15 * s[0], s, np.nan), vt


@fault("answer.shape[counts]", cause="full matrices")
def does_not_truncate(matrix, k):
    return np.linalg.svd(matrix, full_matrices=False)


@fault("answer.given[counts]")
def refuses_wide_matrices(matrix, k):
    assert matrix.shape[0] >= matrix.shape[1]
    return svd(matrix, k)


@fault("answer.survives[deficient]")
def exits_on_an_empty_document(matrix, k):
    return svd(matrix, k) if matrix.any(axis=0).all() else sys.exit("empty document")


@fault("answer.overflow[rescaled]", severity="extreme")
def clamps_overflow(matrix, k):
    return [np.nan_to_num(factor) for factor in svd(matrix, k)]


fault("spectrum.values[large]", cause="an approximate solver", name="claims_too_much")(
    partial(randomized, extra=100, iterations=0)
)
fault("spectrum.values[large]", name="too_rough", accuracy=0.01)(partial(randomized, extra=2, iterations=0))
fault("spectrum.values[weights]", cause="single precision", name="float32_unclaimed")(Single)
fault("factors.residuals[counts]", name="wrong_basis_without_documents")(
    lambda matrix, k: SimpleNamespace(u=np.eye(len(matrix), k), s=svd(matrix, k)[1])
)


@fault("factors.vectors[graded]", accuracy=0.1, precision="float32", stage="documents")
def drops_short_documents(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s, vt * (np.linalg.norm(vt.T * s, axis=1) > 2e-4 * s[0])


@fault("factors.residuals[counts]", stage="documents")
def garbage_beside_the_documents(matrix, k):
    u, s, vt = svd(matrix, k)
    return SimpleNamespace(u=u, s=s, documents=vt, vt=vt[:, ::-1])


@fault("answer.shape[counts]", cause="V for Vᵀ", stage="documents")
def v_with_a_row_for_each_document(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s, vt.T


@fault("answer.shape[counts]", cause="documents as rows")
def takes_rows_for_documents(matrix, k):
    return svd(matrix.T, k)


@fault("answer.shape[counts]", cause="documents as rows", stage="documents")
def stores_a_row_for_each_document(matrix, k):
    u, s, vt = svd(matrix, k)
    return SimpleNamespace(u=u, s=s, documents=vt.T)


@fault("spectrum.values[counts]", cause="rounded output", severity="imprecise")
def prints_ten_digits(matrix, k):
    return [np.vectorize(lambda x: float(f"{x:.9e}"))(factor) for factor in svd(matrix, k)]


@fault("spectrum.values[counts]", cause="rounded output")
def prints_six_decimals(matrix, k):
    return [np.where(np.abs(factor) < 1e15, factor.round(6), factor) for factor in svd(matrix, k)]


@fault("spectrum.values[snippets]")
def drops_rare_terms(matrix, k):
    return svd(matrix * (np.abs(matrix).sum(axis=1, keepdims=True) >= 2), k)


@fault("answer.shape[graded]", cause="weak components dropped")
def drops_weak_components(matrix, k):
    return svd(matrix, int((svd(matrix, k)[1] >= 1e-3 * svd(matrix, 1)[1]).sum()) or k)


CALLS = itertools.count()


@fault("property.repeat[counts]")
def wrong_in_one_call_of_five(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s * (1.01 if next(CALLS) % 5 == 0 else 1), vt


@fault("property.repeat[ties]", seeded=True)
def ignores_its_seed(matrix, k):
    return randomized(matrix, k, extra=max(matrix.shape), iterations=0, rng=next(CALLS))


@fault("spectrum.values[counts]", cause="values off by one factor")
def stores_standard_deviations(matrix, k):
    """As single-cell tools do."""
    u, s, vt = svd(matrix, k)
    return u, s / np.sqrt(max(1, matrix.shape[1] - 1)), vt


@fault("factors.orthonormal[counts]", cause="UΣ for U")
def scales_u(matrix, k):
    u, s, vt = svd(matrix, k)
    return u * s, s, vt


@fault("factors.residuals[counts]", cause="U in reverse order")
def forgets_to_reverse_u(matrix, k):
    u, s, vt = svd(matrix, k)
    return u[:, ::-1], s, vt


@fault("factors.residuals[counts]", cause="document vectors in reverse order", stage="documents")
def forgets_to_reverse_vt(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s, vt[::-1]


@fault("factors.orthonormal[articles]", cause="standardised document vectors", stage="documents")
def standardises_its_documents(matrix, k):
    u, s, vt = svd(matrix, k)
    spread = vt.std(axis=1, keepdims=True)
    return u, s, (vt - vt.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)


@fault("factors.residuals[articles]", cause="misplaced vectors", stage="documents")
def shifts_its_documents(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s, np.roll(vt, 1, axis=1)


@fault("spectrum.values[articles]", cause="another weighting")
def keeps_only_presence(matrix, k):
    return svd(np.sign(matrix), k)
