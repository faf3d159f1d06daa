"""Read the files that a command names, and say what was read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsi_audit.core.errors import UsageError, printable
from lsi_audit.core.progress import Progress

LABELS = ("none", "rows", "columns", "both", "long")


@dataclass(frozen=True)
class Reader:
    rows: str  # as `--rows` says
    labels: tuple[str, ...]  # each `--labels`
    to_stderr: bool = False

    def table(self, path: Path | None, columns: str) -> Any:
        """A matrix or queries, held whole. `columns` says which."""
        from lsi_audit.files.matrices import read_matrix

        if path is None:
            return None
        if (other := self._code_or_texts(path, columns)) is not None:
            return other
        table = read_matrix(path, self.rows, self.labels_of(path))
        self._describe(path, table, columns)
        return table

    def corpus(self, path: Path, scheduler: str | None, progress: Progress) -> Any:
        """A matrix that may stay on disk, or on a cluster."""
        from lsi_audit.files.folders import read_corpus

        if scheduler and not path.is_dir():
            raise UsageError("--scheduler needs MATRIX as a folder of shards, which its workers can read")
        if (other := self._code_or_texts(path, "documents")) is not None:
            return other
        corpus = read_corpus(path, self.rows, self.labels_of, scheduler, progress)
        self._describe(path, corpus, "documents")
        return corpus

    def index(self, paths: tuple[Path, ...]) -> Any:
        from lsi_audit.files.factors import read_factors

        if len(paths) == 1 and is_code(paths[0]):
            return _from_code(paths[0])
        factors = read_factors(paths, self.labels_of)
        shapes = (f"{printable(name)} {_shape(array)}" for name, array in factors.items())
        self._say(f"Read the index: {', '.join(shapes)}")
        return factors

    def function(self, spec: str) -> Any:
        from lsi_audit.subjects.loading import from_code

        function = from_code(spec, call=False) if is_code(Path(spec)) else None
        if not callable(function):
            raise UsageError(f"{printable(spec)} must name a function, as file.py:name")
        return function

    def labels_of(self, path: Path) -> str | None:
        """What --labels says about that file: by name, or else about all."""
        by_file: dict[Path | None, str] = {}
        for option in self.labels:
            file, _, kind = option.rpartition("=")
            if kind not in LABELS:
                raise UsageError(f"--labels takes {', '.join(LABELS)}, not {kind!r}")
            by_file[Path(file).resolve() if file else None] = kind
        return by_file.get(path.resolve(), by_file.get(None))

    def _code_or_texts(self, path: Path, columns: str) -> Any:
        from lsi_audit.files.matrices import JSON_LINES, read_texts, suffix_of

        if is_code(path):
            return _from_code(path)
        if suffix_of(path) != JSON_LINES:
            return None
        texts = read_texts(path)
        self._say(f"Read {printable(path)}: {len(texts.texts):,} {columns} as texts")
        return texts

    def _describe(self, path: Path, table: Any, columns: str) -> None:
        m, n = table.shape
        line = f"Read {printable(path)}: {m:,} terms × {n:,} {columns}"
        if hasattr(table.values, "nnz"):
            line += f", {table.values.nnz:,} stored entries"
        if table.parts:
            line += f", in {len(table.parts):,} shards"
        self._say(line)

    def _say(self, line: str) -> None:
        from lsi_audit.reporting import terminal

        terminal.say(line, stderr=self.to_stderr)


def is_code(path: Path) -> bool:
    return ".py:" in path.name


def _from_code(path: Path) -> Any:
    from lsi_audit.subjects.loading import from_code

    loaded = from_code(str(path))
    if loaded is None:
        raise UsageError(f"{printable(path)} is None, or returns nothing")
    return loaded


def _shape(array: Any) -> str:
    return " × ".join(f"{side:,}" for side in array.shape)
