"""Compares pvjit with CPython and Numba on the workloads, as a Markdown table.

A workload is a module with `inputs()` and `run(*inputs())`. Each contender gets a process of its
own and an empty cache. pvjit's times are shown only if the oracle allows a public claim.
"""

import argparse
import hashlib
import importlib
import importlib.util
import inspect
import json
import math
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

WORKLOADS = Path(__file__).parent / "workloads"
DIFFERS = "†"


@dataclass
class Outcome:
    """One contender on one workload. There are no times if there is a problem."""

    first_ms: float = math.nan
    best_ms: float = math.nan
    digest: str = ""
    problem: str = ""


Row = dict[str, Outcome]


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
    return Outcome(times[0], min(times[1:]), digest)


def measure_cpython(workload: dict[str, Any], calls: int) -> Outcome:
    return time_calls(workload["run"], workload["inputs"], calls)


def measure_pvjit(workload: dict[str, Any], calls: int) -> Outcome:
    run = importlib.import_module("pvjit").jit(workload["run"])
    outcome = time_calls(run, workload["inputs"], calls)
    # Last, so that the first call compiles and the oracle checks the code that was timed.
    record = run.verify(*workload["inputs"]())
    if not record["public_claim_allowed"]:
        return Outcome(problem=f"no claim ({record['reason'] or record['claim_tier']})")
    return outcome


def measure_numba(workload: dict[str, Any], calls: int) -> Outcome:
    numba = importlib.import_module("numba")
    for name, value in list(workload.items()):
        is_own = inspect.isfunction(value) and value.__globals__ is workload
        if is_own and name not in ("inputs", "main"):
            workload[name] = numba.njit(value)
    try:
        return time_calls(workload["run"], workload["inputs"], calls)
    except Exception as error:
        return Outcome(problem=f"refuses ({type(error).__name__})")


CONTENDERS = {"CPython": measure_cpython, "pvjit": measure_pvjit, "Numba": measure_numba}


def load(path: Path) -> dict[str, Any]:
    spec = importlib.util.spec_from_file_location(f"workload_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


def measure_apart(contender: str, path: Path, calls: int, timeout: float) -> Outcome:
    command = [sys.executable, __file__, f"--only={contender}", f"--calls={calls}", str(path)]
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "PVJIT_CACHE_DIR": cache}
        try:
            child = subprocess.run(
                command, env=environment, stdout=subprocess.PIPE, text=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            return Outcome(problem="timed out")
    if child.returncode != 0:
        return Outcome(problem=f"failed (status {child.returncode})")
    return Outcome(**json.loads(child.stdout.splitlines()[-1]))


def processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def version(package: str) -> str:
    return str(importlib.import_module(package.lower()).__version__)


def speedup(row: Row, contender: str) -> float:
    return row["CPython"].best_ms / row[contender].best_ms


def cells(row: Row, contender: str) -> list[str]:
    outcome, truth = row[contender], row["CPython"]
    if outcome.problem or truth.problem:
        return [outcome.problem, "", ""]
    mark = "" if outcome.digest == truth.digest else f" {DIFFERS}"
    return [
        f"{outcome.best_ms:.2f}{mark}",
        f"{speedup(row, contender):.1f}x",
        f"{outcome.first_ms:.0f}",
    ]


def means(rows: list[Row], rivals: list[str]) -> list[str]:
    """Only over the workloads that everyone ran, so that the columns can be compared."""
    common = [row for row in rows if not any(outcome.problem for outcome in row.values())]
    line = [f"Geometric mean of the {len(common)} that all ran", ""]
    for rival in rivals if common else []:
        gain = statistics.geometric_mean(speedup(row, rival) for row in common)
        first = statistics.geometric_mean(row[rival].first_ms for row in common)
        line += ["", f"{gain:.1f}x", f"{first:.0f}"]
    return line


def print_line(line: list[str]) -> None:
    print("| " + " | ".join(line) + " |", flush=True)


def compare(paths: list[Path], calls: int, timeout: float) -> bool:
    """Prints the table. Returns whether pvjit agreed with CPython everywhere."""
    rivals = ["pvjit", "Numba"] if importlib.util.find_spec("numba") else ["pvjit"]
    versions = ", ".join(f"{name} {version(name)}" for name in ["NumPy", *rivals])
    print(
        f"{processor()}, {os.cpu_count()} cores. CPython {platform.python_version()}, {versions}."
    )
    print(f"Times are in ms: the best of {calls} calls, and the first call, which compiles.\n")
    heading = ["Workload", "CPython"]
    for rival in rivals:
        heading += [rival, "Speed-up", "First call"]
    print_line(heading)
    print_line(["---"] + ["---:"] * (len(heading) - 1))

    rows = []
    for path in paths:
        row = {name: measure_apart(name, path, calls, timeout) for name in ["CPython", *rivals]}
        truth = row["CPython"]
        if not (truth.problem or row["pvjit"].problem) and row["pvjit"].digest != truth.digest:
            row["pvjit"] = Outcome(problem="differs from CPython")
        line = [f"{path.parent.name}/{path.stem}", truth.problem or f"{truth.best_ms:.1f}"]
        print_line(line + [cell for rival in rivals for cell in cells(row, rival)])
        rows.append(row)
    print_line(means(rows, rivals))
    if "Numba" in rivals:
        print(f"\n{DIFFERS} The result is not CPython's.")
    return not any(row["CPython"].problem or row["pvjit"].problem for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="workloads (default: all)")
    parser.add_argument("--calls", type=int, default=5, help="timed calls after the first")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each process")
    parser.add_argument("--only", choices=CONTENDERS, help="print one contender's times as JSON")
    options = parser.parse_args()
    if options.calls < 1:
        parser.error("--calls must be at least 1")
    paths = options.files or sorted(WORKLOADS.glob("*/*.py"))
    if not options.only:
        return 0 if compare(paths, options.calls, options.timeout) else 1
    for path in paths:
        print(json.dumps(asdict(CONTENDERS[options.only](load(path), options.calls))))
    return 0


if __name__ == "__main__":
    sys.exit(main())
