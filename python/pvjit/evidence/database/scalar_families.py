"""The families of operations on numbers, tuples and single elements, and of making arrays."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pvjit.evidence import edges
from pvjit.evidence.database.family import Family, Kinds, every, forms

INTS = ("int", "bool", "word", "wide")
PYTHON = (*INTS, "float", "complex")
REALS = ("float", *INTS, "np.float64", "np.float32", "np.int64", "np.uint8")
NUMBERS = every((*PYTHON, *edges.SCALARS))
ARRAYS = every(("float64[]", *edges.ARRAYS))
SOME_ARRAYS = ("float64[]", "int32[]", "bool[]", "complex64[]")
SMALL = every(("small",))

# All 361 pairs would take too long: these have each dtype, and each rule of promotion.
MIXED = [
    ("np.int8", "np.uint8"),
    ("np.int64", "np.uint64"),
    ("np.uint64", "np.int32"),
    ("np.uint32", "np.int16"),
    ("np.bool", "np.int16"),
    ("np.int16", "np.float32"),
    ("np.float32", "np.int32"),
    ("np.float32", "np.float64"),
    ("np.complex64", "np.float64"),
    ("np.int64", "np.complex128"),
    ("np.uint64", "word"),
    ("np.int64", "wide"),
    ("np.uint8", "bool"),
    ("np.float32", "complex"),
    ("complex", "np.float64"),
    *every(("np.float64", "np.float32", "np.int64", "np.complex128"), ("float",)),
    *every(("int", "float"), ("np.float64", "np.float32", "np.int64", "np.uint8")),
]
PYTHON_PAIRS = every(PYTHON, PYTHON)
SAME_DTYPE = [(kind, kind) for kind in edges.SCALARS]
PAIRS = [*PYTHON_PAIRS, *SAME_DTYPE, *every(edges.SCALARS, ("int",)), *MIXED]
FEW_PAIRS = [*PYTHON_PAIRS, *SAME_DTYPE, ("np.float32", "float"), ("int", "np.int64")]
REAL_PAIRS = [
    *every(("float", "int", "wide"), ("float", "int", "bool")),
    ("np.float32", "np.int64"),
]
INT_PAIRS = [*every(INTS, INTS), ("np.int64", "np.int64"), ("np.uint64", "int")]
FOR_CONSTANTS = every((*PYTHON, "np.int64", "np.uint8", "np.float64", "np.float32"))

# Beyond this, CPython itself would spend minutes or all memory on one power or shift.
LARGEST_EXPONENT = 300


def huge_power(base: Any, power: Any) -> bool:
    return type(base) is int and abs(base) > 1 and type(power) is int and power > LARGEST_EXPONENT


def huge_shift(value: Any, count: Any) -> bool:
    return isinstance(value, int) and type(count) is int and count > LARGEST_EXPONENT


def huge_digits(number: Any, digits: int) -> bool:
    return type(number) is not float and abs(digits) > LARGEST_EXPONENT


def family(
    group: str,
    name: str,
    code: str,
    signatures: Iterable[Kinds],
    *more: tuple[str, Iterable[Kinds]],
    too_costly: Callable[..., bool] | None = None,
) -> Family:
    """`too_costly` is for the first code, and `more` has other spellings with their types."""
    others = [variant for other, kinds in more for variant in forms(other, kinds)]
    return Family(name, group, [*forms(code, signatures, too_costly), *others])


def operators() -> Iterator[Family]:
    new = functools.partial(family, "operators")
    constants = {
        "+": ("a + 1", "a + 0.1"),
        "-": ("a - 1", "0 - a"),
        "*": ("a * 1000", "a * 1j"),
        "/": ("a / 2", "a / 3", "a / 2**64"),
        "//": ("a // 8", "a // 7", "a // -3"),
        "%": ("a % 8", "a % 7", "a % -3"),
        "**": ("a ** 2", "a ** 3", "a ** 0", "a ** -1", "a ** 0.5", "a ** 2.0"),
        "<<": ("a << 3",),
        ">>": ("a >> 3", "a >> 70"),
        "&": ("a & 255",),
        "|": ("a | 1",),
        "^": ("a ^ -1",),
        "<": ("a < 2**70",),
        "<=": (),
        ">": ("a > 0.5",),
        ">=": (),
        "==": ("a == 1",),
        "!=": (),
    }
    for symbol, spellings in constants.items():
        more = [(code, FOR_CONSTANTS) for code in spellings]
        too_costly = {"**": huge_power, "<<": huge_shift}.get(symbol)
        code = f"a {symbol} b"
        yield new(code, code, PAIRS, *more, too_costly=too_costly)
    in_place = [("int", "int"), ("float", "float"), ("complex", "float"), ("np.int32", "np.int32")]
    updates = [f"r = a\nr {symbol}= b" for symbol in ("+", "-", "*", "/", "//", "%", "&", "|", "^")]
    yield new("a += b", updates[0], in_place, *((code, in_place) for code in updates[1:]))
    for code in ("-a", "+a", "~a", "not a", "a.real", "a.imag", "a is None"):
        yield new(code, code, NUMBERS)
    for code in ("a and b", "a or b", "a if a < b else b", "0 <= a < b"):
        yield new(code, code, [*every(("int", "float"), ("int", "float")), *SAME_DTYPE[-4:]])
    yield new(
        "masked product",
        "(a * b + a) & 0xFFFFFFFFFFFFFFFF",
        INT_PAIRS,
        ("(a * b) >> 64", INT_PAIRS),
        ("(a << (b & 63)) & 0xFFFF", INT_PAIRS),
    )
    yield new(
        "modular product",
        "a * b % 1000003",
        INT_PAIRS,
        ("(a * a + b) % 18446744073709551557", INT_PAIRS),
        ("a * a * a % 97", every(INTS)),
        ("a * b % c", every(("int", "word"), ("int", "word"), ("small", "word"))),
    )
    triples = [(kind,) * 3 for kind in ("inexact", "small")]
    yield new("a * b + c", "a * b + c", triples, ("a + b + c", triples))


def walk(iterable: str) -> str:
    """Stops early, since a range may be of any length."""
    return (
        f"n = 0\nr = None\nfor x in {iterable}:\n    r = x\n    n += 1\n"
        "    if n == 5:\n        break\nr = n, r"
    )


def builtins() -> Iterator[Family]:
    new = functools.partial(family, "builtins")
    for name in ("abs", "bool", "float", "int"):
        yield new(name, f"{name}(a)", NUMBERS)
    yield new("complex", "complex(a)", NUMBERS, ("complex(a, b)", PYTHON_PAIRS + REAL_PAIRS))
    yield new("complex.conjugate", "a.conjugate()", [("complex",), *FOR_CONSTANTS])
    yield new("divmod", "divmod(a, b)", FEW_PAIRS)
    for name in ("max", "min"):
        three = every(("small",), ("float",), ("small",))
        more = [(f"{name}(a, b, c)", three), (f"{name}((a, b))", REAL_PAIRS)]
        yield new(name, f"{name}(a, b)", FEW_PAIRS, *more)
    yield new(
        "pow",
        "pow(a, b)",
        PYTHON_PAIRS,
        ("pow(a, b, 1000003)", INT_PAIRS),
        ("pow(a, b, mod=c)", every(("int", "word"), ("small", "word"), ("small", "word"))),
        too_costly=huge_power,
    )
    digits = forms("round(a, b)", every(REALS, ("int",)), huge_digits)
    yield Family("round", "builtins", [*forms("round(a)", [("float",), *NUMBERS]), *digits])
    ranges = [("int", "int", "small"), ("small", "small", "int"), ("word", "wide", "small")]
    yield new(
        "range",
        walk("range(a)"),
        every((*PYTHON, "np.int64", "np.uint8")),
        (walk("range(a, b)"), every(("int", "np.int32"), ("int",))),
        (walk("range(a, b, c)"), ranges),
    )
    arrays = every(SOME_ARRAYS)
    yield new("len", "len(a)", ARRAYS, ("len(range(a, b, c))", ranges), ("len((a, 1))", SMALL))
    yield new(
        "enumerate",
        walk("enumerate(a)"),
        arrays,
        (walk("enumerate(range(a), start=b)"), every(("small",), INTS)),
    )
    yield new(
        "zip",
        walk("zip(a, b)"),
        every(SOME_ARRAYS, ("uint8[]",)),
        (walk("zip(range(a), range(b))"), [("small", "int")]),
    )
    yield new("reversed", walk("reversed(a)"), arrays, (walk("reversed(range(a, b, c))"), ranges))


MATH_OF_ONE = (
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh degrees erf erfc exp exp2 expm1 fabs "
    "floor gamma isfinite isinf isnan lgamma log10 log1p log2 radians sin sinh sqrt tan tanh "
    "trunc ulp"
)


def mathematics() -> Iterator[Family]:
    def new(
        name: str, arguments: str, kinds: list[Kinds], *more: tuple[str, list[Kinds]]
    ) -> Family:
        return family("math", f"math.{name}", f"math.{name}({arguments})", kinds, *more)

    reals = every((*REALS, "complex"))
    for name in MATH_OF_ONE.split():
        yield new(name, "a", reals)
    for name in ("atan2", "copysign", "fmod", "hypot", "nextafter", "pow", "remainder"):
        yield new(name, "a, b", REAL_PAIRS)
    yield new("log", "a", reals, ("math.log(a, b)", REAL_PAIRS))
    yield new("ldexp", "a, b", every(("float", "int"), INTS))
    yield new("gcd", "a, b", INT_PAIRS)
    yield new("isqrt", "a", [("int",), *reals])
    for name in ("cos", "exp", "log", "phase", "sin", "sqrt"):
        numbers = every(("complex", "float", "int", "np.complex128", "np.complex64"))
        yield family("math", f"cmath.{name}", f"cmath.{name}(a)", numbers)
    yield family("math", "cmath.rect", "cmath.rect(a, b)", REAL_PAIRS)


def numpy_functions() -> Iterator[Family]:
    def new(name: str, code: str, kinds: list[Kinds], *more: tuple[str, list[Kinds]]) -> Family:
        return family("numpy", f"numpy.{name}", code, kinds, *more)

    for dtype in edges.DTYPES:
        yield new(dtype, f"np.{dtype}(a)", NUMBERS)

    def made(name: str, arguments: str) -> str:
        call = f"np.{name}({arguments})"
        # The elements of an empty array are whatever the memory held.
        return f"x = {call}\nr = x.shape, x.dtype" if "empty" in name else call

    fills = every(("float", "int", "word", "complex", "np.float64", "np.int64"))
    for name in ("empty", "zeros", "ones"):
        by_dtype = [(made(name, f"a, np.{dtype}"), SMALL) for dtype in edges.DTYPES]
        matrix = (made(name, "(a, b), dtype=int"), every(("small",), ("small",)))
        yield new(name, made(name, "a"), SMALL, matrix, *by_dtype)
        like = f"{name}_like"
        yield new(like, made(like, "a"), ARRAYS, (made(like, "a, dtype=np.int16"), ARRAYS[:1]))
    by_dtype = [(f"np.full(2, a, np.{dtype})", fills) for dtype in edges.DTYPES]
    yield new("full", "np.full(2, a)", NUMBERS, ("np.full((a, 2), 1.5)", SMALL), *by_dtype)
    yield new("full_like", "np.full_like(a, b)", every(SOME_ARRAYS, ("float", "int")))
    yield new("copy", "np.copy(a)", ARRAYS)
    yield family("numpy", "ndarray.copy", "a.copy()", ARRAYS)


def arrays() -> Iterator[Family]:
    new = functools.partial(family, "arrays")
    indexed = [(array, "small") for (array,) in ARRAYS]
    odd_indices = every(("float64[]",), (*INTS, "float", "np.int8", "np.uint64"))
    matrices = every(("float64[,]", "int32[,]", "complex64[,]"), ("small",), ("small",))
    vectors = every([f"{dtype}[:]" for dtype in ("float64", *edges.DTYPES)])
    stored = ("float", "int", "word", "complex", "np.float64", "np.int64", "np.complex128")
    yield new("a[i]", "a[b]", indexed + odd_indices)
    yield new("a[i, j]", "a[b, c]", matrices)
    yield new("a[i][j]", "a[b][c]", matrices)
    yield new(
        "a[i] = x",
        "a[0] = b\nr = None",
        [(vector, kind) for (vector,) in vectors for kind in (*stored, f"np.{vector[:-3]}")],
        ("a[b] = 1\nr = None", every(SOME_ARRAYS, ("small",)) + odd_indices),
    )
    yield new("a[i, j] = x", "a[b, c] = 7\nr = None", matrices, ("a[b][c] = 7\nr = None", matrices))
    yield new("a[i] += x", "a[-1] += b\nr = a[-1]", [(*each, "int") for each in vectors])
    yield new("for x in a", walk("a"), ARRAYS)
    yield new(
        "indexed loop",
        "r = 0\nfor i in range(b):\n    a[i] = a[i - 1] + a[i]\n    r += 1",
        [(*each, "small") for each in vectors],
    )
    for name in ("shape", "size", "ndim", "dtype"):
        yield new(f"a.{name}", f"a.{name}", ARRAYS)


def tuples() -> Iterator[Family]:
    new = functools.partial(family, "tuples")
    pairs = [("int", "float"), ("wide", "bool"), ("complex", "np.float32"), ("np.int8", "word")]
    yield new("(a, b)", "(a, b)", pairs, ("(a, (b, None), ())", pairs))
    yield new("t[i]", "(a, b)[-1]", pairs, ("(a, 2, 3)[b]", every(("int", "float"), ("small",))))
    yield new("x, y = t", "t = a, b\nx, y = t\nr = y, x", pairs)
    yield new("for x in t", walk("(a, b)"), [("int", "int"), *pairs])
    yield new("t == u", "(a, b) == (b, a)", [("int", "int")], ("(a, 1) < (b, 2)", [("int", "int")]))


def others() -> Iterator[Family]:
    new = functools.partial(family, "other")
    some = every(("int", "float"))
    for name, code in {
        "f-string": "f'{a:>8}'",
        "dict": "{1: a}[1]",
        "with": "with memoryview(b'x'):\n    r = a",
        "import": "import operator\nr = operator.neg(a)",
        "class": "class C:\n    x = 1\nr = a + C.x",
        "eval": "eval('a')",
    }.items():
        yield new(name, code, some)
    yield new("math.factorial", "math.factorial(a)", SMALL)
    yield new("a @ a", "a @ a", every(SOME_ARRAYS[:2]))
