"""Compares how pvjit and Numba gain from threads: their own, and the user's.

CPython runs each loop once at full size for the ground truth, which takes most of the time.
"""

import argparse
import functools
import importlib
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import measuring
import nests
import tables
from measuring import Outcome

NESTS = ["mandelbrot", "matrix_product", "stencil", "series"]
SERIAL_LOOP = "logistic_orbit"


def compiled(contender: str, name: str) -> Any:
    namespace = vars(nests)
    if contender == "pvjit":
        return importlib.import_module("pvjit").jit(namespace[name], mode="compile")
    if contender == "Numba":
        numba = importlib.import_module("numba")
        namespace["prange"] = numba.prange
        for each, function in measuring.own_functions(namespace).items():
            if each != "inputs":
                is_parallel = "prange" in function.__code__.co_names
                namespace[each] = numba.njit(function, parallel=is_parallel, nogil=True)
    return namespace[name]


def call_on_each_thread(function: Callable[..., float], threads: int, *args: Any) -> list[float]:
    """Returns the distinct results."""
    with ThreadPoolExecutor(threads) as pool:
        calls = [pool.submit(function, *args) for _ in range(threads)]
    return sorted({call.result() for call in calls})


def measure_here(contender: str, name: str, threads: int, calls: int, scale: float) -> Outcome:
    run = compiled(contender, name)
    if name == SERIAL_LOOP:
        run = functools.partial(call_on_each_thread, run, threads)
    return measuring.time_calls(run, lambda: nests.inputs(name, scale), calls)


def print_row(name: str, options: argparse.Namespace) -> bool:
    """Returns whether pvjit agreed with CPython."""

    def measure(contender: str, threads: int, calls: int = options.calls) -> Outcome:
        if contender == "Numba" and contender not in measuring.RIVALS:
            return Outcome()
        settings = [f"--threads={threads}", f"--calls={calls}", f"--scale={options.scale}"]
        arguments = [__file__, "--only", contender, name, *settings]
        return measuring.measure_apart(arguments, threads, options.timeout)

    counts = (1, options.threads)
    truth = measure("CPython", 1, calls=0)
    pvjit = [measuring.held_to(truth, measure("pvjit", threads)) for threads in counts]
    numba = [measure("Numba", threads) for threads in counts]
    work = options.threads if name == SERIAL_LOOP else 1
    line = [name]
    for one, many in (pvjit, numba):
        gain = tables.ratio(work * one.best_ms / many.best_ms)
        line += [tables.best_time(one, truth), tables.best_time(many, truth), gain]
    tables.print_line([*line, tables.ratio(numba[1].best_ms / pvjit[1].best_ms)])
    return not any(outcome.problem for outcome in pvjit)


def compare(options: argparse.Namespace) -> bool:
    threads = options.threads
    heading = ["Loop"]
    for rival in ("pvjit", "Numba"):
        heading += [f"{rival}, 1 thread", f"{rival}, {threads} threads", "Gain"]
    heading.append(f"Numba / pvjit, {threads} threads")

    tables.print_machine()
    tables.print_heading(
        f"Independent nests and a sum, in ms: the best of {options.calls} calls. Numba has "
        "`parallel=True` and `prange`; pvjit has no annotation.",
        heading,
    )
    agreed = [print_row(name, options) for name in NESTS]
    tables.print_heading(
        "Python threads that each make one long call, in ms. The gain is in calls a second. Numba "
        "has `nogil=True`.",
        heading,
    )
    agreed.append(print_row(SERIAL_LOOP, options))
    print(f"\n{tables.DIFFERS_NOTE}")
    return all(agreed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=measuring.positive, default=2, help="to compare with 1")
    parser.add_argument("--calls", type=int, default=7, help="timed calls after the first")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for every length")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each process")
    parser.add_argument(
        "--only", nargs=2, metavar=("CONTENDER", "LOOP"), help="print its times as JSON"
    )
    options = parser.parse_args()
    if options.calls < (0 if options.only else 1):
        parser.error("--calls must be at least 1")
    if not options.only:
        return 0 if compare(options) else 1
    contender, name = options.only
    measuring.hand_back(
        measure_here(contender, name, options.threads, options.calls, options.scale)
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
