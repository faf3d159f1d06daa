"""A subject in any language: a program that answers JSON requests on its standard streams."""

import shlex
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE, Popen, TimeoutExpired
from types import SimpleNamespace
from typing import Any

import msgspec
import numpy as np

from lsi_audit.core.case import Array
from lsi_audit.core.errors import Broken, UsageError, one_line, printable
from lsi_audit.core.masking import mask
from lsi_audit.model.hits import sizes
from lsi_audit.subjects.messages import Reply, Request
from lsi_audit.trial.weighting import text


class ProgramError(Exception):
    """The program replied with an error."""


class Program:
    """It is started on first use, without a shell, and again after it has broken the protocol."""

    remote = True

    def __init__(self, command: str, options: dict[str, Any]) -> None:
        self.words = shlex.split(command)
        self.options = options
        if not self.words or shutil.which(self.words[0]) is None:
            raise UsageError(f"cmd: there is no program {one_line(' '.join(self.words[:1]))!r} to run")
        self.process: Any = None
        self.complaints = bytearray()  # the end of its standard error

    def __call__(self, corpus: Array | list[str], k: int, counts: Array) -> SimpleNamespace:
        if isinstance(corpus, list):
            shape = (counts.shape[1], len(corpus))
            given = {"texts": corpus}
        else:
            shape = corpus.shape
            given = {"matrix": corpus.tolist()}
        queries: list[Any] = [text(query) for query in counts] if "texts" in given else counts.tolist()
        top = [sizes(i, len(queries), shape[1])[0] for i in range(len(queries))]
        request = Request(k=k, queries=queries, top=top, options=self.options, **given)  # type: ignore[arg-type]
        limit = 2**20 + 64 * (sum(shape) + len(queries)) * (2 * min(shape) + 2 * len(queries))
        reply = self._exchange(msgspec.json.encode(request) + b"\n", limit)
        if reply.error is not None:
            raise ProgramError(reply.error)
        u, s, vt, documents = (_floats(rows) for rows in (reply.u, reply.s, reply.vt, reply.documents))
        project, similarities = (_by_query(queries, rows) for rows in (reply.projections, reply.similarities))
        methods = {"project": project, "similarities": similarities, "search": _by_query(queries, reply.hits, top)}
        return SimpleNamespace(u=u, s=s, vt=vt, documents=documents, **methods)

    def greet(self, seconds: float, in_form: Callable[[Array], Any]) -> None:
        """A program that answers no request at all is wrong usage, and must not read as a numerical fault."""
        for shape in ((3, 2), (2, 3), (4, 4)):
            timer = threading.Timer(seconds, lambda: self.process and self.process.kill())
            timer.start()
            try:
                with suppress(ProgramError):
                    self(in_form(1 + np.eye(*shape)), 1, np.ones((1, shape[0])))
                return
            except Broken as error:
                problem = str(error).partition(" and no reply")[0]
                if timer.finished.is_set() or not timer.is_alive():
                    problem = f"it gave no reply in {seconds:.0f} s: does it flush its output?"
                    break
            finally:
                timer.cancel()
        complaint = mask(self.complaints.decode(errors="replace")).strip()[-600:]
        raise UsageError(f"cmd: the program answers no request: {problem}. Its standard error: {complaint or 'empty'}")

    def _exchange(self, request: bytes, limit: int) -> Reply:
        if self.process is None or self.process.poll() is not None:
            self._start()
        with suppress(BrokenPipeError):
            self.process.stdin.write(request)
            self.process.stdin.flush()
        line = self.process.stdout.readline(limit)
        try:
            return msgspec.json.decode(line, type=Reply)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            text = printable(line[:2000].decode(errors="replace"), 80)
            problem = f"it wrote more than {limit:,} bytes" if len(line) == limit else f"its reply is broken ({error})"
        with suppress(TimeoutExpired):
            self.process.wait(0 if line else 2)
        ended = self.process.poll()
        process = self.process
        self.process = None
        process.kill()
        self.listener.join(1)
        complaint = mask(self.complaints.decode(errors="replace"))
        complaint = next((x for x in complaint.splitlines()[::-1] if "error" in x.lower()), complaint[-300:])
        raise Broken(f"{problem}: {text}" if line else f"it ended with status {ended} and no reply: {complaint}")

    def _start(self) -> None:
        try:
            self.process = Popen(self.words, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        except OSError as error:
            raise Broken(f"it could not be started: {error.strerror}") from None
        self.complaints = bytearray()
        self.listener = threading.Thread(target=_keep_end, args=(self.process.stderr, self.complaints), daemon=True)
        self.listener.start()


def _keep_end(stream: Any, end: bytearray) -> None:
    while chunk := stream.read1():
        end[:] = (end + chunk)[-10_000:]


def _floats(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_floats(item) for item in value]
    return None if value is None else float(value)


def _by_query(queries: list[Any], rows: Any, top: list[int] | None = None) -> Callable[..., Any] | None:
    if rows is None:
        return None
    if len(rows) != len(queries):
        raise Broken(f"its reply has {len(rows)} rows for {len(queries)} queries")

    def key(query: Any, n: int) -> Any:
        return query if isinstance(query, str) else np.asarray(query).tobytes(), n

    asked = zip(queries, top or [0] * len(rows), rows, strict=True)
    answers = {key(query, n): _floats(row) for query, n, row in asked}
    return lambda query, n=0: answers[key(query, n)]
