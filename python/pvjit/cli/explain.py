"""`pvjit explain`."""

import argparse
from pathlib import Path

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.examine import examine_file
from pvjit.cli.status import Status
from pvjit.evidence import reports
from pvjit.pages import markup, source


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "explain",
        help="show guards, types and what stayed slow, by source line",
        description="Explains how each function of a file is compiled. Like `compile`, it runs "
        "those that need no arguments where they can change nothing outside their process, and "
        "RUNS one that is named with --function or --args for real.",
    )
    shared.add_selection(parser)
    parser.add_argument("--html", type=Path, metavar="PATH", help="also write it as a web page")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> Status:
    # A call of a Numba function is among the things to be explained.
    functions = examine_file(options, keeps_numba=True)
    output.show("\n".join(each.explanation + each.advice for each in functions).rstrip())
    if options.html:
        sections = (source.section(each.explanation, each.advice) for each in functions)
        page = markup.page(str(options.file), source.STYLE, *sections)
        reports.write_file(options.html, page)
    mismatched = output.report_mismatches([each.record for each in functions])
    return Status.MISMATCH if mismatched else Status.OK
