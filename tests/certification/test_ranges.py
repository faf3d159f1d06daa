"""Every range that a certificate reports holds LAPACK's truth: on each path, for rounded, noisy and damaged indexes."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import sparse
from scipy.sparse.linalg import svds

from lsi_audit import certify
from lsi_audit.certification import summary
from tests.zoo.base import randomized, svd

LARGE = {"solving.DENSE_SIDE": 0, "solving.SMALL_CORPUS": 0, "solving.PROVABLE_SIDE": 0, "remainder.PROVABLE_SIDE": 0}
PATHS = {"dense": {}, "large": LARGE, "fallback": LARGE | {"solving.Search._settled": lambda *_: False}}
SPECTRA = {
    "flat": lambda i: 1 - i / 1000,
    "text": lambda i: 1 / np.sqrt(1 + i),
    "steep": lambda i: 0.5**i,
    "one large": lambda i: np.where(i == 0, 300, 1 - i / 200),
    "low rank": lambda i: np.where(i < 5, 1 / (1 + i), 0),
}


def tilted(u, s, rng):
    turned = u.copy()
    turned[:, 0] += 10 ** rng.uniform(-6, -2) * rng.standard_normal(len(u))
    return np.linalg.qr(turned)[0], s


CHANGES = {
    "none": lambda u, s, rng: (u, s),
    "float32": lambda u, s, rng: (u.astype(np.float32), s.astype(np.float32)),
    "rounded": lambda u, s, rng: (u.round(rng.integers(2, 8)), s),
    "noisy": lambda u, s, rng: (u + 10 ** rng.uniform(-9, -3) * rng.standard_normal(u.shape), s),
    "tilted": tilted,
    "halved": lambda u, s, rng: (u.round(2), s / 2),
    "a lost term": lambda u, s, rng: (u * (np.arange(len(u)) != 3)[:, None], s),
}


@pytest.mark.parametrize("path", PATHS)
@settings(max_examples=70)
@given(
    spectrum=st.sampled_from(list(SPECTRA)),
    change=st.sampled_from(list(CHANGES)),
    sketched=st.booleans(),
    k=st.integers(1, 5),
    seed=st.integers(0, 10**6),
)
def test_each_range_holds_the_truth(path, spectrum, change, sketched, k, seed):
    rng = np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.standard_normal((side, 110)))[0] for side in rng.integers(110, 150, 2))
    matrix = left * SPECTRA[spectrum](np.arange(110)) @ right.T
    factors = randomized(matrix, k, extra=5, iterations=3) if sketched else svd(matrix, k)
    u, s = CHANGES[change](*factors[:2], rng)
    with ExitStack() as stack:
        for name, value in PATHS[path].items():
            stack.enter_context(patch(f"lsi_audit.certification.{name}", value))
        found = certify(matrix, (u, s))

    true = np.linalg.svd(matrix, compute_uv=False)
    basis = np.linalg.qr(u.astype(float))[0]
    left_out = np.linalg.norm(matrix - basis @ (basis.T @ matrix), 2)
    rounding = 1e-13 * true[0]  # LAPACK's own
    if found.missed:
        assert found.missed.found - rounding <= left_out <= found.missed.hidden + rounding
    if found.errors:
        held = np.linalg.norm(matrix.T @ u, axis=0)
        errors = {
            "a singular value": (np.maximum(np.abs(s - true[:k]), true[:k] - held) / true[:k]).max(),
            "what is left out": (left_out - true[k]) / true[k - 1],
            "orthogonality": np.linalg.norm(u.T.astype(float) @ u - np.eye(k), 2) / 2,
        }
        slack = rounding / true[k - 1]
        assert {name: error for name, error in errors.items() if error > found.errors[name] + slack} == {}
        assert found.least_error - slack <= max(errors.values())


@pytest.mark.parametrize("wrong", [[0.5] * 5, [1, 0.5, 0.5, 0.5, 0.5]])
def test_a_rounded_u_does_not_make_true_values_noise(wrong):
    rng = np.random.default_rng(0)
    rates = 300 * rng.dirichlet(np.full(12, 0.3), 200) @ rng.dirichlet(np.full(12000, 0.01), 12)
    matrix = rng.poisson(rates).T.astype(float)
    u, s, _ = svd(matrix, 5)
    found = certify(sparse.csr_array(matrix), (u.round(2), s * wrong), accuracy=0.05)
    assert (found.exit_code, found.error >= 0.5 - 1e-9) == (1, True)


def test_what_is_left_out_is_gated_on_by_its_upper_end():
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.standard_normal((300, 300)))[0] for _ in range(2))
    matrix = left * np.r_[10, 1.5, 1, 0.9 * (1 - 0.01 * np.arange(297) / 297)] @ right.T
    u = left[:, :3].copy()
    angle = np.sqrt(2 * 3e-5 * 0.9) / 10
    u[:, 0] = np.cos(angle) * left[:, 0] + np.sin(angle) * left[:, 3]
    index = u, np.linalg.norm(matrix.T @ u, axis=0)
    excess = np.linalg.norm(matrix - u @ u.T @ matrix, 2) - 0.9
    assert [certify(matrix, index, accuracy=excess * factor).exit_code for factor in (0.99, 1.01)] == [1, 0]


def test_float32_rounding_is_not_taken_for_a_direction():
    rng = np.random.default_rng(0)
    core = rng.poisson(2, (20, 3)) @ rng.poisson(2, (3, 20)) * 1.0
    spread = sparse.csr_array(np.outer(rng.random(210) < 0.1, rng.random(210) < 0.1) * 1.0)
    matrix = sparse.csr_array(sparse.kron(core, spread))
    missed = certify(matrix, svds(matrix, 3, rng=0)[:2]).missed
    assert missed.found <= min(1e-8, missed.hidden)


def test_printed_bounds_are_rounded_outwards():
    found = certify(np.diag([3.0, 1]), ([[1.0], [0]], [3.0]))
    text = summary(replace(found, missed=replace(found.missed, found=1.2345551, hidden=1.2345649), error=0.0101))
    assert all(words in text for words in ("size 1.23455,", "above 1.23457 ", "at most 0.011"))
