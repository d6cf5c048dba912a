"""Jits the functions and methods of some packages as their modules are imported."""

import contextlib
import importlib.machinery
import sys
from collections.abc import Sequence
from types import FunctionType, ModuleType, WrapperDescriptorType
from typing import Any

import pvjit


def replace(owner: object, name: str, value: object) -> None:
    """Bypasses a `__setattr__` in Python, which may refuse, but not one in C, such as ctypes'."""
    setters = (vars(each).get("__setattr__") for each in type(owner).__mro__)
    setter = next(each for each in setters if isinstance(each, WrapperDescriptorType))
    # An immutable class keeps its plain methods.
    with contextlib.suppress(TypeError, AttributeError):
        setter(owner, name, value)


class Jitter:
    """A finder for `sys.meta_path`."""

    def __init__(self, packages: Sequence[str]) -> None:
        self.packages = packages
        self.modules: set[str] = set()
        self.functions: dict[FunctionType, pvjit.JitFunction[..., Any]] = {}

    def covers(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{package}.") for package in self.packages)

    def install(self) -> None:
        for name, module in list(sys.modules.items()):
            if self.covers(name) and isinstance(module, ModuleType):
                self.jit_module(module)
        sys.meta_path.insert(0, self)

    def uninstall(self) -> None:
        sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if not self.covers(name):
            return None
        finders = (each for each in sys.meta_path if each is not self)
        spec = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        # Tests and their fixtures have pytest's own loader.
        if spec and spec.origin and type(spec.loader) is importlib.machinery.SourceFileLoader:
            spec.loader = Loader(name, spec.origin, self)
        return spec

    def jit_module(self, module: ModuleType) -> None:
        self.modules.add(module.__name__)
        self.jit_members(module, module.__name__, "")

    def jit_members(self, owner: object, module: str, prefix: str) -> None:
        for name, value in list(vars(owner).items()):
            # Not `isinstance`, which would make a lazy proxy load by asking for its `__class__`.
            if issubclass(type(value), type):
                if (value.__module__, value.__qualname__) == (module, prefix + name):
                    self.jit_members(value, module, f"{prefix}{name}.")
            elif (jitted := self.jitted(value, module)) is not value:
                replace(owner, name, jitted)

    def jitted(self, value: Any, module: str) -> Any:
        if type(value) is staticmethod or type(value) is classmethod:
            inner = self.jitted(value.__func__, module)
            if inner is value.__func__:
                return value
            method = type(value)(inner)
            vars(method).update(vars(value))
            return method
        # One that the package has jitted itself keeps its options.
        if (
            type(value) is not FunctionType
            or value.__module__ != module
            or hasattr(value, "py_func")
        ):
            return value
        if value not in self.functions:
            self.functions[value] = pvjit.jit(value)
        return self.functions[value]


class Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, jitter: Jitter) -> None:
        super().__init__(name, path)
        self.jitter = jitter

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self.jitter.jit_module(module)
