"""What runs unboxed, and what goes through the C API."""

import collections
import logging
import math
import sys
import warnings

import numpy as np
import pvjit
import pytest
from support import assert_native, check, check_without_exits, run_python, stays_unboxed


def test_guarded_square_matches_pow_where_the_product_does_not():
    def squares(a):
        out = np.empty_like(a)
        for i in range(len(a)):
            out[i] = float(a[i]) ** 2 + 0 * a[i] ** 2
        return out

    rng = np.random.default_rng(0)
    values = rng.uniform(1, 2, 200_000) * 2.0 ** rng.integers(-120, 120, 200_000)
    assert any(x**2 != x * x for x in values.tolist())
    check_without_exits(squares, (values,))


@pytest.mark.parametrize(
    "step",
    [
        "(x * 6364136223846793005 + 1442695040888963407) % 2**64",
        "(x * 0xBF58476D1CE4E5B9 + i) & 0xFFFFFFFFFFFFFFFF",
        "((x << 13) | (x >> 51)) & 0xFFFFFFFFFFFFFFFF ^ i",
        "((x << (i % 64)) + 1) & (2**64 - 1)",
        "(x * x + i) % (2**61 - 1)",
        "(x * x + i) % 18446744073709551557",
        "(x * 0x9E3779B97F4A7C15 >> 64) + 2**50",
        "(~x + (x << 21)) & 0xFFFFFFFFFFFFFFFF",
    ],
)
def test_reduced_products_stay_native(step):
    namespace = {}
    exec(f"def f(x):\n for i in range(200):\n  x = {step}\n return x, x / 2**64", namespace)
    check_without_exits(namespace["f"], (12345,), (2**63 + 5,))
    assert stays_unboxed(namespace["f"], 12345)


@pytest.mark.parametrize("dtype", "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split())
def test_arrays_of_every_dtype_and_layout(dtype):
    def transpose(a):
        out = np.ones((a.shape[2], a.shape[1], len(a)), a.dtype)
        for i, plane in enumerate(a):
            for j in range(a.size // len(a) // a.shape[-1]):
                for k, x in enumerate(plane[j]):
                    out[k][j, i] = x * out[k, j, i]
        return out, a.copy(), np.copy(out), np.zeros_like(out), np.full_like(out, 1, dtype="f4")

    a = (np.arange(24) % 5).astype(dtype).reshape(2, 3, 4)
    check_without_exits(transpose, (a,), (np.asfortranarray(a),), (a[::-1, 1:, ::2],))
    assert stays_unboxed(transpose, a)


@pytest.mark.parametrize("index", ["i", "i - 3", "i + 2", "n - i", "2 * i", "i * k - 1", "-i", "k"])
@pytest.mark.parametrize("bounds", ["n", "n, 0, -1", "1, n, k"])
def test_hoisted_bounds_checks_fail_at_the_same_element(index, bounds):
    namespace = {}
    exec(f"def f(a, n, k):\n for i in range({bounds}):\n  a[{index}] += i + 1", namespace)
    sizes = [(n, k) for n in (0, 9, 20, 21, 45) for k in (1, 2, -1, 2**62)]
    check(namespace["f"], *[lambda size=size: (np.zeros(60)[20:40], *size) for size in sizes])


def test_inner_loop_is_vectorised():
    def add(out, a):
        for i in range(len(a)):
            out[i] += a[i]

    jitted = pvjit.jit(add, emit="llvm")
    jitted.compile(np.zeros(4), np.zeros(4))
    assert "fadd <" in jitted._listing()


def kernel(a, n):
    total = 0.0
    for i in range(n):
        total += a[i]
    return total


def inputs():
    return [np.linspace(0, 1, 50), 50]


def test_callee_is_specialised_on_its_run_time_arguments():
    def main():
        return kernel(*inputs())

    explained = check_without_exits(main).explain()
    assert "Guards of kernel:\n  a: float64[:] C\n  n: int" in explained
    assert "stayed slow:" not in explained


def test_loop_is_specialised_on_the_objects_that_reach_it():
    def main(source):
        a = np.asarray(source)
        total = 0
        for i in range(len(a)):
            total += a[i]
        return total

    calls = [([1.0, 2.0],), ([3.0],), ([1, 2],), (["a"][:0],), ([2**70],)]
    assert "total: np.float64" in check_without_exits(main, *calls[:2]).explain()
    check(main, *calls)


def test_objects_of_all_kinds():
    def shuffle(first, *rest, key=len, **others):
        head, *middle, last = rest
        table = {first: [head], "k": {last, *middle}, **others}
        table[first] += middle[::-1]
        del table["k"]
        ordered = sorted(*[table], key=key)
        return (
            table,
            ordered,
            first in table,
            not rest,
            f"{head!s:>4}{last}",
            -head if head else None,
        )

    jitted = pvjit.jit(shuffle)
    assert jitted("abc", 1, 2, 3, 4, z=5) == shuffle("abc", 1, 2, 3, 4, z=5)
    assert jitted.stats()["completed_calls"] == 1


@pytest.mark.parametrize(
    "statement",
    [
        "a, b = x",
        "a, b = iter(x)",
        "a, *b, c = x",
        "print(*x, **x)",
        "print(**{'sep': 1}, **{'sep': x})",
        "[*x, missing]",
        "{**x}",
        "del missing",
    ],
)
def test_errors_on_objects_have_cpythons_text(statement):
    namespace = {}
    exec(f"def f(x):\n global missing\n {statement}", namespace)
    check(namespace["f"], (5,), ([1],), ("abc",), ({1: 2, 3: 4},))


def test_callees_see_the_calling_frames(caplog):
    def inner():
        warnings.warn("from outer", stacklevel=2)
        logging.getLogger("subject").warning("from inner")
        frame = sys._getframe()
        return (
            frame.f_back.f_lineno,
            frame.f_back.f_back.f_code.co_name,
            dict(frame.f_locals).get("absent"),
            frame,
        )

    def outer():
        return inner(), globals()["__name__"], collections.namedtuple("P", "x").__module__

    jitted = pvjit.jit(outer)
    with pytest.warns(UserWarning, match="from outer") as seen:
        (line, caller, _, frame), *names = jitted()
    assert seen[0].lineno == line == outer.__code__.co_firstlineno + 1
    assert (caller, names) == ("test_callees_see_the_calling_frames", [__name__] * 2)
    assert (frame.f_code.co_name, frame.f_back.f_code.co_name) == ("inner", "outer")
    assert (caplog.records[0].funcName, caplog.records[0].lineno) == (
        "inner",
        inner.__code__.co_firstlineno + 2,
    )
    assert jitted.stats()["completed_calls"] == 1


def test_locals_reached_through_an_object_sees_dead_variables():
    def peek(x, readers):
        doubled = x * 2
        return sorted(readers[0]()), readers[1]("doubled")

    assert check(peek, (4, [locals, eval])).stats()["unsupported_exits"] == 0


def test_numpy_warning_outside_a_loop_is_kept():
    jitted = pvjit.jit(lambda a, b: a + b)
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert jitted(np.uint8(200), 100) == 44
    assert_native(jitted)


def test_tracer_sends_calls_to_cpython():
    jitted, events = pvjit.jit(lambda x: math.sqrt(x)), []
    previous = sys.gettrace()
    sys.settrace(lambda frame, event, _: events.append(frame.f_code.co_name))
    try:
        jitted(4.0)
    finally:
        sys.settrace(previous)
    assert (events, jitted.stats()["fallback_calls"]) == (["<lambda>"], 1)
    assert (jitted(4.0), jitted.stats()["native_calls"]) == (2.0, 1)


def test_numpy_is_optional():
    printed = run_python("""
        import sys
        sys.modules["numpy"] = None
        import pvjit
        f = pvjit.jit(lambda n: [n * 1.5])
        print(f(2), f.verify(3)["claim_tier"])
    """)
    assert printed == "[3.0] public\n"


def test_comprehension_is_fully_compiled():
    jitted = check_without_exits(lambda n: {k: [j for j in range(k)] for k in range(n)}, (3,))
    assert jitted.report()["status"] == "COMPILED_FULL"


def test_exponent_that_only_came_from_a_two():
    check(lambda x: x ** np.bool_(2), (np.float64(3),))
