"""Random programs. Each has `inputs()`, and `subject` to call on each tuple that it gives."""

import random

from pvjit.evidence.fuzz.expressions import Expressions
from pvjit.evidence.fuzz.templates import choices, indented, normalised

SIMPLE = """
    <i> = <I> ; <i> = <I> ; <i> += <I> ; <i> ^= <I> ; <r> = <R> ; <r> += <R> ; <r> *= <R> ;
    n = <N> ; n += <N> ; <t> = <T> ; x, y = <T> ; <v> = <V> ; a, b = b, a ; i, j = j, <I> ;
    <v>[<X>] = <R> ; <v>[<X>] += <v>[<X>] ; <v>[<X>] = <N> ; m[<X>, <X>] = <I> % 100 ;
    m[<X>][<X>] += 1 ; log.append(<N>) ; log.append(<T>) ; log.append(<V>) ; log.append(<O>) ;
    print(<N>) ; assert <C> or <C>, <N> ; maybe = <N> ; <N>
"""
RARE = "n = maybe ; del n ; n = None ; return <N> ; raise ValueError(<N>) ; import os ; rebind(<X>)"
# `{c}` is the loop's counter.
LOOPS = """
    for {c} in range(k): ; for {c} in range(len(<v>)): ; for {c} in range(len(<v>)): ;
    for {c} in range(1, len(<v>) - 1): ; for {c} in range(k, -1, -1): ; for {c} in range(3): ;
    for {c} in range(0, 11, k | 1): ; for {c} in reversed(range(k)): ;
    for {c}, n in enumerate(<V>): ; for {c}, (n, x) in enumerate(zip(<V>, reversed(<T>))): ;
    for {c}, <v> in enumerate(<M>): ; for {c} in (2, 0, 1): ; for {c} in [0, 1]: ; while
"""
PRELUDE = """\
import math
import numpy as np
MASK = 2**64 - 1
SCALE = 3
WEIGHTS = np.linspace(-1, 2, 12)

def rebind(value):
    global SCALE
    SCALE = value

def recurse(k, i):
    return i if k <= 0 else recurse(k - 1, {recursion}) + 1
"""
INTEGERS = "0 1 2 3 -5 12 100 77777 2**31 2**40+1 2**62 2**63-1 -2**63 2**63+9 True"
REALS = "0.0 -0.0 1.0 0.3 -7.5 2.25 123456.789 1e-300 1e200 math.inf math.nan np.float64(1.5) 2"
NUMBERS = "0 1.5 2 np.float32(0.1) np.int8(100) np.uint64(5) np.float64(-2) 1+2j np.True_"
DTYPES = "f8 f8 f8 f4 i8 i8 i4 u1 i1 u8 c16 ?"
LAYOUTS = ".copy() .copy() .T [:,::2]"
SECOND_ARRAYS = "a a[::-1] a[1:] m[1] a*1 a.copy() a.copy() a.astype('f8') np.arange(24.0)[::2]"


class Generator(Expressions):
    def block(self, budget: int, depth: int) -> str:
        lines = [self.statement(depth) for _ in range(self.rng.randint(1, budget))]
        return indented(*lines)

    def statement(self, depth: int) -> str:
        roll = self.rng.random()
        if depth > 0 and roll < 0.3:
            return self.loop(depth)
        if depth > 0 and roll < 0.42:
            otherwise = f"\nelse:\n{self.block(1, depth - 1)}" if self.rng.random() < 0.4 else ""
            return f"if {self.expression('C', 2)}:\n{self.block(2, depth - 1)}{otherwise}"
        if depth > 0 and roll < 0.46:
            handler = self.rng.choice(["except Exception:", "finally:"])
            return f"try:\n{self.block(2, depth - 1)}\n{handler}\n{self.block(1, 0)}"
        if self.counters and roll > 0.93:
            return f"if {self.expression('C', 1)}: {self.rng.choice(['break', 'continue'])}"
        rare = self.rng.random() < 0.04
        return self.fill(self.rng.choice(choices(RARE if rare else SIMPLE)), self.rng.randint(1, 2))

    def loop(self, depth: int) -> str:
        counter = f"c{len(self.counters)}"
        header = self.fill(self.rng.choice(choices(LOOPS)).format(c=counter), 1)
        if header == "while":
            header = f"{counter} = 0\nwhile {counter} < k:\n    {counter} += 1"
        self.counters.append(counter)
        body = self.block(2, depth - 1)
        self.counters.pop()
        otherwise = f"\nelse:\n{self.block(1, 0)}" if self.rng.random() < 0.08 else ""
        return f"{header}\n{body}{otherwise}"

    def inputs(self) -> str:
        def pick(text: str) -> str:
            return self.rng.choice(text.split())

        scalars = (
            f"{pick(INTEGERS)}, {pick(INTEGERS)}, {pick(REALS)}, {pick(REALS)}, {pick(NUMBERS)}"
        )
        return f"""
def inputs():
    for k in ({self.rng.randint(0, 3)}, {self.rng.randint(3, 10)}):
        a = (np.arange(12) * 7 % 11 - 2).astype("{pick(DTYPES)}")
        m = (np.arange(48) % 9).astype("{pick(DTYPES)}").reshape(4, 12){pick(LAYOUTS)}
        yield k, {scalars}, a, {pick(SECOND_ARRAYS)}, m, []
"""

    def program(self) -> str:
        helper = self.block(2, 1)
        # It would call itself without end, which takes long and tests one thing only.
        while "helper(" in helper and self.rng.random() < 0.99:
            helper = self.block(2, 1)
        body = self.block(4, 2)
        # Few of them, so that most variables are dead by the end.
        results = ", ".join(self.rng.sample(["i", "j", "x", "y", "n", "t", "s", "a", "b"], 4))
        recursion = self.rng.choice(["i * 3", "i + k", "i / 2", "i * i % 1009"])
        return f"""{PRELUDE.format(recursion=recursion)}
def helper(n, a, k=2):
    i, j, x, y, t, b, m, log = k, 5, 0.5, 2, (1, 2.0), WEIGHTS, np.ones((3, 3)), []
    s = t
{helper}
    return n

def subject(k, i, j, x, y, n, a, b, m, log):
    t = s = (x, j)
{body}
    return {results}
{self.inputs()}"""


def generate(seed: int) -> str:
    return normalised(Generator(random.Random(seed)).program())
