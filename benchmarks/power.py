"""Power: the faulty collection under several seeds, and the smallest planted error that is caught.

python -m benchmarks.power [SEEDS]
"""

import sys

import numpy as np

from lsi_audit import Subject
from tests.zoo.base import svd
from tests.zoo.faulty import FAULTS
from tests.zoo.keeper import results


def fails(subject, seed, only=()):
    return any(result.status == "fail" for result in results(subject, only, seed))


def planted(units):
    """An error of that many ε·σ₁ in the last value kept."""

    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s + np.eye(k)[-1] * units * np.finfo(float).eps * s[0], vt

    return Subject("planted", fit)


def main(seeds=10):
    missed = 0
    for seed in range(seeds):
        # The results meant for a fault come first only to save time: they are part of the default profile.
        escaped = [
            name for name, f in FAULTS.items() if not (fails(f.subject, seed, f.caught_by) or fails(f.subject, seed))
        ]
        print(f"seed {seed}: {len(FAULTS) - len(escaped)} of {len(FAULTS)} caught", *escaped, flush=True)
        missed += len(escaped)
    low, high = 0, 1024
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if fails(planted(middle), 0, ["spectrum.*", "factors.*"]) else (middle, high)
    print(f"smallest planted error caught: {high} ε·σ₁")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
