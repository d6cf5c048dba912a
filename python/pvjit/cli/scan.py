"""`pvjit scan`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence import reports
from pvjit.evidence.scan import regression
from pvjit.evidence.scan.progress import Budget
from pvjit.evidence.scan.tuning import DEFAULT_TIMEOUT

CANDIDATE_MISMATCH = "Oracle mismatch: the candidate's result differs from CPython"


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "scan",
        help="look for inputs on which compiled code differs from CPython",
        description="Generates inputs from annotations, doctests and recorded calls, and runs "
        "each in CPython and compiled. This calls the file's functions many times with arbitrary "
        "arguments: use --function to leave out any that have outside effects.",
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--function",
        action="append",
        default=[],
        metavar="NAME",
        help="only this function or Class.method; may be repeated",
    )
    parser.add_argument(
        "--candidate",
        metavar="MODULE:NAME",
        help="check this fast version of --function instead of pvjit's",
    )
    parser.add_argument("--calls", type=Path, metavar="PATH", help="calls from `pvjit record`")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--examples",
        type=shared.positive,
        default=300,
        metavar="N",
        help="inputs to generate for each function (%(default)s)",
    )
    parser.add_argument(
        "--time-limit",
        type=shared.non_negative_real,
        default=30.0,
        metavar="SECONDS",
        help="for the search of each function, and again for shrinking (%(default)s)",
    )
    parser.add_argument(
        "--save",
        type=Path,
        nargs="?",
        const=Path("test_pvjit_scan.py"),
        metavar="PATH",
        help="write the differences as pytest tests (%(const)s)",
    )
    shared.add_workers(parser, DEFAULT_TIMEOUT, "one call, with its compilation")
    shared.add_fault(parser)
    shared.add_report(parser, "scan")
    parser.set_defaults(run=run)


def check(options: argparse.Namespace) -> None:
    if options.candidate is not None and len(options.function) != 1:
        raise CouldNotRunError("--candidate needs one --function to compare it with")
    if options.candidate == "":
        raise CouldNotRunError("a candidate is written MODULE:NAME, not ''")
    if options.candidate and options.inject_fault:
        raise CouldNotRunError("--inject-fault changes pvjit's code, which --candidate replaces")
    if not options.timeout or not options.time_limit:
        raise CouldNotRunError("--timeout and --time-limit must be more than 0")
    if options.save and not regression.may_replace(options.save):
        raise CouldNotRunError(f"--save will not replace {options.save}, which no scan wrote")


def text(report: dict[str, Any]) -> str:
    rows = [("Function", "Status", "Inputs", "Native", "Discarded", "")]
    details = []
    for row in report["functions"]:
        native = "-" if row["native_inputs"] is None else str(row["native_inputs"])
        discarded = str(sum(row["discarded"].values()))
        remark = "time limit reached" if row["time_limit_reached"] else ""
        rows.append((row["name"], row["status"], str(row["inputs"]), native, discarded, remark))
        if row["witness"]:
            call = f"{row['name']}({row['witness']['text']})"
            details.append("\n  ".join([call, *row["witness"]["layout"], row["reason"]]))
        elif row["reason"]:
            details.append(f"{row['name']}: {row['reason']}")
    summary = f"{report['inputs']} inputs compared"
    if report["native_inputs"] is not None:
        summary += f", {report['native_inputs']} of them ran natively"
    lines = [f"{summary} (seed {report['seed']})."]
    if report["no_inputs"]:
        lines.append(f"No inputs for: {', '.join(report['no_inputs'])}")
    lines += [f"Note: {note}" for note in report["notes"]]
    if report["saved"]:
        lines.append(f"Saved as tests in {report['saved']}")
    return "\n\n".join([output.table(rows), *details, "\n".join(lines)])


def run(options: argparse.Namespace) -> Status:
    # Hypothesis is slow to import, and `pvjit --help` has no use for it.
    from pvjit.evidence.scan import scanner

    check(options)
    budget = Budget(options.seed, options.examples, options.time_limit, options.timeout)
    report = scanner.scan(
        scanner.Request(
            options.file,
            options.function,
            options.calls,
            options.inject_fault,
            options.candidate,
            budget,
            options.workers,
        )
    )
    tests = regression.source(report, options.save) if options.save else None
    report["saved"] = str(options.save) if tests else None
    output.publish(options, report, text(report))
    if tests:
        reports.write_file(options.save, tests)
    headline = CANDIDATE_MISMATCH if options.candidate else output.MISMATCH
    for row in report["functions"]:
        if row["confirmed"]:
            print(f"{headline} in {row['name']}(): {row['reason']}", file=sys.stderr)
    if report["failing"]:
        return Status.MISMATCH
    if len(report["no_inputs"]) == len(report["functions"]):
        raise CouldNotRunError(f"could make inputs for no function in {options.file}")
    return Status.OK
