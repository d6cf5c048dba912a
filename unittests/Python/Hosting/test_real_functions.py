"""A jitted function, and what it makes, are of CPython's own types and keep nothing alive."""

import asyncio
import collections.abc
import copy
import gc
import inspect
import pickle
import types
import weakref
from unittest import mock

import cloudpickle
import pvjit
import pytest
from scenarios import SETTINGS, compare, each_of
from support import assert_native, not_sanitized, run_python


def add(a: int, b: int = 1, *, scale: float = 1.0) -> float:
    """Adds."""
    return (a + b) * scale


def inspected(jit):
    f = jit(add)
    facts = inspect.signature(f), inspect.getsource(f), inspect.getfile(f), inspect.unwrap(f) is f
    return f(1), type(f), facts, inspect.getfullargspec(f), f.__doc__, f.__globals__ is globals()


def copied(jit):
    f = jit(add)
    return f(1), copy.copy(f) is f, copy.deepcopy(f) is f


def mocked(jit):
    f = jit(add)
    with pytest.raises(TypeError) as raised:
        mock.create_autospec(f)(1, 2, 3)
    return f(1), str(raised.value)


def implicit_class_methods(jit):
    class Base:
        @jit
        def __init_subclass__(cls):
            cls.registered = True

        @jit
        def __class_getitem__(cls, key):
            return cls.__name__, key

        @jit
        def __new__(cls, value):
            return super().__new__(cls)

    class Child(Base):
        pass

    return Child.registered, Child[3], type(Child(1)).__name__


def changed_defaults(jit):
    f = jit(lambda a, b=1, *, c=2: a + b + c)
    first = f(0)
    f.__defaults__, f.__kwdefaults__ = (10,), {"c": 20}
    return first, f(0)


def shared_cells(jit):
    count = 0

    @jit
    def bump():
        nonlocal count
        count += 1

    bump()
    bump_there, read_there = pickle.loads(cloudpickle.dumps((bump, lambda: count)))
    bump_there()
    return count, read_there()


@SETTINGS
@each_of(inspected, copied, mocked, implicit_class_methods, changed_defaults, shared_cells)
def test_it_is_treated_as_any_function(scenario, options):
    compare(scenario, options)


def test_isinstance_knows_a_jitted_one():
    found = [isinstance(each, pvjit.JitFunction) for each in (pvjit.jit(add), add, len)]
    assert found == [True, False, False]


def counting(n):
    for i in range(n):
        half = i / 2
        n = (yield half) or n


async def ticking(n):
    for i in range(n):
        await asyncio.sleep(0)
        yield i


async def totalling(ticks):
    return sum([each async for each in ticks])


def generators(jit):
    generator = jit(counting)(3)
    states = [inspect.getgeneratorstate(generator), next(generator), generator.send(7)]
    states += [dict(inspect.getgeneratorlocals(generator)), generator.gi_frame.f_lineno, *generator]
    return type(generator), generator.__qualname__, states, generator.gi_frame


def coroutines(jit):
    ticks = jit(ticking)(5)
    coroutine = jit(totalling)(ticks)
    kinds = type(ticks), type(coroutine), isinstance(coroutine, collections.abc.Iterable)
    return kinds, asyncio.run(coroutine), ticks.ag_frame


def made_by_compiled_code(jit):
    made = jit(lambda n: (counting(n), (k for k in range(n)), lambda: n))(3)
    return [type(each) for each in made], list(made[0]), list(made[1]), made[2]()


@SETTINGS
@each_of(generators, coroutines, made_by_compiled_code)
def test_generators_and_coroutines_are_cpythons(scenario, options):
    compare(scenario, options)


PLUG_IN = """
class Table:
    scale = 3
    def get(self, i):
        return i * self.scale
TABLE = Table()
def helper(i, table=TABLE):
    return table.get(i)
def rule(n):
    return sum(helper(i) + Table().get(i) for i in range(n))
"""


def apply(function, n):
    total = 0
    for _ in range(n):
        total += function(3)
    return total


@SETTINGS
@pytest.mark.parametrize("is_callee", [False, True], ids=["jitted", "callee"])
def test_a_namespace_dies_with_all_that_is_in_it(options, is_callee):
    names = {}
    exec(PLUG_IN, names)
    jitted = pvjit.jit(apply if is_callee else names["rule"], **options)
    arguments = (names["rule"], 50) if is_callee else (50,)
    assert {jitted(*arguments) for _ in range(20)} == {jitted.py_func(*arguments)}
    assert_native(jitted)
    watched = [weakref.ref(names[name]) for name in ("Table", "TABLE", "helper", "rule")]
    del names, arguments
    if not is_callee:
        del jitted
    gc.collect()
    assert [each() for each in watched] == [None] * 4
    if is_callee:
        assert jitted(abs, 2) == 6


def test_it_dies_without_the_cycle_collector():
    jitted = pvjit.jit(types.FunctionType(add.__code__, {}))
    jitted(1, 2, scale=2.0)
    assert_native(jitted)
    watched = weakref.ref(jitted), weakref.ref(jitted.py_func)
    del jitted
    assert [each() for each in watched] == [None, None]


GREENLETS = """
import sys, greenlet, pvjit
main = greenlet.getcurrent()

def descend(depth, tag):
    return main.switch(tag) if depth == 0 else descend(depth - 1, tag) + 1

@pvjit.jit
def work(tag, depth):
    total = 0
    for i in range(20):
        total += descend(depth, (tag, i))
    return total

sys.setrecursionlimit(10**6)
workers = [greenlet.greenlet(work) for _ in range(3)]
seen = [each.switch(tag, {depth}) for tag, each in enumerate(workers)]
for turn in range(20):
    seen += [each.switch(turn) for each in workers]
assert seen[:60] == [(tag, i) for i in range(20) for tag in range(3)], seen
assert seen[60:] == [190 + 20 * {depth}] * 3, seen
assert work.stats()["native_calls"] >= 3
"""


@not_sanitized
@pytest.mark.parametrize("depth", [3, 30_000], ids=["shallow", "deeper than the stack"])
def test_greenlets_switch_under_it(depth):
    assert run_python(GREENLETS.format(depth=depth) + "print('done')") == "done\n"
