"""Integer arithmetic on 8-bit and 16-bit elements, which vector code does in few bits."""

import random

DTYPES = ("uint8", "uint8", "int8", "int16", "uint16", "int32")
CONSTANTS = (1, 2, 3, 9, 16, 127, 128, 255, 257, 1000, 32767, 32768, 65536, 2**31 - 1, 2**31, -7)
FORMS = (
    *("{} + {}", "{} + {}", "{} - {}", "{} * {}", "{} & {}", "{} | {}", "{} ^ {}", "-{}", "~{}"),
    *("min({}, {})", "max({}, {})", "abs({})", "{} if {} > {} else {}", "int({} <= {})"),
    *("{} // {constant}", "{} % {constant}", "{} * {constant}", "{} - {constant}"),
    *("{} >> {count}", "{} << {count}", "{} // n", "{} % (abs({}) + 1)"),
)


def expression(rng: random.Random, depth: int) -> str:
    if depth == 0:
        return f"int({rng.choice('ab')}[i{rng.choice(('', ' - 1', ' + 1'))}])"
    operands = [f"({expression(rng, rng.randrange(depth))})" for _ in range(4)]
    return rng.choice(FORMS).format(
        *operands, constant=rng.choice(CONSTANTS), count=rng.choice((1, 4, 7, 8, 15, 16, 17))
    )


def generate(seed: int) -> str:
    rng = random.Random(seed)
    dtype, value = rng.choice(
        (("int64", "t"), ("int64", "t"), ("float64", "t"), ("uint8", "max(0, min(t, 255))"))
    )
    return f"""import numpy as np


def subject(a, b, out, n):
    for i in range(1, n - 1):
        t = {expression(rng, rng.randrange(2, 6))}
        out[i] = {value}


def elements(random, dtype, n):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    extremes = random.choice([low, low, high, high, 0, 1], n)
    return np.where(random.random(n) < 0.6, extremes, random.integers(low, high, n)).astype(dtype)


def inputs():
    random = np.random.default_rng({seed})
    for n in (500, {rng.randrange(3, 70)}):
        a, b = (elements(random, dtype, n) for dtype in {tuple(rng.choices(DTYPES, k=2))})
        yield a, b, np.zeros(n, np.{dtype}), n
"""
