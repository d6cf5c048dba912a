"""Arguments that several commands share."""

import argparse
import math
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--args",
        metavar="EXPR",
        help="its arguments, as Python in the file's namespace: '10, np.ones(3)' or 'inputs()'",
    )


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--function", metavar="NAME", help="only this function or Class.method")
    add_arguments(parser)
    parser.add_argument("--no-run", action="store_true", help="compile only, and call nothing")
    add_fault(parser)


def non_negative_real(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 up")


def add_workers(parser: argparse.ArgumentParser, timeout: float, of_what: str) -> None:
    parser.add_argument("--workers", type=positive, metavar="N", help="default: all cores")
    parser.add_argument(
        "--timeout",
        type=non_negative_real,
        default=timeout,
        metavar="SECONDS",
        help=f"for {of_what} (%(default)s)",
    )


def add_report(parser: argparse.ArgumentParser, command: str) -> None:
    add_json(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(f".cache/{command}.json"),
        metavar="PATH",
        help="where to write the JSON report (%(default)s)",
    )
