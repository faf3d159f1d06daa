"""Which code was judged: the digests of a subject's files, and the commit that holds them."""

import subprocess
from contextlib import suppress
from pathlib import Path

from lsi_audit.core.errors import printable
from lsi_audit.files.matrices import sha256


def provenance(paths: list[Path], home: Path) -> tuple[dict[str, str], str]:
    """Each file's SHA-256 by its path from `home`, and the first one's commit."""
    files = {
        printable(path.relative_to(home) if path.is_relative_to(home) else path.name): sha256(path) for path in paths
    }
    if not paths or _git(paths[0], "ls-files", "--error-unmatch", "--", paths[0].name) is None:
        return files, ""
    changed = _git(paths[0], "hash-object", "--", paths[0].name) != _git(
        paths[0], "rev-parse", f"HEAD:./{paths[0].name}"
    )
    commit = _git(paths[0], "rev-parse", "HEAD")
    if not commit:
        return files, ""
    return files, f"{commit}, changed since" if changed else commit


def _git(path: Path, *arguments: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", str(path.parent), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()
    return None
