"""What a long-lived service does to a compiler: threads, forks, shutdown and churn."""

import pytest
from support import not_sanitized, run_python

DEFINE = """
        import os, sys, threading, time
        import numpy as np
        import pvjit

        def define(number):
            names, loop = {}, f"for i in range(n): t += i % 7 + {number}"
            exec(f"def f(n):\\n t = 0\\n {loop}\\n return t", names)
            return names["f"], pvjit.jit(names["f"], cache=False)
"""


def test_threads_call_compile_and_invalidate_at_once():
    source = """
        class Shape:
            def sides(self): return 3

        SCALE = 2

        def total(shape, n):
            t = 0
            for _ in range(n):
                t += shape.sides() * SCALE
            return t

        shared, stop, seen = pvjit.jit(total), threading.Event(), set()
        sys.setswitchinterval(1e-4)

        def call():
            while not stop.is_set():
                seen.add(shared(Shape(), 1))
                assert 6 * 500 <= shared(Shape(), 500) <= 20 * 500

        def invalidate():
            global SCALE
            while not stop.is_set():
                for sides, SCALE in (3, 2), (4, 5):
                    Shape.sides = lambda self, sides=sides: sides
                    time.sleep(0.003)

        def compile_some(start):
            for number in range(start, start + 10):
                plain, fast = define(number)
                assert fast(5000) == plain(5000)
                assert fast.stats()["native_calls"] == 1

        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool:
            endless = [pool.submit(job) for job in (call, call, call, invalidate)]
            try:
                list(pool.map(compile_some, (0, 10, 20, 30)))
            finally:
                stop.set()
            for job in endless:
                job.result()
        assert seen and seen <= {6, 8, 15, 20}
        SCALE, Shape.sides = 7, lambda self: 11
        print(shared(Shape(), 1000), shared.stats()["native_calls"] > 0)
    """
    assert run_python(DEFINE + source) == "77000 True\n"


@pytest.mark.parametrize("other", ["compile_one", "share_a_loop"])
def test_a_fork_while_another_thread_is_at_work(other):
    source = f"""
        import signal, warnings
        warnings.simplefilter("ignore", DeprecationWarning)

        @pvjit.jit(threads=2)
        def fill(a):
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    a[i, j] = (i * j) ** 0.5

        def compile_one():
            plain, fast = define(time.time_ns() % 1000)
            assert fast(100) == plain(100) and fast.stats()["native_calls"] == 1

        def share_a_loop():
            a = np.empty((1500, 1500))
            fill(a)
            assert a[1499, 1499] == 1499 and fill.stats()["fallback_calls"] == 0

        def work():
            while not stop.is_set():
                {other}()

        stop, thread, statuses = threading.Event(), threading.Thread(target=work), set()
        thread.start()
        for _ in range(8):
            time.sleep(0.013)
            if not (child := os.fork()):
                try:
                    signal.alarm(60)
                    compile_one()
                    share_a_loop()
                    os._exit(0)
                finally:
                    sys.excepthook(*sys.exc_info())
                    os._exit(1)
            statuses.add(os.waitpid(child, 0)[1])
        stop.set()
        thread.join()
        print(statuses)
    """
    assert run_python(DEFINE + source) == "{0}\n"


@pytest.mark.parametrize(
    "work",
    [
        "pvjit.jit(lambda: [time.sleep(1e-3) for _ in range(1 << 62)], mode='interpret')()",
        "spin(1 << 62)",
        "churn(1 << 62)",
        "fill(np.empty((1000, 1000)), 1 << 62)",
        "[define(number)[1](1) for number in range(1 << 62)]",
    ],
    ids=["in CPython", "without the GIL", "on objects", "on threads", "compiling"],
)
def test_exit_while_a_daemon_thread_is_at_work(work):
    source = f"""
        @pvjit.jit
        def spin(n):
            x = 0.3
            for _ in range(n):
                x = 3.9 * x * (1 - x)
            return x

        @pvjit.jit
        def churn(n):
            table = {{}}
            for i in range(n):
                table[i % 100] = [str(i)]

        @pvjit.jit(threads=2)
        def fill(a, n):
            for k in range(n):
                for i in range(a.shape[0]):
                    for j in range(a.shape[1]):
                        a[i, j] = (i * j + k) ** 0.5

        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        # The thread then asks for the GIL while the interpreter is shutting down.
        sys.slow = SlowToGo()
        spin(1), churn(1), fill(np.empty((2, 2)), 1)
        threading.Thread(target=lambda: {work}, daemon=True).start()
        time.sleep(0.3)
        print([f.stats()["fallback_calls"] for f in (spin, churn, fill)])
    """
    assert run_python(DEFINE + source) == "[0, 0, 0]\n"


@not_sanitized
def test_code_is_freed_with_its_function():
    source = """
        import gc

        def megabytes_after(numbers):
            for number in numbers:
                plain, fast = define(number)
                assert fast(3) == plain(3) and fast.stats()["native_calls"] == 1
            gc.collect()
            with open("/proc/self/statm") as pages:
                return int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

        before = megabytes_after(range(100))
        print(megabytes_after(range(100, 500)) - before)
    """
    assert float(run_python(DEFINE + source)) < 1.5


@pytest.mark.parametrize("order", ["pvjit, numba", "numba, pvjit"])
def test_numba_in_the_same_process(order):
    source = f"""
        import {order}

        def total(n):
            t = 0.0
            for i in range(n):
                t += i / 7
            return t

        ours, theirs = pvjit.jit(total), numba.njit(total)
        print(ours(99) == theirs(99) == total(99), ours(True) == total(True))
        print(ours.stats()["native_calls"])
    """
    assert run_python(source) == "True True\n2\n"
