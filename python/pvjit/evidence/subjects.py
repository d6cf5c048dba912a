"""Finds the functions in a user's file, and their arguments."""

import contextlib
import inspect
import os
import sys
import traceback
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from pvjit import JitFunction
from pvjit._loading import load_file
from pvjit.evidence import kernels
from pvjit.evidence.errors import CouldNotRunError

GROUND_TRUTH_FAILED = "Ground-truth execution failed: "
SAMPLES: dict[str, object] = {"bool": True, "int": 1, "float": 1.0, "complex": 1j}


def describe(error: BaseException) -> str:
    return traceback.format_exception_only(error)[-1].strip()


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keeps what users' code prints, from C too, out of a report on standard output."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def load(path: Path) -> ModuleType:
    try:
        with stdout_to_stderr():
            return load_file(path)
    except SyntaxError as error:
        place = f"{error.filename or path}" + (f", line {error.lineno}" if error.lineno else "")
        raise CouldNotRunError(f"{place}: {type(error).__name__}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == str(path.absolute())]
        if not lines:
            cause = error.strerror if isinstance(error, OSError) else describe(error)
            raise CouldNotRunError(f"cannot read {path}: {cause}") from None
        place = f"{path}, line {lines[-1]}"
        raise CouldNotRunError(f"{GROUND_TRUTH_FAILED}{place}: {describe(error)}") from None


def plain_function(value: object) -> FunctionType | None:
    if isinstance(value, staticmethod | classmethod):
        value = value.__func__
    if isinstance(value, JitFunction):
        value = value.py_func
    return kernels.function_of(value) or (value if isinstance(value, FunctionType) else None)


def functions_in(module: ModuleType) -> Iterator[tuple[str, FunctionType]]:
    """The functions and methods that the file itself defines."""
    for name, value in list(vars(module).items()):
        members = {name: value}
        if isinstance(value, type) and value.__module__ == module.__name__:
            members = {f"{name}.{key}": member for key, member in vars(value).items()}
        for label, member in members.items():
            function = plain_function(member)
            if function and function.__module__ == module.__name__:
                is_generated = "." in label and function.__code__.co_filename != module.__file__
                if not is_generated:
                    yield label, function


def find_function(module: ModuleType, name: str) -> FunctionType:
    defined = dict(functions_in(module))
    if function := defined.get(name) or plain_function(vars(module).get(name)):
        return function
    problem = "is not a Python function" if name in vars(module) else "is not defined"
    known = ", ".join(defined) or "none"
    raise CouldNotRunError(f"{name!r} {problem} in {module.__file__} (its functions: {known})")


def binding_error(function: Callable[..., Any], arguments: tuple[Any, ...]) -> str | None:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError as error:
        return str(error)
    return None


def evaluate_arguments(module: ModuleType, function: FunctionType, text: str) -> tuple[Any, ...]:
    """A tuple is the arguments, unless the function can only take it as one."""
    try:
        with stdout_to_stderr():
            value = eval(f"({text}\n)", dict(vars(module)))
    except (Exception, SystemExit) as error:
        raise CouldNotRunError(f"cannot evaluate --args: {describe(error)}") from None
    candidates = [value, (value,)] if isinstance(value, tuple) else [(value,)]
    for arguments in candidates:
        if not binding_error(function, arguments):
            return arguments
    problem = binding_error(function, candidates[0])
    raise CouldNotRunError(f"--args does not fit {function.__qualname__}(): {problem}")


def sample_of(annotation: Any) -> object:
    numpy = sys.modules.get("numpy")
    if numpy and typing.get_origin(annotation) is numpy.ndarray:
        shape, (scalar, *_) = (
            typing.get_args(each) or (None,) for each in typing.get_args(annotation)
        )
        if scalar in numpy.sctypeDict.values() and set(shape) == {int}:
            return numpy.ones((2,) * len(shape), scalar)
    if numpy and isinstance(annotation, type) and annotation in numpy.sctypeDict.values():
        return annotation(1)
    return SAMPLES.get(getattr(annotation, "__name__", str(annotation)), object())


def placeholders(function: FunctionType) -> tuple[list[object], dict[str, object]]:
    """Arguments to compile for: numbers and arrays where annotated, else objects."""
    positional: list[object] = []
    keywords: dict[str, object] = {}
    for each in inspect.signature(function, follow_wrapped=False).parameters.values():
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            sample = sample_of(each.annotation)
            if each.kind is each.KEYWORD_ONLY:
                keywords[each.name] = sample
            else:
                positional.append(sample)
    return positional, keywords
