"""A theme is the templates for one subject. This is their notation, and what all themes share.

Templates end at semicolons. Beside the holes of `templates.Filler`:

    `a ? b`   one of these, chosen when the program is made
    <B>       alone on a line, any statement
    !         at the start, a statement that may raise, and so is usually given a handler

The main loop's counter `c` goes on counting from one call to the next. Templates keep lists at
three elements or more and bound the growth of every value, so that most programs run to the end.
Nothing that has a finaliser may be part of a cycle, since the collector's turn is not specified.
"""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Theme:
    statements: str
    expressions: dict[str, str] = dataclasses.field(default_factory=dict)
    library: str = ""
    """Top-level definitions. A program gets those that it names."""


VARIABLES = {
    "i": "i ; j",
    "x": "x ; y",
    "n": "n ; n ; m",
    "p": "p ; q",
    "l": "xs ; xs ; ys",
    "s": "s",
    "t": "t",
}
# Each variable's first value, and what is returned of it. One may use only those above it.
LOCALS = {
    "i": ("`1 ? start ? 1000 ? 2**62`", "i"),
    "j": ("`7 ? -3 ? 300`", "j"),
    "x": ("`0.5 ? start * 0.25`", "x"),
    "y": ("`-1.5 ? 3.0`", "y"),
    "n": ("`0 ? 0.5 ? 500`", "n"),
    "m": ("`2 ? 2.5 ? True`", "m"),
    "s": ("`'ab' ? 'a b,c' ? 'é€ x'`", "s"),
    "t": ("`(1, 2.5) ? (start, 300)`", "t"),
    "p": ("`A(1, 2) ? A(0.5, 1.5) ? KINDS[-1](start, 0.5) ? KEPT`", "p.x, p.y, type(p).__name__"),
    "q": ("`p ? p ? A(300, 400) ? KINDS[-1](2.5, 1.0)`", "q.x, q.y, q is p"),
    "ps": ("[`A ? KINDS[k % len(KINDS)]`(k, `1 ? k * 0.5`) for k in range(6)]", "states(ps)"),
    "ys": ("`xs ? [1.5, 2.5, 3.5] ? [1000, 2000, 3000] ? xs[:]`", "ys"),
    "heap": ("[]", "heap"),
    "pairs": ("[]", "pairs"),
    "seen": ("`set() ? {1, 2, 64}`", "list(seen)"),
    "queue": ("deque([1, 2, 3], `None ? 5`)", "list(queue)"),
    "data": ("bytearray(b'abc')", "data"),
    "keyed": ("{}", "list(keyed.values())"),
    "f": ("`abs ? twice ? adder(3) ? lambda v: v - 1`", "f(1)"),
    "g": ("`echo(1) ? relay(2) ? stubborn()`", "next(g, None)"),
    "r": ("`None ? Noisy(-1)`", "r is None"),
    "held": ("[None, None]", "len(held)"),
    "box": ("Box(None)", "box.item is None"),
    "ref": ("weakref.ref(Box)", "ref() is None"),
}
LEAVES = {
    "I": "<i> ; <i> ; c ; c ; 1 ; 3 ; 257 ; c % 5",
    "X": "<x> ; <x> ; 0.5 ; c * 0.25",
    "N": "<n> ; <n> ; <i> ; <x> ; c ; 1.5",
    "C": "c % 2 ; c % 3 == 0 ; c % 7 < 5 ; c & 4 ; <L>",
    "P": "<p> ; <p> ; <p> ; A(c, 1.5) ; KEPT",
    "K": "A ; KINDS[-1] ; KINDS[c % len(KINDS)] ; KINDS[c % len(KINDS)] ; KINDS[-1] if <L> else A",
    "S": "s ; s ; 'a' ; 'b c' ; ''",
    "V": "<l> ; <l> ; [c, 1.5, 300]",
    "T": "t ; (<i>, <x>) ; (c, 1)",
    # What a site that has warmed up on ints or floats does not expect.
    "O": "2**63 ; -2**70 ; 2**200 ; True ; 0.25 ; -0.0 ; 7 ; 2**30 ; Whole(5) ; Real(1.5)",
}
COMMON = Theme(
    statements="""
<i> = <I> ; <i> += <I> ; <x> += <X> ; <n> = <N> ; <n> += <N> ; log.append(<N>) ; log.append(<C>) ;
if <C>:
    <B>
;
if <C>:
    <B>
else:
    <B>
;
for k in range(`2 ? c % 3`):
    <B>
;
if <L>:
    <n> = <O>
""",
    expressions={
        "I": """<I> + <I> ; <I> - <I> ; <I> * <I> % 1009 ; <I> // 3 ; <I> & 1023 ;
            <I> if <C> else <I> ; `2**63 ? -2**70 ? True ? 2**30` if <L> else <I>""",
        "X": "<X> * 0.5 + <X> * 0.25 ; <X> - 1.5 ; <I> % 64 / 8",
        "N": "<I> ; <X> ; <N> + 1 ; <N> - <I> ; <O> if <L> else <N> ; <I> if <C> else <X>",
        "C": "<N> < <N> ; <I> % 3 == 1 ; not <C> ; <C> and <C> ; <C> or <C>",
        "P": "<K>(<N>, <N>) ; <P> if <C> else <P>",
        "T": "(<N>, <N>)",
    },
    library="""
import bisect
import contextlib
import dataclasses
import gc
import heapq
import math
import sys
import weakref
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from typing import NamedTuple

LOG = []
SCALE = `2 ? 0.5`

class Whole(int):
    def __add__(self, other):
        return int(self) + other + 1

class Real(float):
    def __radd__(self, other):
        return other - float(self)

def states(items):
    return [(type(o).__name__, o.x, o.y) for o in items]
""",
)
