"""Differential testing: runs one program in CPython and compiled, and compares them."""

import dataclasses
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any

import pvjit
from pvjit import _native
from pvjit.evidence.fuzz import tuning
from pvjit.evidence.fuzz.memory import placement

# What each of a call's snapshots adds to the text of a difference.
ASPECTS = ("", "traceback or globals", "memory", "traceback's locals", "identity")


class TooSlow(KeyboardInterrupt):
    """A KeyboardInterrupt, because no generated handler catches one and the oracle lets it pass."""


@dataclasses.dataclass(frozen=True)
class Settings:
    exit_period: int = 0
    fault: str | None = None
    skipped_passes: tuple[str, ...] = ()
    skipped_functions: tuple[str, ...] = ()
    threads: int = 1
    # Vectorise and use threads wherever that is legal, whatever it costs, and speculate early.
    eager: bool = False
    # Undecorated, in the baseline tier. The other settings then mean nothing.
    baseline: bool = False


@dataclasses.dataclass
class Outcome:
    difference: str | None = None
    native: bool = False
    completed: bool = False


def identities(arguments: tuple[Any, ...], result: Any) -> list[int]:
    """For each argument and each part of the result, the first of them that is the same object."""
    values = [*arguments, *(result if isinstance(result, tuple) else [result])]
    return [[id(each) for each in values].index(id(value)) for value in values]


def variables_of(frame: FrameType) -> list[tuple[str, Any]]:
    """The frame's variables. Iterators are compared by class only, since equivalent ones may differ
    internally."""
    return [
        (name, type(value).__name__ if isinstance(value, Iterator) else value)
        for name, value in sorted(frame.f_locals.items())
    ]


def run(source: str, settings: Settings | None) -> tuple[list[tuple[bytes, ...]], Any]:
    """Interpreted if there are no settings."""
    namespace: dict[str, Any] = {"__name__": "fuzzed"}
    exec(compile(source, "<fuzzed>", "exec"), namespace)
    function = namespace["subject"]
    if settings and not settings.baseline:
        eager: dict[str, Any] = {"_eager": True} if settings.eager else {}
        function = pvjit.jit(
            function,
            cache=False,
            threads=settings.threads,
            inject_fault=settings.fault,
            _exit_period=settings.exit_period,
            _skip_passes=" ".join(settings.skipped_passes),
            _skip_functions=" ".join(settings.skipped_functions),
            **eager,
        )
    calls: list[tuple[bytes, ...]] = []
    for arguments in namespace["inputs"]():
        seen = _native.observe(function, arguments)
        if isinstance(seen["exception"], RecursionError):
            # Native code may hit the limit a few frames later, so compare only the exception type.
            calls.append((_native.snapshot(RecursionError),) * len(ASPECTS))
            break
        frames = list(traceback.walk_tb(getattr(seen["exception"], "__traceback__", None)))
        lines = [(frame.f_code.co_name, line) for frame, line in frames]
        # Once CPython 3.11 has warmed a function up, it may report this a line early.
        if isinstance(seen["exception"], UnboundLocalError) and sys.version_info < (3, 12):
            lines = []
        after = _native.snapshot((lines, namespace.get("SCALE"), namespace.get("WEIGHTS")))
        memory = _native.snapshot(placement(arguments, seen["result"]))
        variables = _native.snapshot([variables_of(frame) for frame, _ in frames])
        same = _native.snapshot(identities(arguments, seen["result"]))
        calls.append((seen["snapshot"], after, memory, variables, same))
    return calls, function


def interpret(source: str) -> list[Any] | None:
    def give_up(*_: object) -> None:
        raise TooSlow

    previous = signal.signal(signal.SIGVTALRM, give_up)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, tuning.CPYTHON_SECONDS)
        calls, _ = run(source, None)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return calls
    except TooSlow:
        return None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def first_difference(expected: list[Any], actual: list[Any]) -> str | None:
    for ours, theirs in zip(expected, actual, strict=False):
        for what, a, b in zip(ASPECTS, ours, theirs, strict=True):
            if found := _native.compare(a, b)["difference"]:
                return what + found["text"]
    return None


def try_in_baseline(source: str, settings: Settings, expected: list[Any]) -> Outcome:
    _native.start_tiers(True)
    try:
        actual, function = run(source, settings)
        native = _native.has_baseline_code(function.__code__)
    finally:
        _native.stop_tiers()
        _native.release_hot_code()
    return Outcome(first_difference(expected, actual), native, native)


def try_program(source: str, settings: Settings) -> Outcome:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = interpret(source)
        if expected is None:
            return Outcome()
        if settings.baseline:
            return try_in_baseline(source, settings, expected)
        actual, jitted = run(source, settings)
    stats = jitted.stats()
    outcome = Outcome(None, stats["native_calls"] > 0, stats["completed_calls"] > 0)
    if "internal compiler error" in (explanation := jitted.explain()):
        outcome.difference = next(line for line in explanation.splitlines() if "internal" in line)
    outcome.difference = outcome.difference or first_difference(expected, actual)
    return outcome
