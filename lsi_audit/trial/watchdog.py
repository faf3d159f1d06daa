"""Inside a worker: leave word of what the subject is doing and of its deadline, which the auditor enforces."""

import gc
import os
import resource
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import mmap
from multiprocessing.connection import Connection
from subprocess import Popen
from typing import NamedTuple

from lsi_audit.core.stages import Stage

# A journal holds the deadline, or 0, and the seconds allowed; then the place of the stage; and then the activity.
CLOCK = struct.Struct("dd")
STAGE_AT = CLOCK.size
ACTIVITY_AT = STAGE_AT + 1
SIZE = 4096


class Entry(NamedTuple):
    """What a worker last did."""

    activity: str
    stage: Stage
    overdue: float | None  # the seconds that it was allowed, if it is past them


_journal: mmap | None = None  # stays None outside a worker, where nothing is timed
_guard: Popen[bytes] | None = None
_activity = ""
_written = ""
_seconds = 0.0
_timed = 0.0


def install(journal: str, lifeline: Connection) -> None:
    """Give this process a group of its own, silence it, and tie its life to the auditor's."""
    global _journal, _guard
    os.setsid()
    gc.set_threshold(50_000)  # arrays make no cycles
    with open(journal, "w+b") as file:
        file.truncate(SIZE)
        _journal = mmap(file.fileno(), SIZE)  # as it is written for every call, which must cost no system call
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    # Only the auditor holds the pipe's other end, so its death ends the `read`. A thread of ours could not act on
    # that while the subject holds the GIL.
    _guard = Popen("read _; kill -s KILL 0", shell=True, stdin=lifeline.fileno(), cwd="/")


def begin(activity: str, seconds: float) -> None:
    global _activity, _seconds
    _activity = activity
    _seconds = seconds


@contextmanager
def timed() -> Iterator[None]:
    """Another process watches the clock, so it also stops compiled code that holds the GIL."""
    global _written, _timed
    start = time.monotonic()
    if _journal is not None:
        if _written != _activity:
            _written = _activity
            line = f"{_activity}\n".encode()[: SIZE - ACTIVITY_AT]
            _journal[ACTIVITY_AT : ACTIVITY_AT + len(line)] = line
        _journal[:ACTIVITY_AT] = CLOCK.pack(start + _seconds, _seconds) + bytes([Stage.FIT.place])
    try:
        yield
    finally:
        _timed += time.monotonic() - start
        if _journal is not None:
            _journal[:STAGE_AT] = CLOCK.pack(0, 0)


def seconds_timed() -> float:
    """All that the subject has taken so far in this process."""
    return _timed


def enter(stage: Stage) -> None:
    """Within a timed call, so that a crash or a hang is blamed on the right stage."""
    if _journal is not None:
        _journal[STAGE_AT] = stage.place


def read(journal: int) -> Entry:
    content = os.pread(journal, SIZE, 0).ljust(ACTIVITY_AT, b"\0")
    deadline, seconds = CLOCK.unpack_from(content)
    activity = content[ACTIVITY_AT:].partition(b"\n")[0].decode(errors="replace")
    return Entry(activity, list(Stage)[content[STAGE_AT]], seconds if 0 < deadline < time.monotonic() else None)


@contextmanager
def memory_limit(more: int) -> Iterator[None]:
    """Unless it is 0, asking for more than so many further bytes raises MemoryError, and harms no other process."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if more and before[0] == resource.RLIM_INFINITY:
        import psutil

        resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().vms + more, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
