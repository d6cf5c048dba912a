"""Programs that log what other code can see of them: locals, counts, identities and lifetimes."""

import random

from pvjit.evidence.fuzz.templates import Filler, choices, indented, normalised

LIBRARY = """
import math, sys, weakref
import numpy as np
LOG = []
# From 3.14 CPython borrows arguments, and compiled code may then show one more.
references = sys.getrefcount if sys.version_info < (3, 14) else callable
INFINITY, NAN, HALF, BIG = float('inf'), float('nan'), 0.5, 10**6

class Tracked:
    def __init__(self, value):
        self.value = value
    def __del__(self):
        LOG.append(('died', self.value))

class Plain:
    def __init__(self, value):
        self.value = value

def shown(value):
    if isinstance(value, (Tracked, Plain)):
        return type(value).__name__, value.value
    if isinstance(value, (list, tuple)):
        return [shown(each) for each in value] if value is not LOG else 'log'
    if isinstance(value, np.ndarray):
        return value.tolist()
    return value if isinstance(value, (int, float, str, np.generic)) else type(value).__name__

def describe(frame):
    variables = frame.f_locals
    found = [(name, shown(variables[name])) for name in sorted(variables)]
    # Before 3.13 the dict is a copy, which would keep the values alive.
    if isinstance(variables, dict):
        variables.clear()
    return frame.f_code.co_name, frame.f_lineno, found

def look():
    frame = sys._getframe(1)
    while frame.f_globals is globals():
        LOG.append(describe(frame))
        frame = frame.f_back

def trace(error):
    entry = error.__traceback__
    while entry:
        LOG.append((entry.tb_lineno, describe(entry.tb_frame)))
        entry = entry.tb_next

def count(value):
    return references(value)

def same(value):
    return value

def either(first, second, which):
    return first if which else second

def watch(array):
    return weakref.ref(array, lambda _: LOG.append('array died'))
"""
VARIABLES = {"i": "i ; j", "x": "x ; y ; z", "p": "p ; q", "a": "a ; b"}
LEAVES = {
    "I": "i ; j ; c ; BIG ; same(1000) ; same(7)",
    "X": "x ; y ; z ; INFINITY ; NAN ; HALF ; xs[0] ; t[1]",
    "P": "p ; q ; Tracked(c) ; Plain(x)",
    "A": "a ; b ; np.ones(3)",
    "C": "c % 3 == 0 ; c % 7 == 5 ; c > 20 ; x < y",
}
EXPRESSIONS = {
    "I": "<I> + 1000 ; <I> * 3 % 100003 ; same(<I>) ; max(<I>, <I>) ; abs(<I>) ; int(<I>) ; t[0]",
    "X": """<X> + 1.5 ; <X> * 0.5 ; c / 4 ; same(<X>) ; either(<X>, <X>, <C>) ; min(<X>, <X>) ;
        max(<X>, <X>) ; <X> if <C> else <X> ; float(<X>) ; +<X> ; <P>.value * 1.0 ; <X> or <X>""",
    "P": "Tracked(<X>) ; Plain(<I>) ; same(<P>) ; either(<P>, <P>, <C>) ; <P> if <C> else <P>",
    "A": "<A> + <X> ; <A> * <A> ; <A>[::-1] ; <A>.copy() ; same(<A>) ; np.zeros(3)",
    "C": """<X> is <X> ; <I> is <I> ; <X> in xs ; <X> in (x, y) ; <X> in d ; <P> is <P> ;
        <X> is not <X> ; <X> is <P>.value""",
}
STATEMENTS = """
    <i> = <I> ; <x> = <X> ; <x> = <X> ; <x> = <x> = <X> ; x, y = y, x ; <p> = <P> ; <p> = <P> ;
    <a> = <A> ; <a>[1] = <X> ; t = <I>, <X> ; j, z = t ; xs[0] = <X> ; xs[1:] = [<X>] ;
    <p>.value = <X> ; d[<X>] = c ; <P> ; unread = <X> ; unread = <P> ; ref = watch(<a>) ;
    LOG.append(<C>) ; LOG.append(<C>) ; LOG.append(len(d)) ; LOG.append(c) ; look() ;
    if c % 9 == 8: look() ; LOG.append(references(q)) ; LOG.append(count(<P>)) ;
    LOG.append(count(<a>)) ; LOG.append(xs.count(<X>))
"""
CALLS = """
    <x> = helper(c, <X>, <P>) ; helper(c, <X>, <P>) ; <x> = sum(steps(c, <X>, <P>)) ;
    for <x> in steps(c, <X>, <P>): look() ; <x> = next(steps(c, <X>, <P>)) ;
    xs = [same(e) for e in (<X>, <X>)] ; <x> = (lambda: either(x, y, look()))()
"""
RAISING = "<x> = 1 / (c % 5) ; <i> = xs[c % 4] and 1 ; assert <C> ; <x> = math.sqrt(c % 4 - 1)"
START = """
i, j, y, z, q, xs, d = c + 1000, BIG, x + 1, NAN, Tracked(-1), [x, NAN], {}
t, a, b = (i, y), np.ones(3), np.arange(3.0)
"""
INPUTS = """
def inputs():
    for turns in (3, {turns}, {turns}):
        yield turns, {first}, LOG
        LOG.clear()
"""


class Generator(Filler):
    def variable(self, sort: str) -> str:
        return self.pick(VARIABLES[sort])

    def expression(self, sort: str, depth: int) -> str:
        is_leaf = depth <= 0 or self.chance(0.3)
        return self.fill(self.pick((LEAVES if is_leaf else EXPRESSIONS)[sort]), depth - 1)

    def statement(self, may_call: bool, depth: int = 1) -> str:
        roll = self.rng.random()
        if depth and roll < 0.15:
            return f"if {self.expression('C', 1)}:\n{self.block(2, may_call, 0)}"
        if depth and roll < 0.25:
            raising = self.fill(self.pick(RAISING), 1)
            body = f"{self.block(1, may_call, 0)}\n{indented(raising)}"
            return f"try:\n{body}\nexcept Exception as error:\n    trace(error)"
        if depth and roll < 0.32:
            return f"for k in range(2):\n{self.block(2, may_call, 0)}"
        table = CALLS if may_call and roll > 0.82 else STATEMENTS
        return self.fill(self.rng.choice(choices(table)), self.rng.randint(1, 2))

    def block(self, most: int, may_call: bool, depth: int = 1) -> str:
        count = self.rng.randint((most + 1) // 2, most)
        return indented(*(self.statement(may_call, depth) for _ in range(count)))

    def program(self) -> str:
        start = indented(START.strip())
        ending = self.fill(self.pick(RAISING), 1) if self.chance(0.15) else "pass"
        return f"""{LIBRARY}
def helper(c, x, p):
{start}
{self.block(3, may_call=False)}
    return {self.expression("X", 1)}

def steps(c, x, p):
{start}
    yield {self.expression("X", 1)}
{self.block(2, may_call=False)}
    yield {self.expression("X", 1)}

def subject(turns, x, log):
    c, p = 0, Tracked(-2)
{start}
    for c in range(turns):
{indented(self.block(6, may_call=True))}
    {ending}
    return x, y, z, i, j, t, xs, x is y, i is j
{INPUTS.format(turns=self.pick("30 ; 60"), first=self.pick("2.5 ; NAN ; INFINITY"))}"""


def generate(seed: int) -> str:
    return normalised(Generator(random.Random(seed)).program())
