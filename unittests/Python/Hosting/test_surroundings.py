"""Processes with no threads, little memory, small stacks or several interpreters."""

import importlib.util
import os
import sys

import pytest
from support import not_sanitized, run_python

PRELUDE = """
        import os, resource, sys, threading
        import pvjit

        def cap(spare_megabytes):
            with open("/proc/self/statm") as pages:
                size = int(pages.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
            resource.setrlimit(resource.RLIMIT_AS, (size + (spare_megabytes << 20), -1))

        def total(n):
            t = 0.0
            for i in range(n):
                for j in range(3):
                    t += i * j / 7
            return t
"""


@not_sanitized
@pytest.mark.parametrize("body", ["a *= 2.0", "for i in range(len(a)): a[i] *= 2.0"])
def test_with_no_thread_to_be_had_the_caller_does_the_work(body):
    source = f"""
        import numpy as np

        def double(a):
            {body}

        jitted, a = pvjit.jit(double, threads=4, _eager=True), np.ones(200_000)
        jitted(a)
        # This ends the pool's threads.
        if os.fork() == 0:
            os._exit(0)
        before = len(os.listdir("/proc/self/task"))
        cap(1)
        jitted(a), jitted(a)
        print(a.min(), a.max(), jitted.stats()["completed_calls"])
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(PRELUDE + source) == "8.0 8.0 3\n0\n"


@not_sanitized
def test_with_no_thread_to_watch_it_a_loop_keeps_polling():
    source = """
        STOP = False

        @pvjit.jit
        def spin():
            while not STOP:
                pass

        spin.compile()
        threading.Timer(0.2, globals().update, kwargs={"STOP": True}).start()
        cap(1)
        spin()
        print(spin.stats()["native_calls"])
    """
    assert run_python(PRELUDE + source) == "1\n"


@not_sanitized
@pytest.mark.parametrize(
    ("spare", "lines", "is_native"),
    [(1, 1, False), (8, 1, False), (24, 900, False), (56, 900, False), (200, 1, True)],
)
def test_the_compiler_runs_only_if_it_fits(spare, lines, is_native):
    source = f"""
        names = {{}}
        lines = "".join(f" x = (x * k + {{i}}) % 1009\\n" for i in range({lines}))
        exec(f"def f(k):\\n x = 1\\n{{lines}} return x", names)
        cap({spare})
        jitted = pvjit.jit(names["f"])
        assert jitted(3) == names["f"](3)
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(jitted.stats()["native_calls"], jitted.report()["compile_fallback_reason"])
    """
    printed = run_python(PRELUDE + source)
    assert printed == "1 None\n" if is_native else printed[0] == "0" and "memory" in printed


@not_sanitized
@pytest.mark.parametrize(
    ("statement", "is_capped_first"),
    [
        ("kept.append(None)", True),
        ("text = text + text", True),
        ("kept.append(None)", False),
        ("kept.append([i * 0.5, (i,)])", False),
        # Each of these asks for more at once than the runtime keeps in reserve.
        ("text = text + text if n > 1000 else text + 'a'", False),
        ("kept.append((ballast if n > 1000 else few)[:])", False),
    ],
)
def test_a_function_that_fills_the_memory_raises(statement, is_capped_first):
    source = f"""
        ballast, few = [None] * (1 << 21), [None]

        @pvjit.jit(_eager=True)
        def grow(n):
            kept, text = [], "ab"
            for i in range(n):
                {statement}
            return len(kept), len(text)

        if not {is_capped_first}:
            for _ in range(4):
                grow(1000)
        cap(100)
        for _ in range(2):
            try:
                grow(1 << 60)
            except MemoryError:
                print("raised")
        assert grow(3) == grow.py_func(3)
        print({is_capped_first} or grow.stats()["fallback_calls"] == 0)
    """
    assert run_python(PRELUDE + source) == "raised\nraised\nTrue\n"


@not_sanitized
@pytest.mark.parametrize(("kilobytes", "native_calls"), [(56, 3), (128, 3), (256, 6), (1024, 6)])
def test_a_thread_with_a_small_stack(kilobytes, native_calls):
    source = f"""
        fresh, warm, seen = pvjit.jit(total), pvjit.jit(total), []
        warm(9), warm(9)
        threading.stack_size({kilobytes} << 10)
        thread = threading.Thread(target=lambda: seen.extend([fresh(9), fresh(9), warm(9)]))
        thread.start()
        thread.join()
        assert seen == [total(9)] * 3 == [fresh(9)] * 3
        print(fresh.stats()["native_calls"] + warm.stats()["native_calls"])
    """
    assert run_python(PRELUDE + source) == f"{native_calls}\n"


IN_EACH_INTERPRETER = """
import gc, pvjit

@pvjit.jit
def gather(n):
    return len([[i, [i]] for i in range(n)])

assert gather(20_000) == 20_000
gc.collect()
print(gather.stats()["native_calls"], gather.report()["compile_fallback_reason"], flush=True)
"""
IN_MAIN, IN_OTHER = "1 None\n", "0 pvjit compiles only in the main interpreter\n"


@pytest.mark.skipif(not importlib.util.find_spec("_testcapi"), reason="it needs _testcapi")
def test_a_subinterpreter_before_and_after_the_main_one():
    source = f"""
        import _testcapi
        for _ in range(2):
            assert _testcapi.run_in_subinterp({IN_EACH_INTERPRETER!r}) == 0
            exec({IN_EACH_INTERPRETER!r}, {{}})
    """
    printed = run_python(source, env=os.environ | {"PYTHONMALLOC": "debug"})
    assert printed == (IN_OTHER + IN_MAIN) * 2


@pytest.mark.skipif(sys.version_info < (3, 14), reason="it needs concurrent.interpreters")
def test_a_subinterpreter_with_a_gil_of_its_own():
    source = f"""
        from concurrent import interpreters
        other = interpreters.create()
        other.exec({IN_EACH_INTERPRETER!r})
        other.close()
        exec({IN_EACH_INTERPRETER!r}, {{}})
    """
    assert run_python(source) == IN_OTHER + IN_MAIN


@pytest.mark.skipif(sys.version_info < (3, 12), reason="it needs sys.monitoring")
@pytest.mark.parametrize("taken", [0, 2, 6])
def test_the_interpreters_list_of_tools_is_found_and_left_as_it_was(taken):
    source = f"""
        for tool in range({taken}):
            sys.monitoring.use_tool_id(tool, "mine")
        jitted = pvjit.jit(total)
        assert [sys.monitoring.get_tool(tool) for tool in range(6)] == (
            ["mine"] * {taken} + [None] * (6 - {taken})
        )
        for tool in range({taken}):
            sys.monitoring.free_tool_id(tool)
        jitted(3)
        for tool in range(6):
            sys.monitoring.use_tool_id(tool, "mine")
            sys.monitoring.set_events(tool, sys.monitoring.events.LINE)
            jitted(3)
            sys.monitoring.set_events(tool, 0)
            sys.monitoring.free_tool_id(tool)
        print(jitted.stats()["native_calls"], jitted.stats()["fallback_calls"])
    """
    assert run_python(PRELUDE + source) == "1 6\n"
