"""The same kernels, rewritten so that Numba gives CPython's results."""

import math

from numba import njit


@njit
def add_modulo(a, b, modulus):
    return a - (modulus - b) if a >= modulus - b else a + b


@njit
def multiply_modulo(a, b, modulus):
    product = 0
    while b:
        if b & 1:
            product = add_modulo(product, a, modulus)
        a = add_modulo(a, a, modulus)
        b >>= 1
    return product


@njit
def from_digits(digits):
    value = 0
    for digit in digits:
        value = (multiply_modulo(value, 256, 10**18) + digit) % 10**18
    return value


@njit
def square_modulo(x, modulus):
    return multiply_modulo(x % modulus, x % modulus, modulus)


@njit
def bits(count):
    if count <= 0:
        raise ValueError("math domain error")
    return math.log2(count)


@njit
def scale(exponent):
    return pow(2.0, exponent)
