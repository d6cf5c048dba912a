"""Fused array operations give NumPy's warnings under the default filters, and no others."""

import warnings

import numpy as np
import pvjit
import pytest
from support import assert_native, describe
from test_array_fusion import FUSED

INF, NAN = np.inf, np.nan
SIGNALLING = np.array(0x7FF0_0000_0000_0001).view("f8")
# One block, several, and more than is kept in a copy.
LENGTHS = (37, 3000, 70_001)


def observed(function, arguments, **state):
    with warnings.catch_warnings(record=True) as caught, np.errstate(**state):
        warnings.simplefilter("default")
        result = function(*arguments)
    shown = [(each.category, str(each.message), each.filename, each.lineno) for each in caught]
    arrays = [np.where(np.isnan(each), 0, each).tobytes() for each in (result, *arguments)]
    return shown, np.asarray(result).dtype, arrays


def define(statement):
    namespace = {"np": np}
    body = statement.replace("; ", "\n        ")
    source = (
        f"def f(out, a, b, x):\n    r = 0\n    for _ in range(2):\n        {body}\n    return r"
    )
    exec(source, namespace)
    return namespace["f"]


def operands(length, a=2, b=2, x=2, dtype="f8"):
    """Harmless, but for one element near the end."""
    arrays = [np.full(length, value, dtype) for value in (1, 2, 2)]
    arrays[1][-3], arrays[2][-3] = a, b
    return *arrays, x


def has_not_exited(jitted):
    assert_native(jitted)
    return jitted.stats()["completed_calls"] == jitted.stats()["native_calls"]


def assert_warns_as_numpy(statement, length, trouble, **options):
    function = define(statement)
    jitted = pvjit.jit(function, **options)
    harmless = {"dtype": trouble.get("dtype", "f8"), "x": type(trouble.get("x", 2))(2)}
    expected = observed(function, operands(length, **harmless))
    assert observed(jitted, operands(length, **harmless)) == expected
    assert expected[0] == [] and has_not_exited(jitted) and FUSED in jitted.explain()
    expected = observed(function, operands(length, **trouble))
    assert expected[0] != []
    # The later calls have code that has learnt from the exits.
    for _ in range(3):
        assert observed(jitted, operands(length, **trouble)) == expected


@pytest.mark.parametrize(
    ("statement", "trouble"),
    [
        ("r = a / b", {"b": 0}),
        ("r = a * b", {"a": 1e30, "b": 1e30, "dtype": "f4"}),
        ("r = a - b", {"a": INF, "b": INF}),
        ("r = np.sqrt(a)", {"a": -1}),
        ("r = a ** -1", {"a": 0}),
        ("r = a // b", {"b": 0}),
        ("r = a % b", {"b": 0}),
        ("r = a.astype('f4')", {"a": 1e300}),
        ("r = np.degrees(a)", {"a": 1e308}),
        # No trace of it is left in the result.
        ("r = 1 / (a / b)", {"b": 0}),
        ("r = a / b > 0", {"b": 0}),
        ("r = np.where(b != 0, a / b, 0.0)", {"b": 0}),
        ("r = np.where(x > 0, a, a / b)", {"b": 0}),
        ("r = np.minimum(a * b, 1.0)", {"a": 1e200, "b": 1e200}),
        ("r = (a / b).min()", {"b": 0}),
        ("r = (a / b).any()", {"b": 0}),
        ("a / b", {"b": 0}),
        ("unused = np.log(a)", {"a": 0}),
        # LLVM could work these out without doing them.
        ("r = 1.0 / (a > 0)", {"a": 0}),
        ("r = np.where(a > 0, 1.0, 0.0) * np.inf", {"a": 0}),
        ("r = a / b + np.nan", {"b": 0}),
        ("r = a * 1.0", {"a": SIGNALLING}),
        ("r = a / 1", {"a": SIGNALLING}),
        ("r = a.astype(bool)", {"a": SIGNALLING}),
        # NumPy's own loops, of which tanh clears the flags.
        ("r = np.exp(a)", {"a": 1000}),
        ("r = np.sin(a)", {"a": INF}),
        ("r = a**1.7", {"a": -1}),
        ("r = np.tanh(a / b)", {"b": 0}),
        ("r = np.tanh(np.log(a))", {"a": 0}),
        ("r = np.cos(1 / (a / b))", {"b": 0}),
        # Integers.
        ("r = a / b", {"b": 0, "dtype": "i4"}),
        ("r = a // b", {"b": 0, "dtype": "u1"}),
        ("r = a % b", {"b": 0, "dtype": "i8"}),
        ("r = a // b", {"a": -128, "b": -1, "dtype": "i1"}),
        ("r = a // b", {"a": -(2**63), "b": -1, "dtype": "i8"}),
        ("r = a % x", {"x": 0, "dtype": "i8"}),
        ("r = a // x", {"a": -128, "x": -1, "dtype": "i1"}),
        # The cast of a number.
        ("r = a * x", {"x": 1e300, "dtype": "f4"}),
        ("r = a < x", {"x": 1e300, "dtype": "f4"}),
        ("out[:] = x", {"x": 1e300, "dtype": "f4"}),
        ("r = np.full_like(a, x) + b", {"x": 1e300, "dtype": "f4"}),
    ],
)
def test_each_kind_of_operation(statement, trouble):
    assert_warns_as_numpy(statement, 100, trouble)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize(
    "statement",
    [
        "out += a / b",
        "a /= b",
        "out[:] = a / b",
        "np.log(b, out=b); b += 1",
        "out[1:] = out[:-1] + a[1:] / b[1:]",
        "t = a / b; r = out[0]; out[:] = t",
        "t = a / b; r = out.sum(); out[:] = t",
        "t = a / b; u = out + 1; out[:] = t; r = u",
        "r = (a / b).sum()",
    ],
)
def test_each_write_is_made_once(statement, length):
    assert_warns_as_numpy(statement, length, {"a": 3, "b": 0})


@pytest.mark.parametrize("statement", ["out += a / b", "r = np.log(b)", "out[:] = a / b"])
def test_on_threads(statement):
    assert_warns_as_numpy(statement, 200_000, {"b": 0}, threads=3, _eager=True)


@pytest.mark.parametrize(
    "reduction", ["sum()", "prod()", "mean()", "std()", "sum(axis=0)", "sum(axis=1)", "var(axis=1)"]
)
def test_a_reduction_overflows(reduction):
    function = define(f"r = a.{reduction}")
    jitted = pvjit.jit(function, threads=3, _eager=True)
    a = np.ones((300, 50))
    assert observed(jitted, (0, a, 0, 0)) == observed(function, (0, a, 0, 0))
    assert has_not_exited(jitted)
    a[-2:, -2:] = 1e308
    expected = observed(function, (0, a, 0, 0))
    assert expected[0] != [] and observed(jitted, (0, a, 0, 0)) == expected


def test_a_temporary_that_is_broadcast_to_nothing():
    function = define("r = a / b + out")
    arguments = np.zeros(0), np.ones(1), np.zeros(1), 0
    jitted = pvjit.jit(function)
    expected = observed(function, arguments)
    assert expected[0] != [] and observed(jitted, arguments) == expected
    assert FUSED in jitted.explain()


def test_a_hook_sees_the_destination_as_it_was():
    function = define("out[:] = a / b")

    def seen_by_hook(function):
        arguments, seen = operands(3000, b=0), []
        arguments[0][:] = 5
        with warnings.catch_warnings():
            warnings.simplefilter("default")
            warnings.showwarning = lambda *_: seen.append(describe(arguments[0]))
            function(*arguments)
        return seen

    jitted = pvjit.jit(function)
    assert seen_by_hook(jitted) == seen_by_hook(function) != []
    assert FUSED in jitted.explain()


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    "statement",
    [
        "r = np.where(a > 0, a * 2.0, b / 3)",
        "r = (a * b <= b) | (a >= b + 1)",
        "r = np.maximum(a * 2, b) + np.clip(a, 0, 1)",
        "r = (a * b).max() + (a + b).min()",
        "r = np.where(a < b, a, b).sum()",
        "r = np.isfinite(a + 1) | np.isinf(b * 2)",
        "r = np.exp(a) > 1",
        "r = np.tanh(a) % 0.3 + np.tanh(b) // 0.3",
        "r = np.sin(np.minimum(a, 1e30))",
        "out += a * b",
        "p = (a - out) / x; q = (b - out) / x; "
        "r = 0.5 * np.abs(q) / x + out * np.where(a > 0, p, q)",
    ],
)
def test_nan_and_infinity_alone_cost_no_exit(statement, dtype):
    function = define(statement)
    jitted = pvjit.jit(function)
    for length in LENGTHS[:2]:
        for a, b in [(NAN, 1), (1, NAN), (NAN, NAN), (INF, INF), (INF, 1)]:
            expected = observed(function, operands(length, a, b, dtype=dtype))
            assert expected[0] == []
            assert observed(jitted, operands(length, a, b, dtype=dtype)) == expected
    assert has_not_exited(jitted) and FUSED in jitted.explain()


def test_only_what_the_error_state_heeds_costs_an_exit():
    function = define("r = a / b")
    jitted = pvjit.jit(function)
    for trouble, exits in [({"b": 0}, False), ({"a": 0, "b": 0}, True)]:
        arguments = operands(100, **trouble)
        expected = observed(function, arguments, divide="ignore")
        assert observed(jitted, arguments, divide="ignore") == expected
        assert bool(expected[0]) == exits != has_not_exited(jitted)


def test_the_error_state_may_change_in_mid_call():
    def quiet_and_then_not(a, b):
        with np.errstate(all="ignore"):
            first = (a / b).sum()
        return first + (b / b).sum()

    arguments = np.ones(9), np.zeros(9)
    expected = observed(quiet_and_then_not, arguments)
    jitted = pvjit.jit(quiet_and_then_not)
    assert len(expected[0]) == 1 and observed(jitted, arguments) == expected
    assert FUSED in jitted.explain()
