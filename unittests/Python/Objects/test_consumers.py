"""Generators that are inlined into their consumer, and functions and cells never allocated."""

import sys
from fractions import Fraction

import numpy as np
import pvjit
import pytest
from speculation import check_forced_exits, check_surprises, name_of, warmed
from support import check, check_without_exits, stays_unboxed


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("del", self.name)


def upto(stop):
    k = 0
    while k < stop:
        yield k
        k += 1


def twice(value):
    yield value
    yield -value
    return "unused"


def noisy(stop):
    local = Noisy("local")
    for each in [Noisy(k) for k in range(stop)]:
        yield each.name


def reductions(n):
    total = 0.0
    for i in range(n):
        total += (
            sum(k * 0.1 for k in range(i % 5))
            + sum(twice(int(total) % 7))
            + sum(k > 1 for k in upto(4))
        )
        total += min(abs(k - i) for k in upto(3)) + max((k for k in upto(i % 3)), default=0.5)
        total += any(k == i for k in upto(9)) + all(k for k in upto(i % 2))
        total += next((k for k in upto(9) if k > i), -1)
    return total


def collections(n):
    found = []
    for i in range(n):
        found += [list(upto(i % 3)), tuple(twice(i)), sorted((-k for k in upto(3)), reverse=True)]
        found += ["-".join(str(k) for k in upto(i % 4)), [k + i for k in upto(2)]]
        found += [
            set(k * 8 % 24 for k in upto(i % 9)),
            {k: i for k in upto(2)},
            sorted(twice(i), key=lambda v: v % 5),
        ]
    return found


def loops(n):
    total = 0
    for i in range(n):
        for outer in upto(i % 6):
            if outer == 1:
                continue
            for inner in (k * k for k in upto(outer) if k != 2):
                if inner > i % 7:
                    break
                total += inner
            else:
                total += 100
            if outer == 4:
                break
    return total


def first_above(limit):
    for each in noisy(3):
        if each > limit:
            return each
    return None


def abandoned(n):
    for i in range(n):
        print(first_above(i % 4), any(each == i % 4 for each in noisy(3)))


def failures(n):
    log = []
    for i in range(n):
        try:
            log.append(sum(1 // (k - i % 5) for k in upto(3)))
            for each in (next(iter(range(k, i % 3))) for k in upto(2)):
                log.append(each)
        except (ZeroDivisionError, RuntimeError) as error:
            inner = error.__traceback__.tb_next or error.__cause__.__traceback__
            log.append((repr(error), repr(error.__cause__), inner.tb_lineno))
    return log


def shared_cells(n):
    total = 0

    def add(by):
        nonlocal total
        total += by
        return total

    for i in range(n):
        total += sum(add(k) % 3 + total for k in upto(2)) % 5
    return total


def escaping(n):
    kept = []
    for i in range(n):
        made = (k + i for k in upto(2))
        kept.append((lambda: i, next(made), list(made), frozenset(upto(2))))
    return [(each[0](), *each[1:]) for each in kept]


def inside_a_generator(n):
    def rows():
        for i in range(n):
            yield sum(upto(i % 4))
            for each in upto(2):
                yield each + 1

    return [each for each in iter(rows())]


PROGRAMS = [
    reductions,
    collections,
    loops,
    abandoned,
    failures,
    shared_cells,
    escaping,
    inside_a_generator,
]


@pytest.mark.parametrize("function", PROGRAMS, ids=name_of)
def test_it_stays_native(function):
    warmed(function)


@pytest.mark.parametrize("function", PROGRAMS, ids=name_of)
def test_an_exit_rebuilds_what_was_not_allocated(function):
    check_forced_exits(function)


@pytest.mark.parametrize("function", [reductions, loops, shared_cells], ids=name_of)
def test_the_first_version_of_numeric_code_calls_nothing(function):
    assert stays_unboxed(function, 9)
    stats = check_without_exits(function, (60,)).stats()
    assert stats["compilations"] + stats["cache_hits"] == 1


def total_of(items):
    return sum(each for each in items)


def extremes_of(items):
    return min(each for each in items), max(each for each in items)


def truths_of(items):
    return any(each for each in items), all(each for each in items)


def distinct_of(items):
    return set(each for each in items if each == each)


CANCELLING = [0.1, 1e16, 1.0, -1e16, 0.3] * 8
ODD_ITEMS = [
    1,
    True,
    2**63,
    2**70,
    float("inf"),
    float("nan"),
    1e308,
    Fraction(1, 3),
    np.float32(2),
    "a",
    None,
]


@pytest.mark.parametrize("function", [total_of, extremes_of, truths_of, distinct_of], ids=name_of)
def test_an_item_of_another_kind_in_mid_run(function):
    surprises = [lambda odd=odd: ([*CANCELLING, odd, odd, *CANCELLING],) for odd in ODD_ITEMS]
    check_surprises(function, lambda: (CANCELLING,), lambda: ([],), *surprises)


@pytest.mark.parametrize("period", [2, 3, 5, 7])
def test_an_exit_keeps_the_rounding_error_of_a_sum(period):
    jitted = check(total_of, *[(CANCELLING,)] * 4, _exit_period=period)
    assert jitted.stats()["deopt_count"] > 0


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "?"])
def test_the_items_of_an_array_keep_their_type(dtype):
    items = np.array(CANCELLING).clip(-9, 9).astype(dtype)
    for function in (total_of, extremes_of, truths_of):
        check_without_exits(function, (items,))


def totals_of(items):
    return [total_of(items[:count]) for count in range(len(items))]


def test_a_sum_that_keeps_exiting_is_no_longer_inlined():
    warmed(totals_of, lambda: ([Fraction(1, k) for k in range(1, 30)],))


def deleted_cell(n):
    late = n
    read = lambda: late  # noqa: E731
    if n % 2:
        del late
    return read()


def test_an_empty_cell_is_named_as_cpython_names_it():
    check(deleted_cell, (0,), (1,))


def callers():
    return [(frame.f_code.co_name, frame.f_lineno) for frame in map(sys._getframe, (1, 2))]


def spying(n):
    return list(callers() for _ in range(n))


def test_a_callee_sees_the_generators_frame():
    warmed(spying)


def test_a_long_inlined_loop_moves_on_to_better_code():
    items = [k * 0.5 for k in range(400_000)]
    jitted = pvjit.jit(total_of)
    expected = total_of(items)
    # The compiler works in the background, so the count of calls cannot be known.
    for _ in range(2000):
        assert jitted(items) == expected
        if jitted.stats()["compilations"] >= 2:
            break
    assert jitted.stats()["compilations"] >= 2
    assert jitted.stats()["deopt_count"] == jitted.stats()["fallback_calls"] == 0
