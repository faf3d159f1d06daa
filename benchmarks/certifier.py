"""Audit the certifier: python -m benchmarks.certifier [INDEXES] [JOBS] [FIRST_SEED] [STEP].

Odd seeds give damaged indexes.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from lsi_audit import certify
from tests.zoo.indexes import drawn


def judged(seed):
    index = drawn(seed, is_damaged=seed % 2 == 1)
    try:
        certificate = certify(index.matrix, index.index)
    except Exception as error:
        return seed, index.about, index.damage, index.size, "crash", repr(error)
    return seed, index.about, index.damage, index.size, certificate.verdict, certificate.cause


def main(indexes=10_000, jobs=2, first_seed=100_000, step=1):
    verdicts = Counter()
    alarms = 0
    with ProcessPoolExecutor(jobs) as pool:
        results = pool.map(judged, range(first_seed, first_seed + step * indexes, step), chunksize=20)
        for done, (seed, about, damage, size, verdict, cause) in enumerate(results, 1):
            if done % 1000 == 0:
                print(f"{done:,} of {indexes:,}", file=sys.stderr)
            verdicts[damage, size, verdict] += 1
            if verdict == "crash" or (verdict == "wrong" and not damage):
                alarms += 1
                print(f"seed {seed}: {about}: {verdict}: {cause}", flush=True)
    print("| damage | size | indexes | wrong | approximate | exact | undecided |")
    for damage, size in sorted({key[:2] for key in verdicts}):
        counts = [verdicts[damage, size, verdict] for verdict in ("wrong", "approximate", "exact", "undecided")]
        shares = " | ".join(f"{count / sum(counts):.1%}" for count in counts)
        print(f"| {damage or 'none'} | {size:g} | {sum(counts):,} | {shares} |")
    return alarms


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
