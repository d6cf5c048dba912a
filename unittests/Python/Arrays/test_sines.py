"""float64 `np.sin` and `np.cos` of arrays give libm's result, also where it is rounded wrongly."""

import math
import sys

import numpy as np
import pytest
from test_array_fusion import check_fused

EDGES = [
    *(0.0, 5e-324, sys.float_info.min, 1e-200, 2.0**-27, 2.0**-26, 2.0**-25, 0.126, 0.855469),
    *(2.426265, math.nextafter(2.0**16, 0), 2.0**16, 105414350.0, 2.0**52, 1e22, 1e300, math.nan),
]


def into_a_new_array(wave, angles):
    return wave(angles)


def in_place(wave, angles):
    wave(angles, out=angles)


def between_other_steps(wave, angles):
    return wave(angles * 1.0) * 2.0


def of_a_stepped_view(wave, angles):
    return wave(angles[::3])


def misrounded(wave):
    """About one angle in 700, with glibc."""
    random = np.random.default_rng(7)
    angles = np.ldexp(random.uniform(-1, 1, 400_000), random.integers(-5, 17, 400_000))
    return angles[wave(angles) != wave(angles.astype(np.longdouble)).astype(float)]


def beside_multiples_of_an_eighth_turn():
    multiples = np.arange(1, 90_000, 7) * (math.pi / 4)
    return np.concatenate([multiples + 2.0**-shift for shift in (4, 12, 20, 25, 26, 27, 35, 60)])


@pytest.mark.parametrize("wave", [np.sin, np.cos], ids=["sin", "cos"])
@pytest.mark.parametrize(
    "function", [into_a_new_array, in_place, between_other_steps, of_a_stepped_view]
)
def test_hard_angles(function, wave):
    hard = misrounded(wave)
    assert len(hard) > 100
    sizes = np.concatenate([EDGES * 3, hard, beside_multiples_of_an_eighth_turn()])
    angles = np.concatenate([sizes, -sizes])
    check_fused(function, *(lambda n=n: (wave, angles[:n].copy()) for n in (None, 0, 31, 32, 289)))
