"""What can go wrong, by whose fault it is."""

from lsi_audit.core.masking import mask


class UsageError(ValueError):
    """Wrong usage or unreadable input: exit 2."""


class Refusal(Exception):
    """The subject raised, overflowed visibly, or stopped at the rank. A fault only on ordinary cases."""


class Malformed(Exception):
    """The subject's answer has the wrong type or shape."""


class Broken(Exception):
    """The subject crashed, hung, called exit or broke the protocol."""


class Unsupported(Exception):
    """The subject does not offer, or does not owe, what a check needs."""


def printable(text: object, limit: int = 400) -> str:
    """Someone else's text as one bounded line, with secrets masked and control characters spelled out."""
    try:
        line = mask(str(text))
    except Exception:  # a subject's own __str__
        line = "(its text could not be made)"
    line = " ".join((line if len(line) <= limit else line[:limit] + "…").split())
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def describe(error: BaseException) -> str:
    return printable(f"{type(error).__name__}: {printable(error)}")
