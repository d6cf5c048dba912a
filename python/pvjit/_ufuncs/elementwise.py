"""`vectorize`. For each list of dtypes there is a real ufunc, whose inner loop is a jitted one."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pvjit import _native
from pvjit._signatures import Signature
from pvjit._ufuncs.base import DTypes, Ufunc, as_outputs, define, dtype_of

LOOP = """\
def made(out, {names}):
    for i in range(len(out)):
        out[i] = function({items})
"""
# Its types are inferred as they would be in a loop.
PROBE = """\
def made({names}):
    for _ in range(1):
        result = function({names})
    return result
"""
# Compiled code inlines this, and then for doubles only the first branch is left.
FACE = """\
def made({names}, /, out=None, *, where=True, dtype=None, casting=None, order=None, subok=None):
    if takes_doubles and {are_doubles} and out is None and where is True and dtype is None:
        return float64(function({doubles}))
    return ufunc.call(({names},), out, where, dtype, casting, order, subok)
"""
DOUBLE = np.dtype("float64")


class Loops(dict[int, Any]):
    """By the mask of the inputs that are scalars."""

    def __init__(self, owner: "Elementwise") -> None:
        self.owner = owner

    def __missing__(self, scalars: int) -> Any:
        names = self.owner.names()
        items = [name if scalars >> at & 1 else f"{name}[i]" for at, name in enumerate(names)]
        source = LOOP.format(names=", ".join(names), items=", ".join(items))
        return self.setdefault(scalars, self.owner.add_loop(source))


class Elementwise(Ufunc):
    nout = 1

    def __init__(
        self, function: Any, signatures: list[Signature], identity: Any, options: dict[str, Any]
    ) -> None:
        super().__init__(function, options)
        self.nin = self.parameter_count()
        self.is_reorderable = identity is not None
        self.identity = None if identity == "reorderable" else identity
        # By the inputs' dtypes: the result's, or None if that is to be inferred.
        self.declared: dict[DTypes, np.dtype[Any] | None] = {}
        for each in signatures:
            self.check_length(each)
            inputs = tuple(dtype_of(parameter, each) for parameter in each.args)
            result = dtype_of(each.return_type, each) if each.return_type else None
            self.declared.setdefault(inputs, result)
        self.made: dict[DTypes, tuple[Any, np.dtype[Any] | None]] = {}
        # The globals of its face, which learns here that doubles give a double.
        self.on_doubles: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"on_doubles": {}}

    def names(self) -> list[str]:
        return [f"x{index}" for index in range(self.nin)]

    def infer_result(self, inputs: DTypes) -> np.dtype[Any] | None:
        """What holds any number that the function may return, or None if that is not known."""
        source = PROBE.format(names=", ".join(self.names()))
        probe = self.jit(define(source, self.py_func, function=self.py_func))
        found = _native.result_types(probe, tuple(dtype.type(1) for dtype in inputs))
        names = [each.removeprefix("np.").partition(" ")[0] for each in found]
        if not all(each.startswith(("bool", "int", "uint", "float", "complex")) for each in names):
            return None
        return np.result_type(*names)

    def ufunc_for(self, inputs: DTypes) -> tuple[Any, np.dtype[Any] | None]:
        """A real ufunc, and the result's dtype if it is known."""
        if inputs not in self.made:
            result = self.declared.get(inputs)
            is_plain = all(each.char in "?bhilBHILfdFD" for each in inputs)
            is_compiled = is_plain and "missing" not in _native.build_info()
            result = self.infer_result(inputs) if result is None and is_compiled else result
            if result is not None and is_compiled:
                names = tuple(each.name for each in (*inputs, result))
                ufunc = _native.new_ufunc(self.__name__, names, Loops(self), self.is_reorderable)
            else:
                jitted = self.jit(self.py_func)
                self.loops.append(jitted)
                each_element = functools.partial(call_on_scalars, jitted, inputs)
                ufunc = np.frompyfunc(each_element, self.nin, 1)
            self.made[inputs] = ufunc, result
            if result is not None and {*inputs, result} == {DOUBLE}:
                self.on_doubles["takes_doubles"] = True
        return self.made[inputs]

    def apply(
        self, method: str, arguments: Sequence[Any], inputs: Sequence[Any], options: dict[str, Any]
    ) -> Any:
        """`inputs` are the arguments that the function's own come from."""
        if options.get("out") is None:
            options.pop("out", None)
        else:
            options["out"] = as_outputs(options["out"])
        if (result := self.overridden(method, arguments, options)) is not NotImplemented:
            return result
        if (dtype := options.pop("dtype", None)) is not None:
            inputs = [np.empty(0, dtype)] * self.nin
        if self.declared:
            dtypes = self.choose(self.declared, inputs)
        else:
            dtypes = tuple(map(plain_dtype_of, inputs))
        ufunc, result_dtype = self.ufunc_for(dtypes)
        # In these, each result is the next input.
        if (
            method in ("reduce", "accumulate", "reduceat")
            and not self.declared
            and result_dtype is not None
            and (wider := np.result_type(result_dtype, *dtypes)) != dtypes[0]
        ):
            ufunc, result_dtype = self.ufunc_for((wider,) * self.nin)
        if method == "reduce" and self.identity is not None:
            options.setdefault("initial", self.identity)
        if ufunc.ntypes == 0:
            return getattr(ufunc, method)(*arguments, **options)
        if "out" in options and method == "__call__":
            options.setdefault("casting", "unsafe")
        result = getattr(ufunc, method)(*arguments, **options)
        return result if "out" in options or method == "at" else from_objects(result, result_dtype)

    def __call__(self, *operands: Any, **options: Any) -> Any:
        if not self.nin <= len(operands) <= self.nargs:
            raise TypeError(f"{self!r} takes {self.nin} inputs, not {len(operands)}")
        if len(operands) > self.nin:
            options["out"] = operands[-1]
        return self.apply("__call__", operands[: self.nin], operands[: self.nin], options)

    def call(self, inputs: tuple[Any, ...], out: Any, where: Any, *others: Any) -> Any:
        options = dict(zip(("dtype", "casting", "order", "subok"), others, strict=True), out=out)
        options = {name: value for name, value in options.items() if value is not None}
        return self(*inputs, **options, **({} if where is True else {"where": where}))

    def reduce(self, array: Any, axis: Any = 0, **options: Any) -> Any:
        return self.apply("reduce", [array], [array] * self.nin, options | {"axis": axis})

    def accumulate(self, array: Any, axis: int = 0, **options: Any) -> Any:
        return self.apply("accumulate", [array], [array] * self.nin, options | {"axis": axis})

    def reduceat(self, array: Any, indices: Any, axis: int = 0, **options: Any) -> Any:
        return self.apply(
            "reduceat", [array, indices], [array] * self.nin, options | {"axis": axis}
        )

    def outer(self, first: Any, second: Any, /, **options: Any) -> Any:
        return self.apply("outer", [first, second], [first, second], options)

    def at(self, array: Any, indices: Any, /, *second: Any) -> Any:
        return self.apply("at", [array, indices, *second], [array, *second], {})

    def face(self) -> Any:
        doubles = (DOUBLE,) * self.nin
        result = self.declared.get(doubles)
        is_only = list(self.declared) == [doubles]
        names = self.names()
        source = FACE.format(
            names=", ".join(names),
            are_doubles=" and ".join(f"isinstance({name}, reals)" for name in names),
            doubles=", ".join(f"float64({name})" for name in names),
        )
        made = self.make_face(
            source,
            "reduce accumulate reduceat outer at",
            function=self.py_func,
            float64=np.float64,
            reals=(float, int, np.int64) if is_only else float,
            takes_doubles=result is not None and result == DOUBLE,
        )
        self.on_doubles = made.__globals__
        return made


def plain_dtype_of(value: Any) -> np.dtype[Any]:
    dtype = np.asarray(value).dtype
    # The name leaves out the byte order, and tells `long long` from `long` no more.
    return np.dtype(dtype.name) if dtype.kind in "biufc" else dtype


def call_on_scalars(function: Any, dtypes: DTypes, *values: Any) -> Any:
    return function(
        *(np.array(each, dtype)[()] for each, dtype in zip(values, dtypes, strict=True))
    )


def from_objects(result: Any, dtype: np.dtype[Any] | None) -> Any:
    if not isinstance(result, np.ndarray):
        return np.array(result, dtype)[()]
    return np.array(result.tolist(), dtype).reshape(result.shape)
