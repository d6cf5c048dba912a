"""Correct functions, each with the construct that one `--inject-fault` miscompiles."""

import math

import numpy as np
from numpy.typing import NDArray


def midpoint(low: int, high: int) -> int:
    return (low + high) >> 1


def set_flags(flags: int, mask: int) -> int:
    return flags | mask


def area(width: int, height: int) -> int:
    return width * height


def weekday(day: int) -> int:
    return day % 7


def week(day: int) -> int:
    return day // 7


def high_bits(word: int, count: int) -> int:
    return word >> count


def bucket(x: float) -> int:
    return int(x)


def look_up(table: NDArray[np.float64], index: int) -> float:
    return table[index]


def speed(distance: float, time: float) -> float:
    return distance / time


def deviation(variance: float) -> float:
    return math.sqrt(variance)


def line(slope: float, x: float, offset: float) -> float:
    return slope * x + offset


def perimeter(a: float, b: float, c: float) -> float:
    return a + b + c


def third(x: float) -> float:
    return x / 3.0


def square(x: float) -> float:
    return x**2.0


def mirror(x: float) -> float:
    return -x


def nearest(x: float) -> int:
    return round(x)


def is_below(value: int, limit: int) -> bool:
    return value < limit


def has_reached(value: float, limit: float) -> bool:
    return value >= limit


def total(a: NDArray[np.float64]) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i]
    return result


def reset_then_read(out: NDArray[np.float64], a: NDArray[np.float64]) -> float:
    # With no IndexError to come early, only an overlap shows the fault.
    if len(out) == 0 or len(a) == 0:
        return 0.0
    out[0] = 1.0
    return a[0]


def accumulate(sums: NDArray[np.float64], a: NDArray[np.float64]) -> None:
    for i in range(len(a)):
        sums[i] += a[i]


def fill(a: NDArray[np.float64], value: float) -> None:
    for i in range(len(a)):
        a[i] = value
