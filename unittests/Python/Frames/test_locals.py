"""What callees and tracebacks find in compiled frames."""

import contextlib
import ctypes
import inspect
import mmap
import sys
import traceback
import types
import weakref

import numpy as np
import pytest
from scenarios import SETTINGS, compare, each_of, repeated
from support import describe


def variables_of(frame):
    return frame.f_lineno, {name: describe(value) for name, value in frame.f_locals.items()}


def peek(depth=1):
    return variables_of(sys._getframe(depth))


def fill(text):
    return text.format(**inspect.currentframe().f_back.f_locals)


def template(n):
    half = n / 2
    return fill("{n} items, {half} pairs")


def unread_numbers(n):
    seen = []
    for i in range(n):
        square = i * i
        if i % 3 == 0:
            third = i / 3
        if i % 4 == 3:
            seen.append(peek()[1].keys() - {"seen"} and fill("{i} {square} {third}"))
    return seen


def after_a_numeric_nest(n):
    a = np.ones((n, n))
    for i in range(n):
        row = a[i]
        for j in range(n):
            term = i * 0.5 + j
            row[j] += term
    del a, row
    return peek()


def inner(x):
    y = x + 1.5
    return peek(), peek(2)


def through_an_inlined_call(n):
    pair = n, n * 0.5
    return inner(n + 1)


def cells(n):
    def bump():
        nonlocal n
        n += 1
        return fill("{n}")

    return bump(), bump(), fill("{n}")


class Looking:
    def __add__(self, other):
        return fill.__name__, sys._getframe(1).f_locals["total"]


def from_an_operator(n):
    total = n * 1.5
    return Looking() + 1


def pairs(n):
    for k in range(n):
        twice = 2 * k
        yield peek()


def in_a_generator(n):
    return list(pairs(n))


def first_of(items):
    found = sorted(sys._getframe().f_locals)
    for item in items:
        return item, found


def generator_as_an_argument(n):
    return first_of(k + 1 for k in range(n))


@SETTINGS
@each_of(
    *(repeated(each, 9) for each in (template, unread_numbers, after_a_numeric_nest, cells)),
    *(repeated(each, 9) for each in (through_an_inlined_call, from_an_operator, in_a_generator)),
    repeated(generator_as_an_argument, 9),
)
def test_a_callee_sees_its_callers_locals(scenario, options):
    compare(scenario, options)


def traceback_of(function, *makers):
    def scenario(jit):
        jitted, seen = jit(function), []
        for _ in range(20):
            try:
                jitted(*(make() for make in makers))
            except (ArithmeticError, LookupError) as error:
                entry = error.__traceback__
                while entry := entry.tb_next:
                    seen.append(variables_of(entry.tb_frame))
        assert seen
        return seen

    scenario.__name__ = function.__name__
    return scenario


def past_the_end(a):
    for i in range(len(a) + 1):
        before = i - 0.5
        value = a[i]
        after = value * 2
        a[i] = after


def after_lanes(a):
    for i in range(len(a)):
        total = 0.0
        for k in range(8):
            term = a[i] * k
            total += term
        if i % 5 == 0:
            fifth = total
        a[i] = total
    return a[len(a)]


def named_temporaries(a):
    doubled = a * 2
    shifted = doubled + 1
    a[:] = shifted * doubled
    return a[len(a)]


def divide(top, bottom):
    scaled = top * 1000
    return scaled // bottom


def in_a_callee(a):
    for count in range(5, -1, -1):
        last = divide(len(a), count)


@SETTINGS
@each_of(
    *(
        traceback_of(each, lambda: np.arange(70.0))
        for each in (past_the_end, after_lanes, named_temporaries, in_a_callee)
    )
)
def test_a_traceback_has_the_locals(scenario, options):
    compare(scenario, options)


class Unmakeable(Exception):
    def __init__(self):
        raise KeyError(peek(2)[1]["arguments"])


def set_from_c(arguments):
    try:
        ctypes.pythonapi.PyErr_SetObject(ctypes.py_object(Unmakeable), ctypes.py_object(arguments))
    except (KeyError, TypeError) as error:
        return repr(error), [each.name for each in traceback.extract_tb(error.__traceback__)]


@SETTINGS
@each_of(repeated(set_from_c, ()), repeated(set_from_c, (1,)))
def test_an_exception_whose_constructor_fails(scenario, options):
    compare(scenario, options)


def assign_in_caller(name, value, depth=1):
    frame = sys._getframe(depth)
    frame.f_locals[name] = value
    if sys.version_info < (3, 13):
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)


def is_assigned_to(n):
    total, items = 0, [1]
    for i in range(n):
        total += len(items)
        if i == 4:
            assign_in_caller("total", 0.5)
            assign_in_caller("items", [1, 2, 3])
    return total


@SETTINGS
def test_a_callee_may_assign_to_its_callers_locals(options):
    compare(repeated(is_assigned_to, 9), options)


class Counting:
    def __setitem__(self, key, log):
        log.append(sys.getrefcount(self))

    def count(self):
        return sys.getrefcount(self)


def counts(n):
    log = []
    for _ in range(n):
        named = Counting()
        named[0] = log
        Counting()[0] = log
        alias = named
        log += [named.count(), Counting().count(), sys.getrefcount(alias)]
    return log


def counts_of_arrays(n):
    log, a = [], np.ones(4)
    for i in range(n):
        log.append(sys.getrefcount(a))
        view = a[i % 2 :]
        view[0] += 1
    return log


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="there an argument may have one more")
@SETTINGS
@each_of(repeated(counts, 5), repeated(counts_of_arrays, 5))
def test_a_callee_sees_cpythons_counts(scenario, options):
    compare(scenario, options)


def watched_array(n):
    a = np.arange(n)
    reference, total = weakref.ref(a), 0
    for i in range(n):
        total += a[i]
    alive = reference() is not None
    a = None
    return alive, reference()


def exported_buffer(n):
    memory = mmap.mmap(-1, n)
    a = np.frombuffer(memory, np.uint8)
    for i in range(n):
        a[i] = 1
    try:
        memory.close()
    except BufferError:
        return "still exported"
    return "closed"


def views_of_views(n):
    a = np.arange(40.0)
    for _ in range(n):
        a = a[1:]
        size = fill("{a.size}")
        a[0] = len(str(a))
    return size, a.tolist()


def rebinds(argument, reference):
    before = reference[0]() is not None
    argument = None
    return before, reference[0](), argument


def temporary_argument(make):
    def scenario(jit):
        jitted, reference = jit(rebinds), [None]

        def watch(value):
            reference[0] = weakref.ref(value)
            return value

        return [jitted(watch(make()), reference) for _ in range(40)]

    scenario.__name__ = f"temporary_{type(make()).__name__}"
    return scenario


@SETTINGS
@each_of(
    *(repeated(each, 9) for each in (watched_array, exported_buffer, views_of_views)),
    *map(temporary_argument, (Counting, lambda: np.ones(3), lambda: lambda: None)),
)
def test_it_dies_when_cpythons_does(scenario, options):
    compare(scenario, options)


@types.coroutine
def waiting(log):
    try:
        yield
    except KeyError:
        frame = sys._getframe()
        log.append([(frame := frame.f_back).f_code.co_name for _ in range(2)])
        yield


async def middle(log):
    await waiting(log)


async def outermost(log):
    await middle(log)


@SETTINGS
def test_throw_sees_the_chain_of_frames(options):
    def scenario(jit):
        jitted, log = jit(outermost), []
        for _ in range(20):
            coroutine = jitted(log)
            coroutine.send(None)
            coroutine.throw(KeyError)
            coroutine.close()
        return log

    compare(scenario, options)


class Meddler:
    """Assigns to its caller's `total`, without being called by name."""

    def __add__(self, value):
        assign_in_caller("total", value, depth=2)
        return 1

    def __enter__(self):
        assign_in_caller("total", 0.25, depth=2)

    def __exit__(self, *exception):
        pass

    def __iter__(self):
        for value in (0.5, 70_000, 1.5):
            assign_in_caller("total", value, depth=2)
            yield 1


def assigned_by_an_operator(meddler):
    total, seen = 0, []
    for i in range(6):
        step = meddler + i * 0.5
        total += step
        seen.append(total)
    return seen


def assigned_by_a_manager(meddler):
    total = 0
    for i in range(6):
        with meddler:
            total += i
    return total


def assigned_by_a_generator(meddler):
    total, seen = 0, []
    for step in meddler:
        total += step
        seen.append(total)
    return seen


@SETTINGS
@each_of(
    *(
        repeated(function, Meddler())
        for function in (assigned_by_an_operator, assigned_by_a_manager, assigned_by_a_generator)
    )
)
def test_a_special_method_may_assign_to_its_callers_locals(scenario, options):
    compare(scenario, options)


TABLE = np.ones(4)


def replace_table():
    """Says whether the old one died at once."""
    global TABLE
    old, TABLE = weakref.ref(TABLE), TABLE + 1
    return old() is None


def resize_table():
    # It refuses if anything else refers to the array. From 3.14 the global itself may count.
    with contextlib.suppress(ValueError):
        TABLE.resize(len(TABLE) + 1)
    return len(TABLE)


def reads_table(change):
    log = []
    for i in range(6):
        log.append(float(TABLE[i % 4]))
        if i == 3:
            log.append(change())
    return log


@SETTINGS
@pytest.mark.parametrize("change", [replace_table, resize_table])
def test_a_global_array_has_no_more_references_than_in_cpython(change, options):
    def scenario(jit):
        global TABLE
        TABLE = np.ones(4)
        return repeated(reads_table, change)(jit)

    compare(scenario, options)
