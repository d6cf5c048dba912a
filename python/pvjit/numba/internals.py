"""Stands in for the modules of Numba's compiler. A library that imports them for a few of its
functions can then be imported, and only those functions fail."""

from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGES = ("numba.core.", "numba.cpython.", "numba.np.")


def refusal(message: str) -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> None:
        raise NotImplementedError(message)

    return refuse


class Internals(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return refusal(f"{self.__name__}.{name} is part of Numba's compiler. Use plain Python")


class Importer:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        return (
            ModuleSpec(name, loader, is_package=True) if f"{name}.".startswith(PACKAGES) else None
        )

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Internals(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """It has no code."""
