"""Mutation testing with cosmic-ray's operators. Survivors are printed, one a line.

    python -m benchmarks.mutation [SAMPLE] [FILE ...]

With a number first, each file gets a seeded sample of so many of its mutants.

A mutant of lsi_ref is judged by the default audit alone, and any other by the tests that cover its file.
Each runs in a fork of this process, in a copy of the tree, so imports and the oracles' work are done once.
"""

import ast
import compileall
import gc
import importlib
import multiprocessing
import os
import random
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import parso
import pytest
from cosmic_ray.ast import ast_nodes
from cosmic_ray.plugins import get_operator
from hypothesis import Phase, settings

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = {  # the checks that run each file's code
    "lsi_ref/arrays.py": lambda check: True,
    "lsi_ref/associative.py": lambda check: check.startswith(("associate", "contract.search")),
    "lsi_ref/lsi.py": lambda check: not check.startswith(("associate", "contract.search")),
}
TESTED = {
    "lsi_audit/certification/absences.py": "thresholds users",
    "lsi_audit/certification/components.py": "thresholds damage certify",
    "lsi_audit/certification/findings.py": "certify served damage",
    "lsi_audit/certification/history.py": "thresholds served users",
    "lsi_audit/certification/projections.py": "thresholds damage served users",
    "lsi_audit/certification/serving.py": "served users",
    "lsi_audit/certification/symptoms.py": "symptoms",
    "lsi_audit/diagnosis/blame.py": "attribution blame",
    "lsi_audit/gate/chance.py": "gate_rules",
    "lsi_audit/gate/rules.py": "gate_rules",
    "lsi_audit/gate/survey.py": "gate_rules",
    "lsi_audit/model/tracing.py": "blame",
    "lsi_audit/core/measurement.py": "measurement",
    "lsi_audit/run/results.py": "results",
    "lsi_audit/trial/tolerance.py": "tolerance",
    "oracles/agreement.py": "agreement",
    "oracles/associative.py": "associative",
    "oracles/closed_forms.py": "closed_forms",
    "oracles/corpus.py": "rounding_terms bounds",
    "oracles/enclosure.py": "enclosure",
    "oracles/exact.py": "exact",
    "oracles/gram.py": "multiprecision",
    "oracles/krylov.py": "krylov",
    "oracles/multiprecision.py": "multiprecision",
    "oracles/partial.py": "partial",
    "oracles/remainder.py": "rounding_terms remainder",
    "oracles/ritz.py": "rounding_terms bounds",
    "oracles/roots.py": "exact",
    "oracles/separated.py": "enclosure",
    "oracles/spectrum.py": "exact enclosure",
    "oracles/svd.py": "multiprecision closed_forms",
    "oracles/verified.py": "rounding_terms bounds",
}
# Each operator becomes its opposite, and each comparison also moves its boundary.
ARITHMETIC = "Add_Sub Sub_Add Mul_Div Div_Mul FloorDiv_Mul Mod_FloorDiv Pow_Mul BitAnd_BitOr LShift_RShift"
COMPARISONS = "Eq_NotEq NotEq_Eq Lt_LtE Lt_GtE LtE_Lt LtE_Gt Gt_GtE Gt_LtE GtE_Gt GtE_Lt Is_IsNot IsNot_Is"
OPERATORS = [
    *(f"ReplaceBinaryOperator_{pair}" for pair in ARITHMETIC.split()),
    *(f"ReplaceComparisonOperator_{pair}" for pair in COMPARISONS.split()),
    *(f"ReplaceUnaryOperator_Delete_{name}" for name in ("USub", "Invert", "Not")),
    *(f"Replace{pair}" for pair in ("TrueWithFalse", "FalseWithTrue", "AndWithOr", "OrWithAnd", "BreakWithContinue")),
    *("AddNot", "ExceptionReplacer", "NumberReplacer", "RemoveDecorator", "ZeroIterationForLoop"),
]
FORK = multiprocessing.get_context("fork")
last_killer = FORK.Array("c", 1000)  # mutants come in line order, so it is the likeliest to kill the next


def mutants(source):
    """(line, mutated source), without repeats."""
    found, lines = {}, source.splitlines()
    nodes = list(ast_nodes(parso.parse(source)))
    for name in OPERATORS:
        operator = get_operator(f"core/{name}")()
        for place, node in enumerate(nodes):
            for index, ((line, column), _) in enumerate(operator.mutation_positions(node)):
                if lines[line - 1].startswith("@dataclass") or lines[line - 1][:column].endswith(("strict=", "repr=")):
                    continue  # declarations, which compute nothing
                tree = parso.parse(source)
                target = next(islice(ast_nodes(tree), place, None))
                siblings = target.parent.children
                at = next(i for i, sibling in enumerate(siblings) if sibling is target)
                siblings[at : at + 1] = filter(None, [operator.mutate(target, index)])
                code = tree.get_code()
                with suppress(SyntaxError):
                    found[ast.unparse(ast.parse(code))] = line, code
    found.pop(ast.unparse(ast.parse(source)), None)  # such as 1e16 + 1
    return sorted(found.values())


def audited(path):
    from lsi_audit.cases.families import FAMILIES
    from lsi_audit.checks import CHECKS
    from tests.zoo.keeper import results

    steps = [[f"{check.name}[{family}]" for check in CHECKS if REFERENCE[path](check.name)] for family in FAMILIES]
    for only in [last_killer.value.decode().split(), *steps]:
        if only and (failed := [result.name for result in results("reference", only) if result.status == "fail"]):
            last_killer.value = failed[0].encode()
            return 1
    return 0


class KillerFirst:
    def pytest_collection_modifyitems(self, items):
        items.sort(key=lambda item: item.nodeid.encode() != last_killer.value)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            last_killer.value = report.nodeid.encode()


def tested(path):
    for name in [name for name in sys.modules if name.startswith(("lsi_", "oracles", "tests"))]:
        del sys.modules[name]
    files = [str(file) for name in TESTED[path].split() for file in Path("tests").rglob(f"test_{name}.py")]
    return pytest.main(["-x", "--tb=no", "--assert=plain", "-k", "not command", *files], [KillerFirst()])


def judged(path, seconds):
    def quietly():
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
        os._exit((audited if path in REFERENCE else tested)(path))

    process = FORK.Process(target=quietly)
    process.start()
    process.join(seconds)
    outcome = "hung" if process.is_alive() else "killed" if process.exitcode else "survived"
    process.kill()
    return outcome


def mutate(path, sample):
    original, tally, start = Path(path).read_text(), Counter(), time.monotonic()
    last_killer.value = b""
    Path(importlib.util.cache_from_source(path)).unlink()
    assert judged(path, None) == "survived", f"{path} fails without any mutation"
    seconds = 5 + 3 * (time.monotonic() - start)
    every = mutants(original)
    for line, code in sorted(random.Random(0).sample(every, min(sample, len(every)))):
        Path(path).write_text(code)
        tally[outcome := judged(path, seconds)] += 1
        if outcome == "survived":
            print(f"{path}:{line}: {code.splitlines()[line - 1].strip()}", flush=True)
    Path(path).write_text(original)
    print(
        f"| `{path}` | {len(every)} | {tally.total()} | {tally['killed']} | {tally['hung']} | {tally['survived']} |",
        flush=True,
    )


def main(*paths):
    sample = 10**6
    if paths and paths[0].isdigit():
        sample, paths = int(paths[0]), paths[1:]
    paths = paths or [*REFERENCE, *TESTED]
    for name in ("flint", "mpmath", "scipy.sparse.linalg", "numpy.testing", "hypothesis.strategies", "msgspec", "loky"):
        importlib.import_module(name)
    settings.register_profile("no shrinking", phases=[Phase.generate])
    settings.load_profile("no shrinking")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"], sys.dont_write_bytecode = "1", True
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(ROOT, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        os.chdir(copy)
        sys.path.insert(0, copy)
        compileall.compile_dir(copy, quiet=1)
        if set(paths) & set(REFERENCE):
            from lsi_audit.cases.families import FAMILIES
            from tests.zoo.keeper import solved

            for family in FAMILIES:
                solved(family, 0, "standard")
        gc.freeze()
        for path in paths:
            mutate(path, sample)


if __name__ == "__main__":
    main(*sys.argv[1:])
