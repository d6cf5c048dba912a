"""`pvjit compile`."""

import argparse
import sys
from pathlib import Path

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.examine import NEEDS_ARGUMENTS, Examined, examine_file
from pvjit.cli.status import Status
from pvjit.evidence import reports


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "compile",
        help="compile a file's functions, and validate them against CPython",
        description="Compiles each function of a file, and validates those that need no arguments "
        "by running them where they can change nothing outside their process. One that is named "
        "with --function or --args RUNS for real, several times. --no-run calls none.",
    )
    shared.add_selection(parser)
    shared.add_json(parser)
    parser.add_argument("--report", type=Path, metavar="PATH", help="also write the JSON there")
    parser.add_argument(
        "--fail-on-fallback",
        action="store_true",
        help="exit 2 if a function fell back, is partly compiled or needs arguments",
    )
    parser.add_argument("--emit", choices=["py", "mlir", "llvm", "asm"], help="print the code")
    parser.set_defaults(run=run)


def shortfall(examined: Examined) -> str | None:
    record = examined.record
    if record["status"] != "COMPILED_FULL" or record["fallback_used"]:
        return str(record["compile_fallback_reason"] or record["reason"])
    return NEEDS_ARGUMENTS if examined.needs_arguments else None


def rows(functions: list[Examined]) -> list[list[str]]:
    columns = ("name", "status", "cpython_oracle_status", "claim_tier", "reason")
    header = ["Function", "Status", "Oracle", "Claim", "Reason"]
    return [header, *([each.record[key] or "" for key in columns] for each in functions)]


def run(options: argparse.Namespace) -> Status:
    functions = examine_file(options)
    records = [each.record for each in functions]
    report: dict[str, object] = {"file": str(options.file), "functions": records}
    if options.emit:
        report["emitted"] = {each.record["name"]: each.listing for each in functions}
    if options.json:
        output.show(reports.to_json(report))
    else:
        output.show("".join(each.listing for each in functions) + output.table(rows(functions)))
    if options.report:
        reports.write_file(options.report, reports.to_json(report))

    if output.report_mismatches(records):
        return Status.MISMATCH
    short = [each for each in functions if options.fail_on_fallback and shortfall(each)]
    for each in short:
        print(f"{each.record['name']}(): {shortfall(each)}", file=sys.stderr)
    return Status.FALLBACK if short else Status.OK
