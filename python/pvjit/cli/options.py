"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from pvjit import _native

AddParser = Callable[..., argparse.ArgumentParser]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_fault(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--inject-fault",
        choices=_native.build_info()["faults"],
        metavar="NAME",
        help="plant a known miscompile, to see the oracle catch it: %(choices)s",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--function", metavar="NAME", help="only this function or Class.method")
    parser.add_argument(
        "--args",
        metavar="EXPR",
        help="its arguments, as Python in the file's namespace: '10, np.ones(3)' or 'inputs()'",
    )
    parser.add_argument("--no-run", action="store_true", help="compile only, and call nothing")
    add_fault(parser)
