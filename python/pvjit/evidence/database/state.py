"""What a function can read and write apart from its arguments, which a record does not hold."""

import contextlib
import random
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from pvjit import _native
from pvjit.evidence.subjects import plain_function

MISSING = "<not defined>"


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def captured_by(function: FunctionType) -> list[Any]:
    contents = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            contents.append(cell.cell_contents)
    return contents


def random_state() -> bytes:
    # NumPy imports it on first use, which must not look like a draw.
    numpy_random = getattr(sys.modules.get("numpy"), "random", None)
    return _native.snapshot((hash(random.getstate()), numpy_random and numpy_random.get_state()))


class OutsideState:
    """The globals, defaults and cells of a function and its callees, as the import left them."""

    def __init__(self, function: FunctionType) -> None:
        self.namespace = function.__globals__
        self.functions = [function]
        self.names: set[str] = set()
        for each in self.functions:
            named = {name: self.namespace.get(name) for name in names_in(each.__code__)}
            self.names.update(name for name, value in named.items() if not plain_function(value))
            for callee in map(plain_function, [*named.values(), *captured_by(each)]):
                if callee and callee.__globals__ is self.namespace and callee not in self.functions:
                    self.functions.append(callee)
        self.imported = self.snapshots()

    def snapshots(self) -> dict[str, bytes]:
        parts = {f"the global {n}": self.namespace.get(n, MISSING) for n in sorted(self.names)}
        parts["a default or a closure"] = [captured_by(each) for each in self.functions]
        return {label: _native.snapshot(value) for label, value in parts.items()}

    def first_change(self) -> str | None:
        for label, now in self.snapshots().items():
            if _native.compare(self.imported[label], now)["difference"]:
                return label
        return None
