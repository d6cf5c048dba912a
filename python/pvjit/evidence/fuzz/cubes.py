"""Nests of two or three loops with slanted bounds and stores between them, to be reordered."""

import random

NAMES = "ijk"


def bounds(rng: random.Random, outer: str) -> str:
    if not outer or rng.random() < 0.6:
        return rng.choice(("1, n", "1, n", "1, m", "2, m", "m, n", "1, 7", "n - 1, 0, -1"))
    other = rng.choice(outer)
    return rng.choice(("{0}, n", "{0} + 1, n", "1, {0}", "1, {0} + 1", "1, n - {0}")).format(other)


def generate(seed: int) -> str:
    rng = random.Random(seed)
    names = NAMES[: rng.choice((2, 3, 3))]

    def subscripts(known: str, rank: int) -> list[str]:
        return rng.sample([*known, *["1"] * max(rank - len(known), 0)], rank)

    def element(array: str, indices: list[str], shifts: bool = False) -> str:
        shifted = (i + rng.choice(("", "", " - 1", " + 1")) * shifts for i in indices)
        return f"{array}[{', '.join(shifted)}]"

    def statement(known: str, array: str, extra: str) -> str:
        own = subscripts(known, 3 if array == "t" else 2)
        again = element(array, own if rng.random() < 0.8 else own[::-1], shifts=True)
        first = again if rng.random() < 0.5 else element("c", subscripts(known, 2))
        second = element(*rng.choice((("c", subscripts(known, 2)), ("u", subscripts(known, 3)))))
        return f"{element(array, own)} {rng.choice(('=', '+='))} {first} * {extra} - {second}"

    lines, endings, weight = [], [], "0.75"
    for depth, name in enumerate(names):
        known, indent = names[: depth + 1], "    " * (depth + 1)
        lines.append(f"{indent}for {name} in range({bounds(rng, names[:depth])}):")
        indent += "    "
        if known == names:
            condition = f"if ({' + '.join(names)}) % 3: " if rng.random() < 0.15 else ""
            lines.append(indent + condition + statement(known, rng.choice("at"), weight))
            break
        if rng.random() < 0.25:
            lines.append(indent + statement(known, rng.choice("abb"), weight))
        if rng.random() < 0.3:
            weight = f"w{depth}"
            lines.append(f"{indent}{weight} = {element(rng.choice('abcc'), subscripts(known, 2))}")
        if rng.random() < 0.2:
            endings.append(indent + statement(known, rng.choice("abb"), weight))
    nest = "\n".join(lines + endings[::-1])
    return f"""import numpy as np


def subject(a, b, c, t, u, n, m):
{nest}


def inputs():
    random = np.random.default_rng({seed})
    for n, m, spare in (
        (11, 9, 2), ({rng.randrange(8)}, {rng.randrange(8)}, 8), (10, 10, {rng.randrange(2)})
    ):
        size = max(n, m) + spare
        squares = (random.standard_normal((size,) * 2) * 0.3 for _ in range(3))
        cubes = (random.standard_normal((size,) * 3) * 0.3 for _ in range(2))
        yield *squares, *cubes, n, m
"""
