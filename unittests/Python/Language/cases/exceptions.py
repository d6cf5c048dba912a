"""Exceptions, context managers, pattern matching, frames and output order."""

import contextlib
import io
import math
import traceback
from builtins import ExceptionGroup


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


def routes(log, n):
    for i in range(n):
        try:
            if i == 0:
                continue
            if i == 2:
                return 10 // (n - 3)
        except ZeroDivisionError:
            log.append("except")
            break
        else:
            log.append("else")
        finally:
            log.append(("finally", i))
    return "fell through"


def case_finally_runs_once_on_every_route(jit):
    """continue, break, return and exceptions each pass through finally once."""
    log = []
    return each(jit(routes), [(log, 2), (log, 3), (log, 4)]), log


def partial_state(values):
    done, total = 0, 0
    try:
        for v in values:
            done += 1
            total += 100 // v
    except (ZeroDivisionError, TypeError) as exc:
        return done, total, str(exc)
    return done, total


def case_handler_sees_locals_as_they_were(jit):
    """Locals in a handler hold the values they had at the failing operation."""
    return each(jit(partial_state), [([*range(1, 500), tail, 1],) for tail in (1, 0, None, 0.0)])


class Manager:
    def __init__(self, name, swallow):
        self.name, self.swallow = name, swallow

    def __enter__(self):
        print("enter", self.name)
        return self.name

    def __exit__(self, kind, value, tb):
        print("exit", self.name, repr(value))
        return self.swallow


def managed(outer, inner, d):
    with outer as a, inner as b:
        result = a + b, 1 / d
    return result


def case_with_exits_in_reverse_and_may_swallow(jit):
    """Managers exit innermost first; a swallowed error leaves the name unbound."""
    quiet, loud = Manager("quiet", True), Manager("loud", None)
    return each(
        jit(managed),
        [(loud, quiet, 1), (loud, quiet, 0), (loud, loud, 0), (loud, 5, 1)],
    )


def rethrow(how):
    try:
        {}["key"]
    except KeyError as exc:
        if how == 0:
            raise
        if how == 1:
            raise ValueError("implicit")
        if how == 2:
            raise ValueError("explicit") from exc
        raise ValueError("hidden") from None


def case_cause_and_context(jit):
    """Raising in a handler sets __context__, __cause__ and __suppress_context__."""
    fast = jit(rethrow)
    out = []
    for how in range(4):
        try:
            fast(how)
        except Exception as exc:
            out.append(
                (
                    repr(exc),
                    repr(exc.__cause__),
                    repr(exc.__context__),
                    exc.__suppress_context__,
                )
            )
    return out


def split_group(errors, log):
    try:
        raise ExceptionGroup("batch", errors)
    except* ValueError as group:
        log.append(repr(group))
    except* KeyError as group:
        log.append(repr(group))


def case_except_star_splits_a_group(jit):
    """Each except* clause takes its part, and the remainder is raised."""
    log = []
    return each(
        jit(split_group),
        [
            ([ValueError(1), KeyError(2), ValueError(3)], log),
            ([KeyError(4), OSError(5)], log),
        ],
    ), log


def reciprocal(x):
    y = x - 1
    return 1 / y


def several_lines(a, i, x):
    first = a[i]
    second = reciprocal(x)
    return first + second + math.sqrt(x)


def case_traceback_lines(jit):
    """The traceback has the kernel's and the callee's frames, at the right lines."""
    fast = jit(several_lines)
    out = []
    for args in [((1, 2), 0, 2), ((1, 2), 5, 2), ((1, 2), 0, 1), ((1, 2), 0, -1)]:
        try:
            out.append(fast(*args))
        except Exception as exc:
            frames = [(f.f_code, line) for f, line in traceback.walk_tb(exc.__traceback__)]
            out.append(
                [
                    (c.co_name, line - c.co_firstlineno)
                    for c, line in frames
                    if c.co_name in ("several_lines", "reciprocal")
                ]
            )
    return out


def describe(subject):
    match subject:
        case True:
            return "true"
        case 1 | 2:
            return "small"
        case int(n) if n < 0:
            return "negative", n
        case [first, *rest]:
            return first, rest
        case {"kind": kind, **others}:
            return kind, others
        case str() | bytes():
            return "text"
    return None


def case_match_statement(jit):
    """Literals match by equality, True by identity, and text is not a sequence."""
    return each(
        jit(describe),
        [
            (s,)
            for s in (
                True,
                1,
                2.0,
                -4,
                False,
                (1, 2),
                range(3),
                [],
                "ab",
                {"kind": 1, "x": 2},
            )
        ],
    )


def snapshot(a, flag):
    unused = a * 2
    if flag:
        extra = 1.5
    return sorted(locals().items()), eval("a + unused")


def case_locals_and_eval_see_every_bound_name(jit):
    """locals() and eval see names that no other code reads."""
    return each(jit(snapshot), [(1, True), (2**62, False)])


def shout(x):
    print("value", x)
    return x


def noisy(n):
    table = {shout("key"): shout("item")}
    table[shout("target")] = shout("source")
    for i in range(n, -1, -1):
        print(i, 1 / i, 2**62 * i, sep=";", end="|")


def case_output_order_up_to_a_failure(jit):
    """Output appears once, in evaluation order, and follows a redirected stdout."""
    fast = jit(noisy)
    with contextlib.redirect_stdout(io.StringIO()) as captured:
        first = attempt(fast, 1)
    return first, captured.getvalue(), attempt(fast, 3)


def name_after_handler(d):
    err = "before"
    try:
        1 / d
    except ZeroDivisionError as err:
        pass
    return err


def case_handler_name_is_deleted(jit):
    """The name bound by except ... as is unbound once the handler ends."""
    return each(jit(name_after_handler), [(1,), (0,)])


class Custom(Exception):
    def __init__(self, code, *, detail):
        super().__init__(code)
        self.detail = detail


def fail_with(error):
    raise error


def apply_all(functions, arg, log):
    for f in functions:
        log.append("calling")
        f(arg)
    return "none failed"


def case_exception_from_an_indirect_call_is_the_same_object(jit):
    """An exception raised through a list of callables arrives unchanged."""
    error, log = Custom(7, detail=[1]), []
    try:
        return jit(apply_all)([repr, fail_with, repr], error, log)
    except Custom as exc:
        return exc is error, exc.args, exc.detail, log


def raise_anything(thing):
    try:
        raise thing
    except Exception as exc:
        return type(exc).__name__, str(exc)


def case_raising_classes_non_exceptions_and_base_exceptions(jit):
    """A class is instantiated, a non-exception is a TypeError, SystemExit passes through."""
    fast = jit(raise_anything)
    out = each(fast, [(KeyError,), (OSError(2, "gone"),), (5,), (Custom,)])
    try:
        fast(SystemExit(3))
    except SystemExit as exc:
        out.append(exc.code)
    return out
