"""What a report records about the machine that made it."""

import platform
import shlex
import sys
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import numpy as np

from lsi_audit.core.errors import printable
from lsi_audit.core.masking import masked_name, masked_words

PACKAGES = ("lsi-audit", "numpy", "scipy", "mpmath", "gmpy2", "python-flint", "hypothesis")


def environment() -> dict[str, str]:
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "blas": f"{blas['name']} {blas.get('version', '')}".strip(),
    } | {package: metadata.version(package) for package in PACKAGES}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def command() -> str:
    """What this process was started as, without its secrets."""
    program = Path(sys.argv[0]) if sys.argv else Path("python")
    name = program.parent.name.replace("_", "-") if program.name == "__main__.py" else program.name
    return printable(shlex.join([name, *masked_words([masked_name(word) for word in sys.argv[1:]])]), 2000)
