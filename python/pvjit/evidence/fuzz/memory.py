"""Where a call's arrays lie in memory. The oracle sees only their dtypes, shapes and elements."""

from collections.abc import Iterator
from typing import Any


def arrays_in(path: str, value: object, depth: int = 3) -> Iterator[tuple[str, Any]]:
    """The depth is bounded because a list may hold itself."""
    import numpy as np

    if isinstance(value, np.ndarray):
        yield path, value
    elif isinstance(value, tuple | list) and depth:
        for index, item in enumerate(value):
            yield from arrays_in(f"{path}[{index}]", item, depth - 1)


def placement(arguments: object, result: object) -> dict[str, Any]:
    # Here, so that the other commands work without NumPy.
    import numpy as np

    arrays = [*arrays_in("arguments", arguments), *arrays_in("result", result)][:64]
    facts: dict[str, Any] = {}
    for position, (path, array) in enumerate(arrays):
        strides = zip(array.strides, array.shape, strict=True)
        facts[path] = {
            "strides": [stride if length > 1 else None for stride, length in strides],
            "writeable": array.flags.writeable,
            "overlaps": [
                name for name, other in arrays[:position] if np.may_share_memory(array, other)
            ],
            # The oracle compares which object it is, and its elements outside the view too.
            "base": array.base if isinstance(array.base, np.ndarray) else type(array.base),
            "is the base of": [name for name, other in arrays if other.base is array],
        }
        if isinstance(array.base, np.ndarray) and array.size:
            facts[path]["offset"] = array.ctypes.data - array.base.ctypes.data
    return facts
