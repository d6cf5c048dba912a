"""`pvjit run`.

It becomes `python FILE ARGS`, with pvjit's own `sitecustomize` first on the path. So the
interpreter starts, reports and ends the program itself, and none of that has to be imitated.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pvjit import _native
from pvjit.cli import options as shared
from pvjit.cli.status import CouldNotRunError
from pvjit.evidence import reports

STARTUP = Path(__file__).parents[1] / "_startup"
# The members of sys.flags that count how often an option was given.
FLAGS = {
    "bytes_warning": "b",
    "dont_write_bytecode": "B",
    "interactive": "i",
    "optimize": "O",
    "safe_path": "P",
    "quiet": "q",
    "no_user_site": "s",
    "verbose": "v",
}


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "run",
        help="run a program unchanged, and compile what turns out hot",
        usage="%(prog)s [-h] [--report PATH] (FILE | -m MODULE) [ARGS ...]",
        description="Runs a program as `python` would, and compiles the functions and loops that "
        "turn out hot. All that follows FILE or MODULE belongs to the program.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--report",
        type=Path,
        metavar="PATH",
        help="write there what was compiled and what stayed slow: as JSON, or to .html as a page",
    )
    program = parser.add_mutually_exclusive_group(required=True)
    program.add_argument("-m", dest="module", metavar="MODULE", help="run a module")
    program.add_argument("file", nargs="?", metavar="FILE", help="a script, folder or zip file")
    parser.set_defaults(run=run)


def count_own(arguments: Sequence[str]) -> int:
    """How many arguments are pvjit's. argparse would take some of the program's for its own."""
    for index, argument in enumerate(arguments):
        before = arguments[index - 1] if index else ""
        is_option = argument.startswith("-") and argument != "-"
        if before in ("-m", "--") or (argument.startswith("-m") and argument != "-m"):
            return index + 1
        if not is_option and before != "--report":
            return index + 1
    return len(arguments)


def interpreter_options() -> list[str]:
    """This interpreter's options, except -E and -I, which would hide the start-up module."""
    options = [
        f"-{letter}" for name, letter in FLAGS.items() for _ in range(getattr(sys.flags, name))
    ]
    options += ["-u"] if getattr(sys.stdout, "write_through", False) else []
    options += [f"-W{each}" for each in sys.warnoptions]
    for name, value in sys._xoptions.items():
        options.append(f"-X{name}" if value is True else f"-X{name}={value}")
    return options


def is_page(report: Path) -> bool:
    return report.suffix.lower() in (".html", ".htm")


def environment(report: Path | None) -> dict[str, str]:
    """The new interpreter's environment. The start-up module restores the original."""
    changed = dict(os.environ)
    if sys.flags.ignore_environment:
        changed = {name: value for name, value in changed.items() if not name.startswith("PYTHON")}
    path = [str(STARTUP), changed.get("PYTHONPATH")]
    changed["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    # In the C locale Python sets LC_CTYPE at start-up, which would turn UTF-8 mode off in the new
    # interpreter.
    changed["PYTHONUTF8"] = str(sys.flags.utf8_mode)
    for name in os.environ.keys() | changed.keys():
        if name not in os.environ:
            changed[f"PVJIT_RUN_UNSET_{name}"] = ""
        elif changed.get(name) != os.environ[name]:
            changed[f"PVJIT_RUN_SET_{name}"] = os.environ[name]
    changed["PVJIT_RUN_NATIVE"] = _native.__file__
    if report:
        changed["PVJIT_RUN_REPORT"] = str(report.absolute())
        if is_page(report):
            changed["PVJIT_RUN_AS_PAGE"] = ""
    return changed


def check_readable(file: str) -> None:
    if file == "-":
        return
    try:
        Path(file).stat()
    except OSError as error:
        raise CouldNotRunError(f"cannot read {file}: {error.strerror}") from None
    # Opening it would use up a named pipe.
    if not os.access(file, os.R_OK):
        raise CouldNotRunError(f"cannot read {file}: Permission denied")


def start_report(options: argparse.Namespace) -> str:
    """Writes a placeholder report, which remains if the program is killed. This also finds a bad
    path before the program runs."""
    path = options.report
    if (
        options.file
        and path.exists()
        and Path(options.file).exists()
        and path.samefile(options.file)
    ):
        raise CouldNotRunError(f"the report would overwrite {options.file}")
    report = {"file": options.file, "module": options.module, "complete": False, "functions": []}
    text = reports.to_json(report)
    # Imported late, since each run of a program waits for this module.
    from pvjit._run_page import page

    # A pipe or a terminal cannot be overwritten, so it gets only the final report.
    if path.is_file() or path.is_dir() or not path.exists():
        reports.write_file(path, page(report, []) if is_page(path) else text)
    return text


def run(options: argparse.Namespace) -> NoReturn:
    if sys.flags.no_site or os.pathsep in str(STARTUP):
        raise CouldNotRunError(f"run needs the site module, and no {os.pathsep!r} in {STARTUP}")
    if options.module is not None:
        program = ["-m", options.module]
    else:
        check_readable(options.file)
        needs_marker = options.file.startswith("-") and options.file != "-"
        program = ["--", options.file] if needs_marker else [options.file]
    variables = environment(options.report)
    if missing := _native.build_info().get("missing"):
        print(f"pvjit: {missing}, so the program runs in the interpreter", file=sys.stderr)
        variables = dict(os.environ)
    if options.report:
        variables["PVJIT_RUN_EMPTY_REPORT"] = start_report(options)
    command = [sys.executable, *interpreter_options(), *program, *options.program_arguments]
    try:
        os.execve(sys.executable, command, variables)
    except OSError as error:
        raise CouldNotRunError(f"cannot start {sys.executable}: {error.strerror}") from None
