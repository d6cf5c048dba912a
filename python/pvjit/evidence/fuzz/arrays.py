"""Random programs of whole-array NumPy statements, which the compiler may fuse into loops."""

import math
import random

from pvjit.evidence.fuzz import tuning
from pvjit.evidence.fuzz.array_expressions import (
    AXES,
    ArrayExpressions,
    axes_of,
    may_stretch,
    sort_of,
)
from pvjit.evidence.fuzz.operands import Lengths, Operand, Shape, fit
from pvjit.evidence.fuzz.templates import indented, normalised

# NumPy's sums change their method at 8 and 128 elements, and its buffers hold 8192.
LONG = (7, 8, 9, 17, 33, 64, 100, 127, 128, 129, 137, 257, 300, 1023, 1024, 1025, 1100, 2051)
LONGEST = (8191, 8192, 8193, 9000, 16391)
SHORT = (2, 3, 3, 4, 5, 7, 8, 9, 13, 17, 33, 130)
SHAPES = "n ; n ; n ; n ; p n ; p n ; n p ; n p ; n n ; q p n ; p n q"

# `{0}` is a view to change.
UPDATES = {
    "F": """
        {0} += <a> ; {0} += <F> ; {0} -= <n> ; {0} *= <n> ; {0} /= <n> ; {0} //= <n> ; {0} %= <f> ;
        {0} **= 2 ; {0} **= k ; np.add(<F>, <n>, out={0}) ; np.multiply({0}, <f>, {0}) ;
        np.sqrt(abs(<N>), out={0}) ; np.maximum(<F>, <f>, out={0}) ; np.clip(<F>, -1, 1, out={0})
    """,
    "I": """
        {0} += <i> ; {0} -= <I> ; {0} *= <i> ; {0} //= <i> ; {0} %= <i> ; {0} &= <i> ; {0} |= <i> ;
        {0} ^= <I> ; {0} <<= k ; {0} >>= <i> ; {0} += <b> ; np.subtract(<I>, <i>, out={0})
    """,
    "B": "{0} &= <b> ; {0} |= <B> ; {0} ^= <b> ; np.less(<N>, <n>, out={0})",
}
# `{1}` is another view of the same array.
OVERLAPPING = "{0} = {1} ; {0} += {1} ; {0} = {1} + {0} ; {0} = {1} * <{sort}>"
FAILURES = """
    <F>[99999] ; <F> + np.ones({last} + 2) ; <I> ** -1 ; <I> + 2**70 ; <B> - <B> ; <F> & <i> ;
    <F>[:0].max() ; <F>.sum(axis=3) ; <F>[::k - k] ; <F> * (1 // (k - k)) ; <F>[0, 0, 0, 0] ;
    np.add(<I>, 0.5, out=<I>) ; <I> ** (<I> % 5 - 1) ; <F> / (1 / (k - 1))
"""
# Bounds that leave a length which nothing else has.
LOOSE_SLICES = """
    1: ; k: ; :-k ; k - 3: ; 5:2 ; ::3 ; ::-3 ; 7:k:-2 ; -99999:4 ; 99999: ; n // 2: ; ::k + 1 ;
    ..., 1::2 ; ..., None ; None, ..., ::-1 ; ... ; -1
"""


class Generator(ArrayExpressions):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.main_shape: Shape = tuple(self.pick(SHAPES).split())
        self.main_sort = rng.choice("FFFI")
        self.shapes.append(self.main_shape)
        self.written: list[Operand] = []
        self.names = 0

    def sort(self) -> str:
        return self.main_sort if self.chance(0.75) else self.rng.choice("FIB")

    def shape(self, smallest_rank: int) -> Shape:
        """Mostly the same one, so that statements use each other's results."""
        if self.chance(0.7):
            return self.main_shape
        rank = self.rng.randint(smallest_rank, max(len(self.main_shape) - 1, smallest_rank))
        return tuple(self.rng.sample(self.main_shape, rank))

    def depth(self) -> int:
        return self.rng.choice((1, 1, 2, 2, 2, 3))

    def temporary(self) -> str:
        sort, shape = self.sort(), self.shape(0)
        value = self.expression(sort, shape, 0 if self.chance(0.12) else self.depth())
        self.names += 1
        self.temporaries.append(Operand(f"t{self.names}", self.usual[sort], shape))
        return f"t{self.names} = {value}"

    def target(self) -> Operand:
        """Mostly one that has been read, so that a value computed too late would differ."""
        arrays = self.operands.all + self.temporaries
        known = [each for each in arrays if axes_of(each) and not may_stretch(each)]
        reuses = known and self.chance(0.8)
        array = self.rng.choice(known) if reuses else self.array(self.sort(), self.shape(1))
        self.written.append(array)
        return array

    def change(self) -> str:
        array = self.target()
        sort, shape = sort_of(array.dtype), axes_of(array)
        view = self.view(array, shape)
        assignable = view if view.endswith("]") else f"{view}[{self.pick(': ; ...')}]"
        if self.chance(0.17):
            element = f"{array.name}[{', '.join(self.pick('0 ; -1') for _ in array.shape)}]"
            store = f"{element} = {self.broadcast(sort, (), 0)}"
            return f"if {array.name}.size: {store}" if self.chance(0.6) else store
        if self.chance(0.25):
            other = self.view(array, shape)
            other += "[::-1]" * (other == view)
            template = self.pick(OVERLAPPING).format(assignable, other, sort=sort.lower())
        elif self.chance(0.4):
            template = f"{assignable} = <{self.rng.choice([sort, sort, sort.lower(), 'A'])}>"
        elif self.chance(0.07):
            template = f"{view}[<B>] = 1"
        else:
            template = self.pick(UPDATES[sort]).format(assignable if view.endswith(".T") else view)
        return self.fill(template, shape, self.depth() - 1)

    def rebinding(self) -> str:
        if not self.temporaries or self.chance(0.5):
            return self.change()
        old = self.rng.choice(self.temporaries)
        sort = sort_of(old.dtype)
        template = self.pick(f"<{sort}> ; {old.name} + <{sort.lower()}>")
        return f"{old.name} = {self.fill(template, old.shape, 1)}"

    def block(self) -> str:
        known = len(self.temporaries)
        body = [self.temporary()] if self.chance(0.4) else []
        body.append(self.rebinding())
        del self.temporaries[known:]
        return indented(*body)

    def branch(self) -> str:
        condition = self.pick("k > 0 ; k != 1 ; n % 2 ; <B>.any() ; <F>.sum() > 0")
        source = f"if {self.fill(condition, self.main_shape, 0)}:\n{self.block()}"
        return f"{source}\nelse:\n{self.block()}" if self.chance(0.4) else source

    def loop(self) -> str:
        array = self.target()
        sort, shape = sort_of(array.dtype), axes_of(array)
        view = self.view(array, shape)
        if self.chance(0.4):
            value = self.pick(f"{view}[i - 1] + <{sort.lower()}> ; <{sort}> * (i < 3)")
            store = self.fill(f"{view}[i] = {value}", shape[1:], 1)
            return f"for i in range(min({shape[0]}, 9)):\n{indented(store)}"
        # The product is the same each time, unless the rest of the loop changes its operands.
        step = f"{view}[...] += <{sort}> * <{sort.lower()}>" + " * i" * (sort != "B")
        body = indented(self.fill(step, shape, 0)) if self.chance(0.5) else ""
        return f"for i in range({self.pick('3 ; k ; k + 1')}):\n{body}\n{self.block()}"

    def statement(self) -> str:
        kinds = (self.temporary, self.change, self.rebinding, self.branch, self.loop)
        return self.rng.choices(kinds, (6, 7, 2, 2, 3))[0]()

    def failure(self) -> str:
        template = self.pick(FAILURES).format(last=self.main_shape[-1])
        statement = f"{self.pick('unused = ; return')} {self.fill(template, self.main_shape, 0)}"
        return f"if k != 2: {statement}" if self.chance(0.5) else statement

    def results(self) -> list[str]:
        # Not every temporary, since one that is returned has to exist in memory.
        results = [each.name for each in self.temporaries if self.chance(0.4)]
        results.append(self.expression(self.sort(), self.shape(0), self.depth()))
        if self.chance(0.35):
            whole = self.expression(self.sort(), self.main_shape, self.rng.choice((0, 0, 1)))
            use = self.pick("{} ; {} ; {}.T ; {}.sum() ; {} * 2")
            results.append(use.format(f"({whole})[{self.pick(LOOSE_SLICES)}]"))
        if self.chance(0.2):
            results += [self.rng.choice(self.temporaries or self.operands.all).name] * 2
        return results

    def lengths(self, longest: tuple[int, ...], others: tuple[int, ...]) -> Lengths:
        def fits(lengths: Lengths) -> bool:
            sizes = (math.prod(lengths.get(axis, 1) for axis in shape) for shape in self.shapes)
            return max(sizes) <= tuning.ARRAY_ELEMENTS

        spared = self.rng.choice(AXES[:1] * 4 + AXES)
        wanted = {axis: self.rng.choice(longest if axis == spared else others) for axis in AXES}
        lengths = fit(self.rng, wanted, spared, fits)
        return lengths | {f"{axis}_or_1": self.rng.choice((1, lengths[axis])) for axis in AXES}

    def mismatch(self) -> str:
        name = self.rng.choice(self.operands.all).name
        return f"{name} = {name}[{self.pick('1: ; ..., :-1 ; :1 ; ..., :1')}]"

    def body(self) -> str:
        body = [self.temporary()] if self.chance(0.6) else []
        body += [self.statement() for _ in range(self.rng.randint(1, 3))]
        if self.chance(0.2):
            body += [self.failure(), self.change()]
        body.append(f"return {', '.join(self.results())}")
        return indented(*body)

    def program(self, body: str) -> str:
        # Lengths of 0 and 1 change an array's layout, which costs another compilation.
        short = (0, 1, 1, 2) if self.chance(0.35) else (2, 3, 4, 5)
        calls = [
            self.lengths(LONGEST if self.chance(0.1) else LONG, SHORT),
            self.lengths(short, short[1:]),
            self.lengths(LONG, SHORT),
        ]
        changes = [(2, self.operands.aliasing(self.written))] if self.chance(0.5) else []
        if self.chance(0.08):
            changes.append((self.rng.randrange(len(calls)), self.mismatch()))
        if self.written and self.chance(0.03):
            name = self.rng.choice(self.operands.all).name
            changes.append((0, f"{name}.flags.writeable = False"))
        scalars = {axis: axis for axis in AXES} | {
            "k": f"{tuple(self.rng.sample(range(3), 3))}[call]",
            "w": f"np.dtype('{self.pick(self.dtypes['I'])}').type({self.pick('1 ; 3 ; 127')})",
            "x": self.pick("0.3 ; -1.75 ; 1e10 ; np.float64(0.7) ; np.float32(1.1)"),
            "e": self.pick("2 ; 1.7 ; (2.0, 0.5, -1.0)[call] ; (0.5, 0.0, 1.0)[call]"),
        }
        inputs = self.operands.inputs(
            calls,
            scalars,
            changes,
            odd_reals=self.chance(0.4),
            integer_digits=self.rng.choice((3, 3, 6, 19)),
        )
        subject = f"def subject({self.operands.signature(list(scalars))}):\n{body}"
        return f"import numpy as np\n{subject}\n{inputs}"


def generate(seed: int) -> str:
    rng = random.Random(seed)
    while True:
        generator = Generator(rng)
        if len(body := generator.body()) <= tuning.ARRAY_PROGRAM_CHARACTERS:
            return normalised(generator.program(body))
