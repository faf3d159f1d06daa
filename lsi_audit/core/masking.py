"""Only what is known to be harmless is written of a command or an option. Anything else may be a secret.

What is hidden where it was given is also masked wherever its text turns up again, as in a subject's error.
"""

import os
import re
import shlex
import shutil
from typing import Any

MASK = "***"
SHORTEST = 4  # characters: a shorter value is hidden where it was given, but not looked for in other text
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
FLAG = re.compile(r"-[A-Za-z]|--[a-z]+(?:[-_][a-z]+|[A-Z][a-z]+)*\d{0,2}|--?")
SEPARATORS = re.compile(r"""[\s:/@=&?,;"']+""")  # between the parts of a URL, a header or a connection string

_hidden: set[str] = set()


def mask(text: str) -> str:
    for secret in sorted(_hidden, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def masked_value(value: Any) -> Any:
    """An option's value, which may be nested."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return [masked_value(item) for item in value]
    if isinstance(value, dict):
        return {str(key): masked_value(item) for key, item in value.items()}
    text = str(value)
    return text if NUMBER.fullmatch(text) or os.path.exists(text) else _hide(text)


def is_harmless(word: str) -> bool:
    """Whether that word of a command is a number, a flag, a path that exists or a program."""
    return bool(NUMBER.fullmatch(word) or FLAG.fullmatch(word) or os.path.exists(word) or shutil.which(word))


def masked_word(word: str) -> str:
    if is_harmless(word):
        return word
    flag, equals, value = word.partition("=")
    if equals and FLAG.fullmatch(flag):
        return f"{flag}={masked_value(value)}"
    if FLAG.fullmatch(word[:2]):  # as in -pSECRET
        _hide(word[2:])
    return _hide(word)


def masked_name(name: str) -> str:
    """A subject's name, which for a program is its command."""
    words = program_words(name)
    masked = [masked_word(word) for word in words]
    return name if masked == words else "cmd:" + shlex.join(masked)


def program_words(name: str) -> list[str]:
    if not name.startswith("cmd:"):
        return []
    try:
        return shlex.split(name.removeprefix("cmd:"))
    except ValueError:
        return name.removeprefix("cmd:").split()


def could_be(masked: str, word: str) -> bool:
    """Whether masking all or some of that word gives the masked one."""
    return bool(re.fullmatch(".*".join(map(re.escape, masked.split(MASK))), word, re.DOTALL))


def forget() -> None:
    """Before another audit in the same process, whose subject knows none of these."""
    _hidden.clear()


def _hide(text: str) -> str:
    """A program may quote only a part of what it was given, such as the password in a URL."""
    for part in (text, *SEPARATORS.split(text)):
        if len(part) >= SHORTEST and MASK not in part:
            _hidden.update((part, repr(part)[1:-1]))
    return MASK
