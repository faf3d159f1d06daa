"""A command's wall time against another installation's, in turns, in one run.

python -m benchmarks.release OTHER/bin/lsi-audit [ROUNDS [COMMAND ARGUMENTS]]

The command is `run` unless another is given. Give files by their absolute paths.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter


def seconds(program, arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        start = perf_counter()
        done = subprocess.run([program, *(arguments or ["run"])], cwd=folder, env=environment, capture_output=True)
        assert done.returncode in (0, 1, 3), done.stderr
        return perf_counter() - start


def main(other, rounds=5, *arguments):
    ours = Path(sys.executable).with_name("lsi-audit")
    pairs = [(seconds(ours, arguments), seconds(other, arguments)) for _ in range(int(rounds))]
    now, then = map(median, zip(*pairs, strict=True))
    print(f"{now:.1f} s against {then:.1f} s; the median ratio is {median(x / y for x, y in pairs):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
