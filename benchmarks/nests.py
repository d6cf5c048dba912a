"""The loops that `threads.py` times."""

import math

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float64]

# Numba's own takes its place for Numba. To CPython and pvjit these are ordinary loops.
prange = range


def escape_time(cx: float, cy: float, limit: int) -> int:
    x = y = 0.0
    for i in range(limit):
        if x * x + y * y > 4.0:
            return i
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
    return limit


def mandelbrot(counts: NDArray[np.int32], limit: int) -> None:
    height, width = counts.shape
    for row in prange(height):
        cy = -1.2 + 2.4 * row / height
        for column in range(width):
            counts[row, column] = escape_time(-2.0 + 2.6 * column / width, cy, limit)


def matrix_product(c: Grid, a: Grid, b: Grid) -> None:
    for i in prange(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


def sweep(new: Grid, old: Grid) -> None:
    for i in prange(1, old.shape[0] - 1):
        for j in range(1, old.shape[1] - 1):
            new[i, j] = 0.25 * (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1])


def stencil(a: Grid, b: Grid, rounds: int) -> None:
    for _ in range(rounds):
        sweep(b, a)
        sweep(a, b)


def series(count: int) -> float:
    total = 0.0
    for i in prange(count):
        x = i / count
        total += math.erf(x) * math.exp(math.sin(9 * x)) * math.atan(x) ** math.log(2 + x)
    return total


def logistic_orbit(x: float, steps: int) -> float:
    for _ in range(steps):
        x = 3.9 * x * (1.0 - x)
    return x


def inputs(name: str, scale: float) -> tuple[object, ...]:
    def sized(length: int) -> int:
        return max(round(length * scale), 4)

    def grid(side: int) -> Grid:
        return random.standard_normal((sized(side), sized(side)))

    random = np.random.default_rng(401)
    match name:
        case "mandelbrot":
            return np.zeros((sized(1200), sized(1600)), np.int32), 400
        case "matrix_product":
            return grid(512), grid(512), grid(512)
        case "stencil":
            return grid(1500), grid(1500), 10
        case "series":
            return (sized(3_000_000),)
        case _:
            return 0.3, sized(100_000_000)
