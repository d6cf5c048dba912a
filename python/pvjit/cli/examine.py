"""What `compile` and `explain` share: compiles a file's functions and validates those it can."""

import argparse
import dataclasses
from types import FunctionType
from typing import Any

import pvjit
from pvjit import _native
from pvjit._explanation import Explanation
from pvjit.cli.status import CouldNotRunError
from pvjit.evidence import kernels, subjects

NEEDS_ARGUMENTS = "Runtime validation not performed: function requires arguments"
# A second run shows results that drift, and runs the code that was recompiled after exits.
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
    name: str,
    function: FunctionType,
    arguments: tuple[Any, ...] | None,
    options: argparse.Namespace,
) -> Examined:
    emit = getattr(options, "emit", None)
    jitted = pvjit.jit(function, cache=False, inject_fault=options.inject_fault, emit=emit)
    needs_arguments = arguments is None and subjects.binding_error(function, ()) is not None
    if not needs_arguments and not options.no_run:
        is_named = options.function is not None or arguments is not None
        advice = f"To run it for real, name it: --function {name}"
        run = _native.run_isolated(
            jitted, arguments or (), RUNS, confined=not is_named, advice=advice
        )
        if run["ground_truth_failed"]:
            cause = f"{function.__qualname__}(): {run['ground_truth_error']}"
            raise CouldNotRunError(subjects.GROUND_TRUTH_FAILED + cause)
        return Examined(run["record"], run["explanation"], run["listing"])

    positional, keywords = subjects.placeholders(function) if arguments is None else (arguments, {})
    record = jitted.compile(*positional, **keywords)
    explanation = jitted.explain()
    if needs_arguments:
        record["reason"] = record["reason"] or NEEDS_ARGUMENTS
        explanation.record = record
    return Examined(record, explanation, jitted._listing(), needs_arguments)


def examine_file(options: argparse.Namespace, *, keeps_numba: bool = False) -> list[Examined]:
    module = subjects.load(options.file)
    kernels.unwrap(module, for_callers=not keeps_numba)
    # By function, so that one with two names is examined once.
    names: dict[FunctionType, str] = {}
    if options.function is not None:
        names[subjects.find_function(module, options.function)] = options.function
    else:
        for name, function in subjects.functions_in(module):
            names.setdefault(function, name)
    if not names:
        raise CouldNotRunError(f"{options.file} defines no functions")
    if options.args is None:
        return [examine(name, function, None, options) for function, name in names.items()]
    if len(names) > 1:
        raise CouldNotRunError("--args needs --function, to say whose arguments they are")
    ((function, name),) = names.items()
    arguments = subjects.evaluate_arguments(module, function, options.args)
    return [examine(name, function, arguments, options)]
