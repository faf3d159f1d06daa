"""What can go wrong, by whose fault it is."""

from traceback import walk_tb

from lsi_audit.core.masking import mask
from lsi_audit.core.stages import Stage

# No code raises these on purpose, to turn input down.
ACCIDENTS = (LookupError, OverflowError, ZeroDivisionError, TypeError, AttributeError, NameError, RecursionError)
ARRAY_LIBRARIES = ("numpy", "pandas")


class UsageError(ValueError):
    """Wrong usage or unreadable input: exit 2."""


class AuditorError(Exception):
    """A fault in lsi-audit itself: exit 3, and never a finding."""


class SubjectFault(Exception):
    """Something that the subject did in place of answering."""

    stage: Stage | None = None  # the one that it was asked for


class Refusal(SubjectFault):
    """The subject raised, overflowed visibly, or stopped at the rank. A fault only on ordinary cases."""


class Malformed(SubjectFault):
    """The subject's answer has the wrong type or shape."""


class Unrecognised(Malformed):
    """It has none of our members. If no answer has, the subject needs a wrapper, which is wrong usage."""


class Broken(SubjectFault):
    """The subject crashed, hung, called exit or broke the protocol."""


class Unsupported(Exception):
    """The subject does not offer what a check needs, or the check does not apply to it."""


def printable(text: object, limit: int = 400) -> str:
    """Someone else's text as one bounded line, with secrets masked and control characters spelled out."""
    try:
        line = mask(str(text))
    except Exception:  # a subject's own __str__
        line = "(its text could not be made)"
    return one_line(line, limit)


def one_line(text: str, limit: int = 400) -> str:
    """The same for a name or for words of our own, which hold no secret, though they may match one."""
    if len(text) > limit:
        text = text[:limit] + "…"
    line = " ".join(text.split())
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def describe(error: BaseException) -> str:
    return printable(f"{type(error).__name__}: {printable(error)}")


def is_our_accident(error: BaseException) -> bool:
    """Whether an adapter or a reader of ours tripped while it handled arrays, inside a call to a subject.

    The first two frames are the guard and the line that makes the call. If there is no other, the subject is compiled
    code, or does not take our arguments.
    """
    packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_tb(error.__traceback__)]
    callers = [package for package in packages[2:] if package not in ARRAY_LIBRARIES]
    return isinstance(error, ACCIDENTS) and callers[-1:] == ["lsi_audit"]
