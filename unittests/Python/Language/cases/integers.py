"""Python ints: unbounded size, floor semantics and exact mixing with floats."""

import math
from itertools import product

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


EDGES = (0, 1, -1, 7, -7, 2**31, 2**32 + 1, 3037000500, I64_MAX, I64_MIN)


def ring_ops(a, b):
    return a + b, a - b, a * b


def case_add_sub_mul_at_the_64_bit_edges(jit):
    """Sums, differences and products that leave 64 bits stay exact."""
    return each(jit(ring_ops), product(EDGES, EDGES))


def horner(n, base):
    acc = 0
    for i in range(n):
        acc = acc * base + i % 3 + 1
    return acc


def case_accumulator_outgrows_64_bits_mid_loop(jit):
    """An accumulator overflows partway through a loop; later small calls still work."""
    return each(jit(horner), [(5, 10), (19, 10), (20, 10), (90, -7), (5, 10)])


def count_then_grow(counts, x):
    for i in range(len(counts)):
        counts[i] += 1
        x = x * 1_000_003 + i
        counts[0] += 10
    return x


def case_overflow_after_writes_does_not_replay_them(jit):
    """Increments made before an overflow are applied exactly once."""
    counts = np.zeros(12, dtype=np.int64)
    return attempt(jit(count_then_grow), counts, 3), counts


def mulmod(a, b, m):
    return (a * b + 1) % m


def case_wide_intermediate_with_narrow_result(jit):
    """A product needs 128 bits although the operands and the result fit in 64."""
    p = 2**61 - 1
    return each(
        jit(mulmod),
        [(3, 4, 5), (p - 1, p - 2, p), (-p, p - 5, 10**9 + 7), (I64_MIN, I64_MIN, -97)],
    )


def floor_ops(a, b):
    return a // b, a % b, divmod(a, b)


def case_floor_division_and_modulo_signs(jit):
    """Quotients round down, remainders take the divisor's sign, -2**63 // -1 grows."""
    return each(jit(floor_ops), product(EDGES, (1, -1, 2, -2, 5, -5, I64_MIN)))


def true_div(a, b):
    return a / b


def floor_div(a, b):
    return a // b


def modulo(a, b):
    return a % b


def case_zero_divisor_messages(jit):
    """Each way of dividing an int by zero has its own message."""
    return [each(jit(k), [(5, 0), (0, 0), (5, False)]) for k in (true_div, floor_div, modulo)]


def case_true_division_above_2_53(jit):
    """int / int rounds once, from the exact quotient."""
    tops = (2**53 + 1, 2**62 + 12345, I64_MAX, -(10**18) - 7, 0)
    calls = [
        *product(tops, (3, -7, 2**53 + 3, 10**17 + 1)),
        (10**400, 10**399),
        (10**400, 3),
        (1, 10**400),
    ]
    return each(jit(true_div), calls)


def left(a, n):
    return a << n


def right(a, n):
    return a >> n


def case_shift_counts_beyond_the_word(jit):
    """Shifts by 63, 64 and more neither wrap nor mask the count; negative counts raise."""
    calls = list(product((0, 1, -1, 5, I64_MAX, I64_MIN), (0, 1, 62, 63, 64, 65, 200, -1)))
    return each(jit(left), calls), each(jit(right), calls)


def power(a, b):
    return a**b


def case_power_type_follows_exponent_sign(jit):
    """int ** int is an int or a float by the exponent's value, and may be huge."""
    return each(jit(power), product((0, 1, -1, 2, -2, 10), (0, 1, 3, 19, 63, 64, -1, -3)))


def compare(a, b):
    return a < b, a <= b, a == b, a != b, a > b


def case_int_float_comparison_is_exact(jit):
    """An int is compared with a float without first being rounded to one."""
    ints = (2**53, 2**53 + 1, I64_MAX, I64_MIN, I64_MIN + 1)
    floats = (2.0**53, 2.0**63, -(2.0**63), INF, NAN)
    return each(jit(compare), [*product(ints, floats), *product(floats, ints), (10**400, INF)])


def bool_ops(a, b):
    return a & b, a | b, a ^ b, a + b, a * b, -a, +a, abs(a), a >> b


def case_bool_operators_keep_or_lose_boolness(jit):
    """Bitwise operators on two bools give bool; everything else gives int."""
    return each(jit(bool_ops), product((True, False, 1), (True, False, 2)))


def unary(a):
    return -a, abs(a), ~a, a - 1, a + 1


def case_unary_operators_on_extreme_arguments(jit):
    """Negating -2**63 grows, and arguments wider than 64 bits are accepted."""
    return each(
        jit(unary),
        [(v,) for v in (3, I64_MIN, I64_MAX, 2**63, 2**64 - 1, -(2**100), 3)],
    )


def fnv(data):
    h = 0xCBF29CE484222325
    for i in range(len(data)):
        h = ((h ^ int(data[i])) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return h, h >> 60, h % 1000, h > 0


def case_masked_64_bit_hash(jit):
    """A value masked to 64 bits stays a non-negative int above 2**63."""
    return each(jit(fnv), [(np.arange(n, dtype=np.uint8),) for n in (0, 1, 7, 200)])


def walk(start, stop, step):
    count = 0
    last = 0
    for last in range(start, stop, step):
        count += 1
        if count == 20:
            break
    return count, last


def case_range_near_the_64_bit_limits(jit):
    """A range whose length or next value overflows still ends in the right place."""
    return each(
        jit(walk),
        [
            (I64_MAX - 5, I64_MAX, 3),
            (I64_MIN + 5, I64_MIN, -4),
            (I64_MIN, I64_MAX, 2**62),
            (I64_MIN, I64_MAX, 1),
            (0, 5, 0),
            (5, 0, 1),
            (2**64, 2**64 + 3, 1),
            (0, 3.0, 1),
        ],
    )


def round_to(a, digits):
    return round(a, digits)


def case_round_int_to_negative_digits(jit):
    """round(int, -k) is an int, with ties going to the even multiple."""
    return each(jit(round_to), product((5, 15, 25, -25, 250, I64_MAX), (0, 2, -1, -2, -19)))


def ordered_after_add(x):
    y = x + 10
    if y < 15:
        return 0 if x < 6 else 1
    return 2 if y > x else 3


def case_range_facts_survive_overflow_after_warm_up(jit):
    """Comparisons on a sum stay right when, after many small calls, the sum overflows."""
    fast = jit(ordered_after_add)
    total = sum(fast(i % 20 - 10) for i in range(5000))
    return total, each(fast, [(I64_MAX - 9,), (I64_MAX,), (I64_MIN,), (4,)])
