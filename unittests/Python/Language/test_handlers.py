"""`try`, `raise` and `with` in hot loops."""

import contextlib
import sys

import pytest
from speculation import agree, check_forced_exits, check_surprises, name_of, warmed


class Failure(Exception):
    def __init__(self, code):
        super().__init__(f"code {code}")
        self.code = code


def risky(i):
    if i % 3 == 0:
        raise Failure(i)
    if i % 7 == 0:
        raise KeyError
    return i


def handled():
    return repr(sys.exc_info()[1])


def chain(error):
    return repr((error, error.__cause__, error.__context__, error.__suppress_context__))


def clauses(n):
    out = []
    for i in range(n):
        try:
            value = risky(i)
        except (TypeError, Failure) as error:
            out.append(error.code)
        except LookupError:
            out.append(handled())
        else:
            out.append(value)
        finally:
            out.append(handled())
    return out


def failing_operations(n):
    items, table, out = [1, 2, 3], {0: 1, 2: 3}, []
    for i in range(n):
        try:
            out.append(items[i % 4] + table[i % 3] + 6 // (i % 5) + int("1x"[: i % 2 + 1]))
        except (LookupError, ArithmeticError, ValueError) as error:
            out.append(repr(error))
    return out


def chaining(n):
    out = []
    for i in range(n):
        try:
            try:
                risky(i * 3)
            except Failure as error:
                if i % 4 == 0:
                    raise
                if i % 4 == 1:
                    raise ValueError(i) from error
                if i % 4 == 2:
                    raise ValueError from None
                risky(7)
        except Exception as error:
            out.append(chain(error))
    return out


def nested_handlers(n):
    out = []
    for i in range(n):
        try:
            risky(0)
        except Failure:
            try:
                risky(i)
            except Exception:
                out.append(handled())
            out.append(handled())
        out.append(handled())
    return out


def overridden(i):
    try:
        return risky(i)
    finally:
        if i % 2:
            return handled()  # noqa: B012


def jumps_through_finally(n):
    out = []
    for i in range(n):
        for j in range(3):
            try:
                if j == i % 4:
                    continue
                out.append(overridden(i + j))
            except Exception:
                break
            finally:
                out.append(j)
    return out, handled()


def name_is_unbound_afterwards(n):
    out = []
    for i in range(n):
        error = i
        try:
            risky(i)
        except Exception as error:
            pass
        try:
            out.append(error)
        except UnboundLocalError as unbound:
            out.append(str(unbound))
    return out


class Manager:
    def __init__(self, out, mode):
        self.out, self.mode = out, mode

    def __enter__(self):
        self.out.append(10 // self.mode)
        return self.mode

    def __exit__(self, kind, error, entry):
        self.out.append((kind, repr(error), entry and entry.tb_lineno, handled()))
        if self.mode == 2:
            raise ValueError("in exit")
        return self.mode == 1


def managers(n):
    out = []
    for i in range(n):
        try:
            with Manager(out, 3), Manager(out, i % 4) as mode:
                if i % 5 == 0:
                    continue
                out.append(risky(i) + mode)
        except Exception as error:
            out.append(chain(error))
    return out


@contextlib.contextmanager
def noting(out):
    try:
        yield len(out)
    except Failure as error:
        out.append(error.code)


def library_managers(n):
    out = []
    for i in range(n):
        with contextlib.suppress(KeyError), noting(out) as length:
            out.append(risky(i) + length)
    return out


def groups(n):
    out = []
    for i in range(n):
        try:
            try:
                raise ExceptionGroup("all", [Failure(i), KeyError(i)][: i % 2 + 1])
            except* Failure as group:
                out.append(repr(group))
        except ExceptionGroup as rest:
            out.append(repr(rest))
    return out


@pytest.mark.parametrize(
    "function",
    [
        *(clauses, failing_operations, chaining, nested_handlers, jumps_through_finally),
        *(name_is_unbound_afterwards, managers, library_managers, groups),
    ],
    ids=name_of,
)
def test_a_caught_exception_stays_native(function):
    warmed(function)


@pytest.mark.parametrize("function", [chaining, nested_handlers, managers], ids=name_of)
def test_an_exit_inside_a_handler_keeps_the_exception(function):
    check_forced_exits(function)


def raise_each(errors, caught, out):
    for error in errors:
        try:
            with Manager(out, 3):
                if error is not None:
                    raise error
        except caught:
            out.append(handled())


def test_an_exception_that_was_never_raised_before():
    def ending_with(error, caught=LookupError):
        return lambda: ([None] * 40 + [error], caught, [])

    # The last three are errors in the `raise` or `except` itself.
    odd = [(KeyError,), (ValueError,), (Failure,), (5,), (KeyError, "no class")]
    check_surprises(raise_each, ending_with(None), *(ending_with(*each) for each in odd))


def test_the_callers_exception_is_seen_and_restored():
    jitted = warmed(nested_handlers)
    try:
        raise OSError("outer")
    except OSError as outer:
        agree(jitted, nested_handlers)
        assert sys.exc_info()[1] is outer
    assert sys.exc_info()[1] is None
