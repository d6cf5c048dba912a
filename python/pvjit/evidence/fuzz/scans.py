"""Searches, extremes, recurrences that feed calls, inner `while` loops and sweeps of a grid."""

import random

TERMS = ("x[i]", "x[i] * y[i]", "abs(x[i] - 0.3)", "k[i]", "x[i - 1]", "100 // k[i]", "y[k[i] % n]")
CALLS = ("math.sin({})", "math.cos({})", "math.exp(-abs({}))", "math.log(abs({}))", "np.exp({})")
GENERATORS = (
    ["s = (1664525 * s + 1013904223) % 2**32", "v = (s + 0.5) / 2**32"],
    ["s = (s * 6364136223846793005 + 1) & (2**64 - 1)", "v = (s >> 11) * 2.0**-53"],
    ["s ^= (s << 13) & 0xFFFFFFFF", "s ^= s >> 17", "v = s % 1000 - 1"],
    ["v += x[i] * 0.5"],
    ["v = 3.9 * v * (1 - v)"],
    ["s = s * 3 + k[i]", "v = s / 7"],
    ["v, best = 0.5 * v + i, v"],
)


def extreme(rng: random.Random) -> list[str]:
    term, test = rng.choice(TERMS), rng.choice(("<", ">", "<=", ">="))
    return rng.choice(
        (
            [f"best = {rng.choice(('min', 'max'))}(best, {term})"],
            [f"t = {term}", f"if t {test} best:", "    best, at = t, i"],
            [f"if i != at and {term} {test} best:", f"    best = {term}", "    out[0] = i"],
            [f"at = i if {term} == 3 else at"],
            [f"if {term} > 2.5:", f"    {rng.choice(('break', 'return i', 'continue', 's = 0'))}"],
            [f"if {term} > 2:", "    best, v = v, best"],
            [f"out[i] = {term} + v"],
            [f"if {term} > 1:", "    at = 1"],
            [f"out[i] = (k[i] * s - i) {rng.choice(('//', '%'))} {rng.choice(('7', '-3', 'n'))}"],
        )
    )


def recurrence(rng: random.Random) -> list[str]:
    call = rng.choice(CALLS).format(rng.choice(("v", "v * y[i]", "6.28 * v", "v + best")))
    use = rng.choice(("out[i] = {}", "total += {}", "if k[i] > 2: total += {}", "x[i] = {}"))
    steps = [*rng.choice(GENERATORS), use.format(call)]
    return steps if rng.random() < 0.7 else steps[-1:] + steps[:-1]


def iteration(rng: random.Random) -> list[str]:
    start, test, step = rng.choice(
        (
            ("abs(int(k[i])) * 7 + i + 1", "u != 1", "u = u // 2 if u % 2 == 0 else 3 * u + 1"),
            ("1.0", "u > 0.01 and c < 300", "u -= u * min(abs(x[i]), 0.5)"),
            ("i * i", "u > 3", "u -= 1 + u // (k[i] + 40)"),
            ("y[i]", "abs(u) < 5 and c < 90", "u = u * u + x[i] * 0.2"),
        )
    )
    inside = rng.choice(([], ["top = max(top, u)"], ["if c == k[i] * 9: break"], ["last = u"]))
    lines = [f"u = top = {start}", "c = 0", f"while {test}:"]
    lines += [f"    {line}" for line in (step, "c += 1", *inside)]
    if rng.random() < 0.3:
        lines = ["c = top = 0", "if k[i] != 2:", *(f"    {line}" for line in lines)]
    return [*lines, rng.choice(("out[i] = c", "total += top / c", "best = max(best, top)"))]


def sweeps(rng: random.Random) -> list[str]:
    """Each iteration walks its own row, or its own column, of a grid several times."""
    form = rng.choice(("g[i, {}]", "h[{}, i]"))
    other = form.replace("i", rng.choice(("0", "0", "n // 2", "i - 1")), 1)
    lines = ["t = 0.5"]
    for _ in range(rng.randrange(1, 4)):
        own, beside = form.format("j"), form.format(rng.choice(("j - 1", "j + 1", "0")))
        stretch = rng.choice(
            ("1, 8", "1, 6", "2, 8", "7, 0, -1", "3, n % 9", "1, n % 11", "3, n % 7, -1")
        )
        step = rng.choice(
            (
                f"t += {own} * {other.format('j')}",
                f"{own} -= 0.3 * {beside}",
                f"{own} = t = t * 0.5 + {own}",
                f"{own} = t * y[i]",
                f"{own} = t = t * y[i]",
                f"if j % 2: {own} = t",
                f"{own} /= k[i]",
            )
        )
        lines += [f"for j in range({stretch}):", f"    {step}"]
        lines += rng.choice(([], [], [f"{form.format(0)} = t"], [f"t += {form.format(-1)}"]))
    return [*lines, rng.choice(("out[i] = t", "out[i] = t", "h[1, i] = h[i % 9, 1] = t"))]


def generate(seed: int) -> str:
    rng = random.Random(seed)
    part = rng.choice((extreme, extreme, recurrence, iteration, sweeps, sweeps))
    lines = part(rng) + (extreme(rng) if part is not sweeps and rng.random() < 0.4 else [])
    body = "\n".join(" " * 8 + line for line in lines)
    dtype = rng.choice(("float64", "float64", "float32"))
    return f"""import math

import numpy as np


def subject(x, y, k, g, h, out, n):
    best, at = {rng.choice(("math.inf", "-math.inf", "x[0]", "0"))}, -1
    s, v, total = {rng.randrange(1, 2**31)}, 0.3, 0.0
    for i in range({rng.choice(("n", "n", "1, n", "n - 1, -1, -1"))}):
{body}
    return best, at, s, v, total


def inputs():
    random = np.random.default_rng({seed})
    for n, spare in ((400, 0), ({rng.randrange(1, 70)}, 0), (150, {rng.choice((0, 0, -40))})):
        x, y = random.standard_normal((2, n)).astype(np.{dtype})
        x[n // 2] = {rng.choice(("0.0", "0.0", "0.0", "np.nan", "np.inf"))}
        g = random.standard_normal((n, 9)).astype(np.{dtype})
        k = random.integers({rng.choice((0, 1, 1, 1))}, 30, n + spare)
        yield {rng.choice(("x", "x", "np.sort(x)"))}, y, k, g, g.T.copy(), np.zeros(n), n
"""
