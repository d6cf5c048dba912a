"""What counts as agreement for someone else's fast version, which never promised to be exact."""

import math
import sys
import traceback
from collections.abc import Mapping, MutableSequence
from typing import Any

# With these the Python function rejects an input as outside its domain. A kernel without bounds
# checks must not be given such an input.
OUT_OF_DOMAIN = (IndexError, AssertionError)
REFUSAL_TYPES = {"TypeError", "NumbaError", "ArgumentError"}
REFUSAL_TEXTS = ("fingerprint of empty", "contiguous", "Buffer dtype", "Buffer has wrong")


def by_value(value: Any) -> Any:
    """Drops the types of numbers and the layout of arrays, and keeps every bit of their values."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray):
        return value.copy(order="C")
    if numpy and isinstance(value, numpy.generic):
        value = value.item()
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**64:
        return value if value == 0 and math.copysign(1, value) < 0 else int(value)
    if isinstance(value, tuple):
        return tuple(map(by_value, value))
    if isinstance(value, MutableSequence):
        return list(map(by_value, value))
    if isinstance(value, Mapping):
        return {by_value(key): by_value(item) for key, item in value.items()}
    return value


def is_refusal(error: BaseException) -> bool:
    """Whether the candidate turned down the types of its arguments before it ran."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("pvjit", "numba"):
            return False
    if REFUSAL_TYPES & {each.__name__ for each in type(error).__mro__}:
        return True
    return isinstance(error, ValueError) and any(text in str(error) for text in REFUSAL_TEXTS)
