"""The part of Numba's extension API that has a meaning for plain Python."""

import dis
import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from pvjit import _native
from pvjit.numba.internals import refusal
from pvjit.numba.types import typeof

is_jitted = _native.is_jitted
# What a body of `pass`, or of a docstring alone, is made of.
IDLE_INSTRUCTIONS = {
    "RESUME",
    "NOP",
    "LOAD_CONST",
    "LOAD_COMMON_CONSTANT",
    "RETURN_CONST",
    "RETURN_VALUE",
}


def register_jitable(function: Any = None, /, **_: Any) -> Any:
    """Compiled code can call any function."""
    return function or register_jitable


def is_stub(function: Any) -> bool:
    if not isinstance(function, FunctionType):
        return False
    names = {each.opname for each in dis.get_instructions(function)}
    return names <= IDLE_INSTRUCTIONS or "NotImplementedError" in function.__code__.co_names


def overload(target: Any, **_: Any) -> Callable[[Any], Any]:
    """A function that works in CPython stays as it is. One that is only a stub is replaced, in its
    module, by the implementations that are chosen for its arguments' types."""

    def decorate(choose: Callable[..., Any]) -> Any:
        @functools.cache
        def implementation(types: tuple[Any, ...], named: tuple[tuple[str, Any], ...]) -> Any:
            if (chosen := choose(*types, **dict(named))) is None:
                raise TypeError(f"{target.__name__}() has no implementation for {types}")
            return chosen

        def dispatch(*args: Any, **kwargs: Any) -> Any:
            named = tuple((name, typeof(value)) for name, value in kwargs.items())
            return implementation(tuple(map(typeof, args)), named)(*args, **kwargs)

        if is_stub(target):
            target.__globals__[target.__name__] = functools.wraps(target)(dispatch)
        return choose

    return decorate


def intrinsic(function: Any = None, /, **_: Any) -> Any:
    """It fails only when it is called, so that the rest of its library can be used."""
    if function is None:
        return intrinsic
    return refusal(
        f"{function.__name__}() writes LLVM code for Numba. Replace it by a Python function"
    )
