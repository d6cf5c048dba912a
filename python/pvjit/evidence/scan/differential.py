"""Differential testing: runs one input in CPython and in the fast version, and compares them."""

import contextlib
import dataclasses
import functools
import itertools
import time
from collections.abc import Callable, Generator
from typing import Any, Literal

from pvjit import JitFunction, _native
from pvjit.evidence.program_state import seed_random_numbers
from pvjit.evidence.scan import candidate, limits, tuning
from pvjit.evidence.scan.subject import Arguments, Subject, keywords, split

Side = Literal["cpython", "compiled"]
Kind = Literal[
    "agreed", "difference", "inconclusive", "too_costly", "out_of_domain", "refused", "unrecordable"
]


@dataclasses.dataclass(frozen=True)
class Outcome:
    kind: Kind
    detail: str | None = None
    difference: "_native.Difference | None" = None
    error_type: str | None = None
    error_message: str | None = None
    is_native: bool = False
    is_completed: bool = False
    seconds: float = 0


@dataclasses.dataclass(frozen=True)
class Run:
    snapshot: bytes
    error: BaseException | None
    seconds: float


class DifferentialTester:
    """Compares the two sides. Calls `entering` before each runs, so a crash can be blamed on it."""

    def __init__(self, subject: Subject, timeout: float, entering: Callable[[Side], None]) -> None:
        self.function, self.fast = subject.load()
        self.is_candidate = subject.candidate is not None
        self.keywords = keywords(self.function)
        self.timeout = timeout
        self.entering = entering

    def observe(
        self, side: Side, arguments: Arguments, seconds: float, memory: int | None = None
    ) -> Run:
        is_reference = side == "cpython"
        function = self.function if is_reference else self.fast
        error: BaseException | None = None

        def evaluate(given: Arguments) -> object:
            positional, named = split(given, self.keywords)
            result = function(*positional, **named)
            if not isinstance(result, Generator):
                return result
            with contextlib.closing(result):
                return list(itertools.islice(result, tuning.MOST_YIELDS))

        def call(*given: Any) -> Any:
            nonlocal error
            body = functools.partial(evaluate, given)
            clock = max(seconds, min(tuning.CLOCK_ALLOWANCE * seconds, self.timeout))
            try:
                with limits.memory_limit(memory):
                    if is_reference:
                        result = limits.call_or_interrupt(body, seconds, clock)
                    else:
                        result = limits.call_or_die(body, seconds)
            except BaseException as raised:
                error = raised
                if not self.is_candidate:
                    raise
                # Each compiler words its messages in its own way.
                return f"<raises {type(raised).__name__}>"
            return candidate.by_value(result) if self.is_candidate else result

        self.entering(side)
        copied = _native.copy_arguments(arguments)
        seed_random_numbers()
        started = time.process_time()
        seen = _native.observe(call, copied, interpreted=is_reference)
        if isinstance(error, KeyboardInterrupt):
            raise error
        return Run(seen["snapshot"], error, time.process_time() - started)

    def counts(self) -> tuple[int, int]:
        stats = self.fast.stats() if isinstance(self.fast, JitFunction) else {}
        return stats.get("native_calls", 0), stats.get("completed_calls", 0)

    def run(self, arguments: Arguments, seconds: float | None = None, repeats: int = 8) -> Outcome:
        """`seconds` limits CPython on a generated input. Without it, the full timeout applies."""
        memory = tuning.GENERATED_INPUT_MEMORY if seconds else None
        expected = self.observe("cpython", arguments, seconds or self.timeout, memory)
        if is_costly(expected):
            return Outcome("too_costly", type(expected.error).__name__)
        # A huge result can be quick to make and slow to compare.
        if seconds and expected.seconds > 2 * seconds:
            return Outcome("too_costly", limits.TooSlow.__name__)
        if self.is_candidate and isinstance(expected.error, candidate.OUT_OF_DOMAIN):
            return Outcome("out_of_domain", type(expected.error).__name__)

        before = self.counts()
        patience = self.timeout + tuning.HANG_FACTOR * expected.seconds
        actual = self.observe("compiled", arguments, patience, memory and tuning.COMPILED_MEMORY)
        is_native, is_completed = (a > b for a, b in zip(self.counts(), before, strict=True))
        ran = Outcome(
            "agreed", is_native=is_native, is_completed=is_completed, seconds=expected.seconds
        )
        agreement = _native.compare(expected.snapshot, actual.snapshot)
        difference = agreement["difference"]
        if not difference:
            return Outcome("inconclusive", agreement["doubt"]) if agreement["doubt"] else ran
        if self.is_candidate and actual.error and candidate.is_refusal(actual.error):
            return Outcome("refused", f"{type(actual.error).__name__}: {actual.error}"[:200])

        give_up = time.monotonic() + self.timeout / 4
        for _ in range(repeats):
            again = self.observe("cpython", arguments, self.timeout, memory)
            if is_costly(again):
                return Outcome("too_costly", type(again.error).__name__)
            if own := _native.compare(expected.snapshot, again.snapshot)["difference"]:
                return Outcome("inconclusive", f"CPython disagrees with itself at {own['path']}")
            if time.monotonic() > give_up:
                break
        if self.is_candidate:
            difference["text"] = difference["text"].replace("compiled code", "the candidate", 1)
        error = expected.error or actual.error
        return dataclasses.replace(
            ran,
            kind="difference",
            detail=difference["text"],
            difference=difference,
            error_type=type(error).__name__ if error else None,
            error_message=str(error) if error else None,
        )


def is_costly(run: Run) -> bool:
    # Where memory or the stack runs out is a permitted difference.
    return isinstance(run.error, limits.TooSlow | MemoryError | RecursionError)
