"""Numba's names, so that a file moves by its import line. Results are CPython's."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import pvjit
from pvjit._signatures import TYPES, Type, parse_all
from pvjit.numba import config, cuda, experimental, extending, internals, typed, types
from pvjit.numba.types import typeof

__all__ = [
    "carray",
    "cfunc",
    "config",
    "cuda",
    "experimental",
    "extending",
    "get_num_threads",
    "get_thread_id",
    "guvectorize",
    "install",
    "jit",
    "literal_unroll",
    "literally",
    "njit",
    "objmode",
    "prange",
    "set_num_threads",
    "typed",
    "typeof",
    "types",
    "vectorize",
]
# The release whose arguments these follow, for code that checks it.
__version__ = "0.61.0"

prange = range
# These ask for what pvjit does anyway, or permit what it has no use for.
NEEDLESS = {"nopython", "forceobj", "looplift", "parallel", "fastmath", "boundscheck", "inline"}
NEEDLESS |= {"forceinline", "debug", "no_rewrites", "no_cpython_wrapper", "no_cfunc_wrapper"}
NEEDLESS |= {"_nrt"}


def __getattr__(name: str) -> Type:
    if name in TYPES:
        return TYPES[name]
    raise AttributeError(f"pvjit.numba has no {name!r}. Write that part in plain Python")


def translate(given: dict[str, Any]) -> dict[str, Any]:
    """pvjit's options for Numba's."""
    options = {}
    for name, value in given.items():
        if name in ("cache", "nogil"):
            options[name] = bool(value)
        elif name == "error_model" and value != "python":
            raise ValueError(
                f"error_model={value!r} cannot be honoured: dividing Python numbers by zero "
                "raises, as in CPython. Remove it, and divide np.float64 values to get infinity"
            )
        elif name == "locals" and value:
            raise ValueError(
                "locals= cannot be honoured: variables have the types that CPython gives them. "
                "Remove it, and convert where you assign, as in x = np.float32(0)"
            )
        elif name in ("target", "target_backend") and value not in ("cpu", "parallel"):
            raise ValueError(f"{name}={value!r} cannot be honoured: remove it to run on the CPU")
        elif name not in NEEDLESS | {"error_model", "locals", "target", "target_backend"}:
            raise TypeError(f"pvjit.numba does not know the option {name!r}. Remove it")
    return options


def jit(signatures: Any = None, /, **given: Any) -> Any:
    """A signature casts nothing. It tells `pvjit compile` and `pvjit scan` what to try."""
    options = translate(given)
    is_bare = isinstance(signatures, FunctionType)
    parsed = [] if is_bare else parse_all(signatures)

    def decorate(function: Callable[..., Any]) -> Any:
        jitted = pvjit.jit(function, **options)
        vars(jitted).update(nopython_signatures=parsed, signatures=[each.args for each in parsed])
        return jitted

    return decorate(signatures) if is_bare else decorate


njit = jit


def vectorize(signatures: Any = None, /, *, identity: Any = None, **given: Any) -> Any:
    return pvjit.vectorize(signatures, identity=identity, **translate(given))


def guvectorize(signatures: Any, layout: str | None = None, /, **given: Any) -> Any:
    # The function is given the caller's own arrays, so it can always write them.
    given.pop("writable_args", None)
    return pvjit.guvectorize(signatures, layout, **translate(given))


def cfunc(signature: Any, /, **given: Any) -> Any:
    return pvjit.cfunc(signature, **translate(given))


def carray(pointer: Any, shape: Any, dtype: Any = None) -> Any:
    """An array over what a `cfunc` was given a pointer to."""
    import ctypes

    import numpy as np

    if dtype is not None:
        pointer = ctypes.cast(pointer, ctypes.POINTER(np.ctypeslib.as_ctypes_type(np.dtype(dtype))))
    return np.ctypeslib.as_array(pointer, shape if isinstance(shape, tuple) else (shape,))


@contextlib.contextmanager
def objmode(**_: Any) -> Iterator[None]:
    yield


def literally(value: Any) -> Any:
    return value


literal_unroll = literally


def get_num_threads() -> int:
    """A `prange` behaves as a `range`, however many threads run it."""
    return 1


def get_thread_id() -> int:
    return 0


def set_num_threads(count: int) -> None:
    """For the functions that are decorated afterwards."""
    if count < 1:
        raise ValueError("the number of threads must be at least 1")
    os.environ["PVJIT_THREADS"] = str(count)


def install() -> None:
    """Makes `import numba` give this package, for libraries whose source you cannot change."""
    own = sys.modules[__name__]
    if sys.modules.setdefault("numba", own) is not own:
        raise RuntimeError("Numba has already been imported. Call install() before that")
    for module in (config, cuda, experimental, extending, typed, types):
        sys.modules[module.__name__.removeprefix("pvjit.")] = module
    sys.modules["numba.core"] = vars(own)["core"] = own
    sys.modules["numba.core.types"] = types
    sys.meta_path.append(internals.Importer())
