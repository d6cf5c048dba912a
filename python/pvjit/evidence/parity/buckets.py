"""Decides a subject's bucket from its two runs."""

import dataclasses
from typing import Any

from pvjit import _native
from pvjit.evidence.parity.runs import Run
from pvjit.evidence.workers import Lost

PASSING = ("OK", "structural_only", "ignored_keys_only", "both_error_same", "expected_error")
FAILING = (
    "inconclusive",
    "both_error",
    "MISMATCH",
    "interp_error",
    "compile_error",
    "timeout",
    "crashed",
)


@dataclasses.dataclass(frozen=True)
class Rules:
    rtol: float = 0.0
    atol: float = 0.0
    none_is_nan: bool = False
    ignore_keys: tuple[str, ...] = ()
    strict_errors: bool = False
    strict_keys: bool = False


@dataclasses.dataclass
class Row:
    bucket: str
    detail: str | None = None
    passed: bool = False
    partial: bool = False
    drift_detected: bool = False
    public_claim_allowed: bool = False
    first_difference: Any = None
    one_sided_keys: list[str] = dataclasses.field(default_factory=list)
    ignored_keys: list[str] = dataclasses.field(default_factory=list)


def add_state(found: "_native.Agreement", interpreted: Run, compiled: Run, rules: Rules) -> None:
    if not interpreted.state or not compiled.state:
        return
    changed = {*interpreted.changed, *compiled.changed}
    for name in interpreted.state.snapshots | compiled.state.snapshots:
        own = interpreted.state.compare(
            compiled.state, name, rtol=rules.rtol, atol=rules.atol, none_is_nan=rules.none_is_nan
        )
        if own["doubt"] and not found["doubt"]:
            found["doubt"] = f"cannot see all of {name}"
        # Skip variables that neither run changed. They may differ from the start, as a timestamp
        # taken on import does.
        if name in changed and not found["difference"]:
            found["tolerated"] += own["tolerated"]
            if difference := own["difference"]:
                place = name + difference["path"]
                text = place + difference["text"].removeprefix(difference["path"] or "outcome")
                found["difference"] = {**difference, "path": place, "text": text}


def compare(interpreted: Run, compiled: Run, rules: Rules) -> Row:
    found = _native.compare(
        interpreted.snapshot,
        compiled.snapshot,
        rtol=rules.rtol,
        atol=rules.atol,
        none_is_nan=rules.none_is_nan,
        by_key=True,
        ignore_keys=rules.ignore_keys,
    )
    add_state(found, interpreted, compiled, rules)
    row = Row("OK", partial=bool(compiled.partial), drift_detected=found["tolerated"] > 0)
    row.first_difference = found["difference"]
    row.one_sided_keys, row.ignored_keys = found["one_sided_keys"], found["ignored_keys"]
    if interpreted.error and interpreted.error != compiled.error:
        row.bucket = "both_error" if compiled.error else "interp_error"
        row.detail = f"CPython raised {interpreted.error}; compiled: {compiled.error or 'no error'}"
    elif found["difference"]:
        row.bucket, row.detail = "MISMATCH", found["difference"]["text"]
    elif found["doubt"]:
        row.bucket, row.detail = "inconclusive", found["doubt"]
    elif interpreted.error:
        row.bucket = "expected_error" if interpreted.is_expected else "both_error_same"
        row.detail = interpreted.error
    elif row.one_sided_keys:
        row.bucket, row.detail = (
            "structural_only",
            f"on one side only: {', '.join(row.one_sided_keys)}",
        )
    elif row.ignored_keys:
        row.bucket, row.detail = "ignored_keys_only", f"ignored: {', '.join(row.ignored_keys)}"
    elif row.drift_detected:
        row.detail = f"drift: {found['tolerated']} values agree only within the tolerance"
    elif compiled.partial:
        row.detail = compiled.partial[0]
    return row


def judge(interpreted: Run | Lost, compiled: Run | Lost | None, rules: Rules) -> Row:
    """There is no compiled run if the interpreted one gave nothing to compare with."""
    if isinstance(interpreted, Lost):
        return Row(interpreted.kind, f"interpreted: {interpreted.detail}")
    if compiled is None:
        return Row("interp_error", interpreted.obstacle)
    if isinstance(compiled, Lost):
        return Row(compiled.kind, f"compiled: {compiled.detail}")
    if compiled.obstacle or compiled.not_native:
        return Row(
            "compile_error", compiled.obstacle or f"no native code ran: {compiled.not_native}"
        )
    row = compare(interpreted, compiled, rules)
    is_too_loose = (rules.strict_errors and interpreted.error) or (
        rules.strict_keys and row.one_sided_keys
    )
    row.passed = row.bucket in PASSING and not is_too_loose
    row.public_claim_allowed = row.bucket == "OK" and not row.drift_detected
    return row
