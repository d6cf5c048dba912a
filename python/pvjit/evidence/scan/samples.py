"""Real calls of a file's functions, from its doctests and from recordings."""

import contextlib
import doctest
import inspect
import io
import sys
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

from pvjit.evidence import subjects
from pvjit.evidence.database import values
from pvjit.evidence.database.records import read_calls
from pvjit.evidence.scan import subject, tuning

# Encoded arguments, by the function's name.
Samples = dict[str, list[Any]]


def from_doctests(file: Path, names: list[str]) -> Samples:
    """Runs them and watches, which also catches the calls that one function makes of another."""
    module = subject.load_module(file)
    functions = {name: subjects.find_function(module, name) for name in names}
    by_code = {function.__code__: name for name, function in functions.items()}
    found: Samples = {name: [] for name in names}
    calls = dict.fromkeys(names, 0)

    def watch(frame: FrameType, event: str, _: object) -> None:
        name = by_code.get(frame.f_code) if event == "call" else None
        if name and calls[name] < tuning.MOST_DOCTEST_CALLS:
            calls[name] += 1
            with contextlib.suppress(values.UnrecordableError, KeyError, TypeError):
                encoded = values.encode(as_input(functions[name], frame.f_locals))
                if encoded not in found[name]:
                    found[name].append(encoded)

    for owner in (module, *vars(module).values()):
        is_own = owner is module or getattr(owner, "__module__", None) == module.__name__
        if not is_own or not (owner is module or callable(owner)):
            continue
        members = vars(owner).values() if inspect.isclass(owner) else ()
        for text in (each.__doc__ for each in (owner, *members)):
            examples = []
            # One malformed docstring should not cost the others.
            with contextlib.suppress(ValueError):
                examples = doctest.DocTestParser().get_examples(text if type(text) is str else "")
            run_watched(examples, dict(vars(module)), watch)
    return found


def run_watched(examples: list[doctest.Example], namespace: dict[str, Any], watch: Any) -> None:
    for example in examples:
        if example.options.get(doctest.SKIP):
            continue
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(Exception, SystemExit):
            sys.setprofile(watch)
            try:
                exec(example.source, namespace)
            finally:
                sys.setprofile(None)


def as_input(function: FunctionType, given: dict[str, Any]) -> subject.Arguments:
    """Builds an input tuple from the value of each parameter."""
    positional: list[Any] = []
    optional = 0
    for each in subject.parameters(function):
        if each.kind is each.VAR_POSITIONAL:
            positional += given[each.name]
            optional = 0 if given[each.name] else optional
        elif each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            positional.append(given[each.name])
            optional = optional + 1 if given[each.name] is each.default else 0
    # Drop trailing defaults: some, such as functions, cannot be encoded.
    del positional[len(positional) - optional :]
    return (*positional, *(given[name] for name in subject.keywords(function)))


def from_recording(path: Path, functions: dict[str, FunctionType]) -> Samples:
    found: Samples = {name: [] for name in functions}
    for call in read_calls(path):
        if function := functions.get(call.function):
            positional, named = call.split(values.decode(call.before))
            # The signature may have changed since.
            with contextlib.suppress(TypeError, values.UnrecordableError):
                bound = inspect.signature(function, follow_wrapped=False).bind(*positional, **named)
                bound.apply_defaults()
                found[call.function].append(values.encode(as_input(function, bound.arguments)))
    return found
