"""Inside a worker: end the process if the subject takes too long, and leave word of what it was doing."""

import faulthandler
import gc
import os
import resource
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_journal: int | None = None  # stays None outside a worker, where nothing is timed
_activity, _written, _seconds = "", "", 0.0


def install(journal: str, parent: int) -> None:
    """Give this process a group of its own, silence it, and tie its life to the auditor's."""
    global _journal
    os.setsid()
    gc.set_threshold(50_000)  # arrays make no cycles
    _journal = os.open(journal, os.O_WRONLY | os.O_APPEND)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def begin(activity: str, seconds: float) -> None:
    global _activity, _seconds
    _activity, _seconds = activity, seconds


@contextmanager
def timed() -> Iterator[None]:
    """faulthandler's timer is a C thread, so it also fires in compiled code that holds the GIL."""
    global _written
    if _journal is None:
        yield
        return
    if _written != _activity:
        os.ftruncate(_journal, 0)
        os.write(_journal, f"{(_written := _activity)}\n".encode())
    faulthandler.dump_traceback_later(_seconds, exit=True, file=_journal)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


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


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)
