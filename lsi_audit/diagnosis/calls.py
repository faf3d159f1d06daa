"""What led up to a failure: the earlier calls that it needs, and the subject's own frames of an exception."""

import os
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from traceback import walk_tb
from typing import Any

import numpy as np

from lsi_audit.core.errors import AuditorError, SubjectFault, one_line, printable
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits
from lsi_audit.trial.answer import Call, numbers
from lsi_audit.trial.reader import judged_members, make
from lsi_audit.trial.trial import Trial, called

FRAMES = 6
TRIED = 6  # calls with the failing query, for each of which the model is fitted a few times
LISTED = 8  # earlier calls


def own_frames(fault: object) -> list[str]:
    """Where its code raised, the innermost last. The lines' text is left out, as it may hold a secret."""
    if not isinstance(fault, SubjectFault) or fault.__cause__ is None:
        return []
    frames = [
        (Path(frame.f_code.co_filename), line, frame.f_code.co_qualname)
        for frame, line in walk_tb(fault.__cause__.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("lsi_audit.")
    ]
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    own = [frame for frame in frames if not any(frame[0].is_relative_to(folder) for folder in libraries)]
    return [one_line(f"{_shown(path)}, line {line}, in {name}") for path, line, name in (own or frames)[-FRAMES:]]


def _shown(path: Path) -> str:
    """From the working directory if it lies there, and else without the folders of this machine."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else "/".join(path.parts[-2:])


def earlier_calls(trial: Trial, stage: Stage, query: Any) -> list[str]:
    """As Python, if that stage's answer to that query depends on what the model was asked before."""
    calls = trial.answer.calls
    asked = [
        at
        for at, call in enumerate(calls)
        if call.role == stage and call.number is not None and np.array_equal(trial.case.queries[call.number], query)
    ]
    for at in asked[:TRIED]:
        alone = _result(trial, [], calls[at])
        if _result(trial, calls[:at], calls[at]) != alone and _result(trial, [], calls[at]) == alone:
            needed = _fewest(trial, calls[:at], calls[at], alone)
            return list(_as_python(trial, needed, calls[at]))
    return []


def _fewest(trial: Trial, before: Sequence[Call], last: Call, alone: object) -> list[Call]:
    """Drop halves, then quarters and so on, as long as the last call still gets another answer than alone."""
    needed = list(before)
    width = len(needed)
    while width > (len(needed) > LISTED) * len(needed) // LISTED:
        for start in reversed(range(0, len(needed), width)):
            fewer = needed[:start] + needed[start + width :]
            if fewer and _result(trial, fewer, last) != alone:
                needed = fewer
        width //= 2
    return needed


def _result(trial: Trial, before: Sequence[Call], last: Call) -> object:
    """What a fresh model answers to the last call, to ten digits."""
    methods = judged_members(trial.fit(), trial.subject)[0]
    result: object = None
    for call in [*before, last]:
        try:
            value = called(make, call, methods[call.role])
            if call.n is None:
                result = [f"{x:.10g}" for x in np.ravel(numbers(call.role, value))]
            else:
                hits = Hits.of(0, call.n, value)
                result = hits.numbers.tolist(), [f"{x:.10g}" for x in hits.scores]
        except (SubjectFault, AuditorError):
            result = None
    return result


def _as_python(trial: Trial, needed: list[Call], last: Call) -> Iterator[str]:
    def line(call: Call) -> str:
        if call.number == last.number:
            query = "query"
        elif trial.case.files is not None:
            query = f"queries[{call.number}]"
        else:
            query = printable(repr(call.query.tolist() if hasattr(call.query, "tolist") else call.query), 80)
        return f"model.{call.role}({query})" if call.n is None else f"model.{call.role}({query}, {call.n})"

    yield f"model = fit({'texts' if trial.subject.input == 'texts' else 'A'}, {trial.case.k})"
    yield from map(line, needed[:LISTED])
    if len(needed) > LISTED:
        yield f"# and {len(needed) - LISTED} more calls"
    yield f"{line(last)}  # a fresh model answers this otherwise"
