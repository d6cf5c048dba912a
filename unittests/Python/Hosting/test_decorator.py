import copy
import inspect
import os
import pickle

import cloudpickle
import pvjit
import pytest
from support import assert_native, run_python


@pvjit.jit
def decorated(x: int, y=2) -> int:
    """Its docstring."""
    return x * y


def undecorated(x):
    return x + 1


def test_keeps_name_docstring_and_signature():
    assert (decorated.__name__, decorated.__doc__) == ("decorated", "Its docstring.")
    assert inspect.signature(decorated) == inspect.signature(decorated.py_func)
    assert decorated(y=3, x=2) == 6
    assert_native(decorated)


def test_pickles_by_name():
    assert pickle.loads(pickle.dumps(decorated)) is copy.deepcopy(decorated) is decorated
    restored = pickle.loads(cloudpickle.dumps(pvjit.jit(undecorated, fallback=False)))
    assert (restored.py_func, restored(1)) == (undecorated, 2)
    with pytest.raises(pvjit.GuardRuntimeError):
        restored()


def test_works_as_a_method():
    class Counter:
        step = 2

        @pvjit.jit(max_specializations=2)
        def after(self, x):
            return x + self.step

    bound = Counter().after
    assert (Counter().after(1), bound(2), Counter.after(Counter(), 3)) == (3, 4, 5)
    assert Counter.after.stats()["completed_calls"] == 3


def test_compile_does_not_call():
    calls = []
    jitted = pvjit.jit(lambda x: calls.append(x))
    record = jitted.compile(1)
    assert (calls, record["status"], record["claim_tier"]) == ([], "COMPILED_FULL", "unvalidated")
    assert (record["cpython_oracle_status"], record["correctness"]["correct"]) == ("not_run", None)
    assert record["compile_time_ms"] > 0
    jitted(1)
    assert jitted.stats()["compilations"] == 1


def test_interpret_mode_never_compiles():
    jitted = pvjit.jit(undecorated, mode="interpret")
    assert jitted(1) == 2
    record = jitted.report()
    assert (record["status"], record["claim_tier"]) == ("COMPATIBILITY_EXECUTED", "none")
    assert (record["fallback_used"], record["correctness"]["correct"]) == (True, True)
    assert (jitted.stats()["compilations"], jitted.stats()["fallback_calls"]) == (0, 1)


def test_compile_mode_refuses_what_is_not_all_compiled():
    def partial(x):
        return locals()

    def generator(x):
        yield locals()

    for function, cause in [(partial, "locals"), (generator, "generator")]:
        with pytest.raises(pvjit.CompileError, match=cause):
            list(pvjit.jit(function, mode="compile")(1))
    assert pvjit.jit(undecorated, mode="compile")(1) == 2


def test_function_that_the_compiler_cannot_take_runs_in_cpython():
    namespace = {}
    exec("def f(x):\n" + " x = x + 1\n" * 12_000 + " return x", namespace)
    jitted = pvjit.jit(namespace["f"])
    assert jitted(0) == 12_000
    assert "bytecode" in jitted.report()["compile_fallback_reason"]


def test_a_long_run_of_arithmetic_is_native():
    namespace = {}
    lines = "".join(f" k = (k + {i}) % 1009\n" for i in range(1000))
    exec(f"def f(k):\n{lines} return k", namespace)
    jitted = pvjit.jit(namespace["f"])
    assert [jitted(k) for k in (5, -7)] == [namespace["f"](k) for k in (5, -7)]
    assert jitted.stats()["completed_calls"] == 2


def test_environment_disables_it():
    source = "import pvjit; f = pvjit.jit(lambda: 1); print(f(), f.report()['reason'])"
    assert (
        run_python(source, env={**os.environ, "PVJIT_DISABLE": "1"}) == "1 PVJIT_DISABLE is set\n"
    )


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"mode": "fast"}, ValueError, "auto, compile, interpret"),
        ({"verify": "never"}, ValueError, "off, first, always"),
        ({"max_specializations": 0}, ValueError, "at least 1"),
        ({"threads": 0}, ValueError, "at least 1"),
        ({"nopython": True}, TypeError, "nopython"),
    ],
)
def test_bad_option_is_named(options, error, cause):
    with pytest.raises(error, match=cause):
        pvjit.jit(undecorated, **options)


def test_only_python_functions_are_taken():
    with pytest.raises(TypeError, match="needs a Python function"):
        pvjit.jit(len)
