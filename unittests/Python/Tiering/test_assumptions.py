"""Rare ways in which what native code takes for granted can change."""

import ctypes
import gc
import operator
import types

import numpy as np
import pvjit
import pytest
from scenarios import SETTINGS, compare, each_of
from support import assert_native


def before_and_after(jitted, change, *args):
    seen = [jitted(*args) for _ in range(30)]
    change()
    return seen, jitted(*args)


def total_size(box):
    total = 0
    for _ in range(20):
        total += box.size + box.unit()
    return total


def boxes():
    class Box:
        size = property(lambda self: 1)
        unit = staticmethod(lambda: 1)

    return Box


def static_method_in_place(jit):
    box = boxes()
    return before_and_after(jit(total_size), lambda: vars(box)["unit"].__init__(lambda: 7), box())


def attribute_becomes_a_descriptor(jit):
    class Size(int):
        pass

    box = boxes()
    box.size = Size(1)
    return before_and_after(jit(total_size), lambda: setattr(Size, "__get__", lambda *_: 7), box())


def instance_dict_as_globals(jit):
    class Space:
        pass

    space = Space()
    space.scale = 1
    exec("def scaled(x): return x * scale", vars(space))
    return before_and_after(jit(space.scaled), lambda: setattr(space, "scale", 100), 2)


ALLOCATING = """
done = False
class Cycle:
    def __del__(self):
        global done
        done = True
def spin(limit, keep):
    for i in range(limit):
        if done:
            return "saw it"
        keep.append([i])
"""


def finaliser_in_an_allocation(jit):
    names = {}
    exec(ALLOCATING, names)

    def abandon_a_cycle():
        gc.collect()
        cycle = names["Cycle"]()
        cycle.itself = cycle

    jitted = jit(names["spin"])
    seen = [jitted(50_000, []) for _ in range(4)]
    abandon_a_cycle()
    return seen, jitted(50_000, [])


@SETTINGS
@each_of(
    static_method_in_place,
    attribute_becomes_a_descriptor,
    instance_dict_as_globals,
    finaliser_in_an_allocation,
)
def test_the_change_is_noticed(scenario, options):
    compare(scenario, options)


def property_in_place():
    box = boxes()
    return box(), lambda: box.size.__init__(lambda self: 7)


def class_of_a_module():
    box = types.ModuleType("box")
    box.size, box.unit = 1, lambda: 1

    class Live(types.ModuleType):
        size = property(lambda self: 7)

    return box, lambda: setattr(box, "__class__", Live)


@SETTINGS
@each_of(property_in_place, class_of_a_module)
def test_a_change_that_cpythons_own_caches_may_miss(scenario, options):
    box, change = scenario()
    jitted = pvjit.jit(total_size, **options)
    seen, last = before_and_after(jitted, change, box)
    assert seen[0] != last == 20 * (operator.attrgetter("size")(box) + box.unit())
    assert_native(jitted)


@SETTINGS
def test_a_constant_module_is_given_another_class(options):
    settings = types.ModuleType("settings")
    settings.scale = 1

    class Live(types.ModuleType):
        scale = property(lambda self: 100)

    jitted = pvjit.jit(lambda: settings.scale, **options)
    seen, last = before_and_after(jitted, lambda: setattr(settings, "__class__", Live))
    assert seen[0] != last == operator.attrgetter("scale")(settings)
    assert_native(jitted)


class Member(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("offset", ctypes.c_ssize_t),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class Slot(ctypes.Structure):
    _fields_ = (("number", ctypes.c_int), ("value", ctypes.c_void_p))


class Specification(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("size", ctypes.c_int),
        ("item_size", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.POINTER(Slot)),
    )


T_DOUBLE, PY_TP_MEMBERS, BASETYPE = 4, 72, 1 << 10
MEMBERS = (Member * 2)(Member(b"x", T_DOUBLE, 16))
SLOTS = (Slot * 2)(Slot(PY_TP_MEMBERS, ctypes.addressof(MEMBERS)))
POINT = Specification(b"geometry.Point", 24, 0, BASETYPE, SLOTS)


@SETTINGS
def test_a_c_type_frees_its_own_members(options):
    from_specification = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)
    base = from_specification(("PyType_FromSpec", ctypes.pythonapi))(ctypes.addressof(POINT))

    class Point(base):
        __slots__ = ()

    def walk(n):
        total = 0.0
        for i in range(n):
            point = Point()
            point.x = i + 0.5
            total += point.x
        return total

    compare(lambda jit: jit(walk)(200), options)


@pytest.mark.parametrize("bits", [0x2000, 0x4000, 0x6000, 0x8040], ids=hex)
def test_the_threads_rounding_and_flushing_are_followed(bits):
    def compute(a):
        third = 1.0
        return third / 3, (a * 1e-300).tobytes(), (a / 3).tobytes()

    def with_mode(function):
        libm, usual = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(usual)
        libm.fesetenv((ctypes.c_uint32 * 8)(*usual[:7], usual[7] | bits))
        try:
            return function(a)
        finally:
            libm.fesetenv(usual)

    a, jitted = np.linspace(1e-11, 1e-10, 50_000), pvjit.jit(compute, threads=2, _eager=True)
    assert jitted(a) == compute(a)
    assert with_mode(jitted) == with_mode(compute) != compute(a)
    assert jitted(a) == compute(a)
    assert (jitted.stats()["native_calls"], jitted.stats()["fallback_calls"]) == (2, 1)
