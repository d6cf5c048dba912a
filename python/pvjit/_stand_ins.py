"""What the extension module holds in an interpreter that the compiler cannot serve."""

from typing import Any

from pvjit import _interpreted


def stand_ins(reason: str) -> dict[str, Any]:
    # No warning: it would repeat for each request of a web server, and report() has the reason.
    vars(_interpreted).update(REASON=reason, has_warned=True)
    names = "CompileError", "GuardRuntimeError", "is_jitted", "build_info", "wrap"
    return {name: getattr(_interpreted, name) for name in names}
