"""Nests that are checked as a whole, and then interchanged, tiled, jammed or fused."""

import signal

import numpy as np
import pvjit
import pytest
from support import assert_native, check

ONCE = "checks are made once for the nest"
SHAPES = [(rows, columns) for rows in (19, 0, 1, 3, 4, 8, 9, 16) for columns in (21, 0, 1, 5)]
# Lanes would take some of these nests first.
WITHOUT_LANES = {"threads": 1, "_skip_passes": "py-vectorise-loops"}


def noise(*shape):
    random = np.random.default_rng(5)
    return random.standard_normal(shape) * 10.0 ** random.integers(-6, 6, shape)


def explain_after_every_shape(function, make):
    makers = [lambda shape=shape: make(*shape) for shape in SHAPES]
    return check(function, *makers, **WITHOUT_LANES).explain()


def down_columns(a, b):
    for j in range(a.shape[1]):
        for i in range(1, a.shape[0]):
            a[i, j] += a[i - 1, j] * b[i, j]


def transpose(out, a):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j] + i


def weighted_rows(out, a, weights):
    for k in range(a.shape[0]):
        weight = weights[k]
        for j in range(a.shape[1]):
            out[j] += weight * a[k, j]


def two_passes(a, b, c):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            b[i, j] = a[i, j] * 2.0
        for k in range(a.shape[1]):
            c[i, k] = a[i, k] + b[i, k]


def two_sums(a):
    result = 0.0
    for i in range(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j]
        squares = result
        for j in range(a.shape[1]):
            squares += a[i, j] * a[i, j]
        result = total - squares
    return result


@pytest.mark.parametrize(
    ("function", "make", "remark"),
    [
        (down_columns, lambda r, c: (noise(r, c), noise(r, c)), "interchanged"),
        (transpose, lambda r, c: (np.zeros((c, r)), noise(r, c)), "tiled"),
        (weighted_rows, lambda r, c: (noise(c), noise(r, c), noise(r)), "jammed"),
        (two_passes, lambda r, c: (noise(r, c), np.zeros((r, c)), np.zeros((r, c))), "fused"),
        (two_sums, lambda r, c: (noise(r, c),), "fused"),
    ],
)
def test_reordering_keeps_every_bit(function, make, remark):
    explained = explain_after_every_shape(function, make)
    assert ONCE in explained
    assert remark in explained


def below_the_diagonal(a, scales):
    for j in range(a.shape[1]):
        scales[j] *= 2.0
        for i in range(j + 1, a.shape[0]):
            a[i, j] = a[i, j] * scales[j] + 1.0


def backwards_cube(a):
    for k in range(a.shape[2]):
        for j in range(1, a.shape[1]):
            for i in range(a.shape[0]):
                a[i, j, k] += a[i, j - 1, k]


def product(c, a, b):
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] = 0.5
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
            c[i, j] /= 3.0


def from_the_middle(out, a, start):
    for i in range(len(out)):
        for k in range(start, a.shape[0] - 6):
            for j in range(a.shape[1]):
                out[i, j] += a[k, j]


@pytest.mark.parametrize(
    ("function", "make", "remarks"),
    [
        (below_the_diagonal, lambda r, c: (noise(r, c), noise(c)), ["interchanged"]),
        (backwards_cube, lambda r, c: (noise(r, 5, c),), ["interchanged"]),
        (
            product,
            lambda r, c: (noise(r, c), noise(r, r + 2), noise(r + 2, c)),
            ["interchanged", "jammed"],
        ),
        # In most of the shapes the jammed loop's stop is below its start.
        (from_the_middle, lambda r, c: (noise(5, c), noise(r, c), 5), ["jammed"]),
    ],
)
def test_deep_slanted_and_imperfect_nests_are_reordered(function, make, remarks):
    explained = explain_after_every_shape(function, make)
    assert all(remark in explained for remark in remarks), explained


def feeds_the_next_column(a, scales):
    for j in range(1, a.shape[1]):
        scales[j] = a[0, j - 1]
        for i in range(a.shape[0]):
            a[i, j] += scales[j]


def skewed(a):
    for j in range(1, a.shape[1]):
        for i in range(a.shape[0] - 1):
            a[i, j] += a[i + 1, j - 1]


def reads_own_result(out, a):
    for k in range(a.shape[0]):
        first = out[0]
        for j in range(a.shape[1]):
            out[j] += first * a[k, j]


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (skewed, lambda r, c: (noise(r, c),)),
        (feeds_the_next_column, lambda r, c: (noise(r + 1, c), noise(c))),
        (reads_own_result, lambda r, c: (noise(c), noise(r, c))),
    ],
)
def test_a_dependence_prevents_reordering(function, make):
    assert "not reordered: an iteration may use" in explain_after_every_shape(function, make)


def looks_ahead(a, b):
    for i in range(a.shape[0]):
        for j in range(a.shape[1] - 1):
            a[i, j] += 1.0
        for j in range(a.shape[1] - 1):
            b[i, j] = a[i, j + 1]


def needs_the_total(a, b):
    for i in range(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j]
        half, running = total * 0.5, 0.0
        for j in range(a.shape[1]):
            running += a[i, j] - half
            b[i, j] = running


@pytest.mark.parametrize("function", [looks_ahead, needs_the_total])
def test_a_dependence_prevents_fusion(function):
    explained = explain_after_every_shape(function, lambda r, c: (noise(r, c), np.zeros((r, c))))
    assert ONCE in explained
    assert "fused" not in explained


@pytest.mark.parametrize("short", [(9, 20), (8, 21), (9, 3)])
def test_a_failure_comes_at_the_same_element(short):
    jitted = check(down_columns, lambda: (noise(9, 21), noise(*short)), **WITHOUT_LANES)
    assert jitted.stats()["deopt_count"] == 1


def sparse_product(out, starts, columns, x):
    for row in range(len(out)):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += x[columns[k]]
        out[row] = total


@pytest.mark.parametrize("dtype", ["i4", "i8", "u4", "u8"])
@pytest.mark.parametrize("planted", [3, 39, 40, -1, -41, 2**31 - 1])
def test_an_index_array_is_tested_once(dtype, planted):
    def make():
        columns = np.arange(90) * 7 % 40
        columns[61] = planted
        return np.zeros(30), np.arange(0, 91, 3).astype(dtype), columns.astype(dtype), noise(40)

    explained = check(sparse_product, make, **WITHOUT_LANES).explain()
    assert dtype == "u8" or "once for each index array" in explained


def interrupted_by_a_change():
    rows, width = 200_000, 20_000
    starts = np.arange(rows + 1) % 2 * width
    columns = np.zeros(width, int)
    jitted = pvjit.jit(sparse_product, **WITHOUT_LANES)
    arguments = np.zeros(rows), starts, columns, np.ones(4)
    jitted.compile(*arguments)
    signal.signal(signal.SIGVTALRM, lambda *_: columns.fill(1 << 40))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
    with pytest.raises(IndexError):
        jitted(*arguments)
    assert_native(jitted)
    return "once for each index array" in jitted.explain()


def test_a_signal_handler_may_change_an_index_array(apart):
    assert apart(interrupted_by_a_change)


def relax(a, b, steps):
    for step in range(steps):
        for i in range(len(a)):
            a[i] += b[i] * step


@pytest.mark.parametrize("length", [30, 400_000])
def test_threads_for_an_inner_loop_leave_its_nest_whole(length):
    explained = check(relax, lambda: (noise(length), noise(length), 5), threads=2).explain()
    assert "jammed" in explained
    assert "runs on threads" in explained
