"""A scenario takes a decorator, and returns what a program that uses it would notice."""

import pvjit
import pytest
from support import assert_native

# `_eager` reaches the speculating versions in a few turns.
SETTINGS = pytest.mark.parametrize("options", [{}, {"_eager": True}], ids=["default", "eager"])


def each_of(*scenarios):
    return pytest.mark.parametrize("scenario", scenarios, ids=lambda each: each.__name__)


def compare(scenario, options):
    """Asserts that it notices nothing, and that each function ran natively."""
    made = []

    def jit(function):
        made.append(pvjit.jit(function, **options))
        return made[-1]

    assert scenario(jit) == scenario(lambda function: function)
    assert made
    for jitted in made:
        assert_native(jitted)


def repeated(function, *args):
    """A scenario that calls it often enough for each tier to have a turn."""

    def scenario(jit):
        jitted = jit(function)
        return [jitted(*args) for _ in range(40)]

    scenario.__name__ = function.__name__
    return scenario
