"""An index from files: one .npz, or U, s and V apart, as R writes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsi_audit.errors import UsageError
from lsi_audit.files.matrices import read_array, reading
from lsi_audit.files.numpy_files import read_npz


def read_factors(paths: Sequence[Path], labels: str | None) -> dict[str, Any]:
    """u and s, and vt if there is one. A third file is named "v", and may hold V or Vᵀ."""
    if len(paths) == 1 and paths[0].suffix.lower() == ".npz":
        with reading(paths[0]):
            arrays = {name.lower(): array for name, array in read_npz(paths[0]).items()}
            if not {"u", "s"} <= set(arrays):
                raise ValueError(f"an index holds u and s, and perhaps vt, but this holds {', '.join(arrays)}")
            if "vt" not in arrays and (other := {"v", "vh"} & set(arrays)):
                raise ValueError(f"it holds {min(other)}: save the k × documents factor under the name vt")
        return {name: arrays[name] for name in ("u", "s", "vt") if name in arrays}
    if len(paths) not in (2, 3):
        raise UsageError("give the index as one .npz, or as the files U S [V]; pickles are never read")
    return {name: _dense(path, labels) for name, path in zip("usv", paths, strict=False)}


def _dense(path: Path, labels: str | None) -> Any:
    array = read_array(path, labels)
    with reading(path):
        return array.toarray() if hasattr(array, "toarray") else array
