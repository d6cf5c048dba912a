"""`jitclass`."""

from types import FunctionType
from typing import Any

import pvjit


def jitclass(class_or_fields: Any = None, spec: Any = None) -> Any:
    """Compiles the class's methods. Its fields have the types that CPython gives them."""
    if not isinstance(class_or_fields, type):
        return jitclass
    for name, member in list(vars(class_or_fields).items()):
        if isinstance(member, FunctionType) and not name.startswith("__"):
            setattr(class_or_fields, name, pvjit.jit(member))
    return class_or_fields
