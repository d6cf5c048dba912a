"""Every miscompile that was ever found. The sentinel tier runs them all."""

import functools

from pvjit.evidence.database.family import Arguments, Case, Family, Variant

# A name, source that defines f and may use `math` and `np`, and the arguments of each call.
PAST_FAILURES: list[tuple[str, str, list[Arguments]]] = [
    (
        "deleted argument",
        "def f(v):\n if v > 0:\n  del v\n return v",
        [(1,), (0,)],
    ),
    (
        "modular square of a word",
        "def f(x, i):\n return (x*x + i) % 18446744073709551557",
        [(2**63, 1), (2**63 + 12345, 7), (2**64 - 1, 0), (18446744073709551556, 2**62)],
    ),
    (
        "returned tuple",
        "def f(a, b):\n return (a // b, a % b, divmod(a, b))",
        [(7, 2), (-7, 2), (7.5, -2.0), (-(2**63), -1), (1, 0)],
    ),
    ("abs of the lowest constant", "def f():\n return abs(-2**63)", [()]),
]


def past_failures() -> list[Family]:
    return [
        Family(
            f"past failure: {name}", "past", [Variant(source, functools.partial(map, Case, calls))]
        )
        for name, source, calls in PAST_FAILURES
    ]
