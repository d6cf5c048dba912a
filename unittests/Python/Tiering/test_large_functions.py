"""Functions with many variables, whose exits would make their code quadratic."""

import pvjit
import pytest
from support import check, check_without_exits


def define(*lines):
    names = {}
    exec("def f(k, last):\n" + "".join(f"    {line}\n" for line in lines), names)
    return names["f"]


def counters(count):
    names = [f"v{i}" for i in range(count)]
    return define(
        *(f"{name} = {i}" for i, name in enumerate(names)),
        "for j in range(k):",
        *(f"    if j % {i + 2} == 0: {name} += j" for i, name in enumerate(names)),
        f"    {names[-1]} += last // (j - 50)",
        f"return {', '.join(names)}",
    )


def formulas(count):
    return define(
        "x0 = k * 0.5",
        *(f"x{i} = x{i - 1} / (1 + x{i // 2} * x{i // 2})" for i in range(1, count)),
        "x0 /= last",
        f"return [{', '.join(f'x{i}' for i in range(count))}]",
    )


def test_a_late_exit_has_every_variable():
    # One overflows near the end of the loop's body, and one raises there.
    jitted = check(counters(40), (40, 7), (49, 2**63 - 1), (60, 7))
    assert jitted.stats()["deopt_count"] == 2
    check(formulas(100), (3, 2.0), (3, 0.0))


@pytest.mark.parametrize("period", [7, 101])
def test_so_has_an_exit_anywhere(period):
    jitted = check(counters(40), (45, 7), _exit_period=period, _skip_passes="llvm")
    assert jitted.stats()["deopt_count"] > 0


def test_the_code_grows_linearly():
    def size(count):
        return check(formulas(count), (3, 2.0), emit="llvm")._listing().count("\n")

    assert size(200) < 2.5 * size(100)


def test_many_variables_are_compiled_if_few_are_in_use_at_once():
    steps = (f"x{i} = x{i - 1} / (1 + x{i - 1} * last)" for i in range(1, 1500))
    check_without_exits(define("x0 = k * 0.5", *steps, "return x1499"), (3, 2.0))


@pytest.mark.parametrize(("make", "count"), [(counters, 400), (formulas, 1500)])
def test_too_many_go_to_cpython(make, count):
    function = make(count)
    jitted = pvjit.jit(function)
    assert jitted(9, 2) == function(9, 2)
    assert jitted.stats()["fallback_calls"] == 1
    assert "too many variables" in jitted.report()["compile_fallback_reason"]
