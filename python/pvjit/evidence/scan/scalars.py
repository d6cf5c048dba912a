"""Strategies for numbers, leaning on edges."""

import functools
from typing import Any

from hypothesis import strategies as st

from pvjit.evidence import edges

Strategy = st.SearchStrategy[Any]


@functools.cache
def integers(low: int, high: int) -> Strategy:
    values = [edge for kind in ("int", "word", "wide") for edge in edges.PYTHON_VALUES[kind]]
    near = {edge + step for edge in (*values, low, high) for step in (-1, 0, 1)}
    return st.one_of(
        st.integers(max(low, edges.I64_MIN), min(high, edges.I64_MAX)),
        st.integers(max(low, -4), min(high, 8)),
        st.integers(max(low, -128), min(high, 127)),
        st.sampled_from(sorted((each for each in near if low <= each <= high), key=abs)),
    )


@functools.cache
def floats() -> Strategy:
    return st.one_of(
        st.floats(),
        st.sampled_from(edges.PYTHON_VALUES["float"]),
        # Of like size and with every bit in use, so that a change in rounding shows.
        st.integers(-1000, 1000).map(lambda count: count / 7),
    )


@functools.cache
def complexes() -> Strategy:
    return st.builds(complex, floats(), floats()) | st.sampled_from(edges.PYTHON_VALUES["complex"])
