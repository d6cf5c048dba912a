"""Times a contender in a process of its own, with empty caches."""

import argparse
import hashlib
import importlib.util
import inspect
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

RIVALS = ["pvjit", "Numba"] if importlib.util.find_spec("numba") else ["pvjit"]


@dataclass
class Outcome:
    """One contender on one workload. There are no times if there is a problem."""

    first_ms: float = math.nan
    best_ms: float = math.nan
    digest: str = ""
    problem: str = ""


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def canonical(value: Any) -> object:
    """The exact numbers in a result, without the types that Numba is known to change."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return [canonical(item) for item in value]
    return value


def time_calls(run: Callable[..., Any], inputs: Callable[[], Sequence[Any]], calls: int) -> Outcome:
    times = []
    for _ in range(1 + calls):
        # A workload may write to its arguments.
        arguments = inputs()
        start = time.perf_counter()
        result = run(*arguments)
        times.append(1000 * (time.perf_counter() - start))
    digest = hashlib.sha256(repr(canonical([result, arguments])).encode()).hexdigest()
    return Outcome(times[0], min(times[1:], default=math.nan), digest)


def own_functions(namespace: dict[str, Any]) -> dict[str, Any]:
    """Numba needs each function that compiled code calls to be decorated."""
    return {
        name: value
        for name, value in namespace.items()
        if inspect.isfunction(value) and value.__globals__ is namespace
    }


def environment(cache: str, threads: int | None) -> dict[str, str]:
    """With no number of threads, each compiler has its default."""
    limits = ("PVJIT_THREADS", "NUMBA_NUM_THREADS")
    settings = {name: value for name, value in os.environ.items() if name not in limits}
    if threads is not None:
        settings |= dict.fromkeys((*limits, "OPENBLAS_NUM_THREADS"), str(threads))
    return settings | {"PVJIT_CACHE_DIR": cache, "NUMBA_CACHE_DIR": cache}


def measure_apart(arguments: Sequence[str], threads: int | None, timeout: float) -> Outcome:
    """Runs a script that ends by calling `hand_back`."""
    with tempfile.TemporaryDirectory() as cache:
        try:
            child = subprocess.run(
                [sys.executable, *arguments],
                env=environment(cache, threads),
                stdout=subprocess.PIPE,
                text=True,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return Outcome(problem="timed out")
    if child.returncode != 0:
        return Outcome(problem=f"failed (status {child.returncode})")
    return Outcome(**json.loads(child.stdout.splitlines()[-1]))


def hand_back(outcome: Outcome) -> None:
    print(json.dumps(asdict(outcome)))


def held_to(truth: Outcome, outcome: Outcome) -> Outcome:
    """pvjit's times count only if its result is CPython's."""
    if outcome.problem or (outcome.digest == truth.digest and not truth.problem):
        return outcome
    return Outcome(problem="unchecked" if truth.problem else "differs from CPython")
