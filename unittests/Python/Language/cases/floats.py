"""Python floats and complex numbers: IEEE edge values, rounding and errors."""

import math
from itertools import product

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


SPECIAL = (0.0, -0.0, 1.0, -1.5, 5e-324, 1e308, INF, -INF, NAN)
SAMPLES = tuple(i * 0.7310585786300049 + 1 / (i + 3) for i in range(1, 3000))


def identities(x):
    return x + 0.0, x + 0, x - 0.0, 0.0 - x, -x, x * 0.0, x - x, x * 1, abs(x), x == x


def case_algebraic_identities_do_not_hold(jit):
    """x + 0, x * 0, x - x and x == x respect signed zero, infinity and NaN."""
    return each(jit(identities), [(x,) for x in SPECIAL])


def multiply_add(a, b, c):
    return a * b + c, c - a * b, a * a - b * b


def case_no_fused_multiply_add(jit):
    """A product is rounded before it is added."""
    e = 2.0**-30
    return each(
        jit(multiply_add),
        [
            (1 + e, 1 - e, -1.0),
            (0.1, 10.0, -1.0),
            (0.1, 0.1, 0.01),
            (1e308, 2.0, -1e308),
        ],
    )


def series(n):
    total = 0.0
    for i in range(n):
        total += (1e15 if i % 7 == 0 else -1e15 / 6) + 0.1 * i
    return total


def case_reduction_keeps_source_order(jit):
    """A running sum is not reassociated or split into lanes."""
    return each(jit(series), [(0,), (7,), (64,), (10_001,)])


def divide(a, b):
    return a / b


def case_division_by_zero_raises(jit):
    """Division by either zero raises; overflow to infinity does not."""
    return each(jit(divide), [*product(SPECIAL, (0.0, -0.0, 5e-324, INF)), (1.0, 0), (1, 0.0)])


def floor_div(a, b):
    return a // b


def modulo(a, b):
    return a % b


def case_float_modulo_and_floor_division(jit):
    """Remainders take the divisor's sign, zeros included, and // is not floor(a / b)."""
    calls = list(product((*SPECIAL, -1e-20, 6.0), (3.0, -3.0, 0.1, 0.0, INF, -INF)))
    return each(jit(modulo), calls), each(jit(floor_div), calls)


def nearest(x):
    return round(x)


def case_round_half_even_gives_int(jit):
    """round(x) is an int of any size, ties to even, and raises on inf and NaN."""
    values = (
        0.5,
        1.5,
        2.5,
        -0.5,
        -2.5,
        0.49999999999999994,
        2.0**52 + 1,
        2.0**63,
        1e300,
        INF,
        NAN,
    )
    return each(jit(nearest), [(x,) for x in values])


def to_digits(x, n):
    return round(x, n)


def case_round_to_digits_uses_the_exact_value(jit):
    """round(x, n) rounds the exact binary value, not x * 10**n."""
    values = (2.675, 0.285, 1.005, 0.125, 8.345, -0.004, 25.0, 1.7e308, 5e-324, NAN)
    return each(jit(to_digits), product(values, (0, 2, -1, 17, 400, -308)))


def square(x):
    return x**2


def root(x):
    return x**0.5


def case_square_and_root_are_pow(jit):
    """x**2 can raise OverflowError; x**0.5 can be complex and is not sqrt."""
    calls = [(x,) for x in (*SPECIAL, -4.0, 1e155, *SAMPLES)]
    return each(jit(square), calls), each(jit(root), calls)


def power(a, b):
    return a**b


def case_float_power_special_values(jit):
    """Powers of zero, negatives, infinity and NaN give a float, a complex or an error."""
    return each(jit(power), product((*SPECIAL, -1.0), (0.0, -1.0, 3.0, 1 / 3, INF, NAN, 3, -2)))


def domain(which, x):
    if which == 0:
        return math.sqrt(x)
    if which == 1:
        return math.log(x)
    if which == 2:
        return math.log2(x)
    if which == 3:
        return math.acos(x)
    if which == 4:
        return math.sin(x)
    return math.exp(x)


def case_math_domain_and_range_errors(jit):
    """math functions raise where C would return NaN or infinity."""
    return each(jit(domain), product(range(6), (*SPECIAL, 710.0, -750.0)))


def extremes(a, b):
    return min(a, b), max(a, b), min(a, b, 0.5), max(0.5, a, b)


def case_min_max_with_nan_and_signed_zero(jit):
    """min and max keep the earlier operand unless a later one compares strictly better."""
    values = (0.0, -0.0, 1.0, NAN, -INF)
    return each(jit(extremes), product(values, values))


def to_ints(x):
    return int(x), math.floor(x), math.ceil(x), math.trunc(x)


def case_float_to_int_conversions(jit):
    """Conversions to int are exact at any size and raise on inf and NaN."""
    return each(
        jit(to_ints),
        [(x,) for x in (*SPECIAL, -0.5, 2.0**63, -(2.0**63), -1e19, 2**53 + 1)],
    )


def libm(x):
    return (
        math.sin(x),
        math.cos(x),
        math.tan(x),
        math.exp(-x / 9),
        math.log(x),
        math.tanh(x / 99),
        math.atan2(x, 3.0),
        math.hypot(x, 1.1),
    )


def case_math_functions_match_to_the_last_bit(jit):
    """Elementary functions give the same bits as the math module."""
    return each(jit(libm), [(x,) for x in (*SAMPLES[:400], 1e22, 1e-300)])


def complex_ops(a, b):
    return a + b, a - b, a * b


def case_complex_arithmetic_special_values(jit):
    """Complex products and quotients follow the interpreter on zeros, inf and NaN."""
    zs = (
        1 + 2j,
        complex(0.0, -0.0),
        complex(INF, 1),
        complex(INF, INF),
        complex(NAN, 0),
        1e200 + 1e200j,
    )
    calls = [*product(zs, zs), *product(zs, (2.0, -0.0))]
    return each(jit(complex_ops), calls), each(jit(divide), calls)


def discarded(x, y):
    x / y
    math.sqrt(x)
    return 1


def case_unused_results_still_raise(jit):
    """An operation whose result is thrown away can still raise."""
    return each(jit(discarded), [(1.0, 2.0), (1.0, 0.0), (-1.0, 2.0), (-1.0, 0.0)])


def invariant(n, a, b):
    total = 0.0
    for i in range(n):
        if i > 2:
            total += a / b
        total += i / 10.0
    return total


def case_invariant_division_is_not_hoisted(jit):
    """A loop-invariant division raises only when it is reached."""
    return each(jit(invariant), [(0, 1.0, 0.0), (3, 1.0, 0.0), (4, 1.0, 0.0), (50, 1.0, 3.0)])
