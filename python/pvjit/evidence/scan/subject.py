"""A function under scan, and the fast version that it is compared with."""

import dataclasses
import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pvjit
from pvjit.evidence import kernels, subjects
from pvjit.evidence.errors import CouldNotRunError
from pvjit.evidence.scan import tuning

Arguments = tuple[Any, ...]

PLAIN_DEFAULTS = (type(None), bool, int, float, complex, str, bytes)


@dataclasses.dataclass(frozen=True)
class Subject:
    """Only names, so that a fresh process can load it."""

    file: Path
    function: str
    inject_fault: str | None = None
    candidate: str | None = None

    def load(self) -> tuple[FunctionType, Callable[..., Any]]:
        # The candidate may be one of the file's own kernels.
        module = load_module(self.file, keeps_numba=bool(self.candidate))
        function = subjects.find_function(module, self.function)
        if self.candidate:
            return function, load_candidate(self.candidate)
        return function, pvjit.jit(
            function,
            _learns=False,
            max_specializations=tuning.MAX_SPECIALIZATIONS,
            cache=False,
            inject_fault=self.inject_fault,
        )


def load_module(file: Path, *, keeps_numba: bool = False) -> ModuleType:
    sys.dont_write_bytecode = True
    module = subjects.load(file)
    kernels.unwrap(module, for_callers=not keeps_numba)
    return module


def load_candidate(reference: str) -> Callable[..., Any]:
    place, _, name = reference.rpartition(":")
    if not place or not name:
        raise CouldNotRunError(f"a candidate is written MODULE:NAME, not {reference!r}")
    # `python -m pvjit` has the current folder on its path, and `pvjit` does not.
    sys.path.append(str(Path.cwd()))
    try:
        candidate: object = functools.reduce(
            getattr, name.split("."), importlib.import_module(place)
        )
    except (Exception, SystemExit) as error:
        raise CouldNotRunError(f"cannot load {reference}: {subjects.describe(error)}") from None
    if not callable(candidate):
        raise CouldNotRunError(f"the candidate {reference} is not callable")
    return candidate


def parameters(function: FunctionType) -> list[inspect.Parameter]:
    return list(inspect.signature(function, follow_wrapped=False).parameters.values())


def keywords(function: FunctionType) -> list[str]:
    """An input is one tuple, which ends with the values of these keyword-only parameters."""
    return [
        each.name
        for each in parameters(function)
        if each.kind is each.KEYWORD_ONLY
        and (each.default is each.empty or type(each.default) in PLAIN_DEFAULTS)
    ]


def split(arguments: Arguments, names: list[str]) -> tuple[Arguments, dict[str, Any]]:
    count = len(arguments) - len(names)
    return arguments[:count], dict(zip(names, arguments[count:], strict=True))
