"""Lanes for searches, extremes, recurrences that feed calls, uneven iterations and sweeps."""

import math
import signal

import numpy as np
import pytest
from support import check

BOTH = pytest.mark.parametrize("options", [{}, {"_eager": True}], ids=["default", "eager"])
RANDOM = np.random.default_rng(8)
NOISE = RANDOM.standard_normal(3000)


def explained(function, *makers, **options):
    return check(function, *makers, threads=1, **options).explain()


def smallest(values):
    best, place = math.inf, -1
    for i in range(len(values)):
        if values[i] < best:
            best, place = values[i], i
    return best, place


def first_above(values):
    for i in range(len(values)):
        if values[i] > 3.0:
            return i
    return -1


def smooth(values):
    out, error, any_large = np.zeros(len(values)), 0.0, False
    for i in range(1, len(values) - 1):
        out[i] = 0.5 * (values[i - 1] + values[i + 1])
        error = max(error, abs(out[i] - values[i]))
        if out[i] > 1.0:
            any_large = True
    return out, error, any_large


@BOTH
@pytest.mark.parametrize("function", [smallest, first_above, smooth])
def test_iterations_that_change_nothing_run_in_lanes(function, options):
    with_nan = np.where(np.arange(3000) % 701 == 0, np.nan, NOISE)
    ties = np.round(NOISE) * 0.0
    arrays = [NOISE, np.sort(NOISE), -np.sort(NOISE), with_nan, ties, NOISE[:17], NOISE[:0]]
    makers = [lambda each=each: (each.copy(),) for each in arrays]
    assert "around a change" in explained(function, *makers, **options)


def normals(state, count):
    total = 0.0
    for _ in range(count):
        state = (1664525 * state + 1013904223) % 2**32
        total += math.sqrt(-2.0 * math.log(state / 2**32)) * math.cos(state * 1e-9)
    return total, state


def wide_state(state, count):
    total = 0.0
    for _ in range(count):
        state = (state * 6364136223846793005 + 1) & (2**64 - 1)
        total += math.exp((state >> 11) * 2.0**-53)
    return total, state


@BOTH
@pytest.mark.parametrize("function", [normals, wide_state])
def test_a_generator_runs_ahead_of_its_calls(function, options):
    # From this state the 40th is 0, whose logarithm is an error.
    doomed = 0
    for _ in range(40):
        doomed = (doomed - 1013904223) * pow(1664525, -1, 2**32) % 2**32
    calls = [(1, 1000), (2, 33), (3, 1), (doomed, 100)]
    assert "computed ahead" in explained(function, *calls, **options)


def apply_each(values):
    out = np.empty((4, len(values)))
    for i in range(len(values)):
        out[0, i], out[1, i] = math.sin(values[i]), math.cos(values[i])
        out[2, i], out[3, i] = math.exp(-abs(values[i])), math.log(abs(values[i]))
    return out


def test_calls_in_lanes_give_libms_bits():
    spread = RANDOM.standard_normal(60_000) * 10.0 ** RANDOM.integers(-3, 4, 60_000)
    edges = np.tile([1.0, 5e-324, 1e-310, 1e308, math.nan, 700.5, 745.0, math.pi, 2.0], 9)
    assert "in vector lanes" in explained(apply_each, (spread,), (edges,))


def decay(rates, floor):
    steps = np.zeros(len(rates), dtype=np.int64)
    for i in range(len(rates)):
        level, count = 1.0, 0
        while level > 0.01:
            level -= rates[i] * level / (level - floor)
            count += 1
        steps[i] = count
    return steps


@BOTH
def test_idle_lanes_are_refilled(options):
    rates = np.where(np.arange(1500) % 23 == 0, 5e-4, 0.05)
    # One iteration meets a level that equals the floor, and NumPy warns of the division.
    meets_floor = np.where(np.arange(1500) == 900, 0.125, rates)
    with np.errstate(all="raise"):
        assert "refilled" in explained(decay, (rates, -1.0), (meets_floor, 0.75), **options)


def orthogonalise(q, k):
    for j in range(1, q.shape[1]):
        along = 0.0
        for i in range(len(q)):
            along += q[i, k] * q[i, j]
        for i in range(len(q)):
            q[i, j] -= along * q[i, k]


def there_and_back(u, k):
    for i in range(len(u)):
        u[i, 0] *= 0.5
        for j in range(1, u.shape[1]):
            u[i, j] -= 0.3 * u[i, j - 1]
        for j in range(u.shape[1] - 2, k, -1):
            u[i, j] /= u[i, j + 1]


@BOTH
@pytest.mark.parametrize("function", [orthogonalise, there_and_back])
def test_lanes_sweep_their_own_columns_and_rows(function, options):
    grid = NOISE[:2993].reshape(41, 73)
    makers = [
        lambda k=k, n=n: (grid[:n].copy(), k) for k, n in ((0, 41), (20, 41), (0, 1), (80, 9))
    ]
    assert "runs in each lane" in explained(function, *makers, **options)


def fills_backwards(out, stop):
    for i in range(len(out)):
        value = i + 0.5
        for j in range(3, stop, -1):
            value = value * 1.5 + 1.0
            out[i, j] = value


def test_a_walk_that_is_empty_writes_nothing_back():
    makers = [lambda stop=stop: (np.zeros((40, 6)), stop) for stop in (-1, 3, 5)]
    assert "runs in each lane" in explained(fills_backwards, *makers, _eager=True)


def rereads(values, order):
    total = 0.0
    for i in range(len(values) - 1):
        total += values[i + 1]
        values[order[i]] = total % 3.0
        total -= values[i + 1]
        values[:3].sort()
        total += values[i + 1] * values[i + 1]
    return total


def test_an_element_is_read_again_after_any_write():
    check(rereads, lambda: (NOISE[:9].copy(), np.array([1, 0, 3, 3, 5, 2, 7, 8])))


def symmetric(x):
    out = np.zeros((len(x), len(x)))
    for i in range(len(x)):
        for j in range(i, len(x)):
            out[i, j] = math.sqrt(abs(x[i] - x[j])) + 1.0
            out[j, i] = -x[j]
    return out


def test_the_later_of_two_stores_to_the_diagonal_wins():
    assert "in vector lanes" in explained(symmetric, (NOISE[:70],), _eager=True)


def quotients(values, divisor):
    out = np.empty((2, len(values)), dtype=np.int64)
    for i in range(len(values)):
        out[0, i], out[1, i] = int(values[i]) // divisor, int(values[i]) % divisor
    return out


@pytest.mark.parametrize("divisor", [1, 3, -7, 49, 2**31 - 1, 2**49 + 1, 0])
def test_lanes_divide_exactly_next_to_a_multiple(divisor):
    step = max(abs(divisor), 1)
    multiples = RANDOM.integers(-(2**50) // step, 2**50 // step, 400) * step
    values = np.concatenate([multiples - 1, multiples, multiples + 1, [0, 2**62]])
    assert "in vector lanes" in explained(quotients, (values, divisor), _eager=True)


def walks(i, j, size, seen):
    if i == j == size - 1:
        return 1
    total = 0
    for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        a, b = i + down, j + across
        if 0 <= a < size and 0 <= b < size and not seen & 1 << (a * size + b):
            total += walks(a, b, size, seen | 1 << (a * size + b))
    return total


def test_a_signal_ends_a_recursion_whose_loop_is_unrolled():
    def count(size):
        return walks(0, 0, size, 1)

    def stop(*_):
        raise TimeoutError

    jitted = check(count, (4,))
    assert "unrolled" in jitted.explain()
    before = signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(TimeoutError):
            jitted(7)
    finally:
        signal.signal(signal.SIGALRM, before)
