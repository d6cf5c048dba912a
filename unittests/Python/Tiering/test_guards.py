import threading
import types

import numpy as np
import pvjit
import pytest
from scenarios import SETTINGS, compare
from support import assert_native, check, check_without_exits, describe, outcome, run_python

GAIN = 2.0


def scale(out, a):
    for i in range(len(out)):
        out[i] = a[i] * GAIN


def plain():
    return np.zeros(6), np.arange(6.0)


def overlapping():
    a = np.arange(7.0)
    return a[1:], a[:-1]


def unaligned():
    a = np.zeros(49, dtype=np.uint8)[1:].view(np.float64)
    a[:] = range(6)
    return np.zeros(6), a


def read_only():
    out, a = plain()
    out.flags.writeable = False
    return out, a


VIOLATIONS = {
    "too few": ("argument_count", None, lambda: plain()[:1]),
    "too many": ("argument_count", None, lambda: (*plain(), 1)),
    "list": ("type", "a", lambda: (np.zeros(6), [1.0] * 6)),
    "subclass": ("type", "a", lambda: (np.zeros(6), np.ma.arange(6.0))),
    "float32": ("dtype", "a", lambda: (np.zeros(6), np.arange(6, dtype="f4"))),
    "float16": ("dtype", "a", lambda: (np.zeros(6), np.arange(6, dtype="f2"))),
    "rank": ("layout", "out", lambda: (np.zeros((6, 2)), np.arange(6.0))),
    "strides": ("layout", "a", lambda: (np.zeros(6), np.arange(12.0)[::2])),
    "alignment": ("layout", "a", unaligned),
    "byte order": ("layout", "a", lambda: (np.zeros(6), np.arange(6, dtype=">f8"))),
    "writability": ("layout", "out", read_only),
    "overlap": ("aliasing", "a", overlapping),
    "same array": ("aliasing", "a", lambda: (np.arange(6.0),) * 2),
}


@pytest.mark.parametrize("name", VIOLATIONS)
def test_failed_guard_raises_before_anything_runs(name):
    guard, argument, make = VIOLATIONS[name]
    pinned = check(scale, plain, fallback=False, max_specializations=1)
    arguments = make()
    with pytest.raises(pvjit.GuardRuntimeError, match=guard) as raised:
        pinned(*arguments)
    record = raised.value.record
    assert (record["guard"], record["function"], record["argument"]) == (guard, "scale", argument)
    assert record["expected"] != record["actual"]
    assert describe(arguments) == describe(make())
    assert isinstance(raised.value, RuntimeError)


@pytest.mark.parametrize("name", ["too few", "too many"])
def test_with_a_fallback_cpython_refuses_a_wrong_count(name):
    make = VIOLATIONS[name][2]
    refusal = outcome(check(scale, plain), *make())
    assert refusal == outcome(scale, *make())
    assert refusal[0][0] is TypeError


@pytest.mark.parametrize("name", [name for name in VIOLATIONS if not name.startswith("too ")])
def test_failed_guard_diverts_to_cpython(name):
    guard, _, make = VIOLATIONS[name]
    jitted = check(scale, plain, max_specializations=1)
    assert outcome(jitted, *make()) == outcome(scale, *make())
    stats = jitted.stats()
    assert (stats["native_calls"], stats["fallback_calls"], stats["guard_failures"]) == (1, 1, 1)
    assert guard in jitted.report()["compile_fallback_reason"]


@pytest.mark.parametrize("name", [n for n, v in VIOLATIONS.items() if v[0] != "argument_count"])
def test_failed_guard_compiles_another_version(name):
    jitted = check(scale, plain, VIOLATIONS[name][2], plain)
    assert jitted.stats()["guard_failures"] == 1


def test_arrays_that_are_only_read_may_overlap():
    def dot(a, b):
        total = 0.0
        for x, y in zip(a, b):
            total += x * y
        return total

    check(dot, plain, overlapping, fallback=False, max_specializations=1)


def test_changed_global_fails_the_assumption_guard(monkeypatch):
    pinned = check(scale, plain, fallback=False, max_specializations=1)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    with pytest.raises(pvjit.GuardRuntimeError) as raised:
        pinned(*plain())
    assert raised.value.record == {
        "guard": "assumption",
        "function": "scale",
        "argument": "GAIN",
        "expected": "2.0",
        "actual": "3.0",
    }


def test_global_that_keeps_changing_costs_one_more_version(monkeypatch):
    jitted = pvjit.jit(scale)
    for gain in range(20):
        monkeypatch.setitem(globals(), "GAIN", gain / 2)
        assert outcome(jitted, *plain()) == outcome(scale, *plain())
    assert (jitted.stats()["compilations"], jitted.stats()["completed_calls"]) == (2, 20)


WEIGHTS = np.arange(5.0)


def test_global_array_that_an_argument_overlaps():
    def shift(out):
        for i in range(4):
            out[i] = WEIGHTS[i] + 1

    def aliased():
        WEIGHTS[:] = 0
        return (WEIGHTS[1:],)

    jitted = check_without_exits(shift, lambda: (np.zeros(4),), aliased)
    assert jitted.stats()["compilations"] == 2


def test_callee_whose_code_or_defaults_are_replaced():
    def callee(x, y=1, *, z=2):
        return x + y + z

    jitted = pvjit.jit(lambda x: callee(x))
    results = [jitted(0)]
    callee.__defaults__ = (10,)
    results.append(jitted(0))
    callee.__kwdefaults__["z"] = 20
    results.append(jitted(0))
    callee.__code__ = (lambda x, y, *, z: x - y - z).__code__
    assert [*results, jitted(0)] == [3, 12, 30, -30]
    assert jitted.stats()["completed_calls"] == 4


def test_global_rebound_by_a_callee_in_mid_loop():
    source = (
        "def f(n, hook):\n t = 0\n for i in range(n):\n  t += STEP\n  hook('STEP', i)\n return t"
    )

    def run(wrap):
        module = types.ModuleType("subject")
        exec("STEP = 100\n" + source, vars(module))
        function = wrap(module.f)
        return function, function(5, vars(module).__setitem__)

    jitted, result = run(pvjit.jit)
    assert result == run(lambda function: function)[1]
    assert jitted.stats()["deopt_count"] == 1


def test_fresh_function_arguments_do_not_use_up_the_versions():
    def apply(f, x):
        return f(x)

    jitted = pvjit.jit(apply)
    assert [jitted(lambda x, k=k: x + k, 1) for k in range(20)] == list(range(1, 21))
    assert jitted.stats()["completed_calls"] == 20


class Slow:
    def __init__(self):
        self.speed = 1


class Fast:
    speed = property(lambda self: 100)


def distance(vehicle, n):
    total = 0
    for _ in range(n):
        total += vehicle.speed
    return total


@SETTINGS
def test_a_hoisted_guard_does_not_mind_a_loop_that_never_runs(options):
    def scenario(jit):
        jitted = jit(distance)
        warm = [jitted(Slow(), 3000) for _ in range(40)]
        return warm, [jitted(other, 0) for other in (None, Fast(), object())], jitted(Fast(), 9)

    compare(scenario, options)


def drive_until_fast(vehicle):
    turns = 0
    while vehicle.speed < 100 and turns < vehicle.fuel:
        turns += 1
    return vehicle.speed


@SETTINGS
def test_a_hoisted_guard_notices_another_thread_changing_the_class(options):
    jitted, vehicle = pvjit.jit(drive_until_fast, **options), Slow()
    vehicle.fuel = 3000
    for _ in range(40):
        jitted(vehicle)
    vehicle.fuel = 1 << 34
    change = threading.Timer(0.05, setattr, (vehicle, "__class__", Fast))
    change.start()
    assert jitted(vehicle) == 100
    change.join()
    assert_native(jitted)


def test_calls_go_to_cpython_while_the_thread_traps_floating_point_exceptions():
    source = """
        import ctypes, pvjit

        @pvjit.jit
        def halve(x):
            return x / 2

        for _ in range(5):
            halve(1.0)
        libm, division_by_zero = ctypes.CDLL("libm.so.6"), 4
        libm.feenableexcept(division_by_zero)
        result = halve(1.0)
        libm.fedisableexcept(division_by_zero)
        print(result, halve(1.0), halve.stats()["native_calls"], halve.stats()["fallback_calls"])
    """
    assert run_python(source) == "0.5 0.5 6 1\n"
