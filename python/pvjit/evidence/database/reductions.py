"""The families of NumPy's reductions, as functions and as methods."""

import functools
from collections.abc import Iterator

from pvjit.evidence.database import array_cases
from pvjit.evidence.database.array_family import (
    EACH_DTYPE,
    Spelling,
    array_family,
    flat,
    in_layouts,
)
from pvjit.evidence.database.family import Family, forms

new = functools.partial(array_family, "reductions", cases=array_cases.reduced)

NAMES = ("sum", "prod", "min", "max", "all", "any", "mean", "var", "std")
LAYOUTS = in_layouts("float64", "flat", "strided", "repeated", "C", "F", "sliced", "F3")
MATRICES = [*in_layouts("float64", "C", "F", "sliced"), *flat("float32[C]", "int8[F]", "bool[C]")]
CUBES = in_layouts("float64", "C3", "F3")


def every_option(name: str) -> Iterator[Spelling]:
    def call(options: str = "", array: str = "a") -> str:
        return f"np.{name}({array}{options})"

    yield call(), LAYOUTS + EACH_DTYPE + flat("float32[strided]", "uint32[sliced]", "complex128[]")
    for axis in (0, 1):
        yield call(f", axis={axis}"), MATRICES + CUBES
        yield call(f", axis={axis}, keepdims=True"), MATRICES[:2]
    for axes in ("(0, 1)", "(-1, 1)", "(0, 2)", "(1, 1)"):
        yield call(f", axis={axes}"), CUBES + MATRICES[:1]
    yield call(", 2"), CUBES + MATRICES[:1]
    yield call(", axis=-1"), flat("float64[]", "uint64[C]", "int32[sliced3]")
    yield call(", axis=0, keepdims=True"), LAYOUTS[:1] + CUBES[1:]
    yield call(", keepdims=True"), MATRICES[:1]
    yield call(array="a * a - 1"), flat("float64[]", "float32[F]", "int8[]", "float64[sliced]")
    yield call(", axis=0", "a[1:] - a[:-1]"), MATRICES[:2]
    if name in ("var", "std"):
        yield call(", ddof=1"), EACH_DTYPE[:2]
        yield call(", axis=0, ddof=2"), MATRICES[:2]


def few_options(start: str) -> Iterator[Spelling]:
    yield f"{start})", flat("float64[]", "float32[F]", "int16[strided]")
    separator = "" if start.endswith("(") else ", "
    for options in ("0", "axis=1", "axis=-2, keepdims=True", "axis=None"):
        yield f"{start}{separator}{options})", MATRICES[:1]


def with_axes(name: str) -> Iterator[Spelling]:
    yield f"np.{name}(a)", LAYOUTS[:2] + MATRICES
    for options in ("axis=0", "axis=-1, keepdims=True"):
        yield f"np.{name}(a, {options})", MATRICES[:4]
    if name in ("nanvar", "nanstd"):
        yield f"np.{name}(a, ddof=1)", LAYOUTS[:1]


def reductions() -> Iterator[Family]:
    for name in NAMES:
        yield new(f"numpy.{name}", *every_option(name), also=forms(f"np.{name}(a)", [("float",)]))
        yield new(f"ndarray.{name}", *few_options(f"a.{name}("))
    for name in ("sum", "prod", "min", "max", "mean", "var", "std"):
        yield new(f"numpy.nan{name}", *with_axes(f"nan{name}"))
    for name in ("ptp", "count_nonzero"):
        yield new(f"numpy.{name}", *with_axes(name))
    for name in ("amin", "amax"):
        yield new(f"numpy.{name}", *few_options(f"np.{name}(a"))
    # The order of a sum follows the layout that NumPy would have given the temporary.
    of_matrices = (
        *("a.T.sum(axis=0)", "a[:, 0].sum()", "a[:, :1].sum(axis=0)", "a[1:].sum()"),
        *("(a - a[0]).sum()", "(a * a[:, :1]).sum(axis=0)", "np.exp(a).sum(axis=1)"),
        *("a[:, None].sum(axis=0)", "(a > 0).sum()", "a.sum(axis=0).sum()"),
        "a / a.sum(axis=1, keepdims=True)",
    )
    of_vectors = (
        "(a[:, None] * a[:3]).sum(axis=0)",
        "(a[:3, None] - a).sum()",
        "(a * a[::-1]).sum()",
    )
    yield new(
        "reduced expression",
        *((code, MATRICES[:2]) for code in of_matrices),
        *((code, LAYOUTS[:2]) for code in of_vectors),
    )
