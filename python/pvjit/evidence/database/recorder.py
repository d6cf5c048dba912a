"""Runs a program in CPython and saves calls of its functions."""

import collections
import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from pvjit.evidence import kernels, subjects
from pvjit.evidence.database import records, state, values
from pvjit.evidence.errors import CouldNotRunError


@dataclasses.dataclass(frozen=True)
class Settings:
    file: Path
    entry: str
    out: Path
    max_calls: int
    max_bytes: int
    tolerance: dict[str, float]


class Spy:
    """Stands in for one function until it has seen enough calls."""

    def __init__(self, module: ModuleType, name: str, function: FunctionType, settings: Settings):
        self.name, self.function, self.settings = name, function, settings
        self.file = os.path.relpath(settings.file.resolve(), settings.out.resolve().parent)
        owner, _, self.attribute = name.rpartition(".")
        self.owner = getattr(module, owner) if owner else module
        self.original = vars(self.owner)[self.attribute]
        self.outside = state.OutsideState(function)
        self.seen = self.recorded = 0
        self.reached_limit = False
        self.skipped: collections.Counter[str] = collections.Counter()

    def install(self, save: Callable[[str], None]) -> None:
        @functools.wraps(self.function)
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            if self.seen < self.settings.max_calls:
                self.seen += 1
                return self.watch(args, kwargs, save)
            self.reached_limit = True
            # The rest of the run, deep recursion included, need not pay for a second frame.
            if vars(self.owner).get(self.attribute) is installed:
                setattr(self.owner, self.attribute, self.original)
            return self.function(*args, **kwargs)

        installed: Any = stand_in
        if isinstance(self.original, staticmethod | classmethod):
            installed = type(self.original)(stand_in)
        setattr(self.owner, self.attribute, installed)

    def encode(self, inputs: tuple[Any, ...]) -> dict[str, Any] | None:
        try:
            if changed := self.outside.first_change():
                raise values.UnrecordableError(f"it uses {changed}, which changed after the import")
            return values.encode(inputs)
        except values.UnrecordableError as error:
            self.skipped[str(error)] += 1
            return None

    def watch(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], save: Callable[[str], None]
    ) -> Any:
        try:
            bound = inspect.signature(self.function, follow_wrapped=False).bind(*args, **kwargs)
        except TypeError:
            self.skipped["the arguments do not fit the signature"] += 1
            before = None
        else:
            inputs = (*bound.args, *bound.kwargs.values())
            before = self.encode(inputs)
        if before is None:
            return self.function(*args, **kwargs)
        randomness = state.random_state()

        def finish(result: Any, error: Exception | None) -> None:
            if state.random_state() != randomness:
                self.skipped["it uses a global random generator"] += 1
            elif after := self.encode((result, *inputs)):
                line = records.Call(
                    file=self.file,
                    function=self.name,
                    keywords=list(bound.kwargs),
                    before=before,
                    after=after,
                    exception=records.describe_exception(error),
                    tolerance=self.settings.tolerance,
                    versions=records.current_versions(),
                ).to_line()
                if len(line) > self.settings.max_bytes:
                    self.skipped[f"larger than --max-bytes {self.settings.max_bytes}"] += 1
                else:
                    save(line)
                    self.recorded += 1

        try:
            result = self.function(*args, **kwargs)
        except Exception as error:
            finish(None, error)
            raise
        except SystemExit:
            self.skipped["it ended the program"] += 1
            raise
        finish(result, None)
        return result

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "recorded": self.recorded,
            "skipped": dict(self.skipped),
            "reached_limit": self.reached_limit,
        }


class Writer:
    """Writes each line at once, to survive a crash. An old file stays until the first line."""

    def __init__(self, path: Path) -> None:
        # The program may change its working folder.
        self.path = path.absolute()
        self.mode = "w"
        self.problem: str | None = None

    def save(self, line: str) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open(self.mode, encoding="utf-8") as file:
                file.write(line + "\n")
            self.mode = "a"
        except OSError as error:
            # Report it later. If it were raised here, the recorded program might catch it.
            self.problem = f"cannot write {self.path}: {error.strerror}"


def record(settings: Settings) -> dict[str, Any] | CouldNotRunError:
    """Runs in a worker process, since it does not restore the functions that it replaces."""
    writer = Writer(settings.out)
    try:
        module = subjects.load(settings.file)
        entry = subjects.find_function(module, settings.entry)
    except CouldNotRunError as error:
        return error
    if problem := subjects.binding_error(entry, ()):
        return CouldNotRunError(f"{settings.entry}() requires arguments ({problem})")
    # A stand-in for a kernel would lose its broadcasting, or its address.
    spies = {
        name: Spy(module, name, function, settings)
        for name, function in subjects.functions_in(module)
        if not kernels.function_of(vars(module).get(name))
    }
    for spy in spies.values():
        spy.install(writer.save)
    failure = None
    try:
        if settings.entry in spies:
            entry = getattr(spies[settings.entry].owner, spies[settings.entry].attribute)
        entry()
    except (Exception, SystemExit) as error:
        if not isinstance(error, SystemExit) or error.code:
            failure = subjects.describe(error)
    if writer.problem:
        return CouldNotRunError(writer.problem)
    return {"error": failure, "functions": [spy.summary() for spy in spies.values()]}
