"""Independent loops on threads, and native loops beside the user's own threads."""

import ctypes
import math
import os
import signal
import sys
import threading
import time

import numpy as np
import pvjit
import pytest
from support import assert_native, check, describe, outcome

THREADED = "runs on threads when it is long"
FOR_EVER = 2**62


def noise(*shape):
    return np.random.default_rng(7).standard_normal(shape)


def check_threaded(function, *makers, threads=3):
    jitted = check(function, *makers, threads=threads, _eager=True)
    assert THREADED in jitted.explain()
    return jitted


def matrix_product(out, a, b):
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(a.shape[1]):
                out[i, j] += a[i, k] * b[k, j]


def smooth_columns(out, a):
    for j in range(a.shape[1] - 2, 0, -2):
        for i in range(a.shape[0]):
            out[i, j] += math.sin(a[i, j - 1]) + a[i, j + 1]


def collatz_steps(out, starts):
    for i in range(len(starts)):
        n = int(starts[i])
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            out[i] += 1


NESTS = {
    matrix_product: lambda: (noise(171, 5), noise(171, 9), noise(9, 5)),
    smooth_columns: lambda: (noise(6, 403), noise(6, 403)),
    collatz_steps: lambda: (np.zeros(333, np.int16), np.arange(1, 334)),
}


@pytest.mark.parametrize("nest", NESTS)
def test_the_bits_do_not_depend_on_the_number_of_threads(nest):
    for threads in (2, 5):
        assert check_threaded(nest, NESTS[nest], threads=threads).stats()["completed_calls"] == 1
    check(nest, NESTS[nest], threads=1, _eager=True)


def gather(out, marks, table, indices):
    for i in range(indices.shape[0]):
        marks[i] += 1
        for j in range(indices.shape[1]):
            out[i, j] += table[indices[i, j]]


def roots(out, marks, table, values):
    for i in range(values.shape[0]):
        marks[i] += 1
        for j in range(values.shape[1]):
            out[i, j] += math.sqrt(values[i, j])


def exponentials(out, marks, table, values):
    for i in range(values.shape[0]):
        marks[i] += 1
        for j in range(values.shape[1]):
            out[i, j] += math.exp(values[i, j])


def shifts(out, marks, table, values):
    for i in range(values.shape[0]):
        marks[i] += 1
        for j in range(values.shape[1]):
            n = int(values[i, j])
            out[i, j] += (n << n) % 1001


def spoiled(bad_value, *rows):
    def make():
        values = np.arange(400 * 6).reshape(400, 6) % 10
        values[list(rows), 3] = bad_value
        return noise(400, 6), np.zeros(400, np.int8), noise(10), values

    return make


@pytest.mark.parametrize(
    ("function", "bad_value", "error"),
    [(gather, 10, IndexError), (roots, -1, ValueError), (exponentials, 1000, OverflowError)],
)
def test_a_failure_leaves_exactly_cpythons_writes(function, bad_value, error):
    makers = [spoiled(bad_value, *rows) for rows in [(0,), (1,), (205,), (399,), (97, 98, 310)]]
    with pytest.raises(error):
        function(*makers[0]())
    for make in makers:
        check_threaded(function, make)


def test_an_integer_that_outgrows_its_type_repeats_no_write():
    jitted = check_threaded(shifts, spoiled(900, 205, 310))
    assert jitted.stats()["overflow_count"] > 0


def test_a_destination_that_is_too_short_fails_at_its_end():
    check_threaded(matrix_product, lambda: (noise(171, 5), noise(150, 9), noise(9, 5)))
    check_threaded(collatz_steps, lambda: (np.zeros(200, np.int16), np.arange(1, 334)))


def count_down(out, table, starts):
    for i in range(len(starts)):
        out[i] += 1
        n = int(starts[i])
        while n != 0:
            n = (n + 2) % 1_000_000
        out[i] += table[i % 2 * starts[i]]


def fail_before_endless_iterations():
    def make():
        # An odd start never reaches 0. The failing iteration is slow, so that later ones begin.
        starts = np.ones(300, np.int64)
        starts[:42] = 0
        starts[41] = 10
        return np.zeros(300), np.ones(5), starts

    check_threaded(count_down, make)
    return outcome(count_down, *make())[0][0].__name__


def test_an_endless_later_iteration_does_not_hold_up_a_failure(apart):
    assert apart(fail_before_endless_iterations) == "IndexError"


def prefix_sums(a, indices):
    for i in range(1, len(a)):
        a[i] += a[i - 1]


def shift_down(a, indices):
    for i in range(len(a) - 1):
        a[i] = a[i + 1] * 2.0


def histogram(a, indices):
    for i in range(len(indices)):
        a[indices[i]] += i * 0.1


def halved_index(a, indices):
    for i in range(len(a)):
        a[i // 2] += i * 0.1


def running_total(a, indices):
    t = 0.0
    for i in range(len(a)):
        t += a[i]
        a[i] = t


@pytest.mark.parametrize(
    "function", [prefix_sums, shift_down, histogram, halved_index, running_total]
)
def test_dependent_iterations_stay_in_order(function):
    jitted = check(function, lambda: (noise(900), np.arange(900) % 7), threads=5, _eager=True)
    assert "no threads: " in jitted.explain()
    assert THREADED not in jitted.explain()


def accumulate(out, a, first):
    for i in range(first, len(a)):
        out[i] = out[i] * 0.5 + a[i]


def test_iterations_that_meet_at_run_time_stay_in_order():
    def views(pick):
        return lambda: (*pick(noise(2000)), 0)

    def one_cell(a):
        return np.lib.stride_tricks.as_strided(a, (1000,), (0,)), a[1000:]

    check_threaded(
        accumulate,
        views(lambda a: (a[:1000], a[1000:])),
        views(lambda a: (a[1:], a[:-1])),
        views(lambda a: (a[:-1], a[1:])),
        views(lambda a: (a, a)),
        views(lambda a: (a[::-1], a)),
        views(one_cell),
        # Negative indices reach each element a second time.
        lambda: (noise(1000), noise(1000), -1000),
    )


def orbits(out, steps):
    for i in range(len(out)):
        x = i * 0.001
        for _ in range(steps):
            x = math.cos(x)
        out[i] = x


def other_threads_work(options):
    """By the CPU time that they are charged, so that it also holds on one core."""
    jitted, out = pvjit.jit(orbits, **options), np.zeros(256)
    jitted(out, 1)
    process, thread = time.process_time(), time.thread_time()
    # Under a CPU limit the process's clock moves only at ticks, so this has to last many of them.
    jitted(out, 250_000)
    own_share = (time.thread_time() - thread) / (time.process_time() - process)
    assert_native(jitted)
    return own_share < 0.95


@pytest.mark.parametrize(
    ("variable", "options", "expected"),
    [
        ("3", {}, True),
        ("1", {}, False),
        ("1", {"threads": 3}, True),
        ("3", {"threads": 1}, False),
    ],
)
def test_the_option_and_then_the_variable_choose_the_threads(
    apart, monkeypatch, variable, options, expected
):
    monkeypatch.setenv("PVJIT_THREADS", variable)
    assert apart(other_threads_work, options) == expected


@pytest.mark.parametrize(
    ("ours", "openmp", "expected"),
    [
        ("", "1", False),
        ("", "3,1", True),
        ("", "1,3", False),
        ("3", "1", True),
        ("many", "3", True),
    ],
)
def test_openmps_variable_comes_next(apart, monkeypatch, ours, openmp, expected):
    monkeypatch.setenv("PVJIT_THREADS", ours)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert apart(other_threads_work, {}) == expected


def confined_after_decorating():
    jitted, out = pvjit.jit(orbits), np.zeros(256)
    jitted(out, 10_000)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    process, thread = time.process_time(), time.thread_time()
    jitted(out, 100_000)
    assert_native(jitted)
    return (time.thread_time() - thread) / (time.process_time() - process) < 0.95


def test_the_default_follows_a_later_change_of_affinity(apart, monkeypatch):
    monkeypatch.delenv("PVJIT_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert not apart(confined_after_decorating)


def thirds(out, a):
    for i in range(len(a)):
        for _ in range(2000):
            out[i] = (a[i] + out[i]) / 3.0


def start_workers_while_rounding_upward():
    libm, upward = ctypes.CDLL("libm.so.6"), 0x800
    jitted, expected = pvjit.jit(thirds, threads=3, _eager=True), np.zeros(400)
    out, a = np.zeros(400), noise(400)
    jitted.compile(out, a)
    libm.fesetround(upward)
    jitted(out.copy(), a)
    libm.fesetround(0)
    jitted(out, a)
    thirds(expected, a)
    return out.tobytes() == expected.tobytes(), jitted.stats()["native_calls"] > 0


def test_workers_do_not_keep_the_rounding_mode_that_they_were_born_with(apart):
    assert apart(start_workers_while_rounding_upward) == (True, True)


def fork_between_parallel_loops():
    make = NESTS[matrix_product]
    jitted, expected = check_threaded(matrix_product, make), outcome(matrix_product, *make())
    child = os.fork()
    if child == 0:
        signal.alarm(250)
        is_right = outcome(jitted, *make()) == expected and other_threads_work({"threads": 3})
        os._exit(0 if is_right else 1)
    return os.waitpid(child, 0)[1], outcome(jitted, *make()) == expected


def test_parent_and_child_both_have_threads_after_a_fork(apart):
    assert apart(fork_between_parallel_loops) == (0, True)


def test_several_python_threads_share_the_workers():
    make = NESTS[matrix_product]
    jitted, expected, seen = check_threaded(matrix_product, make), make(), []
    matrix_product(*expected)

    def call_often():
        for _ in range(20):
            arguments = make()
            jitted(*arguments)
            seen.append(describe(arguments[0]))

    callers = [threading.Thread(target=call_often) for _ in range(3)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert seen == [describe(expected[0])] * 60


def uneven_orbits(out, steps):
    for i in range(len(out)):
        x = 0.5
        for _ in range(steps[i]):
            x = math.cos(x)
        out[i] += 1.0 + x * 0.0


def late_orbits(out, steps):
    for i in range(len(out)):
        x = 0.5
        for _ in range(steps if i == 100 else 1):
            x = math.cos(x)
        out[i] += 1.0 + x * 0.0


def triangular_orbits(out, steps):
    for i in range(len(out)):
        x = 0.5
        for j in range(i // 100 * steps):
            x = math.cos(x)
        out[i] = 1.0 if x < 2.0 else 2.0


def interrupt_parallel_loop(name, timer):
    function = globals()[name]
    jitted, out = pvjit.jit(function, threads=3, _eager=True), np.zeros(256)
    steps = {
        orbits: FOR_EVER,
        uneven_orbits: np.where(np.arange(256) == 100, FOR_EVER, 1),
    }.get(function, 2**50)
    jitted.compile(out, steps)
    assert THREADED in jitted.explain()

    def interrupt(number, frame):
        if frame.f_code.co_name == name:
            signal.setitimer(timer, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, interrupt)
    signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(timer, 0.1, 0.1)
    with pytest.raises(KeyboardInterrupt):
        jitted(out, steps)
    assert_native(jitted)
    return out.tolist()


@pytest.mark.parametrize(
    ("function", "endless", "timer"),
    [
        (orbits, 0, signal.ITIMER_REAL),
        (uneven_orbits, 100, signal.ITIMER_REAL),
        (late_orbits, 100, signal.ITIMER_REAL),
        (triangular_orbits, 100, signal.ITIMER_REAL),
        # This one's signal goes to whichever thread is running.
        pytest.param(triangular_orbits, 100, signal.ITIMER_VIRTUAL, id="signal to a worker"),
    ],
)
def test_a_signal_stops_a_parallel_loop_where_cpython_could_be(apart, function, endless, timer):
    out = apart(interrupt_parallel_loop, function.__name__, timer)
    done = out.count(1.0)
    assert done <= endless
    assert out == [1.0] * done + [0.0] * (256 - done)


def count_until_stopped(state):
    while state[1] == 0:
        state[0] += 1
    return "stopped"


def counts_while_this_thread_has_the_gil(state):
    for _ in range(200):
        sys.setswitchinterval(0.001)
        time.sleep(0.005)
        sys.setswitchinterval(100)
        before = state[0]
        advanced = any(state[0] != before for _ in range(100_000))
        sys.setswitchinterval(0.001)
        if advanced:
            return True
    return False


def watch_native_loop(ending):
    jitted, state, seen = pvjit.jit(count_until_stopped, nogil=True), np.zeros(2, np.int64), []
    jitted.compile(state)
    # A background job starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def watch():
        while state[0] == 0:
            time.sleep(0.001)
        seen.append(counts_while_this_thread_has_the_gil(state))
        if ending == "interrupted":
            os.kill(os.getpid(), signal.SIGINT)
        else:
            state[1] = 1

    threading.Thread(target=watch).start()
    try:
        seen.append(jitted(state))
    except KeyboardInterrupt:
        seen.append("interrupted")
    assert_native(jitted)
    return seen


@pytest.mark.parametrize("ending", ["stopped", "interrupted"])
def test_a_long_loop_runs_beside_another_thread_until_it_is(apart, ending):
    assert apart(watch_native_loop, ending) == [True, ending]


def orbit(x, steps):
    for _ in range(steps):
        x = math.cos(x)
    return x


def start_loops_together():
    jitted, gate = pvjit.jit(orbit), threading.Barrier(4)
    jitted.compile(0.5, 1)

    def call():
        gate.wait()
        jitted(0.5, 2_000_000)

    # A deadlock uses no CPU time.
    signal.alarm(30)
    callers = [threading.Thread(target=call) for _ in range(gate.parties)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    return jitted.stats()["native_calls"]


def test_the_first_long_loops_of_a_process_may_start_together(apart):
    assert apart(start_loops_together) == 4


STOP = False


def wait_for_global(flag, a):
    a[0] = 1.0
    while not STOP:
        pass


def wait_for_element(flag, a):
    a[0] = 1.0
    while flag[0] == 0:
        pass


def wait_for_global_over_arrays(flag, a):
    while not STOP:
        a[:] = a * 0.5 + 1.0


def wait_for_element_over_arrays(flag, a):
    while flag[0] == 0:
        a[:] = np.sqrt(a * a + 1.0)


def wait_for_global_over_nests(flag, a):
    while not STOP:
        for i in range(len(a)):
            a[i] = math.cos(a[i])


def wait_for_element_over_nests(flag, a):
    while flag[0] == 0:
        for i in range(len(a)):
            a[i] = math.cos(a[i])


def release_waiting_loop(name):
    jitted, flag, a = pvjit.jit(globals()[name], threads=2), np.zeros(1, int), np.zeros(200_000)
    jitted.compile(flag, a)

    def release():
        global STOP
        while a[0] == 0:
            time.sleep(0.001)
        # Long enough for the loop to have let go of the GIL.
        time.sleep(0.03)
        flag[0] = STOP = True

    threading.Thread(target=release).start()
    jitted(flag, a)
    assert_native(jitted)
    return STOP, jitted.explain()


@pytest.mark.parametrize(
    ("function", "remark"),
    [
        (wait_for_global, "# loop: "),
        (wait_for_element, "# loop: "),
        (wait_for_global_over_arrays, "one pass over 1 array"),
        (wait_for_element_over_arrays, "one pass over 1 array"),
        (wait_for_global_over_nests, THREADED),
        (wait_for_element_over_nests, THREADED),
    ],
)
def test_a_loop_that_waits_for_another_thread_ends(apart, function, remark):
    was_released, explanation = apart(release_waiting_loop, function.__name__)
    assert was_released
    assert remark in explanation


def test_the_kernel_for_threads_is_compiled_only_when_it_is_needed(cache_folder):
    def entries():
        return len(list(cache_folder.glob("llvmcache-*")))

    jitted = pvjit.jit(orbits, threads=2)
    jitted(np.zeros(4), 1)
    assert entries() == 1
    out, expected = np.zeros(256), np.zeros(256)
    jitted(out, 1000)
    orbits(expected, 1000)
    assert out.tobytes() == expected.tobytes()
    assert (entries(), jitted.stats()["compilations"]) == (2, 1)
