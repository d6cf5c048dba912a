"""Runs jobs in processes of their own. A pool would lose its other jobs when one crashed."""

import dataclasses
import multiprocessing
import multiprocessing.connection
import os
import random
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal, TypeVar

from tqdm import tqdm

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Lost:
    """Stands for the result of a job that gave none."""

    kind: Literal["timeout", "crashed"]
    detail: str


@dataclasses.dataclass
class Running:
    index: int
    process: BaseProcess
    deadline: float


def default_workers() -> int:
    return len(os.sched_getaffinity(0))


def work(job: Callable[[], Any], pipe: Connection, random_state: Any) -> None:
    # The parent's standard output may be for JSON alone.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    random.setstate(random_state)
    try:
        pipe.send(job())
    except KeyboardInterrupt:
        pass
    except BaseException as error:
        pipe.send(Lost("crashed", traceback.format_exception_only(error)[-1].strip()))


def collect(pipe: Connection, process: BaseProcess) -> Any:
    try:
        return pipe.recv()
    except (EOFError, OSError):
        process.join()
        status = process.exitcode or 0
        cause = signal.strsignal(-status) if status < 0 else f"exited with status {status}"
        return Lost("crashed", str(cause))


def run_jobs(
    jobs: Sequence[Callable[[], T]],
    *,
    timeout: float,
    workers: int | None = None,
    label: str | None = None,
    fresh: bool = False,
) -> list[T | Lost]:
    """Gives the results in order. With a label, shows progress if there is a terminal.

    A job is forked, unless it must be `fresh`; then it is pickled and sent to a new interpreter.
    """
    context: Any = multiprocessing.get_context("spawn" if fresh else "fork")
    results: list[Any] = [None] * len(jobs)
    waiting = list(reversed(range(len(jobs))))
    running: dict[Connection, Running] = {}
    # tqdm's monitor is a thread, which is unsafe in a process that forks.
    tqdm.monitor_interval = 0
    progress = tqdm(total=len(jobs), desc=label, disable=None if label else True, leave=False)

    def finish(pipe: Connection, result: Any) -> None:
        done = running.pop(pipe)
        results[done.index] = result
        done.process.kill()
        done.process.join()
        pipe.close()
        progress.update()

    try:
        while waiting or running:
            while waiting and len(running) < (workers or default_workers()):
                index = waiting.pop()
                ours, theirs = context.Pipe(duplex=False)
                process = context.Process(
                    target=work, args=(jobs[index], theirs, random.getstate())
                )
                process.start()
                theirs.close()
                running[ours] = Running(index, process, time.monotonic() + timeout)
            soonest = min(each.deadline for each in running.values())
            ready = multiprocessing.connection.wait(running, min(soonest - time.monotonic(), 60))
            for pipe, each in list(running.items()):
                if pipe in ready:
                    finish(pipe, collect(pipe, each.process))
                elif time.monotonic() >= each.deadline:
                    finish(pipe, Lost("timeout", f"still running after {timeout:g} s"))
    finally:
        for pipe in list(running):
            finish(pipe, None)
        progress.close()
    return results


def run_job(job: Callable[[], T], *, timeout: float, fresh: bool = False) -> T | Lost:
    return run_jobs([job], timeout=timeout, fresh=fresh)[0]
