"""A user's function is compiled when C code, SciPy, pandas or np.vectorize calls it."""

import functools
import math
import sys

import numpy as np
import pandas as pd
import pvjit
import pytest
import scipy.integrate
import scipy.ndimage
import scipy.optimize
from pvjit import _native
from pvjit.numba import carray
from support import check, describe

DAMPING = 0.5
NUMBERS = np.random.default_rng(1).normal(size=60_000)


def wave(x):
    return math.exp(-DAMPING * x) * math.sin(3 * x)


def test_quad_calls_a_c_function_that_notices_its_globals(monkeypatch):
    compiled = pvjit.cfunc("float64(float64)")(wave)
    for damping in (0.5, 0.25, 2):
        monkeypatch.setitem(globals(), "DAMPING", damping)
        for pointer in (compiled.ctypes, compiled.cffi):
            area = scipy.integrate.quad(scipy.LowLevelCallable(pointer), 0, 9)
            assert area == scipy.integrate.quad(wave, 0, 9)
    assert compiled.why_gil() == "" and compiled.jitted.stats()["native_calls"] == 0


def test_arguments_of_every_width_in_registers_and_on_the_stack():
    def weigh(a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q, r, s):
        return (
            a
            + 2 * b
            + 3 * c
            + d
            + e
            - f
            + 7 * g
            + h
            + i
            + j
            + k
            + m
            + n
            - o
            + p
            + 3 * q
            + 5 * r
            + s
        )

    types = "int8 uint8 int16 int32 int64 bool uint32 int16" + " float64 float32" * 5
    compiled = pvjit.cfunc(f"float32({', '.join(types.split())})")(weigh)
    values = [-5, 200, -300, -7, -(2**20), True, 2**10, -9, *(n / 4 for n in range(10))]
    assert compiled.ctypes(*values) == weigh(*values) and compiled.why_gil() == ""


def test_an_exception_is_unraisable(monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(report.exc_type))
    assert math.isnan(pvjit.cfunc("f8(f8)")(lambda x: 1 / x).ctypes(0.0))
    assert pvjit.cfunc("int8(int8)")(lambda n: n * n).ctypes(100) == 0
    assert seen == [ZeroDivisionError, OverflowError]


def test_a_c_function_of_pointers():
    @pvjit.cfunc("intc(CPointer(float64), intp, CPointer(float64), voidptr)")
    def spread(values, count, result, _):
        window = carray(values, count)
        result[0] = window.max() - window.min()
        return 1

    ours = scipy.ndimage.generic_filter(NUMBERS[:50], scipy.LowLevelCallable(spread.ctypes), 3)
    assert describe(ours) == describe(scipy.ndimage.generic_filter(NUMBERS[:50], np.ptp, 3))
    assert spread.jitted.stats()["native_calls"] == 50


def roughness(values):
    total = 0.0
    for i in range(1, len(values)):
        total += (values[i] - values[i - 1]) ** 2
    return total


def fit(numbers):
    def loss(guess):
        return roughness(numbers * guess[0] + numbers[::-1])

    return scipy.optimize.minimize(loss, [1.0]).x


def filtered(numbers):
    return scipy.ndimage.generic_filter(numbers, roughness, 30)


def rolled(numbers):
    return pd.Series(numbers).rolling(30).apply(roughness, raw=True).to_numpy()


@pytest.mark.parametrize("entry", [fit, filtered, rolled])
def test_a_library_calls_back_into_optimised_code(entry):
    jitted = check(entry, (NUMBERS[:4000],))
    for _ in range(200):
        if "total: " in jitted.explain():
            break
        result = jitted(NUMBERS[:4000])
        assert describe(result) == describe(entry(NUMBERS[:4000]))
    assert "total: " in jitted.explain() and "site-packages" not in jitted.explain()


def test_a_cached_function_is_compiled():
    @functools.lru_cache(maxsize=8)
    def steps(n):
        count = 0
        while n > 1:
            n, count = 3 * n + 1 if n % 2 else n // 2, count + 1
        return count

    def longest(starts):
        return max([steps(int(n)) for n in starts])

    check(longest, (np.arange(1, 2000),))
    assert _native.has_baseline_code(steps.__wrapped__.__code__)


@pytest.mark.parametrize(
    ("function", "otypes", "is_native"),
    [
        (lambda x, k: x * k if x > 0 else 0.0, None, True),
        (lambda x, k: k if x > 0 else 0, None, True),
        (lambda x, k: x > k, None, True),
        (lambda x, k: x if x > 0 else 0, [float], True),
        # The first result makes them all ints.
        (lambda x, k: x if x > 1 else 0, None, False),
        (lambda x, k: 1 / (x - NUMBERS[-1].item()), None, False),
    ],
)
def test_numpys_vectorize(function, otypes, is_native):
    def mapped(numbers):
        return np.vectorize(function, otypes)(numbers, 3)

    check(mapped, (NUMBERS,))
    # Calls that NumPy makes run in the baseline.
    assert _native.has_baseline_code(function.__code__) != is_native
    check(mapped, (NUMBERS.reshape(3, -1).astype("f4"),), (NUMBERS[::2],))


def test_numpys_vectorize_still_warns_and_keeps_effects():
    def mapped(function):
        return np.vectorize(function)(NUMBERS)

    with pytest.warns(RuntimeWarning, match="overflow"):
        pvjit.jit(mapped)(lambda x: x * 1e308)
    seen = []
    pvjit.jit(mapped)(lambda x: seen.append(x) or x)
    assert len(seen) == len(NUMBERS) + 1


@pytest.mark.parametrize("engine", [pvjit.jit, pvjit.jit(cache=False)], ids=["bare", "options"])
@pytest.mark.parametrize(
    "series",
    [
        pd.Series(NUMBERS, name="x"),
        pd.Series((NUMBERS * 9).astype("i2")),
        pd.Series([1.0, None]),
        pd.Series([1, None], dtype="Int64"),
    ],
)
@pytest.mark.parametrize("action", [None, "ignore"])
def test_the_engine_of_pandas_maps_as_its_own_does(engine, series, action):
    for function in (lambda x: x * x / 3, lambda x: x is None or x * 0 + 1, lambda x: f"{x}"):
        mapped = series.map(function, action, engine=engine)
        pd.testing.assert_series_equal(mapped, series.map(function, action), check_exact=True)
        assert function._pvjit[-1].stats()["native_calls"] > 0


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
def test_the_engine_of_pandas_applies_as_its_own_does(raw, axis):
    def scaled(values, factor):
        return values.max() * factor

    frame = pd.DataFrame(NUMBERS[:12].reshape(4, 3), columns=list("abc"))
    applied = frame.apply(scaled, axis, raw, args=(2,), engine=pvjit.jit)
    pd.testing.assert_series_equal(applied, frame.apply(scaled, axis, raw, args=(2,)))
    assert scaled._pvjit[-1].stats()["native_calls"] == frame.shape[1 - axis]
