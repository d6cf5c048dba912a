"""Replays the recorded calls of one function."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pvjit
from pvjit import _native
from pvjit.evidence import subjects
from pvjit.evidence.database import records, values
from pvjit.evidence.database.records import Call
from pvjit.evidence.database.tally import Tally, Verdict, compiled, why_not_native
from pvjit.evidence.errors import CouldNotRunError
from pvjit.evidence.program_state import ProgramState


def observe(
    function: Callable[..., Any], call: Call, *, interpreted: bool
) -> tuple["_native.Observation", tuple[Any, ...]]:
    def enter(*inputs: Any) -> Any:
        args, kwargs = call.split(inputs)
        return function(*args, **kwargs)

    inputs = values.decode(call.before)
    return _native.observe(enter, inputs, interpreted=interpreted), inputs


def compare(expected: bytes, actual: bytes, call: Call) -> "_native.Agreement":
    rtol, atol = call.tolerance["rtol"], call.tolerance["atol"]
    return _native.compare(expected, actual, rtol=rtol, atol=atol)


def stored_snapshot(after: dict[str, Any], exception: dict[str, str] | None) -> bytes:
    result, *arguments = values.decode(after)
    raised = exception and f"{exception['type']}: {exception['message']}"
    return _native.snapshot({"exception": raised, "result": result, "arguments": arguments})


def judge(jitted: "pvjit.JitFunction[..., Any]", call: Call) -> tuple[Verdict, str]:
    # CPython runs too, to tell a miscompile from a change in the program or a library.
    reference, _ = observe(jitted.py_func, call, interpreted=True)
    earlier = jitted.stats()["native_calls"]
    actual, inputs = observe(jitted, call, interpreted=False)
    live = compare(reference["snapshot"], actual["snapshot"], call)
    if live["difference"]:
        again, _ = observe(jitted.py_func, call, interpreted=True)
        if compare(reference["snapshot"], again["snapshot"], call)["difference"]:
            return "inconclusive", "CPython does not repeat its own result"
        return "mismatch", live["difference"]["text"]
    try:
        # Both sides pass through the format, so that only what it keeps is compared.
        after = values.encode((actual["result"], *inputs))
    except values.UnrecordableError as error:
        return "changed", str(error)
    now = stored_snapshot(after, records.describe_exception(actual["exception"]))
    stored = compare(stored_snapshot(call.after, call.exception), now, call)
    if difference := stored["difference"]:
        found = f"{difference['path']} was {difference['expected']}, is {difference['actual']}"
        versions = records.current_versions()
        moved = [f"{k} {v}" for k, v in call.versions.items() if v and versions.get(k) != v]
        return "changed", found + (f" (recorded with {', '.join(moved)})" if moved else "")
    if jitted.stats()["native_calls"] == earlier:
        return "not_native", why_not_native(jitted)
    if live["doubt"]:
        return "inconclusive", live["doubt"]
    if live["tolerated"] or stored["tolerated"]:
        return "drift", "agrees only within the record's tolerance"
    return "passed", ""


def replay_calls(path: Path, calls: Sequence[Call], fault: str | None) -> Tally | CouldNotRunError:
    """Runs in a worker process. All the calls are of one function."""
    first = calls[0]
    try:
        module = subjects.load((path.resolve().parent / first.file).resolve())
        jitted = compiled(subjects.find_function(module, first.function), fault)
    except (CouldNotRunError, ValueError) as error:
        return CouldNotRunError(f"{path}, line {first.line}: {error}")
    tally = Tally(first.function)
    before = ProgramState(module)
    verdicts = [judge(jitted, call) for call in calls]
    changed = ProgramState(module).changes_since(before)
    for call, (verdict, detail) in zip(calls, verdicts, strict=True):
        if changed and verdict in ("passed", "drift"):
            verdict, detail = "inconclusive", f"it changes {changed[0]}, which no record holds"
        tally.add(verdict, f"{path}, line {call.line}", detail)
    return tally
