"""A baseline for a `cmd:` program that often crashes, against its plain audit: python -m benchmarks.crashing PYTHON.

That interpreter must have SciPy 1.16.3, whose PROPACK corrupts its memory on many inputs.
"""

import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.release import OURS, seconds

PROGRAM = """
import json
import sys

import numpy as np
from scipy.sparse.linalg import svds

for line in sys.stdin:
    request = json.loads(line)
    try:
        u, s, vt = svds(np.array(request["matrix"], float), request["k"], solver="propack", rng=0)
        reply = json.dumps({"u": u[:, ::-1].tolist(), "s": s[::-1].tolist(), "vt": vt[::-1].tolist()}, allow_nan=False)
    except Exception as error:
        reply = json.dumps({"error": str(error)})
    print(reply, flush=True)
"""


def main(python):
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "propack.py")
        program.write_text(PROGRAM)
        audit = ["run", f"cmd:{shlex.join([python, str(program)])}"]
        plain = seconds(OURS, audit)
        update = seconds(OURS, [*audit, "--baseline", "baseline.json", "--update-baseline"])
    print(f"{update:.0f} s against {plain:.0f} s, {update / plain:.1f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
