"""The families of operators on whole arrays, and of assignment to slices."""

import functools
from collections.abc import Iterator

from pvjit.evidence.database import array_cases
from pvjit.evidence.database.array_family import (
    EACH_DTYPE,
    LAYOUT_PAIRS,
    MIXED_DTYPES,
    SAME_DTYPES,
    WITH_SCALARS,
    array_family,
    array_forms,
    flat,
    in_layouts,
)
from pvjit.evidence.database.family import Family

new = functools.partial(array_family, "array operators")

ARITHMETIC = {
    "+": ("a + 1", "a + 0.1"),
    "-": ("0 - a",),
    "*": ("a * 1000", "a * 0"),
    "/": ("a / 3", "1 / a"),
    "//": ("a // 8", "a // -3", "a // 0", "a // -1"),
    "%": ("a % 8", "a % -3", "a % 0"),
}
BITWISE = {
    "<<": ("a << 3", "a << 64", "1 << a"),
    ">>": ("a >> 3", "a >> 70"),
    "&": ("a & 255",),
    "|": ("a | True",),
    "^": ("a ^ -1",),
}
COMPARISONS = {
    "<": ("a < 2**70", "a < -1"),
    "<=": (),
    ">": ("a > 0.1",),
    ">=": (),
    "==": ("a == 256", "a == None"),
    "!=": ("a != a",),
}
# NumPy has a shortcut for each of the first five, in one version or another.
EXPONENTS = ("2", "0.5", "-1", "0", "1", "2.0", "-1.0", "0.0", "1.0", "3", "64", "65", "-2", "1.5")
FOR_CONSTANTS = flat("float32[]", "int64[]", "uint8[]")
UPDATES = [
    *SAME_DTYPES,
    *flat("float32[] float64[]", "int8[] int64[]", "uint8[] int8[]", "int64[] float64[]"),
    *flat("int16[] uint64[]", "float32[] float", "uint8[] int", "int64[] float", "bool[] int"),
]


def binary() -> Iterator[Family]:
    for symbol, spellings in (ARITHMETIC | BITWISE | COMPARISONS).items():
        dtype = "int64" if symbol in BITWISE else "float64"
        kinds = [*in_layouts(dtype, "flat flat", *LAYOUT_PAIRS), *SAME_DTYPES]
        yield new(
            f"array {symbol} array",
            (f"a {symbol} b", [*kinds, *MIXED_DTYPES, *WITH_SCALARS]),
            *((code, FOR_CONSTANTS) for code in spellings),
        )
        if symbol not in COMPARISONS:
            layouts = in_layouts(dtype, "flat flat", "strided flat", "F C", "sliced flat")
            yield new(f"array {symbol}= array", (f"a {symbol}= b\nr = a", layouts + UPDATES))


def powers() -> Iterator[Family]:
    bases = flat("float64[]", "float32[]", "int64[]", "int8[]", "uint32[]", "bool[]")
    strided = in_layouts("float64", "strided")
    yield new(
        "array ** constant",
        *((f"a ** {exponent}", bases + strided) for exponent in EXPONENTS),
    )
    yield new(
        "array **= constant",
        *((f"a **= {exponent}\nr = a", bases[:3]) for exponent in EXPONENTS),
    )
    layouts = flat("float float64[strided]", "float float64[C]", "float float64[F]")
    yield new(
        "array ** x",
        ("a ** b", WITH_SCALARS + layouts + SAME_DTYPES[:4] + MIXED_DTYPES[:4]),
        ("2 ** a", bases),
        ("a **= b\nr = a", flat("float64[] float", "float32[] np.float64", "int64[] int")),
    )


def unary() -> Iterator[Family]:
    layouts = in_layouts("int64", "flat", "strided", "F", "sliced")
    for form in ("-{}", "+{}", "~{}", "abs({})"):
        yield new(form.format("array"), (form.format("a"), layouts + EACH_DTYPE))


def expressions() -> Iterator[Family]:
    triples = [
        *in_layouts("float64", "flat flat flat", "C flat C", "F F F", "F C F", "sliced C strided"),
        *flat("float32[] float32[] float32[]", "int8[] int8[] int64[]", "bool[] bool[] float32[]"),
    ]
    yield new(
        "fused expression",
        ("a * b + c", triples),
        ("(a + b) * (a - b) / c", triples),
        ("np.exp(-a * a) * np.sqrt(b) + np.sin(c)", triples),
        ("np.where((a > b) & (b != 0), a // b, -c)", triples),
        ("x = a + b\nr = x, x * c", triples[:3]),
        ("x = a + b\na += c\nr = x * a", triples[:3]),
        ("x = a * b\ny = x\nx += c\nr = y", triples[:3]),
    )
    mixed = in_layouts("float64", *LAYOUT_PAIRS, "F C", "C sliced", "C3 F3", "C3 F", "F3 flat")
    yield new(
        "large temporaries",
        *(
            (code, mixed)
            for code in ("a * 2 + b", "a + b * 2", "-a * (b + 1)", "(a * 2 + b).sum()")
        ),
        ("(a * 2).T + b", mixed),
        ("a * 2 + b", flat("float32[] float64[]", "int64[] float", "float32[] np.float64")),
        cases=array_cases.large,
    )
    pairs = (*LAYOUT_PAIRS, "flat C", "flat repeated", "sliced sliced", "F sliced", "C3 C", "F3 F3")
    yield new(
        "broadcasting",
        ("a - b", in_layouts("float64", "flat flat", *pairs, "F3 F", "sliced3 flat")),
        ("a -= b\nr = a", in_layouts("float64", "flat flat", "flat C", "C C", "F flat")),
        ("a[...] = b\nr = a", in_layouts("int32", "flat flat", "flat C", "C C", "F flat")),
        ("np.hypot(a, b)", in_layouts("float64", "flat flat", "C C")),
        ("np.add(a, b, out=c)", in_layouts("float64", "flat flat flat", "C flat C")),
        ("np.where(a > 1, b, c)", in_layouts("float64", "flat flat flat", "C flat C")),
        ("a[:, None] * b[None, :]", in_layouts("float64", "flat flat", "strided flat")),
        cases=array_cases.broadcast,
    )


def assignments() -> Iterator[Family]:
    scalars = flat("int64[] float", "bool[] float", "float32[] np.float64", "uint8[] np.int64")
    casts = [*MIXED_DTYPES, *((b, a) for a, b in MIXED_DTYPES), *flat("float32[] int64[]")]
    stored = [kinds for kinds in WITH_SCALARS if "[" in kinds[0]]
    bounds = flat("float64[] small small", "int16[strided] small small", "float64[F] small small")
    yield new(
        "a[i:j] = x",
        ("a[:] = b\nr = None", SAME_DTYPES + casts + stored + scalars),
        ("a[1:-1] = b[2:]\nr = None", in_layouts("float64", *LAYOUT_PAIRS, "repeated flat")),
        ("a[0] = b\nr = None", in_layouts("float64", "C flat", "F strided", "C3 F")),
        ("a[:, 1] = b[:, 0] * 2\nr = None", in_layouts("float64", "C C", "F sliced")),
        also=array_forms("a[b:c] = 7\nr = None", bounds, array_cases.indexed),
    )
    vectors = flat("float64[]", "int8[]", "float64[strided]")
    matrices = in_layouts("float64", "C", "F", "sliced")
    on_vectors = (
        *("a[1:] = a[:-1]", "a[:-1] = a[1:]", "a[:] = a[::-1]", "a[:] = a", "a[:] = a[1:2]"),
        *("a[:-1:2] = a[: len(a) // 2]", "a[: len(a) // 2] = a[1::2]", "a[:-1:2] = a[1::2]"),
        *("a[1:] += a[:-1]", "a[:-1] -= a[1:]", "a += a[::-1]", "a *= a", "a -= a[:1]"),
        *("a[1:-1] = a[:-2] + a[2:]", "a[:] = a - a[0]", "np.negative(a[:-1], out=a[1:])"),
    )
    on_matrices = (
        *("a[1:, 1:] = a[:-1, :-1]", "a[:] = a[::-1, ::-1]", "a -= a[0]", "a /= a[:, :1]"),
        *("a[:2, :2] += a[:2, :2].T", "a[0, :2] = a[:2, 0]", "a[:2, 1] = a[0, :2]"),
        *("a[1:-1, 1:-1] = a[:-2, 1:-1] + a[1:-1, 2:]", "a[0], a[1] = a[1], a[0]"),
        "a -= a.sum(axis=0)",
    )
    vector_pairs = in_layouts("float64", "flat flat", "strided strided")
    shifts = flat("float64[] small small", "int16[strided] small small")
    yield new(
        "overlapping assignment",
        *((f"{code}\nr = None", vectors) for code in on_vectors),
        *((f"{code}\nr = None", matrices) for code in on_matrices),
        ("np.exp(a[:-1], out=a[1:])", vectors[:1]),
        also=[
            *array_forms("a[b : b + 3] = a[c : c + 3]\nr = None", shifts, array_cases.indexed),
            *array_forms("a[::b][:2] = a[::c][:2]\nr = None", shifts, array_cases.indexed),
            *array_forms("a[::b][:3] += a[::c][:3]\nr = None", shifts, array_cases.indexed),
            *array_forms("a[:] = b\nr = None", vector_pairs, array_cases.overlapping),
            *array_forms("a += b\nr = None", vector_pairs, array_cases.overlapping),
            *array_forms("a[:] = b * 2 + a\nr = None", vector_pairs, array_cases.overlapping),
        ],
    )


def array_operators() -> Iterator[Family]:
    for table in (binary, powers, unary, expressions, assignments):
        yield from table()
