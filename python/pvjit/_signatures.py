"""Signatures as Numba writes them: `"float64(float64, int64[:])"`, or the same with objects."""

import ast
import dataclasses
from collections.abc import Sequence
from typing import Any

NUMBERS = {
    **{name: name for name in ("float32", "float64", "complex64", "complex128")},
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"i{size}": f"int{8 * size}" for size in (1, 2, 4, 8)},
    **{f"u{size}": f"uint{8 * size}" for size in (1, 2, 4, 8)},
    **dict.fromkeys(("bool", "bool_", "boolean", "b1"), "bool"),
    **dict.fromkeys(("int_", "intp", "long_", "longlong", "ssize_t"), "int64"),
    **dict.fromkeys(("uint", "uintp", "ulong", "ulonglong", "size_t"), "uint64"),
    "f4": "float32",
    "f8": "float64",
    "c8": "complex64",
    "c16": "complex128",
    "double": "float64",
    "intc": "int32",
    "uintc": "uint32",
    "short": "int16",
    "ushort": "uint16",
    "char": "int8",
    "uchar": "uint8",
    "byte": "uint8",
}
OTHERS = {"void": "void", "none": "void", "voidptr": "voidptr", "pyobject": "pyobject"}
OTHERS |= dict.fromkeys(("string", "unicode_type"), "unicode_type")
# What these make has no bearing on how a function is compiled.
CONTAINERS = (
    "Tuple",
    "UniTuple",
    "List",
    "ListType",
    "DictType",
    "Optional",
    "optional",
    "Omitted",
)


@dataclasses.dataclass(frozen=True, repr=False)
class Type:
    """Indexing it gives an array's type, and calling it with types gives a signature."""

    name: str

    def __repr__(self) -> str:
        return self.name

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> "Array":
        steps = [each.step for each in (axes if isinstance(axes, tuple) else (axes,))]
        return Array(self, len(steps), "C" if steps[-1] == 1 else "F" if steps[0] == 1 else "A")

    def __call__(self, *parameters: Any) -> Any:
        return Signature(self, tuple(map(as_type, parameters)))


class Number(Type):
    @property
    def dtype(self) -> Any:
        """By this, NumPy takes the type for a dtype."""
        import numpy as np

        return np.dtype(self.name)

    def __call__(self, *parameters: Any) -> Any:
        if len(parameters) == 1 and not isinstance(parameters[0], Type):
            return self.dtype.type(parameters[0])
        return super().__call__(*parameters)


class Array(Type):
    dtype: Type
    ndim: int
    layout: str

    def __init__(self, dtype: Type, ndim: int, layout: str, **_: bool) -> None:
        super().__init__(f"{dtype}[{', '.join([':'] * ndim)}]")
        vars(self).update(dtype=dtype, ndim=ndim, layout=layout)


class CPointer(Type):
    dtype: Type

    def __init__(self, dtype: Type) -> None:
        super().__init__(f"CPointer({dtype})")
        vars(self).update(dtype=dtype)


@dataclasses.dataclass(frozen=True, repr=False)
class Signature:
    # None if it is left to be inferred.
    return_type: Type | None
    args: tuple[Type, ...]

    def __repr__(self) -> str:
        return f"{self.return_type or ''}({', '.join(map(repr, self.args))})"


TYPES: dict[str, Type] = {alias: Number(name) for alias, name in NUMBERS.items()}
TYPES |= {alias: Type(name) for alias, name in OTHERS.items()}
VOID = TYPES["void"]


def container(name: str) -> Any:
    return lambda *parts, **_: Type(f"{name}{parts}")


MAKERS = {"Array": Array, "CPointer": CPointer} | {name: container(name) for name in CONTAINERS}


def evaluate(node: ast.expr) -> Any:
    """Only names of types can be reached, so a signature runs no other code."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) if name in TYPES or name in MAKERS:
            return TYPES.get(name) or MAKERS[name]
        case ast.Constant(value):
            return value
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(evaluate, items))
        case ast.Slice(None, None, step):
            return slice(None, None, step and evaluate(step))
        case ast.Subscript(value, axes):
            return evaluate(value)[evaluate(axes)]
        case ast.Call(maker, parts, keywords):
            named = {str(each.arg): evaluate(each.value) for each in keywords}
            return evaluate(maker)(*map(evaluate, parts), **named)
    raise TypeError(f"{ast.unparse(node)!r} is not a type")


def as_type(value: Any) -> Type:
    """Also of one of Numba's own types."""
    if isinstance(value, Type):
        return value
    if not type(value).__module__.startswith("numba."):
        raise TypeError(f"{value!r} is not a type")
    kind = type(value).__name__
    if kind == "Array":
        return Array(as_type(value.dtype), value.ndim, value.layout)
    if kind == "CPointer":
        return CPointer(as_type(value.dtype))
    return TYPES.get("voidptr" if value.name == "void*" else value.name) or Type(value.name)


def parse(given: Any) -> Signature:
    try:
        value = (
            evaluate(ast.parse(given.strip(), mode="eval").body) if type(given) is str else given
        )
        if hasattr(value, "return_type"):
            result = value.return_type
            return Signature(result and as_type(result), tuple(map(as_type, value.args)))
        return Signature(None, tuple(map(as_type, value if isinstance(value, tuple) else (value,))))
    except (SyntaxError, TypeError, AttributeError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise TypeError(f"{given!r} is not a signature: {cause}") from None


def parse_all(given: Any) -> list[Signature]:
    """One signature, or a list of them."""
    several: Sequence[Any] = given if isinstance(given, list) else () if given is None else [given]
    return list(map(parse, several))
