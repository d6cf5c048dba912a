"""An input that shows a difference, and its replay in a fresh process."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import re
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pvjit.evidence.database import values
from pvjit.evidence.scan import limits, tuning
from pvjit.evidence.scan.differential import DifferentialTester, Outcome, Side
from pvjit.evidence.scan.progress import Progress, recover
from pvjit.evidence.scan.subject import Arguments, Subject
from pvjit.evidence.workers import Lost, run_jobs


@dataclasses.dataclass(frozen=True)
class Death:
    """A worker's end, and the side that was running, if either was."""

    kind: str
    detail: str
    side: Side | None


def death(lost: Lost, side: Side | None, timeout: float) -> Death:
    who = {"cpython": "CPython", "compiled": "the fast version", None: "the worker"}[side]
    if lost.kind == "timeout" or lost.detail in map(signal.strsignal, (limits.HUNG, limits.STUCK)):
        return Death("timeout", f"{who} was still running after {timeout:g} s", side)
    return Death("crashed", f"{who} crashed: {lost.detail}", side)


def worker_timeout(timeout: float) -> float:
    """A worker's time limit. It is only a backstop, since each call has its own timer."""
    return tuning.LOADING_SECONDS + 16 * timeout


def sha256(encoded: Any) -> str:
    text = json.dumps(encoded, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def layout_notes(arguments: Arguments) -> list[str]:
    """What a repr does not show."""
    numpy: Any = sys.modules.get("numpy")
    arrays = {
        at: each for at, each in enumerate(arguments) if numpy and type(each) is numpy.ndarray
    }
    notes = []
    for at, array in arrays.items():
        if not array.flags.c_contiguous:
            notes.append(f"argument {at} has strides {array.strides}")
        if not array.flags.writeable:
            notes.append(f"argument {at} is read-only")
    for (i, a), (j, b) in itertools.combinations(enumerate(arguments), 2):
        is_same_list = a is b and type(a) is list
        if is_same_list or (i in arrays and j in arrays and numpy.may_share_memory(a, b)):
            notes.append(f"arguments {i} and {j} share memory")
    return notes


def describe(encoded: Any) -> dict[str, Any]:
    arguments = values.decode(encoded)
    try:
        text = re.sub(r"\n\s*", " ", ", ".join(map(repr, arguments)))
    except ValueError:
        text = "an int too long to print"
    if len(text) > tuning.LONGEST_TEXT:
        text = text[: tuning.LONGEST_TEXT] + " ..."
    return {
        "text": text,
        "layout": layout_notes(arguments),
        "arguments": encoded,
        "sha256": sha256(encoded),
    }


def run_once(subject: Subject, encoded: Any, timeout: float, journal: Path) -> Outcome:
    tester = DifferentialTester(subject, timeout, lambda side: Progress(side=side).save(journal))
    arguments = values.decode(encoded)
    with contextlib.chdir(journal.parent if arguments else Path.cwd()):
        return tester.run(arguments, repeats=tuning.REPEATS)


def replay_all(
    pairs: Sequence[tuple[Subject, Any]], timeout: float, workers: int | None = None
) -> list[Outcome | Death]:
    with tempfile.TemporaryDirectory(prefix="pvjit-") as scratch:
        journals = [Path(scratch, f"{index}.progress") for index in range(len(pairs))]
        jobs = [
            functools.partial(run_once, subject, encoded, timeout, journal)
            for (subject, encoded), journal in zip(pairs, journals, strict=True)
        ]
        results = run_jobs(jobs, timeout=worker_timeout(timeout), workers=workers, fresh=True)
        return [
            death(result, recover(journal).side, timeout) if isinstance(result, Lost) else result
            for result, journal in zip(results, journals, strict=True)
        ]


def shows_difference(result: Outcome | Death) -> bool:
    return result.side == "compiled" if isinstance(result, Death) else result.kind == "difference"


def problem(subject: Subject, witness: str, timeout: float = tuning.DEFAULT_TIMEOUT) -> str | None:
    """For the tests that `--save` writes: None if both sides agree on this JSON input."""
    (result,) = replay_all([(subject, json.loads(witness))], timeout)
    # Making the function reject the input also counts as a fix.
    if result.kind in ("agreed", "out_of_domain"):
        return None
    return f"{result.kind}: {result.detail}"
