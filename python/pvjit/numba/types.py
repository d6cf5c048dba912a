"""Numba's names of types."""

from typing import Any

from pvjit._signatures import MAKERS, TYPES, Array, Number, Type


def __getattr__(name: str) -> Any:
    if found := TYPES.get(name) or MAKERS.get(name) or KINDS.get(name):
        return found
    raise AttributeError(f"pvjit.numba.types has no {name!r}")


class Kind(type):
    """Stands for a class of types in `isinstance`, by how their names begin."""

    prefixes: tuple[str, ...]

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Number) and instance.name.startswith(cls.prefixes)


KINDS = {
    name: Kind(name, (), {"prefixes": prefixes})
    for name, prefixes in {
        "Boolean": ("bool",),
        "Integer": ("int", "uint"),
        "Float": ("float",),
        "Complex": ("complex",),
    }.items()
}


def typeof(value: Any) -> Type:
    import numpy as np

    if isinstance(value, np.ndarray) and value.dtype.name in TYPES:
        layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return Array(TYPES[value.dtype.name], value.ndim, layout)
    if isinstance(value, int | float | complex | np.number | np.bool_):
        return TYPES.get(np.dtype(type(value)).name, TYPES["pyobject"])
    return TYPES["none" if value is None else "string" if isinstance(value, str) else "pyobject"]
