"""What only CPython 3.14 and 3.15 have. The source is text, as older ones cannot parse it."""

import sys
import textwrap

import pytest
from speculation import check_forced_exits, warmed
from support import run_python

CASES = {
    "template strings": """
        def f(n):
            return [(t.strings, t.values, t.interpolations[1].format_spec)
                    for t in (t"a{i}b{i * 0.5!r:>{i}}" for i in range(n))]
        """,
    "deferred annotations": """
        def f(n):
            for i in range(n):
                def inner(x: kind = i) -> missing: ...
                kind = missing = i
            return inner.__annotations__, inner.__annotate__.__qualname__
        """,
    "constant slices": """
        class Key:
            def __getitem__(self, key):
                return key
        def f(n):
            items = list(range(n))
            return [(items[1:3], items[::2][:2], Key()[1:, :2, 3], "text"[1:]) for _ in range(n)]
        """,
    "ints are added to floats with a correction": """
        def f(n):
            return [sum(x for x in (0.1, 10**16, i, 0.3, -(10**16))) for i in range(n)]
        """,
    "a real operand stays real": """
        def f(n):
            found = []
            for x in (0.0, -0.0, 2.0, 1e400):
                for z in (complex(-0.0, 0.5), complex(1e400, -0.0), complex(1e400, 1e400 * 0)):
                    for _ in range(n):
                        found.append(repr((x + z, z - x, x - z, x * z, z / (x + 1))))
            return found
        """,
    "a generator is resumed in the middle of sequences": """
        def walk(items):
            for item in items:
                for part in item:
                    yield part
                yield from item
        def f(n):
            found = []
            for i in range(n):
                walker = walk(["aé€", b"xy", (i, 2), [3], range(2)])
                found.append((next(walker), walker.gi_frame.f_lineno, *walker))
                found.append([*walk(["aé€", b"xy", (i, 2), [3], range(2)])])
            return found
        """,
    "a generator expression on what cannot be iterated": """
        def f(n):
            found = []
            for i in range(n):
                try:
                    found.append(sum(x for x in ([1, 2] if i % 3 else None)))
                except TypeError as error:
                    found.append((str(error), error.__traceback__.tb_next is None))
            return found
        """,
}

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="needs CPython 3.14")


@pytest.fixture(params=CASES)
def function(request):
    namespace = {"__name__": "subject"}
    exec(textwrap.dedent(CASES[request.param]), namespace)
    return namespace["f"]


def test_it_stays_native(function):
    warmed(function, lambda: (12,))


def test_it_survives_exits(function):
    check_forced_exits(function, lambda: (12,))


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs CPython 3.15")
def test_a_lazy_import_is_loaded_on_first_use():
    source = """
        lazy import colorsys
        lazy from calendar import isleap
        import sys, pvjit

        @pvjit.jit
        def f(n):
            return [(colorsys.ONE_THIRD, isleap(2000 + i)) for i in range(n)]

        f(0)
        print("colorsys" in sys.modules, f(2), f.stats()["native_calls"])
        """
    assert run_python(source) == f"False {[(1 / 3, True), (1 / 3, False)]} 2\n"


def test_with_no_dict_watcher_to_spare_it_warns_once_and_interprets():
    source = """
        import ctypes, warnings
        watcher = ctypes.PYFUNCTYPE(ctypes.c_int)(lambda: 0)
        try:
            while True:
                ctypes.pythonapi.PyDict_AddWatcher(watcher)
        except RuntimeError:
            import pvjit
        with warnings.catch_warnings(record=True, action="always") as seen:
            f, g = pvjit.jit(lambda: 1), pvjit.jit(lambda: 2)
        print(f() + g(), f.stats()["fallback_calls"], ["watchers" in str(w.message) for w in seen])
        """
    assert run_python(source) == "3 1 [True]\n"
