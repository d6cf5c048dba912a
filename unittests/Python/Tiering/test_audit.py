"""A decorated function is given back to CPython while native code is the slower."""

import itertools
import sys
import time

import pvjit
import pytest
from support import assert_native


class Toll:
    """Takes long in one kind of call of the function."""

    def __init__(self, jitted, *, is_for_native):
        self.jitted, self.is_for_native = jitted, is_for_native
        self.visits_from_cpython = self.native_calls = 0

    def __neg__(self):
        before, self.native_calls = self.native_calls, self.jitted.stats()["native_calls"]
        is_native = self.native_calls > before
        self.visits_from_cpython += not is_native
        if is_native == self.is_for_native:
            time.sleep(0.001)
        return 1


def passing(toll, value=1):
    return -toll + value


def call_until(jitted, toll, is_done, **keywords):
    deadline = time.monotonic() + 120
    for calls in itertools.count(1):
        assert jitted(toll, **keywords) == 2
        if is_done():
            return calls
        assert time.monotonic() < deadline, jitted.explain()


@pytest.mark.parametrize("keywords", [{}, {"value": 1}], ids=["plain", "keywords"])
def test_it_is_given_back_while_it_is_slower_and_says_why(keywords):
    jitted = pvjit.jit(passing)
    toll = Toll(jitted, is_for_native=True)
    call_until(jitted, toll, lambda: jitted.stats()["fallback_calls"] > 100, **keywords)
    assert "slower than CPython" in jitted.report()["compile_fallback_reason"]
    references, fallbacks = sys.getrefcount(toll), jitted.stats()["fallback_calls"]
    call_until(
        jitted, toll, lambda: jitted.stats()["fallback_calls"] > fallbacks + 1000, **keywords
    )
    assert sys.getrefcount(toll) < references + 10

    toll.is_for_native = False
    native = jitted.stats()["native_calls"]
    call_until(jitted, toll, lambda: jitted.stats()["native_calls"] > native + 5000, **keywords)


def test_one_that_wins_its_comparison_has_not_fallen_back():
    jitted = pvjit.jit(passing)
    toll = Toll(jitted, is_for_native=False)
    call_until(jitted, toll, lambda: toll.visits_from_cpython > 0)
    native = jitted.stats()["native_calls"]
    call_until(jitted, toll, lambda: jitted.stats()["native_calls"] > native + 5000)
    assert_native(jitted)
    assert not jitted.report()["fallback_used"]


@pytest.mark.parametrize("options", [{"fallback": False}, {"mode": "compile"}], ids=str)
def test_one_that_is_pinned_is_never_tried(options):
    jitted = pvjit.jit(passing, **options)
    toll = Toll(jitted, is_for_native=True)
    call_until(jitted, toll, lambda: jitted.stats()["native_calls"] == 1500)
    assert toll.visits_from_cpython == 0
