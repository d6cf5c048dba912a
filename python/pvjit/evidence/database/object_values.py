"""Boundary values of containers, strings and big integers. Those of a kind have one class.

None holds a NaN, since `in` and `==` find one by its identity, which may differ.
"""

import math
from collections import deque
from typing import Any

from pvjit.evidence.edges import I64_MAX, I64_MIN

# On both sides of the cached ints, of one and two digits, and of a machine word.
INTS = (0, 1, -1, -5, -6, 256, 257, 2**30 - 1, 2**30, -(2**30), 2**60, I64_MAX, I64_MIN)
BIG = (2**128, -(2**128), 2**150 - 1, 3**200, -(10**60) - 7)
# -1 and -2 have one hash, as have 1 and 2**61, and multiples of 8 collide in a small table.
INT_KEYS = (0, 1, -1, -2, 8, 16, 300, 2**61 - 1, 2**61)
# An ASCII string's idea of space includes \x1c, and its lines also end at \v.
ASCII = ("", "a", "ab", "a,b,,c,", " a  b\t\n", "AbC", "ABC1", "123", "aaaa", "a\r\nb\v\x1c\0", " ")
# Of each width. Some change length or width with their case.
UNICODE = ("é", "aß,ÿ", "\xa0a\x85", "€a€", "ΑΣ", "İ\u2028ǅ", "²٣", "a😀b", "\ud800")
BYTES = (b"", b"a", b"abc", b"\0\x7f\x80\xff", "é€".encode())


VALUES: dict[str, tuple[Any, ...]] = {
    "bool": (False, True),
    "int": INTS,
    "float": (0.0, -0.0, 1.0, 2.5, -1e300, math.inf),
    "big": BIG,
    "boxed": tuple([each] for each in (*INTS, 2**63, -(2**64), *BIG[:2])),
    "index": (0, 1, 2, 3, 4, -1, -3, -4, I64_MAX, I64_MIN),
    "small": (0, 1, 2, 5, -1, -3),
    "code": (0, 97, 127, 128, 255, 256, 0xD800, 0xFFFF, 0x10000, 0x10FFFF, 0x110000, -1, 2**40),
    "key": INT_KEYS,
    "ints": (
        [3, 1, 2],
        [],
        [0],
        [1000, -7, 1000, 2**30],
        [I64_MAX, 1, I64_MIN],
        [*range(9, 0, -1)],
    ),
    "floats": ([2.5, 1.0], [], [-0.0], [0.0, -0.0, 0.1], [1e16, 1.0, -1e16, 0.1], [1e308, 1e308]),
    "strs": (["b", "a", "ab"], [], [""], ["é", "", "😀", "a"]),
    "pairs": (
        [(2, "b"), (1, "c"), (2, "a")],
        [],
        [(1.0, 2), (1, 1)],
        [(1, 2), (1, "a"), (1, 2, 3)],
    ),
    "mixed": ([1, 2.5, True], [0.1, 2**70, 1], [None, 0], ["a", 1], [[1], [], (1,)], [1, 1.0]),
    "tuple": ((1, 2), (), (0,), (1, 2.0), (2.5, 1000, -1), (1, "a"), (None, (1, 2)), (1, [])),
    "point": ((0.0, 0.0), (3.0, 4.0), (0.1, -0.7), (1e200, 1e200), (5e-324, 0.0), (math.inf, 1.0)),
    "str": ASCII,
    "unicode": UNICODE,
    "numeral": (
        *("0", "-0", "007", "-12", "257", "1" * 15, "9" * 16, "1_0", " 1", "+1", "-", "--1", "٣"),
        *(
            "-0.0",
            "0.1",
            ".5",
            "5.",
            ".",
            "1.2.3",
            "-.3",
            "0.0000000000003",
            "9007199254740.9",
            "1e3",
        ),
    ),
    "needle": ("a", "", ",", "aa", "b", " ", "ab", "€", "😀"),
    "bytes": BYTES,
    "bytearray": tuple(map(bytearray, BYTES)),
    "dict": (
        {0: 1000, 1: 2},
        {},
        dict.fromkeys(INT_KEYS, 7),
        # Its indices take two bytes each.
        {key: -key for key in range(200)},
        {1.0: 2.5, False: 3, (1, 2): 4, (): 5, "a": 6, None: 7, 2**128: 8},
    ),
    "names": ({"a": 1, "ab": 1000}, {}, dict.fromkeys(ASCII + UNICODE, 2)),
    "set": ({0, 8, 16}, set(), {*INT_KEYS}, {*range(0, 640, 32)}, {1.0, (1, 2), "a", "é", 2**128}),
    # A block holds 64 elements.
    "deque": (
        deque([1, 2]),
        deque(),
        deque([2.5], 1),
        deque(maxlen=0),
        deque(range(97)),
        deque("ab", 3),
    ),
}
