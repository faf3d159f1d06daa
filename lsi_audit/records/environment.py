"""What a report records about the machine that made it."""

import platform
from importlib import metadata

import numpy as np

PACKAGES = ("lsi-audit", "numpy", "scipy", "mpmath", "gmpy2", "python-flint", "hypothesis")


def environment() -> dict[str, str]:
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "blas": f"{blas['name']} {blas.get('version', '')}".strip(),
    } | {package: metadata.version(package) for package in PACKAGES}
