"""What the rest of the process can do while the compiler is at work."""

import textwrap

import pytest
from support import run_python

# `slow` takes LLVM a good part of a second. `compiling` is true while a job's thread exists.
PRELUDE = """
import os, signal, sys, threading, time
import pvjit

events = []
names = {"events": events}
lines = "".join(f"  x = (x * {i + 3} + i) % 1000003\\n" for i in range(400))
exec(f"def slow(n):\\n x = 1\\n for i in range(n):\\n{lines} return x", names)
slow = pvjit.jit(names["slow"], cache=False)
expected = names["slow"](3)

def compiling():
    return len(os.listdir("/proc/self/task")) > threading.active_count()

def when_compiling(action):
    def watch():
        while not compiling():
            time.sleep(0.001)
        action()
    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    return thread
"""


def run(source):
    return run_python(PRELUDE + textwrap.dedent(source)).split()


def test_another_thread_runs_and_shares_the_version():
    assert run("""
        thread = when_compiling(lambda: events.append((slow.stats()["compilations"], slow(3))))
        result = slow(3)
        thread.join()
        stats = slow.stats()
        print(events == [(0, expected)], result == expected)
        print(stats["compilations"], stats["native_calls"])
    """) == ["True", "True", "1", "2"]


def test_a_signal_handler_runs_and_the_call_is_still_native():
    assert run("""
        signal.signal(signal.SIGUSR1, lambda *_: events.append(slow.stats()["compilations"]))
        when_compiling(lambda: os.kill(os.getpid(), signal.SIGUSR1))
        print(slow(3) == expected, events == [0], slow.stats()["native_calls"])
    """) == ["True", "True", "1"]


def test_ctrl_c_ends_the_wait_and_loses_nothing():
    assert run("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        when_compiling(lambda: os.kill(os.getpid(), signal.SIGINT))
        try:
            slow(3)
        except KeyboardInterrupt:
            print(slow.stats()["compilations"], slow.stats()["native_calls"])
        print(slow(3) == expected, slow.stats()["compilations"], slow.stats()["native_calls"])
    """) == ["0", "0", "True", "1", "1"]


def test_a_handler_that_is_set_meanwhile_stays():
    assert run("""
        def install(*_):
            signal.signal(signal.SIGTRAP, lambda *_: print("trapped"))
        signal.signal(signal.SIGUSR1, install)
        when_compiling(lambda: os.kill(os.getpid(), signal.SIGUSR1))
        slow(3)
        signal.raise_signal(signal.SIGTRAP)
    """) == ["trapped"]


@pytest.mark.parametrize(
    "action",
    [
        "sys.exit()",
        "raise KeyboardInterrupt",
        "print(os.wait()[1] if os.fork() else os._exit(int(hot(50_000) != expected)))",
    ],
    ids=["exit", "interrupt", "fork"],
)
def test_the_program_acts_in_mid_compile(launch, write, action):
    lines = "".join(f"        x = (x * {i + 3} + i) % 1000003\n" for i in range(60))
    write(
        f"import os, sys\ndef hot(n):\n    x = 1\n    for i in range(n):\n{lines}    return x\n"
        "expected = hot(50_000)\n"
        "while len(sys.argv) > 1 and len(os.listdir('/proc/self/task')) == 1:\n    hot(2000)\n"
        f"{action}\n"
    )
    assert launch("-m", "pvjit", "run", "subject.py", "waits") == launch("subject.py")
