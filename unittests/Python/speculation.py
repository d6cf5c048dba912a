"""Checks for code that is compiled again once its sites have been watched."""

import textwrap

import pvjit
from support import assert_native, outcome

WARMING_CALLS = 12


def turns():
    """The usual arguments: enough turns of a loop to warm it up within one call."""
    return (60,)


def agree(jitted, function, make=turns, times=1):
    for _ in range(times):
        assert outcome(jitted, *make()) == outcome(function, *make())


def assert_settled(jitted, call):
    """Further calls run natively to the end, and nothing more is compiled."""
    before = jitted.stats()
    for _ in range(3):
        call()
    grown = {key: count - before[key] for key, count in jitted.stats().items()}
    assert grown["completed_calls"] == grown["native_calls"] >= 3, jitted.explain()
    assert grown["deopt_count"] == grown["unsupported_exits"] == grown["compilations"] == 0
    assert jitted.report()["status"] == "COMPILED_FULL", jitted.explain()


def warmed(function, make=turns, *, twin=None, **options):
    """Jits it, and calls it until it stays native. CPython runs `twin`, if there is one."""
    jitted, reference = pvjit.jit(function, _eager=True, **options), twin or function
    # Two runs that fail alike would agree, and test little.
    for each in {function, reference}:
        ending, _, _ = outcome(each, *make())
        assert isinstance(ending, str), ending
    for _ in range(3 * WARMING_CALLS):
        before = jitted.stats()
        agree(jitted, reference, make, 4)
        if all(jitted.stats()[key] == before[key] for key in ("compilations", "deopt_count")):
            break
    assert_settled(jitted, lambda: agree(jitted, reference, make))
    return jitted


def check_surprises(function, usual, *surprises):
    """Each surprise meets code that was compiled for the usual arguments."""
    jitted = None
    for surprise in surprises:
        jitted = jitted or warmed(function, usual)
        compilations = jitted.stats()["compilations"]
        agree(jitted, function, surprise)
        agree(jitted, function, usual)
        assert_native(jitted)
        if jitted.stats()["compilations"] > compilations:
            jitted = None


def check_forced_exits(function, make=turns):
    """The period is long enough for a loop to warm up, and exits fall on different checks."""
    jitted = pvjit.jit(function, _eager=True, _exit_period=37, _skip_passes="llvm")
    agree(jitted, function, make, WARMING_CALLS)
    assert_native(jitted)
    assert jitted.stats()["deopt_count"] > 0


def twins(source):
    """Two modules' `subject`, for a program that changes its own classes or globals."""
    namespaces = [{"__name__": "twin"}, {"__name__": "twin"}]
    for namespace in namespaces:
        exec(compile(textwrap.dedent(source), "<twin>", "exec"), namespace)
    return [namespace["subject"] for namespace in namespaces]


def name_of(function):
    return function.__name__
