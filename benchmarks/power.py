"""Power: the faulty collection under several seeds, and the smallest planted error that is caught.

python -m benchmarks.power [SEEDS]

At the first seed each fault gets a whole audit, whose first finding must have its severity and any name.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from lsi_audit import Subject
from lsi_audit.records.report import by_cause
from lsi_audit.run import examples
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


def as_declared(name):
    fault, groups = FAULTS[name], by_cause(results(FAULTS[name].subject))
    found = [(group[0].severity, group[0].failure.cause if group[0].failure.advice else None) for group in groups]
    if found != [(fault.severity, fault.cause)]:
        print(f"{name}: {found}, not {fault.severity}, {fault.cause}", flush=True)
    return bool(found) and found[0][0] == fault.severity and fault.cause in (None, found[0][1])


def stop_shrinking():
    """It changes no verdict."""
    examples.SHRUNK_CAUSES = 0


def main(seeds=10):
    stop_shrinking()
    with ProcessPoolExecutor(2, initializer=stop_shrinking) as pool:
        missed = len(FAULTS) - sum(pool.map(as_declared, FAULTS))
    print(f"{len(FAULTS) - missed} of {len(FAULTS)} get their severity and name first", flush=True)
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
