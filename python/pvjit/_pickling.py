"""Pickles a jitted function by name where another process can find it, and else by value. Native
code stays behind, or is found again in the disk cache."""

import io
import pickle
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from pvjit import _native


class ByValue(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps one memo for all that a function reaches, which may include the function."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, _native.JitFunction) and not is_importable(value):
            return rebuild, (value.py_func, value._options())
        return super().reducer_override(value)


def look_up(module: str, name: str) -> object:
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def is_importable(jitted: "_native.JitFunction[..., Any]") -> bool:
    return (
        jitted.__module__ != "__main__"
        and look_up(jitted.__module__, jitted.__qualname__) is jitted
    )


def by_value(jitted: "_native.JitFunction[..., Any]") -> bytes:
    buffer = io.BytesIO()
    ByValue(buffer).dump(jitted)
    return buffer.getvalue()


def rebuild(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    return _native.wrap(function, **options)


def from_main(name: str, file: str, pickled: bytes) -> object:
    """Only a worker that `multiprocessing` started has the program's `__main__`."""
    found = look_up("__main__", name)
    if isinstance(found, _native.JitFunction) and found.py_func.__code__.co_filename == file:
        return found
    return pickle.loads(pickled)


def reduce(jitted: "_native.JitFunction[..., Any]") -> str | tuple[Any, ...]:
    name = jitted.__qualname__
    found = look_up(jitted.__module__, name)
    if is_importable(jitted):
        return name
    if found is jitted:
        try:
            return from_main, (name, jitted.py_func.__code__.co_filename, by_value(jitted))
        except (pickle.PicklingError, TypeError):
            # It uses a global such as a lock, so only a worker that has it by name can run it.
            return name
    # As after `fast = jit(f)`, where the name still means the original.
    if getattr(found, "py_func", found) is jitted.py_func:
        return rebuild, (found, jitted._options())
    return pickle.loads, (by_value(jitted),)
