"""How a subject is named: in a replay command, and in a baseline."""

import inspect
import json
import os
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lsi_audit.core.errors import one_line
from lsi_audit.core.masking import MASK, could_be, masked_name, masked_value, program_words
from lsi_audit.model.subject import CLAIMS, Subject
from lsi_audit.subjects.catalogue import BUILT_IN


def location(subject: Subject) -> tuple[str, dict[str, Any]]:
    """A name for the subject on the command line, and the claims that must be stated with it."""

    def place(module: Any) -> str:
        return module.__name__ if "." in module.__name__ else os.path.relpath(module.__file__)

    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if names.get("__file__") and (found := [name for name, value in list(names.items()) if value is subject]):
            return f"{place(module)}:{found[0]}", {}
    home = inspect.getmodule(subject.fit)
    name = getattr(subject.fit, "__qualname__", "<none>")
    # No option can state these.
    features = any(
        [subject.routes, subject.associate, subject.flip, subject.limited, subject.reload, callable(subject.weighting)]
    )
    if not getattr(home, "__file__", None) or "<" in name or features:
        return "FILE.py:SUBJECT", {}  # the user has to give it a name
    stated = {claim: getattr(subject, claim) for claim in CLAIMS}
    return f"{place(home)}:{name}", {claim: x for claim, x in stated.items() if x != getattr(Subject, claim)}


def shown_options(spec: object, options: Mapping[str, Any]) -> dict[str, Any]:
    """A built-in's options go to a library that takes no secret."""
    if isinstance(spec, str) and spec in BUILT_IN:
        return dict(options)
    return {key: masked_value(value) for key, value in options.items()}


def command_words(spec: str, claims: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    words = [masked_name(spec)]
    for claim, value in claims.items():
        words.append(f"--{claim.replace('_', '-')}")
        if value is not True:
            words.append(str(value))
    for key, value in shown_options(spec, options).items():
        words += ["--option", f"{key}={json.dumps(value, default=repr)}"]
    return shlex.join(words)


def recorded_name(name: str, recorded: Iterable[str], baseline: Path) -> str | None:
    """The same subject among those of a baseline, whose paths may start here, at the baseline or above it.

    `name` is not masked. A recorded one may be, in any part, so the one that shows the most is tried first.
    """
    wanted = _identity(name, Path.cwd())
    candidates = sorted(recorded, key=lambda other: (other != name, other.count(MASK), -len(other)))
    for folder in [Path.cwd(), *baseline.resolve().parents]:
        for other in candidates:
            words = _identity(other, folder)
            if len(words) == len(wanted) and all(map(could_be, words, wanted)):
                return other
    # A long name is recorded cut short.
    return next((other for other in candidates if other in (shown_name(name), _cut(name))), None)


def shown_name(name: str) -> str:
    return _cut(masked_name(name))


def shown_path(file: str, home: str) -> str:
    """From `home`. One that lies elsewhere goes by its folder and name, which stay the same on another machine."""
    path = Path(home, file).resolve()
    if path.is_relative_to(Path(home).resolve()):
        return os.path.relpath(path, Path(home).resolve())
    return str(Path(path.parent.name, path.name))


def _cut(name: str) -> str:
    return one_line(name, 200)


def _identity(name: str, folder: Path) -> list[str]:
    """With each file that it names resolved."""

    def resolved(word: str, *files: str) -> str:
        return next((os.path.realpath(folder / file) for file in files if os.path.isfile(folder / file)), word)

    if words := program_words(name):
        return [resolved(word, word) for word in words]
    where, _, member = name.rpartition(":")
    module = where.replace(".", "/")
    return [resolved(where, where, f"{module}.py", f"{module}/__init__.py"), member]
