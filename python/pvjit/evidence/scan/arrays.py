"""Strategies for NumPy's values: empty, strided, transposed, read-only and overlapping."""

import math
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype

from pvjit.evidence.scan import scalars, tuning
from pvjit.evidence.scan.scalars import Strategy

LAYOUTS = ("C", "strided", "reversed", "F", "read-only")


def elements(dtype: np.dtype[Any]) -> Strategy:
    if dtype.kind in "iu":
        return scalars.integers(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    if dtype.kind in "fc":
        return scalars.floats() if dtype.kind == "f" else scalars.complexes()
    return from_dtype(dtype)


def build(values: Any, dtype: np.dtype[Any]) -> Any:
    with np.errstate(all="ignore"):
        return np.array(values, dtype)


def scalar(dtype: np.dtype[Any]) -> Strategy:
    return elements(dtype).map(lambda value: build(value, dtype)[()])


def lay_out(array: Any, layout: str) -> Any:
    if array.ndim == 0:
        return array
    if layout == "strided":
        return np.repeat(array, 2, axis=-1)[..., ::2]
    if layout == "reversed":
        return array[::-1].copy()[::-1]
    array = array.copy(order="F" if layout == "F" else "C")
    array.flags.writeable = layout != "read-only"
    return array


@st.composite
def array(
    draw: st.DrawFn, dtypes: tuple[Any, ...], shape: tuple[int | None, ...], read_only: bool
) -> Any:
    """Extents that `shape` leaves open are mostly equal, as most functions need them to be."""
    dtype = np.dtype(dtypes[draw(st.shared(st.integers(0, 5), key="dtype")) % len(dtypes)])
    extent = st.integers(0, 6 if len(shape) < 3 else 3)
    common = draw(st.shared(extent, key=("extent", len(shape) < 3)))
    style = draw(st.shared(st.sampled_from(["even"] * 4 + ["uneven", "long"]), key="style"))
    if style == "long" and len(shape) == 1:
        common += tuning.LONG_AXIS
    extents = [
        (draw(extent) if style == "uneven" else common) if each is None else each for each in shape
    ]
    count = min(math.prod(extents), 13)
    values = draw(st.lists(elements(dtype), min_size=count, max_size=count))
    layouts = LAYOUTS if read_only else LAYOUTS[:-1]
    layout = draw(st.sampled_from(("C", "C", *layouts)))
    return lay_out(np.resize(build(values, dtype), extents), layout)


def can_overlap(a: Any, b: Any) -> bool:
    both = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    return both and a.dtype == b.dtype and a.ndim == b.ndim > 0


def overlapping(array: Any) -> Strategy:
    """Two views of one buffer, the first with the array's contents."""
    ahead, behind = np.concatenate([array, array[:1]]), np.concatenate([array[:1], array])
    pairs = [(array, array), (ahead[:-1], ahead[1:]), (behind[1:], behind[:-1])]
    return st.sampled_from([*pairs, (array, array[::-1])])
