"""The families of ints that are objects: too big for a register, or read from a container."""

import functools
from collections.abc import Iterator

from pvjit.evidence.database.family import Family
from pvjit.evidence.database.object_family import family


def big_integers() -> Iterator[Family]:
    new = functools.partial(family, "big integers")
    for symbol in ("+", "-", "*", "//", "%"):
        yield new(f"big {symbol} big", {f"a {symbol} b": "big big, big int, int big"})
    yield new("big / big", {"a / b": "big big, int big", "a * b": "big float"})
    yield new("big & big", {"a & b, a | b, a ^ b": "big big, big int"})
    yield new("big << n", {"a << b, a >> b": "big small", "a << 200 >> b": "int code"})
    yield new("big ** n", {"a ** b": "big small", "pow(a, 5, b)": "big big"})
    yield new("big < big", {"a < b, a == b, a >= b": "big big, big int, float big"})
    yield new("-big", {"-a, ~a, abs(a), not a, float(a)": "big"})
    # The same site meets every size, as it does when a loop's values grow.
    yield new(
        "boxed + boxed",
        {f"a[0] {symbol} b[0]": "boxed boxed" for symbol in ("+", "-", "*", "//", "%", "&", "<")},
    )
    yield new("int.bit_length", {"a.bit_length()": "int, bool, big", "a[0].bit_length()": "boxed"})
