"""Verifying leaves no trace in the program, or outside it."""

import collections
import mmap
import os
import queue
import random
import socket
import subprocess
import sys
import threading
import warnings

import numpy as np
import pvjit
import pytest
from support import run_python

MODES = pytest.mark.parametrize("mode", ["first", "always"])


def verdict(record):
    return record["cpython_oracle_status"]


@MODES
def test_the_programs_state_changes_once(mode):
    counts, nested, numbers = collections.Counter(), {"a": []}, iter(range(9))

    class Job:
        made = 0

    def add(x):
        counts[x] += 1
        nested["a"].append(next(numbers))
        Job.made += 1

    jitted = pvjit.jit(add, verify=mode)
    jitted(7)
    jitted(7)
    assert (counts, nested, Job.made) == ({7: 2}, {"a": [0, 1]}, 2)
    assert (verdict(jitted.report()), jitted.stats()["native_calls"]) == ("passed", 2)


@MODES
@pytest.mark.parametrize("module", [random, np.random])
def test_a_seeded_stream_is_kept(mode, module):
    module.seed(1)
    expected = [module.random() for _ in range(2)]
    module.seed(1)
    jitted = pvjit.jit(lambda: module.random(), verify=mode)
    assert verdict(jitted.verify()) == "passed"
    assert [jitted(), module.random()] == expected


def test_a_generator_is_not_advanced():
    numbers = (n for n in range(3))
    assert verdict(pvjit.jit(lambda source: next(source)).verify(numbers)) == "passed"
    assert next(numbers) == 0


class Scratch:
    def __init__(self, path):
        self.path = path
        path.touch()

    def __del__(self):
        self.path.unlink(missing_ok=True)


def test_no_finaliser_reaches_outside(tmp_path):
    held = [Scratch(tmp_path / "held")]
    assert verdict(pvjit.jit(lambda items: len(items)).verify(held)) == "passed"
    assert verdict(pvjit.jit(lambda items: items.clear()).verify(held)) == "not_run"
    assert (tmp_path / "held").exists()


def test_nor_does_one_of_another_threads_locals(tmp_path):
    local, is_ready, is_done = threading.local(), threading.Event(), threading.Event()

    def hold():
        local.scratch = Scratch(tmp_path / "held")
        is_ready.set()
        is_done.wait()

    thread = threading.Thread(target=hold)
    thread.start()
    is_ready.wait()
    record = pvjit.jit(lambda: 1).verify()
    is_kept = (tmp_path / "held").exists()
    is_done.set()
    thread.join()
    assert (verdict(record), is_kept) == ("passed", True)


def append_by_name(path, _):
    with path.open("a") as file:
        file.write("x")


def append_in_a_process(path, _):
    subprocess.run([sys.executable, "-c", f"open({str(path)!r}, 'a').write('x')"], check=True)


@MODES
@pytest.mark.parametrize(
    "write",
    [
        append_by_name,
        append_in_a_process,
        lambda _, file: file.write("x"),
        lambda _, file: os.write(file.fileno(), b"x"),
    ],
)
def test_a_file_is_written_once_and_that_is_not_called_correct(tmp_path, mode, write):
    path = tmp_path / "log"
    with path.open("a") as file:
        jitted = pvjit.jit(write, verify=mode)
        jitted.verify(path, file)
        jitted(path, file)
    record = jitted.report()
    assert (path.read_text(), verdict(record)) == ("x", "not_run")
    assert (record["correctness"]["correct"], "tried to" in record["reason"]) == (None, True)


def test_an_open_file_keeps_its_position(tmp_path):
    (tmp_path / "data").write_bytes(b"abcdef")
    with (tmp_path / "data").open("rb", buffering=0) as file:
        file.read(1)
        jitted = pvjit.jit(lambda source: source.read(2), verify="first")
        assert (jitted(file), file.read(), verdict(jitted.report())) == (b"bc", b"def", "passed")


@pytest.mark.parametrize(
    "use",
    [
        lambda end: end.recv(1),
        lambda end: os.read(end.fileno(), 1),
        lambda end: end.send(b"y"),
        lambda end: end.shutdown(socket.SHUT_RDWR),
        lambda end: end.setblocking(False),
        lambda end: os.write(os.dup(end.fileno()), b"y"),
    ],
)
def test_a_socket_is_left_alone(use):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.send(b"x")
        assert verdict(pvjit.jit(use).verify(ours)) == "not_run"
        ours.send(b"z")
        assert (ours.recv(9), theirs.recv(9), os.get_blocking(ours.fileno())) == (b"x", b"z", True)


def test_another_process_is_not_signalled():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        assert verdict(pvjit.jit(lambda pid: os.kill(pid, 9)).verify(child.pid)) == "not_run"
        child.communicate(b"\n")
    assert child.returncode == 0


def increment(a):
    for i in range(len(a)):
        a[i] += 1


@pytest.mark.parametrize("kind", ["file", "deleted file", "anonymous"])
def test_shared_memory_is_written_once(tmp_path, kind):
    if kind == "anonymous":
        a = np.frombuffer(mmap.mmap(-1, 32))
    else:
        a = np.memmap(tmp_path / "data", dtype="f8", mode="w+", shape=4).view(np.ndarray)
    if kind == "deleted file":
        (tmp_path / "data").unlink()
    a[:] = 5
    assert verdict(pvjit.jit(increment, inject_fault="add-to-sub").verify(a)) == "mismatch"
    jitted = pvjit.jit(increment, verify="first")
    jitted(a)
    assert (a.tolist(), verdict(jitted.report())) == ([6] * 4, "passed")


def test_two_mappings_of_one_file_stay_the_same_memory(tmp_path):
    def only_wrong_if_shared(a, b):
        a[0] = 1
        return 1 + b[0]

    (tmp_path / "data").write_bytes(b"\0")
    with (tmp_path / "data").open("r+b") as file:
        a, b = mmap.mmap(file.fileno(), 1), mmap.mmap(file.fileno(), 1)
    faulty = pvjit.jit(only_wrong_if_shared, inject_fault="add-to-sub")
    assert (verdict(faulty.verify(a, b)), b[0]) == ("mismatch", 0)


def test_a_file_that_the_call_maps_is_not_written(tmp_path):
    def scribble(file):
        mmap.mmap(file.fileno(), 1)[0] = 1

    (tmp_path / "data").write_bytes(b"\0")
    with (tmp_path / "data").open("r+b") as file:
        assert (verdict(pvjit.jit(scribble).verify(file)), file.read()) == ("not_run", b"\0")


def test_output_and_warnings_come_once(capfd):
    def noisy():
        print("python")
        os.write(2, b"raw\n")
        warnings.warn("careful", stacklevel=1)

    jitted = pvjit.jit(noisy, verify="always")
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        jitted.verify()
        jitted()
    assert (tuple(capfd.readouterr()), len(shown)) == (("python\n", "raw\n"), 1)
    assert verdict(jitted.report()) == "passed"


def test_output_that_was_waiting_in_a_buffer_comes_once():
    printed = run_python("""
        import sys, pvjit
        print("before", end=" ")
        print(pvjit.jit(lambda: sys.__stdout__.flush()).verify()["cpython_oracle_status"])
    """)
    assert printed == "before passed\n"


def test_a_call_that_waits_for_another_thread_still_ends():
    questions, answers = queue.Queue(), queue.Queue()
    threading.Thread(target=lambda: answers.put(questions.get() * 2), daemon=True).start()

    def ask(x):
        questions.put(x)
        return answers.get()

    jitted = pvjit.jit(ask, verify="first")
    assert (jitted(4), verdict(jitted.report())) == (8, "not_run")
    assert "another thread" in jitted.report()["reason"]


def test_what_other_threads_do_meanwhile_is_no_difference():
    ticks, is_done = [0], threading.Event()

    def tick():
        while not is_done.is_set():
            ticks[0] += 1

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        records = [pvjit.jit(lambda: ticks[0]).verify() for _ in range(3)]
    finally:
        is_done.set()
        thread.join()
    assert [*map(verdict, records)] == ["passed"] * 3


def test_loops_on_several_threads_are_verified():
    def roots(out):
        for i in range(len(out)):
            out[i] = i**0.5

    out = np.zeros(2_000_000)
    assert verdict(pvjit.jit(roots, threads=4).verify(out)) == "passed"
    assert not out.any()


def test_verified_functions_may_call_each_other():
    calls = []

    @pvjit.jit(verify="always")
    def inner(x):
        calls.append(x)
        return x * 2

    outer = pvjit.jit(lambda x: inner(x) + inner(x), verify="always")
    assert (outer(2), calls, verdict(outer.report())) == (8, [2, 2], "passed")


def test_no_process_or_descriptor_is_left():
    printed = run_python("""
        import os, pvjit
        jitted = pvjit.jit(lambda: 1)
        jitted()
        before = os.listdir("/proc/self/fd")
        jitted.verify()
        print(os.listdir("/proc/self/fd") == before)
        try:
            os.wait()
        except ChildProcessError:
            print("none")
    """)
    assert printed == "True\nnone\n"
