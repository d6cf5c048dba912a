"""The decorator for a Python that the compiler does not know: calls go to the interpreter."""

import functools
import importlib.metadata
import operator
import platform
import sysconfig
import types
import warnings
from typing import Any

from pvjit._explanation import Explanation, explanation

BUILD = "free-threaded " * bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
REASON = (
    f"pvjit has no compiler for this {BUILD}{platform.python_implementation()}"
    f" {platform.python_version()} on {platform.system()} {platform.machine()}"
)
DEFAULTS = {
    "mode": "auto",
    "max_specializations": 8,
    "fallback": True,
    "verify": "off",
    "cache": True,
    "threads": None,
    "nogil": False,
}
CHOICES = {"mode": ("auto", "compile", "interpret"), "verify": ("off", "first", "always")}
COUNTS = [
    "native_calls",
    "completed_calls",
    "fallback_calls",
    "unsupported_exits",
    "deopt_count",
    "overflow_count",
    "guard_failures",
    "compilations",
    "cache_hits",
]


class CompileError(Exception):
    pass


class GuardRuntimeError(RuntimeError):
    record: dict[str, str | None]


class Members:
    """What a jitted function's members are bound to."""

    NAMES = ("compile", "verify", "report", "explain", "stats", "_options")

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self._name, self._given, self._calls = name, options, 0

    def before_call(self) -> None:
        self._refuse_if_required()
        self._calls += 1

    def _options(self) -> dict[str, Any]:
        return dict(self._given)

    def _refuse_if_required(self) -> None:
        if self._given["mode"] == "compile":
            raise CompileError(f"cannot compile {self._name}: {REASON}")

    def compile(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        self._refuse_if_required()
        return self.report()

    verify = compile

    def report(self) -> dict[str, Any]:
        return {
            "name": self._name,
            "status": "COMPATIBILITY_EXECUTED",
            "reason": REASON,
            "compile_time_ms": 0.0,
            "cpython_oracle_status": "not_run",
            "fallback_used": True,
            "compile_fallback_reason": REASON,
            "public_claim_allowed": False,
            "claim_tier": "none",
            "unsupported_features": [],
            "correctness": {
                "correct": True,
                "drift_detected": False,
                "overflow_count": 0,
                "deopt_count": 0,
                "guard_failures": 0,
                "first_difference": None,
            },
        }

    def explain(self) -> Explanation:
        text = (
            f"Function: {self._name}\nStatus: COMPATIBILITY_EXECUTED ({REASON})\n"
            "Oracle: not_run\nPublic claim allowed: False\n"
        )
        return explanation(text, self.report(), "")

    def stats(self) -> dict[str, int]:
        return dict.fromkeys(COUNTS, 0) | {"fallback_calls": self._calls}


has_warned = False


def check_options(options: dict[str, Any]) -> None:
    if unknown := sorted(options.keys() - DEFAULTS.keys()):
        raise TypeError(f"jit() got an unexpected keyword argument {unknown[0]!r}")
    for name, value in options.items():
        if name in CHOICES and value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}")
        is_count = name == "max_specializations" or (name == "threads" and value is not None)
        if is_count and operator.index(value) < 1:
            raise ValueError(f"{name} must be at least 1")


def is_jitted(value: object, /) -> bool:
    stats = getattr(value, "stats", None) if isinstance(value, types.FunctionType) else None
    return isinstance(getattr(stats, "__self__", None), Members)


def wrap(function: Any, /, **options: Any) -> Any:
    global has_warned
    function = function.py_func if is_jitted(function) else function
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"jit() needs a Python function, not {type(function).__name__}")
    check_options(options)
    if not has_warned:
        has_warned = True
        warnings.warn(f"{REASON}, so functions run in the interpreter", RuntimeWarning, 3)
    members = Members(function.__qualname__, DEFAULTS | options)

    @functools.wraps(function)
    def jitted(*args: Any, **kwargs: Any) -> Any:
        members.before_call()
        return function(*args, **kwargs)

    vars(jitted).update({name: getattr(members, name) for name in Members.NAMES}, py_func=function)
    return jitted


def build_info() -> dict[str, Any]:
    return {
        "version": importlib.metadata.version("pvjit"),
        "llvm": "none",
        "cpu": platform.machine(),
        "missing": REASON,
    }
