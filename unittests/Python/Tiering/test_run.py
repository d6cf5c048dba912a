"""`pvjit run` against plain `python`."""

import json
import os
import signal
import sys
import textwrap
import zipfile

import pytest
from running import SPIN, N, Report


def test_a_loop_in_a_function_called_once(script):
    report = script("print(spin())")
    assert (report["schema_version"], report["file"], report["complete"]) == (1, "subject.py", True)
    record = report.of("spin")
    assert (record["status"], record["line"]) == ("COMPILED_FULL", 2)
    assert record["loop_entries"] > 0
    assert [loop["line"] for loop in record["loops"]] == [4]


def test_loops_at_module_level(script):
    report = script("""
        import sys
        frame, total = sys._getframe(), 0
        for i in range({N} // 3):
            total += i % 5
        class Between:
            print(total, i, sys._getframe(1) is frame)
        while total > 0:
            total -= 2
        print(total, sorted(locals()), locals() is globals(), sys._getframe() is frame)
    """)
    assert [loop["entries"] > 0 for loop in report.of("<module>")["loops"]] == [True, True]


def test_a_module_loop_that_is_left_by_a_handler(script):
    report = script("""
        left = {N} // 3
        try:
            while True:
                left -= 1
                last = 1 // left
        except ZeroDivisionError as error:
            print(repr(error), last, error.__traceback__.tb_lineno)
        for i in range({N} // 3):
            left += i & 3
        print(left)
    """)
    assert [loop["entries"] > 0 for loop in report.of("<module>")["loops"]] == [True, True]


def test_recursion(script):
    report = script("""
        import inspect
        def fib(n):
            return n if n < 2 else fib(n - 1) + fib(n - 2)
        code = fib.__code__
        print(fib(32), fib(n=20), type(fib), fib.__code__ is code, inspect.signature(fib))
        fib.__code__ = (lambda n: -n).__code__
        print(fib(5))
    """)
    assert report.of("fib")["native_calls"] > 0


def test_deep_recursion_beside_a_hot_function(script):
    report = script("""
        import sys
        sys.setrecursionlimit(300_000)
        def down(n):
            return spin(1000) if n == 0 else down(n - 1) + 1
        print(sum(spin(1000) for _ in range(3000)), down(200_000))
    """)
    assert report.ran_natively("spin")


def test_methods_closures_and_wrong_arguments(script):
    report = script("""
        class Grid:
            def weigh(self, n, *, start=0):
                for i in range(n):
                    start += i * i % 3
                return start
        def make(k):
            def scaled(n):
                total = 0
                for i in range(n):
                    total += i * k % 11
                return total
            return scaled
        def many(function):
            return sum(map(function, [2000] * 2000))
        print(many(Grid().weigh), Grid().weigh(5, start=1.5), many(make(3)), many(make(4)))
        Grid().weigh()
    """, status=1)  # fmt: skip
    assert report.of("Grid.weigh")["native_calls"] > 0
    assert report.of("make.<locals>.scaled")["native_calls"] > 0


@pytest.mark.parametrize(
    "ending", ["return total", "return 2.5", "pass", "raise KeyError(total)", "total[0]"]
)
def test_a_frame_that_was_taken_over_ends_once(script, ending):
    report = script(f"""
        import traceback
        class Noisy:
            def __enter__(self): print("enter")
            def __exit__(self, *error): print("exit", error[0])
            def __del__(self): print("freed")
        def work(n, cell=3):
            kept, total = Noisy(), 0
            try:
                with Noisy():
                    for i in range(n):
                        total += i * i % 7
                    {ending}
            finally:
                print("finally", (lambda: cell)())
        try:
            print(work({N}))
        except Exception:
            traceback.print_exc()
        print("after")
    """)
    assert report.of("work")["loop_entries"] > 0


def test_an_error_in_a_native_loop_and_its_callee(script):
    report = script("""
        def share(a, b):
            return a // b
        def work(n):
            total = 0
            for i in range(n, -1, -1):
                total += share(n, i)
        work({N})
    """, status=1)  # fmt: skip
    assert report.ran_natively("work")


def test_callees_see_one_frame_for_a_loop_that_was_entered(script):
    report = script("""
        import sys, traceback, warnings
        def work(n):
            total = 0
            for i in range(n):
                total += i * i % 7
                if i % (n // 8) == 0:
                    traceback.print_stack()
                    warnings.warn(str(i), stacklevel=2)
                    print(sys.gettrace(), sys.getprofile())
        work({N})
    """)
    assert report.ran_natively("work")


def test_a_tracer_that_starts_in_a_native_loop_sees_calls(script):
    report = script("""
        import sys
        def tracer(frame, event, argument):
            print(event, frame.f_code.co_name) if frame.f_code.co_name == "seen" else None
        def seen(): pass
        def work(n):
            total = 0
            for i in range(n):
                total += i * i % 7
                if i == n - 3:
                    sys.settrace(tracer)
                if i >= n - 3:
                    seen()
        work({N})
        seen()
    """)
    assert report.ran_natively("work")


def test_frames_that_the_optimiser_cannot_take(script):
    report = script("""
        import sys
        def generator():
            total = 0
            for i in range({N}):
                total += i % 3
            yield total
        def watched():
            frame, total = sys._getframe(), 0
            for i in range({N}):
                total += i % 3
            return frame.f_locals["total"]
        class Body:
            total = 0
            for i in range({N} // 30):
                total += i % 3
        print(*generator(), watched(), Body.total, "total" in globals())
    """)
    assert report.ran_natively("generator") and report.ran_natively("watched")
    assert "Body" not in report.compiled() and report.optimised() == set()


def test_cold_code_is_not_compiled(script):
    assert script("print(spin(100))")["functions"] == []
    report = script("""
        import time
        def cold(): return sum(i for i in range(50))
        for _ in range(50):
            time.sleep(0.005)
        print(cold(), spin())
    """)
    assert report.compiled() == {"spin"}


def test_an_installed_package_is_compiled_when_it_is_hot(script):
    report = script("""
        import difflib
        a, b = list(range(40)) * 20, list(range(0, 40, 3)) * 40
        matcher = difflib.SequenceMatcher(None, a, b, autojunk=False)
        print(set(map(matcher.find_longest_match, range(300))))
    """)
    assert report.ran_natively("SequenceMatcher.find_longest_match")


def test_a_tiny_function_that_c_calls_stays_in_the_baseline(script):
    record = script("""
        def tiny(x): return x
        print(sum(map(tiny, range({N} // 10))))
    """).of("tiny")
    assert (record["tier"], record["native_calls"] > N // 20) == ("baseline", True)
    assert "too short" in record["not_optimised"]


def test_a_loop_that_mostly_calls_out_stays_in_the_baseline(script):
    record = script("""
        def look(x):
            return len(locals())
        def work(n):
            total = 0
            for i in range(n):
                total += look(i)
            return total
        print(work({N} // 20))
    """).of("work")
    assert (record["tier"], record["loop_entries"] > 0) == ("baseline", True)
    assert "calls code" in record["not_optimised"]


# It runs until the compiler has stored machine code, which is far larger than a precedent.
UNTIL_OPTIMISED = """
        import os, pathlib
        def rounds():
            folder = pathlib.Path(os.environ["PVJIT_CACHE_DIR"], "code")
            for _ in range(3000):
                yield
                sizes = [entry.stat().st_size for entry in folder.glob("llvmcache-" + "?" * 64)]
                if "PVJIT_TEST_WAITS" not in os.environ or max(sizes, default=0) > 500:
                    break
            yield from range(3)
"""


@pytest.fixture
def optimised(launch, write, tmp_path):
    """As `script`, for a program that repeats its work `for _ in rounds()`."""

    def compare(source):
        write(SPIN + textwrap.dedent(UNTIL_OPTIMISED + source).replace("{N}", str(N)))
        ours = ["-m", "pvjit", "run", "--report", "r.json", "subject.py"]
        expected = launch("subject.py")
        assert launch(*ours, env=os.environ | {"PVJIT_TEST_WAITS": "1"}) == expected
        assert expected[0] == 0, expected
        return Report(json.loads((tmp_path / "r.json").read_text()))

    return compare


def test_a_numeric_function_is_optimised_in_the_background(optimised):
    report = optimised("""
        print({spin({N} // 10) for _ in rounds()})
    """)
    assert report.optimised() == {"spin"}


def test_a_short_callee_is_optimised_with_its_caller(optimised):
    report = optimised("""
        class Point:
            def __init__(self, x, y):
                self.x, self.y = x, y
            def moved(self, by):
                return Point(self.x + by, self.y - by)
        def walk(n):
            point = Point(0.5, 0)
            for i in range(n):
                point = point.moved(i & 3)
            return point.x, point.y
        print({walk({N} // 100) for _ in rounds()})
    """)
    assert report.optimised() == {"walk"}
    assert "point: instance, not allocated" in report.of("walk")["details"]


def test_an_exit_goes_on_in_the_baseline(optimised):
    report = optimised("""
        import traceback
        def share(a, b):
            return a // b
        def work(items):
            total = 0
            for item in items:
                total += share(1000, item)
            return total
        usual = [3, 7] * 20_000
        print({work(usual) for _ in rounds()})
        for surprise in 2.5, True, 2**70, 0, None:
            try:
                print(work(usual + [surprise] + usual))
            except Exception:
                traceback.print_exc()
    """)
    assert report.optimised() == {"work"}
    assert report.of("work")["correctness"]["deopt_count"] > 0


def test_a_global_that_optimised_code_stores_is_seen_by_the_baseline(optimised):
    report = optimised("""
        count = 0
        def read():
            return count
        def bump(n):
            global count
            count = 0
            for i in range(n):
                count += i & 1
        for _ in range(3000):
            read()
        for _ in rounds():
            bump(100_000)
        for n in range(5000, 5003):
            bump(n)
            print(set(read() for _ in range(3000)))
    """)
    assert "bump" in report.optimised() and report.ran_natively("read")


SURROUNDINGS = """
import sys
print(sorted(set(sys.modules) - {"atexit", "encodings.ascii"}))
print(sys.path, list(sys.path_importer_cache))
import os, threading, traceback
print(sys.argv, sys.flags, sys.warnoptions, sys._xoptions)
print(sorted(os.environ.items()), sys.stdout.write_through, threading.enumerate()[1:])
print(sorted(globals()), __name__, __file__, __package__, type(__loader__))
print(__spec__ and __spec__.name)
traceback.print_stack()
"""


@pytest.mark.parametrize(
    "command",
    [
        ["tools/main.py"],
        ["tools/main.py", "--report", "x", "-m", "--", "-h", "--version", "", "--=", "é"],
        ["--", "tools/main.py", "--", "a"],
        ["-m", "tools.main", "--report", "--", "-m"],
        ["-mtools", "--help"],
        ["tools"],
        ["tools.zip", "a"],
        ["link.py"],
    ],
    ids=" ".join,
)
def test_the_program_is_started_as_python_starts_it(same, write, tmp_path, command):
    source = SURROUNDINGS
    (tmp_path / "link.py").symlink_to(write(source, "tools/main.py"))
    write(source, "tools/__main__.py")
    with zipfile.ZipFile(tmp_path / "tools.zip", "w") as archive:
        archive.writestr("__main__.py", source)
    same(*command)


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        (["-OO", "-u", "-bb", "-Wignore", "-Xdev", "-P"], {}),
        ([], {"PYTHONPATH": "extra", "PYTHONWARNINGS": "error"}),
        ([], {"PYTHONPATH": "", "LC_ALL": "", "LC_CTYPE": "", "LANG": "C"}),
    ],
)
def test_options_and_environment(same, write, options, variables):
    write("print('customised')", "extra/sitecustomize.py")
    write(SURROUNDINGS)
    if variables.get("PYTHONPATH"):
        # The launcher is a Python too, but what that has not flushed is lost with it.
        variables = {**variables, "PYTHONUNBUFFERED": ""}
    same("subject.py", "a", options=options, env=os.environ | variables)


def test_a_program_on_standard_input(same):
    assert same("-", input=(SPIN + "print(spin())").encode()).ran_natively("spin")


def test_the_program_may_shadow_standard_modules(script, write):
    for name in ("json", "linecache", "argparse"):
        write(f"print('my {name}')", f"own/{name}.py")
    report = script("""
        import sys
        sys.path.insert(0, "own")
        import json, argparse
        print(spin())
    """)
    assert report.ran_natively("spin")


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(7)", 7),
        ("sys.exit('why')", 1),
        ("raise ValueError('no') from KeyError(1)", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("os.chdir('/')", 0),
    ],
)
def test_endings(script, ending, status):
    report = script(
        f"""
        import atexit, os, sys
        class Last:
            def __del__(self): print("finalised")
        last = Last()
        atexit.register(lambda: print("at exit", spin()))
        print(spin())
        {ending}
        """,
        status=status,
    )
    assert report.ran_natively("spin")


def test_a_generator_made_natively_outlives_the_profiler(script):
    report = script("""
        def count():
            yield from range(5)
        def work(n):
            total = 0
            for i in range(n):
                total += i * i % 7
            return count()
        class Last:
            def __del__(self): print(list(self.rest))
        last = Last()
        last.rest = work({N})
    """)
    assert report.ran_natively("work")


def test_a_program_that_skips_its_exit_leaves_a_valid_report(script):
    report = script("import os; os._exit(5)", status=5)
    assert (report["complete"], report["functions"]) == (False, [])


def test_ctrl_c_in_a_native_loop(launch, write, tmp_path):
    write(
        textwrap.dedent("""
            import os, signal
            def forever():
                total = 0
                while True: total = (total * 3 + 1) % 1000003
            # A shell has a job in the background ignore it.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGVTALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
            signal.setitimer(signal.ITIMER_VIRTUAL, 1)
            forever()
        """)
    )
    status, _, errors = launch("-m", "pvjit", "run", "--report", "r.json", "subject.py")
    assert status == launch("subject.py")[0] == -signal.SIGINT
    assert errors.count("in forever") == 1
    assert errors.endswith("KeyboardInterrupt\n")
    assert "pvjit/" not in errors
    assert Report(json.loads((tmp_path / "r.json").read_text())).ran_natively("forever")


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (b"\xef\xbb\xbf" + (SPIN + "print('é', spin())").replace("\n", "\r\n").encode(), 0),
        (b"# coding: latin-1" + (SPIN + "print('é', spin())").encode("latin-1"), 0),
        (b"def f(:\n", 1),
        (b"print('\xe9')\n", 1),
        (b"", 0),
    ],
    ids=["BOM and CRLF", "coding", "syntax error", "not UTF-8", "empty"],
)
def test_source_files(same, write, source, status):
    write(source)
    assert ("spin" in same("subject.py", status=status).compiled()) == (b"spin" in source)


def test_threads(script):
    report = script("""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        def forever():
            total = 0
            while True:
                total = (total * 3 + 1) % 1000003
        with ThreadPoolExecutor(3) as pool:
            print(list(pool.map(spin, [{N}, {N} // 2, {N} // 3])))
        threading.Thread(target=forever, daemon=True).start()
        print(spin(), len(threading.enumerate()))
    """)
    assert report.ran_natively("spin")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_and_pickling(script, method):
    report = script(f"""
        import multiprocessing, pickle
        class Job:
            def __call__(self, n):
                return spin(n), self
        if __name__ == "__main__":
            print(spin(), pickle.dumps([Job, spin]))
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print([(total, type(job)) for total, job in pool.map(Job(), [{N // 2}, 9])])
    """)
    assert report.ran_natively("spin")


def test_compiling_goes_on_after_a_fork(script):
    """From 3.12 a thread of pvjit's would also cause a warning."""
    report = script("""
        import logging, os, sys
        def later(n):
            total = 0
            for i in range(n):
                total += i % 3
            return total
        for _ in range(20):
            if os.fork() == 0:
                sys.exit(3)
            print(os.wait()[1], flush=True)
        print(later({N}))
    """)
    assert report.ran_natively("later")


def test_a_program_that_uses_the_decorator(script):
    report = script("""
        import pvjit
        double = pvjit.jit(lambda x: 2 * x)
        print(double(spin()), double.stats()["native_calls"])
    """)
    assert report.ran_natively("spin")


def test_disabled(script):
    assert script("print(spin())", env=os.environ | {"PVJIT_DISABLE": "1"})["functions"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "cannot read missing.py: No such file or directory"),
        (["--report", "subject.py/r.json", "subject.py"], "cannot write subject.py/r.json"),
        (["--report", ".", "subject.py"], "cannot write .: Is a directory"),
        (["--report", "subject.py", "subject.py"], "the report would overwrite subject.py"),
        (["--reprot", "subject.py"], "unrecognized arguments: --reprot"),
        (["-m"], "expected one argument"),
        ([], "is required"),
    ],
)
def test_could_not_run(cli, write, arguments, message):
    write("print('ran')")
    done = cli("run", *arguments)
    assert (done.returncode, done.stdout) == (3, "")
    assert message in done.stderr


def test_a_hot_function_shows_its_locals_and_keeps_identity(script):
    report = script("""
        import sys
        limit, INF = -1, float("inf")
        def query(name):
            return sys._getframe(1).f_locals.get(name, limit)
        def search(n):
            found, best = 0, INF
            for limit in range(n):
                if limit > n - 3:
                    found += query("limit") + (best is INF)
            return found
        print(search({N}))
    """)
    assert report.ran_natively("search")


def test_a_discarded_namespace_dies(script):
    report = script("""
        import gc, types, weakref
        class Table: pass
        names = {"TABLE": Table()}
        watched, rule = weakref.ref(names["TABLE"]), types.FunctionType(spin.__code__, names)
        print([rule({N} // 4) for _ in range(8)])
        del names, rule
        gc.collect()
        print(watched())
    """)
    assert report.ran_natively("spin")


@pytest.mark.skipif(sys.version_info < (3, 12), reason="it has no sys.monitoring")
def test_nothing_is_left_on_a_tool_id(script):
    report = script("""
        import sys
        print(spin())
        monitoring = sys.monitoring
        for tool in range(6):
            monitoring.use_tool_id(tool, "mine")
            print(monitoring.register_callback(tool, monitoring.events.JUMP, None))
            print(monitoring.get_local_events(tool, spin.__code__))
    """)
    assert report.ran_natively("spin")
