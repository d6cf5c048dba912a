"""Prints results as Markdown."""

import importlib.metadata
import math
import os
import platform
from collections.abc import Sequence
from pathlib import Path

from measuring import RIVALS, Outcome

DIFFERS = "†"
DIFFERS_NOTE = f"{DIFFERS} The result is not CPython's."


def processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def print_machine() -> None:
    versions = ", ".join(
        f"{name} {importlib.metadata.version(name)}" for name in ["NumPy", *RIVALS]
    )
    print(
        f"{processor()}, {os.cpu_count()} cores. CPython {platform.python_version()}, {versions}."
    )


def print_line(line: Sequence[str]) -> None:
    print("| " + " | ".join(line) + " |", flush=True)


def print_heading(caption: str, heading: Sequence[str]) -> None:
    print(f"\n{caption}\n")
    print_line(heading)
    print_line(["---"] + ["---:"] * (len(heading) - 1))


def number(value: float) -> str:
    """To three figures or more. NaN stands for what was not measured."""
    return (
        "" if math.isnan(value) else f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
    )


def ratio(value: float) -> str:
    return "" if math.isnan(value) else f"{number(value)}x"


def best_time(outcome: Outcome, truth: Outcome) -> str:
    mark = f" {DIFFERS}" if outcome.digest and truth.digest not in ("", outcome.digest) else ""
    return outcome.problem or number(outcome.best_ms) + mark
