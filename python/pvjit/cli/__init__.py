"""The `pvjit` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pvjit import _native
from pvjit.cli import bench, compile, explain
from pvjit.cli.status import CouldNotRunError, Status

COMMANDS = (bench, compile, explain)
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise CouldNotRunError(message)


def build_parser() -> argparse.ArgumentParser:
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
    for command in COMMANDS:
        command.register(commands.add_parser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        options = build_parser().parse_args(arguments)
        return int(options.run(options))
    except CouldNotRunError as error:
        print(f"pvjit: {error}", file=sys.stderr)
        return int(Status.COULD_NOT_RUN)
    except SystemExit as done:
        # From --help or --version. A C++ host needs a value, not an exception.
        return int(done.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
