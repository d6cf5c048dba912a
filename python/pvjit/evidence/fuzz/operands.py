"""The array arguments of a generated program, and the source of the `inputs` that makes them."""

import dataclasses
import itertools
import random
from collections.abc import Callable, Sequence

from pvjit.evidence.fuzz.templates import Chooser, indented

# The length of each axis, as an expression in the lengths that a call is given.
Shape = tuple[str, ...]
Lengths = dict[str, int]

LAYOUTS = """
    {} ; {} ; {} ; {} ; {} ; {} ; {} ; {} ; {}.copy('F') ; {}.copy('F') ; {}[::-1] ; {}[..., ::-1] ;
    {}.repeat(2, -1)[..., ::2] ; {}.repeat(3, 0)[1::3]
"""
# Magnitudes are mixed, so that the order of additions shows in a sum.
DATA = """\
random = np.random.RandomState({seed})
def data(dtype, *shape):
    low, high = (-3, 3) if dtype[0] == 'f' else (1, {digits})
    values = random.standard_normal(shape) * 10.0 ** random.randint(low, high, shape)
    if dtype[0] == 'f':
        odd = random.random_sample(shape) < {share}
        return np.where(odd, random.choice([{specials}], shape), {ordinary}).astype(dtype)
    if dtype[0] == 'b':
        return values > 0
    return (abs(values) if dtype[0] == 'u' else values).astype('i8').astype(dtype)"""
# Each is the share of special values among the reals, those values, and source for the others.
PLAIN = (0.02, "0.0, 1.0", "values")
FLAVOURS = [
    (0.3, "0.0, -0.0", "values"),
    # So that zeros of both signs tie for the least or the greatest.
    (0.4, "0.0, -0.0", "abs(values)"),
    (0.4, "0.0, -0.0", "-abs(values)"),
    (0.2, "0.5, -0.5, 1.5, 2.5, -1.0, 2.0", "values"),
    (0.01, "np.nan, np.inf, -np.inf", "values"),
    (0.1, "np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, 1e308", "values"),
]


@dataclasses.dataclass(frozen=True)
class Operand:
    name: str
    dtype: str
    shape: Shape
    # The source of its contents, if random data will not do.
    contents: str | None = None


def fit(
    rng: random.Random, lengths: Lengths, spared: str, fits: Callable[[Lengths], bool]
) -> Lengths:
    """Shortens axes until the work fits. The axis named `spared` is shortened last."""
    lengths = dict(lengths)
    while not fits(lengths) and max(lengths.values()) > 2:
        others = [name for name, length in lengths.items() if name != spared and length > 3]
        name = rng.choice(others) if others else max(lengths, key=lengths.__getitem__)
        lengths[name] = lengths[name] * 2 // 3
    return lengths


class Operands(Chooser):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.all: list[Operand] = []

    def add(self, stem: str, dtype: str, shape: Shape, contents: str | None = None) -> Operand:
        self.all.append(Operand(f"{stem}{len(self.all)}", dtype, shape, contents))
        return self.all[-1]

    def creation(self, operand: Operand) -> str:
        contents = operand.contents or f"data('{operand.dtype}', {', '.join(operand.shape)})"
        return f"{operand.name} = {self.pick(LAYOUTS).format(contents)}"

    def overlaps(self, first: Operand, second: Operand) -> list[str]:
        """Ways to make the two share memory, with the shapes that they have."""
        a, b, dtype = first.name, second.name, first.dtype
        shift = self.pick("1 ; 1 ; 2 ; 7 ; 8 ; 33")
        ways = [
            f"shared = data('{dtype}', {a}.size + {b}.size + {shift})\n"
            f"{a} = shared[:{a}.size].reshape({a}.shape)\n"
            f"{b} = shared[{shift}:{shift} + {b}.size].reshape({b}.shape)"
        ]
        if first.shape == second.shape:
            ways += [f"{b} = {a}", f"{b} = {a}", f"{b} = {a}[...]", f"{b} = {a}[::-1]"]
        if len(first.shape) > 1 and first.shape[::-1] == second.shape:
            ways += [f"{b} = {a}.T"] * 3
        if first.shape[1:] == second.shape:
            ways += [f"if len({a}): {b} = {a}[len({a}) // 2]"] * 3
        if first.shape[:-1] == second.shape:
            ways += [f"if {a}.shape[-1]: {b} = {a}[..., 0]"] * 2
        return ways

    def aliasing(self, written: Sequence[Operand]) -> str:
        """Overlap matters only where one side is written to."""
        free = [each for each in self.all if not each.contents]
        targets = [each for each in free if each in written] or free
        ways = [
            way
            for first, second in itertools.permutations(free, 2)
            if first.dtype == second.dtype and (first in targets or second in targets)
            for way in self.overlaps(first, second)
        ]
        if ways and self.chance(0.85):
            return self.rng.choice(ways)
        if not targets:
            return ""
        target = self.rng.choice(targets)
        name, axis = target.name, self.rng.randrange(len(target.shape))
        strides = f"{name}.strides[:{axis}] + (0,) + {name}.strides[{axis + 1}:]"
        return f"{name} = np.lib.stride_tricks.as_strided({name}, strides={strides})"

    def signature(self, scalars: Sequence[str]) -> str:
        return ", ".join([*(each.name for each in self.all), *scalars])

    def inputs(
        self,
        calls: Sequence[Lengths],
        scalars: dict[str, str],
        changes: Sequence[tuple[int, str]],
        *,
        odd_reals: bool,
        integer_digits: int,
    ) -> str:
        """A change is the number of a call, and a statement that alters its arguments."""
        share, specials, ordinary = self.rng.choice(FLAVOURS) if odd_reals else PLAIN
        data = DATA.format(
            seed=self.rng.randrange(10**6),
            digits=integer_digits,
            share=share,
            specials=specials,
            ordinary=ordinary,
        )
        rows = [tuple(lengths.values()) for lengths in calls]
        call = indented(
            *map(self.creation, self.all),
            *(f"{name} = {value}" for name, value in scalars.items() if name != value),
            *(f"if call == {number}:\n{indented(change)}" for number, change in changes if change),
            f"yield ({self.signature(list(scalars))},)",
        )
        loop = f"for call, ({', '.join(calls[0])}) in enumerate({rows}):\n{call}"
        return f"def inputs():\n{indented(data, loop)}"
