import json
import math
import runpy
import subprocess
import sys

import numpy as np
import pytest
from pvjit.evidence.database.values import decode

HEADER = "import numpy as np\nfrom numpy.typing import NDArray\nArray = NDArray[np.float64]\n"
MODULO = "def f(x: int):\n    return x % 7\n"


@pytest.fixture
def scan(cli, write):
    def run(source, *options, examples=60):
        done = cli("scan", write(source), "--json", "--workers=1", "--examples", examples, *options)
        return done.returncode, {row["name"]: row for row in json.loads(done.stdout)["functions"]}

    return run


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def witness(row):
    return decode(row["witness"]["arguments"])


def test_sources_of_inputs(scan, tmp_path):
    source = """
from typing import Literal
def annotated(a: Array, rows: list[tuple[int, float]], how: Literal["x", "y"], *, k: int | None):
    return len(a) + len(rows)
def matrix(a: np.ndarray):
    assert a.ndim == 2
    return a[0, 0]
def documented(x, scale=2):
    '''
    >>> documented(1.5)
    3.0
    '''
    return helper(x) * scale
def helper(x):
    return x
def generator(n: int):
    while True:
        yield n
def writes(name: str):
    open("x" + str(len(name)), "w").close()
def main():
    return 1 + 2
def unknown(x):
    return x
"""
    status, rows = scan(HEADER + source)
    assert status == 0
    assert "'x' has no usable annotation" in rows.pop("unknown")["reason"]
    assert rows.pop("main")["inputs"] == 1
    assert all(row["inputs"] >= 60 for row in rows.values())
    assert rows["helper"]["sample_inputs"] == 1
    assert rows["matrix"]["completed_inputs"] > 0
    assert rows["documented"]["native_inputs"] == rows["documented"]["inputs"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [".cache", "subject.py"]


def test_a_difference_is_shrunk_confirmed_and_repeatable(scan):
    status, rows = scan(MODULO, "--inject-fault=truncating-modulo", "--seed=5")
    assert (status, rows["f"]["confirmed"], witness(rows["f"])) == (1, True, (-1,))
    assert rows["f"]["difference"]["expected"] == str(-1 % 7)
    assert scan(MODULO, "--inject-fault=truncating-modulo", "--seed=5") == (status, rows)


def test_overlapping_arrays(scan):
    source = """
def f(out: Array, a: Array):
    if len(a):
        out[0] = 1.0
        return a[0]
"""
    _, rows = scan(HEADER + source, "--inject-fault=ignored-alias", examples=300)
    assert np.shares_memory(*witness(rows["f"]))
    assert rows["f"]["witness"]["layout"][-1] == "arguments 0 and 1 share memory"


def test_recorded_calls_reach_what_generation_cannot(cli, scan, write):
    source = """
import zlib
def f(key, x):
    return x % 7 if zlib.crc32(key) == zlib.crc32(b"open" * 9) else 0
def main():
    return f(b"open" * 9, x=-30)
if __name__ == "__main__":
    main()
"""
    assert cli("record", write(source), "--out", "calls.jsonl").returncode == 0
    _, rows = scan(
        source, "--function=f", "--calls=calls.jsonl", "--inject-fault=truncating-modulo"
    )
    assert witness(rows["f"]) == (b"open" * 9, -1)


def test_inputs_that_exhaust_cpython_are_discarded(scan):
    source = """
def loop(n: int, x: float):
    for _ in range(n):
        x += 1.0
    return x
def power(n: int):
    return 2**n
def zeros(n: int):
    return len(np.zeros(n))
def stuck_in_c(n: int):
    return sum(range(n))
"""
    status, rows = scan(HEADER + source)
    assert status == 0
    for row in rows.values():
        assert row["inputs"] >= 60 and row["discarded"]["too_costly"]
        assert not row["time_limit_reached"]


def test_time_limit(scan):
    status, rows = scan(MODULO, "--time-limit=0.5", examples=10**9)
    assert status == 0 and rows["f"]["time_limit_reached"]


def test_a_function_that_disagrees_with_itself_is_inconclusive(scan):
    source = """
import os, time
def clock(x: int):
    return time.perf_counter_ns()
def coin(x: int):
    return os.urandom(1)[0] < 128
"""
    status, rows = scan(source)
    assert (status, set(statuses(rows).values())) == (0, {"inconclusive"})


def test_crashes_and_hangs_get_rows(scan):
    source = """
import os
def aborts(x: int):
    return os.abort() if x < 0 else x
def endless():
    while True:
        pass
def miscompiled(n: int):
    i = 0
    while i < 3:
        i = i + 1
    return i
def fine(x: int):
    return x
"""
    status, rows = scan(source, "--timeout=1.5", "--inject-fault=add-to-sub")
    assert status == 1
    assert list(statuses(rows).values()) == ["crashed", "timeout", "timeout", "agreed"]
    assert witness(rows["aborts"])[0] < 0
    assert [row["confirmed"] for row in rows.values()] == [False, False, True, False]


def test_a_difference_that_needs_earlier_calls_is_unconfirmed(scan, write):
    write("calls = []\ndef g(x):\n    calls.append(x)\n    return len(calls) > 3\n", "fast.py")
    status, rows = scan("def f(x: int):\n    return False\n", "--function=f", "--candidate=fast:g")
    assert (status, statuses(rows)) == (1, {"f": "unconfirmed"})


def test_a_saved_test_fails_until_the_fix(scan, write, tmp_path):
    text = "'''\"\"\"\\\n{x}"
    source = f"from typing import Literal\ndef f(s: Literal[{text!r}], n: int):\n    return n\n"
    write("def g(s, n):\n    return min(n, 1000)\n", "fast.py")
    _, rows = scan(source, "--function=f", "--candidate=fast:g", "--save=tests/test_found.py")
    assert witness(rows["f"]) == (text, 1001)

    def run_saved():
        command = [sys.executable, "-m", "pytest", "-q", "tests/test_found.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert "CPython gave 1001, the candidate gave 1000" in run_saved()
    write("def g(s, n):\n    return n\n", "fast.py")
    assert "1 passed" in run_saved()


KERNELS = """
from numba import njit
@njit
def dot(a: Array, b: Array):
    total = 0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
@njit("int64(int64)")
def square(x: int):
    return x * x
@njit("int64(int64)")
def length(x: str):
    return 0
"""


def test_a_correct_numba_kernel_passes(scan):
    status, rows = scan(HEADER + KERNELS, "--function=dot", "--candidate=subject:dot", examples=200)
    assert (status, rows["dot"]["inputs"]) == (0, 200)


def test_a_numba_overflow_is_found(scan, tmp_path):
    status, rows = scan(HEADER + KERNELS, "--function=square", "--candidate=subject:square")
    (x,) = witness(rows["square"])
    assert (status, abs(x)) == (1, math.isqrt(2**63 - 1) + 1)
    assert runpy.run_path(str(tmp_path / "subject.py"))["square"](x) != x * x


def test_a_candidate_that_refuses_everything_has_not_passed(scan):
    status, rows = scan("def f(x: str):\n    return 0\n", "--function=f", "--candidate=math:sqrt")
    assert status == 3 and "refuses the inputs" in rows["f"]["reason"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("def f(x): return x", [], "inputs for no function"),
        ("x = 1", [], "defines no functions"),
        ("def f(:", [], "SyntaxError"),
        ("import os; os.abort()", [], "cannot load"),
        (MODULO, ["--function=g"], "'g' is not defined"),
        (MODULO, ["--candidate=math:sqrt"], "needs one --function"),
        (MODULO, ["--function=f", "--candidate=math"], "MODULE:NAME"),
        (MODULO, ["--function=f", "--candidate=math:nothing"], "cannot load math:nothing"),
        (MODULO, ["--calls=subject.py"], "subject.py, line 1"),
        (MODULO, ["--save=subject.py"], "will not replace"),
    ],
)
def test_could_not_run(cli, write, source, options, message):
    done = cli("scan", write(source), *options)
    assert done.returncode == 3 and message in done.stderr
