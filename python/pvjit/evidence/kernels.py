"""Finds the Python functions behind a file's Numba kernels, and what their signatures say."""

import inspect
import operator
from types import FunctionType, ModuleType
from typing import Any

from pvjit._signatures import Array, Number, Type, parse

# Where each kind of kernel keeps its function: jit, vectorize, guvectorize and cfunc.
PLACES = ("py_func", "_dispatcher.py_func", "gufunc_builder.py_func", "_pyfunc")


def is_numbas(value: object) -> bool:
    return type(value).__module__.startswith("numba.")


def function_of(kernel: object) -> FunctionType | None:
    """For one of Numba's kernels, or one of pvjit's ufuncs or C functions."""
    is_ours = type(kernel).__module__ == "pvjit._cfunc" or (
        isinstance(kernel, FunctionType) and kernel.__code__.co_filename.startswith("<ufunc ")
    )
    for place in PLACES if is_ours or is_numbas(kernel) else ():
        try:
            found = operator.attrgetter(place)(kernel)
        except AttributeError:
            continue
        return found if isinstance(found, FunctionType) else None
    return None


def declared_types(kernel: Any) -> list[tuple[Type, ...]]:
    """Those of the parameters, for each signature."""
    holder = getattr(kernel, "_dispatcher", kernel) if is_numbas(kernel) else kernel
    signatures = getattr(holder, "nopython_signatures", None)
    single = getattr(kernel, "_sig", None) or getattr(kernel, "signature", None)
    if signatures is None and hasattr(single, "return_type"):
        signatures = [single]
    return [parse(each).args for each in signatures or ()]


def hint_for(declared: Type) -> Any:
    import numpy as np

    if isinstance(declared, Array) and isinstance(declared.dtype, Number):
        arrays: Any = np.ndarray
        dtypes: Any = np.dtype
        shapes: Any = tuple
        return arrays[shapes[(int,) * declared.ndim], dtypes[declared.dtype.dtype.type]]
    if not isinstance(declared, Number):
        return None
    plain = {"bool": bool, "int64": int, "float64": float, "complex128": complex}
    return plain.get(declared.name, declared.dtype.type)


def annotate(function: FunctionType, types: tuple[Type, ...]) -> None:
    names = inspect.signature(function, follow_wrapped=False).parameters
    hints = {name: hint_for(each) for name, each in zip(names, types, strict=False)}
    function.__annotations__ = {
        name: hint for name, hint in hints.items() if hint
    } | function.__annotations__


def unwrap(module: ModuleType, *, for_callers: bool) -> None:
    """Gives each kernel's function the annotations of its first signature. With `for_callers`, the
    file's other functions then call it, and not Numba's code."""
    for name, value in list(vars(module).items()):
        is_jitted = isinstance(value, FunctionType) and "nopython_signatures" in vars(value)
        function = value.py_func if is_jitted else function_of(value)
        if function is None or function.__module__ != module.__name__:
            continue
        for types in declared_types(value)[:1]:
            annotate(function, types)
        if for_callers and is_numbas(value) and hasattr(value, "py_func"):
            setattr(module, name, function)
