"""When objects die, and that none is left behind."""

import ast
import contextlib
import gc
import heapq
import os
import resource
import sys
import weakref
from pathlib import Path

import pvjit
import pytest
from speculation import check_forced_exits, check_surprises, name_of, warmed
from support import import_statement, run_python


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("del", self.name)


class Box:
    def __init__(self, first, second=None):
        self.first, self.second = first, second


def rebinding(n):
    for i in range(n):
        item = Noisy(i)
        alias = item
        item = Noisy(-i)
        print("rebound")
        del alias
        Noisy("unused")
        print(Noisy("read").name)


def stores(n):
    items, table, box = [None], {}, Box(None)
    for i in range(n):
        items[0] = Noisy(("list", i))
        table[i % 2] = Noisy(("dict", i))
        box.first = Noisy(("attribute", i))
        print("stored")
        items.append(Noisy("popped"))
        items.pop()


def owners(n):
    for i in range(n):
        held = Box(Noisy(1), (Noisy(2), [Noisy(3), Noisy(4)], Noisy(5)))
        print(held.first.name)
        held = None
        print("dropped")


class Slotted:
    __slots__ = ("a", "b")


class MoreSlots(Slotted):
    __slots__ = ("c", "d")


class Bare:
    pass


# Its instances now share their keys in this order.
vars(Bare()).update(early=0, late=0)


def attributes_set_out_of_order(n):
    for i in range(n):
        held = MoreSlots()
        held.b, held.d, held.a, held.c = Noisy("b"), Noisy("d"), Noisy("a"), Noisy("c")
        held = Bare()
        held.late, held.early = Noisy("late"), Noisy("early")
        held = None


class Operand(Noisy):
    def __add__(self, other):
        return 1

    def __setitem__(self, key, value):
        pass

    __lt__ = __contains__ = __delitem__ = __add__


def operands(n):
    for i in range(n):
        print(Operand("left") + Noisy("right"), Operand("less") < Noisy("more"))
        print(Noisy("item") in Operand("container"), Noisy("one") is Noisy("other"))
        Operand("container")[Noisy("key")] = Noisy("value")
        del Operand("container")[Noisy("key")]


def temporary_tuples(n):
    for i in range(n):
        # A tuple lets go of its last element first.
        print(len((Noisy("first"), i, Noisy("last"))))


def made(name):
    spare = Noisy("spare")
    other = Noisy("other")
    return Noisy(name)


def locals_of_a_callee(n):
    for i in range(n):
        print(len((i, made(i))))
        print(made(-i).name)


def failing(i):
    local = Noisy("local")
    return 1 // (i % 2)


def exceptions(n):
    for i in range(n):
        try:
            print(len([Noisy("on the stack"), failing(i)]))
        except ZeroDivisionError:
            # The traceback keeps the callee's variables until here.
            print("handling")
        print("handled")


def holding():
    local = Noisy("in a generator")
    try:
        yield 1
        yield 2
    finally:
        print("closing")


def abandoned_generators(n):
    for i in range(n):
        for each in holding():
            if i % 2:
                break
        print(next(holding()), any(each for each in holding()))


def failing_comprehensions(n):
    for i in range(n):
        try:
            print(sum(1.5 / (each - i % 3) for each in plainly_holding()))
        except ZeroDivisionError:
            # The traceback keeps the iterator until here.
            print("handling")
        try:
            print([6 // each.name for each in [Noisy(1), Noisy(i % 3), Noisy(2)]])
        except ZeroDivisionError:
            print("handling")


def plainly_holding():
    local = Noisy("in a generator")
    for k in range(1, 3):
        yield k - 1


def abandoned_comprehensions(n):
    for i in range(n):
        print(any(k >= 0 for k in plainly_holding() for each in [Noisy("variable")]))


def weak_references(n):
    for i in range(n):
        box = Box(Noisy(i))
        first = weakref.ref(box, lambda _: print("first"))
        second = weakref.ref(box, lambda _: print("second"))
        pair = (box, i)
        box = None
        print(first() is pair[0])
        pair = None
        print(first(), second())


class Meddler:
    def __init__(self, victim):
        self.victim = victim

    def __del__(self):
        self.victim[:] = [len(self.victim) + 0.5] * 40


def finaliser_changes_a_list(n):
    total = 0
    for i in range(n):
        items = [i * 1.5]
        box = Box(Meddler(items))
        before = items[0]
        box.first = None
        total += before + items[0] + len(items)
    return total


@pytest.mark.parametrize(
    "function",
    [
        *(rebinding, stores, owners, locals_of_a_callee, exceptions, abandoned_generators),
        *(temporary_tuples, weak_references, finaliser_changes_a_list),
        *(attributes_set_out_of_order, operands, failing_comprehensions, abandoned_comprehensions),
    ],
    ids=name_of,
)
def test_objects_die_in_cpythons_order(function):
    warmed(function, lambda: (30,))


@pytest.mark.parametrize(
    "function", [rebinding, owners, locals_of_a_callee, failing_comprehensions], ids=name_of
)
def test_an_exit_does_not_move_a_death(function):
    check_forced_exits(function, lambda: (30,))


def wrap_each(makers):
    for make in makers:
        box = Box(make("wrapped"))
        box = None
        print("dropped")


def test_a_finaliser_where_there_was_none():
    check_surprises(wrap_each, lambda: ([Box] * 40,), lambda: ([Box] * 40 + [Noisy, Box],))


# Each kind takes an object to hold on to, and a number that may be of another class, or fail.
class Slotted:
    __slots__ = ("held", "value")

    def __init__(self, held, value):
        self.held, self.value = held, value

    def __add__(self, other):
        return Slotted(other.held, self.value + 600 // other.value)


def with_containers(held, numbers):
    items = [held, numbers[0] + 0.5, (held, str(numbers[0]))]
    table, heap = {held: items, "key": held}, [(1000, held)]
    items[0] = table.pop("key")
    heapq.heappush(heap, (600 // numbers[0] + 2**70, held))
    return items[1:], heapq.heappop(heap), {held}


def with_instances(held, numbers):
    box = Box(held, Slotted(held, 1.5))
    box.second += Slotted(box.first, numbers[0])
    return box


def with_closures(held, numbers):
    def divide(*rest, kept=held):
        return held, rest, 600 // numbers[0]

    match divide(*[held, held]):
        case (first, [*rest], value):
            return lambda: (first, rest, f"{value}")


def with_handlers(held, numbers):
    try:
        with contextlib.nullcontext(held) as same:
            raise KeyError(same)
    except KeyError as error:
        return error.args, 600 // numbers[0]
    finally:
        same = None


def quotients(held, numbers):
    yield held
    yield 600 // numbers[0]
    yield held


def with_generators(held, numbers):
    abandoned = quotients(held, numbers)
    return next(abandoned), [*(each for each in quotients(held, numbers))]


async def quotient(held, numbers):
    return await Ready(held), 600 // numbers[0]


class Ready(Box):
    def __await__(self):
        yield self.first


def with_coroutines(held, numbers):
    coroutine = quotient(held, numbers)
    try:
        return coroutine.send(None), coroutine.send(None)
    except StopIteration as stop:
        return stop.value


async def async_quotients(held, numbers):
    yield await Ready(held)
    yield 600 // numbers[0]


def with_async_generators(held, numbers):
    generator, items = async_quotients(held, numbers), []
    for request in generator.asend(None), anext(generator):
        try:
            while True:
                request.send(None)
        except StopIteration as stop:
            items.append(stop.value)
    return items


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def measure_leaks(name):
    function, held = globals()[name], Box(None)
    # A site learns from a real exit and stops making it, so some are forced.
    forced = pvjit.jit(function, _exit_period=101, _skip_passes="llvm")
    # Or it might be given back to CPython.
    plain = pvjit.jit(function, fallback=False)
    inputs = [[1000 + i] for i in range(96)] + [[0.5], [2**70], [0], [None]]
    watched = [held, *inputs, *(each[0] for each in inputs[:-2]), Box, Slotted, function.__code__]

    def run(rounds):
        failures = 0
        for turn in range(rounds):
            jitted = plain if turn % 10 else forced
            for numbers in inputs:
                try:
                    jitted(held, numbers)
                except (ZeroDivisionError, TypeError):
                    failures += 1
        gc.collect()
        counts = [sys.getrefcount(each) for each in watched]
        versions = sum(f.stats()["compilations"] + f.stats()["cache_hits"] for f in (plain, forced))
        return failures, counts, sys.getallocatedblocks(), resident_bytes(), versions

    # A compilation takes memory and references of its own, so measure calls that made none.
    _, *after = run(2_000)
    for _ in range(5):
        before = after
        failures, *after = run(10_000)
        if after[3] == before[3]:
            break
    return {
        "failures": failures,
        "references": max(abs(new - old) for old, new in zip(before[0], after[0])),
        "blocks": after[1] - before[1],
        "bytes": after[2] - before[2],
        "versions": after[3] - before[3],
        "completed": plain.stats()["completed_calls"],
        "exits": forced.stats()["deopt_count"],
    }


@pytest.mark.parametrize(
    "function",
    [
        *(with_containers, with_instances, with_closures),
        *(with_handlers, with_generators, with_coroutines, with_async_generators),
    ],
    ids=name_of,
)
def test_a_million_calls_leak_nothing(function, monkeypatch):
    # ASan holds freed memory back, by default far more than may be gained here.
    if options := os.environ.get("ASAN_OPTIONS"):
        monkeypatch.setenv("ASAN_OPTIONS", f"{options}:quarantine_size_mb=4")
    source = f"{import_statement(__name__)}; print({__name__}.measure_leaks({function.__name__!r}))"
    found = ast.literal_eval(run_python(source))
    assert found["failures"] == 20_000
    assert found["versions"] == 0 and found["references"] == 0, found
    # The rarest path runs 10,000 times.
    assert found["blocks"] < 1000, found
    assert found["bytes"] < 5_000_000, found
    assert found["completed"] > 900_000 and found["exits"] > 0, found
