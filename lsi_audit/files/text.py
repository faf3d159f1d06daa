"""Text files as people save them."""

import bz2
import gzip
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lsi_audit.files.limits import MAX_LINE

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
BLOCK = 2**20  # characters


def blocks(path: Path, size: int = BLOCK) -> Iterator[str]:
    """Whole lines, a few at a time, from UTF-8 with or without a byte order mark and with any line ending."""
    with COMPRESSED.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as text:
        while block := text.read(size):
            rest = text.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise ValueError(f"it has a line over the limit of {MAX_LINE:,} characters")
            yield (block + rest).removesuffix("\n")
