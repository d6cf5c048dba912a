"""`guvectorize`. The function is given views of real arrays, which it may keep."""

import math
import re
from typing import Any

import numpy as np

from pvjit._signatures import Array, Signature
from pvjit._ufuncs.base import DTypes, Ufunc, as_outputs, dtype_of

CORE = r"\((?:\w+(?:,\w+)*)?\)"
LAYOUT = re.compile(rf"({CORE}(?:,{CORE})*)(?:->({CORE}(?:,{CORE})*)?)?")
LOOP = """\
def made(count, {names}):
    for i in range(count):
        function({items})
"""
FACE = """\
def made(*operands, **options):
    return ufunc(*operands, **options)
"""

Axes = tuple[str, ...]


def parse_layout(layout: str) -> tuple[list[Axes], list[Axes]]:
    found = LAYOUT.fullmatch("".join(layout.split()))
    if not found:
        raise ValueError(f"{layout!r} is not a layout, such as '(n),()->(n)'")
    inputs, outputs = (
        [tuple(re.findall(r"\w+", each)) for each in re.findall(CORE, side or "")]
        for side in found.groups()
    )
    if unknown := {name for axes in outputs for name in axes if not name.isdecimal()}.difference(
        *inputs
    ):
        raise ValueError(f"in {layout!r}, no input has the axis {min(unknown)}")
    return inputs, outputs


class Generalised(Ufunc):
    def __init__(
        self, function: Any, signatures: list[Signature], layout: str, options: dict[str, Any]
    ) -> None:
        super().__init__(function, options)
        inputs, outputs = parse_layout(layout)
        self.signature = "".join(layout.split())
        self.nin, self.nout, self.cores = len(inputs), len(outputs), inputs + outputs
        if self.nargs != self.parameter_count():
            raise TypeError(f"{layout!r} does not fit the parameters of {function.__name__}()")
        # By the operands' dtypes: whether each is given as an array. One with no axes may be.
        self.declared: dict[DTypes, tuple[bool, ...]] = {}
        for each in signatures:
            self.check_length(each)
            dtypes = tuple(dtype_of(parameter, each) for parameter in each.args)
            self.declared.setdefault(dtypes, tuple(isinstance(p, Array) for p in each.args))
        self.made: dict[tuple[str, ...], Any] = {}

    def __call__(self, *operands: Any, out: Any = None) -> Any:
        inputs, outputs = operands[: self.nin], operands[self.nin :]
        outputs = outputs if out is None else as_outputs(out)
        if len(inputs) != self.nin or len(outputs) not in (0, self.nout):
            raise TypeError(f"{self!r} takes {self.nin} inputs, and {self.nout} outputs or none")
        options = {"out": outputs} if outputs else {}
        if (result := self.overridden("__call__", inputs, options)) is not NotImplemented:
            return result
        if self.declared:
            dtypes = self.choose(self.declared, inputs)
        elif len(outputs) == self.nout:
            dtypes = tuple(np.asarray(each).dtype for each in (*inputs, *outputs))
        else:
            raise TypeError(f"{self!r} has no signatures, so it has to be given its outputs")
        arrays = [np.asarray(each, dtype) for each, dtype in zip(inputs, dtypes, strict=False)]
        shape, lengths = self.measure([*arrays, *outputs])
        # An output that is given holds what the function leaves unwritten.
        for index, (dtype, axes) in enumerate(
            zip(dtypes[self.nin :], self.cores[self.nin :], strict=True)
        ):
            arrays.append(
                self.prepare(
                    outputs[index] if outputs else None,
                    dtype,
                    (*shape, *(lengths[name] for name in axes)),
                    arrays[: self.nin],
                )
            )
        self.run(arrays, shape, self.declared.get(dtypes))
        for given, written in zip(outputs, arrays[self.nin :], strict=False):
            if given is not written:
                np.copyto(given, written)
        results = outputs or tuple(each if each.ndim else each[()] for each in arrays[self.nin :])
        return results[0] if self.nout == 1 else results or None

    def measure(self, arrays: list[Any]) -> tuple[tuple[int, ...], dict[str, int]]:
        """The shape that is looped over, and the length of each core axis."""
        lengths = {name: int(name) for axes in self.cores for name in axes if name.isdecimal()}
        shapes = []
        for index, (array, axes) in enumerate(zip(arrays, self.cores, strict=False)):
            outer = np.ndim(array) - len(axes)
            own = zip(axes, np.shape(array)[outer:], strict=False)
            if outer < 0 or any(lengths.setdefault(name, length) != length for name, length in own):
                raise ValueError(
                    f"operand {index} of {self!r} has the shape {np.shape(array)}, which does not "
                    f"fit {self.signature}"
                )
            shapes.append(np.shape(array)[:outer])
        return np.broadcast_shapes(*shapes), lengths

    def prepare(
        self, given: Any, dtype: np.dtype[Any], shape: tuple[int, ...], inputs: list[Any]
    ) -> Any:
        """The array that the function writes for an output."""
        if given is None:
            return np.empty(shape, dtype)
        if not isinstance(given, np.ndarray) or given.shape != shape:
            raise ValueError(f"an output of {self!r} must be an array of the shape {shape}")
        is_apart = not any(np.may_share_memory(given, each) for each in inputs)
        is_direct = is_apart and type(given) is np.ndarray and given.dtype == dtype
        return given if is_direct else np.array(given, dtype)

    def run(
        self, arrays: list[Any], shape: tuple[int, ...], are_arrays: tuple[bool, ...] | None
    ) -> None:
        """The jitted loop takes one axis. Others are merged with it, or else looped over here."""
        operands = []
        items = []
        for index, (array, axes) in enumerate(zip(arrays, self.cores, strict=True)):
            core = array.shape[array.ndim - len(axes) :]
            is_vector = not axes and (index >= self.nin or (are_arrays and are_arrays[index]))
            core = (1,) if is_vector else core
            array = array[..., None] if is_vector else array
            is_shared = index < self.nin and array.ndim == len(core)
            items.append(f"x{index}" if is_shared else f"x{index}[i]")
            if is_shared:
                operands.append(array if core else array[()])
            else:
                whole = (*shape, *core)
                array = array if array.shape == whole else np.broadcast_to(array, whole)
                operands.append(array if shape else array[None])
        shape = shape or (1,)
        looped = [index for index, item in enumerate(items) if item.endswith("]")]
        if len(shape) > 1 and all(operands[index].flags.c_contiguous for index in looped):
            for index in looped:
                own = operands[index]
                operands[index] = own.reshape(math.prod(shape), *own.shape[len(shape) :])
            shape = (math.prod(shape),)
        if (key := tuple(items)) not in self.made:
            names = ", ".join(f"x{index}" for index in range(self.nargs))
            self.made[key] = self.add_loop(LOOP.format(names=names, items=", ".join(items)))
        for place in np.ndindex(shape[:-1]) if len(shape) > 1 else [()]:
            parts = (
                each[place] if place and at in looped else each for at, each in enumerate(operands)
            )
            self.made[key](shape[-1], *parts)

    def face(self) -> Any:
        return self.make_face(FACE)
