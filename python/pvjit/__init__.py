"""Native speed for ordinary Python functions, with exactly CPython's behaviour."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, overload

from pvjit import _native
from pvjit._jit_function import JitFunction
from pvjit._native import CompileError, GuardRuntimeError

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, Unpack

    P = ParamSpec("P")
    R = TypeVar("R")

    class Options(TypedDict, total=False):
        mode: Literal["auto", "compile", "interpret"]
        max_specializations: int
        fallback: bool
        verify: Literal["off", "first", "always"]
        cache: bool
        threads: int | None
        nogil: bool
        inject_fault: str | None
        emit: str | None
        _exit_period: int
        _learns: bool
        _skip_passes: str
        _skip_functions: str
        _eager: bool


__all__ = ["CompileError", "GuardRuntimeError", "JitFunction", "jit"]
__version__: str = _native.build_info()["version"]


@overload
def jit(function: Callable[P, R], /, **options: Unpack[Options]) -> JitFunction[P, R]: ...
@overload
def jit(**options: Unpack[Options]) -> Callable[[Callable[P, R]], JitFunction[P, R]]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function, and what it calls, when it is first called.

    Use it as `@jit`, as `@jit(...)` with options, or as `jit(function, ...)`.

    mode: "auto" uses CPython where it must, "compile" raises CompileError instead, and
        "interpret" never compiles.
    max_specializations: the most versions to compile for different kinds of arguments (8).
    fallback: if False, a call that no version accepts raises GuardRuntimeError.
    verify: "first" runs the oracle on each version's first call, and "always" on every call.
    nogil: lets a loop release the GIL while it writes arrays that other threads can reach.
    """
    if function is None:
        return functools.partial(_native.wrap, **options)
    return _native.wrap(function, **options)
