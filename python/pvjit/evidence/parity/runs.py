"""One side of one subject, in a worker."""

import dataclasses
import doctest
import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import pvjit
from pvjit import _native
from pvjit.evidence import kernels, subjects
from pvjit.evidence.errors import CouldNotRunError
from pvjit.evidence.program_state import ProgramState, seed_random_numbers

# So many that no call falls back for want of a version.
VERSIONS = 256


@dataclasses.dataclass(frozen=True)
class Subject:
    path: Path
    function: str
    doctests: bool
    size: int | None
    fault: str | None


@dataclasses.dataclass
class Run:
    snapshot: bytes = b""
    milliseconds: float = 0.0
    # The variables of the subject's modules afterwards, and those that the run changed.
    state: ProgramState | None = None
    changed: list[str] = dataclasses.field(default_factory=list)
    # The exception that ended it, and whether the file declares that one.
    error: str | None = None
    is_expected: bool = False
    # Why it did not start. If `is_absent`, the file simply has nothing to run.
    obstacle: str | None = None
    is_absent: bool = False
    # For the compiled side: why no native code ran, and what did not.
    not_native: str | None = None
    partial: list[str] = dataclasses.field(default_factory=list)


class Transcriber(doctest.DocTestRunner):
    """Keeps what each example gave, whatever its docstring says that it should."""

    def __init__(self) -> None:
        super().__init__(verbose=False)
        self.transcript: list[str] = []

    def report_success(self, out: Any, test: Any, example: doctest.Example, got: str) -> None:
        self.transcript.append(example.source + got.split("Traceback (most recent")[0])
        if example.exc_msg is not None:
            self.transcript.append(got.splitlines()[-1])

    report_failure = report_success

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        self.transcript.append(example.source + subjects.describe(exc_info[1]))


def run_doctests(module: ModuleType, tests: list[doctest.DocTest]) -> dict[str, list[str]]:
    transcripts = {}
    for test in tests:
        test.globs = dict(vars(module))
        runner = Transcriber()
        runner.run(test)
        transcripts[test.name] = runner.transcript
    return transcripts


def replace_functions(module: ModuleType, wrap: Callable[[Any], Any]) -> None:
    for label, function in list(subjects.functions_in(module)):
        class_name, _, name = label.rpartition(".")
        owner = getattr(module, class_name) if class_name else module
        old = vars(owner)[name]
        if kernels.function_of(old):
            continue
        keeps_kind = isinstance(old, staticmethod | classmethod)
        setattr(owner, name, type(old)(wrap(function)) if keeps_kind else wrap(function))


def arguments_for(function: Any, size: int | None) -> tuple[int, ...]:
    takes_size = size is not None and not subjects.binding_error(function, (size,))
    return (size,) if size is not None and takes_size else ()


def is_declared(declared: object, error: BaseException) -> bool:
    if inspect.isclass(declared) or isinstance(declared, tuple):
        return isinstance(error, declared)
    return declared in {kind.__name__ for kind in type(error).__mro__}


def note_native_code(run: Run, jitted: list[Any]) -> None:
    called = [f for f in jitted if f.stats()["native_calls"] or f.stats()["fallback_calls"]]
    records = [function.report() for function in called]
    fallbacks = [
        f"{r['name']}(): {r['compile_fallback_reason']}" for r in records if r["fallback_used"]
    ]
    if not any(function.stats()["native_calls"] for function in called):
        run.not_native = "; ".join(fallbacks) or "no function of the file was called"
    partial = [r for r in records if r["status"] == "COMPILED_PARTIAL"]
    run.partial = fallbacks + [f"{r['name']}(): {r['reason']}" for r in partial]


def run_side(subject: Subject, compiled: bool) -> Run:
    jitted: list[Any] = []

    def wrap(function: Any) -> Any:
        options: Any = {
            "cache": False,
            "max_specializations": VERSIONS,
            "inject_fault": subject.fault,
        }
        jitted.append(pvjit.jit(function, **options) if compiled else function)
        return jitted[-1]

    try:
        seed_random_numbers()
        module = subjects.load(subject.path)
        if subject.doctests:
            tests = [test for test in doctest.DocTestFinder().find(module) if test.examples]
            if not tests:
                return Run(obstacle="it has no doctests", is_absent=True)
            replace_functions(module, wrap)
            before = ProgramState(module)
            seen = _native.observe(
                lambda: run_doctests(module, tests), (), interpreted=not compiled
            )
        else:
            if not hasattr(module, subject.function.partition(".")[0]):
                return Run(obstacle=f"it has no {subject.function}()", is_absent=True)
            function = subjects.find_function(module, subject.function)
            arguments = arguments_for(function, subject.size)
            if problem := subjects.binding_error(function, arguments):
                return Run(obstacle=f"{subject.function}() requires arguments ({problem})")
            before = ProgramState(module)
            seen = _native.observe(wrap(function), arguments, interpreted=not compiled)
    except CouldNotRunError as error:
        return Run(obstacle=str(error))

    declared = getattr(module, "EXPECTED_ERROR", None)
    after = ProgramState(module)
    run = Run(seen["snapshot"], seen["milliseconds"], after, after.changes_since(before))
    if (raised := seen["exception"]) is not None:
        run.error, run.is_expected = subjects.describe(raised), is_declared(declared, raised)
    if compiled:
        note_native_code(run, jitted)
    return run
