"""Compares what a call costs, and how soon a fresh script has its answer, with Numba."""

import argparse
import importlib
import math
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import measuring
import numpy as np
import tables
from numpy.typing import NDArray

CONTENDERS = ["CPython", *measuring.RIVALS]
HEADING = ["CPython", "pvjit", "Numba", "pvjit / Numba"]

SCRIPT = """\
import numpy as np
{imports}

{decorator}
def kernel(a):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * a[i]
    return total

print(float(kernel(np.linspace(0.0, 1.0, 1000))), {hits})
"""
SCRIPTS = {
    "CPython": SCRIPT.format(imports="", decorator="", hits="0"),
    "pvjit": SCRIPT.format(
        imports="import pvjit", decorator="@pvjit.jit", hits="kernel.stats()['cache_hits']"
    ),
    "Numba": SCRIPT.format(
        imports="import numba",
        decorator="@numba.njit(cache=True)",
        hits="sum(kernel.stats.cache_hits.values())",
    ),
}


def add(a: float, b: float) -> float:
    return a + b


def first_item(a: NDArray[np.float64]) -> Any:
    return a[0]


def print_row(label: str, times: dict[str, float]) -> None:
    cpython, pvjit, numba = (times.get(name, math.nan) for name in SCRIPTS)
    cells = [*map(tables.number, (cpython, pvjit, numba)), tables.ratio(pvjit / numba)]
    tables.print_line([label, *cells])


def call_costs(
    function: Callable[..., Any], arguments: dict[str, Any], calls: int, runs: int
) -> dict[str, float]:
    jitted = importlib.import_module("pvjit").jit(function, cache=False)
    forms = {"CPython": function, "pvjit": jitted}
    if "Numba" in CONTENDERS:
        forms["Numba"] = importlib.import_module("numba").njit(function)
    if not jitted.verify(*arguments.values())["public_claim_allowed"]:
        sys.exit(f"The oracle allows no claim for {function.__name__}")
    timers = {}
    for name, form in forms.items():
        if form(*arguments.values()) != function(*arguments.values()):
            sys.exit(f"{name}'s {function.__name__} differs from CPython's")
        timers[name] = timeit.Timer(f"f({', '.join(arguments)})", globals={"f": form, **arguments})
    # In turns, so that a busy spell does not fall on one contender.
    rounds = [{name: timer.timeit(calls) for name, timer in timers.items()} for _ in range(runs)]
    return {name: 1e9 * min(each[name] for each in rounds) / calls for name in timers}


def run_script(script: Path, cache: str) -> tuple[float, str, bool]:
    """Its wall time in ms, its result, and whether its code came from the cache."""
    environment = measuring.environment(cache, threads=None)
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, script], env=environment, text=True)
    elapsed = 1000 * (time.perf_counter() - start)
    result, hits = printed.split()
    return elapsed, result, hits != "0"


def start_times(folder: Path, runs: int) -> dict[str, dict[str, float]]:
    scripts = {name: folder / f"with_{name}.py" for name in CONTENDERS}
    for name, script in scripts.items():
        script.write_text(SCRIPTS[name])
    _, truth, _ = run_script(scripts["CPython"], str(folder))
    times: dict[str, dict[str, list[float]]] = {"Cold": {}, "Warm": {}}
    for _ in range(runs):
        for name, script in scripts.items():
            cache = tempfile.mkdtemp(dir=folder)
            for state, samples in times.items():
                elapsed, result, hit = run_script(script, cache)
                if result != truth:
                    sys.exit(f"{name}'s script printed {result}, and CPython's {truth}")
                if name != "CPython" and hit != (state == "Warm"):
                    sys.exit(f"{name}'s cache was not {state.lower()}")
                samples.setdefault(name, []).append(elapsed)
    return {
        state: {name: statistics.median(each) for name, each in samples.items()}
        for state, samples in times.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=measuring.positive, default=500_000, help="calls in a run")
    parser.add_argument("--runs", type=measuring.positive, default=9, help="runs of each kind")
    options = parser.parse_args()
    calls, runs = options.calls, options.runs

    tables.print_machine()
    tables.print_heading(
        f"A call of a trivial function, in ns: the best of {runs} runs of {calls} calls.",
        ["Arguments", *HEADING],
    )
    print_row("Two floats", call_costs(add, {"a": 1.5, "b": 2.25}, calls, runs))
    print_row("One array", call_costs(first_item, {"a": np.ones(8)}, calls, runs))

    tables.print_heading(
        "A script that imports NumPy and the compiler, and calls a small kernel once: wall time "
        f"in ms, the median of {runs} runs.",
        ["Caches", *HEADING],
    )
    with tempfile.TemporaryDirectory() as folder:
        for state, times in start_times(Path(folder), runs).items():
            print_row(state, times)


if __name__ == "__main__":
    main()
