"""The families of basic indexing and transposition."""

import functools
from collections.abc import Iterator

from pvjit.evidence.database import array_cases
from pvjit.evidence.database.array_family import EACH_DTYPE, array_family, flat, in_layouts
from pvjit.evidence.database.family import Family, every

new = functools.partial(array_family, "views", cases=array_cases.indexed)

VECTORS = ("float64[flat]", "int16[strided]")
MATRICES = ("float64[C]", "float32[F]", "int8[sliced]")
CUBES = in_layouts("float64", "C3", "F3", "sliced3")
SMALL = ("small",)


def views() -> Iterator[Family]:
    odd_bounds = ("word", "wide", "bool", "float", "np.bool", "np.int8", "np.uint64")
    # Arithmetic reads a view that is never allocated, and relies on its inferred layout.
    yield new(
        "a[i:j]",
        ("a[b:c]", [*every(VECTORS + MATRICES, SMALL, SMALL), *flat("float64[] int int")]),
        ("a[b:c] * 2", every(VECTORS + MATRICES, SMALL, SMALL)),
        ("a[b:]", every(VECTORS[:1], odd_bounds)),
        ("a[:b]", every(VECTORS[:1], ("int", *odd_bounds))),
        ("a[1:]", [*EACH_DTYPE, *flat("complex64[]", "float64[repeated]")]),
        ("a[1:][:-1][b]", every(VECTORS + MATRICES, SMALL)),
    )
    yield new(
        "a[i:j:k]",
        ("a[b:c:d]", every(VECTORS, SMALL, SMALL, SMALL)),
        ("a[b:c:d] * 2", every(VECTORS, SMALL, SMALL, SMALL)),
        ("a[::b]", every(VECTORS + MATRICES, ("int",))),
        ("a[b::-1]", every(VECTORS, ("int",))),
        ("a[:b:-2]", every(VECTORS, ("int",))),
    )
    of_matrices = ("a[b:, :c]", "a[:, b:c]", "a[b, c:]", "a[b:, c]", "a[::b, ::c]", "a[b, c, ...]")
    of_cubes = ("a[1, :, 1:]", "a[:, 1]", "a[..., 1]", "a[1:, ..., ::-1]", "a[:, :, :, 0]")
    yield new(
        "a[i:j, k:l]",
        *(
            (code + use, every(MATRICES, SMALL, SMALL))
            for code in of_matrices
            for use in ("", " * 2")
        ),
        *((code + use, CUBES) for code in of_cubes for use in ("", " * 2")),
    )
    new_axes = ("a[:, None]", "a[None]", "a[..., None]", "a[None, 1]", "a[1:, None]", "a[...]")
    yield new(
        "a[:, None]",
        *((code + use, every(VECTORS + MATRICES)) for code in new_axes for use in ("", " * 2")),
    )
    arrays = [*every(MATRICES + VECTORS), *CUBES]
    yield new(
        "a.T",
        ("a.T", [*arrays, *flat("complex128[C]", "float64[repeated]")]),
        *(
            (code, arrays)
            for code in ("a.T * 2", "a.T[1:]", "a[1:].T * 2", "a.T + a", "a.T.copy()")
        ),
        ("a.T[1] = 7\nr = None", arrays),
    )
