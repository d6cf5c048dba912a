"""Plain Python, whose results in CPython are the oracle."""

import math


def from_digits(digits: bytes) -> int:
    """The last 18 decimal digits of a number written in base 256."""
    value = 0
    for digit in digits:
        value = value * 256 + digit
    return value % 10**18


def square_modulo(x: int, modulus: int) -> int:
    assert modulus > 0
    return x**2 % modulus


def bits(count: float) -> float:
    return math.log2(count)


def scale(exponent: int) -> float:
    assert -60 <= exponent <= 60
    return pow(2, exponent)
