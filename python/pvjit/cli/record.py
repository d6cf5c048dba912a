"""`pvjit record`."""

import argparse
import functools
from pathlib import Path
from typing import Any

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence import reports, subjects
from pvjit.evidence.database import recorder
from pvjit.evidence.workers import Lost, run_job


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "record",
        help="save real calls of a program's functions, for replay",
        description="Runs a function that needs no arguments in CPython, and saves the calls of "
        "the file's functions: arguments, result or exception, and writes.",
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--function", default="main", metavar="NAME", help="what to run (%(default)s)")
    add(
        "--out", type=Path, default=Path("calls.jsonl"), metavar="PATH", help="default: %(default)s"
    )
    for name, default, text in (
        ("--max-calls", 50, "the first so many calls of each function"),
        ("--max-bytes", 4_000_000, "skip a call whose record is larger"),
    ):
        add(name, type=shared.positive, default=default, metavar="N", help=f"{text} (%(default)s)")
    for name, kind in (("--rtol", "relative"), ("--atol", "absolute")):
        text = f"the {kind} tolerance that replay allows for floats (none)"
        add(name, type=shared.non_negative_real, default=0.0, metavar="X", help=text)
    add(
        "--timeout",
        type=shared.non_negative_real,
        default=3600,
        metavar="SECONDS",
        help="for the program (%(default)s)",
    )
    shared.add_json(parser)
    parser.set_defaults(run=run)


def notes(row: dict[str, Any], max_calls: int) -> str:
    parts = [f"skipped {count}: {why}" for why, count in row["skipped"].items()]
    if row["reached_limit"]:
        parts.append(f"skipped all after the first {max_calls} (--max-calls)")
    return "; ".join(parts) or ("" if row["recorded"] else "never called by name")


def run(options: argparse.Namespace) -> Status:
    if options.out.resolve() == options.file.resolve():
        raise CouldNotRunError(f"--out would overwrite the program, {options.file}")
    settings = recorder.Settings(
        file=options.file,
        entry=options.function,
        out=options.out,
        max_calls=options.max_calls,
        max_bytes=options.max_bytes,
        tolerance={"rtol": options.rtol, "atol": options.atol},
    )
    result = run_job(functools.partial(recorder.record, settings), timeout=options.timeout)
    if isinstance(result, CouldNotRunError):
        raise result
    report: dict[str, Any] = {"file": str(options.file), "out": str(options.out)}
    if isinstance(result, Lost):
        report |= {"recorded": None, "error": f"{result.kind}: {result.detail}", "functions": []}
        text = f"Any calls that had finished are in {options.out}"
    else:
        rows = result["functions"]
        report |= {"recorded": sum(row["recorded"] for row in rows), **result}
        cells = [(r["name"], str(r["recorded"]), notes(r, options.max_calls)) for r in rows]
        text = output.table([("Function", "Recorded", "Notes"), *cells])
        if report["recorded"]:
            text += f"\nCalls saved in {options.out}: {report['recorded']}"
    output.show(reports.to_json(report) if options.json else text)
    if report["error"]:
        raise CouldNotRunError(subjects.GROUND_TRUTH_FAILED + report["error"])
    if not report["recorded"]:
        raise CouldNotRunError("no call could be recorded")
    return Status.OK
