"""Inside a worker: end the process if the subject takes too long, and leave word of what it was doing."""

import faulthandler
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_journal: int | None = None  # stays None outside a worker, where nothing is timed
_seconds = 0.0


def install(journal: str, parent: int) -> None:
    """Give this process a group of its own, silence it, and tie its life to the auditor's."""
    global _journal
    os.setsid()
    _journal = os.open(journal, os.O_WRONLY | os.O_APPEND)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def begin(activity: str, seconds: float) -> None:
    global _seconds
    _seconds = seconds
    if _journal is not None:
        os.ftruncate(_journal, 0)
        os.write(_journal, f"{activity}\n".encode())


@contextmanager
def timed() -> Iterator[None]:
    """faulthandler's timer is a C thread, so it also fires in compiled code that holds the GIL."""
    if _journal is None:
        yield
        return
    faulthandler.dump_traceback_later(_seconds, exit=True, file=_journal)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)
