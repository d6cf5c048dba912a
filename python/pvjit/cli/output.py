"""Prints reports to the terminal."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any

from termcolor import colored

from pvjit.evidence.reports import Json, to_json, write_file

MISMATCH = "Oracle mismatch: compiled result differs from CPython"
COLOURS = {
    "COMPILED_FULL": "green",
    "COMPILED_PARTIAL": "yellow",
    "COMPATIBILITY_EXECUTED": "yellow",
    "FAILED": "red",
    "# stayed slow": "yellow",
    "# exited": "red",
    "# not compiled": "red",
}


def show(text: str) -> None:
    """Prints users' names and source even where the terminal cannot encode them."""
    if not isinstance(text, Json):
        text = re.sub("|".join(COLOURS), lambda found: colored(found[0], COLOURS[found[0]]), text)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def report_mismatches(records: Sequence[dict[str, Any]]) -> bool:
    failed = [record for record in records if record["status"] == "FAILED"]
    for record in failed:
        where = record["correctness"]["first_difference"]
        print(f"{MISMATCH} in {record['name']}(): {where}", file=sys.stderr)
    return bool(failed)


def publish(options: argparse.Namespace, report: dict[str, Any], text: str) -> None:
    """For a command with `--json` and `--out`. It prints first, so a bad path loses nothing."""
    show(to_json(report) if options.json else text)
    write_file(options.out, to_json(report))
