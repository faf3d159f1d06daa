"""Texts with their ids: from JSON Lines as BEIR and Pyserini keep them, or from a list, a mapping or a Series."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

from lsi_audit.files.limits import MAX_LINES
from lsi_audit.files.text import blocks


@dataclass(frozen=True, eq=False)
class Texts:
    texts: list[str]
    ids: list[Any] | None = None
    path: Path | None = None

    @classmethod
    def of(cls, value: Any) -> Self | None:
        """None if it holds anything else."""
        if isinstance(value, cls):
            return value
        is_series = getattr(value, "ndim", 0) == 1 and hasattr(value, "axes")
        ids: list[Any] | None
        if isinstance(value, Mapping):
            ids = list(value)
            texts = list(value.values())
        elif is_series or isinstance(value, list | tuple) or getattr(value, "dtype", None) is not None:
            if getattr(value, "ndim", 1) != 1 or hasattr(value, "nnz") or hasattr(value, "dask"):
                return None
            ids = value.index.tolist() if is_series else None
            texts = list(value)
        else:
            return None
        return cls(texts, ids) if texts and all(isinstance(text, str) for text in texts) else None


def read_jsonl(path: Path) -> Texts:
    """Its messages quote no text."""
    texts = []
    line_of: dict[str, int] = {}  # by id
    for number, line in enumerate(chain.from_iterable(block.split("\n") for block in blocks(path)), 1):
        if number > MAX_LINES:
            raise ValueError(f"it is over the limit of {MAX_LINES:,} lines")
        if not line.strip():
            continue
        try:
            name, text = _record(line)
            if name in line_of:
                raise ValueError(f"it has the same id as line {line_of[name]:,}")
        except ValueError as error:
            raise ValueError(f"line {number:,}: {error}") from None
        line_of[name] = number
        texts.append(text)
    if not texts:
        raise ValueError("it is empty")
    return Texts(texts, list(line_of), path)


def _record(line: str) -> tuple[str, str]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON, at column {error.colno}: each line holds one whole object") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object: each line holds one document")
    name = record.get("_id", record.get("id"))
    if isinstance(name, bool) or not isinstance(name, str | int):
        raise ValueError('it has no "_id" or "id" that is a string or a whole number')
    text = record.get("text", record.get("contents"))
    title = record.get("title") or ""
    if not (isinstance(text, str) and isinstance(title, str)):
        raise ValueError('it has no "text" or "contents" that is a string, or its "title" is no string')
    return str(name), f"{title} {text}" if title else text
