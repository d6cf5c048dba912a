"""Loops whose iterations run side by side in vector lanes."""

import math

import numpy as np
import pvjit
import pytest
from support import check, outcome

IN_LANES = "iterations at a time in vector lanes"
IN_EACH_LANE = "runs in each lane of an outer loop"
# Every remainder of the widest block, and more than two such blocks.
LENGTHS = range(70)


def noise(*shape):
    """Of many magnitudes, so that a sum depends on its order."""
    random = np.random.default_rng(11)
    return random.standard_normal(shape) * 10.0 ** random.integers(-6, 6, shape)


def check_in_lanes(function, *makers):
    jitted = check(function, *makers, threads=1, _eager=True)
    assert IN_LANES in jitted.explain(), jitted.explain()
    return jitted


def check_every_length(function, make):
    jitted = check_in_lanes(function, *[lambda n=n: make(n) for n in reversed(LENGTHS)])
    assert jitted.stats()["completed_calls"] == len(LENGTHS)
    return jitted


def row_sums(out, a):
    for i in range(a.shape[0]):
        t = out[i]
        for j in range(a.shape[1]):
            t += a[i, j] * a[i, j - 1]
        out[i] = t


def total_of_rows(a):
    total = 0.0
    for i in range(a.shape[0]):
        t = 0.0
        for j in range(a.shape[1]):
            t += a[i, j]
        total += t / 3.0
    return total


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_each_lane_sums_in_its_own_order(dtype):
    def make(n):
        return noise(n).astype(dtype), noise(n, 13).astype(dtype)

    assert IN_EACH_LANE in check_every_length(row_sums, make).explain()


def test_a_sum_across_lanes_keeps_its_order():
    jitted = check_every_length(total_of_rows, lambda n: (noise(n, 13),))
    assert "and then the rest of each in order" in jitted.explain()


def test_a_matrix_product_gets_lanes_without_being_asked():
    def product(out, a, b):
        for i in range(out.shape[0]):
            for j in range(out.shape[1]):
                for k in range(a.shape[1]):
                    out[i, j] += a[i, k] * b[k, j]

    jitted = check(product, lambda: (noise(5, 71), noise(5, 19), noise(19, 71)))
    assert IN_LANES in jitted.explain()


def escape_time(c, limit):
    x = 0.0
    for step in range(limit):
        if abs(x) > 2.0:
            return step
        x = x * x + c
    return -1


def escape_times(out, a):
    for i in range(len(a)):
        out[i] = escape_time(float(a[i]), 30)


def ragged_sums(out, a, lengths):
    for i in range(len(out)):
        t = 0.0
        for j in range(lengths[i]):
            if a[j] < -1000.0:
                break
            if a[j] < 0.0:
                continue
            t += a[j]
        else:
            t = -t
        out[i] = t


def masked_stores(out, a):
    for i in range(len(a)):
        if a[i] > 1.0:
            out[i] = math.sqrt(a[i] - 1.0)
        elif a[i] < -1.0:
            out[i] -= 1.0 / a[i]


def guarded_division(out, a):
    for i in range(len(a)):
        n = int(a[i])
        if n != 0:
            out[i] = 1000 // n + 1000 % n


def guarded_lookup(out, table, indices):
    for i in range(len(indices)):
        if 0 <= indices[i] < len(table):
            out[i] = table[indices[i]]


MASKED = {
    escape_times: lambda n: (np.zeros(n, np.int32), np.linspace(-2.2, 0.6, n)),
    ragged_sums: lambda n: (np.zeros(n), noise(40), np.arange(n) * 7 % 41),
    masked_stores: lambda n: (np.full(n, 5.0), noise(n)),
    guarded_division: lambda n: (np.full(n, 5), np.arange(n) % 7 - 3),
    guarded_lookup: lambda n: (np.full(n, 5.0), noise(9), (np.arange(n) % 3 - 1) * 2**50 + 4),
}


@pytest.mark.parametrize("function", MASKED)
def test_lanes_that_take_other_paths_neither_write_nor_fail(function):
    check_every_length(function, MASKED[function])


def test_nothing_is_written_beyond_the_last_iteration():
    def fill(out, n):
        for i in range(n):
            out[i] = i * 0.5

    check_every_length(fill, lambda n: (np.full(100, -1.0), n))


def first_heavy_row(marks, a, limit):
    for i in range(a.shape[0]):
        t = 0.0
        for j in range(a.shape[1]):
            t += math.sqrt(a[i, j])
        if t > limit:
            return i, t
        marks[i] = t
    return None


def test_a_search_stops_at_the_first_match_and_before_a_later_failure():
    def make(n):
        a = np.ones((100, 5))
        a[n], a[n + 1], a[n + 2] = 9.0, -1.0, 16.0
        return np.zeros(100), a, 10.0

    check_in_lanes(first_heavy_row, *[lambda n=n: make(n) for n in LENGTHS])


def lookups(out, table, values):
    for i in range(len(values)):
        out[i] += 1.0
        out[i] += table[values[i]]


def roots(out, table, values):
    for i in range(len(values)):
        out[i] += 1.0
        for j in range(len(table)):
            out[i] += math.sqrt(values[i] - j)


def quotients(out, table, values):
    for i in range(len(values)):
        out[i] += 1.0
        out[i] += 7.0 / float(values[i])


def shifts(out, table, values):
    for i in range(len(values)):
        out[i] += 1.0
        n = int(values[i])
        out[i] += (n << n) % 1001


@pytest.mark.parametrize(
    ("function", "bad_value"), [(lookups, 9), (roots, 2), (quotients, 0), (shifts, 900)]
)
def test_a_failure_comes_at_the_same_element_after_the_same_writes(function, bad_value):
    def make(position):
        values = np.full(75, 8)
        values[[position, -1]] = bad_value
        return noise(75), noise(9), values

    for position in (0, 1, 7, 8, 15, 16, 31, 32, 45, 74):
        jitted = check_in_lanes(function, lambda: make(position))
        assert jitted.stats()["completed_calls"] == 0


def blend(out, a, first):
    for i in range(first, len(a)):
        out[i] = out[i] * 0.5 + a[i]


def test_a_short_destination_fails_at_its_end():
    check_in_lanes(blend, *[lambda n=n: (noise(n), noise(70), 0) for n in LENGTHS])


def test_negative_indices_reach_an_element_twice():
    check_in_lanes(blend, *[lambda n=n: (noise(n), noise(n), -n) for n in LENGTHS])


def test_overlapping_arguments():
    def views(pick):
        return lambda: (*pick(noise(200)), 0)

    gaps = [1, 2, 3, 7, 8, 15, 16, 31, 33]
    check_in_lanes(
        blend,
        views(lambda a: (a[:100], a[100:])),
        views(lambda a: (a, a)),
        *[views(lambda a, n=n: (a[n:], a[:-n])) for n in gaps],
        *[views(lambda a, n=n: (a[:-n], a[n:])) for n in gaps],
        views(lambda a: (a[::-1], a)),
        views(lambda a: (a[::2], a[1::2])),
        views(lambda a: (np.lib.stride_tricks.as_strided(a, (100,), (0,)), a[100:])),
    )


def recurrence(a, distance):
    for i in range(8, len(a) - 8):
        a[i] = a[i - distance] / 3.0 + a[i]


def scatter(a, distance):
    for i in range(len(a)):
        a[i * distance % 5] += i / 3.0


def wavefront(a, distance):
    for i in range(1, len(a) // 10):
        for j in range(9):
            a[10 * i + j] += a[10 * (i - 1) + j + 1] / 3.0


@pytest.mark.parametrize("function", [recurrence, scatter, wavefront])
def test_a_true_dependence_is_kept(function):
    makers = [lambda d=d: (noise(200), d) for d in range(-8, 9)]
    assert check_in_lanes(function, *makers).stats()["completed_calls"] == len(makers)


def steps_to_zero(n):
    steps = 0
    while n != 0:
        n = (n + 2) % 64
        steps = (steps + 1) % 1000
    return steps


def search_before_endless(out, starts):
    for i in range(len(starts)):
        if steps_to_zero(int(starts[i])) == 1:
            return i
    return -1


def fail_before_endless(out, starts):
    for i in range(len(starts)):
        out[i] = 100 // (steps_to_zero(int(starts[i])) - 1)


def skip_endless(out, starts):
    for i in range(len(starts)):
        if starts[i] % 2 == 0:
            out[i] = steps_to_zero(int(starts[i]))


def agrees_despite_endless_lanes(name):
    def make(position):
        # 62 takes one step, and an odd start never reaches 0.
        return np.zeros(100, int), np.array([4] * position + [62] + [1] * (99 - position))

    function, agreements = globals()[name], []
    for position in (0, 3, 37, 70):
        jitted = pvjit.jit(function, threads=1, _eager=True)
        agreements.append(outcome(jitted, *make(position)) == outcome(function, *make(position)))
        assert jitted.stats()["native_calls"] == 1
    return agreements, jitted.explain()


@pytest.mark.parametrize("function", [search_before_endless, fail_before_endless, skip_endless])
def test_an_endless_lane_that_cpython_never_reaches_does_not_hang(apart, function):
    agreements, explanation = apart(agrees_despite_endless_lanes, function.__name__)
    assert agreements == [True] * 4
    assert IN_LANES in explanation
    assert IN_EACH_LANE in explanation
