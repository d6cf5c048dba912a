"""The families of products, linear algebra, indexing by arrays, searching and sorting."""

import itertools
from collections.abc import Iterator
from typing import Any

from pvjit.evidence import edges
from pvjit.evidence.database import array_cases, operands
from pvjit.evidence.database.array_family import spelled_families
from pvjit.evidence.database.family import Case, Family, Kinds

VECTORS = "float64[], float64[strided], float32[], int64[], int16[strided], uint8[], bool[]"
FLOATS = "float64[], float32[], float64[strided]"
MATRICES = "float64[C], float64[F], float64[sliced], float32[C], int32[C]"
VECTOR_PAIRS = (
    "float64[] float64[], float64[strided] float64[], float64[strided] float64[strided], "
    "float32[] float32[], int64[] int64[], int8[] int8[], bool[] bool[], float32[] float64[], "
    "complex128[] complex128[], float64[repeated] float64[]"
)
MATRIX_PAIRS = ", ".join(
    f"{dtype}[{left}] {dtype}[{right}]"
    for dtype, layouts in {
        "float64": ("C", "F", "sliced", "flat", "strided"),
        "float32": ("C", "flat"),
        "complex128": ("F", "flat"),
        "int32": ("C",),
    }.items()
    for left, right in itertools.product(layouts, repeat=2)
)


def conforming(kinds: Kinds) -> Iterator[Case]:
    """Operands whose inner lengths agree, on both sides of the sizes where BLAS changes method."""
    parts = [operands.split(kind) for kind in kinds]
    sizes = [(3, 3, 3), (2, 5, 4), (1, 4, 1), (4, 1, 3), (1, 3, 5), (5, 2, 1), (33, 70, 19)]
    for rows, inner, columns in (*sizes, (0, 2, 3), (2, 0, 3)):
        shapes = [(rows, inner)[-operands.RANKS[parts[0][1]] :]]
        shapes.append((inner, columns)[: operands.RANKS[parts[1][1]]])
        if inner or all(layout != "repeated" for _, layout in parts):
            contents = [operands.noise(parts[n][0], shapes[n], n) for n in (0, 1)]
            yield from array_cases.arranged(kinds, contents)
    yield from array_cases.filled(kinds, (4, 6), with_boundaries=False)
    yield from array_cases.filled(kinds, (5, 5), with_boundaries=True)


def systems(kinds: Kinds) -> Iterator[Case]:
    """Matrices that are general, positive definite, singular, not finite and not square."""
    import numpy as np

    dtype, _ = operands.split(kinds[0])
    for size in (3, 1, 2, 9, 40):
        general = operands.noise(dtype, (size, size))
        definite = general @ general.T + np.eye(size, dtype=dtype)
        others = np.ones_like(general), operands.boundary(dtype, (size, size)), general[1:]
        for matrix in (definite, general, definite.T * 2, *others):
            sides = [
                operands.noise(own, (size, 2)[: operands.RANKS[layout]])
                for own, layout in map(operands.split, kinds[1:])
            ]
            yield from array_cases.arranged(kinds, [matrix, *sides])


def picked(kinds: Kinds) -> Iterator[Case]:
    """An array, and masks or indices for it. In the last round the indices reach past its ends."""
    for length, reach in ((7, 0), (1, 0), (2, 0), (70, 0), (300, 0), (0, 0), (5, 2)):
        contents: list[Any] = []
        for dtype, layout in filter(lambda part: part[1], map(operands.split, kinds)):
            values = operands.noise(dtype, (length,) * operands.RANKS[layout], len(contents))
            if contents and dtype in edges.INTEGER_DTYPES:
                wide = values.astype("int64") % (2 * length + 2 * reach or 1)
                values = (wide - (length + reach) if dtype[0] == "i" else wide // 2).astype(dtype)
            contents.append(values)
        yield from array_cases.arranged(kinds, contents)


def unordered(kinds: Kinds) -> Iterator[Case]:
    """With ties, NaN and both zeros, at the lengths where NumPy's sorts change their method."""
    import numpy as np

    dtype, layout = operands.split(kinds[0])
    for length in (9, 1, 2, 3, 4, 16, 17, 64, 65, 300, 0):
        shape = (3, 2, length)[-operands.RANKS[layout] :]
        plain = operands.noise(dtype, shape)
        yield from array_cases.arranged(kinds, [plain])
        if length in (9, 4, 65):
            tied = np.resize(plain.ravel()[:3], shape)
            yield from array_cases.arranged(kinds, [tied])
            yield from array_cases.arranged(kinds, [operands.boundary(dtype, shape)])
    if dtype in edges.FLOAT_DTYPES:
        for values in ([np.nan], [0.0, -0.0, -0.0], [np.nan, 1.5, -2.0, 0.25], [np.inf, np.nan]):
            special = np.resize(np.array(values, dtype), (*plain.shape[:-1], 8))
            yield from array_cases.arranged(kinds, [special])


def tabulated(kinds: Kinds) -> Iterator[Case]:
    """The first operand is in order, and the others have some of its values."""
    import numpy as np

    arrays = [dtype for dtype, layout in map(operands.split, kinds) if layout]
    for length in (9, 1, 2, 4, 5, 200, 0):
        knots = np.sort(operands.noise(arrays[0], (length,)))
        others = [operands.noise(dtype, (length,), 1).copy() for dtype in arrays[1:]]
        for each in others:
            each[::3] = knots[::3]
        yield from array_cases.arranged(kinds, [knots, *others])
    extremes = [operands.boundary(dtype, (25,)) for dtype in arrays]
    yield from array_cases.arranged(kinds, [np.sort(extremes[0]), *extremes[1:]])
    yield from array_cases.arranged(kinds, [operands.noise(dtype, (25,)) for dtype in arrays])


def products() -> Iterator[Family]:
    same = {"a {} a.T": MATRICES, "a.T {} a": MATRICES}
    yield from spelled_families(
        "linear algebra",
        conforming,
        {
            "array @ array": {"a @ b": f"{VECTOR_PAIRS}, {MATRIX_PAIRS}"},
            "numpy.matmul": {"np.matmul(a, b)": "float64[C] float64[], float32[] float32[]"},
            "numpy.dot": {"np.dot(a, b)": f"{VECTOR_PAIRS}, {MATRIX_PAIRS}"},
            "ndarray.dot": {"a.dot(b)": "float64[] float64[], float64[C] float64[F]"},
            "numpy.inner": {"np.inner(a, b)": VECTOR_PAIRS},
            "numpy.vdot": {"np.vdot(a, b)": VECTOR_PAIRS},
            "numpy.outer": {"np.outer(a, b)": VECTOR_PAIRS},
            "numpy.cross": {"np.cross(a[:3], b[:3])": VECTOR_PAIRS},
        },
    )
    yield from spelled_families(
        "linear algebra",
        array_cases.indexed,
        {
            # NumPy has another routine for these.
            "array @ its transpose": {
                **{code.format("@"): kinds for code, kinds in same.items()},
                "np.dot(a, a.T)": MATRICES,
                "np.dot(a.T, a)": MATRICES,
            },
            "numpy.trace": {"np.trace(a)": f"{MATRICES}, float64[C3]"},
            "ndarray.trace": {"a.trace()": MATRICES},
        },
    )
    options = ("1", "2", "np.inf", "axis=0", "axis=-1, keepdims=True", "ord=1, axis=0")
    yield from spelled_families(
        "linear algebra",
        array_cases.elementwise,
        {
            "numpy.linalg.norm": {
                "np.linalg.norm(a)": f"{VECTORS}, {MATRICES}, complex128[]",
                **{f"np.linalg.norm(a, {each})": "float64[], float32[C]" for each in options},
            }
        },
    )
    squares = f"{MATRICES}, complex128[C]"
    yield from spelled_families(
        "linear algebra",
        systems,
        {
            **{
                f"numpy.linalg.{name}": {f"np.linalg.{name}(a)": squares}
                for name in ("inv", "det", "cholesky")
            },
            "numpy.linalg.solve": {
                "np.linalg.solve(a, b)": "float64[C] float64[], float64[F] float64[C], "
                "float64[sliced] float64[strided], complex128[C] complex128[], float32[C] float32[]"
            },
        },
    )


def indexing() -> Iterator[Family]:
    masked = "float64[] bool[], int16[strided] bool[strided], float32[C] bool[], int8[C] bool[C]"
    masked += ", float64[F] bool[], complex128[] bool[], float64[C] bool[F]"
    listed = "float64[] int64[], uint8[strided] int32[strided], float32[C] int64[], bool[] uint32[]"
    listed += ", float64[] int64[C], float64[F] int64[], complex128[] int64[], float64[] uint8[]"
    yield from spelled_families(
        "indexing",
        picked,
        {
            "a[mask]": {
                "a[b]": masked,
                "a[b[1:]]": "float64[] bool[]",
                "a[0, b]": "float64[C] bool[]",
                "a[b, 1:]": "float64[C] bool[]",
                "a[:, b]": "float64[C] bool[]",
                "a[a > 0].sum()": f"{VECTORS}, {MATRICES}",
            },
            "a[mask] = x": {
                "a[b] = 1\nr = None": masked,
                "a[b] = c\nr = None": "float32[] bool[] float, uint8[] bool[] int",
                "a[b] = c[b]\nr = None": "float64[] bool[] float64[], float32[C] bool[] float32[C]",
                "a[b] = c[:1]\nr = None": "float64[] bool[] float64[]",
                "a[b] *= 2\nr = None": masked,
                "a[b] = a[: b.sum()]\nr = None": "float64[] bool[]",
                "a[a] = False\nr = None": "bool[]",
            },
            "a[indices]": {
                "a[b]": listed,
                "a[b, c]": "float64[C] int64[] int32[], float64[F] int64[] int64[]",
                "a[b, 0]": "float64[C] int64[]",
                "a[-1, b]": "float64[C] int64[], float64[C3] int64[]",
                "a[:, b]": "float64[C] int64[]",
            },
            "a[indices] = x": {
                "a[b] = 1\nr = None": listed,
                "a[b] += 1\nr = None": listed,
                "a[b] = c\nr = None": "float64[] int64[] float64[], float64[C] int64[] float64[C]",
                "a[b] = a\nr = None": "float64[] int64[]",
                "a[b, c] = 0.5\nr = None": "float64[C] int64[] int64[]",
                "b[b] = 0\nr = None": "bool[] int64[]",
            },
            "numpy.take": {"np.take(a, b)": listed, "np.take(a, b, axis=0)": listed},
            "ndarray.take": {"a.take(b)": "float64[] int64[]", "a.take([0, -1])": "float64[]"},
            "numpy.bincount": {
                "np.bincount(abs(b))": "bool[] int64[], bool[] int32[]",
                "np.bincount(b, minlength=c)": "bool[] int64[] small, bool[] uint32[] small",
                "np.bincount(b, a)": "float64[] uint32[], float32[] uint32[]",
                "np.bincount(b, weights=a[1:])": "float64[] uint32[]",
            },
        },
    )


def searching() -> Iterator[Family]:
    def along_axes(start: str) -> dict[str, str]:
        """`start` is a call up to its last argument."""
        return {
            f"{start.removesuffix(', ')})": f"{VECTORS}, {MATRICES}",
            **{f"{start}axis={axis})": f"float64[], {MATRICES}" for axis in (0, -1)},
        }

    table = {}
    for name in ("argmax", "argmin", "cumsum", "cumprod", "argsort", "sort"):
        table[f"numpy.{name}"] = along_axes(f"np.{name}(a, ")
        table[f"ndarray.{name}"] = {f"a.{name}()": FLOATS, f"a.{name}(0)": "float64[C], int8[]"}
    for name in ("argsort", "sort"):
        table[f"numpy.{name}"][f"np.{name}(a, kind='stable')"] = f"{VECTORS}, float64[C]"
    for name in ("nonzero", "flatnonzero", "median", "nanmedian", "nanargmax", "nanargmin"):
        table[f"numpy.{name}"] = {f"np.{name}(a)": f"{VECTORS}, float64[C], float64[F]"}
    shares = {"percentile": ("25", "99.9", "50", "100", "b"), "quantile": ("0.3", "1.0", "0", "b")}
    for name, nan in itertools.product(shares, ("", "nan")):
        table[f"numpy.{nan}{name}"] = {
            f"np.{nan}{name}(a, {share})": "float64[] inexact" if share == "b" else FLOATS
            for share in shares[name]
        }
    table["ndarray.nonzero"] = {"a.nonzero()": FLOATS, "np.where(a > 0)": FLOATS}
    table["numpy.diff"] = along_axes("np.diff(a, ") | {"np.diff(a, 2)": FLOATS}
    table["numpy.partition"] = {
        "np.partition(a, 0)": VECTORS,
        "np.partition(a, b)": "float64[] small, int32[] small",
    }
    yield from spelled_families("searching", unordered, table)
    keys = "float64[] float, float64[] int, int64[] int, float32[] float, int8[] np.int8"
    keys += ", float64[] float64[], int64[strided] int32[], float32[] float32[strided]"
    yield from spelled_families(
        "searching",
        tabulated,
        {
            "numpy.searchsorted": {
                "np.searchsorted(a, b)": keys,
                "np.searchsorted(a, b, side='right')": keys,
            },
            "ndarray.searchsorted": {"a.searchsorted(b)": "float64[] float, int64[] int64[]"},
            "numpy.interp": {
                "np.interp(c, a, b)": "float64[] float64[] float, float64[] float64[] float64[], "
                "int32[] float32[] int, float64[strided] float64[strided] float64[strided]"
            },
        },
    )


def routines() -> Iterator[Family]:
    for table in (products, indexing, searching):
        yield from table()
