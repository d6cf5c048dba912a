"""What tracebacks, logging and warnings see of frames that were inlined away."""

import logging
import sys
import traceback
import warnings

import pytest
from speculation import agree, check_surprises, name_of, warmed

LOGGER = logging.Logger("frames")


class Printing(logging.Handler):
    def emit(self, record):
        print(record.pathname, record.funcName, record.lineno, record.getMessage())


LOGGER.addHandler(Printing())


def callers(i):
    # No further than the compiled function, whose callers are not the same in both runs.
    frame = sys._getframe()
    while frame.f_code.co_name != "through_each":
        frame = frame.f_back
        print(frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno)
        print(frame.f_globals["__name__"])


def logs(i):
    LOGGER.warning("turn %d", i)
    LOGGER.warning("caller", stacklevel=2)
    LOGGER.warning("its caller", stacklevel=3)


def warns(i):
    warnings.warn("old", DeprecationWarning, stacklevel=2)
    warnings.warn("older", DeprecationWarning, stacklevel=3)


def raises(i):
    if i % 2:
        raise ValueError(i)


class Widget:
    def __init__(self, probe, i):
        self.probe, self.i = probe, i
        probe(i)

    def method(self):
        return self.probe(self.i)

    @property
    def size(self):
        return self.method()

    def __add__(self, other):
        return self.probe(other)


class Gadget(Widget):
    def __init__(self, probe, i):
        super().__init__(
            probe,
            i,
        )


def constructor(probe, i):
    Gadget(probe, i)


def methods(probe, i):
    widget = Widget(abs, i)
    widget.probe = probe
    return widget.size if i % 4 < 2 else widget + i


def recursion(probe, i, depth=3):
    if depth:
        return recursion(probe, i, depth - 1)
    return (lambda: probe(i))()


def inner(probe, i):
    yield 1
    yield probe(i)


def outer(probe, i):
    yield from inner(probe, i)


def generators(probe, i):
    return list(each for each in outer(probe, i))


def through_each(route, probe, caught, n):
    for i in range(n):
        try:
            route(probe, i)
        except caught as error:
            for place in traceback.extract_tb(error.__traceback__):
                print(place.filename, place.name, place.lineno, place.colno, place.end_colno)


ROUTES = pytest.mark.parametrize(
    "route", [constructor, methods, recursion, generators], ids=name_of
)


@ROUTES
@pytest.mark.parametrize("probe", [callers, logs], ids=name_of)
def test_a_callee_sees_its_callers(route, probe):
    warmed(through_each, lambda: (route, probe, (), 12))


@ROUTES
def test_a_warning_names_the_caller(route):
    def arguments():
        return route, warns, (), 12

    def warnings_of(function):
        with warnings.catch_warnings(record=True, action="always") as log:
            function(*arguments())
        return [(each.filename, each.lineno, str(each.message)) for each in log]

    expected = warnings_of(through_each)
    assert len(expected) == 24
    assert warnings_of(warmed(through_each, arguments)) == expected


@ROUTES
def test_a_traceback_has_every_frame_whether_caught_or_not(route):
    jitted = warmed(through_each, lambda: (route, raises, ValueError, 12))
    agree(jitted, through_each, lambda: (route, raises, KeyError, 12))


class Ratio:
    def __init__(self, top, bottom):
        self.value = top // bottom

    def __mul__(self, other):
        return Ratio(self.value, other)


def ratios(bottoms):
    for bottom in bottoms:
        yield (Ratio(100, 1) * bottom).value


def sum_of_ratios(bottoms):
    return sum(each for each in ratios(bottoms))


def test_an_operation_that_fails_for_the_first_time_deep_in_inlined_code():
    makers = [lambda last=last: ([3] * 40 + [last],) for last in (0, None)]
    check_surprises(sum_of_ratios, lambda: ([3] * 40,), *makers)
