"""What the two kinds of ufunc share."""

import functools
import inspect
from collections.abc import Iterable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from pvjit import _native
from pvjit._signatures import Array, Number, Signature, Type

DTypes = tuple[np.dtype[Any], ...]
# One loop serves contiguous, strided and overlapping operands, each with a version of its own.
VERSIONS_OF_A_LOOP = 32
MEMBERS = "py_func nin nout nargs signature identity stats explain"


def dtype_of(declared: Type | None, signature: Signature) -> np.dtype[Any]:
    element = declared.dtype if isinstance(declared, Array) else declared
    if not isinstance(element, Number):
        raise TypeError(f"a ufunc works on numbers, and {signature} has {declared}")
    return np.dtype(element.name)


def override_of(value: Any) -> Any:
    """Its class's `__array_ufunc__`, or else ndarray's."""
    return getattr(type(value), "__array_ufunc__", np.ndarray.__array_ufunc__)


def define(source: str, model: FunctionType, **names: Any) -> Any:
    """Defines a function that tracebacks and the compiler take to be of the model's module."""
    namespace = {"__name__": model.__module__, **names}
    exec(compile(source, f"<ufunc {model.__qualname__}>", "exec"), namespace)
    return namespace["made"]


class Ufunc:
    """Has the attributes by which other libraries' arrays know a ufunc."""

    signature: str | None = None
    identity: Any = None
    nin: int
    nout: int

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self.options = {"max_specializations": VERSIONS_OF_A_LOOP, **options}
        self.py_func: FunctionType = self.jit(function).py_func
        # pandas would take a ufunc called `add` for the operator.
        self.__name__ = f"{function.__name__} (vectorized)"
        self.__doc__ = function.__doc__
        self.loops: list[Any] = []

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"loops": [], "made": {}}

    @property
    def nargs(self) -> int:
        return self.nin + self.nout

    def jit(self, function: Any) -> Any:
        return _native.wrap(function, **self.options)

    def add_loop(self, source: str) -> Any:
        self.loops.append(loop := self.jit(define(source, self.py_func, function=self.py_func)))
        return loop

    def parameter_count(self) -> int:
        parameters = inspect.signature(self.py_func, follow_wrapped=False).parameters.values()
        if not parameters or any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters):
            raise TypeError(f"{self.py_func.__name__}() must have only positional parameters")
        return len(parameters)

    def check_length(self, signature: Signature) -> None:
        if len(signature.args) != self.parameter_count():
            raise TypeError(f"{signature} does not fit the parameters of {self.py_func.__name__}()")

    def stats(self) -> dict[str, int]:
        """The sums of its loops' counts."""
        counts = [each.stats() for each in self.loops or [self.jit(self.py_func)]]
        return {name: sum(each[name] for each in counts) for name in counts[0]}

    def explain(self) -> str:
        return "\n".join(each.explain() for each in self.loops)

    def make_face(self, source: str, members: str = "", **names: Any) -> Any:
        """A real function that calls it, which pickle sends by name and compiled code inlines."""
        made = define(source, self.py_func, ufunc=self, **names)
        functools.update_wrapper(made, self.py_func, updated=())
        del made.__wrapped__
        vars(made).update({name: getattr(self, name) for name in f"{MEMBERS} {members}".split()})
        return made

    def overridden(self, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
        """What another library's array makes of the call, or NotImplemented if there is none."""
        operands = (*inputs, *options.get("out", ()), options.get("where"))
        owners: dict[type, Any] = {}
        for operand in operands:
            if override_of(operand) is not np.ndarray.__array_ufunc__:
                owners.setdefault(type(operand), operand)
        # From left to right, but a subclass before its bases.
        for owner in sorted(
            owners.values(), key=lambda each: -sum(isinstance(each, k) for k in owners)
        ):
            if override := override_of(owner):
                result = override(owner, self, method, *inputs, **options)
                if result is not NotImplemented:
                    return result
        if owners:
            names = ", ".join(each.__name__ for each in owners)
            raise TypeError(f"{self!r} is not supported by operands of type {names}")
        return NotImplemented

    def choose(self, candidates: Iterable[DTypes], inputs: Sequence[Any]) -> DTypes:
        """The first loop that the inputs can safely be cast to. As in NumPy, a Python number beside
        an array needs only the right kind."""
        is_weak = [type(each) in (int, float, complex) for each in inputs]
        given = [np.asarray(each).dtype for each in inputs]

        def fits(index: int, wanted: np.dtype[Any]) -> bool:
            if is_weak[index] and not all(is_weak):
                return bool(np.result_type(wanted, inputs[index]) == wanted)
            return np.can_cast(given[index], wanted)

        for dtypes in candidates:
            if all(fits(index, wanted) for index, wanted in enumerate(dtypes[: self.nin])):
                return dtypes
        raise TypeError(f"{self!r} has no signature for ({', '.join(map(str, given))})")


def as_outputs(out: Any) -> tuple[Any, ...]:
    return out if isinstance(out, tuple) else (out,)
