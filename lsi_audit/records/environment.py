"""What a report records about the machine that made it."""

import os
import platform
import re
import shlex
import sys
from datetime import UTC, datetime
from importlib import metadata
from itertools import pairwise
from pathlib import Path

import numpy as np

from lsi_audit.core.errors import one_line
from lsi_audit.core.masking import MASK, is_harmless, masked_name

PACKAGES = ("lsi-audit", "numpy", "scipy", "mpmath", "gmpy2", "python-flint", "hypothesis")
LITERAL = re.compile(r"[-+\d.eE,\[\] ]*|true|false|null|True|False|None")  # numbers, or a switch


def environment() -> dict[str, str]:
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "blas": f"{blas['name']} {blas.get('version', '')}".strip(),
    } | {package: metadata.version(package) for package in PACKAGES}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def command(built_in: bool = False) -> str:
    """What this process was started as, without what may be secret. A `built_in` subject's options are not."""
    program = Path(sys.argv[0] if sys.argv else "python")
    name = program.parent.name.replace("_", "-") if program.name == "__main__.py" else program.name
    arguments = sys.argv[1:]
    if name == "lsi-audit":
        words = [_own_word(before, word, built_in) for before, word in pairwise(["", *arguments])]
    else:
        words = [word if is_harmless(word) else MASK for word in arguments]
    return one_line(shlex.join([name, *words]), 2000)


def _own_word(before: str, word: str, built_in: bool) -> str:
    """Our own command line is paths, numbers and our own names, but for what it passes on."""
    flag, equals, value = word.partition("=")
    if equals and flag in ("--option", "--scheduler"):
        return f"{flag}={_own_word(flag, value, built_in)}"
    if before == "--scheduler":
        return MASK
    if before == "--option" and not built_in and not LITERAL.fullmatch(value):
        return f"{flag}={value if os.path.exists(value) else MASK}"
    return masked_name(word)
