"""Control flow, calls, and names that are rebound between calls."""

import contextlib
import math
import signal
import types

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


@contextlib.contextmanager
def rebound(namespace, name, value):
    """Bind a name in a namespace dict for the length of a with block."""
    missing = object()
    old = namespace.get(name, missing)
    namespace[name] = value
    try:
        yield
    finally:
        if old is missing:
            namespace.pop(name, None)
        else:
            namespace[name] = old


SCALE = 2
WEIGHTS = np.array([1.0, 2.0, 3.0])


def halve(x, n):
    for _ in range(n):
        x = x / 2 if x % 2 else x // 2
    return x


def case_variable_changes_type_in_a_loop(jit):
    """An int stays an int until the iteration that makes it a float."""
    return each(
        jit(halve),
        [(40, 0), (40, 3), (40, 4), (2**60 + 2, 1), (2**60 + 2, 2), (True, 0)],
    )


def classify(x):
    if x > 10:
        return x
    if x > 5:
        return x / 2
    if x > 2:
        return x > 3
    if x > 0:
        return x, None


def case_return_type_depends_on_the_path(jit):
    """One function returns an int, a float, a bool, a tuple or None."""
    return each(jit(classify), [(x,) for x in (11, 6, 4, 1, 0)])


def maybe_bound(flag):
    if flag > 0:
        value = 2
    return value


def maybe_deleted(value):
    if value > 0:
        del value
    return value


def case_unbound_local_after_a_branch(jit):
    """A name never assigned, or deleted, raises UnboundLocalError."""
    calls = [(1,), (0,), (1,)]
    return each(jit(maybe_bound), calls), each(jit(maybe_deleted), calls)


def last_index(start, stop, step):
    for i in range(start, stop, step):
        pass
    return i, start


def case_loop_variable_after_the_loop(jit):
    """The loop variable keeps its last value, and is unbound after an empty loop."""
    return each(jit(last_index), [(0, 5, 1), (0, 10, 3), (5, 0, -2), (3, 3, 1)])


def meddle(n):
    total = 0
    for i in range(n):
        n -= 1
        i *= 3
        total += i
    return total, i, n


def case_assigning_the_loop_variable_and_bound(jit):
    """Changing the loop variable or the bound does not change the iteration."""
    return each(jit(meddle), [(1,), (6,)])


def first_composite(low, high):
    for n in range(low, high):
        d = 2
        while d * d <= n:
            if n % d == 0:
                break
            d += 1
        else:
            continue
        break
    else:
        return -1
    return n


def case_for_else_and_while_else(jit):
    """else runs when its loop ends without break, and continue there acts on the outer loop."""
    return each(jit(first_composite), [(2, 4), (2, 9), (7, 7), (23, 30)])


def affine(x, /, gain=2, *, offset=0.5):
    return x * gain + offset


def case_defaults_and_keywords(jit):
    """Defaults, keyword and keyword-only arguments bind as usual."""
    fast = jit(affine)
    return (
        attempt(fast, 3),
        attempt(fast, 3, 1.5),
        attempt(fast, 3, offset=1),
        attempt(fast, 3, offset=0, gain=True),
    )


def case_wrong_arguments(jit):
    """Calls that do not fit the signature raise the interpreter's TypeError."""
    fast = jit(affine)
    return (
        attempt(fast, 1),
        attempt(fast),
        attempt(fast, 1, 2, 3),
        attempt(fast, x=1),
        attempt(fast, 1, 2, gain=3),
        attempt(fast, 1, bias=3),
        attempt(fast, None),
    )


def scaled(x):
    return x * SCALE


def case_global_rebound_between_calls(jit):
    """A global's new value, new type or absence is seen by the next call."""
    fast = jit(scaled)
    out = [attempt(fast, 3)]
    for value in (5, 5.0, 2**70, 0.0, -0.0, None):
        with rebound(globals(), "SCALE", value):
            out.append(attempt(fast, 3))
    with rebound(globals(), "SCALE", 0):
        del globals()["SCALE"]
        out.append(attempt(fast, 3))
    return out, attempt(fast, 3)


def weigh(i):
    return float(WEIGHTS[i])


def case_global_array_mutated_between_calls(jit):
    """The contents of a global array are read at each call."""
    fast = jit(weigh)
    with rebound(globals(), "WEIGHTS", WEIGHTS.copy()):
        before = attempt(fast, 1)
        WEIGHTS[1] = 20.0
        return before, attempt(fast, 1)


def step(x):
    return x + 1


def other_step(x):
    return x * 1.5


def iterate(x, n):
    for _ in range(n):
        x = step(x)
    return x


def case_callee_rebound_between_calls(jit):
    """Rebinding a called function takes effect on the next call."""
    fast = jit(iterate)
    before = attempt(fast, 1, 4)
    with rebound(globals(), "step", other_step):
        during = attempt(fast, 1, 4)
    return before, during, attempt(fast, 1, 4)


library = types.ModuleType("library")
library.step = step


def through_module(x):
    return library.step(x) * 2


def case_callee_in_another_module_replaced(jit):
    """A function replaced in its own module is seen by old and new wrappers alike."""
    fast = jit(through_module)
    before = attempt(fast, 4)
    with rebound(vars(library), "step", other_step):
        return before, attempt(fast, 4), attempt(jit(through_module), 4)


def distance(x):
    return abs(x) + math.sqrt(4.0)


def case_builtin_shadowed_and_module_attribute_patched(jit):
    """A new global hides a builtin, and a patched math function is the one called."""
    fast = jit(distance)
    out = [attempt(fast, -3.0)]
    with rebound(globals(), "abs", step):
        out.append(attempt(fast, -3.0))
    with rebound(vars(math), "sqrt", other_step):
        out.append(attempt(fast, -3.0))
    return out, attempt(fast, -3.0)


def offset_by(x):
    return x + SCALE


def case_same_code_with_different_globals(jit):
    """Functions that share a code object each use their own globals."""
    twins = [types.FunctionType(offset_by.__code__, {"SCALE": v}) for v in (100, 200, 0.5)]
    return [attempt(jit(f), 1) for f in (offset_by, *twins)]


def forever(n):
    return forever(n + 1) + 1


def depth(n):
    return 0 if n == 0 else depth(n - 1) + 1


def case_runaway_recursion(jit):
    """Unbounded recursion raises RecursionError, and later calls still work."""
    return attempt(jit(depth), 200), attempt(jit(forever), 0), attempt(jit(depth), 200)


def validate(a, limit):
    for i in range(len(a)):
        a[i] += 1
        assert a[i] != 0, "hit zero"
        if i > limit:
            raise ValueError("too far", i, limit / 2)
    return len(a)


def case_raise_and_assert_with_runtime_arguments(jit):
    """Exceptions carry run-time values and leave the earlier writes in place."""
    a = np.array([5, 5, 5, -2, 5])
    return each(jit(validate), [(a, 1), (a, 9), (a, 9), (a, 9)]), a


def tick(counter, value):
    counter[0] = counter[0] * 10 + value
    return value


def short_circuit(counter, a, b):
    return tick(counter, a) < tick(counter, b) < tick(counter, 3) or tick(counter, 4)


def case_chained_comparison_evaluates_once_and_stops(jit):
    """The middle operand is evaluated once, and later ones only when needed."""
    fast = jit(short_circuit)
    counters = [np.zeros(1, dtype=np.int64) for _ in range(3)]
    return [(attempt(fast, c, 1, b), c) for c, b in zip(counters, (2, 1, 5), strict=True)]


def spin(state, n):
    x = 1
    for _ in range(n):
        x = (x * 75 + 74) % 65537
    state[0] = x


def interrupt(signum, frame):
    raise TimeoutError("interrupted")


def case_signal_handler_interrupts_a_long_loop(jit):
    """A signal handler runs, and its exception ends the loop, before the loop finishes."""
    fast = jit(spin)
    state = np.zeros(1, dtype=np.int64)
    fast(state, 10)
    state[0] = -1

    def run():
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        fast(state, 500_000_000)

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        return attempt(run), state
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
