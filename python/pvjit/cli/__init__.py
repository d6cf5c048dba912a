"""The `pvjit` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pvjit import _native
from pvjit.cli.status import CouldNotRunError, Status

# Each is a module of this package.
COMMANDS = (
    "bench",
    "compile",
    "explain",
    "run",
    "parity",
    "record",
    "replay",
    "scan",
    "score",
    "fuzz",
    "cache",
)
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise CouldNotRunError(message)


def build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    info = _native.build_info()
    python = ".".join(map(str, sys.version_info[:3]))
    parser = Parser(prog="pvjit", description="Native speed, with exactly CPython's behaviour.")
    parser.add_argument(
        "--version",
        action="version",
        version=f"pvjit {info['version']} (LLVM {info['llvm']}, Python {python}, {info['cpu']})",
    )
    parser.add_argument(
        "--cmake-dir",
        action="version",
        version=str(Path(_native.__file__).parent / "lib/cmake/pvjit").replace("%", "%%"),
        help="print the folder of the CMake package and exit",
    )
    # The default formatter would fold a long path.
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    # Importing them all would make `bench` wait for Hypothesis.
    for command in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        importlib.import_module(f"{__name__}.{command}").register(commands.add_parser)
    return parser


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    own = len(arguments)
    if arguments and arguments[0] == "run":
        own = 1 + importlib.import_module(f"{__name__}.run").count_own(arguments[1:])
    rest = argparse.Namespace(program_arguments=arguments[own:])
    return build_parser(arguments).parse_args(arguments[:own], rest)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = parse(arguments)
        return int(options.run(options))
    except CouldNotRunError as error:
        print(f"pvjit: {error}", file=sys.stderr)
        return int(Status.COULD_NOT_RUN)
    except SystemExit as done:
        # From --help or --version. A C++ host needs a value, not an exception.
        return int(done.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
