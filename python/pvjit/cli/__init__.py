"""The `pvjit` command."""

import argparse
import importlib
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from pvjit import _native
from pvjit.cli.status import CouldNotRunError, Status

# Each is a module of this package, and has these examples in its help.
COMMANDS = {
    "bench": ("kernels.py", "kernels.py --function simulate --runs 20 --html times.html"),
    "compile": ("kernels.py --no-run", "kernels.py --function area --args '2.0, 3' --emit asm"),
    "explain": ("kernels.py", "kernels.py --function area --args '2.0, 3' --html area.html"),
    "run": ("script.py --its-own-option", "--report report.json -m package.module"),
    "parity": ("indicators/ --size 500", "indicators/ --scheduler tcp://scheduler:8786"),
    "record": ("program.py --out calls.jsonl",),
    "replay": ("calls.jsonl", "--tier full"),
    "scan": ("kernels.py", "kernels.py --function area --candidate fast_kernels:area --save"),
    "score": ("--bug-manifest manifest.toml --check",),
    "fuzz": ("--seed 0 --programs 1000", "--kind nests,arrays --threads 4"),
    "cache": ("info", "clear"),
}
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise CouldNotRunError(message)


def examples(lines: Iterable[str]) -> str:
    return "examples:\n" + "\n".join(f"  pvjit {line}" for line in lines)


def build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    info = _native.build_info()
    python = ".".join(map(str, sys.version_info[:3]))
    parser = Parser(
        prog="pvjit",
        description="Native speed, with exactly CPython's behaviour.",
        epilog=examples(f"{name} {COMMANDS[name][0]}" for name in ("bench", "explain", "run")),
    )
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
    # Import only the command that is needed, so that `bench` does not wait for Hypothesis.
    chosen = list(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)
    if "missing" in info:
        if len(chosen) == 1 and chosen != ["run"]:
            raise CouldNotRunError(info["missing"])
        chosen = ["run"]
    for command in chosen:
        importlib.import_module(f"{__name__}.{command}").register(commands.add_parser)
        own = commands.choices[command]
        own.formatter_class = argparse.RawDescriptionHelpFormatter
        own.description = textwrap.fill(own.description or "", 78)
        own.epilog = examples(f"{command} {line}" for line in COMMANDS[command])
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
        if refusal := _native.build_info().get("cpu_refusal"):
            raise CouldNotRunError(refusal)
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
