"""Boundary values of each type that has a native form."""

import functools
import math
from typing import Any

INF, NAN = math.inf, math.nan
I64_MAX, I64_MIN = 2**63 - 1, -(2**63)

INTEGER_DTYPES = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOAT_DTYPES = ("float32", "float64")
COMPLEX_DTYPES = ("complex64", "complex128")
DTYPES = ("bool", *INTEGER_DTYPES, *FLOAT_DTYPES, *COMPLEX_DTYPES)

# "word" and "wide" are ints too, but of sizes that have versions of their own.
PYTHON_INTEGERS = ("bool", "int", "word", "wide")
PYTHON_NUMBERS = (*PYTHON_INTEGERS, "float", "complex")
SCALARS = tuple(f"np.{dtype}" for dtype in DTYPES)
NUMBERS = PYTHON_NUMBERS + SCALARS
ARRAYS = tuple(f"{dtype}[]" for dtype in DTYPES)

FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -1.5, 2.5, 0.1, 3.0, -7.25, 255.9, 1e-30, 16777217.0)
EXTREME_FLOATS = (5e-324, 1e-200, 2.0**53, 2.0**63, -(2.0**63), 1e19, 3e38, 1e308, INF, -INF, NAN)
COMPLEXES = (0j, complex(-0.0, 0.0), 1 + 0j, 1 + 2j, -0.3 + 0.1j, 3 - 7j, 1e-200j, 1e200 + 1e200j)
PYTHON_VALUES: dict[str, tuple[Any, ...]] = {
    "bool": (False, True),
    "int": (0, 1, -1, 2, 3, -7, 63, 64, 255, 256, -(2**31), 2**32, 2**53 + 1, I64_MAX, I64_MIN),
    "word": (2**63, 2**63 + 1025, 2**64 - 1),
    "wide": (I64_MIN - 1, 2**64, 3**70, 2**127 - 1, -(2**127)),
    "float": FLOATS + EXTREME_FLOATS,
    "complex": (*COMPLEXES, complex(INF, 1), complex(INF, -INF), complex(0, NAN)),
    "small": (0, 1, 2, 5, -1, -3),
    # Sums and products of these depend on the order and number of roundings.
    "inexact": (0.1, 10.0, -1.0, 1 / 3, 1e16, -1e16),
}


@functools.cache
def scalars(dtype: str) -> tuple[Any, ...]:
    import numpy as np

    values: tuple[Any, ...] = PYTHON_VALUES["bool"]
    if dtype in INTEGER_DTYPES:
        info = np.iinfo(dtype)
        around = {0, 1, -1, 2, 3, -7, info.bits - 1, info.bits, info.max // 2 + 2, info.max}
        values = tuple(sorted(value for value in {*around, info.min} if value >= info.min))
    elif dtype != "bool":
        values = PYTHON_VALUES["float" if dtype in FLOAT_DTYPES else "complex"]
    with np.errstate(all="ignore"):
        return tuple(
            np.array(values).astype(dtype)
            if dtype not in INTEGER_DTYPES
            else np.array(values, dtype)
        )


def arrays(dtype: str) -> tuple[Any, ...]:
    """New ones at each call, since a function may write to them."""
    import numpy as np

    def filled(*shape: int) -> Any:
        return np.resize(np.array(scalars(dtype)), shape)

    frozen = filled(3)
    frozen.flags.writeable = False
    return (
        filled(4),
        filled(0),
        filled(8)[::-2],
        frozen,
        filled(2, 3),
        filled(3, 2).T,
        filled(2, 2, 2),
    )


def values_of(kind: str) -> tuple[Any, ...]:
    """An array is `dtype[]` for any rank, `dtype[:]` for one axis, or `dtype[,]` for two."""
    if kind.endswith("]"):
        dtype, axes = kind.removesuffix("]").split("[")
        return tuple(
            each for each in arrays(dtype) if axes in ("", {1: ":", 2: ","}.get(each.ndim))
        )
    return scalars(kind.removeprefix("np.")) if kind.startswith("np.") else PYTHON_VALUES[kind]
