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

    def __call__(self, corpus: Array | list[str], k: int, queries: list[Any], n: int | None = None) -> SimpleNamespace:
        """Each query is to get n hits; or by default one of the numbers that a check would ask for."""
        given: dict[str, Any]
        if isinstance(corpus, list):
            shape = sum(map(len, corpus)) + 1, len(corpus)  # no text has more terms than characters, or not many more
            given = {"texts": corpus, "queries": queries}
        else:
            shape = corpus.shape
            given = {"matrix": corpus.tolist(), "queries": [query.tolist() for query in queries]}
        top = [n or sizes(i, len(queries), shape[1])[0] for i in range(len(queries))]
        request = Request(k=k, top=top, options=self.options, **given)
        limit = 2**20 + 64 * (sum(shape) + len(queries)) * (2 * min(shape) + 2 * len(queries))
        reply = self._exchange(msgspec.json.encode(request) + b"\n", limit)
        if reply.error is not None:
            raise ProgramError(reply.error)
        return SimpleNamespace(
            u=_floats(reply.u),
            s=_floats(reply.s),
            vt=_floats(reply.vt),
            documents=_floats(reply.documents),
            project=_by_query(queries, reply.projections),
            similarities=_by_query(queries, reply.similarities),
            search=_by_query(queries, reply.hits, top),
            vectorize=_by_text(corpus, queries, reply) if isinstance(corpus, list) else None,
        )

    def greet(self, seconds: float, in_form: Callable[[Array], Any]) -> None:
        """A program that answers no request at all is wrong usage, and must not read as a numerical fault."""
        for shape in ((3, 2), (2, 3), (4, 4)):
            timer = threading.Timer(seconds, lambda: self.process and self.process.kill())
            timer.start()
            try:
                with suppress(ProgramError):
                    corpus = in_form(1 + np.eye(*shape))
                    self(corpus, 1, [corpus[0] if isinstance(corpus, list) else np.ones(shape[0])])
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


def _by_text(corpus: list[str], queries: list[str], reply: Reply) -> Callable[[list[str]], Any] | None:
    """The corpus gets the vectors that were decomposed, and any other texts get those of the queries."""
    from scipy.sparse import csc_array

    if reply.vectors is None:
        return None
    of_documents = reply.vectors
    of_queries = reply.query_vectors or []
    if (len(of_documents), len(of_queries)) != (len(corpus), len(queries)):
        raise Broken("its reply must have `vectors` for each text, and `query_vectors` for each query")
    terms = 1 + max((term for pairs in of_documents + of_queries for term, _ in pairs), default=0)
    by_query = dict(zip(queries, of_queries, strict=True))

    def vectorize(texts: list[str]) -> Any:
        vectors = of_documents if texts == corpus else [by_query[text] for text in texts]
        pairs = np.array([pair for vector in vectors for pair in vector]).reshape(-1, 2)
        columns = np.repeat(np.arange(len(vectors)), [len(vector) for vector in vectors])
        return csc_array((pairs[:, 1], (pairs[:, 0].astype(int), columns)), shape=(terms, len(vectors)))

    return vectorize
