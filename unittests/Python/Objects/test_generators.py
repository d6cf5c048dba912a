"""Generators and coroutines: their protocol, inside compiled code and handed out by it."""

import asyncio
import collections.abc
import sys

import pvjit
import pytest
from speculation import check_forced_exits, check_surprises, name_of, warmed
from support import assert_native


def count(stop, value=0):
    for _ in range(stop):
        yield value
        value += 1
    return value


def tree(depth):
    if depth:
        yield from tree(depth - 1)
        yield depth
        yield from (-each for each in tree(depth - 1))


def echo(out):
    total = 0
    try:
        while True:
            try:
                got = yield total
            except KeyError as error:
                got = yield repr(error)
            if got == -1:
                return total
            total += got or 1
    finally:
        out.append(repr(sys.exc_info()[1]))


def relay(out):
    out.append((yield from echo(out)))
    yield from [1, 2]


def attempt(method, *arguments):
    try:
        return method(*arguments)
    except Exception as error:
        return repr(error), repr(error.__cause__)


def consumers(n):
    out = []
    for i in range(n):
        first, *rest = count(i % 3 + 1, 0.5)
        out += [first, rest, sum(count(i % 4)), list(zip(count(2), tree(i % 4)))]
        for each in count(5, i):
            if each % 4 == 0:
                break
            out.append(each)
    return out


def expressions(n):
    out = []
    for i in range(n):
        items = count(6, i)
        later = (x * scale for x in range(3))
        scale = i * 0.1
        # `any` must leave the rest unread.
        out.append((any(x % 4 == 0 for x in items), list(items), sum(later), list(later)))
        out.append(max((a * b for a in range(i % 4) for b in range(a)), default=None))
    return out


def sending(n):
    out = []
    for i in range(n):
        generator = relay(out) if i % 2 else echo(out)
        out += [next(generator), generator.send(i), generator.throw(KeyError(i)), next(generator)]
        if i % 3 == 0:
            out.append(attempt(generator.send, -1))
        elif i % 3 == 1:
            out.append(attempt(generator.throw, ValueError))
        generator.close()
        out.append(next(generator, "over"))
    return out


def stubborn():
    try:
        yield 1
    except GeneratorExit:
        yield 2


def leaky():
    yield next(count(0))


def reentrant(box):
    yield next(box.pop())


def misuse(n):
    out = []
    for i in range(n):
        ignoring, box = stubborn(), []
        box.append(reentrant(box))
        out += [next(ignoring), attempt(ignoring.close), attempt(next, box[0])]
        out += [
            attempt(count(1).send, i),
            attempt(list, leaky()),
            attempt(count(1).throw, KeyError),
        ]
    return out


def handling():
    yield repr(sys.exc_info()[1])
    try:
        raise KeyError("own")
    except KeyError:
        yield repr(sys.exc_info()[1])
        yield repr(sys.exc_info()[1])
    yield repr(sys.exc_info()[1])


def exception_state(n):
    out = []
    for i in range(n):
        generator = handling()
        try:
            raise ValueError(i)
        except ValueError:
            out += [next(generator), next(generator), repr(sys.exc_info()[1])]
        out += [repr(sys.exc_info()[1]), *generator]
    return out


class Pause:
    def __init__(self, value):
        self.value = value

    def __await__(self):
        return (yield self.value)

    async def __aenter__(self):
        return await self

    async def __aexit__(self, kind, error, entry):
        return await Pause(repr(error))


async def ticks(stop):
    for i in range(stop):
        yield await Pause(i)


async def task(i):
    async with Pause("enter") as total:
        async for each in ticks(i % 3):
            total += each
        total //= i % 2
    return total


def coroutines(n):
    out = []
    for i in range(n):
        coroutine = task(i)
        try:
            out.append(coroutine.send(None))
            while True:
                out.append(coroutine.send(i + 1))
        except StopIteration as stop:
            out.append((stop.value, attempt(coroutine.send, None)))
    return out


@pytest.mark.parametrize(
    "function", [consumers, expressions, sending, misuse, exception_state, coroutines], ids=name_of
)
def test_generators_stay_native(function):
    warmed(function)


@pytest.mark.parametrize("function", [consumers, sending, exception_state], ids=name_of)
def test_an_exit_inside_a_generator_leaves_it_usable(function):
    check_forced_exits(function)


def doubled(items):
    for item in items:
        yield item * 2


def pipeline(items):
    return sum(each + 1 for each in doubled(items)), list(doubled(doubled(items)))


def test_a_generator_meets_another_class_in_mid_loop():
    makers = [lambda late=late: ([*range(40), late, 1],) for late in (0.5, 2**62, None)]
    check_surprises(pipeline, lambda: ([*range(40)],), *makers)


def test_a_compiled_generator_function_serves_interpreted_code():
    def use(function):
        out = []
        generator = function(out)
        assert isinstance(generator, collections.abc.Generator) and iter(generator) is generator
        out += [generator.__name__, next(generator), *map(generator.send, range(60))]
        out += [generator.gi_running, generator.gi_frame.f_lineno, generator.throw(KeyError)]
        out += [generator.send(0.5), generator.send(-1), generator.close(), generator.gi_frame]
        return out

    jitted = pvjit.jit(relay, _eager=True)
    for _ in range(4):
        assert use(jitted) == use(relay)
    assert_native(jitted)


async def worker(name, out):
    try:
        for i in range(40):
            out.append((name, i))
            await asyncio.sleep(0)
    except asyncio.CancelledError:
        out.append("cancelled")
        raise
    return name


def test_a_compiled_coroutine_runs_under_asyncio():
    async def main(function):
        out = []
        doomed = asyncio.create_task(function("doomed", out))
        asyncio.get_running_loop().call_soon(doomed.cancel)
        return await asyncio.gather(function("a", out), function("b", out)), out

    jitted = pvjit.jit(worker, _eager=True)
    for _ in range(3):
        assert asyncio.run(main(jitted)) == asyncio.run(main(worker))
    assert_native(jitted)


def delegating(look):
    yield from [1]
    look()


async def awaiting(look):
    await Pause(1)
    look()


@pytest.mark.parametrize(
    ("function", "attribute"), [(delegating, "gi_yieldfrom"), (awaiting, "cr_await")]
)
def test_one_that_has_gone_past_a_delegation_no_longer_delegates(function, attribute):
    def use(function):
        def look():
            out.append(getattr(generator, attribute) is None)
            out.extend([attempt(generator.close), attempt(generator.throw, KeyError)])

        out, generator = [], function(look)
        out += [generator.send(None), getattr(generator, attribute) is None]
        out.append(attempt(generator.send, None))
        look()
        return out

    jitted = pvjit.jit(function)
    assert use(jitted) == use(function)
    assert_native(jitted)
