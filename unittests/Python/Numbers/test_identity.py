"""Equal numbers that Python can tell apart."""

import itertools
import math

import numpy as np
from scenarios import SETTINGS, compare, each_of, repeated
from support import check

INF, NAN, BIG = float("inf"), math.nan, 10**9


def sentinels(n):
    best, distances = INF, {"x": INF}
    for i in range(n):
        if i > 100:
            best = float(i)
    return best is INF, distances["x"] is INF, best + 0 is INF


def default(n, x=NAN, y=BIG):
    return x is NAN, y is BIG, y + n - n is BIG


def searches(n):
    items = [1.0, NAN, NAN + n]
    other = NAN * n
    return NAN in items, other in items, other in (other,), items.index(NAN), items.count(NAN)


def keys(n):
    table, fresh = {}, NAN + n
    for i in range(n):
        table[NAN] = table[fresh] = table[NAN + i] = i
    return len(table), len({x if x >= 0 else NAN for x in [1.0, -1.0] * n})


def choices(n):
    a, b = n + 0.5, n + 0.5
    return min(a, b) is a, max(a, b) is a, max(b, a) is a, (a or b) is a, float(a) is a, +a is a


def integers(n):
    a = n + BIG
    return abs(a) is a, int(a) is a, -(-a) is a, a + 0 is a, a**1 is a, n + 1 is 1 + n  # noqa: B002


def stores(n):
    items = []
    for i in range(n):
        x = i + 0.5
        items += [x, x, i + 0.5]
    return [a is b for a, b in itertools.pairwise(items)]


def elements(n):
    a = np.ones(n)
    x = a[0]
    y = x
    return x is y, a[0] is a[0], max(x, a[1]) is x


def items_of_a_tuple(n):
    pair = (BIG, INF)
    for x in pair:
        print(end="")
    either = n + 0.5 if n > 3 else n + BIG
    first, second = tuple([*(either, either)])
    return x is INF, first is second


def larger(a, b, depth):
    return (a if a >= b else b) if depth == 0 else larger(b, a, depth - 1)


def recursion(n):
    x, y = n + 0.5, n + 0.5
    found = larger(x, y, n)
    return found is x, found is y


@SETTINGS
@each_of(
    *(repeated(each, 9) for each in (sentinels, default, searches, keys, choices, integers)),
    *(repeated(each, 9) for each in (stores, elements, items_of_a_tuple, recursion)),
)
def test_is_agrees(scenario, options):
    compare(scenario, options)


def extremes(a):
    low, high, last = INF, -INF, 0.0
    for i in range(len(a)):
        last = a[i] * 2
        low, high = min(low, last), max(high, last)
    return low, high, last


def halvings(a):
    best = seen = 0
    for each in a:
        n = int(each) + 1000
        while n > 300:
            best = max(best, n)
            seen = n
            n = n * 3 // 4
    return best, seen, n


@SETTINGS
def test_results_are_one_object_just_when_cpythons_are(options):
    def scenario(jit):
        seen = []
        for jitted in map(jit, (extremes, halvings)):
            for items in [], [1], [1, 1], [2, 1], [1, 2], [1, 2, 1], [-650], [-650, -650], [3] * 70:
                results = jitted(np.array([*items, 1.0] if jitted.__name__[0] == "h" else items))
                seen.append([a is b for a in (*results, INF) for b in results])
        return seen

    compare(scenario, options)


def test_telling_them_apart_allocates_nothing_in_the_loop():
    listing = check(extremes, (np.arange(70.0),), emit="py")._listing()
    assert "py.token" in listing
    # Only the result is boxed.
    assert listing.count("py.box") == 1, listing


@SETTINGS
def test_an_argument_comes_back_as_itself(options):
    def scenario(jit):
        jitted = jit(lambda x, pair: (x, pair[1], pair))
        values = [2.5, BIG, 2**70, 1j, np.float32(2), np.int64(BIG)]
        pairs = [(0, each) for each in values]
        return [[a is b for a, b in zip(jitted(p[1], p), (p[1], p[1], p))] for p in pairs]

    compare(scenario, {**options, "max_specializations": 12})


def remainders(values, modulus):
    return [(value % modulus) is value for value in values]


def remainder_of_arguments(value, modulus):
    return value % modulus


@SETTINGS
def test_a_remainder_may_be_the_dividend_itself(options):
    def scenario(jit):
        inside, outside = jit(remainders), jit(remainder_of_arguments)
        values = [1000, BIG, 2**31, 2**40, 2**61, -BIG, -(2**40)]
        return [
            (inside(values, modulus), [outside(value, modulus) is value for value in values])
            for modulus in [7, 2**29, 2**30, 2**35, 2**62, -(2**62)] * 8
        ]

    compare(scenario, options)


def shares_until_a_rare_turn(n, rare):
    for i in range(n):
        first = second = i * 1000.5
        if i == rare:
            return identical(first, second)
    return None


def identical(first, second):
    return id(first) == id(second)


@SETTINGS
def test_a_shared_number_is_one_object_on_a_path_that_had_never_run(options):
    def scenario(jit):
        jitted = jit(shares_until_a_rare_turn)
        return [jitted(3000, rare) for rare in [-1] * 40 + [2999, 5]]

    compare(scenario, options)
