"""Random nests of numeric loops. They have no operation on objects, which would keep a loop from
being vectorised or split between threads."""

import math
import random
import re

from pvjit.evidence.fuzz import tuning
from pvjit.evidence.fuzz.nest_expressions import PERMUTED, Counter, NestExpressions, sort_of
from pvjit.evidence.fuzz.operands import Lengths, Operand, fit
from pvjit.evidence.fuzz.templates import indented, normalised

AXES = ("n", "p", "q")

# `{n}` is the length of the axis, `{l}` any way to write that, and `{o}` an outer counter on it.
RANGES = """
    range({l}) ; range({l}) ; range({l}) ; range({l}) ; range({l}) ; range({l}) ; range(1, {l}) ;
    range(2, {l}, 3) ; range(0, {l}, 2) ; range({l} - 1, -1, -1) ; reversed(range({l})) ;
    range({l} - 1, 0, -2) ; range(k & 3, {l}) ; range(0, {l}, abs(k))
"""
SHORT_RANGES = "range({l} - 1) ; range(1, {l} - 1) ; range({l} - 2, -1, -1)"
DEPENDENT_RANGES = """
    range({o}) ; range({o} + 1) ; range({o}, {n}) ; range({o} + 1, {n}) ; range({o}, -1, -1) ;
    range(max(0, {o} - 3), min({n}, {o} + 4)) ; range(max({o} - abs(k), 0), {o} + 1) ;
    range(<I> % {n})
"""
# What comes before a loop, in it, and after it. `{s}` is a new real and `{t}` a new int.
REDUCTIONS = [
    ("{s} = 0.0", "{s} += <R>", ""),
    ("{s} = 0", "{s} += <R>", ""),
    ("{s} = 0.0", "{s} += <r> * <r>", ""),
    ("{s} = 0", "{s} += <a> * <r>", ""),
    ("{s} = x", "{s} = {s} * 0.5 - <R>", ""),
    ("{s} = 1.0", "{s} *= 1 + math.sin(<R>) / 8", ""),
    ("{s} = -1e30", "{s} = max({s}, <R>)", ""),
    ("{s} = 0", "if <C>: {s} = <R>", ""),
    ("{t} = 0", "{t} += <I>", ""),
    ("{t} = 0", "if <C>: {t} += 1", ""),
    ("{t} = 1", "{t} = ({t} * 31 + <I>) % 1000003", ""),
    ("{t} = 0", "{t} ^= <I>", ""),
    ("{s}, {t} = 0, 0", "if <C>:\n    {s} += <R>\n    {t} += 1", ""),
    ("{s}, {t} = -1e9, -1", "{s}_ = <R>\nif {s}_ > {s}: {s}, {t} = {s}_, {i}", ""),
    ("{s}, {t} = 1e9, 0", "{s}_ = <R>\nif {s}_ <= {s}: {s}, {t} = {s}_, {i}", ""),
    ("{s}, {s}_ = 0.0, 0.0", "{s}, {s}_ = {s}_ + <R>, {s}", ""),
]
SEARCHES = [
    ("{t} = -1", "if <r> > 20:\n    {t} = {i}\n    break", ""),
    ("{t} = 0", "if <C> and <r> > 1: break\n{t} += 2", "else:\n    {t} = -{t}"),
    ("{s} = 0", "{s} += abs(<R>)\nif {s} > 300: break", "else:\n    {s} = -{s}"),
]
WHILES = [
    """\
{s}, {s}_, {t} = 0.0, 0.0, 0
{s}_re, {s}_im = math.sin(<R>) - 0.5, <r> % 1
while {t} < 20 and {s} * {s} + {s}_ * {s}_ <= 4.0:
    {s}, {s}_ = {s} * {s} - {s}_ * {s}_ + {s}_re, 2 * {s} * {s}_ + {s}_im
    {t} += 1""",
    """\
{t}, {t}_ = 0, abs(<I>) + 1
while {t}_ != 1:
    {t}_ = {t}_ // 2 if {t}_ % 2 == 0 else 3 * {t}_ + 1
    {t} += 1
    if {t} > 24: break
else:
    {t} = -{t}""",
    """\
{t}, {t}_ = <I>, abs(<I>) % 1000
while {t}_:
    {t}, {t}_ = {t}_, {t} % {t}_""",
    """\
{s} = {s}_ = abs(<R>) + 1.0
{t} = 0
while True:
    {t} += 1
    if {t} > 15 or abs({s} * {s} - {s}_) < 0.001: break
    {s} = 0.5 * ({s} + {s}_ / {s})""",
    """\
{s}, {t}, {t}_ = 0, 0, <I> & 1023
while {t}_ > 0:
    {t}_ >>= 1
    if {t}_ & 1: continue
    {s} += <R>
    {t} += 1""",
]
HELPERS = {
    "classify": """
def classify(value, count):
    if value < -1:
        return -value, count + 1
    if value > 10 and count % 2:
        return 0, -1
    return value * 0.5, count""",
    "halve": """
def halve(value, count):
    for step in range(count & 7):
        if abs(value) < 1:
            return value, step
        value /= 2
    return value, count""",
}
# A dtype, a harmless value, one that is not, and a use of the element `{e}` that tells them apart.
TRAPS = [
    ("f8", "1.5", "0.0", "float(<R>) / float({e})"),
    ("f8", "2.0", "-1.0", "<R> + math.sqrt({e})"),
    ("f4", "0.3", "0.0", "<R> * math.log({e})"),
    ("f8", "0.7", "1000.0", "<R> - math.exp({e})"),
    ("f8", "0.7", "np.inf", "<R> + math.sin({e})"),
    ("f8", "7.5", "np.nan", "<I> + int({e})"),
    ("f8", "1.5", "1e200", "<R> + float({e}) ** 2"),
    ("i4", "3", "0", "int(<I>) // int({e})"),
    ("u1", "5", "0", "int(<I>) % int({e})"),
    ("i1", "2", "-1", "int(<I>) << int({e})"),
    ("i8", "0", "99", "<R> + {vector}[{e}]"),
    ("i4", "-1", "-99", "{vector}[{i} * 0 + {e}]"),
    ("i2", "0", "99", "{vector}[{i} + {e}] * <R>"),
    # These do not raise: execution continues with an int of more than 64 bits.
    ("i8", "3", "2**62", "(int({e}) * 12345 + int(<I>)) // 7"),
    ("i8", "3", "70", "<c> + 1 << int({e})"),
]
# The dtype stored to, and a value that it cannot hold.
STORE_TRAPS = [("i1", "100"), ("u1", "-3"), ("i4", "2**31"), ("i8", "2**62"), ("u8", "-9")]


class Generator(NestExpressions):
    def __init__(self, rng: random.Random, trap_level: int) -> None:
        super().__init__(rng)
        # No iteration of the outermost loop then touches an element that another one writes.
        self.independent = self.chance(0.55)
        self.names = 0
        self.written: list[Operand] = []
        self.helpers: list[str] = []
        # The nesting at which a failure is planted, or 0, and what sets it off.
        self.trap_level = trap_level
        self.poison = ""
        # The axes of the loops around some source, and the characters that it runs.
        self.work: list[tuple[list[str], int]] = []

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def counted(self, source: str, trips: int = 1) -> str:
        self.work.append(([each.axis for each in self.scope.counters], len(source) * trips))
        return source

    def declare(self, source: str, real: str, integer: str) -> None:
        self.scope.reals += re.findall(rf"\b{real}\b", source)[:1]
        self.scope.integers += re.findall(rf"\b{integer}\b", source)[:1]

    def output(self, dtype: str) -> str:
        """An element that belongs to this iteration of the outermost loop."""
        outermost, *inner = self.scope.counters
        counters = [outermost, *[each for each in inner if self.chance(0.75)][-2:]]
        if self.chance(0.2):
            counters.reverse()
        shape = tuple(each.axis for each in counters)
        indices = [
            self.pick(f"{PERMUTED} ; {{i}} + {int(each.has_next)}").format(i=each.name, n=each.axis)
            if self.chance(0.2)
            else each.name
            for each in counters
        ]
        if len(shape) < 3 and self.chance(0.15):
            shape, indices = (*shape, "2"), [*indices, self.pick("0 ; 1 ; <c> & 1")]
        self.written.append(self.operands.add("out", dtype, shape))
        return self.fill(f"{self.written[-1].name}[{', '.join(indices)}]", 0)

    def value(self, dtype: str, uses: str | None, accumulates: bool) -> str:
        """One that fits the dtype."""
        depth = self.rng.choice((0, 1, 1) if uses else (1, 2, 2))
        if sort_of(dtype) == "r":
            return self.fill(f"{uses} {self.pick('+ ; - ; *')} <R>" if uses else "<R>", depth)
        if sort_of(dtype) == "b":
            return self.fill(f"{uses} > <R>" if uses else "<C>", depth - 1)
        if not uses and not accumulates and dtype == self.usual["e"] and self.chance(0.4):
            return self.fill("<E>", depth)
        whole = f"{uses} + <I>" if uses else "<I>"
        if uses in self.scope.reals:
            whole = f"int({uses} * 64 % 4096)"
        return self.fill(whole if dtype == "i8" else f"int({whole}) & 127", depth)

    def own_store(self, uses: str | None) -> str:
        sort = self.rng.choice("rrrrrreeb" if uses not in self.scope.integers else "ree")
        dtype = self.dtype(sort)
        operator = self.pick(
            {"r": "= ; = ; += ; += ; -=", "e": "= ; = ; += ; ^=", "b": "= ; |="}[sort]
        )
        target = self.output(dtype)
        store = f"{target} {operator} {self.value(dtype, uses, operator != '=')}"
        if sort == "r" and self.chance(0.2):
            # A deferred store has to reach the load that follows it.
            again = self.pick("{0} = {0} * 0.5 + <r> ; if {0} < 0: {0} = <R> ; if <C>: {0} += 1")
            return f"{store}\n{self.fill(again.format(target), 0)}"
        return store

    def shared_store(self, uses: str | None) -> str:
        """To an element that other iterations may read or write. Values feed back, so they are
        kept from growing."""
        counters = self.scope.counters
        if self.chance(0.2):
            sort, bins = self.rng.choice("re"), self.pick("3 ; 11 ; 64")
            self.written.append(array := self.operands.add("bins", self.dtype(sort), (bins,)))
            index = self.looked_up(bins) if self.chance(0.6) else self.fill(f"<I> % {bins}", 1)
            value = self.value(array.dtype, uses, True)
            return f"{array.name}[{index}] {self.pick('+= ; += ; =')} {value}"
        if self.chance(0.2):
            self.written.append(array := self.source("e"))
            value = self.fill(f"(int({self.element(array)}) + int(<I>)) % 101", 0)
            return f"{self.element(array)} = {value}"
        square = [each.name for each in counters if each.axis == counters[-1].axis]
        term = f"math.sin({uses or '<R>'})"
        if len(square) > 1 and self.chance(0.6):
            self.written.append(array := self.source("r", (counters[-1].axis,) * 2))
            template = self.pick("""
                {d}[{i}, {j}] = {d}[{j}, {i}] = {term} ; {d}[{i}, {j}] = {d}[{j}, {i}] + {term} ;
                {d}[{i}, {j}], {d}[{j}, {i}] = {d}[{j}, {i}], {d}[{i}, {j}] + {term} ;
                {d}[{i}, {j}] = min({d}[{i}, {j}], abs({d}[{i}, {k}] + {d}[{k}, {j}])) + {term} ;
                {d}[{i}, {j}] = ({d}[{i}, {k}] + {d}[{k}, {j}]) / 2 + {term}
            """)
            names = {"d": array.name, "i": square[-2], "j": square[-1], "k": square[0]}
            return self.fill(template.format(term=term, **names), 1)
        self.written.append(array := self.source("r"))
        template = self.pick("""
            {0} = {1} * 0.5 + {term} ; {0} = ({1} + {2}) / 2 - {term} ; {0} += {term} ;
            {0} = max({1}, {2}) - {term} ; {0}, {1} = {1}, {0} + {term} ; {0}, {1} = {term}, {2}
        """)
        elements = [self.element(array) for _ in range(template.count("{2}") + 2)]
        return self.fill(template.format(*elements, "", term=term), 1)

    def store(self, uses: str | None = None) -> str:
        own = self.independent or self.chance(0.3)
        source = self.own_store(uses) if own else self.shared_store(uses)
        if self.chance(0.25):
            source = f"if {self.expression('C', 1)}:\n{indented(source)}"
            if self.chance(0.3):
                source += f"\nelse:\n{indented(self.own_store(None))}"
        return self.counted(source)

    def trap(self) -> str:
        counters = self.scope.counters[-3:]
        shape = tuple(each.axis for each in counters)
        dtype, harmless, harmful, use = self.rng.choice(TRAPS)
        stored = "f8"
        if self.chance(0.2):
            stored, harmful = self.rng.choice(STORE_TRAPS)
            dtype, harmless, use = "i8", "7", "int({e}) * 2 + (<c> & 3)"
        contents = f"np.full(({', '.join(shape)},), {harmless}, '{dtype}')"
        trap = self.operands.add("trap", dtype, shape, contents).name
        # Plant several bad elements: loops may skip some, and the first one reached must raise.
        self.poison = f"{trap}.flat[random.randint({trap}.size // 4, {trap}.size, 3)] = {harmful}"
        element = f"{trap}[{', '.join(each.name for each in counters)}]"
        vector = self.source("r", shape[-1:]).name if "{vector}" in use else ""
        value = self.fill(use.format(e=element, vector=vector, i=counters[-1].name), 0)
        if vector and self.chance(0.4):
            self.written.append(target := self.operands.add("out", "f8", shape[:1]))
            return self.counted(f"{target.name}[{counters[0].name} + {element}] = {value}")
        return self.counted(f"{self.output(stored)} = {value}")

    def local(self) -> str:
        real, integer, trips = self.fresh("s"), self.fresh("t"), 1
        if self.chance(0.25):
            template, trips = self.rng.choice(WHILES), tuning.WHILE_TRIPS
        elif self.chance(0.25):
            self.helpers.append(self.rng.choice(list(HELPERS)))
            template, trips = f"{{s}}, {{t}} = {self.helpers[-1]}(<R>, <I>)", 4
        else:
            template = self.pick("""
                {s} = <R> ; {s} = <R> ; {t} = <I> ; {s} = <R>\nif <C>: {s} = <R> ;
                if <C>: {s}, {t} = <R>, 1\nelif <r> > 0: {s}, {t} = 0, <I>\nelse: {s}, {t} = x, 0
            """)
        source = self.fill(template.format(s=real, t=integer), int(trips == 1))
        self.declare(source, real, integer)
        return self.counted(source, trips)

    def jump(self) -> str:
        if self.chance(0.5) or (self.independent and len(self.scope.counters) == 1):
            return self.counted(self.fill("if <C> and <r> > 0: continue", 0))
        # Seldom taken, so that many iterations come first.
        action = "break" if self.independent or self.chance(0.6) else "return <c>, <R>"
        return self.counted(self.fill(f"if <r> > {self.pick('60 ; 150')} and <C>: {action}", 0))

    def header(self) -> str:
        """Enters the loop's scope."""
        outer = list(self.scope.counters)
        name = "ijlm"[len(outer)]
        axis = AXES[len(outer) % len(AXES)]
        if outer and self.chance(0.4):
            axis = self.rng.choice(outer).axis
        same_axis = [each.name for each in outer if each.axis == axis]
        if self.chance(0.15):
            return self.array_header(Counter(name, axis))
        has_next = self.chance(0.2)
        ranges = SHORT_RANGES if has_next else RANGES
        if same_axis and not has_next and self.chance(0.6):
            ranges = DEPENDENT_RANGES
        lengths = [axis] + [
            f"{each.name}.shape[{at}]" if len(each.shape) > 1 else f"len({each.name})"
            for each in self.operands.all
            for at, length in enumerate(each.shape)
            if length == axis
        ]
        template = self.pick(ranges).format(
            n=axis, l=self.rng.choice(lengths), o=same_axis[-1] if same_axis else ""
        )
        iterable = self.fill(template, 0)
        self.scope.counters.append(Counter(name, axis, has_next))
        return f"for {name} in {iterable}:"

    def array_header(self, counter: Counter) -> str:
        self.scope.counters.append(counter)
        first = self.source("r", (counter.axis,)).name
        names = [self.fresh("s") for _ in range(self.rng.randint(1, 2))]
        self.scope.reals += names
        if len(names) == 1:
            return f"for {counter.name}, {names[0]} in enumerate({first}):"
        second = self.pick("{} ; {} ; reversed({})").format(self.source("r", (counter.axis,)).name)
        return f"for {counter.name}, ({', '.join(names)}) in enumerate(zip({first}, {second})):"

    def row(self) -> str:
        counters = self.scope.counters
        axis = AXES[len(counters) % len(AXES)]
        matrix = self.source("r", (counters[-1].axis, axis))
        self.scope.rows.append(row := Operand(self.fresh("row"), matrix.dtype, (axis,)))
        return self.counted(f"{row.name} = {matrix.name}[{self.index(counters[-1])}]")

    def newest(self, known: int) -> str | None:
        """One of the last variables made since there were `known` names."""
        names = sorted(self.scope.reals + self.scope.integers, key=lambda name: int(name[1:]))
        made = [name for name in names if int(name[1:]) > known]
        return self.rng.choice(made[-2:]) if made else None

    def loop(self, depth: int) -> str:
        """Leaves in scope what the loop reduces to."""
        outside, self.scope = self.scope, self.scope.copy()
        known = self.names
        header = self.header()
        level = len(self.scope.counters)
        trap = self.trap() if level == self.trap_level else ""
        body = [self.jump()] if self.chance(0.15) else []
        if self.chance(0.6 if level == depth == 1 else 0.25):
            body.append(self.local())
        if depth > 1:
            if self.chance(0.25):
                body.append(self.row())
            body.append(self.loop(depth - 1))
        uses = self.newest(known)

        real, integer = self.fresh("s"), self.fresh("t")
        before = after = ""
        reduces = self.chance(0.6 if level > 1 else 0 if self.independent else 0.55)
        if reduces:
            before, step, after = (
                part.format(s=real, t=integer, i=self.scope.counters[-1].name)
                for part in self.rng.choice(REDUCTIONS + SEARCHES)
            )
            if uses and (hole := "<R>" if uses in self.scope.reals else "<I>") in step:
                step, uses = step.replace(hole, f"({uses} + {hole})", 1), None
            body.append(self.counted(self.fill(step, int(depth == 1))))
            if self.chance(0.2):
                # What has been reduced so far is stored, as in a running sum.
                self.declare(before, real, integer)
                uses = self.newest(known)
        if uses or (depth == 1 and not reduces) or self.chance(0.15):
            body.append(self.store(uses))
        if depth == 1 and not reduces and self.chance(0.25):
            body.append(self.store())
        if trap:
            body.insert(self.rng.randint(0, len(body)), trap)
        self.scope = outside
        self.declare(before, real, integer)
        return "\n".join(filter(None, [before, header, indented(*body), after]))

    def lengths(self, longest: range) -> Lengths:
        def fits(lengths: Lengths) -> bool:
            costs = (size * math.prod(lengths[axis] for axis in axes) for axes, size in self.work)
            return sum(costs) <= tuning.NEST_WORK

        wanted = {axis: self.rng.choice(longest) for axis in AXES}
        return fit(self.rng, wanted, self.rng.choice(AXES[:1] + AXES), fits)

    def program(self, nest: str) -> str:
        results = "".join(f"{name}, " for name in self.scope.reals + self.scope.integers)
        body = indented(nest, f"return ({results})")
        # Lengths of 0 and 1 change an array's layout, which costs another compilation.
        short = range(3) if self.chance(0.25) else range(2, 10)
        calls = [self.lengths(each) for each in (range(33, 72), short, range(9, 72))]
        changes = [(self.rng.choice((0, 2)), self.poison)]
        if self.chance(0.5):
            changes.append((2, self.operands.aliasing(self.written)))
        scalars = {axis: axis for axis in AXES} | {
            "k": self.pick("1 ; 2 ; 3 ; 5 ; 8 ; -3 ; (3, 1, -7)[call]"),
            "x": self.pick("0.3 ; -1.75 ; 2.5 ; 0.001 ; np.float64(0.7) ; np.float32(1.1)"),
        }
        inputs = self.operands.inputs(
            calls, scalars, changes, odd_reals=self.chance(0.15), integer_digits=4
        )
        helpers = "".join(HELPERS[name] for name in dict.fromkeys(self.helpers))
        subject = f"def subject({self.operands.signature(list(scalars))}):\n{body}"
        return f"import math\nimport numpy as np{helpers}\n{subject}\n{inputs}"


def generate(seed: int) -> str:
    rng = random.Random(seed)
    depth = rng.choice((1, 1, 1, 2, 2, 2, 2, 3, 3, 4))
    trap_level = rng.randint(1, depth) if rng.random() < 0.38 else 0
    while True:
        generator = Generator(rng, trap_level)
        if len(nest := generator.loop(depth)) <= tuning.NEST_CHARACTERS:
            return normalised(generator.program(nest))
