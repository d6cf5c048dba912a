"""Scans a file's functions in workers, and gives a row for each."""

import dataclasses
import functools
import signal
import tempfile
from pathlib import Path
from typing import Any

from pvjit.evidence import subjects
from pvjit.evidence.database import values
from pvjit.evidence.errors import CouldNotRunError
from pvjit.evidence.scan import limits, samples, tuning, witness
from pvjit.evidence.scan.differential import Outcome
from pvjit.evidence.scan.progress import Budget, Progress, recover
from pvjit.evidence.scan.search import search
from pvjit.evidence.scan.subject import Subject, load_candidate, load_module
from pvjit.evidence.scan.witness import Death
from pvjit.evidence.workers import Lost, run_job, run_jobs

Row = dict[str, Any]

FAILING = ("difference", "unconfirmed", "crashed", "timeout")
NO_INPUTS = {
    "too_costly": "the inputs exhaust CPython",
    "out_of_domain": "the Python function rejects the inputs",
    "refused": "the candidate refuses the inputs",
    "unrecordable": "its arguments cannot be saved",
}


@dataclasses.dataclass(frozen=True)
class Request:
    file: Path
    functions: list[str]
    calls: Path | None
    inject_fault: str | None
    candidate: str | None
    budget: Budget
    workers: int | None


@dataclasses.dataclass
class Task:
    subject: Subject
    samples: list[Any]
    journal: Path
    progress: Progress = dataclasses.field(default_factory=Progress)
    death: Death | None = None

    def suspect_input(self) -> Any:
        """The encoded input for a fresh process to judge, if there is one."""
        if self.death and self.death.side == "compiled":
            return self.progress.running
        outcome = self.progress.outcome
        return self.progress.witness if outcome and outcome.kind == "difference" else None


def survey(request: Request) -> samples.Samples | CouldNotRunError:
    """The selected functions, with their recorded calls."""
    try:
        module = load_module(request.file, keeps_numba=bool(request.candidate))
        names = request.functions or [name for name, _ in subjects.functions_in(module)]
        functions = {name: subjects.find_function(module, name) for name in names}
        if request.candidate:
            load_candidate(request.candidate)
        if request.calls:
            return samples.from_recording(request.calls, functions)
    except CouldNotRunError as error:
        return error
    return {name: [] for name in functions}


def gather_samples(request: Request, notes: list[str]) -> samples.Samples:
    timeout = request.budget.timeout
    found = run_job(functools.partial(survey, request), timeout=tuning.LOADING_SECONDS + timeout)
    if isinstance(found, Lost):
        raise CouldNotRunError(f"cannot load {request.file}: {found.detail}")
    if isinstance(found, CouldNotRunError):
        raise found
    if not found:
        raise CouldNotRunError(f"{request.file} defines no functions")
    if request.calls and not any(found.values()):
        notes.append(f"{request.calls} has no call of these functions")
    if b">>>" in request.file.read_bytes():
        job = functools.partial(samples.from_doctests, request.file, list(found))
        documented = run_job(job, timeout=timeout)
        if isinstance(documented, Lost):
            notes.append(f"the doctests gave no inputs: {documented.detail}")
        else:
            found = {name: documented[name] + calls for name, calls in found.items()}
    return found


def can_resume(task: Task, lost: Lost, budget: Budget) -> bool:
    """CPython stuck in C on a generated input, as in `sum(range(2**62))`, is not a bug."""
    progress = task.progress
    if progress.side != "cpython" or lost.detail != signal.strsignal(limits.STUCK):
        return False
    progress.slow.was_slow(values.decode(progress.running), is_fatal=True)
    progress.discarded["too_costly"] += 1
    progress.causes["too_costly"] = limits.TooSlow.__name__
    progress.restarts += 1
    progress.seconds += tuning.STUCK_ALLOWANCE
    progress.is_out_of_time = progress.seconds > budget.time_limit
    return True


def search_all(tasks: list[Task], budget: Budget, workers: int | None) -> None:
    timeout = 2 * budget.time_limit + witness.worker_timeout(budget.timeout)
    while tasks:
        jobs = [
            functools.partial(
                search, task.subject, budget, task.samples, task.progress, task.journal
            )
            for task in tasks
        ]
        results = run_jobs(jobs, timeout=timeout, workers=workers, label="scan")
        unfinished = []
        for task, result in zip(tasks, results, strict=True):
            task.progress = recover(task.journal) if isinstance(result, Lost) else result
            if not isinstance(result, Lost):
                continue
            if not can_resume(task, result, budget):
                task.death = witness.death(result, task.progress.side, budget.timeout)
            elif not task.progress.outcome and not task.progress.is_out_of_time:
                unfinished.append(task)
        tasks = unfinished


def conclude(task: Task, replayed: Outcome | Death | None) -> tuple[str, Outcome | Death]:
    progress = task.progress
    first = task.death or progress.outcome
    if replayed and (witness.shows_difference(replayed) or replayed.kind == "inconclusive"):
        return replayed.kind, replayed
    if first:
        return "unconfirmed" if first.kind == "difference" else first.kind, first
    if progress.inputs:
        is_checked = progress.native_inputs or task.subject.candidate
        return "agreed" if is_checked else "not_native", Outcome("agreed")
    if progress.causes == {"too_costly": limits.TooSlow.__name__}:
        return "timeout", Outcome("too_costly", "CPython finished on no input in the time allowed")
    causes = [f"{NO_INPUTS[kind]} ({cause})" for kind, cause in progress.causes.items()]
    reason = progress.why_no_inputs or "; ".join(causes) or "its annotations admit no value"
    return "no_inputs", Outcome("unrecordable", reason)


def row_for(task: Task, replayed: Outcome | Death | None) -> Row:
    progress = task.progress
    status, result = conclude(task, replayed)
    outcome = result if isinstance(result, Outcome) else Outcome("agreed")
    encoded = task.suspect_input()
    if encoded is None and task.death and task.death.side:
        encoded = progress.running
    is_pvjit = task.subject.candidate is None
    return {
        "name": task.subject.function,
        "status": status,
        "reason": result.detail,
        "inputs": progress.inputs,
        "native_inputs": progress.native_inputs if is_pvjit else None,
        "completed_inputs": progress.completed_inputs if is_pvjit else None,
        "sample_inputs": progress.samples_run if task.samples else 0,
        "discarded": dict(+progress.discarded),
        "time_limit_reached": progress.is_out_of_time,
        "confirmed": bool(replayed and witness.shows_difference(replayed)),
        "witness": witness.describe(encoded) if status in FAILING and encoded is not None else None,
        "difference": outcome.difference,
        "error_type": outcome.error_type,
        "error_message": outcome.error_message,
    }


def scan(request: Request) -> dict[str, Any]:
    notes: list[str] = []
    found = gather_samples(request, notes)
    file = request.file.absolute()
    with tempfile.TemporaryDirectory(prefix="pvjit-") as scratch:
        tasks = [
            Task(
                Subject(file, name, request.inject_fault, request.candidate),
                calls,
                Path(scratch, f"{index}.progress"),
            )
            for index, (name, calls) in enumerate(found.items())
        ]
        search_all(tasks, request.budget, request.workers)
    suspects = [(task.subject, task.suspect_input()) for task in tasks]
    suspects = [pair for pair in suspects if pair[1] is not None]
    results = witness.replay_all(suspects, request.budget.timeout, request.workers)
    replayed = {subject: result for (subject, _), result in zip(suspects, results, strict=True)}
    rows = [row_for(task, replayed.get(task.subject)) for task in tasks]
    return {
        "file": str(request.file),
        "inject_fault": request.inject_fault,
        "candidate": request.candidate,
        **dataclasses.asdict(request.budget),
        "inputs": sum(row["inputs"] for row in rows),
        "native_inputs": None if request.candidate else sum(row["native_inputs"] for row in rows),
        "failing": [row["name"] for row in rows if row["status"] in FAILING],
        "no_inputs": [row["name"] for row in rows if row["status"] == "no_inputs"],
        "notes": notes,
        "functions": rows,
    }
