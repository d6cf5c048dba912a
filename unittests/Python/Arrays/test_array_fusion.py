"""Array expressions that run as one pass, with no temporaries."""

import warnings

import numpy as np
import pvjit
import pytest
from support import assert_native, check, describe, not_sanitized, outcome, peak_bytes

FUSED = "one pass over "


def noise(*shape, seed=3):
    return np.random.default_rng(seed).standard_normal(shape)


def check_fused(function, *makers, **options):
    jitted = check(function, *makers, **options)
    assert FUSED in jitted.explain(), jitted.explain()
    return jitted


def new_array(out, a, b):
    return (a * b + 1.0) * (a - b) - np.sqrt(np.abs(a))


def assigned(out, a, b):
    out[1:-1] = (a[:-2] + a[2:]) * (b[:-2] - b[2:])


def in_place(out, a, b):
    out += np.where(a > b, a * 2.0, b * 3.0)


def with_out(out, a, b):
    np.multiply(a + b, np.exp(a - b), out=out)


def named(out, a, b):
    difference = a - b
    mean = (a + b) / 2
    out[:] = difference * mean


def reduced(out, a, b):
    return ((a - b) ** 2 * (a + b)).sum()


@pytest.mark.parametrize(
    ("function", "results"),
    [(new_array, 1), (assigned, 0), (in_place, 0), (with_out, 0), (named, 0), (reduced, 0)],
)
@not_sanitized
def test_no_temporary_is_allocated(function, results):
    def make(n):
        return noise(n, seed=1), noise(n, seed=2), noise(n, seed=3)

    jitted = check_fused(function, *[lambda n=n: make(n) for n in (5000, 131, 3, 1)])
    # So large that malloc gives each array back to the kernel.
    arguments = make(5_000_000)
    size = arguments[0].nbytes
    # It compiles for threads.
    jitted(*arguments)
    assert round(peak_bytes(function, *arguments) / size) > results
    assert round(peak_bytes(jitted, *arguments) / size) == results
    assert jitted.stats()["completed_calls"] == jitted.stats()["native_calls"]
    assert outcome(jitted, *make(0)) == outcome(function, *make(0))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("threads", [1, 3])
def test_reductions_add_in_numpys_order(dtype, threads):
    def sums(a, b):
        return (a * b).sum(), (a + b).sum(axis=0), (a - b).mean(axis=1, keepdims=True)

    def make(shape):
        return noise(*shape).astype(dtype), noise(*shape, seed=4).astype(dtype)

    makers = [lambda s=s: make(s) for s in [(150, 131), (3, 9001), (2000, 3), (7, 1), (1, 7)]]
    check_fused(sums, *makers, threads=threads, _eager=threads > 1)


def scaled_sum(out, a, b, c, i, n):
    out[0] = 7.0
    t = a * 2.0 + b
    out[1:] += (t - c) * a[i] + 10 // n
    return (t * c).max()


@pytest.mark.parametrize(
    ("lengths", "i", "n", "error"),
    [
        ((9, 8, 7, 8), 0, 1, ValueError),
        ((9, 8, 8, 7), 0, 1, ValueError),
        ((8, 8, 8, 8), 0, 1, ValueError),
        ((9, 8, 8, 8), 8, 1, IndexError),
        ((9, 8, 8, 8), 0, 0, ZeroDivisionError),
        ((1, 1, 0, 0), 0, 1, ValueError),
    ],
    ids=["first operand", "second operand", "destination", "index", "division", "empty maximum"],
)
def test_an_error_in_mid_expression_has_cpythons_traceback(lengths, i, n, error):
    def make():
        return *(noise(length, seed=seed) for seed, length in enumerate(lengths)), i, n

    assert outcome(scaled_sum, *make())[0][0] is error
    check_fused(scaled_sum, make)


def test_a_handler_sees_a_fused_variable():
    def recover(a, b, c):
        t = a * 2.0 + b
        try:
            return t * c
        except ValueError:
            return t

    check_fused(recover, (noise(8), noise(8), noise(8)), (noise(8), noise(8), noise(7)))


def test_an_operand_written_before_the_last_use_is_read_as_it_was():
    def late_use(a, b):
        t = a * 2.0 + b
        a[3] = 100.0
        b += 1.0
        return t - a

    check_fused(late_use, lambda: (noise(50), noise(50, seed=4)))


def assign_sum(out, a, b):
    out[:] = a * 2.0 + b


def add_in_place(out, a, b):
    out += a * b


def ufunc_out(out, a, b):
    np.subtract(a, b, out=out)


@pytest.mark.parametrize("function", [assign_sum, add_in_place, ufunc_out])
@pytest.mark.parametrize("eager", [False, True])
def test_a_destination_may_overlap_its_operands(function, eager):
    picks = [
        lambda a: (a, a, a),
        lambda a: (a[1:], a[:-1], a[1:]),
        lambda a: (a[:-1], a[1:], a[:-1]),
        lambda a: (a[1:-1], a[:-2], a[2:]),
        lambda a: (a, a[::-1], a),
        lambda a: (a, a[5:6], a),
        lambda a: (a[::2], a[:1500], a[1::2]),
    ]
    makers = [lambda pick=pick: pick(noise(3000)) for pick in picks]
    check_fused(function, *makers, threads=3, _eager=eager)


def test_a_matrix_may_be_updated_from_its_own_row_or_transpose():
    def update(a):
        a -= a[0] * 0.5
        a[:, :] = a.T + a * 2.0
        a /= a[:, 1:2]

    check_fused(update, lambda: (noise(60, 60),))


def test_views_keep_their_base_and_results_own_their_data():
    def parts(a):
        inner = a[1:-1]
        inner *= 2.0
        fresh = inner + 1.0
        return inner, inner[::2], fresh, fresh[1:], inner * 1

    def ownership(function, a):
        results = function(a)
        known = [None, a, a.base, *results]
        bases = [[each is result.base for each in known] for result in results]
        return describe(results), bases, [(str(each.flags), each.strides) for each in results]

    jitted = pvjit.jit(parts)
    for make in (lambda: noise(20), lambda: noise(20)[2:]):
        assert ownership(jitted, make()) == ownership(parts, make())
    assert_native(jitted)
    assert FUSED in jitted.explain()


def test_an_in_place_operator_keeps_the_object():
    def bump(a, b):
        a += b * 2.0
        return a

    a = noise(9)
    assert check_fused(bump, lambda: (noise(9), noise(9)))(a, noise(9)) is a


LAYOUTS = {
    "C": lambda shape: noise(*shape),
    "F": lambda shape: np.asfortranarray(noise(*shape)),
    "sliced F": lambda shape: np.asfortranarray(noise(2 * shape[0], shape[1]))[::2],
    "reversed": lambda shape: noise(*shape)[::-1, ::-1],
    "row": lambda shape: noise(shape[1]),
    "column": lambda shape: noise(shape[0], 1),
}


@pytest.mark.parametrize(
    ("first", "second", "must_fuse"),
    [
        ("C", "C", True),
        ("F", "F", True),
        ("C", "row", True),
        ("column", "row", True),
        ("C", "F", False),
        ("F", "C", False),
        ("F", "row", False),
        ("sliced F", "F", False),
        ("reversed", "column", False),
    ],
)
def test_a_result_has_numpys_layout(first, second, must_fuse):
    def combine(a, b):
        return (a * 2.0 + b) * a

    jitted = pvjit.jit(combine)
    # NumPy reuses a large temporary, and so its layout.
    for shape in [(5, 7), (1, 7), (5, 1), (200, 210)]:
        a, b = LAYOUTS[first](shape), LAYOUTS[second](shape)
        actual, expected = jitted(a, b), combine(a, b)
        assert (actual.shape, actual.strides) == (expected.shape, expected.strides)
        assert actual.tobytes() == expected.tobytes()
    assert_native(jitted)
    assert FUSED in jitted.explain() or not must_fuse


def troubled(out, a, b):
    out[:] = a * a + 1.0
    out += np.sqrt(a) / b
    return (out - out).sum()


def troubled_arguments():
    return np.zeros(4), np.array([1.0, -1.0, 1e200, 1e-200]), np.array([0.0, 1.0, 1.0, 1.0])


def under(function, action, state):
    arguments = troubled_arguments()
    with warnings.catch_warnings(record=True) as caught, np.errstate(**state):
        warnings.simplefilter(action)
        try:
            ending = describe(function(*arguments))
        except (RuntimeWarning, FloatingPointError) as error:
            ending = repr(error), error.__traceback__.tb_next.tb_lineno
    shown = [(each.category, str(each.message), each.filename, each.lineno) for each in caught]
    return ending, describe(arguments), shown


@pytest.mark.parametrize(
    ("action", "state"),
    [
        ("always", {}),
        ("error", {}),
        ("default", {"all": "raise"}),
        ("ignore", {"divide": "raise"}),
        ("always", {"all": "warn"}),
    ],
)
def test_warnings_are_exact_when_asked_for(action, state):
    expected = under(troubled, action, state)
    assert expected != under(troubled, "ignore", {})
    # Code that was fused while warnings could be left out must not be used for this call.
    for jitted in (pvjit.jit(troubled), check_fused(troubled, troubled_arguments)):
        assert under(jitted, action, state) == expected


def test_no_warning_is_added():
    def choose(a):
        return np.where(a > 0, a * 2.0, 0.0)

    jitted = check_fused(troubled, troubled_arguments)
    assert set(under(jitted, "default", {})[2]) <= set(under(troubled, "always", {})[2])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        jitted = pvjit.jit(choose)
        jitted(np.array([np.nan, np.inf, -1.0]))
        # NumPy must not find a flag that fused code left set.
        np.ones(3) + 1.0
    assert caught == []
    assert FUSED in jitted.explain()


def add_to_temporary(fortran, c):
    return fortran * 2 + c


def test_a_large_temporary_gives_its_layout_to_the_result():
    arguments = np.ones((300, 300), order="F"), np.ones((300, 300))
    check(add_to_temporary, arguments, arguments, arguments)


def add_narrowed_constant(a):
    return a + np.float32(0.1)


def test_a_constant_whose_conversion_is_checked_reaches_the_loop():
    assert "one pass over" in check(add_narrowed_constant, (np.arange(40.0),)).explain()


def logarithms(a):
    return np.log10(a), np.log10(a[:1]), a**1.7


def logarithms_of_row(a):
    return np.log10(a[0])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("function", "view"),
    [
        (logarithms, lambda a: a[::-1]),
        (logarithms, lambda a: a[:: 10**9]),
        (logarithms_of_row, lambda a: a.reshape(1, 1)[:, ::-1]),
    ],
    ids=["backwards", "far apart", "row"],
)
def test_one_element_with_an_odd_stride_is_rounded_as_numpy_rounds_it(function, view, dtype):
    values = np.random.RandomState(0).rand(100, 1).astype(dtype)
    check(function, *[(view(value),) for value in values])
