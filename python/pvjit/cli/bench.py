"""`pvjit bench`."""

import argparse
import json
import statistics
import textwrap
from pathlib import Path
from typing import Any

import pvjit
from pvjit import _native
from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence import reports, subjects
from pvjit.pages import markup, timings

# The first run compiles, and the second may recompile with the first one's type feedback. There are
# more if one of the timed runs compiles too.
WARM_UP_RUNS = 2
MOST_WARM_UP_RUNS = 256
LONGEST_GROUND_TRUTH = 2000


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "bench",
        help="check a function against CPython, and only then time both",
        description="Runs a function in CPython for the ground truth, "
        "checks the compiled run against it, and only then times both. Every timed run is "
        "checked too.",
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--function", default="main", metavar="NAME", help="default: %(default)s")
    shared.add_arguments(parser)
    parser.add_argument(
        "--runs", type=shared.positive, default=5, metavar="N", help="timed runs (%(default)s)"
    )
    parser.add_argument(
        "--html", type=Path, metavar="PATH", help="also chart the runs as a web page"
    )
    shared.add_json(parser)
    shared.add_fault(parser)
    parser.set_defaults(run=run)


def run_checked(jitted: Any, arguments: tuple[Any, ...], runs: int) -> "_native.IsolatedRun":
    run = _native.run_isolated(jitted, arguments, runs, timed=True)
    if run["ground_truth_error"] or not run["cpython_ms"]:
        cause = run["ground_truth_error"] or run["record"]["reason"]
        raise CouldNotRunError(f"{subjects.GROUND_TRUTH_FAILED}{cause}")
    return run


def ground_truth(run: "_native.IsolatedRun") -> object:
    exact = run["ground_truth_json"]
    if exact and len(exact) <= LONGEST_GROUND_TRUTH:
        return json.loads(exact)
    return (run["ground_truth"] or "")[:LONGEST_GROUND_TRUTH]


def measure(options: argparse.Namespace) -> dict[str, Any]:
    module = subjects.load(options.file)
    function = subjects.find_function(module, options.function)
    arguments = (
        () if options.args is None else subjects.evaluate_arguments(module, function, options.args)
    )
    if problem := subjects.binding_error(function, arguments):
        cause = f"{options.function}() requires arguments ({problem})"
        raise CouldNotRunError(f"{subjects.GROUND_TRUTH_FAILED}{cause}; give them with --args")
    jitted = pvjit.jit(function, cache=False, inject_fault=options.inject_fault)
    run, warm_up = run_checked(jitted, arguments, 1), WARM_UP_RUNS
    while run["record"]["correctness"]["correct"]:
        run = run_checked(jitted, arguments, warm_up + options.runs)
        if run["warm_up_runs"] <= warm_up or warm_up >= MOST_WARM_UP_RUNS:
            break
        warm_up = 2 * run["warm_up_runs"]
    record = run["record"]
    cpython_runs = run["cpython_ms"][warm_up:] if record["correctness"]["correct"] else []
    native_runs = run["native_ms"][warm_up:] if record["public_claim_allowed"] else []
    cpython_ms, native_ms = (
        statistics.median(runs) if runs else None for runs in (cpython_runs, native_runs)
    )
    return {
        "file": str(options.file),
        "target": options.function,
        "correct": record["correctness"]["correct"],
        "ground_truth": ground_truth(run),
        "runs": options.runs,
        "cpython_ms": cpython_ms,
        "native_ms": native_ms,
        "first_call_ms": run["native_ms"][0] if native_runs else None,
        "warm_up_runs": warm_up,
        "speedup": cpython_ms / native_ms if cpython_ms and native_ms else None,
        "cpython_runs_ms": cpython_runs,
        "native_runs_ms": native_runs,
        "functions": [record],
    }


def rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    (record,) = report["functions"]
    lines = [
        ("Function:", f"{report['target']} in {report['file']}"),
        ("Ground truth:", textwrap.shorten(str(report["ground_truth"]), 80, placeholder=" ...")),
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
        ("Native:", f"{report['native_ms']:.3f} ms (first call {report['first_call_ms']:.1f} ms)"),
        ("Speed-up:", f"{report['speedup']:.2f}x"),
    ]


def page(report: dict[str, Any]) -> str:
    content = [timings.facts(rows(report))]
    if report["speedup"] is not None:
        sides = {"CPython": report["cpython_runs_ms"], "Native": report["native_runs_ms"]}
        content.append(timings.chart(sides))
    return markup.page(f"{report['target']} in {report['file']}", timings.STYLE, *content)


def run(options: argparse.Namespace) -> Status:
    report = measure(options)
    output.show(reports.to_json(report) if options.json else output.table(rows(report)))
    if options.html:
        reports.write_file(options.html, page(report))
    return Status.MISMATCH if output.report_mismatches(report["functions"]) else Status.OK
