"""Times whole programs from start to exit, under `python` and under `pvjit run`."""

import argparse
import math
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import tables
from measuring import environment, positive

PROGRAMS = Path(__file__).parent / "programs"
PVJIT = ("-m", "pvjit", "run")


def time_run(command: Sequence[str], cache: str) -> tuple[float, bytes | None]:
    """The seconds, and the output unless it failed."""
    settings = environment(cache, None) | {"PYTHONHASHSEED": "0"}
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *command], stdout=subprocess.PIPE, env=settings)
    return time.perf_counter() - start, None if done.returncode else done.stdout


def measure(path: Path, options: argparse.Namespace) -> list[float] | None:
    """The best times of `python`, of a cold run and of a warm one. None if the outputs differ."""
    program = [str(path), str(options.scale)]
    rounds = []
    for _ in range(options.repeat):
        with tempfile.TemporaryDirectory() as cache:
            rounds.append([time_run([*how, *program], cache) for how in ((), PVJIT, PVJIT)])
    outputs = {output for runs in rounds for _, output in runs}
    if None in outputs or len(outputs) > 1:
        return None
    return [min(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="programs (default: all)")
    parser.add_argument(
        "--repeat", type=positive, default=3, help="rounds, of which the best counts"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies each program's work")
    options = parser.parse_args()

    tables.print_heading(
        f"{tables.processor()}, {os.cpu_count()} cores. CPython {platform.python_version()}.",
        ["Program", "`python`, s", "Cold, s", "Warm, s", "Cold", "Warm"],
    )
    speedups = []
    for path in options.files or sorted(PROGRAMS.glob("*.py")):
        python, *ours = times = measure(path, options) or [math.nan] * 3
        speedups.append([python / each for each in ours])
        name = path.stem + (" (failed, or its output differs)" if math.isnan(python) else "")
        tables.print_line([name, *map(tables.number, times), *map(tables.ratio, speedups[-1])])
    if any(math.isnan(cold) for cold, _ in speedups):
        return 1
    means = [statistics.geometric_mean(column) for column in zip(*speedups, strict=True)]
    tables.print_line(["**Geometric mean**", "", "", "", *map(tables.ratio, means)])
    return 0


if __name__ == "__main__":
    sys.exit(main())
