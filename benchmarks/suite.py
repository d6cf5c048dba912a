"""Times pyperformance's pure-Python programs under `python` and `pvjit run`, once warm."""

import argparse
import importlib.metadata
import importlib.util
import json
import math
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tables
from measuring import environment, positive

# Those that spend their time in Python code and need no other package, with their arguments.
PROGRAMS = """
argparse subparsers; async_generators; async_tree none; barnes_hut; bpe_tokeniser; chaos;
comprehensions; coroutines; deepcopy; deltablue; fannkuch; float; generators; go; hexiom; logging;
mdp; meteor_contest; nbody; nqueens; pickle --pure-python pickle; pickle --pure-python unpickle;
pidigits; pprint; pyflate; raytrace; regex_compile; richards; richards_super; scimark;
spectral_norm; typing_runtime_protocols; unpack_sequence
"""
WORKER = Path(__file__).with_name("suite_worker.py")
ROUND_SECONDS = 0.05
QUIET_SECONDS = 1.2
QUIET_ROUNDS = 8
FEWEST_ROUNDS = 3
SLOWER = 1.05


@dataclass
class Row:
    name: str
    python_ms: float
    pvjit_ms: float
    speedup: float
    agrees: bool


class Worker:
    def __init__(self, launcher: Sequence[str], program: Sequence[str], folder: Path) -> None:
        folder.mkdir()
        self.output = folder / "output"
        reading, writing = os.pipe()
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, *launcher, WORKER, str(writing), *program],
                stdin=subprocess.PIPE,
                stdout=output,
                pass_fds=[writing],
                env=environment(str(folder), None) | {"PYTHONHASHSEED": "0"},
                bufsize=0,
            )
        os.close(writing)
        self.replies = os.fdopen(reading)

    def thread_count(self) -> int:
        return len(list(Path(f"/proc/{self.process.pid}/task").iterdir()))

    def send(self, order: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{order}\n".encode())

    def receive(self) -> Any:
        """Raises EOFError once it has ended."""
        if line := self.replies.readline():
            return json.loads(line)
        raise EOFError

    def finish(self) -> tuple[int, bytes]:
        self.replies.close()
        self.process.communicate()
        return self.process.returncode, self.output.read_bytes()


def together(workers: Sequence[Worker], order: object) -> list[Any]:
    for worker in workers:
        worker.send(order)
    return [worker.receive() for worker in workers]


def warm_up(workers: Sequence[Worker], most_seconds: float) -> int:
    """Goes on until pvjit's compiler has been idle for a while. Returns the calls for one round."""
    start = last_change = time.monotonic()
    loops, quiet_rounds = 1, 0
    while time.monotonic() < start + most_seconds and (
        time.monotonic() < last_change + QUIET_SECONDS or quiet_rounds < QUIET_ROUNDS
    ):
        if together(workers, loops)[0] < ROUND_SECONDS:
            loops *= 2
        quiet_rounds += 1
        if workers[-1].thread_count() > workers[0].thread_count():
            last_change, quiet_rounds = time.monotonic(), 0
    return loops


def measure(name: str, workers: Sequence[Worker], options: argparse.Namespace) -> Row:
    """Both get the same orders, so that a benchmark with state ends in the same one."""
    cores = os.sched_getaffinity(0)
    for worker in workers:
        os.sched_setaffinity(worker.process.pid, cores)
    loops = warm_up(workers, options.warm_up)
    # Sharing one core, they meet the same noise from the rest of the machine.
    for worker in workers:
        os.sched_setaffinity(worker.process.pid, {max(cores)})
    rounds: list[list[float]] = []
    start = time.monotonic()
    while time.monotonic() < start + options.seconds * (1 if len(rounds) >= FEWEST_ROUNDS else 4):
        rounds.append([1000 * seconds / loops for seconds in together(workers, loops)])
    python_ms, pvjit_ms = map(statistics.median, zip(*rounds, strict=True))
    speedup = statistics.median(python / pvjit for python, pvjit in rounds)
    return Row(name, python_ms, pvjit_ms, speedup, len(set(together(workers, "digest"))) == 1)


def run_program(program: Sequence[str], options: argparse.Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        launcher = ["-m", "pvjit", "run"]
        if options.reports:
            name = "-".join([Path(program[0]).parent.name, *program[1:][-1:]])
            launcher += ["--report", str(options.reports / f"{name}.json")]
        workers = [
            Worker([], program, Path(scratch, "python")),
            Worker(launcher, program, Path(scratch, "pvjit")),
        ]
        rows = []
        try:
            while True:
                name, _ = (worker.receive() for worker in workers)
                rows.append(measure(name, workers, options))
                for worker in workers:
                    worker.send("next")
        except (EOFError, BrokenPipeError):
            expected, actual = (worker.finish() for worker in workers)
    if expected != actual or expected[0] != 0:
        rows.append(Row(Path(program[0]).parent.name, math.nan, math.nan, math.nan, False))
    yield from rows


def milliseconds(value: float) -> str:
    return f"{value:.3g}" if value < 1 else tables.number(value)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these programs")
    parser.add_argument("--warm-up", type=positive, default=40, help="the most seconds for that")
    parser.add_argument("--seconds", type=positive, default=1, help="for timing each benchmark")
    parser.add_argument("--reports", type=Path, metavar="FOLDER", help="keep pvjit's reports there")
    options = parser.parse_args()
    spec = importlib.util.find_spec("pyperformance")
    if not spec or not spec.origin:
        parser.error("pyperformance is missing: pip install --group suite")
    folder = Path(spec.origin).parent / "data-files/benchmarks"
    programs = [each.split() for each in PROGRAMS.split(";")]
    if unknown := set(options.names) - {name for name, *_ in programs}:
        parser.error(f"no such program: {', '.join(sorted(unknown))}")

    tables.print_heading(
        f"{tables.processor()}, {os.cpu_count()} cores. CPython {platform.python_version()}, "
        f"pyperformance {importlib.metadata.version('pyperformance')}.",
        ["Benchmark", "`python`, ms", "`pvjit run`, ms", "Speed-up"],
    )
    rows = []
    for name, *arguments in programs:
        if options.names and name not in options.names:
            continue
        for row in run_program([f"{folder}/bm_{name}/run_benchmark.py", *arguments], options):
            rows.append(row)
            figures = [*map(milliseconds, (row.python_ms, row.pvjit_ms)), tables.ratio(row.speedup)]
            tables.print_line(
                [row.name, *(figures if row.agrees else ["", "", "differs or failed"])]
            )
    if speedups := [row.speedup for row in rows if row.agrees]:
        mean = tables.ratio(statistics.geometric_mean(speedups))
        tables.print_line(["**Geometric mean**", "", "", f"**{mean}**"])
    slower = [row.name for row in rows if row.speedup * SLOWER < 1]
    print(f"\nMore than 5% slower: {', '.join(slower) or 'none'}.")
    return int(not all(row.agrees for row in rows))


if __name__ == "__main__":
    sys.exit(main())
