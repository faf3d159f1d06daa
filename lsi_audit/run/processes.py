"""Worker processes that a subject may kill, hang or flood without harm to the audit.

Each lane is a pool of one process, so a death is pinned on the task that caused it and costs no other.
"""

import os
import re
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from queue import SimpleQueue
from typing import Any, Self

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor
from loky.process_executor import TerminatedWorkerError

from lsi_audit.core.errors import AuditorError
from lsi_audit.run import tasks
from lsi_audit.trial import watchdog

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would quietly replace a worker that has grown by 300 MB, and we would then watch the wrong process.
NO_RESTART = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# So that glibc does not hand each freed array back to the system, to be faulted in again.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


class Died(Exception):
    """A worker did, during that activity."""

    def __init__(self, last: watchdog.Entry, how: str, killed: bool = False) -> None:
        super().__init__(how)
        self.during = last.activity
        self.stage = last.stage
        self.hung = last.overdue is not None
        self.killed = killed  # by the system, as when memory runs out


@dataclass
class SecondTry:
    """One pause of the machine looks like a hang. So the first hang is tried again, and counts only if it recurs.

    A second one counts at once, or a subject that hangs now and then would never be caught.
    """

    place: str
    stalls: list[str]  # gets the place, if a hang did not recur
    spent: bool = False

    def after_a_hang[R](self, call: Callable[[], R]) -> R:
        try:
            return call()
        except Died as died:
            if self.spent or not died.hung:
                raise
        self.spent = True
        result = call()  # in a fresh worker, as the one that hung was ended
        self.stalls.append(self.place)
        return result


class Lane:
    """Runs tasks in this process: for a debugger, with no protection."""

    def call[R](self, task: Callable[..., R], *arguments: Any) -> R:
        return task(*arguments)

    def stop(self, for_good: bool = False) -> None:
        pass


class IsolatedLane(Lane):
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.journal = tempfile.NamedTemporaryFile("w+", prefix="lsi-audit-")  # noqa: SIM115
        self.lifeline, self.our_end = Pipe(duplex=False)  # nothing is ever sent
        self.lock = threading.Lock()
        self.executor: Any = None
        self.pid: int | None = None
        self.closed = False

    def call[R](self, task: Callable[..., R], *arguments: Any) -> R:
        with self.lock:
            if self.closed:
                raise CancelledError
            if self.executor is None:
                start = {"initializer": watchdog.install, "initargs": (self.journal.name, self.lifeline)}
                self.executor = ProcessPoolExecutor(1, env=self.environment, **start)
                self.pid = self.executor.submit(os.getpid).result()
            executor = self.executor
        try:
            future = executor.submit(task, *arguments)
            while not wait([future], timeout=0.2).done:
                self._bury()
            return future.result()
        except BrokenProcessPool as error:
            if self.closed:  # we ended it ourselves
                raise CancelledError from None
            self.stop()
            raise self._death(error) from None

    def stop(self, for_good: bool = False) -> None:
        """End the worker and all that it started. The next call starts a fresh one."""
        with self.lock:
            self.closed |= for_good
            self._kill_group()
            if self.executor is not None:
                self.executor.shutdown()
            self.executor = self.pid = None

    def _bury(self) -> None:
        """End a worker that is late, or dead: the pool learns that from a pipe, which its children may hold open."""
        late = watchdog.read(self.journal.fileno()).overdue is not None
        with self.lock, suppress(psutil.NoSuchProcess):
            if self.pid is not None and (late or psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE):
                self._kill_group()

    def _kill_group(self) -> None:
        if self.pid is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)

    def _death(self, error: BrokenProcessPool) -> Exception:
        last = watchdog.read(self.journal.fileno())
        if last.overdue is not None:
            return Died(last, f"it hung: no answer within {last.overdue:.3g} seconds; --timeout sets that limit")
        if not isinstance(error, TerminatedWorkerError):  # a task or its result could not be unpickled
            return AuditorError(str(error))
        # loky gives the exit code in its message alone.
        code = re.search(r"\{(.*?)\}", str(error))
        how = code[1] if code else "for an unknown reason"
        return Died(last, f"its process ended: {how}", killed=how == "SIGKILL(-9)")


class Workers:
    """`jobs` lanes; 0 means one lane without isolation.

    BLAS gets one thread unless `threaded`, so that its rounding does not depend on the number of cores.
    """

    def __init__(self, jobs: int, threaded: bool = False) -> None:
        environment = NO_RESTART | KEEP_MEMORY | ({} if threaded else ONE_THREAD)
        self.lanes: list[Lane] = [IsolatedLane(environment) for _ in range(jobs)] or [Lane()]
        self.threads = ThreadPoolExecutor(jobs) if jobs else None
        self.idle: SimpleQueue[Lane] = SimpleQueue()
        for lane in self.lanes:
            self.idle.put(lane)

    def map[T, R](self, work: Callable[[Lane, T], R], items: Iterable[T]) -> list[R]:
        def in_a_lane(item: T) -> R:
            lane = self.idle.get()
            try:
                return work(lane, item)
            finally:
                self.idle.put(lane)

        return list(self.threads.map(in_a_lane, items) if self.threads else map(in_a_lane, items))

    def side_by_side[R](self, work: Callable[..., R], *arguments: Iterable[Any]) -> list[R]:
        """For work that itself calls `map`, and would leave lanes idle."""
        if self.threads is None:
            return list(map(work, *arguments))
        callers = ThreadPoolExecutor(2 * len(self.lanes))
        try:
            return list(callers.map(work, *arguments))
        finally:  # after an interruption they end with the lanes
            callers.shutdown(wait=False, cancel_futures=True)

    def start(self) -> None:
        """Let the processes start and import the auditor while other work goes on."""
        for lane in self.lanes if self.threads else []:
            threading.Thread(target=_prepare, args=(lane,), daemon=True).start()

    def swap_a_lane(self, other: Self) -> None:
        """Take over one of theirs, with what it has imported. Both must be idle."""
        ours = self.idle.get()
        theirs = other.idle.get()
        self.lanes[self.lanes.index(ours)] = theirs
        other.lanes[other.lanes.index(theirs)] = ours
        self.idle.put(theirs)
        other.idle.put(ours)

    def refresh(self) -> None:
        """Forget the last subject, and whatever it did to the processes."""
        for lane in self.lanes:
            lane.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for lane in self.lanes:
            lane.stop(for_good=True)
        if self.threads:
            self.threads.shutdown(cancel_futures=True)


def _prepare(lane: Lane) -> None:
    with suppress(Exception):  # the first task will meet it again
        lane.call(tasks.solve_samples, "", 0, range(0))
