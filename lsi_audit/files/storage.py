"""Versioned JSON records, written whole or not at all."""

import os
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec

from lsi_audit.core.errors import UsageError, printable


def load[T: msgspec.Struct](path: Path, kind: type[T]) -> T:
    """The record in a file. The defaults of its type are the format's name and its newest version."""
    defaults = {field.name: field.default for field in msgspec.structs.fields(kind)}
    name = defaults["format"].removeprefix("lsi-audit-")
    newest = defaults["version"]
    try:
        content = msgspec.json.decode(path.read_text(encoding="utf-8-sig"))
        if not isinstance(content, dict) or content.get("format") != f"lsi-audit-{name}":
            raise ValueError(f'it lacks "format": "lsi-audit-{name}"')
        if isinstance(version := content.get("version"), int) and version > newest:
            raise ValueError(f"its format version is {version}, newer than {newest}: upgrade lsi-audit")
        if version is None:
            raise ValueError("it has no version")
        return msgspec.convert(content, kind)
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        cause = error.strerror if isinstance(error, OSError) else printable(error)
        raise UsageError(f"cannot read the {name} {path}: {cause}") from None


def dumps(record: Any) -> str:
    """Indented JSON that keeps each flat list on one line, so that a matrix looks like one."""

    def layout(value: Any, indent: str) -> str:
        inner = indent + " "
        if isinstance(value, dict) and value:
            lines = [f"{layout(key, inner)}: {layout(item, inner)}" for key, item in value.items()]
            ends = "{}"
        elif isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple | dict):
            lines = [layout(item, inner) for item in value]
            ends = "[]"
        else:
            return msgspec.json.encode(value).decode()
        return f"{ends[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{ends[1]}"

    return layout(msgspec.to_builtins(record, enc_hook=lambda number: number.item()), "") + "\n"


def write(files: dict[Path, str]) -> None:
    """Write every file beside its place, and only then move them all in."""
    drafts = {path: path.resolve().with_name(f".{uuid4().hex}.tmp") for path in files}
    try:
        for path, draft in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("w", encoding="utf-8") as stream:
                if path.exists():
                    shutil.copymode(path, draft)
                stream.write(files[path])
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            if os.path.exists(draft):
                draft.unlink()


def check_ours(directory: Path, names: list[str], mark: str) -> None:
    """Refuse, before any work is done, to replace a file that does not carry our mark near its start."""
    nearest = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write to {directory}: {nearest} is not a writable directory")
    for path in (directory / name for name in names):
        if path.exists() and not _is_ours(path, mark):
            raise UsageError(f"{path} was not written by lsi-audit and would be replaced: choose another --out")


def withdraw(directory: Path, names: list[str], mark: str) -> None:
    """Remove an earlier run's files, so that a run which ends early cannot leave them standing as its own."""
    for path in (directory / name for name in names):
        try:
            if _is_ours(path, mark):
                path.unlink()
        except OSError as error:
            raise UsageError(f"cannot replace {path}: {error.strerror}") from None


def _is_ours(path: Path, mark: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return mark.encode() in stream.read(400)
