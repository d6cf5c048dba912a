"""What `compile` and `explain` share: compiles a file's functions and validates those it can."""

import argparse
import dataclasses
from types import FunctionType
from typing import Any

import pvjit
from pvjit import _native
from pvjit._explanation import Explanation
from pvjit.cli import subjects
from pvjit.cli.status import CouldNotRunError

NEEDS_ARGUMENTS = "Runtime validation not performed: function requires arguments"
# The second run shows drift, and takes the code that the first one's exits led to.
RUNS = 2


@dataclasses.dataclass
class Examined:
    record: dict[str, Any]
    explanation: Explanation
    listing: str
    needs_arguments: bool = False

    @property
    def advice(self) -> str:
        return f"{NEEDS_ARGUMENTS}. Give them with --function and --args.\n" * self.needs_arguments


def examine(
    function: FunctionType, arguments: tuple[Any, ...] | None, options: argparse.Namespace
) -> Examined:
    emit = getattr(options, "emit", None)
    jitted = pvjit.jit(function, cache=False, inject_fault=options.inject_fault, emit=emit)
    needs_arguments = arguments is None and subjects.binding_error(function, ()) is not None
    if not needs_arguments and not options.no_run:
        trial = _native.run_isolated(jitted, arguments or (), RUNS)
        if not trial["ground_truth_ended"]:
            cause = f"{function.__qualname__}(): {trial['ground_truth_error']}"
            raise CouldNotRunError(subjects.GROUND_TRUTH_FAILED + cause)
        return Examined(trial["record"], trial["explanation"], trial["listing"])

    positional, keywords = subjects.placeholders(function) if arguments is None else (arguments, {})
    record = jitted.compile(*positional, **keywords)
    explanation = jitted.explain()
    if needs_arguments:
        record["reason"] = record["reason"] or NEEDS_ARGUMENTS
        explanation.record = record
    return Examined(record, explanation, jitted._listing(), needs_arguments)


def examine_file(options: argparse.Namespace) -> list[Examined]:
    module = subjects.load(options.file)
    if options.function:
        functions = [subjects.find_function(module, options.function)]
    else:
        functions = list(dict.fromkeys(each for _, each in subjects.functions_in(module)))
    if not functions:
        raise CouldNotRunError(f"{options.file} defines no functions")
    if options.args is None:
        return [examine(function, None, options) for function in functions]
    if len(functions) > 1:
        raise CouldNotRunError("--args needs --function, to say whose arguments they are")
    arguments = subjects.evaluate_arguments(module, functions[0], options.args)
    return [examine(functions[0], arguments, options)]
