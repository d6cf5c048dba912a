"""Keeps inputs such as `range(2**63)` from taking all the time and memory."""

import contextlib
import dataclasses
import math
import numbers
import resource
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType

from pvjit.evidence.scan import tuning
from pvjit.evidence.scan.subject import Arguments

# The signals that end a worker: when CPython is stuck in C, and when compiled code hangs.
STUCK, HUNG = signal.SIGVTALRM, signal.SIGALRM


class TooSlow(BaseException):
    """Not an Exception, which the function might catch."""


def set_timer(which: int, seconds: float) -> None:
    signal.setitimer(which, min(max(seconds, 1e-3), 1e7))


@contextlib.contextmanager
def memory_limit(extra: int | None) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_AS)
    if extra:
        pages = int(Path("/proc/self/statm").read_bytes().split()[0])
        wanted = pages * resource.getpagesize() + extra
        if before[0] == resource.RLIM_INFINITY or wanted < before[0]:
            resource.setrlimit(resource.RLIMIT_AS, (wanted, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def call_or_interrupt(body: Callable[[], object], seconds: float, clock_seconds: float) -> object:
    """Raises TooSlow. If the code never looks at signals, the process dies of STUCK."""
    expired = False

    def expire(_: int, frame: FrameType | None) -> None:
        nonlocal expired
        expired = True
        # Do not raise inside this module, where that could leave the timers running.
        if frame and frame.f_globals is not globals():
            raise TooSlow

    signal.signal(signal.SIGPROF, expire)
    signal.signal(signal.SIGALRM, expire)
    try:
        set_timer(signal.ITIMER_VIRTUAL, 2 * seconds + tuning.STUCK_ALLOWANCE)
        set_timer(signal.ITIMER_PROF, seconds)
        set_timer(signal.ITIMER_REAL, clock_seconds)
        return body()
    finally:
        clear_timers()
        # A bare `except` may have swallowed it.
        if expired:
            raise TooSlow


def clear_timers() -> None:
    for which in (signal.ITIMER_PROF, signal.ITIMER_REAL, signal.ITIMER_VIRTUAL):
        signal.setitimer(which, 0)


def call_or_die(body: Callable[[], object], seconds: float) -> object:
    signal.signal(HUNG, signal.SIG_DFL)
    set_timer(signal.ITIMER_REAL, seconds)
    try:
        return body()
    finally:
        clear_timers()


def sizes(arguments: Arguments) -> dict[int, float]:
    found = {}
    for index, value in enumerate(arguments):
        if isinstance(value, numbers.Integral):
            found[index] = float(max(min(int(value), 2**200), -(2**200)))
        elif isinstance(value, float) and not math.isnan(value):
            found[index] = value
    return found


@dataclasses.dataclass
class Suspect:
    """The big numbers of an input that was too slow."""

    bounds: dict[int, float]
    is_fatal: bool
    matches: int = 0

    def covers(self, given: dict[int, float]) -> bool:
        return all(
            given.get(index, 0) >= bound if bound > 0 else given.get(index, 0) <= bound
            for index, bound in self.bounds.items()
        )


@dataclasses.dataclass
class SlowInputs:
    """Guesses that an input will be too slow if its numbers are as big as a slow one's."""

    suspects: list[Suspect] = dataclasses.field(default_factory=list)

    def covering(self, arguments: Arguments) -> list[Suspect]:
        given = sizes(arguments)
        return [each for each in self.suspects if each.covers(given)]

    def should_skip(self, arguments: Arguments) -> bool:
        covering = self.covering(arguments)
        if not covering:
            return False
        covering[0].matches += 1
        # The guess may be wrong, so run such an input now and then, at growing intervals.
        is_probe = covering[0].matches in (2, 16, 128)
        return not is_probe or any(each.is_fatal for each in covering)

    def was_slow(self, arguments: Arguments, *, is_fatal: bool = False) -> None:
        if self.covering(arguments) and not is_fatal:
            return
        for least in (tuning.LARGE_NUMBER, tuning.MODERATE_NUMBER):
            if big := {at: size for at, size in sizes(arguments).items() if abs(size) >= least}:
                self.suspects.append(Suspect(big, is_fatal))
                return

    def was_quick(self, arguments: Arguments) -> None:
        for each in self.covering(arguments):
            self.suspects.remove(each)
