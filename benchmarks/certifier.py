"""Audit the certifier: python -m benchmarks.certifier [INDEXES] [JOBS] [FIRST_SEED] [STEP].

Odd seeds give damaged indexes.
"""

import sys
from bisect import bisect
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from lsi_audit import certify
from tests.zoo.indexes import DAMAGES, LOST_IN_AN_UPDATE, drawn

EDGES = [0.003, 0.03, 0.3]  # between the sizes of damage
SIZES = ["under 0.3%", "to 3%", "to 30%", "more"]


class Judged(NamedTuple):
    about: str
    damage: str
    size: str
    is_fine: bool
    verdict: str
    cause: str


def judged(seed):
    index = drawn(seed, is_damaged=seed % 2 == 1)
    try:
        certificate = certify(index.matrix, index.index)
        verdict, cause = certificate.verdict, certificate.cause
    except Exception as error:
        verdict, cause = "crash", repr(error)
    size = SIZES[bisect(EDGES, index.size)]
    return Judged(f"seed {seed}: {index.about}", index.damage, size, index.is_fine, verdict, cause)


def share_found(results):
    found = sum(result.verdict == "wrong" for result in results)
    return f"{found / len(results):.0%} of {len(results)}" if results else ""


def main(indexes=10_000, jobs=2, first_seed=100_000, step=1):
    results = []
    alarms = 0
    with ProcessPoolExecutor(jobs) as pool:
        for result in pool.map(judged, range(first_seed, first_seed + step * indexes, step), chunksize=20):
            results.append(result)
            if len(results) % 1000 == 0:
                print(f"{len(results):,} of {indexes:,}", file=sys.stderr)
            if result.verdict == "crash" or (result.verdict == "wrong" and not result.damage):
                alarms += 1
                print(f"{result.about}: {result.verdict}: {result.cause}", flush=True)
    print("sound:", dict(Counter(result.verdict for result in results if not result.damage)))
    print("| damage | storage |", " | ".join(SIZES), "|")
    for damage in [*DAMAGES, LOST_IN_AN_UPDATE]:
        for storage, is_fine in (("16 bits or more", True), ("8 bits or less", False)):
            row = [result for result in results if (result.damage, result.is_fine) == (damage, is_fine)]
            shares = [share_found([result for result in row if result.size == size]) for size in SIZES]
            print(f"| {damage} | {storage} |", " | ".join(shares), "|")
    return alarms


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
