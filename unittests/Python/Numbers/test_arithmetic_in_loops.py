"""The forms that arithmetic takes only inside a loop."""

import math

import numpy as np
import pytest
from support import check, check_without_exits

EDGES = [0, 1, 2, 3, 7, 2**31, 2**32 - 1, 2**32 + 1, 2**53 + 1, 2**62, 2**63 - 2, 2**63 - 1]


def divide_all(dividends, divisor):
    out = np.zeros((len(dividends), 2), np.int64)
    count = 0
    for dividend in dividends:
        out[count, 0] = int(dividend) // divisor
        out[count, 1] = int(dividend) % divisor
        count += 1
    return out


def test_an_invariant_divisor_is_multiplied_by():
    dividends = np.array(EDGES + [-each for each in EDGES])
    divisors = [sign * each for each in EDGES[1:] for sign in (1, -1)]
    calls = [(dividends, divisor) for divisor in divisors]
    jitted = check(divide_all, *calls, (dividends, 0), emit="py", _skip_passes="py-vectorise-loops")
    assert jitted.stats()["completed_calls"] == len(calls)
    assert "py.invariant_divisor" in jitted._listing()


def correct_gamma(pixels, gammas):
    out = np.zeros((len(gammas), len(pixels)))
    for row, gamma in enumerate(gammas):
        for column, pixel in enumerate(pixels):
            out[row, column] = math.log(pixel / gamma + 200)
    return out


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_table_of_results_lasts_only_while_the_other_arguments_do(dtype):
    pixels = (np.arange(700) * 37).astype(dtype)
    jitted = check_without_exits(correct_gamma, (pixels, np.array([2.2, 1.0, math.nan, 1.8])))
    assert "kept in a table" in jitted.explain()
    check(correct_gamma, (pixels, np.array([2.2, -0.1])))


def count_inside(points):
    inside = np.zeros(len(points), np.int8)
    for index in range(len(points)):
        z = complex(points[index])
        inside[index] = (abs(z) < 2) + (abs(z) <= 2.0) * 2 + (abs(z) > 0) * 4
    return inside


def test_a_magnitude_near_the_bound_is_compared_exactly():
    circle = 2 * np.exp(1j * np.linspace(0, 7, 3000))
    plain = np.sqrt(circle.real**2 + circle.imag**2)
    assert any((abs(complex(z)) < 2) != (root < 2) for z, root in zip(circle, plain, strict=True))
    check_without_exits(count_inside, (np.append(circle, [0, 1e-200j, 5e-324, 1e200]),))
    check(count_inside, (np.array([1, complex(1.5e308, 1.5e308)]),), (np.array([math.nan + 1j]),))


def weights(a):
    out = np.empty_like(a)
    for index in range(len(a)):
        out[index] = np.tanh(a[index]) + np.exp(a[index]) if a[index] > -1 else np.arcsinh(a[index])
    return out


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("skipped", ["", "py-vectorise-loops"])
def test_numpy_functions_of_a_scalar_use_numpys_own_loops(dtype, skipped):
    a = np.random.default_rng(0).normal(0, 2, 1001).astype(dtype)
    explanation = check(weights, (a,), _skip_passes=skipped).explain()
    assert "stayed slow" not in explanation
    assert ("vector lanes" in explanation) == (not skipped)
