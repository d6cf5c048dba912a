"""Arrays for whole-array operations. A kind such as `int8[F]` needs just one compilation."""

import functools
import math
import zlib
from typing import Any

from pvjit.evidence import edges

Shape = tuple[int, ...]
REAL_DTYPES = ("float64", "float32", "bool", *edges.INTEGER_DTYPES)
RANKS = {
    **dict.fromkeys(("flat", "strided", "repeated"), 1),
    **dict.fromkeys(("C", "F", "sliced"), 2),
    **dict.fromkeys(("C3", "F3", "sliced3"), 3),
}


def split(kind: str) -> tuple[str, str]:
    """The dtype and the layout, which is empty for a scalar."""
    dtype, _, layout = kind.removesuffix("]").partition("[")
    return dtype, layout


def of_dtypes(layout: str, dtypes: tuple[str, ...] = REAL_DTYPES) -> list[str]:
    return [f"{dtype}[{layout}]" for dtype in dtypes]


def spaced(values: Any, steps: Shape, order: Any = "C") -> Any:
    """The same values, as a view that takes these steps through a larger array."""
    import numpy as np

    room = [length * abs(step) + 1 for length, step in zip(values.shape, steps, strict=True)]
    view = np.zeros(room, values.dtype, order)[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(map(slice, values.shape))]
    view[...] = values
    return view


def arrangements(values: Any, layout: str) -> list[Any]:
    import numpy as np

    if layout == "strided":
        return [spaced(values, (2,)), spaced(values, (-1,))]
    if layout == "repeated":
        return [np.broadcast_to(values[-1:], values.shape)]
    if layout.startswith("sliced"):
        ones = (1,) * (values.ndim - 1)
        steps = [(*ones, 1), (*ones, 2), (-1, *ones), (*ones, -1)]
        return [*(spaced(values, each) for each in steps), spaced(values, (2, *ones), "F")]
    return [np.array(values, order="F" if layout.startswith("F") else "C")]


def boundary(dtype: str, shape: Shape, run: int = 1) -> Any:
    """Every boundary value in turn, each `run` times."""
    import numpy as np

    return np.resize(np.repeat(np.array(edges.scalars(dtype)), run), shape)


@functools.cache
def noise(dtype: str, shape: Shape, seed: int = 0) -> Any:
    """Floats of which every sum rounds, and integers of every size."""
    import numpy as np

    generator = np.random.default_rng([seed, zlib.crc32(dtype.encode()), *shape])
    if dtype == "bool":
        return generator.random(shape) < 0.5
    if dtype in edges.INTEGER_DTYPES:
        info = np.iinfo(dtype)
        values = np.frombuffer(generator.bytes(math.prod(shape) * info.bits // 8), dtype)
        return values.reshape(shape) >> generator.integers(info.bits, size=shape).astype(dtype)
    # The logarithms add up to about 0, so that a long product stays finite.
    sizes = np.exp(generator.normal(size=shape) * 0.7)
    return (sizes * generator.choice([-1, 1, 1], shape)).astype(dtype)
