"""`run --matrix` and `certify` agree on the same factors, on either side of δ."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lsi_audit import Subject, audit, certify
from tests.zoo.base import svd

ONE_ANSWER = ["spectrum.*", "factors.*", "reconstruction.*"]


def in_a_value(u, s, vt, beyond, size):
    return u, s + size * np.eye(len(s))[-1], vt


def in_the_first_term_vector(u, s, vt, beyond, size):
    """Turned towards a direction that is left out, so that Av − σu has that size."""
    return u + np.outer(beyond, np.eye(len(s))[0]) * size / s[0], s, vt


@given(
    shape=st.tuples(st.integers(4, 9), st.integers(4, 9)),
    seed=st.integers(0, 1000),
    k=st.integers(1, 3),
    error=st.sampled_from([in_a_value, in_the_first_term_vector]),
    share=st.floats(0, 0.9) | st.floats(1.1, 30),
    with_v=st.booleans(),
    precision=st.sampled_from(["float64", "float32"]),
)
def test_the_same_verdict(shape, seed, k, error, share, with_v, precision):
    rng = np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.standard_normal((side, 4)))[0] for side in shape)
    matrix = left * [8, 6, 4, 2] @ right.T
    delta = 50 * max(shape) * float(np.finfo(precision).eps) * 8
    factors = error(*svd(matrix, k), left[:, 3], share * delta)[: 2 + with_v]
    subject = Subject("fixed", lambda a, k: factors, precision=precision)
    passes = audit(subject, matrix=matrix, rank=k, only=ONE_ANSWER, jobs=0).exit_code == 0
    assert passes == (certify(matrix, factors, precision=precision).verdict == "exact")
    assert passes == (share < 1) or error is in_the_first_term_vector
