"""When native code may run without the GIL, and what other threads get while it may not."""

import ctypes
import functools
import math
import operator
import sys
import threading
import time
import weakref

import numpy as np
import pvjit
import pytest
from support import assert_native

STOP = False
SHARED = np.zeros(100_000)
PUBLISHED = []


def total(out, n):
    for _ in range(n):
        out[0] += 1.0


def histogram(out, n):
    for i in range(n):
        out[i * 7 % 1000] += 1.0


def sweeps(out, n):
    for _ in range(n // len(out)):
        for i in range(len(out)):
            out[i] += 1.0


def whole_arrays(out, n):
    for _ in range(n // len(out)):
        out += 1.0


def add_from_two_threads(name, options):
    jitted, out = pvjit.jit(globals()[name], **options), np.zeros(100_000)
    jitted(out.copy(), 200_000)
    sys.setswitchinterval(1e-4)
    callers = [threading.Thread(target=jitted, args=(out, 40_000_000)) for _ in range(2)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert_native(jitted)
    return float(out.sum())


@pytest.mark.parametrize("options", [{}, {"threads": 3, "_eager": True}], ids=["default", "eager"])
@pytest.mark.parametrize("function", [total, histogram, sweeps, whole_arrays])
def test_two_threads_lose_no_update(apart, function, options):
    assert apart(add_from_two_threads, function.__name__, options) == 80_000_000


def reads(a):
    x = 0.0
    while not STOP:
        x = math.cos(x + a[0])


def writes_its_own(a):
    own = np.zeros(8)
    while not STOP:
        own[0] = math.cos(own[0] + a[0])


def writes_an_argument(a):
    while not STOP:
        a[0] = math.cos(a[0])


def writes_a_global(a):
    while not STOP:
        SHARED[0] = math.cos(SHARED[0])


def writes_either(a):
    either = a if len(a) > 1 else np.zeros(8)
    while not STOP:
        either[0] = math.cos(either[0])


def writes_what_it_published(a):
    own = np.zeros(8)
    PUBLISHED.append(own)
    while not STOP:
        own[0] = math.cos(own[0])


def writes_what_it_published_weakly(a):
    own = np.zeros(8)
    PUBLISHED.append(weakref.ref(own))
    while not STOP:
        own[0] = math.cos(own[0])


def writes_under_a_published_view(a):
    own = np.zeros(8)
    PUBLISHED.append(own[:2])
    while not STOP:
        own[0] = math.cos(own[0])


def maps_into_a_new_array(a):
    while not STOP:
        _ = np.cos(np.cos(a + 0.3))


def maps_into_an_argument(a):
    while not STOP:
        np.cos(np.cos(a + 0.3), a)


def shares_out_its_own(a):
    own = np.zeros(len(a))
    while not STOP:
        for i in range(len(own)):
            own[i] = math.cos(own[i])


def shares_out_an_argument(a):
    while not STOP:
        for i in range(len(a)):
            a[i] = math.cos(a[i])


def calls_one_with_nogil(a):
    with_nogil(a)


with_nogil = pvjit.jit(writes_an_argument, nogil=True)


def runs_while_this_thread_has_the_gil(name, options):
    """By the CPU time that its thread is charged, so that it also holds on one core."""
    global STOP
    jitted, a = pvjit.jit(globals()[name], threads=2, **options), np.zeros(1_000_000)
    jitted.compile(a)
    runner = threading.Thread(target=jitted, args=(a,))
    runner.start()
    clock = functools.partial(time.clock_gettime, time.pthread_getcpuclockid(runner.ident))
    # A function of a PyDLL keeps the GIL, and `map` gives no other thread a turn between calls.
    hold, has_run = functools.partial(ctypes.PyDLL("libc.so.6").usleep, 30_000), False
    for _ in range(15):
        time.sleep(0.005)
        before, _, after = map(operator.call, [clock, hold, clock])
        has_run |= after - before > 0.002
    STOP = True
    runner.join()
    assert_native(jitted)
    return has_run


REACHABLE = [writes_an_argument, writes_a_global, maps_into_an_argument, shares_out_an_argument]


@pytest.mark.parametrize(
    "function",
    [reads, writes_its_own, maps_into_a_new_array, shares_out_its_own, calls_one_with_nogil],
)
def test_the_gil_is_released(apart, function):
    assert apart(runs_while_this_thread_has_the_gil, function.__name__, {})


@pytest.mark.parametrize(
    "function",
    [
        *REACHABLE,
        writes_either,
        writes_what_it_published,
        writes_what_it_published_weakly,
        writes_under_a_published_view,
    ],
)
def test_the_gil_is_kept_for_what_another_thread_can_reach(apart, function):
    assert not apart(runs_while_this_thread_has_the_gil, function.__name__, {})


@pytest.mark.parametrize("function", REACHABLE)
def test_nogil_releases_it_all_the_same(apart, function):
    assert apart(runs_while_this_thread_has_the_gil, function.__name__, {"nogil": True})


MARK = 1.0


def marks(out, steps):
    for i in range(len(out)):
        x = i * 0.001
        for _ in range(steps):
            x = math.cos(x)
        out[i] += MARK + x * 0.0


def watch_parallel_loop(changes_mark):
    """What another thread sees of a loop on workers, and whether those work on after that."""
    jitted, out, seen, clocks = pvjit.jit(marks, threads=3), np.zeros(20_000), [], []
    jitted(out.copy(), 50)
    caller = time.pthread_getcpuclockid(threading.get_ident())

    def watch():
        global MARK
        while out[-1] == 0:
            time.sleep(0.001)
            # No call, so the loop has no turn in between.
            done = memoryview(out).tolist()
            if done[0] != 0 and done[-1] == 0:
                seen.append(done)
                others = time.process_time() - time.clock_gettime(caller) - time.thread_time()
                clocks.append(others)
                MARK = 2.0 if changes_mark else MARK
                if changes_mark:
                    seen.append(memoryview(out).tolist())
                    return

    watcher = threading.Thread(target=watch)
    watcher.start()
    jitted(out, 2000)
    watcher.join()
    assert_native(jitted)
    assert len(seen) > 1
    for done in seen:
        assert all(done[: done.index(0.0)]) and not any(done[done.index(0.0) :])
    if changes_mark:
        return int((out == 1).sum()) <= seen[-1].index(0.0) + 1, set(out.tolist())
    return clocks[-1] - clocks[0] > 0.05, set(out.tolist())


def test_other_threads_get_turns_between_iterations_and_the_workers_go_on(apart):
    assert apart(watch_parallel_loop, False) == (True, {1.0})


def test_a_global_that_changes_in_such_a_turn_is_seen_at_once(apart):
    assert apart(watch_parallel_loop, True) == (True, {1.0, 2.0})


def waits_in_an_iteration(out, flag):
    for i in range(len(out)):
        while i == 100 and flag[0] == 0:
            pass
        out[i] += 1.0


def release_waiting_iteration():
    jitted = pvjit.jit(waits_in_an_iteration, threads=3, _eager=True)
    out, flag = np.zeros(256), np.zeros(1, int)
    jitted(out.copy(), flag + 1)
    assert "runs on threads" in jitted.explain()
    threading.Timer(0.05, flag.fill, [1]).start()
    jitted(out, flag)
    assert_native(jitted)
    return set(out.tolist())


def test_a_worker_may_wait_for_a_thread_that_needs_the_gil(apart):
    assert apart(release_waiting_iteration) == {1.0}
