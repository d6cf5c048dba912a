"""What gdb and perf show of native code."""

import os
import re
import subprocess
import sys

import pytest

SOURCE = """\
import os, signal, pvjit

def step(x, i):
    return (x * 31 + i) % 1_000_003

def stop():
    os.kill(os.getpid(), signal.SIGTRAP)

@pvjit.jit
def churn(n, stops):
    x = 1
    for i in range(n):
        x = step(x, i)
    if stops:
        stop()
    return x
"""


@pytest.fixture
def run(tmp_path, write):
    def call(*command, ending="", dumps=tmp_path):
        write(SOURCE + ending)
        environment = {
            **os.environ,
            "PVJIT_SYMBOLS": "1",
            "JITDUMPDIR": str(dumps),
            "HOME": str(tmp_path),
        }
        return subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=300
        )

    return call


def test_gdb_shows_the_frames_of_inlined_functions(run):
    gdb = ("gdb", "-batch", "-ex", "run", "-ex", "backtrace", "--args")
    done = run(*gdb, sys.executable, "subject.py", ending="churn(3, True)")
    if "ptrace" in done.stderr:
        pytest.skip("this machine allows no debugger")
    frames = re.findall(r"(\w+) \(\) at \S*subject.py:(\d+)", done.stdout)
    assert frames == [("stop", "7"), ("churn", "15")], done.stdout + done.stderr


def test_perf_shows_names_and_lines(run):
    record = ("perf", "record", "-e", "cpu-clock:u", "-k", "1", "-o", "perf.data")
    if run(*record, "true").returncode != 0:
        pytest.skip("this machine allows no profiler")
    run(*record, sys.executable, "subject.py", ending="churn(10**8, False)").check_returncode()
    run("perf", "inject", "--jit", "-i", "perf.data", "-o", "jit.data").check_returncode()
    shown = run("perf", "report", "-i", "jit.data", "--symbols=py::churn", "--sort=symbol,srcline")
    assert re.findall(r"% +(\S+)", shown.stdout)[:1] == ["subject.py:4"], shown.stdout


def test_a_folder_that_cannot_be_written_is_the_reason_for_a_fallback(run):
    ending = "print(churn(3, False), churn.report()['reason'])"
    done = run(sys.executable, "subject.py", ending=ending, dumps="/dev/null")
    assert done.stdout.startswith("29824 PVJIT_SYMBOLS needs JITDUMPDIR")
