"""Arrays on memory that NumPy does not own, which may be one another or change under a loop."""

import ctypes
import math
import mmap
import os
import tempfile
import time
import types

import numpy as np
import pvjit
import pytest
from support import assert_native, check, check_without_exits

THREADED = "runs on threads when it is long"
SETTINGS = pytest.mark.parametrize(
    "options", [{}, {"threads": 3, "_eager": True}], ids=["default", "eager"]
)


def mapped_twice(length):
    with tempfile.TemporaryFile() as file:
        file.write(np.linspace(1.0, 2.0, length).tobytes())
        file.flush()
        return tuple(np.frombuffer(mmap.mmap(file.fileno(), 0)) for _ in range(2))


def mapped(length):
    return mapped_twice(length)[0]


def running(out, a):
    for i in range(1, len(a)):
        out[i] = a[i - 1] + 1.0


def running_costly(out, a):
    for i in range(1, len(a)):
        out[i] = math.exp(math.sin(a[i - 1])) + math.exp(math.cos(a[i - 1]))


def running_rows(out, a):
    for i in range(1, len(a) // 40):
        for j in range(39):
            out[i * 40 + j] = a[(i - 1) * 40 + j + 1] * 0.5 + 1.0


def through_one_element(out, a):
    for _ in range(100):
        out[0] = a[0] + 1.0


def without_a_loop(out, a):
    before = a[0]
    out[0] = 7.0
    return before, a[0]


def shifted_expression(out, a):
    out[1:] = a[:-1] * 2.0 + 1.0


def shifted_in_place(out, a):
    out[700:] += a[:-700]


@SETTINGS
@pytest.mark.parametrize(
    "function",
    [
        running,
        running_costly,
        running_rows,
        through_one_element,
        without_a_loop,
        shifted_expression,
        shifted_in_place,
    ],
)
def test_two_mappings_of_a_file_are_one_array(function, options):
    check(
        function,
        lambda: (np.ones(2000), np.ones(2000)),
        lambda: (mapped(2000), mapped(2000)),
        lambda: mapped_twice(2000),
        lambda: mapped_twice(100_000),
        **options,
    )


def running_in_attributes(pair):
    for i in range(1, len(pair.a)):
        pair.out[i] = pair.a[i - 1] + 1.0
    return pair.out[-1]


def test_two_mappings_that_are_found_in_an_object():
    jitted = pvjit.jit(running_in_attributes, _eager=True)
    for make in [lambda n: (np.ones(n), np.ones(n))] * 3 + [mapped_twice] * 3:
        pairs = [types.SimpleNamespace(out=out, a=a) for out, a in (make(500), make(500))]
        assert jitted(pairs[0]) == running_in_attributes(pairs[1])
    assert_native(jitted)


def waits(cells):
    while cells[0] == 0:
        pass
    return cells[1]


def waits_in_a_for(cells):
    for _ in range(1 << 62):
        if cells[0] != 0:
            return cells[1]
    return None


def waits_for_each(cells):
    for i in range(len(cells) - 1):
        while cells[i] == 0:
            pass
    return cells[1]


def waits_for_a_sum(cells):
    while True:
        total = 0
        for i in range(len(cells) - 1):
            total += cells[i]
        if total:
            return cells[1]


def waits_for_any(cells):
    while not cells[:1].sum():
        pass
    return cells[1]


def is_set(cells):
    return cells[0] != 0


def waits_in_a_callee(cells):
    while not is_set(cells):
        pass
    return cells[1]


def asks_and_waits(cells):
    while cells[0] == 0:
        cells[1] = 5
    return cells[1] + 37


def wait_for_another_process(name, kind):
    memory = mmap.mmap(-1, 16)
    cells = {
        "mmap": lambda: np.frombuffer(memory, np.int64),
        "memoryview": lambda: np.ndarray(2, np.int64, memoryview(memory))[:],
        "ctypes": lambda: np.ctypeslib.as_array((ctypes.c_int64 * 2).from_buffer(memory)),
    }[kind]()
    jitted = pvjit.jit(globals()[name])
    jitted.compile(np.zeros(2, np.int64))
    jitted.compile(cells)
    parent = os.getpid()
    if os.fork() == 0:
        time.sleep(0.1)
        if name != "asks_and_waits":
            cells[1] = 42
        while cells[1] == 0 and os.getppid() == parent:
            time.sleep(0.01)
        cells[0] = 1
        os._exit(0)
    result = jitted(cells)
    assert_native(jitted)
    return int(result), jitted.stats()["completed_calls"]


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (waits, "mmap"),
        (waits, "memoryview"),
        (waits, "ctypes"),
        (waits_in_a_for, "mmap"),
        (waits_for_each, "mmap"),
        (waits_for_a_sum, "mmap"),
        (waits_for_any, "mmap"),
        (waits_in_a_callee, "mmap"),
        (asks_and_waits, "mmap"),
    ],
)
def test_a_loop_sees_what_another_process_writes(apart, function, kind):
    assert apart(wait_for_another_process, function.__name__, kind) == (42, 1)


def waves(out, a):
    for i in range(len(a)):
        out[i] = math.exp(math.sin(a[i]))


def test_a_loop_that_moves_through_a_mapping_keeps_its_lanes_and_threads():
    def remarks(*arguments):
        jitted = pvjit.jit(waves, threads=2)
        jitted(*arguments)
        return [line for line in jitted.explain().splitlines() if "# loop: " in line]

    usual = remarks(np.ones(99), np.ones(99))
    assert any(THREADED in line for line in usual)
    assert remarks(np.ones(99), mapped(99)) == remarks(mapped(99), np.ones(99)) == usual


def workers_take_part(are_one_file):
    arguments = mapped_twice(2_000_000) if are_one_file else (mapped(2_000_000), mapped(2_000_000))
    jitted = pvjit.jit(waves, threads=3)
    jitted.compile(*arguments)
    process, thread = time.process_time(), time.thread_time()
    for _ in range(5):
        jitted(*arguments)
    assert_native(jitted)
    return (time.thread_time() - thread) / (time.process_time() - process) < 0.95


@pytest.mark.parametrize("are_one_file", [False, True])
def test_two_mappings_get_threads_if_the_system_says_that_they_are_apart(apart, are_one_file):
    assert apart(workers_take_part, are_one_file) != are_one_file


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.ones(40)[::2][1:].copy()[1:],
        lambda: np.frombuffer(bytearray(80)),
        lambda: np.asarray(memoryview(np.ones(10))),
    ],
)
def test_pythons_own_buffers_are_not_foreign(make):
    jitted = check_without_exits(
        running, lambda: (np.ones(9), np.ones(9)), lambda: (make(), make())
    )
    assert jitted.stats()["guard_failures"] == 0
    assert " foreign" not in jitted.explain()
