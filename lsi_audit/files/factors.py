"""An index from files: one .npz, or U, s and V apart, as R writes them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsi_audit.core.errors import UsageError
from lsi_audit.files.labels import Labelled
from lsi_audit.files.matrices import read_array, reading
from lsi_audit.files.numpy_files import read_npz


def read_factors(paths: Sequence[Path], labels: Callable[[Path], str | None]) -> dict[str, Any]:
    """Every array that the index holds, by name. A third file is named "v", and may hold V or Vᵀ."""
    if len(paths) == 1 and paths[0].suffix.lower() == ".npz":
        with reading(paths[0]):
            arrays = read_npz(paths[0], lazy=True)
            if not {"u", "s"} <= set(map(str.lower, arrays)):
                raise ValueError(f"an index holds u and s, and perhaps vt, but this holds {', '.join(arrays)}")
        return {name: Labelled(array, path=paths[0]) for name, array in arrays.items()}
    if len(paths) not in (2, 3):
        raise UsageError("give the index as one .npz, or as the files U S [V]; pickles are never read")
    return {name: _dense(path, labels(path)) for name, path in zip("usv", paths, strict=False)}


def _dense(path: Path, labels: str | None) -> Labelled:
    table = replace(read_array(path, None if labels == "long" else labels, factor=True), path=path)
    with reading(path):
        return replace(table, values=table.values.toarray()) if hasattr(table.values, "toarray") else table
