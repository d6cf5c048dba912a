"""Loops that depend on their earlier iterations: `while` counters, sums and wavefronts."""

import math

import numpy as np
import pytest
from support import check

AHEAD = "threads compute its terms ahead"
NUMBERS = np.random.default_rng(3).uniform(1, 2, 90)


def every_other(values, i, stop, step):
    while i <= stop:
        root = math.sqrt(values[i])
        values[i] = root
        i += step
    return i, root


def backwards(values, i, stop, step):
    while i > stop:
        values[i] = math.sqrt(values[i])
        i -= step
    return i


@pytest.mark.parametrize(
    ("function", "bounds"),
    [
        (every_other, [(0, 89, 1), (3, 80, 7), (5, 5, 1), (6, 5, 1), (0, 95, 2), (-9, 9, -1)]),
        (every_other, [(0, 89, 1), (0, 2**63 - 1, 1), (1, 2, 2**63 - 1)]),
        (backwards, [(89, -1, 1), (89, 0, 4), (0, 0, 1), (20, -99, 1), (5, -(2**63), 3)]),
    ],
)
def test_a_while_loop_with_a_counter_is_counted(function, bounds):
    makers = [lambda each=each: (NUMBERS.copy(), *each) for each in bounds]
    assert "in vector lanes" in check(function, *makers, threads=1, _eager=True).explain()


def series(count, pole):
    total = largest = 0.0
    for i in range(count):
        term = math.exp(-i / count) * math.sin(i) / (i - pole)
        total += term
        largest = max(largest, term)
    return total, largest


@pytest.mark.parametrize("options", [{}, {"_eager": True}], ids=["default", "eager"])
def test_threads_compute_terms_that_are_added_in_order(options):
    calls = [(150_001, -1), (150_000, 77_777), (5, -1)]
    assert AHEAD in check(series, *calls, threads=2, **options).explain()


def test_cheap_terms_and_searches_stay_on_one_thread():
    def plain(values):
        total = 0.0
        for value in values:
            total += value * value
        for i in range(len(values)):
            if math.exp(math.sin(values[i])) > 2.718:
                break
        return total, i

    assert AHEAD not in check(plain, (NUMBERS,), threads=2).explain()


@pytest.mark.parametrize("reach", [0, 1, 2])
def test_a_sweep_in_place_is_a_wavefront(reach):
    source = f"""
def sweep(u):
    for i in range(1, u.shape[0] - 1):
        for j in range(2, u.shape[1] - 2):
            u[i, j] = (u[i - 1, j + {reach}] + u[i + 1, j - {reach}] + u[i, j - 1]) / 4
"""
    exec(source, names := {})
    shapes = [(23, 31), (6, 5), (7, 4), (3, 9)]
    makers = [lambda shape=shape: (np.random.default_rng(4).random(shape),) for shape in shapes]
    assert "runs as a wavefront" in check(names["sweep"], *makers, threads=1).explain()


def test_the_masks_of_a_search_stay_in_one_word():
    def queens(n, row, columns, left, right):
        count = int(row == n)
        free = ~(columns | left | right) & ((1 << n) - 1)
        while free:
            bit = free & -free
            free ^= bit
            count += queens(n, row + 1, columns | bit, (left | bit) << 1, (right | bit) >> 1)
        return count

    jitted = check(queens, (7, 0, 0, 0, 0))
    assert jitted.stats()["completed_calls"] == 1
    check(queens, (66, 60, 2**66 - 64, 0, 0))


@pytest.mark.parametrize("start", [0, 2**61 - 3, 2**63 - 40, -(2**63) + 40])
def test_a_count_is_checked_once_for_many_iterations(start):
    def tally(values, ups, downs):
        for value in values:
            if value > 1.2:
                ups += 1
            else:
                downs -= 3
        return ups, downs

    jitted = check(tally, (NUMBERS, 0, 0), threads=1)
    assert "all checks are made before the loop" in jitted.explain()
    assert jitted(NUMBERS, start, start) == tally(NUMBERS, start, start)
