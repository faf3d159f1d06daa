"""Secrets in a subject's options or command. Each is masked there, and wherever its text turns up again."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

MASK = "***"
SHORTEST = 4  # characters: a shorter secret is masked where it was given, but not looked for in other text
NAME = re.compile(
    r"(token|key|pass(word|wd|phrase)|secret|credential|(?<![a-z])(auth|authorization|pass|pwd?|cookie|sig))s?(?![a-z])"
    r"(?<!max.tokens)(?<!num.tokens)"
)
INSIDE = re.compile(
    r"(?<=://)(?P<credentials>[^/\s]+|[^/\s:]+:\S+)(?=@)"
    r"|(?P<prefixed>\b(?:sk-|ghp_|github_pat_|glpat-|hf_|xox[a-z]-|AKIA|eyJ)[\w.-]{12,})"
    r"|\b(?:Bearer|Basic) (?P<scheme>\S+)"
)
ASSIGNED = re.compile(r"""([\w.-]+)["']?(?: ?= ?+|: ?+)["']?+(?!//|Bearer |Basic )""")

_known: set[str] = set()


def mask(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def masked_value(name: str, value: Any) -> Any:
    """An option's value, which may be nested."""
    if _secret_name(name) and value is not None and not isinstance(value, bool):
        return _hide(value)
    if isinstance(value, dict):
        return {key: masked_value(str(key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        words = all(isinstance(item, str) for item in value)
        return masked_words(value) if words else [masked_value(name, item) for item in value]
    return _masked_text(value) if isinstance(value, str) else value


def masked_words(words: Sequence[str]) -> list[str]:
    """A command's words: `--token X`, `--token=X`, `TOKEN=X`, a header, or a URL's credentials."""
    found = []
    for before, word in zip(["", *words], words, strict=False):
        flagged = re.fullmatch(r"[\w-]+", before) and _secret_name(before) and not word.startswith("--")
        login = before in ("-u", "--user") and ":" in word and _hide(word.partition(":")[2])
        found.append(_hide(word) if flagged or login else _masked_text(word))
    return found


def masked_name(name: str) -> str:
    words = program_words(name)
    return name if (masked := masked_words(words)) == words else "cmd:" + shlex.join(masked)


def program_words(name: str) -> list[str]:
    if not name.startswith("cmd:"):
        return []
    try:
        return shlex.split(name.removeprefix("cmd:"))
    except ValueError:
        return name.removeprefix("cmd:").split()


def _masked_text(text: str) -> str:
    def inside(match: re.Match[str]) -> str:
        secret = match[match.lastgroup or 0]
        _hide(secret.partition(":")[2])  # the password by itself
        return match[0].replace(secret, _hide(secret))

    text = INSIDE.sub(inside, text)
    for match in reversed(list(ASSIGNED.finditer(text))):
        if _secret_name(match[1]):
            # A word that is one assignment ends with its value. Inside a URL or a script, a value ends sooner.
            rest = text[match.end() :]
            value = rest if re.fullmatch(r"-*", text[: match.start()]) else re.split(r"""[\s&"']""", rest)[0]
            text = text[: match.end()] + _hide(value) + rest[len(value) :]
    return text


def _secret_name(name: str) -> bool:
    return bool(NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _hide(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _hide(item)
    elif len(text := str(value)) >= SHORTEST:
        _known.update((text, repr(text)[1:-1]))
    return MASK
