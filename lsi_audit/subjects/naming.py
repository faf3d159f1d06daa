"""How a subject is named on the command line, so that a failure can print its replay command."""

import inspect
import json
import os
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from lsi_audit.subject import CLAIMS, Subject


def location(subject: Subject) -> tuple[str, dict[str, Any]]:
    """A name for the subject on the command line, and the claims that must be stated with it."""

    def place(module: Any) -> str:
        return module.__name__ if "." in module.__name__ else os.path.relpath(module.__file__)

    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if names.get("__file__") and (found := [name for name, value in list(names.items()) if value is subject]):
            return f"{place(module)}:{found[0]}", {}
    home, name = inspect.getmodule(subject.fit), getattr(subject.fit, "__qualname__", "<none>")
    features = subject.routes or subject.associate or subject.flip or subject.limited  # no option can state these
    if not getattr(home, "__file__", None) or "<" in name or features:
        return "FILE.py:SUBJECT", {}  # the user has to give it a name
    stated = {claim: getattr(subject, claim) for claim in CLAIMS}
    return f"{place(home)}:{name}", {claim: x for claim, x in stated.items() if x is not None and x is not False}


def command_words(spec: str, claims: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    words = [spec]
    for claim, value in claims.items():
        words += [f"--{claim.replace('_', '-')}", *([] if value is True else [str(value)])]
    for key, value in options.items():
        words += ["--option", f"{key}={json.dumps(value, default=repr)}"]
    return shlex.join(words)
