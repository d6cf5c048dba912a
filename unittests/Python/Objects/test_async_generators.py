"""Asynchronous generators: their protocol, inside compiled code and handed out by it."""

import asyncio
import collections.abc
import contextlib
import inspect
import itertools
import sys
import traceback

import pvjit
import pytest
from speculation import check_forced_exits, check_surprises, name_of, warmed
from support import assert_native, outcome


class Pause:
    def __init__(self, value):
        self.value = value

    def __await__(self):
        return (yield self.value)


def drive(awaitable, out):
    try:
        while True:
            out.append(("paused", awaitable.send(None)))
    except StopIteration as stop:
        return stop.value


async def running_totals(items):
    total = 0
    for item in items:
        total += item * 2
        if item == 3:
            await Pause(total)
        yield total, item


async def firsts(pairs):
    async for first, _ in pairs:
        yield first


async def gather(items):
    return [each async for each in (x + 1 async for x in firsts(running_totals(items)))]


def pipeline(items):
    out = []
    return drive(gather(items), out), out


def pipelines(n):
    return [pipeline(range(i % 7)) for i in range(n)]


def test_a_chain_of_them_stays_native():
    warmed(pipelines)


def test_an_exit_inside_one_leaves_it_usable():
    check_forced_exits(pipelines)


def test_one_meets_another_class_in_mid_loop():
    makers = [lambda late=late: ([*range(40), late, 1],) for late in (0.5, 2**62, None)]
    check_surprises(pipeline, lambda: ([*range(40)],), *makers)


class Look:
    def __neg__(self):
        return "look" in sys._getframe(1).f_locals


async def looking(look):
    yield -look
    await Pause(None)
    yield -look


def test_its_body_runs_natively_and_shows_its_locals():
    def run(function):
        generator = function(Look())
        return [drive(anext(generator), []) for _ in range(2)]

    jitted = pvjit.jit(looking)
    assert run(jitted) == run(looking) == [True, True]
    assert jitted._resumptions() == 3


async def obeying(out):
    order = None
    try:
        for turn in range(3):
            if isinstance(order, type):
                raise order
            try:
                out.append(await Pause(turn))
                order = yield (turn, order)
            except KeyError as error:
                order = yield error
    finally:
        out.append(repr(sys.exc_info()[1]))
        await Pause("leaving")


def attempt(action, *arguments):
    try:
        return repr(action(*arguments))
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__)]
        return repr(error), repr(error.__cause__), lines


REQUESTS = [
    anext,
    lambda generator: anext(generator, "default"),
    lambda generator: generator.asend(5),
    lambda generator: generator.asend(StopIteration),
    lambda generator: generator.asend(StopAsyncIteration),
    lambda generator: generator.asend(GeneratorExit),
    lambda generator: generator.athrow(KeyError),
    lambda generator: generator.aclose(),
]
USES = [
    [("send", None)],
    [("send", None), ("send", 7), ("send", None)],
    [("send", None), ("throw", KeyError), ("send", None)],
    [("send", 1), ("close",), ("send", None)],
]


def converse(function, steps):
    out = []
    generator = function(out)
    for make, uses in [(anext, USES[1]), *steps, (anext, USES[1])]:
        request = make(generator)
        for name, *arguments in uses:
            out.append(attempt(getattr(request, name), *arguments))
            frame = generator.ag_frame if name == "close" else None
            out.append((generator.ag_running, generator.ag_await is None, frame and frame.f_lineno))
    return [*out, generator.ag_frame is None]


# A generator that is dropped in mid-run ignores GeneratorExit, for its `await` in `finally`.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_every_pair_of_requests_is_answered_as_by_cpython():
    jitted = pvjit.jit(obeying, _eager=True)
    for steps in itertools.product(itertools.product(REQUESTS, USES), repeat=2):
        assert converse(jitted, steps) == converse(obeying, steps)
    assert_native(jitted)


async def ticks(name, out):
    try:
        for i in range(40):
            await asyncio.sleep(0)
            yield name, i
    finally:
        await asyncio.sleep(0)
        out.append(f"{name} closed")


async def under_asyncio(function, out):
    async def consume(name):
        out.extend([each async for each in function(name, out)])

    doomed = asyncio.create_task(consume("cancelled"))
    await asyncio.sleep(0)
    doomed.cancel()
    await asyncio.gather(consume("a"), consume("b"))
    async with contextlib.aclosing(function("closed", out)) as generator:
        assert inspect.isasyncgen(generator)
        assert isinstance(generator, collections.abc.AsyncGenerator)
        out.append(await anext(generator))
    out.append(await anext(function("dropped", out)))
    await asyncio.sleep(0.01)
    kept = function("left to the loop", out)
    out.append(await anext(kept))
    return kept


def test_asyncio_finalises_one_as_it_does_a_real_one():
    def run(function):
        out = []
        asyncio.run(under_asyncio(function, out))
        return out

    jitted = pvjit.jit(ticks, _eager=True)
    assert inspect.isasyncgenfunction(jitted)
    for _ in range(3):
        assert run(jitted) == run(ticks)
    assert_native(jitted)


def test_one_goes_on_in_cpython_once_a_tracer_is_set():
    def run(function):
        generator, lines = function(range(2)), []
        items = [drive(anext(generator), [])]
        before = sys.gettrace()
        sys.settrace(lambda frame, *_: lines.append(frame.f_code.co_name))
        try:
            items += [drive(anext(generator), []), drive(anext(generator, "end"), [])]
        finally:
            sys.settrace(before)
        return items, lines

    jitted = pvjit.jit(running_totals)
    assert run(jitted) == run(running_totals)
    assert_native(jitted)


async def pausing():
    return await Pause(1)


async def awaiting(coroutine):
    return await coroutine


def awaited_twice(function):
    coroutine = function()
    first = awaiting(coroutine)
    return first.send(None), awaiting(coroutine).send(None)


def iterated_by_name(function):
    coroutine = function()
    return coroutine.send(None), [*coroutine.__await__()]


@pytest.mark.parametrize("use", [awaited_twice, iterated_by_name], ids=name_of)
def test_a_coroutine_that_is_waiting_can_be_iterated_but_not_awaited(use):
    jitted = pvjit.jit(pausing)
    assert outcome(use, jitted)[0] == outcome(use, pausing)[0]
    assert_native(jitted)


def returning(value):
    yield from ()
    return value


async def resulting(value):
    return value


async def yielding(value):
    yield value


@pytest.mark.parametrize(
    ("function", "finish"),
    [
        (returning, next),
        (returning, lambda generator: generator.send(None)),
        (resulting, lambda coroutine: coroutine.send(None)),
        (yielding, lambda generator: next(anext(generator))),
        (yielding, lambda generator: anext(generator).send(None)),
    ],
)
def test_stop_iteration_has_cpythons_arguments_and_context(function, finish):
    def stop_of(function, value):
        try:
            raise KeyError
        except KeyError:
            with pytest.raises(StopIteration) as caught:
                finish(function(value))
        return repr(caught.value), repr(caught.value.__context__)

    jitted = pvjit.jit(function)
    for value in None, 1, (1, 2), StopIteration(3):
        assert stop_of(jitted, value) == stop_of(function, value)
    assert_native(jitted)
