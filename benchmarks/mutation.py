"""Mutation testing with cosmic-ray's operators. Survivors are printed, one a line.

    python -m benchmarks.mutation reference [SAMPLE]   lsi_ref, judged by the default audit alone
    python -m benchmarks.mutation auditor [SAMPLE]     the oracles and the verdict logic, judged by the tests

Each mutant runs in a fork of this process, in a copy of the tree, so the oracles' work is done once.
"""

import difflib
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from cosmic_ray.ast import ast_nodes, get_ast_from_path
from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator, operator_names

from lsi_audit.families import FAMILIES
from tests.zoo.keeper import results, solved

ROOT = Path(__file__).resolve().parent.parent
# Bitwise and identity operators in place of arithmetic only raise TypeError, or change nothing.
IDLE = ("BitOr", "BitAnd", "BitXor", "Shift", "_Is", "Variable", "Invert")
JUDGES = {  # the tests that are meant to cover each file
    "oracles/associative.py": "associative",
    "oracles/corpus.py oracles/remainder.py oracles/ritz.py oracles/verified.py": "bounds certify",
    "oracles/enclosure.py oracles/exact.py oracles/roots.py oracles/spectrum.py": "enclosure oracles",
    "oracles/agreement.py oracles/closed_forms.py oracles/gram.py oracles/multiprecision.py oracles/svd.py": "oracles",
    "lsi_audit/tolerance.py lsi_audit/verdict.py": "verdict zoo",
}


def mutants(paths):
    for path in paths:
        nodes = list(ast_nodes(get_ast_from_path(ROOT / path)))
        for name in sorted(name for name in operator_names() if not any(word in name for word in IDLE)):
            count = sum(len(list(get_operator(name)().mutation_positions(node))) for node in nodes)
            yield from ((path, name, occurrence) for occurrence in range(count))


def audited(_):
    """Exit 1 as soon as `lsi-audit run` would have a failure or could not load the subject."""
    sys.stderr = None
    sys.exit(any(r.status == "fail" for family in FAMILIES for r in results("reference", [f"*[{family}]"])))


def tested(path):
    files = [f"tests/test_{name}.py" for paths, names in JUDGES.items() if path in paths for name in names.split()]
    command = [sys.executable, "-m", "pytest", "-xq", "-k", "not command", *files]
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.execv(sys.executable, command)


def main(target="reference", sample=None):
    if target == "reference":
        paths, judge = ["lsi_ref/arrays.py", "lsi_ref/lsi.py", "lsi_ref/associative.py"], audited
        for family in FAMILIES:
            solved(family, 0, "standard")
    else:
        paths, judge = " ".join(JUDGES).split(), tested
    everything = list(mutants(paths))
    chosen = sorted(random.Random(0).sample(everything, int(sample or len(everything))))
    sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"], survived = True, "1", 0
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(ROOT, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        os.chdir(copy)
        sys.path.insert(0, copy)
        for path, name, occurrence in chosen:
            original = Path(path).read_text()
            Path(path).write_text(mutated := mutate_code(original, get_operator(name)(), occurrence))
            process = multiprocessing.get_context("fork").Process(target=judge, args=(path,))
            process.start()
            process.join(180)
            if process.exitcode == 0:
                survived += 1
                change = next(x for x in difflib.ndiff(original.splitlines(), mutated.splitlines()) if x[0] == "+")
                print(f"{path}: {change[1:].strip()}", flush=True)
            process.kill()
            Path(path).write_text(original)
    print(f"{len(chosen) - survived} of {len(chosen)} mutants killed, drawn from {len(everything)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
