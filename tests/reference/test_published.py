"""Figures that others printed, reproduced by the reference and by the oracles to the printed digits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lsi_ref import LSI
from oracles import enclose_svd, mpmath_svd
from tests.facts import DEERWESTER, GOLD

HUMAN_COMPUTER = np.eye(12)[0] + np.eye(12)[2]
# From gensim's tutorial "Similarity Queries", by Radim Řehůřek. It computed in float32.
TUTORIAL = [
    0.99809301,
    0.93748635,
    0.99844527,
    0.9865886,
    0.90755945,
    -0.12416792,
    -0.1063926,
    -0.098794639,
    0.05004178,
]


def by_reference(matrix):
    model = LSI.fit(matrix, 2)
    return model.u, model.singular_values, model.documents, model.reconstruct(), model.project


def by_oracle(matrix):
    svd = mpmath_svd(matrix)
    u, s, vt = (factor.astype(float) for factor in svd.factors(2))
    return (
        u,
        np.array(svd.values, float),
        vt,
        svd.reconstruct(2).astype(float),
        lambda q: svd.part(2, q).astype(float) / s,
    )


def printed(computed, figures, decimals):
    """Rows of coordinates, up to the sign of each axis."""
    assert_allclose(computed * np.sign((computed * np.array(figures)).sum(axis=0)), figures, atol=0.5 * 10**-decimals)


@pytest.mark.parametrize("solve", [by_reference, by_oracle])
def test_deerwester_and_others(solve):
    u, s, vt, reconstruction, project = solve(DEERWESTER)
    assert_allclose(s, [3.34, 2.54, 2.35, 1.64, 1.5, 1.31, 0.85, 0.56, 0.36], atol=0.005)
    terms = [
        [0.22, 0.2, 0.24, 0.4, 0.64, 0.27, 0.27, 0.3, 0.21, 0.01, 0.04, 0.03],
        [-0.11, -0.07, 0.04, 0.06, -0.17, 0.11, 0.11, -0.14, 0.27, 0.49, 0.62, 0.45],
    ]
    documents = [
        [0.2, 0.61, 0.46, 0.54, 0.28, 0, 0.01, 0.02, 0.08],
        [-0.06, 0.17, -0.13, -0.23, 0.11, 0.19, 0.44, 0.62, 0.53],
    ]
    printed(np.vstack([u, vt.T]), np.hstack([terms, documents]).T, 2)
    assert_allclose(reconstruction[0], [0.16, 0.4, 0.38, 0.47, 0.18, -0.05, -0.12, -0.16, -0.09], atol=0.005)
    assert_allclose(reconstruction[3], [0.26, 0.84, 0.61, 0.7, 0.39, 0.03, 0.08, 0.12, 0.19], atol=0.005)

    query, scaled = project(HUMAN_COMPUTER) * s[:2], vt.T * s[:2]
    printed(query[None], [[-0.461821, 0.070028]], 6)
    assert_allclose(scaled @ query / np.linalg.norm(scaled, axis=1) / np.linalg.norm(query), TUTORIAL, atol=5e-7)


def test_the_oracles_cosines_at_scaling_one():
    assert_allclose(np.array(mpmath_svd(DEERWESTER).cosines(2, HUMAN_COMPUTER, 1), float), TUTORIAL, atol=5e-7)
    assert_allclose(np.array(enclose_svd(DEERWESTER).cosines(2, HUMAN_COMPUTER, 1), float)[:, 0], TUTORIAL, atol=5e-7)


@pytest.mark.parametrize("solve", [by_reference, by_oracle])
def test_gold_silver_truck(solve):
    _, _, vt, _, project = solve(GOLD)
    figures = [[-0.4944666, 0.6491758], [-0.6458224, -0.7194469], [-0.5817355, 0.2469149], [-0.2140026, -0.1820571]]
    printed(np.vstack([vt.T, project([0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 1])]), figures, 7)
