"""Vector code does arithmetic on ints that come from small elements in few bits."""

import re

import numpy as np
import pytest
from support import check


def extremes(dtype, shape):
    limits = np.iinfo(dtype)
    choices = np.array([limits.min, limits.max, limits.max, limits.max, 1, 100], dtype)
    return np.random.default_rng(3).choice(choices, shape)


def blur(image):
    height, width = image.shape
    out = np.zeros((height, width), np.int64)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            total = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    total += int(image[y + dy, x + dx])
            out[y, x] = total // 9
    return out


def divide(values, divisor):
    out = np.zeros((3, len(values)), np.int64)
    for i in range(len(values)):
        value = int(values[i])
        out[0, i], out[1, i], out[2, i] = value // 7, value % 1000, value // divisor
    return out


@pytest.mark.parametrize(
    ("dtype", "bits"), [(np.uint8, 16), (np.int8, 16), (np.uint16, 32), (np.int16, 32)]
)
def test_a_sum_of_pixels_takes_the_bits_that_it_needs(dtype, bits):
    listing = check(blur, (extremes(dtype, (20, 300)),), threads=1, emit="llvm")._listing()
    assert len(re.findall(rf"add (n[us]w )*<\d+ x i{bits}>", listing)) >= 8


@pytest.mark.parametrize("edge", [2**31 - 1, 2**31, 2**32, 2**50, -1, -(2**31)])
@pytest.mark.parametrize("divisor", [3, 2**31 - 1, 2**31, -3])
def test_lanes_divide_on_both_sides_of_32_bits(edge, divisor):
    values = np.arange(200) * 10_000_019
    values[70::50] = edge
    jitted = check(divide, (values, divisor), threads=1, _eager=True)
    assert "vector lanes" in jitted.explain()
