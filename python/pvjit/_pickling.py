"""Pickles a jitted function by name, as its original is. Native code stays behind."""

import sys
from collections.abc import Callable
from typing import Any

from pvjit import _native


def rebuild(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    return _native.wrap(function, **options)


def reduce(jitted: "_native.JitFunction[..., Any]") -> str | tuple[Any, ...]:
    found: object = sys.modules.get(jitted.__module__)
    for name in jitted.__qualname__.split("."):
        found = getattr(found, name, None)
    if found is jitted:
        return jitted.__qualname__
    # As after `fast = jit(f)`, where the name still means the original.
    return rebuild, (
        jitted.py_func if not isinstance(found, _native.JitFunction) else found,
        jitted._options(),
    )
