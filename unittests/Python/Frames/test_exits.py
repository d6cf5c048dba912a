import gc
import math
import os
import signal
import sys
import threading
import time
import traceback
import weakref

import numpy as np
import pvjit
import pytest
from kernels import KERNELS
from support import assert_native, check, not_sanitized, outcome, run_python

I64_MAX = 2**63 - 1
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)


@each_kernel
def test_every_check_can_exit_on_any_visit(kernel):
    """The count runs on across calls, so a prime period shifts which visits exit at each call."""
    expected = outcome(kernel, *KERNELS[kernel]())
    for period in (1, 2, 37):
        jitted = pvjit.jit(kernel, _exit_period=period)
        for _ in range(2 * period):
            assert outcome(jitted, *KERNELS[kernel]()) == expected
        assert_native(jitted)
        assert "forced" in jitted.explain()


@each_kernel
@pytest.mark.parametrize("period", [0, 1, 5])
def test_no_reference_leaks(kernel, period):
    jitted = pvjit.jit(kernel, _exit_period=period)
    kept = KERNELS[kernel]()

    def run(times):
        for _ in range(times):
            outcome(jitted, *KERNELS[kernel]())
            outcome(jitted, *kept)
        # CPython's attribute cache keeps a few thousand names that C code looked up.
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        gc.collect()
        return sys.getallocatedblocks(), [sys.getrefcount(x) for x in kept if hasattr(x, "__len__")]

    run(60)
    blocks, counts = run(1)
    later_blocks, later_counts = run(300)
    assert later_counts == counts
    assert later_blocks - blocks < 200
    assert_native(jitted)


def failing(operation):
    def kernel(log, values):
        total = 0
        for value in values:
            log[0] += 1
            total = operation(log, value)
            log[1] += 1
        return total

    return kernel


FAILURES = {
    "add": (lambda log, x: x + 1, 1, I64_MAX),
    "multiply": (lambda log, x: x * x, 1, 2**32),
    "shift": (lambda log, x: 3 << x, 1, 70),
    "negative shift": (lambda log, x: 3 >> x, 1, -1),
    "negate": (lambda log, x: -x, 1, -(2**63)),
    "power": (lambda log, x: 3**x, 1, -1),
    "int divisor": (lambda log, x: 7 // x, 1, 0),
    "lowest over -1": (lambda log, x: -(2**63) // x, 1, -1),
    "true divisor": (lambda log, x: 7 / x, 1, 0),
    "float divisor": (lambda log, x: 7.0 % x, 1.0, 0.0),
    "complex divisor": (lambda log, x: 1j / x, 1.0, 0.0),
    "float power": (lambda log, x: x**0.5, 1.0, -1.0),
    "domain": (lambda log, x: math.log(x), 1.0, 0.0),
    "root": (lambda log, x: math.sqrt(x), 1.0, -1.0),
    "float to int": (lambda log, x: int(x), 1.0, math.nan),
    "comparison": (lambda log, x: x < 2.0**60, 1, 2**60 + 1),
    "index": (lambda log, x: log[x], 1, 2),
    "negative index": (lambda log, x: log[x], -1, -3),
    "tuple index": (lambda log, x: (1, 2.0)[x], 1, 2),
    "narrowing": (lambda log, x: np.uint8(x), 1, 256),
    "numpy divisor": (lambda log, x: log[0] // x, 1, 0),
    "range step": (lambda log, x: len(range(0, 5, x)), 1, 0),
    "allocation": (lambda log, x: np.zeros(x).size, 1, -1),
    "callee raises": (lambda log, x: [1, 2].index(x), 1, 3),
}


@pytest.mark.parametrize("name", FAILURES)
@pytest.mark.parametrize("visit", [0, 2])
def test_failing_check_in_an_inlined_callee(name, visit):
    operation, good, bad = FAILURES[name]
    values = tuple(bad if index == visit else good for index in range(4))
    jitted = check(failing(operation), lambda: (np.zeros(2, dtype=np.int64), values))
    # An exception that nothing catches leaves without an exit.
    assert jitted.stats()["deopt_count"] == (name != "callee raises")


def test_failure_beyond_a_strip_of_the_fast_loop():
    def bump(a, n):
        for i in range(n):
            a[i] += a[i - 1] + 1

    jitted = check(bump, lambda: (np.zeros(300_001), 300_005))
    assert jitted.stats()["deopt_count"] == 1


def test_native_code_takes_over_at_the_next_loop_header():
    def twice(x, n):
        total = 0
        for i in range(n):
            if i in (1, n - 1):
                total += (x + i) // x
        return total

    jitted = check(twice, (I64_MAX, 50))
    # The second overflow is seen only if native code was running again.
    assert jitted.stats()["overflow_count"] == 2


def test_site_that_keeps_overflowing_stops_exiting():
    def cubes(x, n):
        total = 0
        for i in range(n):
            total += (x + i) * x * x // x // x
        return total

    jitted = check(cubes, (2**50, 1000), (2**50, 1000))
    assert 0 < jitted.stats()["deopt_count"] < 20


def test_exit_does_not_leave_later_callees_to_cpython():
    def direct(x):
        return x * 2, after_exit(x)

    assert check(direct, (I64_MAX,)).stats()["overflow_count"] == 2


def after_exit(x):
    return x + 1


def test_unsupported_construct_exits_with_its_line():
    def looking(n):
        total = 0
        for i in range(n):
            total += locals()["i"]
        return total

    jitted = check(looking, (3,))
    line = looking.__code__.co_firstlineno + 3
    assert jitted.report()["status"] == "COMPILED_PARTIAL"
    assert jitted.report()["unsupported_features"] == [f"line {line}: locals() runs in CPython"]
    # Native code takes the loop back after each.
    assert jitted.stats()["unsupported_exits"] == 3


def spin(n):
    x = 1
    while n:
        x = (x * 75 + 74) % 65537
    return x


def spin_counted(n):
    total = 0.0
    for i in range(n):
        total += math.sin(i)
    return total


def spin_recursive(n):
    return n if n < 2 else spin_recursive(n - 1) + spin_recursive(n - 2)


@pytest.mark.parametrize(
    ("kernel", "size"), [(spin, 1), (spin_counted, 10**14), (spin_recursive, 90)]
)
def test_interrupt_from_another_thread_stops_native_code(kernel, size):
    jitted = pvjit.jit(kernel)
    jitted.compile(size)
    # The timer needs the GIL too, so this also shows that it is handed over.
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            jitted(size)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert traceback.extract_tb(raised.tb)[-1].name == kernel.__name__
    assert_native(jitted)


KEEP_GOING = True


def test_loop_sees_a_global_that_another_thread_changes():
    def wait():
        count = 0
        while KEEP_GOING:
            count = 1
        return count

    jitted = pvjit.jit(wait)
    jitted.compile()

    def stop():
        while not jitted.stats()["native_calls"]:
            time.sleep(0.001)
        globals()["KEEP_GOING"] = False

    threading.Thread(target=stop).start()
    assert jitted() == 1
    assert jitted.stats()["deopt_count"] == 1


def deepest(function):
    low, high = 0, sys.getrecursionlimit()
    while high - low > 1:
        middle = (low + high) // 2
        try:
            function(middle)
            low = middle
        except RecursionError:
            high = middle
    return low


def depth(n):
    return 0 if n == 0 else depth(n - 1) + 1


def depth_with_objects(n):
    return [] if n == 0 else depth_with_objects(n - 1) + [n]


@pytest.mark.parametrize("kernel", [depth, depth_with_objects])
def test_recursion_error_comes_where_cpython_raises_it(kernel):
    jitted = pvjit.jit(kernel)
    assert 0 <= deepest(jitted) - deepest(kernel) <= 3
    assert jitted.stats()["completed_calls"] > 0


@pytest.mark.parametrize("body", ["down(n - 1) + 1", "down(n - 1) + len([n])"])
def test_recursion_deeper_than_the_machine_stack(body):
    printed = run_python(f"""
        import sys, pvjit
        sys.setrecursionlimit(10**6)
        @pvjit.jit
        def down(n):
            return 0 if n == 0 else {body}
        print(down(200_000), down.stats()["native_calls"] > 0)
    """)
    assert printed == "200000 True\n"


def test_callee_that_reshapes_an_array_is_noticed():
    def meddled(a, meddle):
        first = a[1]
        meddle[0](a)
        return first, a[1], len(a)

    def reshape(a):
        a.resize((2, 3))

    class Meddlers(list):
        def __repr__(self):
            return "meddlers"

    meddlers = Meddlers([reshape])
    assert check(meddled, lambda: (np.arange(6.0), meddlers)).stats()["deopt_count"] >= 1


def test_jitted_function_is_collected_with_its_cycle():
    def make():
        @pvjit.jit
        def countdown(n):
            return 0 if n == 0 else countdown(n - 1)

        assert countdown(3) == 0
        assert_native(countdown)
        return weakref.ref(countdown)

    reference = make()
    gc.collect()
    assert reference() is None


@not_sanitized
def test_a_function_that_only_exits_is_given_back():
    def looking(x):
        return len(locals()) + x

    jitted = pvjit.jit(looking)
    assert {jitted(1) for _ in range(20_000)} == {looking(1)}
    assert jitted.stats()["fallback_calls"] > jitted.stats()["native_calls"] > 0
    assert "kept exiting" in jitted.report()["compile_fallback_reason"]
