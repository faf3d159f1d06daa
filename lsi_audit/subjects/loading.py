"""A target says where a subject comes from, in a form that can be sent to a worker and loaded there."""

import inspect
import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache, partial, reduce
from importlib import import_module, machinery, util
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from uuid import uuid4

import cloudpickle

from lsi_audit.core.errors import UsageError, describe, one_line, printable
from lsi_audit.core.masking import masked_name
from lsi_audit.model.subject import CLAIMS, Subject
from lsi_audit.subjects.catalogue import ANY_ACCURACY, BUILT_IN
from lsi_audit.subjects.naming import command_words, location, shown_name, shown_path
from lsi_audit.subjects.program import Program


@dataclass(frozen=True)
class Target:
    source: str | bytes | Subject  # a name as on the command line, a pickle, or the subject itself
    label: str
    arguments: str  # how to name it in a replay command
    claims: Mapping[str, Any]
    options: Mapping[str, Any]
    name: str | None = None  # in place of its own
    home: str = field(default_factory=os.getcwd)
    token: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, subject: Subject | str, claims: Mapping[str, Any], options: Mapping[str, Any], isolated: bool) -> Self:
        if unknown := set(claims) - set(CLAIMS):
            raise UsageError(f"{min(unknown)!r} is not a claim; there are {', '.join(CLAIMS)}")
        if isinstance(subject, Subject):
            spec, stated = location(subject)
            arguments = command_words(spec, {**stated, **claims}, options)
            return cls(_pickled(subject) if isolated else subject, printable(subject.name), arguments, claims, options)
        if _is_estimator(subject):
            arguments = command_words("FILE.py:ESTIMATOR", claims, options)
            return cls(cloudpickle.dumps(subject), type(subject).__name__, arguments, claims, options)
        if not isinstance(subject, str):
            raise UsageError(f"a subject is a name or a Subject(name, fit), not a {type(subject).__name__}")
        if subject not in BUILT_IN and ":" not in subject:
            subject = one_line(subject.strip().partition(" ")[0])  # it may be a command without its prefix
            hint = "".join(f" Did you mean {name}?" for name in get_close_matches(subject, BUILT_IN, 1))
            raise UsageError(
                f"unknown subject {subject!r}.{hint} Give one of {', '.join(BUILT_IN)}, "
                'or module:name, path/file.py:name or "cmd:PROGRAM ARGS"'
            )
        return cls(subject, shown_name(subject), command_words(subject, claims, options), claims, options)

    def spellings(self, name: str) -> list[str]:
        """What a baseline may know that subject by: a command with nothing masked, or a file's whole path."""
        if self.name is not None or not isinstance(self.source, str):
            return [name]
        if self.source.startswith("cmd:"):
            return [self.source]
        where, _, member = self.source.rpartition(":")
        is_named_for_its_file = where.endswith(".py") and name == f"{shown_path(where, self.home)}:{member}"
        return [self.source, name] if is_named_for_its_file else [name]

    def load(self) -> Subject:
        os.chdir(self.home)  # an earlier subject in this process may have left it
        # This learns its secrets.
        command_words(self.source if isinstance(self.source, str) else "", {}, self.options)
        try:
            subject = replace(self._unclaimed(), **self.claims)
        except (UsageError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise UsageError(f"cannot load {self.label}: {describe(error)}") from None
        if subject.overlap is not None and subject.accuracy is None:
            subject = replace(subject, accuracy=ANY_ACCURACY)
        if subject.strict and isinstance(subject.fit, Program):
            raise UsageError("--strict is a contract on Python types, so a cmd: subject cannot claim it")
        if subject.input == "sparse" and isinstance(subject.fit, Program):
            raise UsageError("a cmd: subject gets its matrix as JSON rows, so its input cannot be sparse")
        return subject

    def files(self, subject: Subject) -> list[Path]:
        """Those that hold its own code: a program's scripts, or else the program; a module."""
        if isinstance(subject.fit, Program):
            named = [Path(word).absolute() for word in subject.fit.words if os.path.isfile(word)]
            return named[os.path.isfile(subject.fit.words[0]) and len(named) > 1 :]
        where = self.source.rpartition(":")[0] if isinstance(self.source, str) else ""
        module = sys.modules.get(where) or inspect.getmodule(getattr(subject.fit, "func", subject.fit))
        file = os.path.join(self.home, where) if where.endswith(".py") else getattr(module, "__file__", None)
        return [Path(file).resolve()] if file and os.path.isfile(file) else []

    def _unclaimed(self) -> Subject:
        source = self.source
        options = dict(self.options)
        if isinstance(source, str) and source in BUILT_IN:
            return _built_in(source, options)
        if isinstance(source, str) and source.startswith("cmd:"):
            return Subject(masked_name(source), Program(source.removeprefix("cmd:"), options))
        if isinstance(source, str):
            where, _, name = source.rpartition(":")
            found: Any = reduce(getattr, name.split("."), _module(where))
            shown = shown_path(where, self.home) if where.endswith(".py") else where
            if _is_estimator(found):
                return import_module("lsi_audit.subjects.estimators").subject(f"{shown}:{name}", found, options)
            subject = found if isinstance(found, Subject) else Subject(f"{shown}:{name}", found)
        else:
            subject = cloudpickle.loads(source) if isinstance(source, bytes) else source
        if _is_estimator(subject):
            return import_module("lsi_audit.subjects.estimators").subject(self.label, subject, options)
        _check_call(subject, options)
        if not options:
            return subject
        routes = {
            name: replace(route := subject.route(name), fit=partial(route.fit, **options)) for name in subject.routes
        }
        return replace(subject, fit=partial(subject.fit, **options), routes=routes)


def from_code(spec: str, call: bool = True) -> Any:
    """What file.py:name is. With `call`, a function stands for what it returns."""
    where, _, name = spec.rpartition(":")
    try:
        found: Any = reduce(getattr, name.split("."), _run_once(where))
        is_function = inspect.isroutine(found) or hasattr(found, "__wrapped__")
        return found() if call and is_function else found
    except (UsageError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise UsageError(f"cannot load {printable(spec)}: {describe(error)}") from None


def _is_estimator(found: Any) -> bool:
    return all(hasattr(found, name) for name in ("get_params", "set_params", "fit"))


def _built_in(name: str, options: dict[str, Any]) -> Subject:
    entry = BUILT_IN[name]
    module, factory = entry.factory.split(":")
    try:
        adapter = import_module(f"lsi_audit.subjects.{module}")
    except ModuleNotFoundError as error:
        package = "dask[array]" if entry.package == "dask" else entry.package
        command = shlex.join([sys.executable, "-m", "pip", "install", package])
        raise UsageError(f"{name} needs {entry.package} ({error}). Install it with: {command}") from None
    return getattr(adapter, factory)(name, options)


def _check_call(subject: Subject, options: dict[str, Any]) -> None:
    """A wrong signature or a misspelt option is wrong usage, and must not read as a numerical fault."""
    try:
        inspect.signature(subject.fit).bind("matrix", "k", **options)
    except TypeError as error:
        raise UsageError(f"{printable(subject.name)} cannot be called as fit(matrix, k, **options): {error}") from None
    except ValueError:
        pass  # compiled code may have no signature


def _module(where: str) -> ModuleType:
    """A module from the current directory or the environment, or a file that may import its neighbours."""
    if not where.endswith(".py"):
        sys.path.insert(0, os.getcwd())
        return import_module(where)
    path = Path(where).resolve()
    if not path.is_file():
        raise UsageError(f"there is no file {where}")
    sys.path.insert(0, str(path.parent))
    spec = util.spec_from_file_location(path.stem if path.stem not in sys.modules else f"_{path.stem}", path)
    assert spec and spec.loader  # noqa: PT018
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_run_once = cache(_module)


def _pickled(subject: Subject) -> bytes:
    """Code from a module that a worker could not import, such as some test modules, travels by value."""
    module = inspect.getmodule(subject.fit)
    if module and module.__name__ != "__main__" and not machinery.PathFinder.find_spec(module.__name__.split(".")[0]):
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(subject)
    except Exception as error:
        raise UsageError(
            f"{printable(subject.name)} cannot be sent to a worker process ({describe(error)}). "
            "Name it as 'module:name', or pass jobs=0 to run it here without isolation"
        ) from None
