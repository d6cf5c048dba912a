"""Compares outcomes without pvjit's own comparison, so that the tests also check the oracle."""

import contextlib
import hashlib
import inspect
import io
import math
import os
import re
import subprocess
import sys
import sysconfig
import textwrap
import traceback
import warnings
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from pathlib import Path

import numpy as np
import pvjit
import pytest

ROOT = Path(__file__).parents[2]
needs_libpython = pytest.mark.skipif(
    not any(Path(sysconfig.get_config_var("LIBDIR")).glob("libpython3.*")),
    reason="this Python has no library to embed",
)
not_sanitized = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="ASan changes how much time and memory things take"
)


def describe_array(value):
    array = np.asarray(value)
    order = "C" if array.flags.c_contiguous else "F" if array.flags.f_contiguous else "strided"
    header = f"{type(value).__name__}<{array.dtype.str}{array.shape}{order}>"
    if hasattr(value, "mask"):
        header += describe(np.asarray(value.mask))
    if array.size <= 32 or array.dtype.kind not in "biufc":
        return header + describe(array.tolist())
    return header + hashlib.sha256(describe(array.tolist()).encode()).hexdigest()


def describe(value):
    """Text that is equal for two values only if type, order and bits agree. All NaNs are one."""
    kind = type(value).__name__
    if isinstance(value, np.ndarray | np.generic):
        return describe_array(value)
    if isinstance(value, float):
        return f"{kind}({'nan' if math.isnan(value) else float.__repr__(value)})"
    if isinstance(value, complex):
        return f"{kind}({describe(value.real)},{describe(value.imag)})"
    if isinstance(value, int) and value.bit_length() > 4000:
        return f"{kind}({value:#x})"
    if isinstance(value, tuple | list | set | frozenset):
        return f"{kind}[{','.join(map(describe, value))}]"
    if isinstance(value, dict):
        return f"{kind}[{','.join(describe(item) for item in value.items())}]"
    if isinstance(value, np.random.Generator):
        return f"{kind}({describe(value.bit_generator.state)})"
    return f"{kind}({value!r})"


def outcome(function, *args):
    """The result or exception with its traceback, the arguments afterwards, and the output."""
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            ending = describe(function(*args))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            places = [(f.name, f.lineno, f.colno, f.end_colno) for f in frames]
            ending = (type(error), str(error), repr(error.__context__), places)
    return ending, describe(args), printed.getvalue()


def assert_native(jitted):
    stats = jitted.stats()
    assert stats["fallback_calls"] == 0, jitted.report()
    assert stats["native_calls"] > 0
    # Such a call only makes the generator.
    if jitted.__code__.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR):
        assert jitted._resumptions() > 0


def check(function, *makers, **options):
    """Calls it both ways on each maker's arguments, and returns the jitted function."""
    jitted = pvjit.jit(function, **options)
    for make in makers or [tuple]:
        fresh = make if callable(make) else lambda make=make: make
        assert outcome(jitted, *fresh()) == outcome(function, *fresh())
    assert_native(jitted)
    return jitted


def check_without_exits(function, *makers):
    jitted = check(function, *makers)
    assert jitted.stats()["completed_calls"] == jitted.stats()["native_calls"], jitted.explain()
    return jitted


def stays_unboxed(function, *args):
    """Whether no loop of it goes through the C API."""
    jitted = pvjit.jit(function)
    jitted(*args)
    return "stayed slow:" not in jitted.explain()


def peak_bytes(function, *args):
    """By the kernel's count, since tracemalloc would send the call to CPython."""

    def high_water():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024

    Path("/proc/self/clear_refs").write_text("5")
    before = high_water()
    function(*args)
    return high_water() - before


def import_statement(module: str) -> str:
    """Source with which a new process imports a test module, and the shared modules it needs."""
    folders = [str(Path(inspect.getfile(sys.modules[module])).parent), str(Path(__file__).parent)]
    return f"import sys; sys.path[:0] = {folders!r}; import {module}"


def run_python(source, **settings):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout
