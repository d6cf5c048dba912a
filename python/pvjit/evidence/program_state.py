"""The state of a user's modules, for harnesses whose two sides share no fork."""

import contextlib
import importlib
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from pvjit import _native


def seed_random_numbers() -> None:
    random.seed(0)
    with contextlib.suppress(ImportError):
        importlib.import_module("numpy.random").seed(0)


def modules_beside(module: ModuleType) -> Iterator[ModuleType]:
    """The module, and those from its folder that are not installed there."""
    folder = Path(module.__file__ or "").parent
    for each in list(sys.modules.values()):
        file = vars(each).get("__file__") if isinstance(each, ModuleType) else None
        if isinstance(file, str) and Path(file).is_relative_to(folder):
            inner = Path(file).relative_to(folder).parts
            if "site-packages" not in inner and each.__name__.partition(".")[0] != "pvjit":
                yield each


def variables_of(module: ModuleType) -> Iterator[tuple[str, object]]:
    for name, value in list(vars(module).items()):
        if not name.startswith("__"):
            yield f"{module.__name__}.{name}", value
        # A snapshot records a class by name only, so list its attributes separately.
        if isinstance(value, type) and value.__module__ == module.__name__:
            for key, member in list(vars(value).items()):
                if not key.startswith("__"):
                    yield f"{module.__name__}.{name}.{key}", member


class ProgramState:
    """A snapshot of each global and class attribute, with all that it refers to."""

    def __init__(self, module: ModuleType) -> None:
        self.snapshots = {
            name: _native.snapshot(value)
            for each in modules_beside(module)
            for name, value in variables_of(each)
        }

    def compare(self, other: "ProgramState", name: str, **leniency: Any) -> "_native.Agreement":
        absent = _native.snapshot("<not defined>")
        ours, theirs = (state.snapshots.get(name, absent) for state in (self, other))
        return _native.compare(ours, theirs, **leniency)

    def changes_since(self, earlier: "ProgramState") -> list[str]:
        names = earlier.snapshots | self.snapshots
        return [name for name in names if earlier.compare(self, name)["difference"]]
