"""Numeric expressions for loop nests. Their indices are in range and their operations defined."""

import dataclasses
import random

from pvjit.evidence.fuzz.operands import Operand, Operands, Shape
from pvjit.evidence.fuzz.templates import Filler

# Real, Int, Condition, and an Element of any integer dtype, which wraps where an Int would grow.
# The small holes are an element of a real, boolean or any array, and a counter.
TEMPLATES = {
    "R": """
        <R> + <R> ; <R> + <R> ; <R> - <R> ; <R> - <R> ; <R> * <R> ; <R> * <r> ; <R> * 0.3 + <R> ;
        <R> / (abs(<R>) + 0.5) ; <R> / 3 ; <R> * <I> ; <I> / 7 ; <R> + <E> ; <a> * x ; -<R> ;
        abs(<R>) ; <R> ** 2 ; abs(<R>) ** 0.5 ; min(<R>, <R>) ; max(<R>, <R>) ; max(<R>, 0) ;
        min(max(<R>, -1.0), 1.0) ; <R> if <C> else <R> ; <R> if <C> else 0 ; float(<R>) ;
        math.sqrt(abs(<R>)) ; math.log(abs(<R>) + 0.001) ; math.exp(-abs(<R>)) ; math.sin(<R>) ;
        math.cos(<R>) ; math.erf(<R>) ; math.tanh(<R>) ; <R> % 2.5 ; <R> // 0.7 ; <R> * <C> ;
        np.float32(<R>) ; np.sqrt(abs(<r>)) ; math.hypot(<R>, <R>)
    """,
    "I": """
        <I> + <I> ; <I> - <I> ; <I> * <c> ; <I> * 3 + 1 ; <I> * <I> % 1009 ; <I> // 4 ;
        <I> // -3 ; <I> % 7 ; <I> % 16 ;
        <I> % -5 ; <I> // k ; <I> % k ; <I> // (<I> | 1) ; <I> % (<c> + 1) ;
        <I> >> 2 ; <I> << 3 ; <I> >> abs(k) ; <I> << (k & 7) ; <I> >> (<I> & 63) ;
        <I> << (<c> & 15) ; <I> & <I> ; <I> | <I> ; <I> ^ <I> ; -<I> ; ~<I> ; abs(<I>) ;
        min(<I>, <I>) ; max(<I>, <I>) ; <I> if <C> else <I> ; <I> or <I> ; int(<C>) ; int(<E>) ;
        int(<r>) ; int(<R> % 1000) ; math.floor(<r> * 3) ; round(<r>) ; (<I> % 1000) ** 2 ;
        (int(<I>) * 1103515245 + 12345) & 0x7FFFFFFF ;
        (int(<I>) * 0x9E3779B97F4A7C15 & 0xFFFFFFFFFFFFFFFF) >> 44
    """,
    "E": """
        <E> + <E> ; <E> - <E> ; <E> * <E> ; <E> * 5 ; <E> // 3 ; <E> % 10 ; <e> >> 1 ; <e> << 2 ;
        <e> & 15 ; ~<e> ; abs(<E>) ; max(<E>, <E>) ; <E> // (<e> | 1) ; <E> if <C> else <E>
    """,
    "C": """
        <R> < <R> ; <R> >= <R> ; <R> > 0 ; <r> > x ; <r> != 0 ; <I> < <I> ; <I> % 3 == 0 ;
        <I> & 1 == 1 ; <c> != <c> + <I> % 2 ; <E> > 9 ; <E> <= <R> ; -1 < <R> <= 2.5 ; <b> ;
        <r> > 0 and <C> ; <r> < -1 or <C> ; <C> and <C> ; <C> or <C> ; not <C>
    """,
}
CONSTANTS = {"R": "x ; x ; 0.1 ; -2.5 ; 1.0 ; 0.001", "I": "k ; k ; 1 ; 2 ; -7 ; 255"}
# `{i}` is a counter, and `{n}` the length of the axis that it runs along.
PERMUTED = "{n} - 1 - {i} ; -1 - {i} ; {i} - {n} ; {i} - 1"
SCATTERED = """
    {i} - 1 ; max({i} - 2, 0) ; min({i} + 1, {n} - 1) ; ({i} + 3) % {n} ; {i} // 2 ; 0 ; -1 ;
    {n} - 1 - {i} ; {i} * k % {n}
"""
INTEGER_DTYPES = "i8 ; i8 ; i8 ; i4 ; i4 ; i2 ; i1 ; u1 ; u2 ; u4 ; u8"


@dataclasses.dataclass(frozen=True)
class Counter:
    name: str
    axis: str
    # It stops short of the last element, so the next one is in range too.
    has_next: bool = False


@dataclasses.dataclass
class Scope:
    counters: list[Counter] = dataclasses.field(default_factory=list)
    reals: list[str] = dataclasses.field(default_factory=list)
    integers: list[str] = dataclasses.field(default_factory=list)
    # Views of a row of a matrix of reals.
    rows: list[Operand] = dataclasses.field(default_factory=list)

    def copy(self) -> "Scope":
        return Scope([*self.counters], [*self.reals], [*self.integers], [*self.rows])


def sort_of(dtype: str) -> str:
    return {"f": "r", "b": "b"}.get(dtype[0], "e")


class NestExpressions(Filler):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.operands = Operands(rng)
        self.readable: list[Operand] = []
        self.scope = Scope()
        # Most arrays share a dtype, so that they can overlap.
        self.usual = {sort: self.any_dtype(sort) for sort in "reb"}

    def any_dtype(self, sort: str) -> str:
        return self.pick({"r": "f8 ; f8 ; f8 ; f4", "e": INTEGER_DTYPES, "b": "b1"}[sort])

    def dtype(self, sort: str) -> str:
        return self.usual[sort] if self.chance(0.85) else self.any_dtype(sort)

    def source(self, sort: str, shape: Shape | None = None) -> Operand:
        """An array to read. Its axes are those of running loops, so none of them is empty."""
        counters = self.scope.counters
        running = {counter.axis for counter in counters}
        known = [
            each
            for each in self.readable + self.scope.rows * 3
            if sort_of(each.dtype) == sort
            and (each.shape == shape if shape else running.issuperset(each.shape))
        ]
        varying = [each for each in known if shape or counters[-1].axis in each.shape]
        if varying and self.chance(0.8):
            return self.rng.choice(known if self.chance(0.3) else varying)
        if not shape:
            outer = [counter.axis for counter in counters[:-1] if self.chance(0.55)]
            shape = (*outer[-2:], counters[-1].axis)[:: -1 if self.chance(0.25) else 1]
        self.readable.append(self.operands.add("a", self.dtype(sort), shape))
        return self.readable[-1]

    def looked_up(self, axis: str) -> str:
        """An index along the axis, from an array of them."""
        counter = self.rng.choice(self.scope.counters)
        low = self.pick(f"0 ; 0 ; -{axis}")
        dtype = self.pick(INTEGER_DTYPES if low == "0" else "i8 ; i4 ; i1")
        contents = f"random.randint({low}, max({axis}, 1), {counter.axis}).astype('{dtype}')"
        return f"{self.operands.add('idx', dtype, (counter.axis,), contents).name}[{counter.name}]"

    def index(self, counter: Counter) -> str:
        if counter.has_next and self.chance(0.35):
            return f"{counter.name} + 1"
        if self.chance(0.7):
            return counter.name
        if self.chance(0.15):
            return self.looked_up(counter.axis)
        return self.pick(SCATTERED).format(i=counter.name, n=counter.axis)

    def element(self, array: Operand) -> str:
        unused = list(self.scope.counters)
        indices: list[str] = []
        for axis in reversed(array.shape):
            along = [each for each in unused if each.axis == axis]
            along = along or [each for each in self.scope.counters if each.axis == axis]
            counter = along[-1] if self.chance(0.6) else self.rng.choice(along)
            unused = [each for each in unused if each != counter]
            indices.insert(0, self.index(counter))
        return f"{array.name}[{('][' if self.chance(0.1) else ', ').join(indices)}]"

    def variable(self, sort: str) -> str:
        if sort == "c":
            return self.rng.choice(self.scope.counters).name
        return self.element(self.source(self.rng.choice("reeb") if sort == "a" else sort))

    def leaf(self, sort: str) -> str:
        if sort == "E":
            return self.variable("e")
        names = self.scope.reals if sort == "R" else self.scope.integers
        if names and self.chance(0.4):
            return self.rng.choice(names)
        if self.chance(0.12):
            return self.pick(CONSTANTS[sort])
        if sort == "R":
            return self.variable("r")
        if self.chance(0.45):
            return self.variable("c")
        # Any other dtype would reject some Python ints.
        array = self.source("e")
        return self.element(array) if array.dtype == "i8" else f"int({self.element(array)})"

    def expression(self, sort: str, depth: int) -> str:
        if sort == "C" and depth < 0:
            return self.fill(self.pick("<r> > 0 ; <r> < x ; <I> % 3 != 1 ; <b>"), depth)
        if sort != "C" and (depth <= 0 or self.chance(0.15)):
            return self.leaf(sort)
        return self.fill(self.pick(TEMPLATES[sort]), depth - 1)
