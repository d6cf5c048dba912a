"""The families of NumPy's elementwise functions, on arrays and on scalars."""

import functools
from collections.abc import Iterator

from pvjit.evidence import edges
from pvjit.evidence.database.array_family import (
    EACH_DTYPE,
    MIXED_DTYPES,
    SAME_DTYPES,
    WITH_SCALARS,
    array_family,
    flat,
    in_layouts,
)
from pvjit.evidence.database.family import Family, every, forms
from pvjit.evidence.database.operands import REAL_DTYPES

new = functools.partial(array_family, "ufuncs")

# These are tested with every scalar type. Each of the others shares its code with one of them.
OF_ANY_SCALAR = (
    "absolute fabs sqrt floor ceil trunc rint isnan isinf isfinite exp log sin cos tan tanh"
)
OF_ONE = (
    "negative sign invert square radians deg2rad degrees rad2deg logical_not arccos arccosh arcsin "
    "arcsinh arctan arctanh cbrt cosh exp2 expm1 log10 log1p log2 sinh"
)
# The operator's family has the other types.
LIKE_OPERATORS = (
    "add subtract multiply divide floor_divide remainder bitwise_and bitwise_or bitwise_xor "
    "left_shift right_shift less less_equal equal not_equal greater greater_equal"
)
OF_TWO = "logical_and logical_or logical_xor maximum minimum arctan2 copysign hypot logaddexp"
OF_INTEGERS = ("invert", "bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift")

SOME_SCALARS = ("np.float64", "np.float32", "float", "int", "bool", "np.int16", "np.uint8")
SCALAR_PAIRS = [
    *((kind, kind) for kind in SOME_SCALARS),
    *flat("np.float32 float", "int np.float32", "np.uint8 int", "np.int64 np.uint64"),
    *flat("float int", "np.bool np.bool", "word int"),
]


def usual_dtype(name: str) -> str:
    return "int64" if name in OF_INTEGERS else "float64"


def of_one() -> Iterator[Family]:
    for name in f"{OF_ANY_SCALAR} {OF_ONE}".split():
        dtype, call = usual_dtype(name), f"np.{name}(a)"
        scalars = edges.NUMBERS if name in OF_ANY_SCALAR.split() else SOME_SCALARS
        outs = [*in_layouts(dtype, "flat strided"), *flat(f"{dtype}[] float32[]")]
        yield new(
            f"numpy.{name}",
            (call, in_layouts(dtype, "flat", "strided", "F", "sliced") + EACH_DTYPE),
            (f"np.{name}(a, out=b)", outs),
            (f"np.{name}(a, a)", in_layouts(dtype, "flat")),
            also=forms(call, every(scalars)),
        )


def of_two() -> Iterator[Family]:
    for name in f"{LIKE_OPERATORS} {OF_TWO}".split():
        dtype, call = usual_dtype(name), f"np.{name}(a, b)"
        kinds = in_layouts(dtype, "flat flat", "strided flat", "F F")
        if name in OF_TWO.split():
            kinds += SAME_DTYPES + MIXED_DTYPES[:6] + WITH_SCALARS[:6]
        else:
            kinds += MIXED_DTYPES[:2] + WITH_SCALARS[1:3]
        outs = [*in_layouts(dtype, "C flat F"), *flat("int8[] int8[] float32[]")]
        yield new(
            f"numpy.{name}",
            (call, kinds),
            (f"np.{name}(a, b, out=c)", outs),
            (f"np.{name}(a, b, out=b)", kinds[:1]),
            also=forms(call, SCALAR_PAIRS if name in ("maximum", "minimum") else [("int", "int")]),
        )
    bases = flat("float64[]", "float32[]", "int64[]")
    yield new(
        "numpy.power",
        ("np.power(a, b)", WITH_SCALARS + SAME_DTYPES[:4]),
        *((f"np.power(a, {exponent})", bases) for exponent in (2, 0.5, -1, 0, 1, 3)),
        ("np.power(a, b, out=c)", flat("float64[] float float32[]", "float float64[] float64[]")),
        also=forms("np.power(a, b)", [("float", "float")]),
    )


def selections() -> Iterator[Family]:
    bounded = flat(
        *("float64[] float float", "float32[] float float", "float32[] int int", "int8[] int int"),
        *("int64[] int int", "uint8[] int int", "uint64[] int word", "int64[] float int"),
        *(
            "float32[] np.float64 small",
            "int16[] np.int8 np.uint8",
            "float64[] float64[] float64[]",
        ),
    )
    layouts = in_layouts("float64", "strided", "F", "sliced")
    for name, start in {"numpy.clip": "np.clip(a, ", "ndarray.clip": "a.clip("}.items():
        yield new(
            name,
            (f"{start}0, 3)", EACH_DTYPE + layouts),
            (f"{start}b, c)", bounded),
            (f"{start}-0.0, None)", EACH_DTYPE[:1]),
            (f"{start}-1, 0.0, out=b)", flat("float64[] float64[]", "float64[] float32[strided]")),
        )
    choices = SAME_DTYPES + MIXED_DTYPES + WITH_SCALARS + flat("int float", "int int", "bool bool")
    yield new(
        "numpy.where",
        ("np.where(a, b, c)", [("bool[flat]", *kinds) for kinds in choices]),
        ("np.where(a, 1, 0.5)", EACH_DTYPE + layouts),
        ("np.where(a > 0, a, b)", in_layouts("float64", "F F", "F C", "C F", "sliced flat")),
        also=forms("np.where(a, b, c)", [("bool", "small", "small")]),
    )
    yield new(
        "ndarray.astype",
        ("a.astype(np.float32)", layouts),
        *((f"a.astype(np.{dtype})", EACH_DTYPE) for dtype in REAL_DTYPES),
        *((f"a.astype({name})", flat("int32[]")) for name in ("float", "dtype=int", "complex")),
    )


def roundings() -> Iterator[Family]:
    scalars = every(("np.float64", "float", "np.float32", "int"))
    arrays = flat("float64[]", "float64[strided]", "float64[F]", "float32[]", "int64[]")
    for name, start in {"round": "np.round(a", "around": "np.around(a"}.items():
        codes = [f"{start}{decimals})" for decimals in (", 2", "", ", decimals=-1", ", 30")]
        also = [variant for code in codes for variant in forms(code, scalars)]
        yield new(f"numpy.{name}", *((code, arrays) for code in codes), also=also)
    yield new("ndarray.round", ("a.round(3)", arrays))
    pairs = flat("float64[] float64[]", "float64[] float", "float float64[]", "float32[] float32[]")
    yield new(
        "numpy.isclose",
        ("np.isclose(a, b)", pairs),
        ("np.isclose(a, b, rtol=0.5, atol=0)", pairs),
        also=forms("np.isclose(a, b)", SCALAR_PAIRS),
    )


def through_inner_loops() -> Iterator[Family]:
    """Ufuncs with no row of their own, and those on complex numbers."""
    for name in ("fmod", "heaviside", "float_power", "nextafter", "gcd"):
        call, kinds = f"np.{name}(a, b)", SAME_DTYPES[3 if name == "gcd" else 0 :][:4]
        yield new(f"numpy.{name}", (call, kinds + WITH_SCALARS[:3]), also=forms(call, SCALAR_PAIRS))
    one = flat("complex128[]", "complex64[]", "complex128[strided]", "complex128[F]")
    two = flat("complex128[] complex128[]", "complex64[] float64[]", "complex128[] complex")
    yield new(
        "complex arrays",
        *((f"a {symbol} b", two) for symbol in "*+-/"),
        *((code, one) for code in ("abs(a)", "np.exp(a)", "a.real * a.imag", "np.conj(a) * 2")),
    )


def ufuncs() -> Iterator[Family]:
    for table in (of_one, of_two, selections, roundings, through_inner_loops):
        yield from table()
