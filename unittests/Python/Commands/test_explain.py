"""`explain` leads with what is slow, and says what to do."""

import decimal
import json

import numpy as np
import pandas as pd
import pvjit
import pytest


def leading(function, *args):
    jitted = pvjit.jit(function)
    jitted(*args)
    text = jitted.explain()
    assert text.index("Public claim allowed") < text.index("What is slow") < text.index("Guards of")
    return text.partition("most costly first:\n")[2].partition("Guards of")[0].splitlines()


def test_the_costliest_call_comes_first():
    def smooth(signal):
        total = 0.0
        for i in range(40):
            total += np.fft.fftfreq(4)[1]
            total += np.fft.irfft(signal)[i]
        return total

    lines = leading(smooth, np.ones(20_000))
    assert "`np.fft.irfft` runs in NumPy (" in lines[0] and "outside the loop" in lines[1]
    assert any("`np.fft.fftfreq` runs in NumPy" in line for line in lines[2:])


def test_a_function_without_loops_is_covered():
    lines = leading(lambda signal: np.unique(signal), np.ones(9))
    assert "`np.unique` runs in NumPy" in lines[0] and "outside the loop" not in "".join(lines)


@pytest.mark.parametrize(
    ("values", "cause", "cure"),
    [
        (np.ones(9, np.float16), "`values` is an array of numpy.float16", "astype"),
        (np.ones(9, ">f8"), "`values` is an array that is byte-swapped", "Convert it once"),
        (pd.Series(np.ones(9)), "Series", ".to_numpy()"),
    ],
)
def test_it_names_the_variable_and_the_cure(values, cause, cure):
    def total(values):
        result = 0.0
        for i in range(9):
            result += values[i]
        return result

    text = "\n".join(leading(total, values))
    assert "`values[i]` goes through CPython" in text and cause in text and cure in text


def test_it_works_without_the_source():
    namespace = {"decimal": decimal}
    exec("def each(n):\n for i in range(n): decimal.Decimal(i)", namespace)
    assert "Call on objects" in leading(namespace["each"], 5)[0]


PROGRAM = """
import numpy as np
def work(values, n):
    total = 0.0
    for i in range(n):
        total += values[i % 3] * 0.5
    return total  # <script>
if __name__ == "__main__":
    for _ in range(40):
        work([1.0, 2.0, 3.0], 300_000)
"""


def test_run_writes_the_page(cli, write, tmp_path):
    assert cli("run", "--report", "page.html", write(PROGRAM)).returncode == 0
    page = (tmp_path / "page.html").read_text()
    assert page.startswith("<!doctype html>") and "<h2>work" in page and "<script>" not in page


def test_bench_takes_arguments_and_times_no_compilation(cli, write):
    done = cli(
        "bench",
        write(PROGRAM),
        "--function",
        "work",
        "--args",
        "[1.0, 2.0, 3.0], 200_000",
        "--json",
    )
    report = json.loads(done.stdout)
    assert report["correct"] and report["ground_truth"] == 199_999.5
    assert len(report["native_runs_ms"]) == 5 and report["warm_up_runs"] >= 2
    assert report["first_call_ms"] > 0 and report["speedup"]


def filtered(signal):
    return np.fft.irfft(np.fft.rfft(signal)).sum()


def test_a_helper_that_was_left_to_cpython_is_named():
    def job(signal):
        return filtered(np.nan_to_num(signal[:9]).repeat(50_000)) + 1

    text = "\n".join(leading(job, np.ones(9)))
    assert "`filtered` has not been optimised (" in text and "Decorate it too" in text


def test_a_loop_on_threads_is_not_said_to_be_uncounted():
    def double(grid):
        for i in range(len(grid)):
            for j in range(grid.shape[1]):
                grid[i, j] *= 2.0

    jitted = pvjit.jit(double, threads=2)
    jitted(np.ones((50, 50)))
    assert "runs on threads" in jitted.explain() and "not a `for`" not in jitted.explain()
