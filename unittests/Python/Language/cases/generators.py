"""Generators, closures, comprehensions and coroutines."""

import numpy as np


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


def running_total(log):
    total = 0
    try:
        while True:
            try:
                total += yield total
            except KeyError:
                log.append("reset")
                total = 0
    finally:
        log.append(("closed", total))


def case_send_throw_and_close(jit):
    """A generator takes sent values of any type, thrown exceptions and close()."""
    log = []
    g = jit(running_total)(log)
    return (
        attempt(g.send, 1),
        next(g),
        g.send(2**63),
        g.send(0.5),
        g.throw(KeyError()),
        g.send(3),
        g.close(),
        attempt(next, g),
        log,
    )


def chatty(n):
    print("started")
    for i in range(n):
        print("making", i)
        yield 6 // (2 - i)


def case_generator_body_runs_lazily(jit):
    """Nothing runs before next(), two generators are independent, an error ends one."""
    fast = jit(chatty)
    a, b = fast(4), fast(1)
    print("created")
    return [attempt(next, g) for g in (a, b, a, b, a, a)]


def two_passes(values):
    it = iter(values)
    for x in it:
        yield "first", x
        if x == 2:
            break
    for x in it:
        yield "second", x
    yield from it


def case_iterator_position_survives_yields(jit):
    """An iterator shared by two loops resumes where it stopped."""
    fast = jit(two_passes)
    return [list(fast(v)) for v in ([1, 2, 3, 4], range(3, 6), np.arange(1, 5))]


def leaf():
    got = yield "leaf"
    return got * 2


def delegate():
    result = yield from leaf()
    yield result
    return "finished"


def case_yield_from_passes_values_both_ways(jit):
    """yield from forwards send and evaluates to the inner return value."""
    g = jit(delegate)()
    return next(g), g.send(21), attempt(next, g), attempt(next, g)


def leaky(it):
    while True:
        yield next(it)


def case_stop_iteration_inside_a_generator(jit):
    """StopIteration escaping a generator body becomes RuntimeError."""
    g = jit(leaky)(iter([1]))
    return [attempt(next, g) for _ in range(3)]


def source(items):
    print("source evaluated")
    return items


def lazy_products(items):
    factor = 1
    g = (x * factor for x in source(items))
    print("generator made")
    items, factor = [], 10
    g = (x + 1 for x in g)
    return list(g)


def case_generator_expression_binds_its_iterable_early(jit):
    """The outermost iterable is evaluated at once; other names are read late."""
    return each(jit(lazy_products), [([1, 2],), (5,)])


def make_readers(n):
    late = [lambda: i for i in range(n)]
    early = [lambda i=i: i for i in range(n)]
    return [f() for f in late], [f() for f in early]


def case_closures_share_the_loop_variable(jit):
    """Closures made in a loop see its last value unless it is bound as a default."""
    return each(jit(make_readers), [(3,), (0,)])


def case_closure_cell_rebound_between_calls(jit):
    """A free variable is read from its cell at each call."""

    def scale(x):
        return x * factor

    fast = jit(scale)
    out = [attempt(fast, 3)]
    for factor in (2, 5, 0.5, 2**64):
        out.append(attempt(fast, 3))
    return out


def read_then_change(x):
    def triple():
        nonlocal x
        x *= 3
        return x

    y = x - triple()
    x += triple()
    return y, x, (x, triple(), x)


def case_left_operand_is_read_before_the_call(jit):
    """A name is loaded before a later call rebinds it through nonlocal."""
    return each(jit(read_then_change), [(2,), (0.5,), (2**61,)])


def scopes(n):
    x = "outer"
    squares = [last := x * x for x in range(n)]
    pairs = {x: y for x in range(n) for y in range(x)}
    return x, squares, pairs, last


def case_comprehension_scope_and_walrus(jit):
    """A comprehension's variable stays inside it, while := binds outside."""
    return each(jit(scopes), [(3,), (0,)])


class Pause:
    def __await__(self):
        return (yield "paused")


async def cleanup_after(log, fail):
    try:
        log.append(await Pause())
        if fail:
            raise LookupError("lost?")
    finally:
        log.append(await Pause())
    return "clean"


def case_await_in_finally_keeps_the_exception(jit):
    """An exception in flight survives a suspension in the finally block."""
    fast, log = jit(cleanup_after), []
    coroutines = [fast(log, False), fast(log, True)]
    return [[attempt(c.send, v) for v in (None, 1, 2)] for c in coroutines], log


def holds_resource(log):
    try:
        yield 1
        yield 2
    finally:
        log.append("released")


def abandon(log):
    for x in holds_resource(log):
        log.append(x)
        break
    log.append("after the loop")


def case_abandoned_generator_is_closed_at_once(jit):
    """Breaking out of a loop finalises its generator before the next statement."""
    log = []
    return attempt(jit(abandon), log), log
