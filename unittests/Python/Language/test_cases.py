"""Runs each function of cases/ with a jit that does nothing, and then with pvjit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pvjit
import pytest
from pvjit._loading import load_file
from support import ROOT, assert_native, outcome

MODULES = [load_file(path) for path in sorted(Path(__file__).parent.glob("cases/*.py"))]
CASES = {name: case for m in MODULES for name, case in vars(m).items() if name.startswith("case_")}

# An exit every few iterations would take minutes over this one's loop.
TOO_LONG_TO_FORCE = {"case_signal_handler_interrupts_a_long_loop"}

RAISES = "an exception"
OVERFLOWS = "an integer outgrew its machine type"
INEXACT = "an operand that only CPython handles exactly"
# Each function must run natively to the end at least once, except in these cases, where every call
# is meant to exit. They may exit only for the reasons given, in the words of `explain`.
ALWAYS_EXITS = {
    "case_except_star_splits_a_group": {RAISES},
    "case_index_error_after_partial_writes": {"an index out of range"},
    "case_locals_and_eval_see_every_bound_name": {OVERFLOWS, "a construct that is not compiled"},
    "case_output_order_up_to_a_failure": {RAISES, OVERFLOWS},
    "case_overflow_after_writes_does_not_replay_them": {OVERFLOWS},
    "case_python_int_out_of_range_for_the_dtype": {INEXACT},
    "case_raising_classes_non_exceptions_and_base_exceptions": {RAISES},
    "case_runaway_recursion": {"deep recursion"},
    "case_uint64_wraps_and_shifts_logically": {INEXACT},
    "case_zero_divisor_messages": {RAISES},
}
# Exits from a wrong speculation lead to better code, so a later call has none. That code is
# compiled in the background, which on a busy machine takes many calls.
WARM_UP_CALLS = 200


def run_jitted(name: str, exit_period: int) -> tuple[object, list[Any]]:
    """The case's outcome, and the functions that it jitted."""
    wrapped = []

    def jit(function: Callable[..., object]) -> Any:
        wrapped.append(pvjit.jit(function, max_specializations=32, _exit_period=exit_period))
        return wrapped[-1]

    return outcome(lambda: CASES[name](jit)), wrapped


def exit_reasons(jitted: Any) -> set[str]:
    notes = (note for function in jitted.explain().functions for note in function["notes"])
    return {note["text"] for note in notes if note["label"].startswith("exited")}


def assert_no_early_exits(name: str, wrapped: list[Any]) -> None:
    """Code that exits at once gives the right results too, because CPython does all the work."""
    for jitted in wrapped:
        if jitted.stats()["native_calls"] and not jitted.stats()["completed_calls"]:
            reasons = exit_reasons(jitted)
            assert reasons and reasons <= ALWAYS_EXITS.get(name, set()), (
                f"no call ran natively to the end\n{jitted.explain()}"
            )


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    expected = outcome(lambda: CASES[name](lambda function: function))
    for period in (0,) if name in TOO_LONG_TO_FORCE else (0, 3):
        actual, wrapped = run_jitted(name, period)
        assert actual == expected
        reasons = [str(each.report()["compile_fallback_reason"]) for each in wrapped]
        assert not any("internal" in reason for reason in reasons)
        assert any(each.stats()["native_calls"] for each in wrapped)
        if not period:
            assert_no_early_exits(name, wrapped)


@pytest.mark.parametrize(
    "name", ["case_accumulator_outgrows_64_bits_mid_loop", "case_zero_divisor_messages"]
)
def test_code_that_exits_at_once_is_noticed(name: str) -> None:
    _, wrapped = run_jitted(name, exit_period=1)
    with pytest.raises(AssertionError, match="no call ran natively to the end"):
        assert_no_early_exits(name, wrapped)


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("benchmarks/workloads/*/*.py")), ids=lambda p: p.stem
)
def test_workload_is_exact_and_native(path):
    module = load_file(path)
    jitted = pvjit.jit(module.run)
    assert outcome(jitted, *module.inputs()) == outcome(module.run, *module.inputs())
    assert_native(jitted)
    if path.parent.name == "objects":
        for _ in range(WARM_UP_CALLS):
            if not jitted.stats()["completed_calls"]:
                jitted(*module.inputs())
        assert jitted.stats()["completed_calls"], jitted.explain()
        assert "internal" not in jitted.explain()
        return
    assert jitted.stats()["completed_calls"] == 1
    assert "stayed slow:" not in jitted.explain()
