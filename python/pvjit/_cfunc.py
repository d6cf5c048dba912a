"""`cfunc`."""

import ctypes
import functools
import inspect
from typing import Any

from pvjit import _native
from pvjit._signatures import VOID, CPointer, Number, Signature, Type

# Of ctypes, and then of C.
SPELLINGS = {
    "bool": ("c_bool", "_Bool"),
    "float32": ("c_float", "float"),
    "float64": ("c_double", "double"),
    "voidptr": ("c_void_p", "void *"),
    **{
        f"{sign}int{bits}": (f"c_{sign}int{bits}", f"{sign}int{bits}_t")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
# SciPy knows a callback by the text of its signature.
SPELLINGS["int32"] = "c_int", "int"


def ctypes_type(declared: Type) -> Any:
    if isinstance(declared, CPointer):
        return ctypes.POINTER(ctypes_type(declared.dtype))
    if declared != VOID and declared.name not in SPELLINGS:
        raise TypeError(f"a C function takes real numbers and pointers, not {declared}")
    return None if declared == VOID else getattr(ctypes, SPELLINGS[declared.name][0])


def c_type(declared: Type) -> str:
    if isinstance(declared, CPointer):
        return f"{c_type(declared.dtype)} *"
    return "void" if declared == VOID else SPELLINGS[declared.name][1]


class CFunc:
    """A C function. Its address is valid for as long as this object or its `ctypes` lives."""

    def __init__(self, function: Any, signature: Signature, options: dict[str, Any]) -> None:
        if signature.return_type is None:
            raise TypeError(f"{signature} needs a result type, as in 'float64(float64)'")
        self.jitted = _native.wrap(function, **options)
        self.py_func, self.signature = self.jitted.py_func, signature
        try:
            inspect.signature(self.py_func, follow_wrapped=False).bind(*signature.args)
        except TypeError as error:
            raise TypeError(f"{signature} does not fit {function.__name__}(): {error}") from None
        functools.update_wrapper(self, self.py_func, updated=())
        self.types = result, *parameters = signature.return_type, *signature.args
        prototype = ctypes.CFUNCTYPE(*map(ctypes_type, self.types))
        self.native = None
        self.ctypes: Any
        if "missing" not in _native.build_info() and all(
            isinstance(each, Number) or each == VOID for each in self.types
        ):
            names = tuple(each.name for each in parameters)
            result_name = None if result == VOID else result.name
            self.native, address = _native.new_c_function(self.jitted, names, result_name)
            self.ctypes = prototype(address)
            self.ctypes.native = self.native
        else:
            self.ctypes = prototype(self.jitted)
        self.address: int = ctypes.cast(self.ctypes, ctypes.c_void_p).value or 0

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.jitted(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<C function {self.py_func.__qualname__}: {self.signature}>"

    @functools.cached_property
    def cffi(self) -> Any:
        import cffi

        result, *parameters = map(c_type, self.types)
        return cffi.FFI().cast(f"{result} (*)({', '.join(parameters)})", self.address)

    def why_gil(self) -> str:
        """Why each call needs the GIL, or "" if none does."""
        return _native.why_gil(self.native) if self.native else "ctypes converts its arguments"
