"""Writes reports."""

import argparse
import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from termcolor import colored

from pvjit.cli.status import CouldNotRunError

SCHEMA_VERSION = 1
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


class Json(str):
    """Text for programs, which is never coloured."""


def to_json(report: dict[str, Any]) -> Json:
    return Json(json.dumps({"schema_version": SCHEMA_VERSION, **report}, indent=2, allow_nan=False))


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise CouldNotRunError(f"cannot write {path}: {error.strerror}") from None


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


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keeps what users' code prints, from C too, out of a report on standard output."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def publish(options: argparse.Namespace, report: dict[str, Any], text: str) -> None:
    """For a command with `--json` and `--out`. It prints first, so a bad path loses nothing."""
    show(to_json(report) if options.json else text)
    write_file(options.out, to_json(report))
