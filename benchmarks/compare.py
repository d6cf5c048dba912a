"""Compares pvjit with CPython and Numba on the workloads, as a Markdown table.

A workload is a module with `inputs()` and `run(*inputs())`. Each contender gets a process of its
own and an empty cache. pvjit's times are shown only if the oracle allows a public claim.
"""

import argparse
import importlib
import importlib.util
import itertools
import math
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measuring
import tables
from measuring import Outcome, time_calls

WORKLOADS = Path(__file__).parent / "workloads"
HEADING = [
    *("Workload", "CPython", "pvjit", "Numba", "CPython / pvjit", "Numba / pvjit"),
    *("First call: pvjit", "First call: Numba", "Numba / pvjit"),
]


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
    for name, function in measuring.own_functions(workload).items():
        if name not in ("inputs", "main"):
            workload[name] = numba.njit(function)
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


@dataclass
class Row:
    cpython: Outcome
    pvjit: Outcome
    pvjit_by_default: Outcome
    numba: Outcome

    def ratios(self) -> list[float]:
        return [
            self.cpython.best_ms / self.pvjit.best_ms,
            self.numba.best_ms / self.pvjit.best_ms,
            self.numba.first_ms / self.pvjit_by_default.first_ms,
        ]

    def cells(self) -> list[str]:
        over_cpython, over_numba, sooner = map(tables.ratio, self.ratios())
        times = [tables.best_time(o, self.cpython) for o in (self.cpython, self.pvjit, self.numba)]
        first = self.pvjit_by_default.problem or tables.number(self.pvjit_by_default.first_ms)
        return [*times, over_cpython, over_numba, first, tables.number(self.numba.first_ms), sooner]


def measure_row(path: Path, calls: int, timeout: float) -> Row:
    def measure(contender: str, calls: int, threads: int | None) -> Outcome:
        arguments = [__file__, f"--only={contender}", f"--calls={calls}", str(path)]
        return measuring.measure_apart(arguments, threads, timeout)

    truth = measure("CPython", calls, threads=1)
    return Row(
        truth,
        measuring.held_to(truth, measure("pvjit", calls, threads=1)),
        measuring.held_to(truth, measure("pvjit", 0, threads=None)),
        measure("Numba", calls, threads=1) if "Numba" in measuring.RIVALS else Outcome(),
    )


def mean_cells(rows: list[Row]) -> list[str]:
    means = []
    for column in zip(*(row.ratios() for row in rows), strict=True):
        known = [value for value in column if not math.isnan(value)]
        mean = tables.ratio(statistics.geometric_mean(known)) if known else ""
        means.append(f"{mean} (of {len(known)})" if 0 < len(known) < len(rows) else mean)
    over_cpython, over_numba, sooner = means
    return ["", "", "", over_cpython, over_numba, "", "", sooner]


def compare(paths: list[Path], calls: int, timeout: float) -> bool:
    """Prints the table. Returns whether pvjit agreed with CPython everywhere."""
    tables.print_machine()
    tables.print_heading(
        f"Times are in ms: the best of {calls} calls on one thread, and the first call, which "
        "compiles, with pvjit's default threads.",
        HEADING,
    )
    agreed = True
    for group, members in itertools.groupby(paths, lambda path: path.parent.name):
        rows = []
        for path in members:
            rows.append(row := measure_row(path, calls, timeout))
            tables.print_line([f"{group}/{path.stem}", *row.cells()])
            agreed &= not (row.pvjit.problem or row.pvjit_by_default.problem)
        tables.print_line([f"**{group}: geometric mean**", *mean_cells(rows)])
    print(f"\n{tables.DIFFERS_NOTE}")
    return agreed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="workloads (default: all)")
    parser.add_argument("--calls", type=int, default=5, help="timed calls after the first")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each process")
    parser.add_argument("--only", choices=CONTENDERS, help="print one contender's times as JSON")
    options = parser.parse_args()
    if options.calls < (0 if options.only else 1):
        parser.error("--calls must be at least 1")
    paths = options.files or sorted(WORKLOADS.glob("*/*.py"))
    if not options.only:
        return 0 if compare(paths, options.calls, options.timeout) else 1
    for path in paths:
        measuring.hand_back(CONTENDERS[options.only](load(path), options.calls))
    return 0


if __name__ == "__main__":
    sys.exit(main())
