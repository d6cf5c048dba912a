"""There is never a GPU, so a library that can do without one takes its path for the CPU."""

from typing import Any

from pvjit.numba.internals import refusal


def is_available() -> bool:
    return False


def jit(function: Any = None, /, **_: Any) -> Any:
    if not callable(function):
        return jit
    return refusal(f"{function.__name__}() is for a GPU, which pvjit does not use")
