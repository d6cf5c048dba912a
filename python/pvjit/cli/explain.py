"""`pvjit explain`."""

import argparse
import html
from pathlib import Path

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.examine import examine_file
from pvjit.cli.status import Status


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "explain",
        help="show guards, types and what stayed slow, by source line",
        description="Explains how each function of a file is compiled. Warning: like `compile`, "
        "this RUNS every function that needs no arguments, and the one given --args.",
    )
    shared.add_selection(parser)
    parser.add_argument("--html", type=Path, metavar="PATH", help="also write it as a web page")
    parser.set_defaults(run=run)


def page(title: str, sections: list[str]) -> str:
    body = "\n<hr>\n".join(f"<pre>{html.escape(section)}</pre>" for section in sections)
    heading = html.escape(title)
    head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{heading}</title>'
    return f"{head}\n<h1>{heading}</h1>\n{body}"


def run(options: argparse.Namespace) -> Status:
    functions = examine_file(options)
    sections = [each.explanation for each in functions]
    output.show("\n".join(sections).rstrip())
    if options.html:
        output.write_file(options.html, page(str(options.file), sections))
    mismatched = output.report_mismatches([each.record for each in functions])
    return Status.MISMATCH if mismatched else Status.OK
