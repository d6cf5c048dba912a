"""`pytest --pvjit`, and the oracle as an assertion."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pvjit
import pytest
from pvjit.testing import assert_same

SHAPES = """
import enum

def area(side):
    return side * side

def ticks():
    yield locals()

class Kind(enum.Enum):
    SQUARE = 4
    def corners(self):
        return self.value

class Square:
    def __init__(self, side):
        self.side = side
    @classmethod
    def unit(cls):
        return cls(1)
"""
TESTS = """
from geometry import area
from geometry.shapes import Kind, Square, ticks

def test_area():
    assert [area(3), area(4)] == [9, 16]

def test_classes():
    assert (Square.unit().side, Kind.SQUARE.corners()) == (1, 4)
    assert next(ticks()) == {}
"""


@pytest.fixture
def run_pytest(write, tmp_path):
    write("from geometry.shapes import area", "geometry/__init__.py")
    write(SHAPES, "geometry/shapes.py")
    write("import geometry", "conftest.py")
    write(TESTS, "geometry/test_shapes.py")

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
        assert "2 passed" in done.stdout, done.stdout + done.stderr
        assert done.returncode == int("--pvjit=absent" in arguments)
        return done.stdout

    return run


ODDITIES = """
import ctypes, pvjit

class Point(ctypes.Structure):
    _fields_ = [("x", ctypes.c_int)]
    def twice(self):
        return 2 * self.x

class Either(ctypes.Union):
    _fields_ = [("x", ctypes.c_int)]
    def twice(self):
        return 2 * self.x

class Frozen(type(ctypes.Structure)):
    def __setattr__(cls, name, value):
        if name != "_fields_":
            raise RuntimeError(name)
        super().__setattr__(name, value)

class Fixed(Point, metaclass=Frozen):
    def thrice(self):
        return 3 * self.x

class Lazy:
    @property
    def __class__(self):
        raise RuntimeError("woken")

settings = Lazy()

@pvjit.jit(mode="interpret")
def chosen():
    return 1
"""


def test_classes_and_objects_that_resist(run_pytest, write):
    write(ODDITIES, "geometry/oddities.py")
    write(
        "from geometry.oddities import *\n"
        "def test_ctypes(): assert Point(2).twice() + Either(2).twice() + Fixed(2).thrice() == 14\n"
        "def test_options(): assert chosen() == 1 == chosen.stats()['fallback_calls']",
        "geometry/test_shapes.py",
    )
    text = run_pytest("--pvjit=geometry")
    for name in "Point.twice", "Either.twice", "Fixed.thrice":
        assert f"geometry.oddities.{name}: 1 native" in text


@pytest.mark.parametrize("more", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_it_ends_with_what_ran_natively(run_pytest, more):
    text = run_pytest("--pvjit=geometry", "--pvjit=absent", *more)
    for line in (
        "geometry.shapes.area: 2 native",
        "geometry.shapes.Square.unit: 1 native",
        "geometry.shapes.Kind.corners: 1 native",
        "geometry.shapes.ticks: 1 native, 1 with an exit",
        "5 of the 5 functions that were entered ran natively",
        "no module of absent was imported from source",
    ):
        assert line in text.splitlines(), text
    assert "test_area:" not in text


@pytest.mark.parametrize("more", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_it_says_why_a_function_ran_in_cpython(
    run_pytest: Callable[..., str], write: Callable[[str, str], Path], more: list[str]
) -> None:
    reason = "a debugger, tracer or coverage tool is active"
    write(
        "import sys\n"
        "from geometry.shapes import Kind, area\n"
        "def test_plain(): assert area(3) == 9\n"
        "def test_traced():\n"
        "    sys.settrace(lambda *event: None)\n"
        "    results = area(4), Kind.SQUARE.corners()\n"
        "    sys.settrace(None)\n"
        "    assert results == (16, 4)\n",
        "geometry/test_shapes.py",
    )
    text = run_pytest("--pvjit=geometry", *more)
    for line in (
        f"geometry.shapes.area: 1 native, 1 in CPython ({reason})",
        f"geometry.shapes.Kind.corners: 0 native, 1 in CPython ({reason})",
        "1 of the 2 functions that were entered ran natively",
    ):
        assert line in text.splitlines(), text


def test_it_does_nothing_unless_it_is_asked(run_pytest, write):
    write(
        "import sys\ndef pytest_unconfigure():\n    print('loaded', 'pvjit' in sys.modules)",
        "conftest.py",
    )
    assert "loaded False" in run_pytest()


def add_up(items, start=0):
    for item in items:
        start += item
    items.clear()
    return start


def test_assert_same_passes_and_leaves_the_arguments_alone():
    items = [1, 2.5]
    assert_same(add_up, items, start=4)
    assert items == [1, 2.5]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: pvjit.jit(lambda n: n + 1, inject_fault="add-to-sub"), "differs from CPython"),
        (lambda: pvjit.jit(lambda n: n + 1, mode="interpret"), "did not run natively: mode"),
        (lambda: lambda n: time.perf_counter_ns(), "could not be checked"),
    ],
)
def test_assert_same_fails_with_the_reason(function, message):
    with pytest.raises(AssertionError, match=message):
        assert_same(function(), 3)
