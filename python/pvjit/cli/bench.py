"""`pvjit bench`."""

import argparse
import statistics
import textwrap
from pathlib import Path
from typing import Any

import pvjit
from pvjit import _native
from pvjit.cli import options as shared
from pvjit.cli import output, subjects
from pvjit.cli.status import CouldNotRunError, Status

# The first run compiles, and the second compiles again with what the first one learned.
WARM_UP_RUNS = 2
LONGEST_GROUND_TRUTH = 2000


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "bench",
        help="check a function against CPython, and only then time both",
        description="Runs a function that needs no arguments in CPython for the ground truth, "
        "checks the compiled run against it, and only then times both. Every timed run is "
        "checked too.",
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--function", default="main", metavar="NAME", help="default: %(default)s")
    parser.add_argument(
        "--runs", type=shared.positive, default=5, metavar="N", help="timed runs (%(default)s)"
    )
    shared.add_json(parser)
    shared.add_fault(parser)
    parser.set_defaults(run=run)


def run_checked(jitted: "pvjit.JitFunction[..., Any]", runs: int) -> "_native.Trial":
    trial = _native.run_isolated(jitted, (), runs)
    if trial["ground_truth_error"]:
        raise CouldNotRunError(subjects.GROUND_TRUTH_FAILED + trial["ground_truth_error"])
    return trial


def measure(options: argparse.Namespace) -> dict[str, Any]:
    function = subjects.find_function(subjects.load(options.file), options.function)
    if problem := subjects.binding_error(function, ()):
        cause = f"{options.function}() requires arguments ({problem})"
        raise CouldNotRunError(f"{subjects.GROUND_TRUTH_FAILED}{cause}; bench passes none")
    jitted = pvjit.jit(function, cache=False, inject_fault=options.inject_fault)
    trial = run_checked(jitted, 1)
    times: dict[str, float | None] = dict.fromkeys(("cpython_ms", "native_ms", "speedup"))
    if trial["record"]["correctness"]["correct"]:
        trial = run_checked(jitted, WARM_UP_RUNS + options.runs)
    record = trial["record"]
    if record["correctness"]["correct"]:
        times["cpython_ms"] = cpython_ms = statistics.median(trial["cpython_ms"][WARM_UP_RUNS:])
        if record["public_claim_allowed"]:
            times["native_ms"] = native_ms = statistics.median(trial["native_ms"][WARM_UP_RUNS:])
            times["speedup"] = cpython_ms / native_ms
    return {
        "file": str(options.file),
        "target": options.function,
        "correct": record["correctness"]["correct"],
        "ground_truth": (trial["ground_truth"] or "")[:LONGEST_GROUND_TRUTH],
        "runs": options.runs,
        **times,
        "functions": [record],
    }


def rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    (record,) = report["functions"]
    lines = [
        ("Function:", f"{report['target']} in {report['file']}"),
        ("Ground truth:", textwrap.shorten(report["ground_truth"], 80, placeholder=" ...")),
        ("Status:", record["status"]),
        ("Oracle:", record["cpython_oracle_status"]),
    ]
    if report["speedup"] is None:
        why = record["compile_fallback_reason"] or record["reason"]
        return [*lines, ("No claim:", str(why))]
    return [
        *lines,
        ("Compile time:", f"{record['compile_time_ms']:.0f} ms"),
        ("CPython:", f"{report['cpython_ms']:.3f} ms (median of {report['runs']})"),
        ("Native:", f"{report['native_ms']:.3f} ms"),
        ("Speed-up:", f"{report['speedup']:.2f}x"),
    ]


def run(options: argparse.Namespace) -> Status:
    report = measure(options)
    output.show(output.to_json(report) if options.json else output.table(rows(report)))
    return Status.MISMATCH if output.report_mismatches(report["functions"]) else Status.OK
