"""The brackets from a block Krylov space, against a diagonal matrix."""

import numpy as np
import pytest
from scipy import sparse

from oracles.corpus import Corpus
from oracles.krylov import Brackets, Krylov
from tests.oracles.test_bounds import image

VALUES, K = 0.9 / np.arange(1, 301) ** 0.3, 5
CORPUS = Corpus.of(sparse.diags_array(VALUES).tocsr())
NOISE = np.random.default_rng(0).standard_normal((300, K))


def left_out(basis):
    q = np.linalg.qr(basis.astype(float))[0]
    return np.linalg.norm(np.diag(VALUES) - q @ (q.T * VALUES), 2)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "u",
    [np.eye(300, K) + size * NOISE for size in (0, 1e-5, 0.01, 1)] + [np.eye(300, K, -1)],
    ids=["exact", "close", "rough", "random", "without the first"],
)
def test_the_brackets_hold_at_each_step_and_close(u, dtype):
    space, beta = Krylov(CORPUS, u, image(CORPUS, u), dtype, 0), left_out(u)
    for _ in range(16):
        found = space.brackets(left_out(space.q))
        assert (found.low <= VALUES[: K + 1]).all()
        assert (found.high >= VALUES[: K + 1]).all()
        assert found.left_out[0] <= beta <= found.left_out[1]
        least, most = space.excess(found)
        assert least - 1e-15 <= beta - VALUES[K] <= most
        space.step()
    assert not space.whole
    assert found.high == pytest.approx(found.low, rel=1e-4)
    assert np.abs(space.vectors(K)) == pytest.approx(np.eye(300, K), abs=1e-3)


def test_what_a_close_index_leaves_out_is_known_to_second_order():
    u = np.eye(300, K) + 1e-6 * NOISE
    space = Krylov(CORPUS, u, image(CORPUS, u), np.float64, 0)
    loose = Brackets(np.zeros(K + 1), np.ones(K + 1), (VALUES[K], 1.01 * VALUES[K]))
    assert left_out(u) - VALUES[K] <= space.excess(loose)[1] < 1e-8
