"""Native speed for ordinary Python functions, with exactly CPython's behaviour."""

from __future__ import annotations

import functools
from types import FunctionType
from typing import TYPE_CHECKING, overload

from pvjit import _native
from pvjit._jit_function import JitFunction
from pvjit._native import CompileError, GuardRuntimeError
from pvjit._pandas import Engine

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, Unpack

    from pvjit._cfunc import CFunc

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


__all__ = [
    "CompileError",
    "GuardRuntimeError",
    "JitFunction",
    "cfunc",
    "guvectorize",
    "jit",
    "vectorize",
]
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
        decorator = functools.partial(_native.wrap, **options)
        vars(decorator)["__pandas_udf__"] = Engine
        return decorator
    return _native.wrap(function, **options)


vars(jit)["__pandas_udf__"] = Engine


def vectorize(
    signatures: Any = None, /, *, identity: Any = None, **options: Unpack[Options]
) -> Any:
    """Make a ufunc of a function on numbers.

    Use it as `@vectorize`, or as `@vectorize(["float64(float64, float64)"])` with the dtypes that
    it is for. `identity` starts a `reduce`, and the other options are those of `jit`.
    """
    from pvjit._signatures import parse_all
    from pvjit._ufuncs.elementwise import Elementwise

    is_bare = isinstance(signatures, FunctionType)
    parsed = [] if is_bare else parse_all(signatures)

    def decorate(function: Callable[..., Any]) -> Any:
        return Elementwise(function, parsed, identity, dict(options)).face()

    return decorate(signatures) if is_bare else decorate


def guvectorize(
    signatures: Any, layout: str | None = None, /, **options: Unpack[Options]
) -> Callable[[Callable[..., Any]], Any]:
    """Make a generalised ufunc of a function that writes its last arguments.

    Use it as `@guvectorize(["void(float64[:], int64, float64[:])"], "(n),()->(n)")`. With only the
    layout, each call has to give the outputs.
    """
    from pvjit._signatures import parse_all
    from pvjit._ufuncs.generalised import Generalised

    parsed = [] if layout is None else parse_all(signatures)
    return lambda function: Generalised(
        function, parsed, layout or signatures, dict(options)
    ).face()


def cfunc(signature: Any, /, **options: Unpack[Options]) -> Callable[[Callable[..., Any]], CFunc]:
    """Make a C function, as in `@cfunc("float64(float64)")`. It has `address`, `ctypes` and `cffi`.

    An exception goes to `sys.unraisablehook`, and the call then gives NaN or 0.
    """
    from pvjit._cfunc import CFunc
    from pvjit._signatures import parse

    parsed = parse(signature)
    return lambda function: CFunc(function, parsed, dict(options))
