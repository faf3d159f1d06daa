"""On a corpus like text, damage to one vector is named, and storage or a loose solver is only measured."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag
from scipy.sparse.linalg import svds

from lsi_audit import certify
from tests.zoo.base import randomized, svd
from tests.zoo.sound import transposed

RNG, K = np.random.default_rng(0), 12
TOPICS = RNG.gamma(0.3, 1, (600, 30)) / np.arange(5, 605)[:, None]
A = RNG.poisson(TOPICS @ RNG.dirichlet(np.full(30, 0.1), 300).T * RNG.lognormal(4, 0.7, 300)).astype(float)
A = A[A.any(axis=1)][:, A.any(axis=0)]
U, S, VT = svd(A, K)
SKETCH = randomized(A, K, extra=10, iterations=2)
SHORT, RARE = (A**2).sum(axis=0).argmin(), np.linalg.norm(U, axis=1).argmin()


def stored(dtype, *factors):
    return tuple(factor.astype(dtype) for factor in factors)


def zeroed(rows, at):
    return rows * (np.arange(len(rows)) != at)[:, None]


def swapped(rows, i, j):
    rows = rows.copy()
    rows[[i, j]] = rows[[j, i]]
    return rows


def without(factors, component):
    return tuple(np.delete(factor, component - 1, axis) for factor, axis in zip(factors, (1, 0, 0), strict=True))


def digits(array, count):
    return np.vectorize(lambda x: float(f"{x:.{count}g}"))(array)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("factors", [(U, S, VT), SKETCH], ids=["exact", "sketch"])
def test_one_damaged_vector_is_named(factors, dtype):
    u, s, vt = stored(dtype, *factors)

    def cause(*index):
        found = certify(A, index, accuracy=0.9)
        assert (found.verdict, found.exit_code) == ("wrong", 1)
        return found.cause

    assert cause(u, s, zeroed(vt.T, SHORT).T) == f"the vector of document {SHORT + 1} is zero"
    assert cause(zeroed(u, RARE), s, vt) == cause(zeroed(u, RARE), s) == f"the vector of term {RARE + 1} is zero"
    assert cause(u, s, swapped(vt.T, 3, 4).T) == "the vectors of documents 4 and 5 are swapped"
    assert "the vector of term" in cause(swapped(u, 200, 300), s, vt)


@pytest.mark.parametrize(
    ("index", "accuracy"),
    [
        (svds(A, K, solver="propack", rng=0, maxiter=200), 1e-6),
        (stored(np.float16, U, S, VT), 0.005),
        *(([x.round(count) for x in (U, S, VT)], 100 * 10.0**-count) for count in (4, 7, 10)),
        *(([digits(x, count) for x in (U, S, VT)], 10 * 10.0**-count) for count in (4, 7, 10)),
        (stored(np.float16, *SKETCH), 0.1),
        (transposed(lambda a, k: randomized(a, k, extra=10, iterations=2))(A, K), 0.1),
    ],
)
def test_storage_and_looseness_are_measured(index, accuracy):
    for given in (index, index[:2]):
        found = certify(A, given, accuracy=accuracy)
        assert (found.exit_code, found.verdict != "wrong") == (0, True)


def test_rounded_factors_past_the_rank_are_not_accused():
    matrix = A[:, :3] @ A[:3]
    assert certify(matrix, [x.round(6) for x in svd(matrix, 6)], accuracy=1e-3).exit_code == 0


def test_an_update_that_truncates_is_approximate():
    """Zha and Simon's: the SVD of [Aₖ D]."""
    u, s, vt = svd(A[:, :150], K)
    updated = svd(np.hstack([u * s @ vt, A[:, 150:]]), K)
    found = certify(A, updated)
    assert (found.verdict, found.errors["a singular value"]) == (
        "approximate",
        pytest.approx((1 - updated[1] / S).max()),
    )


def test_an_accuracy_bounds_what_is_left_out():
    u, beyond = SKETCH[0], svd(A, K + 1)[1][-1]
    excess = (np.linalg.norm(A - u @ u.T @ A, 2) - beyond) / S[-1]
    assert certify(A, SKETCH).errors["what is left out"] == pytest.approx(excess, abs=1e-6)
    lacking = certify(A, without(randomized(A, K + 1, extra=10, iterations=2), 3), accuracy=0.5)
    assert (lacking.exit_code, lacking.cause) == (1, "component 3 is missing")


@pytest.mark.parametrize(("dtype", "huge"), [(np.float32, 1e6), (np.float32, 1e9), (np.float64, 1e14)])
def test_one_huge_entry_does_not_excuse_a_skipped_component(dtype, huge):
    matrix = sparse.coo_array(block_diag(huge, A))
    u, s, vt = svd(A, K + 1)
    factors = block_diag(1, u), np.append(huge, s), block_diag(1, vt)
    assert certify(matrix, stored(dtype, *without(factors, K + 2))).verdict == "exact"
    assert certify(matrix, stored(dtype, *without(factors, 5)), accuracy=0.5).cause == "component 5 is missing"


@pytest.mark.parametrize("name", ["vt", "vh", "Vt", "v", "V", "documents"])
def test_every_member_with_documents_is_read(name):
    good, bad = (certify(A, {"u": U, "s": S, "VH": VT, name: vt}) for vt in (VT, VT[:, ::-1]))
    assert (good.verdict, f"{name}, read as V" in good.checked, bad.verdict) == ("exact", True, "wrong")
    assert good.digests["index"] != bad.digests["index"]


@pytest.mark.parametrize(("scaling", "form"), [(0, "V"), (0.5, "VΣ^0.5"), (1, "VΣ")])
@pytest.mark.parametrize("normalised", [False, True])
def test_documents_in_any_scaling(scaling, form, normalised):
    documents = VT.T * S**scaling
    documents /= np.linalg.norm(documents, axis=1, keepdims=True) ** normalised
    found = certify(A, {"u": U, "s": S, "documents": documents}, queries=A[:, :5])
    assert (found.verdict, found.rankings.changed_top_tens) == ("exact", 0)
    assert found.checked[-1] == f"documents, read as {form}" + ", normalised" * normalised


def test_what_is_not_checked_is_said_and_digested():
    first, second = (certify(A, {"u": U, "s": S, "idf": np.full(3, x)}) for x in (1, 2))
    assert first.unchecked == ["idf", "document vectors, as none were given"]
    assert first.digests["index"] != second.digests["index"]


@pytest.mark.parametrize("asked", [False, True])
def test_an_index_whose_cosines_are_off_is_not_exact(asked):
    """Turned by 0.05 towards the next component, across a gap of 10⁻⁴: far inside float32's δ."""
    u, s, vt = svd(A, K + 1)
    s[-1] = s[-2] * (1 - 1e-4)
    turn = np.eye(K + 1, K)
    turn[-2:, -1] = np.cos(0.05), np.sin(0.05)
    found = certify(u * s @ vt, stored(np.float32, u @ turn, s[:K], turn.T @ vt), queries=A[:, :9] if asked else None)
    assert (found.verdict, "cosines" in found.cause) == ("approximate", True)


@pytest.mark.parametrize("change", [lambda x: x[::-1], np.negative, lambda x: x * 1e-6])
def test_damage_to_half_of_the_terms_is_not_taken_for_the_norm(change):
    u, rare = U.copy(), np.argsort(np.linalg.norm(U, axis=1))[: len(U) // 2]
    u[rare] = change(u[rare])
    assert certify(A, (u, S, VT), accuracy=0.5).verdict == certify(A, (u, S), accuracy=0.5).verdict == "wrong"
