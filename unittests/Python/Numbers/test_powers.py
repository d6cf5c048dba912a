"""`x**2` and `x**0.5` give libm's `pow`, which is not always `x * x` or the square root."""

import functools
import math
import os
import platform
import sys

import numpy as np
import pvjit
import pytest
from support import assert_native, check, import_statement, run_python

IN_LANES = "iterations at a time in vector lanes"
SHORTCUTS = {2: lambda x: x * x, 0.5: math.sqrt}
# All the binary exponents whose power neither overflows nor is 0.
EXPONENTS = {2: (-537, 512), 0.5: (-1073, 1025)}
EDGES = [
    *(0.0, 1.0, 2.0, 4.0, 0.25, 3.0, math.nextafter(1, 0), math.nextafter(1, 2)),
    *(5e-324, sys.float_info.min, 2.0**-537, 2.0**-511, 1e-160, 2.0**-450, 2.0**-400),
    *(2.0**400, 2.0**450, math.nextafter(2.0**512, 0), 2.0**512, sys.float_info.max),
    *(math.inf, math.nan),
]

# A NumPy scalar and a float differ in what they do about overflow and negative bases.
LOOPS = """
def power(x):
    return x ** {power}

def power_in_sum(x, addend):
    return addend + x ** {power}

def alone(out, a, addends):
    for i in range(len(a)):
        out[i] = {kind}(a[i]) ** {power}

def added(out, a, addends):
    for i in range(len(a)):
        out[i] = {kind}(addends[i]) + {kind}(a[i]) ** {power}

def summed(out, a, addends):
    for i in range(len(a) - 2):
        t = {kind}(addends[i])
        for j in range(i, i + 3):
            t += {kind}(a[j]) ** {power}
        out[i] = t
"""


def define(name, power, kind=""):
    namespace = {}
    exec(LOOPS.format(power=power, kind=kind), namespace)
    return namespace[name]


@functools.cache
def hard_bases(power):
    """Where the shortcut is wrong: about one double in a thousand, with glibc."""
    random, count = np.random.default_rng(5), 500_000
    exponents = np.append(
        random.integers(*EXPONENTS[power], count), random.integers(-3, 4, count // 2)
    )
    bases = np.ldexp(random.uniform(0.5, 1.0, len(exponents)), exponents).tolist()
    shortcut = SHORTCUTS[power]
    return [x for x in bases if x**power != shortcut(x)]


@functools.cache
def cases(power):
    """Hard bases among easy ones, each with addends that hide its last bit and that show it."""
    hard = np.array(hard_bases(power))
    random = np.random.default_rng(6)
    bases = np.concatenate([hard, np.nextafter(hard, 0), random.uniform(0, 9, 1000)])
    bases = np.tile(random.permutation(bases[bases < 2.0 ** (1015 / max(power, 1))]), 6)
    scales = np.repeat([0.0, -1.0, 2.0**-53, 0.7, -2.3, 40.0], len(bases) // 6)
    if power == 2:
        bases *= random.choice([-1.0, 1.0], len(bases))
    return bases, scales * np.array([SHORTCUTS[power](x) for x in bases.tolist()])


def compile_loop(function, form):
    if form == "lanes":
        return pvjit.jit(function, threads=1, _eager=True)
    return pvjit.jit(function, threads=1, _skip_passes="py-vectorise-loops")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="another pow may round correctly")
@pytest.mark.parametrize("power", SHORTCUTS)
def test_the_search_finds_hard_bases_of_every_size(power):
    exponents = [math.frexp(x)[1] for x in hard_bases(power)]
    assert np.histogram(exponents, bins=10, range=EXPONENTS[power])[0].min() >= 10


@pytest.mark.parametrize("power", SHORTCUTS)
def test_single_powers_of_hard_bases(power):
    alone, in_sum = define("power", power), define("power_in_sum", power)
    pairs = list(zip(*(each.tolist() for each in cases(power))))
    for function, calls in [(alone, [(x,) for x in hard_bases(power)]), (in_sum, pairs)]:
        jitted = pvjit.jit(function)
        assert [args for args in calls if jitted(*args).hex() != function(*args).hex()] == []
        assert_native(jitted)
        assert jitted.stats()["completed_calls"] >= 0.9 * len(calls)


@pytest.mark.parametrize("form", ["scalar", "lanes"])
@pytest.mark.parametrize("kind", ["float", ""], ids=["float", "float64"])
@pytest.mark.parametrize("name", ["alone", "added", "summed"])
@pytest.mark.parametrize("power", SHORTCUTS)
def test_loops_over_hard_bases(power, name, kind, form):
    function, (bases, addends) = define(name, power, kind), cases(power)
    jitted = compile_loop(function, form)
    expected, actual = np.zeros(len(bases)), np.zeros(len(bases))
    function(expected, bases, addends)
    jitted(actual, bases, addends)
    assert bases[actual.view("u8") != expected.view("u8")].tolist() == []
    assert jitted.stats()["completed_calls"] == 1
    assert (IN_LANES in jitted.explain()) == (form == "lanes")


def near_ties(power, count):
    """Bases whose power is 0.008 to 0.015 ulp from a tie, and where glibc's errors are largest:
    near 2**(123.55/128), which is far from an entry of its table that has a large tail."""
    random, found = np.random.default_rng(8), []
    while sum(map(len, found)) < count:
        fraction, run = random.uniform(123.5, 123.62) / 128, np.arange(1 << 15, dtype="u8")
        if power == 2:
            # A 53-bit mantissa's square has 106 bits, of which the low 53 are rounded away.
            whole = int(2 ** (52.5 + fraction / 2)) + run
            distance = abs((whole * whole & 2**53 - 1) / 2**53 - 0.5)
            bases = whole / 2**52
        else:
            # The base is the double nearest to the square of a tie, which has 54 bits.
            bases = 2 * (int(2 ** (52 + fraction)) + run) + 1
            rest = (bases * bases & 2**55 - 1).astype(float)
            distance = np.minimum(rest, 2**55 - rest) / (4.0 * bases)
        found.append(bases[(distance > 0.008) & (distance < 0.015)])
    bases = np.concatenate(found)
    if power != 2:
        bases = np.array([tie * tie / 2**106 for tie in bases.tolist()])
    return np.ldexp(bases, 2 * random.choice([-200, -1, 0, 0, 1, 200], len(bases)))


def compare_near_ties(power):
    bases, function = near_ties(power, 600_000), define("alone", power, "float")
    expected = np.array([x**power for x in bases.tolist()])
    shortcut = bases * bases if power == 2 else np.sqrt(bases)
    assert (expected != shortcut).sum() > 10 or platform.libc_ver()[0] != "glibc"
    for form in "scalar", "lanes":
        jitted, actual = compile_loop(function, form), np.zeros(len(bases))
        jitted(actual, bases, bases)
        assert bases[actual != expected].tolist() == []
        assert jitted.stats()["completed_calls"] == 1


@pytest.mark.parametrize("hidden", ["", "-FMA,-FMA4,-AVX2"], ids=["default", "without FMA"])
@pytest.mark.parametrize("power", SHORTCUTS)
def test_the_edge_of_the_margin_with_each_variant_of_pow(power, hidden):
    run_python(
        f"{import_statement(__name__)}; {__name__}.compare_near_ties({power})",
        env={**os.environ, "GLIBC_TUNABLES": f"glibc.cpu.hwcaps={hidden}"},
    )


def test_the_worst_bases_that_are_known():
    square = define("power", 2)
    jitted = pvjit.jit(square)
    bases = ["0x1.f9e02deb4dd3cp+0", "0x1.f9d5bdac29fd4p-1", "0x1.f9dccbb3094d6p-2"]
    for x in [0.24701699894629534, *map(float.fromhex, bases)]:
        assert jitted(x).hex() == square(x).hex()
    assert jitted.stats()["completed_calls"] == 4


@pytest.mark.parametrize("bound", ["2.0", "1e-150", "3e139", "np.float32(2.1)"])
def test_a_magnitude_beside_the_bound_that_it_is_compared_with(bound):
    namespace = {"np": np}
    exec(f"def f(out, z):\n for i in range(len(z)): out[i] = abs(z[i]) < {bound}", namespace)
    z = eval(bound) * np.exp(1j * np.linspace(0, 7, 5000))
    assert len({abs(each) < eval(bound) for each in z}) == 2
    jitted = check(namespace["f"], lambda: (np.zeros(len(z), bool), z))
    assert jitted.stats()["completed_calls"] == 1


@pytest.mark.parametrize("kind", [float, np.float64])
@pytest.mark.parametrize("power", SHORTCUTS)
def test_single_powers_of_edge_values(power, kind):
    for x in [kind(sign * edge) for edge in EDGES for sign in (1, -1)]:
        check(define("power", power), (x,))
        check(define("power_in_sum", power), *[(x, kind(t)) for t in (-0.0, 1.0, -math.inf)])


@pytest.mark.parametrize("kind", ["float", ""], ids=["float", "float64"])
@pytest.mark.parametrize("name", ["alone", "added"])
@pytest.mark.parametrize("power", SHORTCUTS)
def test_an_edge_value_in_one_lane(power, name, kind):
    def make(x):
        bases = np.linspace(1.0, 2.0, 40)
        bases[21] = x
        return np.zeros(40), bases, np.resize([-0.0, -0.0, 1.0], 40)

    # Each has its own function, since one that had exited often would lose its lanes.
    for x in (sign * edge for sign in (1, -1) for edge in EDGES):
        jitted = check(define(name, power, kind), lambda: make(x), threads=1, _eager=True)
        assert IN_LANES in jitted.explain()
