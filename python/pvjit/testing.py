"""The oracle as an assertion."""

from collections.abc import Callable
from typing import ParamSpec

import pvjit

P = ParamSpec("P")


def assert_same(function: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> None:
    """Fail unless the call runs natively and does exactly what it does in CPython.

    `function` may be jitted or not. Both runs are in copies of the process, and leave no trace.
    """
    __tracebackhide__ = True
    jitted = function if isinstance(function, pvjit.JitFunction) else pvjit.jit(function)
    native_calls = jitted.stats()["native_calls"]
    record = jitted.verify(*args, **kwargs)
    if record["cpython_oracle_status"] == "mismatch":
        problem = f"differs from CPython: {record['correctness']['first_difference']}"
    elif jitted.stats()["native_calls"] == native_calls:
        problem = f"did not run natively: {record['compile_fallback_reason'] or record['reason']}"
    elif record["cpython_oracle_status"] != "passed":
        problem = f"could not be checked: {record['reason']}"
    else:
        return
    raise AssertionError(f"{record['name']}() {problem}")
