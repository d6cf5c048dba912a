"""Plain two-deep nests over square arrays, which may be interchanged, tiled, jammed or fused."""

import random

INDICES = ("i, j", "i, j", "j, i", "j, i", "0, j", "i, 0", "j, 0", "1, i")
NEIGHBOURS = ("i - 1, j", "i, j + 1", "j + 1, i - 1", "j - 1, i", "i + 1, j - 1", "n - j, i")
PROLOGUES = ("", "", "w = 0.5", "w = c[i, 1]", "w = a[0, 1]", "w = i * 0.25")


def inner_loop(rng: random.Random, own: str, number: int, has_prologue: bool) -> list[str]:
    def element() -> str:
        index = rng.choice((own, own, rng.choice(INDICES), rng.choice(INDICES + NEIGHBOURS)))
        if rng.random() < 0.05:
            return "c[i, order[j]]"
        return f"{rng.choice('abcc')}[{index}]"

    stop = "n" if rng.random() < 0.9 else rng.choice(("i", "order[i]"))
    value = f"{element()} * {'w' if has_prologue else 0.75} - {element()}"
    header = f"for j in range(1, {stop}):"
    if rng.random() < 0.15:
        return [f"s{number} = {rng.choice(('0.0', 's0'))}", header, f"    s{number} += {value}"]
    store = f"{rng.choice('ab')}[{own}] {rng.choice(('=', '+='))} {value}"
    return [header, f"    {store}" if rng.random() < 0.8 else f"    if j % 3: {store}"]


def generate(seed: int) -> str:
    rng = random.Random(seed)
    prologue, own = rng.choice(PROLOGUES), rng.choice(INDICES)
    body = [prologue] if prologue else []
    for number in range(rng.choice((1, 1, 2, 3))):
        body += inner_loop(rng, own, number, bool(prologue))
    if any(line.startswith("s") for line in body):
        body.append("total += s0 + s1 + s2")
    nest = "\n".join(" " * 8 + line for line in body)
    return f"""import numpy as np


def subject(a, b, c, order, n):
    total = s0 = s1 = s2 = 0.0
    for i in range(1, n):
{nest}
    return total


def inputs():
    random = np.random.default_rng({seed})
    for n, spare in ((21, 2), ({rng.randrange(12)}, 2), (13, {rng.randrange(2)})):
        a, b, c = (random.standard_normal((n + spare, n + spare)) for _ in range(3))
        order = random.permutation(n + 1) - {rng.choice((0, 0, 0, 1))}
        yield a, {rng.choice(("b", "b", "b", "b", "a", "a.T"))}, c, order, n
"""
