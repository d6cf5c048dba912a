"""NumPy scalars: promotion, wraparound, result types and floating-point errors."""

import math
import warnings

import numpy as np

I64_MAX = 2**63 - 1
I64_MIN = -(2**63)
INF = math.inf
NAN = math.nan


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


def warned(fn, *args):
    """The call's outcome and the RuntimeWarnings it gave, in order."""
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        result = attempt(fn, *args)
    kept = [w for w in seen if issubclass(w.category, RuntimeWarning)]
    return result, [(w.category.__name__, str(w.message)) for w in kept]


def each_warned(fn, calls):
    """The outcome and warnings of one call for every tuple of arguments."""
    return [warned(fn, *args) for args in calls]


def add(a, b):
    return a + b


def multiply(a, b):
    return a * b


def divide(a, b):
    return a / b


def first(a):
    return a[0]


def case_element_reads_keep_their_dtype(jit):
    """Indexing an array gives a NumPy scalar of that dtype, not a Python number."""
    return each(
        jit(first),
        [
            (np.ones(1, dtype=t),)
            for t in ("?", "i1", "u1", "i4", "i8", "u8", "f2", "f4", "f8", "c8", "c16")
        ],
    )


def case_python_scalars_are_weak(jit):
    """A Python int or float takes on the precision of the NumPy operand."""
    return each_warned(
        jit(add),
        [
            (np.uint8(3), 4),
            (4, np.int16(3)),
            (np.float32(0.1), 0.2),
            (np.int8(3), 0.5),
            (np.uint64(2**63), 1),
            (np.float32(1), 1j),
            (np.True_, 1),
            (np.uint8(3), True),
        ],
    )


def case_python_int_out_of_range_for_the_dtype(jit):
    """A Python int that the other operand's type cannot hold raises OverflowError."""
    return each_warned(
        jit(add),
        [
            (np.uint8(1), 255),
            (np.uint8(1), 256),
            (np.uint8(1), -1),
            (np.int32(1), 2**31),
            (np.uint64(1), -1),
            (np.int64(1), 2**63),
        ],
    )


def case_promotion_between_numpy_types(jit):
    """Mixed NumPy operands promote by type; uint64 with int64 gives float64."""
    return each_warned(
        jit(multiply),
        [
            (np.int8(-3), np.uint8(200)),
            (np.int32(-3), np.uint32(7)),
            (np.int64(3), np.uint64(2**60 + 1)),
            (np.int16(3), np.float32(0.1)),
            (np.int32(3), np.float32(0.1)),
            (np.float32(0.1), np.float64(3)),
            (np.True_, np.True_),
        ],
    )


def total(a):
    acc = 0
    for i in range(len(a)):
        acc += a[i]
    return acc


def case_accumulator_takes_the_element_type(jit):
    """A sum started at 0 becomes the array's dtype, wraps, and warns each time."""
    return each_warned(
        jit(total),
        [
            (np.full(5, 200, np.uint8),),
            (np.full(3, 2**30, np.int32),),
            (np.full(3, 2**62, np.int64),),
            (np.zeros(0, np.uint8),),
            (np.ones(3, bool),),
        ],
    )


def weighted(a):
    acc = 0.0
    for i in range(len(a)):
        acc += a[i] * 0.1 + i
    return acc


def case_float32_stays_float32(jit):
    """Python floats do not widen a float32 computation."""
    return each_warned(
        jit(weighted),
        [(np.linspace(0, 9, 500).astype(t),) for t in (np.float32, np.float64, np.int32)],
    )


def congruential(state, n):
    x = state[0]
    for _ in range(n):
        x = x * 6364136223846793005 + 1442695040888963407
        x ^= x >> 33
    state[0] = x
    return x


def case_uint64_wraps_and_shifts_logically(jit):
    """uint64 with int literals stays uint64, wraps, and shifts in zeros."""
    state = np.array([2**63 + 11], dtype=np.uint64)
    return warned(jit(congruential), state, 5), state


def case_division_by_zero_warns(jit):
    """With a NumPy operand, division by zero gives inf or NaN and a RuntimeWarning."""
    return each_warned(
        jit(divide),
        [
            (np.float64(1), 0.0),
            (-1.0, np.float64(0)),
            (np.float64(0), 0.0),
            (np.float32(1), 0),
            (np.int64(1), 0),
            (1.0, 0.0),
            (np.complex128(1 + 2j), 0.0),
        ],
    )


def floor_ops(a, b):
    return a // b, a % b


def case_integer_floor_division_edges(jit):
    """NumPy integers divided by zero give 0, and the minimum over -1 wraps."""
    return each_warned(
        jit(floor_ops),
        [
            (np.int64(7), 0),
            (np.int64(-7), 2),
            (np.int64(I64_MIN), -1),
            (np.int32(-(2**31)), np.int32(-1)),
            (np.uint8(7), np.uint8(0)),
        ],
    )


def reciprocals(a, scale):
    for i in range(len(a)):
        a[i] = scale / a[i]


def case_errstate_raise_stops_at_the_element(jit):
    """The caller's errstate is read on every call, and raising leaves earlier writes."""
    fast = jit(reciprocals)
    out = []
    for mode in ("ignore", "raise", "warn", "ignore"):
        for bad in (0.0, 5e-324, 1e308):
            a = np.array([2.0, 4.0, bad, 8.0])
            with np.errstate(all=mode):
                out.append((warned(fast, a, 1e-10), a))
    return out


def store(a, value):
    a[0] = 1
    a[1] = value


def case_out_of_range_stores(jit):
    """Storing a value the dtype cannot hold raises, truncates or warns as NumPy does."""
    fast = jit(store)
    out = []
    for dtype, value in [
        ("u1", 256),
        ("u1", -1),
        ("u1", 3.9),
        ("i8", NAN),
        ("i8", INF),
        ("i8", 1e19),
        ("i8", -2.7),
        ("f4", 1e40),
        ("f8", 1j),
        ("?", 0.5),
    ]:
        a = np.zeros(2, dtype=dtype)
        out.append((warned(fast, a, value), a))
    return out


def logic(a, i, j):
    p, q = a[i] > 0, a[j] > 0
    return p, p + q, p * q, ~p, not p, p and q, p + 1


def case_comparisons_give_numpy_bool(jit):
    """Comparing elements gives np.bool, for which + is or and ~ is not."""
    a = np.array([1.0, -1.0, 2.0])
    return each(jit(logic), [(a, 0, 1), (a, 0, 2), (a, 1, 1)])


def power(a, b):
    return a**b


def case_numpy_power_differs_from_python_power(jit):
    """NumPy powers wrap, refuse negative int exponents, and give NaN for negative bases."""
    return each_warned(
        jit(power),
        [
            (np.int64(2), 64),
            (np.int64(2), -1),
            (2, np.int64(-1)),
            (np.float64(-8), 0.5),
            (np.float64(0), -1.0),
            (np.float64(1e200), 2),
            (np.float32(1.1), 3),
        ],
    )


def leave_numpy(x):
    return (
        int(x) * 2**40,
        float(x) / 3,
        round(x),
        math.floor(x),
        math.sqrt(abs(x)),
        abs(x),
    )


def case_conversions_return_python_numbers(jit):
    """int, float, round and math give Python numbers; abs keeps the NumPy type."""
    return each_warned(
        jit(leave_numpy),
        [
            (np.int32(2**30),),
            (np.float32(2.5),),
            (np.float64(-3.5),),
            (np.uint64(2**64 - 1),),
            (np.int8(-128),),
        ],
    )


def compare(a, b):
    return a == b, a < b


def case_mixed_comparisons(jit):
    """Integer comparisons are exact across signs; float ones round the weak operand."""
    return each_warned(
        jit(compare),
        [
            (np.uint64(2**64 - 1), np.int64(-1)),
            (np.uint64(2**63), np.int64(I64_MAX)),
            (np.uint8(255), -1),
            (np.uint8(0), 256),
            (np.float32(0.1), 0.1),
            (np.int64(2**53 + 1), 2.0**53),
            (np.float64(2.0**53), 2**53 + 1),
        ],
    )


def masked_word(words, invert):
    value = 0
    if invert:
        value = ~words[0]
    return value


def case_int_or_uint64_after_a_branch(jit):
    """A name that is an int on one path and a uint64 on another keeps every bit."""
    words = np.array([12345], dtype=np.uint64)
    return each(jit(masked_word), [(words, True), (words, False)])
