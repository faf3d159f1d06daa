"""False alarms: sound implementations on many generated cases. There must be none.

    python -m benchmarks.soak [CASES [JOBS [FIRST SEED [FAMILY ...]]]]

Each case goes to one of the implementations, by its hash, for the checks that judge one answer. One case in 25
also gets every other check. Each finished batch is kept in reports/latest/soak.jsonl, so the same command resumes a
run that was stopped. Delete that file when the code changes.
"""

import json
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.recipes import Audience
from lsi_audit.cases.truth import solve
from lsi_audit.checks import CORE
from lsi_audit.run.examine import examine
from lsi_audit.run.probe import Probe
from lsi_audit.run.selection import Selection
from lsi_audit.subjects.reference import subject as reference
from tests.zoo.services import SERVICES
from tests.zoo.sound import SOUND

NAMES = ("gesdd", "gesvd-scaling-1", "scaling-half", "float32", "jacobi", "folded-in")
SUBJECTS = [replace(s, **Probe(s).read()) for s in SOUND if s.name in NAMES] + [reference("reference", {})]
SERVING = [replace(s, **Probe(s).read()) for s in SERVICES]
COUNTS = ("counts", "short", "deficient", "snippets", "articles", "lowrank")  # a quarter of these go to a service
# Families come in the proportions of an audit, but for those whose oracle is slow.
SHARE = {name: family.standard for name, family in FAMILIES.items() if family.audience is Audience.ALL}
SHARE |= {"large": 0.15, "oblong": 2, "structured": 6}
SHARE |= {"dominant": 0.5, "ladder": 0.1}
ORACLE = {check.name for check in CORE if check.oracle} - {"query.past_rank"}
BATCH = 100
LEDGER = Path("reports/latest/soak.jsonl")


def soak(task):
    name, seed, count = task
    tally, margins, alarms = Counter(), defaultdict(float), []
    core, everything = (Selection([check.name for check in CORE]).checks([], name), Selection().checks([], name))
    family = FAMILIES[name]
    for index in range(count):
        case = family.sample(seed + index, index % family.standard) if family.rungs else family.sample(seed, index)
        truth = solve(case, compare=False, quick=family.one_fit)[0]
        turn = int(case.digest, 16)
        pool = SERVING if family.own_checks or (turn // 1000 % 4 == 0 and name in COUNTS) else SUBJECTS
        able = [subject for subject in pool if subject.name != "jacobi" or min(case.matrix.shape) < 300]
        subject = able[turn % len(able)]
        outcomes = examine(subject, case, truth, core if core and turn % 25 else everything).outcomes
        for check, outcome in outcomes.items():
            tally[outcome.status] += 1
            margins[where] = max(margins[where := f"{check}, {subject.name}"], outcome.margin or 0)
            if outcome.failure:
                alarms.append(f"{subject.name}: {check}[{name}], seed {seed}, case {index}: {outcome.failure.what}")
        tally["cases"] += any(outcome.status != "unsupported" for outcome in outcomes.values())
        tally["partly undecided"] += any(outcomes[check].status == "undecided" for check in ORACLE & set(outcomes))
    return task, tally, max((margin, where) for where, margin in margins.items()), alarms


def batches(tasks, jobs):
    LEDGER.parent.mkdir(parents=True, exist_ok=True)
    with LEDGER.open("a+") as ledger, ProcessPoolExecutor(jobs) as pool:
        ledger.seek(0)
        done = {tuple(found[0]): found for found in map(json.loads, ledger)}
        yield from (done[task] for task in tasks if task in done)
        for found in pool.map(soak, [task for task in tasks if task not in done]):
            print(json.dumps(found), file=ledger, flush=True)
            yield found


def main(cases=532_000, jobs=2, first_seed=1000, *names):
    tasks, shares = [], {name: SHARE[name] for name in names or SHARE if SHARE[name]}
    for name, share in shares.items():
        count = int(cases * share / sum(shares.values())) + 1
        tasks += [(name, first_seed + i, min(BATCH, count - i)) for i in range(0, count, BATCH)]
    tallies, margins, alarms = defaultdict(Counter), defaultdict(lambda: (0, "")), 0
    # All families advance together, so a run that is stopped is a fair sample.
    tasks.sort(key=lambda task: (task[1] - first_seed) / shares[task[0]])
    for (name, *_), tally, worst, found in batches(tasks, jobs):
        tallies[name] += tally
        margins[name] = max(margins[name], tuple(worst))
        alarms += len(found)
        for alarm in found:
            print(alarm, flush=True)
    print("| family | cases | alarms | worst margin | in | cases with an oracle check undecided |")
    print("|---|---|---|---|---|---|")
    for name, tally in tallies.items():
        (margin, where), share = margins[name], tally["partly undecided"] / tally["cases"]
        print(f"| {name} | {tally['cases']:,} | {tally['fail']} | {margin:.2f} | {where} | {share:.1%} |")
    print(f"{sum(tally['cases'] for tally in tallies.values()):,} cases, {alarms} false alarms")
    return bool(alarms)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:4]), *sys.argv[4:]))
